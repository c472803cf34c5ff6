//! Random configurations of the Capacity scheduler.

mod mappings;
mod queues;
mod refreshes;

use std::fmt::Display;

use rand::Rng;
use yarnsim_model::{HadoopVersion, KeyedRng};

use super::{Action, Cluster, Site, Target, pick, properties_xml};

/// Values as people mistype them. Hadoop accepts some and refuses the rest.
const ODD_VALUES: [&str; 22] = [
    " ",
    "0",
    "-1",
    "-5",
    " 50 ",
    "100",
    "150",
    "0.5",
    "2f",
    "30%",
    "0x10",
    "2w",
    "2w ",
    "20000w",
    "two",
    "fair",
    "stopped",
    "*",
    "[memory=4Gi,vcores=2]",
    "[memory=4GB]",
    "[memory=1.5Gi]",
    "[memory=50%,vcores=50%]",
];

/// Ends of keys, with values that Hadoop 3.3 does not understand.
const NEW_VALUES: [(&str, &str); 2] = [("user-limit-factor", "-1"), ("user-limit-percent", "33.3")];

const SORTING_CLASS: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.ResourceUsageMultiNodeLookupPolicy";

pub fn configure(rng: &mut KeyedRng, cluster: &Cluster, site: &mut Site) {
    let fussiness = pick(rng, &[0.3, 0.6, 1.0, 1.5]);
    let mut generator = CapacityGenerator {
        rng,
        cluster,
        site,
        fussiness,
        properties: Vec::new(),
        leaves: Vec::new(),
        creators: Vec::new(),
    };
    generator.assignment();
    generator.limits();
    generator.preemption();
    generator.tree();
    generator.mappings();
    generator.lifetimes();
    if generator.rng.random_bool(0.08) {
        generator.spoil();
    }
    let xml = properties_xml(&generator.properties);
    generator.site.files.insert("capacity-scheduler.xml".to_owned(), xml);
    if generator.site.actions.contains(&Action::Refresh) {
        generator.refreshes();
    }
}

struct CapacityGenerator<'a> {
    rng: &'a mut KeyedRng,
    cluster: &'a Cluster,
    site: &'a mut Site,
    /// Scales the chance of every optional setting.
    fussiness: f64,
    properties: Vec<(String, String)>,
    /// The paths of the configured leaves, and of the parents that create queues.
    leaves: Vec<String>,
    creators: Vec<Creator>,
}

#[derive(Clone)]
struct Creator {
    target: Target,
    is_flexible: bool,
}

