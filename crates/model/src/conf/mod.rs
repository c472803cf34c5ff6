//! Hadoop's key-value settings, read as Hadoop's `Configuration` reads them.

mod defaults;
mod deprecated;
mod key;
mod quantity;
mod settings;
mod value;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use defaults::hadoop_default;
pub use deprecated::current_name;
pub use key::Key;
pub use quantity::Quantity;
use serde::{Deserialize, Serialize};
pub use settings::Settings;
pub use value::{ByteSize, FromSetting};

/// One layer of settings, such as a cluster's files or what one job set. Read it through [`Settings`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conf {
    entries: BTreeMap<String, Entry>,
}

/// A setting's text, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// As written, before `${...}` is expanded.
    pub value: String,
    /// Where it was set, for messages: `yarn-site.xml:12`, `-D`.
    pub origin: String,
}

impl Conf {
    /// The empty layer, shared by all who set nothing.
    pub fn empty() -> Arc<Conf> {
        static EMPTY: LazyLock<Arc<Conf>> = LazyLock::new(Arc::default);
        EMPTY.clone()
    }

    /// Sets a key under its current name; the last definition wins.
    pub fn set(&mut self, key: &str, value: impl Into<String>, origin: impl Into<String>) {
        self.entries.insert(current_name(key.trim()).to_owned(), Entry { value: value.into(), origin: origin.into() });
    }

    /// Lays `later` over this layer.
    pub fn extend(&mut self, later: &Conf) {
        self.entries.extend(later.entries.clone());
    }

    /// This layer and `later`, as one.
    #[must_use]
    pub fn under(&self, later: &Conf) -> Conf {
        let mut both = self.clone();
        both.extend(later);
        both
    }

    /// Unsets the keys that fail the test.
    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.entries.retain(|key, _| is_kept(key));
    }

    /// What this layer sets under `key`, which must be the current name and not a deprecated one.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key)
    }

    /// Whether this layer sets nothing.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// In order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(key, entry)| (key.as_str(), entry))
    }
}

impl<K: AsRef<str>, V: ToString> FromIterator<(K, V)> for Conf {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Conf {
        let mut conf = Conf::default();
        for (key, value) in pairs {
            conf.set(key.as_ref(), value.to_string(), "code");
        }
        conf
    }
}

/// A setting that cannot be used, with where it came from.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{origin}: {key} = {value:?}: {problem}")]
pub struct ConfError {
    pub origin: String,
    pub key: String,
    pub value: String,
    /// What is wrong, and what would be right.
    pub problem: String,
}
