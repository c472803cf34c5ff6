//! Finds a queue's settings under its own path or in a template, such as Hadoop's `AutoCreatedQueueTemplate`.

use yarnsim_model::conf::FromSetting;
use yarnsim_model::{ConfError, HadoopVersion, Key, Settings};

use super::{CapacityConfig, QueueConfig, keys};

/// A queue's path and the templates that stand in for it.
pub struct QueueScope<'a> {
    pub config: &'a CapacityConfig,
    pub settings: Settings<'a>,
    pub path: String,
    /// What to put for `<queue>`. The first under which a key is set wins.
    pub(super) sources: Vec<String>,
    /// The template whose labels, if it names any, replace the queue's own.
    label_template: Option<String>,
}

impl<'a> QueueScope<'a> {
    pub fn configured(config: &'a CapacityConfig, path: String) -> QueueScope<'a> {
        QueueScope { config, settings: config.settings(), sources: vec![path.clone()], path, label_template: None }
    }

    /// For a leaf under a parent with `auto-create-child-queue`, whose template outranks the leaf's own keys. In Hadoop
    /// 3.3 only the template counts.
    pub fn managed(config: &'a CapacityConfig, parent: &str, name: &str) -> QueueScope<'a> {
        let mut scope = QueueScope::configured(config, format!("{parent}.{name}"));
        let template = source(&keys::MANAGED_TEMPLATE, parent);
        scope.sources.insert(0, template.clone());
        if config.version == HadoopVersion::V3_3 {
            scope.sources.truncate(1);
        }
        QueueScope { label_template: Some(template), ..scope }
    }

    /// For a queue under a parent with `auto-queue-creation-v2`. Up to `depth` parts at the end of the parent's path
    /// may be written as `*`.
    pub fn flexible(config: &'a CapacityConfig, parent: &str, name: &str, is_leaf: bool, depth: i32) -> QueueScope<'a> {
        let mut scope = QueueScope::configured(config, format!("{parent}.{name}"));
        let parts: Vec<&str> = parent.split('.').collect();
        for template in [if is_leaf { &keys::LEAF_TEMPLATE } else { &keys::PARENT_TEMPLATE }, &keys::TEMPLATE] {
            for stars in (0..parts.len()).take_while(|&stars| stars as i32 <= depth) {
                let pattern = parts[..parts.len() - stars].join(".") + &".*".repeat(stars);
                scope.sources.push(source(template, &pattern));
            }
        }
        QueueScope { label_template: Some(source(&keys::TEMPLATE, parent)), ..scope }
    }

    /// The scope that a queue was read from.
    pub fn of_existing(config: &'a CapacityConfig, path: &str, queue: &QueueConfig) -> QueueScope<'a> {
        QueueScope { sources: queue.sources.clone(), ..QueueScope::configured(config, path.to_owned()) }
    }

    pub fn is_root(&self) -> bool {
        self.path == "root"
    }

    pub fn is_from_managed_template(&self) -> bool {
        self.sources[0] != self.path
    }

    /// The name under which the key applies to this queue. `label` fills a second placeholder.
    pub fn name_for(&self, key: &Key, label: &str) -> String {
        let mut names = self.sources.iter().map(|source| key.at(&[source, label]));
        names.find(|name| self.settings.entry(name).is_some()).unwrap_or_else(|| key.at(&[&self.path, label]))
    }

    pub fn name(&self, key: &Key) -> String {
        self.name_for(key, "")
    }

    /// Where a key that is not set belongs: in the nearest template, if the queue has any.
    pub fn name_to_set(&self, key: &Key, label: &str) -> String {
        key.at(&[self.sources.iter().find(|&source| *source != self.path).unwrap_or(&self.path), label])
    }

    pub fn get<T: FromSetting>(&self, key: &Key) -> Result<T, ConfError> {
        self.settings.get_at(key, &self.name(key))
    }

    pub fn find<T: FromSetting>(&self, key: &Key) -> Result<Option<T>, ConfError> {
        self.settings.find(&self.name(key))
    }

    /// The queue's own value, or else that of the key for all queues.
    pub fn get_or<T: FromSetting>(&self, own: &Key, general: &Key) -> Result<T, ConfError> {
        let sees_general = self.config.version > HadoopVersion::V3_3 || !self.is_from_managed_template();
        let general = if sees_general { self.settings.get(general)? } else { Settings::new([]).get(general)? };
        Ok(self.find(own)?.unwrap_or(general))
    }

    /// The value that a template gives, unless the queue has the key itself.
    pub fn find_in_template<T: FromSetting>(&self, key: &Key) -> Result<Option<T>, ConfError> {
        if self.name(key) == key.at(&[&self.path]) { Ok(None) } else { self.find(key) }
    }

    pub fn text(&self, key: &Key) -> Result<Option<String>, ConfError> {
        self.settings.text(&self.name(key))
    }

    pub fn error(&self, key: &Key, problem: impl Into<String>) -> ConfError {
        self.settings.error(&self.name(key), problem)
    }

    /// Whether the queue has settings for each of [`CapacityConfig::labels`]. From Hadoop 3.4 on, the root has for
    /// all that any queue names.
    pub fn configured_labels(&self) -> Vec<bool> {
        let named_by = |source: &str| -> Vec<bool> {
            let has_all = self.is_root() && self.config.version > HadoopVersion::V3_3;
            let prefix = if has_all { keys::PREFIX.to_owned() } else { keys::LABELS.at(&[source]) + "." };
            let names = self.settings.names_under(&prefix);
            let is_named = |label: &String| {
                let part = format!(".accessible-node-labels.{label}.");
                label.is_empty() || names.iter().any(|name| name.contains(&part))
            };
            self.config.labels.iter().map(is_named).collect()
        };
        let of_template = self.label_template.as_deref().map(named_by).filter(|named| named[1..].contains(&true));
        of_template.unwrap_or_else(|| named_by(&self.path))
    }
}

/// What stands for `<queue>` in the keys of a template: `root.a.leaf-queue-template`.
fn source(template: &Key, parent: &str) -> String {
    let name = template.at(&[parent, ""]);
    name[keys::PREFIX.len()..name.len() - 1].to_owned()
}
