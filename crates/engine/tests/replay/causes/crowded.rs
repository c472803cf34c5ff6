//! Random crowded clusters, written as a user would: mixed sizes, labels, bad nodes and all three schedulers.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use rand::Rng;
use yarnsim_formats::Plan;
use yarnsim_model::{KeyedRng, Scenario};

use crate::random::pick;

pub const CAPACITY: &str = "yarn.scheduler.capacity.";
pub const LABEL: &str = "x";
/// Each parent and its children.
pub const TREE: [(&str, [&str; 2]); 2] = [("root", ["root.a", "root.p"]), ("root.p", ["root.p.b", "root.p.c"])];
const LEAVES: [&str; 3] = ["root.a", "root.p.b", "root.p.c"];

#[derive(Clone, Debug)]
pub struct Crowded {
    pub seed: u64,
    pub scheduler: &'static str,
    /// The nodes, jobs and faults, in TOML.
    tables: String,
    /// Given as `-D`.
    pub settings: BTreeMap<String, String>,
    /// Fair's allocation file, under the names that `explain` gives its elements.
    pub elements: BTreeMap<String, String>,
}

impl Crowded {
    pub fn new(seed: u64) -> Crowded {
        let rng = &mut KeyedRng::new(seed).named("crowded");
        let scheduler = ["capacity", "fair", "capacity", "fifo"][seed as usize % 4];
        let (tables, settings, elements) = Default::default();
        let mut crowded = Crowded { seed, scheduler, tables, settings, elements };
        let has_label = rng.random_bool(0.4);
        let nodes = crowded.add_nodes(rng, has_label);
        crowded.add_jobs(rng, has_label && scheduler == "capacity");
        crowded.add_faults(rng, nodes);
        crowded.maybe(rng, "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", &["700", "3000"]);
        crowded.maybe(rng, "yarn.scheduler.minimum-allocation-mb", &["512", "2048"]);
        crowded.maybe(rng, "yarn.nm.liveness-monitor.expiry-interval-ms", &["60000"]);
        crowded.maybe(rng, "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", &["true"]);
        crowded.set("mapreduce.map.maxattempts", 20);
        match scheduler {
            "capacity" => crowded.configure_capacity(rng, has_label),
            "fair" => crowded.configure_fair(rng),
            _ => {}
        }
        crowded
    }

    pub fn set(&mut self, key: impl Into<String>, value: impl ToString) {
        self.settings.insert(key.into(), value.to_string());
    }

    /// Loads it as `yarnsim run` does. Also returns the notices.
    pub fn load(&self) -> Result<(Scenario, Vec<String>), String> {
        let mut plan = Plan::parse(&self.tables, "crowded.toml").unwrap();
        plan.seed(self.seed).scheduler(self.scheduler).unwrap();
        for (key, value) in &self.settings {
            plan.define(key, value);
        }
        let thread = std::thread::current().id();
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fair-{}-{thread:?}.xml", std::process::id()));
        if self.scheduler == "fair" {
            std::fs::write(&file, self.allocation_file()).unwrap();
            plan.conf(&file);
        }
        let loaded = plan.load(&yarnsim_world::modelled_keys()).map_err(|error| error.to_string());
        std::fs::remove_file(file).ok();
        loaded.map(|loaded| (loaded.scenario, loaded.notices))
    }

    fn maybe(&mut self, rng: &mut KeyedRng, key: &str, values: &[&str]) {
        if rng.random_bool(0.35) {
            self.set(key, pick(rng, values));
        }
    }

    /// Returns how many there are.
    fn add_nodes(&mut self, rng: &mut KeyedRng, has_label: bool) -> u32 {
        let mut total = 0;
        for kind in 0..rng.random_range(1..=3) {
            let (count, memory, vcores) =
                (rng.random_range(1..=4), pick(rng, &[8, 11, 16, 32]), pick(rng, &[4, 8, 16]));
            writeln!(self.tables, "[[nodes]]\ncount = {count}\nmemory = '{memory}GiB'\nvcores = {vcores}").unwrap();
            if has_label && kind == 0 {
                writeln!(self.tables, "label = '{LABEL}'\nexclusive = {}", rng.random::<bool>()).unwrap();
            }
            total += count;
        }
        total
    }

    fn add_jobs(&mut self, rng: &mut KeyedRng, has_label: bool) {
        let queues = pick(rng, &[&LEAVES[..], &LEAVES[..2], &LEAVES[..1]]);
        let mut submit = 0;
        for _ in 0..rng.random_range(3..=10) {
            submit += pick(rng, &[0, 1, 5, 40]);
            let (user, queue) = (pick(rng, &["etl", "ads", "web"]), pick(rng, queues));
            writeln!(self.tables, "[[jobs]]\nsubmit = '{submit}s'\nuser = '{user}'\nqueue = '{queue}'").unwrap();
            let (count, memory) = (pick(rng, &[1, 4, 12, 40]), pick(rng, &[1024, 1024, 1300, 2048, 4096, 7000]));
            let time = pick(rng, &["uniform(2s, 10s)", "uniform(1m, 3m)", "10m"]);
            if rng.random_bool(0.5) {
                let vcores = pick(rng, &[1, 1, 3]);
                let group = format!("count = {count}, memory = {memory}, vcores = {vcores}, time = '{time}'");
                writeln!(self.tables, "containers = [{{ {group} }}]").unwrap();
            } else {
                let (reduces, input) = (pick(rng, &[0, 1, 6]), pick(rng, &[0, 64]) * count);
                let work = format!("maps = {count}\nreduces = {reduces}\ninput = '{input}MiB'\nmap_time = '{time}'");
                writeln!(self.tables, "{work}\nhadoop.'mapreduce.map.memory.mb' = {memory}").unwrap();
                let slowstart = pick(rng, &[0.05, 0.05, 1.0]);
                writeln!(self.tables, "hadoop.'mapreduce.job.reduce.slowstart.completedmaps' = {slowstart}").unwrap();
            }
            if has_label && rng.random_bool(0.4) {
                writeln!(self.tables, "hadoop.'mapreduce.job.node-label-expression' = '{LABEL}'").unwrap();
            }
        }
    }

