//! A configuration folder in the making.

use std::collections::{BTreeMap, BTreeSet};

use yarnsim_model::HadoopVersion;

use super::User;

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub version: HadoopVersion,
    /// Becomes `yarn-site.xml`.
    pub yarn_site: Vec<(String, String)>,
    /// The other files, by name.
    pub files: BTreeMap<String, String>,
    /// Where applications are submitted, each as often as it is listed.
    pub targets: Vec<Target>,
    /// By queue, the users who send most of its applications, if ACLs would keep others out.
    pub submitters: BTreeMap<String, Vec<User>>,
    pub features: BTreeSet<String>,
    /// Whether containers should often live long enough, and time pass fast enough, for preemption.
    pub preempts: bool,
    /// Whether asks want at most one container on each host.
    pub one_per_host: bool,
    /// What an operator does now and then.
    pub actions: Vec<Action>,
    /// The names of the files that refreshes bring in, in order.
    pub refreshes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Refresh,
    Move,
    Priority,
    Drain,
}

/// A queue as a client would name it. It need not exist.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub queue: String,
    /// The labels that its applications mostly ask for.
    pub labels: Vec<String>,
}

impl Target {
    pub fn new(queue: impl Into<String>) -> Target {
        Target { queue: queue.into(), labels: Vec::new() }
    }
}

impl Site {
    pub fn set(&mut self, key: impl Into<String>, value: impl ToString) {
        self.yarn_site.push((key.into(), value.to_string()));
    }

    /// Adds a later version of the file, for a refresh.
    pub fn add_refresh(&mut self, file: &str, text: String) {
        let name = format!("{file}.{}", self.refreshes.len() + 1);
        self.files.insert(name.clone(), text);
        self.refreshes.push(name);
    }

    /// Counts the script under this row of the coverage table.
    pub fn feature(&mut self, name: &str) {
        self.features.insert(name.to_owned());
    }
}

/// Hadoop's configuration format. Names and values must need no escaping.
pub fn properties_xml(properties: &[(String, String)]) -> String {
    let mut xml = "<configuration>\n".to_owned();
    for (name, value) in properties {
        xml += &format!("<property><name>{name}</name><value>{value}</value></property>\n");
    }
    xml + "</configuration>\n"
}
