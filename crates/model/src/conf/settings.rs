//! Reads layered settings.

use std::collections::BTreeSet;

use super::{Conf, ConfError, Entry, FromSetting, Key, current_name, hadoop_default};

/// A stack of [`Conf`] layers in which later ones win.
#[derive(Clone, Debug)]
pub struct Settings<'a> {
    layers: Vec<&'a Conf>,
}

impl<'a> Settings<'a> {
    /// Hadoop gives up on a value after this many substitutions.
    const MAX_SUBSTITUTIONS: usize = 20;
    const MAX_EXPANDED_BYTES: usize = 1 << 20;

    /// Give the layers from the weakest to the strongest.
    pub fn new(layers: impl IntoIterator<Item = &'a Conf>) -> Settings<'a> {
        Settings { layers: layers.into_iter().filter(|layer| !layer.is_empty()).collect() }
    }

    /// The key's value, or else its default.
    pub fn get<T: FromSetting>(&self, key: &Key) -> Result<T, ConfError> {
        self.get_at(key, key.name)
    }

    /// The value under `name`, which is `key` with its placeholders filled in, or else the key's default.
    pub fn get_at<T: FromSetting>(&self, key: &Key, name: &str) -> Result<T, ConfError> {
        let default = || T::from_setting(key.default).ok().flatten().expect("a key read this way has a valid default");
        Ok(self.find(name)?.unwrap_or_else(default))
    }

    /// Like [`Settings::get`], and refuses a value outside `range`.
    pub fn get_within<T>(&self, key: &Key, range: std::ops::RangeInclusive<T>) -> Result<T, ConfError>
    where
        T: FromSetting + PartialOrd + std::fmt::Display,
    {
        match self.get(key)? {
            value if range.contains(&value) => Ok(value),
            _ => Err(self.error(key.name, format!("expected a value from {} to {}", range.start(), range.end()))),
        }
    }

    /// The value under `name`, if one is set.
    pub fn find<T: FromSetting>(&self, name: &str) -> Result<Option<T>, ConfError> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        T::from_setting(text.trim()).map_err(|expected| self.error(name, expected))
    }

    /// The value under `name` with `${...}` expanded, not trimmed.
    pub fn text(&self, name: &str) -> Result<Option<String>, ConfError> {
        self.expand(name, |_| {})
    }

    /// The names that the value under `name` refers to, directly or not, whether or not they are set.
    pub fn references(&self, name: &str) -> Vec<String> {
        let mut names = Vec::new();
        // An expansion that fails has still shown its references, and is reported when the value is read.
        let _ = self.expand(name, |referred| names.push(referred.to_owned()));
        names
    }

    fn expand(&self, name: &str, mut visit: impl FnMut(&str)) -> Result<Option<String>, ConfError> {
        let Some(entry) = self.entry(name) else { return Ok(None) };
        let mut text = entry.value.clone();
        for _ in 0..Self::MAX_SUBSTITUTIONS {
            let Some(span) = first_reference(&text) else { return Ok(Some(text)) };
            let reference = &text[span.clone()];
            let Some(value) = self.resolve(&reference[2..reference.len() - 1], &mut visit) else {
                return Ok(Some(text));
            };
            if value.contains(reference) {
                return Ok(Some(entry.value.clone()));
            }
            text.replace_range(span, &value);
            if text.len() > Self::MAX_EXPANDED_BYTES {
                return Err(self.error(name, "its ${...} references expand to more than 1 MiB"));
            }
        }
        Err(self.error(name, "its ${...} references do not end after 20 substitutions"))
    }

    /// Environment variables are entries named `env.NAME`. `env.NAME-text` falls back on the text if the variable is
    /// unset, and `env.NAME:-text` also if it is empty.
    fn resolve(&self, reference: &str, visit: &mut impl FnMut(&str)) -> Option<String> {
        let (name, fallback) = match reference.split_once('-') {
            Some((name, fallback)) if name.starts_with("env.") => (name, Some(fallback)),
            _ => (current_name(reference), None),
        };
        let unless_empty = fallback.and(name.strip_suffix(':'));
        let name = unless_empty.unwrap_or(name);
        visit(name);
        let value = self.entry(name).map(|entry| entry.value.as_str()).or_else(|| hadoop_default(name));
        value.filter(|value| unless_empty.is_none() || !value.is_empty()).or(fallback).map(str::to_owned)
    }