impl CapacityGenerator<'_> {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    fn set(&mut self, key: impl Display, value: impl ToString) {
        self.properties.push((format!("yarn.scheduler.capacity.{key}"), value.to_string()));
    }

    /// Sometimes sets the key to one of the values, and counts the feature.
    fn offer(&mut self, probability: f64, feature: &str, key: impl Display, values: &[&str]) -> Option<String> {
        let value = self.chance((probability * self.fussiness).min(1.0)).then(|| self.pick(values))?;
        if NEW_VALUES.iter().any(|&(end, new)| key.to_string().ends_with(end) && value == new) && !self.is_modern() {
            return None;
        }
        self.set(key, value);
        self.site.feature(feature);
        Some(value.to_owned())
    }

    fn assignment(&mut self) {
        let is_dominant = self.chance(if self.cluster.custom_types.is_empty() { 0.3 } else { 0.98 });
        if is_dominant {
            self.set("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator");
            self.site.feature("dominant resource calculator");
        } else {
            self.site.feature("default resource calculator");
        }
        self.offer(0.5, "delay scheduling", "node-locality-delay", &["-1", "0", "1", "3", "6"]);
        self.offer(0.4, "delay scheduling", "rack-locality-additional-delay", &["0", "2", "5", "40"]);
        self.offer(0.3, "delay scheduling", "rack-locality-full-reset", &["false"]);
        self.threads();
        let (caps, cap) = ("per-heartbeat caps", |name| format!("per-node-heartbeat.{name}"));
        self.offer(0.1, caps, cap("multiple-assignments-enabled"), &["false"]);
        // Without a cap, Hadoop never returns from a heartbeat in which a proposal exceeds a maximum in one resource.
        let highest = if is_dominant { "300" } else { "-1" };
        self.offer(0.3, caps, cap("maximum-container-assignments"), &["0", "2", "3", "10", highest]);
        self.offer(0.9, caps, cap("maximum-offswitch-assignments"), &["0", "2", "4", "8", "50", "50"]);
        self.offer(0.25, "reservations that are not traded", "reservations-continue-look-all-nodes", &["false"]);
        if self.cluster.labels.iter().any(|label| !label.exclusive) {
            self.site.feature("labels that are not exclusive");
            if self.chance(0.2) {
                self.site.set("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", true);
            }
        }
    }

    /// What Hadoop does apart from heartbeats. Work that is due in the same millisecond is done in order of its
    /// interval: scheduling, then sorting, then preemption.
    fn threads(&mut self) {
        let is_async = self.chance(0.25);
        if is_async != (self.site.version >= HadoopVersion::V3_5) {
            self.set("schedule-asynchronously.enable", is_async);
        }
        if is_async {
            let interval = self.pick(&[50, 130, 400]);
            self.set("schedule-asynchronously.scheduling-interval-ms", interval);
            self.site.feature("asynchronous scheduling");
        }
        let feature = "multi-node placement";
        if self.offer(0.2, feature, "multi-node-placement-enabled", &["true"]).is_some() {
            let policy = "multi-node-sorting.policy";
            self.set(format!("{policy}.names"), "usage");
            self.set(format!("{policy}.usage.class"), SORTING_CLASS);
            let interval = self.pick(&[0, 450, 490]);
            self.set(format!("{policy}.usage.sorting-interval.ms"), interval);
            self.offer(3.0, feature, policy, &["usage"]);
            self.offer(0.3, feature, "skip-allocate-on-nodes-with-reserved-containers", &["true"]);
        }
    }

    /// Whether to use what came with Hadoop 3.4: seldom for an older one, which refuses or ignores it.
    fn is_modern(&mut self) -> bool {
        self.site.version >= HadoopVersion::V3_4 || self.chance(0.03)
    }

    fn limits(&mut self) {
        self.offer(0.8, "AM limits", "maximum-am-resource-percent", &["0.2", "0.35", "0.5", "0.8", "1"]);
        self.offer(0.2, "user limits", "minimum-user-limit-percent", &["20", "33.3", "50"]);
        self.offer(0.4, "user limits", "user-limit-factor", &["2", "4", "10", "-1"]);
        self.offer(0.08, "application limits", "maximum-applications", &["5", "12", "40"]);
        self.offer(0.08, "application limits", "global-queue-max-application", &["2", "4", "20"]);
        self.offer(0.08, "max-parallel-apps", "max-parallel-apps", &["2", "3", "5"]);
        self.offer(0.1, "max-parallel-apps", "user.max-parallel-apps", &["1", "2", "3"]);
        let user = self.pick(&self.cluster.users).name;
        self.offer(0.1, "max-parallel-apps", format!("user.{user}.max-parallel-apps"), &["0", "1", "2", "9"]);
        if self.chance(0.5) {
            let highest = self.pick(&[3, 10]);
            self.site.set("yarn.cluster.max-application-priority", highest);
            self.site.feature("application priorities");
        }
        if self.chance(0.06) {
            self.site.set("yarn.acl.enable", true);
            self.set("root.acl_administer_queue", " ");
            self.offer(2.0, "ACLs", "root.acl_submit_applications", &[" ", "ann", " eng"]);
        }
    }

    fn lifetimes(&mut self) {
        if self.chance(0.15) {
            for path in [self.leaves.clone(), vec!["root".to_owned()]].concat() {
                self.offer(0.4, "lifetimes", format!("{path}.maximum-application-lifetime"), &["0", "20", "30", "45"]);
                self.offer(0.2, "lifetimes", format!("{path}.default-application-lifetime"), &["0", "6", "10", "21"]);
            }
        }
    }

    fn preemption(&mut self) {
        if !self.chance(0.4) {
            return;
        }
        self.site.set("yarn.resourcemanager.scheduler.monitor.enable", true);
        self.site.feature("preemption");
        self.site.preempts = true;
        let options: [(f64, &str, &[&str]); 10] = [
            (0.5, "monitoring_interval", &["500", "1000", "1700"]),
            (0.8, "max_wait_before_kill", &["0", "1000", "3000", "5000"]),
            (0.8, "total_preemption_per_round", &["0.05", "0.25", "0.5", "1"]),
            (0.4, "max_ignored_over_capacity", &["0", "0.03", "0.5"]),
            (0.7, "natural_termination_factor", &["0.1", "0.5", "1", "1"]),
            (0.02, "observe_only", &["true"]),
            (0.15, "conservative-drf", &["true"]),
            (0.2, "additional_res_balance_based_on_reserved_containers", &["true"]),
            (0.2, "preemption-to-balance-queue-after-satisfied.enabled", &["true"]),
            (0.7, "preemption-to-balance-queue-after-satisfied.max-wait-before-kill", &["0", "2000", "6000"]),
        ];
        for (probability, name, values) in options {
            if self.chance(probability) {
                let value = self.pick(values);
                self.set_preemption(name, value);
            }
        }
        self.offer(0.25, "lazy preemption", "lazy-preemption-enabled", &["true"]);
        self.more_selectors();
    }

    fn set_preemption(&mut self, name: &str, value: &str) {
        self.site.set(format!("yarn.resourcemanager.monitor.capacity.preemption.{name}"), value);
    }

    fn more_selectors(&mut self) {
        if self.chance(0.3) {
            self.set_preemption("select_based_on_reserved_containers", "true");
            self.site.feature("preemption for reservations");
        }
        let (feature, prefix) =
            ("preemption for queue priority", "ordering-policy.priority-utilization.underutilized-preemption");
        if self.offer(0.5, feature, format!("{prefix}.enabled"), &["true"]).is_some() {
            self.offer(3.0, feature, format!("{prefix}.reserved-container-delay-ms"), &["0", "1000", "4000"]);
        }
        if self.chance(0.45) {
            self.site.feature("preemption within a queue");
            let options: [(f64, &str, &[&str]); 5] = [
                (1.0, "enabled", &["true"]),
                (0.5, "minimum-threshold", &["0", "0.2", "0.9"]),
                (0.7, "max-allowable-limit", &["0.1", "0.5", "1"]),
                (0.5, "preemption-order-policy", &["priority_first", "priority_first", "USERLIMIT_FIRST"]),
                (0.3, "conservative-drf", &["false"]),
            ];
            for (probability, name, values) in options {
                if self.chance(probability) {
                    let value = self.pick(values);
                    self.set_preemption(&format!("intra-queue-preemption.{name}"), value);
                }
            }
        }
    }

    /// Mistypes or drops one setting, more often a capacity.
    fn spoil(&mut self) {
        let any = self.chance(0.5);
        let keys = self.properties.iter().enumerate().filter(|(_, (key, _))| any || key.ends_with("capacity"));
        let indices: Vec<usize> = keys.map(|(index, _)| index).collect();
        let index = self.pick(&if indices.is_empty() { vec![0] } else { indices });
        match self.chance(0.2) {
            true => _ = self.properties.remove(index),
            false => self.pick(&ODD_VALUES).clone_into(&mut self.properties[index].1),
        }
        self.site.feature("mistyped settings");
    }
}