    fn add_faults(&mut self, rng: &mut KeyedRng, nodes: u32) {
        for (kind, chance) in [("bad", 0.35), ("crash", 0.15)] {
            if rng.random_bool(chance) {
                let (at, node) = (rng.random_range(0..60), rng.random_range(1..=nodes));
                writeln!(self.tables, "[[faults]]\nat = '{at}s'\nkind = '{kind}'\nnode = 'node-{node}'").unwrap();
            }
        }
    }

    fn configure_capacity(&mut self, rng: &mut KeyedRng, has_label: bool) {
        let label_is_shared = has_label && rng.random_bool(0.8);
        self.set(format!("{CAPACITY}root.queues"), "a,p");
        self.set(format!("{CAPACITY}root.p.queues"), "b,c");
        for (_, children) in TREE {
            let first = pick(rng, &[20, 50, 80]);
            for (child, capacity) in children.into_iter().zip([first, 100 - first]) {
                self.set(format!("{CAPACITY}{child}.capacity"), capacity);
                self.maybe(rng, &format!("{CAPACITY}{child}.maximum-capacity"), &["80", "90"]);
                if label_is_shared {
                    self.set(format!("{CAPACITY}{child}.accessible-node-labels.{LABEL}.capacity"), capacity);
                }
            }
        }
        for leaf in LEAVES {
            self.set(format!("{CAPACITY}{leaf}.user-limit-factor"), pick(rng, &["1", "2", "10", "-1"]));
            self.maybe(rng, &format!("{CAPACITY}{leaf}.minimum-user-limit-percent"), &["20", "50"]);
            self.maybe(rng, &format!("{CAPACITY}{leaf}.ordering-policy"), &["fair"]);
            self.maybe(rng, &format!("{CAPACITY}{leaf}.max-parallel-apps"), &["2", "4"]);
            self.maybe(rng, &format!("{CAPACITY}{leaf}.user-settings.ads.weight"), &["0.5"]);
        }
        self.set(format!("{CAPACITY}maximum-am-resource-percent"), pick(rng, &["0.1", "0.3", "0.6"]));
        let others: [(&str, &[&str]); 7] = [
            ("resource-calculator", &["DominantResourceCalculator"]),
            ("node-locality-delay", &["2"]),
            ("rack-locality-additional-delay", &["0", "5"]),
            ("per-node-heartbeat.maximum-container-assignments", &["1", "2"]),
            ("per-node-heartbeat.maximum-offswitch-assignments", &["4"]),
            ("reservations-continue-look-all-nodes", &["false", "true"]),
            ("schedule-asynchronously.enable", &["true", "false"]),
        ];
        for (key, values) in others {
            self.maybe(rng, &format!("{CAPACITY}{key}"), values);
        }
        self.maybe(rng, "yarn.resourcemanager.scheduler.monitor.enable", &["true"]);
    }

    fn configure_fair(&mut self, rng: &mut KeyedRng) {
        let mut maybe = |name: String, values: &[&str]| {
            if rng.random_bool(0.3) {
                self.elements.insert(name, pick(rng, values).to_owned());
            }
        };
        for leaf in LEAVES {
            maybe(format!("maxAMShare of queue {leaf}"), &["0.2", "0.8"]);
            maybe(format!("maxRunningApps of queue {leaf}"), &["2", "4"]);
            maybe(format!("maxResources of queue {leaf}"), &["16384 mb, 8 vcores", "60% memory, 60% cpu"]);
            maybe(format!("schedulingPolicy of queue {leaf}"), &["fifo", "fair"]);
            maybe(format!("fairSharePreemptionTimeout of queue {leaf}"), &["10"]);
        }
        maybe("maxResources of queue root.p".to_owned(), &["70% memory, 70% cpu"]);
        maybe("userMaxAppsDefault".to_owned(), &["2"]);
        maybe("defaultQueueSchedulingPolicy".to_owned(), &["drf"]);
        self.maybe(rng, "yarn.scheduler.fair.assignmultiple", &["true"]);
        self.maybe(rng, "yarn.scheduler.fair.preemption", &["true"]);
        if rng.random_bool(0.35) {
            self.set("yarn.scheduler.fair.locality.threshold.node", pick(rng, &["0.5", "1"]));
            self.set("yarn.scheduler.fair.locality.threshold.rack", pick(rng, &["0.5", "1"]));
        }
    }

    fn allocation_file(&self) -> String {
        let elements = |queue: Option<&str>| -> String {
            let element = |(name, value): (&String, &String)| {
                let (tag, owner) = name.split_once(" of queue ").map_or((&**name, None), |(tag, of)| (tag, Some(of)));
                (owner == queue).then(|| format!("<{tag}>{value}</{tag}>"))
            };
            self.elements.iter().filter_map(element).collect()
        };
        let queue = |path: &str, children: &str| {
            format!("<queue name='{}'>{}{children}</queue>", &path[path.len() - 1..], elements(Some(path)))
        };
        let under_p = queue("root.p.b", "") + &queue("root.p.c", "");
        format!("<allocations>{}{}{}</allocations>", elements(None), queue("root.a", ""), queue("root.p", &under_p))
    }
}