    /// The entry under `name` in the last layer that has one, with nothing expanded.
    pub fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.layers.iter().rev().find_map(|layer| layer.entry(name))
    }

    /// Every name that is set and starts with `prefix`.
    pub fn names_under(&self, prefix: &str) -> BTreeSet<&'a str> {
        let from_prefix = |layer: &&'a Conf| {
            let names = layer.entries.range(prefix.to_owned()..).map(|(name, _)| name.as_str());
            names.take_while(|name| name.starts_with(prefix))
        };
        self.layers.iter().flat_map(from_prefix).collect()
    }

    /// Blames the setting `name`, naming the file and line that it came from.
    pub fn error(&self, name: &str, problem: impl Into<String>) -> ConfError {
        let entry = self.entry(name);
        ConfError {
            origin: entry.map_or("the defaults", |entry| &entry.origin).to_owned(),
            key: name.to_owned(),
            value: entry.map_or("", |entry| &entry.value).to_owned(),
            problem: problem.into(),
        }
    }
}

/// The first innermost `${name}`.
fn first_reference(text: &str) -> Option<std::ops::Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let name = &text[start + 2..];
        let length = name.find(['}', '$', ' '])?;
        (length > 0 && name[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conf::ByteSize;

    const SIZE: Key = Key { name: "size", default: "7", meaning: "" };
    const SWITCH: Key = Key { name: "switch", default: "true", meaning: "" };

    fn read<T: FromSetting>(pairs: &[(&str, &str)], key: &Key) -> Result<T, ConfError> {
        Settings::new([&pairs.iter().copied().collect::<Conf>()]).get(key)
    }

    #[test]
    fn the_last_layer_wins_and_the_default_comes_last() {
        let (site, job) = (Conf::from_iter([("size", 1)]), Conf::from_iter([("size", 2)]));
        assert_eq!(Settings::new([&site, &job]).get(&SIZE), Ok(2));
        assert_eq!(Settings::new([]).get(&SIZE), Ok(7));
    }

    #[test]
    fn values_read_as_in_hadoop() {
        assert_eq!(read(&[("size", " 0x10\n")], &SIZE), Ok(16));
        assert_eq!(read(&[("size", "128M")], &SIZE), Ok(ByteSize(128 << 20)));
        assert_eq!(read(&[("size", ".5f")], &SIZE), Ok(0.5));
        assert_eq!(read(&[("switch", "FALSE")], &SWITCH), Ok(false));
        assert_eq!(read(&[("switch", "no")], &SWITCH), Ok(true));
        assert!(read::<i32>(&[("size", "8g")], &SIZE).unwrap_err().to_string().contains("size = \"8g\""));
    }

    #[test]
    fn references_expand_innermost_first() {
        assert_eq!(read(&[("size", "${a.${b}}0"), ("b", "x"), ("a.x", "4")], &SIZE), Ok(40));
        assert_eq!(read(&[("size", "${none}${b}"), ("b", "x")], &SIZE), Ok("${none}${b}".to_owned()));
        assert_eq!(read(&[("size", "1${size}")], &SIZE), Ok("1${size}".to_owned()));
        assert!(read::<String>(&[("size", "${a}"), ("a", "${size}")], &SIZE).is_err());
    }

    #[test]
    fn a_reference_finds_hadoops_default_unless_the_key_is_set() {
        let size = ("size", "${io.sort.mb}");
        assert_eq!(read(&[size], &SIZE), Ok(100));
        assert_eq!(read(&[size, ("mapreduce.task.io.sort.mb", "5")], &SIZE), Ok(5));
    }

    #[test]
    fn environment_references_fall_back_as_in_a_shell() {
        let size = |value| read::<String>(&[("size", value), ("env.SET", "1"), ("env.EMPTY", "")], &SIZE).unwrap();
        let values = ["${env.SET:-2}", "${env.EMPTY:-2}", "${env.EMPTY-2}", "${env.UNSET--2}", "${env.UNSET}"];
        assert_eq!(values.map(size), ["1", "2", "", "-2", "${env.UNSET}"]);
    }

    #[test]
    fn an_old_name_sets_the_current_key() {
        let reduces = Key { name: "mapreduce.job.reduces", ..SIZE };
        assert_eq!(read(&[("mapreduce.job.reduces", "2"), ("mapred.reduce.tasks", "3")], &reduces), Ok(3));
    }

    #[test]
    fn placeholders_fill_in_order() {
        let key = Key { name: "a.<queue>.b.<label>", ..SIZE };
        assert_eq!(key.at(&["root.<x>", "gpu"]), "a.root.<x>.b.gpu");
        assert_eq!(
            ["a.root.b.b.gpu", "a..b.gpu", "a.root.b.", "xa.r.b.g"].map(|name| key.matches(name)),
            [true, false, false, false]
        );
    }
}
