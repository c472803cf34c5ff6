//! Writes random scripts. The machines, the configuration and the steps each draw from a stream of their own.

mod capacity;
mod cluster;
mod fair;
mod folder;
mod saturated;
mod site;
mod steps;
mod submitters;

use std::collections::BTreeMap;

use clap::ValueEnum;
use cluster::{Cluster, User};
pub use folder::Folder;
use rand::Rng;
pub use saturated::saturated;
pub use site::properties_xml;
use site::{Action, Site, Target};
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::resource_types::TYPES;
use yarnsim_model::{HadoopVersion, KeyedRng};

use crate::Script;

/// The scheduler that a script exercises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Fifo,
    Capacity,
    Fair,
}

impl Kind {
    /// Every scheduler that is compared.
    pub const ALL: [Kind; 3] = [Kind::Fifo, Kind::Capacity, Kind::Fair];

    /// In lower case, as in the names of the recordings' files.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Fifo => "fifo",
            Kind::Capacity => "capacity",
            Kind::Fair => "fair",
        }
    }

    /// The key and the value that select it.
    pub(crate) fn setting(self) -> (String, String) {
        let class = match self {
            Kind::Fifo => "FifoScheduler",
            Kind::Capacity => "CapacityScheduler",
            Kind::Fair => "FairScheduler",
        };
        let class = format!("org.apache.hadoop.yarn.server.resourcemanager.scheduler.{}.{class}", self.name());
        ("yarn.resourcemanager.scheduler.class".to_owned(), class)
    }
}

/// A random cluster, configuration and steps. The same arguments give the same script.
pub fn script(kind: Kind, version: HadoopVersion, seed: u64) -> Script {
    let rng = KeyedRng::new(seed).named(kind.name());
    let label_chance = if kind == Kind::Capacity { 0.3 } else { 0.05 };
    let mut cluster = Cluster::random(&mut rng.named("cluster"), label_chance);
    if rng.named("has custom types").random_bool(0.2) {
        cluster.add_custom_types(&mut rng.named("custom types"));
    }
    let mut site = Site { version, yarn_site: vec![kind.setting()], ..Site::default() };
    cluster.configure(&mut rng.named("manager"), &mut site);
    choose_actions(&mut rng.named("actions"), kind, &mut site);
    match kind {
        Kind::Fifo => {
            site.targets.push(Target::new("default"));
            // Hadoop's FIFO crashes once a host row outlasts its rack row, which would cut most scripts short.
            site.one_per_host = rng.named("queues").random_bool(0.9);
        }
        Kind::Capacity => capacity::configure(&mut rng.named("queues"), &cluster, &mut site),
        Kind::Fair => fair::configure(&mut rng.named("queues"), &cluster, &mut site),
    }
    site.files.insert("yarn-site.xml".to_owned(), properties_xml(&site.yarn_site));
    assemble(rng, cluster, site)
}

fn choose_actions(rng: &mut KeyedRng, kind: Kind, site: &mut Site) {
    let actions = [
        (Action::Drain, "nodes that are drained"),
        (Action::Move, "applications that are moved"),
        (Action::Refresh, "refreshed queues"),
        (Action::Priority, "priorities that are changed"),
    ];
    let possible = match kind {
        // Once Hadoop's FIFO has shrunk a node, it throws whenever an application ends.
        Kind::Fifo => &[],
        Kind::Fair => &actions[..3],
        Kind::Capacity => &actions[..],
    };
    for &(action, feature) in possible.iter().filter(|_| rng.random_bool(0.3)) {
        site.actions.push(action);
        site.feature(feature);
    }
}

fn assemble(rng: KeyedRng, cluster: Cluster, mut site: Site) -> Script {
    let lines = steps::random(rng.named("steps"), &cluster, &site);
    let watch_headroom = rng.named("watch").random_bool(0.5);
    if watch_headroom {
        site.feature("headroom read after every step");
    }
    site.feature(&format!("Hadoop {}", site.version));
    let Cluster { labels, machines, custom_types, .. } = cluster;
    let (mut overrides, seed) = (overrides(site.version), rng.named("actors").random());
    overrides.extend((!custom_types.is_empty()).then(|| (TYPES.name.to_owned(), custom_types.join(","))));
    Script { features: site.features, files: site.files, overrides, labels, machines, seed, watch_headroom, lines }
}

/// A script says when a node is lost, and its nodes may be silent for long. The last is not modelled.
const OVERRIDES: [(&str, &str); 5] = [
    ("yarn.nm.liveness-monitor.expiry-interval-ms", "10000000"),
    ("yarn.am.liveness-monitor.expiry-interval-ms", "10000000"),
    ("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "10000000"),
    ("yarn.scheduler.skip.node.multiplier", "10000"),
    ("yarn.scheduler.fair.continuous-scheduling-enabled", "false"),
];

fn overrides(version: HadoopVersion) -> BTreeMap<String, String> {
    let fixed = OVERRIDES.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
    fixed.chain([(HADOOP_VERSION.name.to_owned(), version.to_string())]).collect()
}

fn pick<T: Clone>(rng: &mut KeyedRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}
