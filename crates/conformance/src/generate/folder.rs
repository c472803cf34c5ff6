//! Random scripts for somebody's own configuration folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use yarnsim_formats::{Plan, input};
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{HadoopVersion, KeyedRng, Label, Resource, Settings};

use super::submitters::submitters;
use super::{Cluster, OVERRIDES, Site, Target, User, assemble, overrides, pick};
use crate::{Script, Subject};

/// A Hadoop configuration folder, with the queues, labels and users that scripts for it can name.
pub struct Folder {
    site: Site,
    minimum: Resource,
    maximum: Resource,
    labels: Vec<String>,
    /// The users and groups that queue mappings name.
    users: Vec<String>,
    groups: Vec<String>,
    /// The folder's settings that every script replaces, as in `KEY = true with false`.
    pub overridden: Vec<String>,
    /// What a run would say about the folder.
    pub notices: Vec<String>,
}

impl Folder {
    /// Reads the folder's XML files. Fails if yarnsim refuses them.
    pub fn read(path: &Path, version: HadoopVersion) -> Result<Folder> {
        let mut site = Site { version, preempts: true, files: xml_files(path)?, ..Site::default() };
        // This also refuses includes from the network, before Hadoop could follow them.
        let loaded = Plan::default()
            .conf(path)
            .define(HADOOP_VERSION.name, version.to_string())
            .preview(&yarnsim_world::modelled_keys())?;
        let settings = loaded.scenario.cluster_settings();

        let subject = Subject::new(&Folder::probe(path, version)?, |same| same)
            .with_context(|| format!("yarnsim refuses a copy of the XML files in {}", path.display()))?;
        let ledger = subject.rm.ledger();
        let labels = label_names(&settings)?;
        let leaves = ledger.queues().iter().filter(|queue| queue.children.is_empty());
        let queues = leaves.map(|queue| queue.path.to_string()).chain(["default".to_owned()]);
        site.targets = queues.map(|queue| Target { queue, labels: labels.clone() }).collect();
        for Target { queue, .. } in &site.targets {
            let path = if queue == "default" { "root.default" } else { queue };
            let users = submitters(path, &settings, &loaded.scenario.allocations)?;
            site.submitters.extend((!users.is_empty()).then(|| (queue.clone(), users)));
        }
        let mut overridden = Vec::new();
        for (key, forced) in OVERRIDES {
            let own = settings.find::<String>(key)?.filter(|own| !own.eq_ignore_ascii_case(forced));
            overridden.extend(own.map(|own| format!("{key} = {own} with {forced}")));
        }

        let mappings = settings.text("yarn.scheduler.capacity.queue-mappings")?.unwrap_or_default();
        let mapped = |kind| {
            let names = mappings.split(',').filter_map(|rule| rule.trim().strip_prefix(kind)?.split(':').next());
            names.filter(|name| !name.contains(['%', ' '])).map(str::to_owned).collect()
        };
        Ok(Folder {
            site,
            minimum: ledger.minimum_allocation(),
            maximum: ledger.maximum_allocation(),
            labels,
            users: mapped("u:"),
            groups: mapped("g:"),
            overridden,
            notices: loaded.notices.clone(),
        })
    }

    /// A script that only starts Hadoop on the folder, and lists the settings that the harness keeps from it.
    pub fn probe(path: &Path, version: HadoopVersion) -> Result<Script> {
        let lines = vec!["hidden-settings".to_owned()];
        Ok(Script { files: xml_files(path)?, overrides: overrides(version), lines, ..Script::default() })
    }

    /// A random cluster and steps under this configuration. The same seed gives the same script.
    pub fn script(&self, seed: u64) -> Script {
        let rng = KeyedRng::new(seed);
        let draws = &mut rng.named("cluster");
        // Hadoop keeps a label's exclusivity outside the configuration folder.
        let labels = self.labels.iter().map(|name| Label { name: name.clone(), exclusive: draws.random() }).collect();
        let mut cluster = Cluster::with(draws, self.minimum, self.maximum, labels);
        for User { name, groups } in &mut cluster.users {
            if !self.users.is_empty() && draws.random() {
                *name = pick(draws, &self.users);
                *groups = vec![name.clone()];
            } else if !self.groups.is_empty() && draws.random() {
                groups[0] = pick(draws, &self.groups);
            }
        }
        let mut site = self.site.clone();
        for target in &mut site.targets {
            target.labels.retain(|name| cluster.labels.iter().any(|label| &label.name == name));
        }
        // Hadoop caches a user's groups, so each name must keep to one list.
        for submitter in site.submitters.values_mut().flatten() {
            if let Some(user) = cluster.users.iter().find(|user| user.name == submitter.name) {
                submitter.clone_from(user);
            }
        }
        assemble(rng, cluster, site)
    }
}

fn xml_files(folder: &Path) -> Result<BTreeMap<String, String>> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_str().filter(|name| name.ends_with(".xml")) {
            files.insert(name.to_owned(), input::read_text(&entry.path())?);
        }
    }
    Ok(files)
}

/// The labels that queues may use, if labels are on.
fn label_names(settings: &Settings) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    if settings.find("yarn.node-labels.enabled")? == Some(true) {
        for key in settings.names_under("yarn.scheduler.capacity.") {
            let label = key.split_once(".accessible-node-labels.").and_then(|(_, rest)| rest.split_once('.'));
            names.extend(label.map(|(label, _)| label.to_owned()));
        }
    }
    Ok(names.into_iter().collect())
}
