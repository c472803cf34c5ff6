//! Random scripts for somebody's own configuration folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use yarnsim_formats::{hadoop, input};
use yarnsim_model::{Dice, Label, Resource, Settings};

use super::{Cluster, Site, Target, User, assemble, pick};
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
}

impl Folder {
    /// Reads the folder's XML files. Fails if yarnsim refuses them.
    pub fn read(path: &Path) -> Result<Folder> {
        ensure!(path.is_dir(), "{} is not a folder", path.display());
        // This also refuses includes from the network, before Hadoop could follow them.
        let conf = hadoop::read_conf(&[path.to_owned()])?.conf;
        let settings = Settings::new([&conf]);
        let mut site = Site { preempts: true, ..Site::default() };
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_str().filter(|name| name.ends_with(".xml")) {
                site.files.insert(name.to_owned(), input::read_text(&entry.path())?);
            }
        }

        let subject = Subject::new(&Script { files: site.files.clone(), ..Script::default() }, |same| same)
            .with_context(|| format!("yarnsim refuses a copy of the XML files in {}", path.display()))?;
        let ledger = subject.rm.ledger();
        let labels = label_names(&settings)?;
        let leaves = ledger.queues().iter().filter(|queue| queue.children.is_empty());
        let queues = leaves.map(|queue| queue.path.to_string()).chain(["default".to_owned()]);
        site.targets = queues.map(|queue| Target { queue, labels: labels.clone() }).collect();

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
        })
    }

    /// A random cluster and steps under this configuration. The same seed gives the same script.
    pub fn script(&self, seed: u64) -> Script {
        let dice = Dice::new(seed);
        let draws = &mut dice.named("cluster");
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
        assemble(dice, cluster, site)
    }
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
