//! Amazon EMR's configurations: a list of classifications, alone or as `aws emr describe-cluster` prints them.

use serde_json::Value;

use super::Export;
use crate::json::Object;

pub(super) fn classifications(document: &Value) -> Option<Vec<Object<'_>>> {
    let listed = match document {
        Value::Array(items) => items.iter().filter_map(Value::as_object).map(Object).collect(),
        Value::Object(root) if Object(root).value("Classification").is_some() => vec![Object(root)],
        Value::Object(root) => Object(root).object("Cluster").unwrap_or(Object(root)).each("Configurations"),
        _ => Vec::new(),
    };
    listed.iter().any(|item| item.value("Classification").is_some()).then_some(listed)
}

impl Export<'_> {
    pub(super) fn add_emr(&mut self, classifications: &[Object]) -> Result<(), String> {
        let files = classifications.iter().filter_map(|classification| {
            Some((classification.text("Classification")?.to_lowercase(), classification.object("Properties")?))
        });
        let files = Vec::from_iter(files);
        self.add_site_files(&files)?;
        self.note("holds only what was changed from EMR's defaults, which follow the instance type; Hadoop's stand in");
        if files.iter().any(|(name, settings)| name == "spark" && settings.is_true("maximizeResourceAllocation")) {
            self.note("sets maximizeResourceAllocation, which is not modelled; set the executors' size with -D");
        }
        Ok(())
    }
}
