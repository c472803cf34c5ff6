//! The keys that the simulation reads.

use std::collections::HashSet;

use yarnsim_model::Key;

use crate::keys;

/// The default knows of no keys, and so takes every name for a modelled one.
#[derive(Debug, Default)]
pub struct Modelled {
    plain: HashSet<&'static str>,
    /// Those with placeholders.
    patterns: Vec<Key>,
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
        Modelled { plain: plain.iter().map(|key| key.name).collect(), patterns, all }
    }

    pub fn contains(&self, name: &str) -> bool {
        // The test of the prefix is only for speed: a saved job configuration has over a thousand keys.
        let fits = |key: &Key| key.name.as_bytes().get(..8) == name.as_bytes().get(..8) && key.matches(name);
        self.all.is_empty() || self.plain.contains(name) || self.patterns.iter().any(fits)
    }

    pub(super) fn keys(&self) -> &[Key] {
        &self.all
    }
}
