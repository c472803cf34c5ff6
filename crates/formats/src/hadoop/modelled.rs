//! The keys that the simulation reads.

use std::collections::HashMap;

use yarnsim_model::Key;

use crate::keys;

/// A set of keys. The default, which has none, treats every name as modelled.
#[derive(Debug, Default)]
pub struct Modelled {
    plain: HashMap<&'static str, Key>,
    /// Those with placeholders, each with its text before the first and after the last.
    patterns: Vec<(&'static str, Key, &'static str)>,
    all: Vec<Key>,
}

impl Modelled {
    /// `simulated` are the keys of the other crates.
    pub fn new(simulated: &[Key]) -> Modelled {
        if simulated.is_empty() {
            return Modelled::default();
        }
        let all = [simulated, keys::ALL].concat();
        let (patterns, plain): (Vec<Key>, Vec<Key>) = all.iter().partition(|key| key.name.contains('<'));
        let ends = |key: Key| Some((key.name.split_once('<')?.0, key, key.name.rsplit_once('>')?.1));
        let patterns = patterns.into_iter().filter_map(ends).collect();
        Modelled { plain: plain.into_iter().map(|key| (key.name, key)).collect(), patterns, all }
    }

    /// Whether `name` is one of the keys, or a form of one.
    pub fn contains(&self, name: &str) -> bool {
        self.all.is_empty() || self.matching(name).next().is_some()
    }

    /// The keys that `name` may be a form of.
    pub(super) fn matching(&self, name: &str) -> impl Iterator<Item = &Key> {
        // The test of the ends is only for speed: a configuration can have thousands of keys.
        let near = self.patterns.iter().filter(move |(start, _, end)| name.starts_with(start) && name.ends_with(end));
        self.plain.get(name).into_iter().chain(near.map(|(_, key, _)| key).filter(move |key| key.matches(name)))
    }

    pub(crate) fn keys(&self) -> &[Key] {
        &self.all
    }
}
