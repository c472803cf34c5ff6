//! Random configurations of the Fair scheduler: its site settings and its allocation file.

use std::fmt::Display;

use rand::Rng;
use yarnsim_model::{KeyedRng, Resource};

use super::{Action, Cluster, Site, Target, pick};

/// Groups and users are among them, so that placement rules find declared queues.
const NAMES: [&str; 10] = ["a", "b", "Z", "default", "eng", "ops", "lab", "ann", "bob", "ed_dot_x"];

/// Values as people mistype them. Hadoop accepts some and refuses the rest.
const ODD_VALUES: [&str; 26] = [
    "",
    " ",
    "0",
    "-1",
    "+2",
    "1.5",
    "2f",
    "1e1",
    "0x10",
    "3000000000",
    "two",
    "FAIR",
    "<!-- was 1 -->3",
    "<b/>3",
    "4096 mb",
    "4 gb, 2 vcores",
    "4096mb8vcores",
    "4096 mb, -2 vcores",
    "1 mb, 2 vcores, 3 gpus",
    "8 vcores; 9000 MB",
    "50% memory",
    "50% cpu, 4096 mb",
    "memory=4096",
    "memory-mb=4096, vcores=50%",
    "memory-mb=4g",
    "gpu=1,",
];

pub fn configure(rng: &mut KeyedRng, cluster: &Cluster, site: &mut Site) {
    let (fussiness, sloppiness) = (pick(rng, &[0.3, 0.6, 1.0, 1.5]), if rng.random_bool(0.06) { 0.1 } else { 0.0 });
    let mut generator =
        FairGenerator { rng, cluster, site, fussiness, sloppiness, parents: Vec::new(), is_refresh: false };
    generator.assignment();
    generator.preemption();
    if generator.chance(0.03) {
        generator.site.feature("no allocation file");
    } else {
        let xml = generator.allocations();
        generator.site.files.insert("fair-scheduler.xml".to_owned(), xml);
        if generator.site.actions.contains(&Action::Refresh) {
            generator.refreshes();
        }
    }
    let strays = ["default", "default", "default", "adhoc", "root.adhoc.nested", "root.ANN"];
    for _ in 0..generator.site.targets.len().div_ceil(4).max(1) {
        generator.site.targets.push(Target::new(pick(generator.rng, &strays)));
    }
}

struct FairGenerator<'a> {
    rng: &'a mut KeyedRng,
    cluster: &'a Cluster,
    site: &'a mut Site,
    /// Scales the chance of each optional element.
    fussiness: f64,
    /// The chance that an element has an odd value.
    sloppiness: f64,
    /// The paths of the parent queues so far.
    parents: Vec<String>,
    /// Whether it is writing a later version of the file.
    is_refresh: bool,
}

impl FairGenerator<'_> {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    /// Perhaps sets a key of the site to one of the values.
    fn key(&mut self, probability: f64, feature: &str, name: &str, values: &[impl Display + Clone]) {
        if self.chance(probability) {
            self.site.set(format!("yarn.{name}"), pick(self.rng, values));
            self.site.feature(feature);
        }
    }

    /// Perhaps an element with one of the values.
    fn element(&mut self, probability: f64, feature: &str, tag: &str, values: &[impl Display + Clone]) -> String {
        if !self.chance((probability * self.fussiness).min(1.0)) {
            return String::new();
        }
        let odd = self.chance(self.sloppiness);
        self.site.feature(if odd { "odd values in the allocation file" } else { feature });
        let value = if odd { pick(self.rng, &ODD_VALUES).to_owned() } else { pick(self.rng, values).to_string() };
        format!("<{tag}>{value}</{tag}>")
    }

    fn assignment(&mut self) {
        if self.chance(0.6) {
            self.key(1.0, "multiple assignment", "scheduler.fair.assignmultiple", &[true]);
            self.key(0.5, "fixed limit on assignments", "scheduler.fair.dynamic.max.assign", &[false]);
            self.key(0.7, "multiple assignment", "scheduler.fair.max.assign", &[-1, 0, 1, 2, 3, 5]);
        }
        if self.chance(0.4) {
            let thresholds = [0.0, 0.1, 0.3, 0.5, 0.5, 1.0, 1.5];
            self.key(0.95, "locality delay", "scheduler.fair.locality.threshold.node", &thresholds);
            self.key(0.95, "locality delay", "scheduler.fair.locality.threshold.rack", &thresholds);
        }
        self.key(0.2, "size-based weight", "scheduler.fair.sizebasedweight", &[true]);
        self.key(0.3, "update interval", "scheduler.fair.update-interval-ms", &[100, 250, 333, 1000, -1]);
        self.key(0.4, "reservation limits", "scheduler.fair.reservable-nodes", &[0.0, 0.1, 0.25, 0.5, 1.0]);
        self.key(
            0.3,
            "reservation limits",
            "scheduler.reservation-threshold.increment-multiple",
            &[0.5, 1.0, 1.5, 4.0],
        );
        self.key(0.35, "increments", "scheduler.increment-allocation-mb", &[128, 256, 512, 1000, 2048]);
        self.key(0.1, "increments", "scheduler.increment-allocation-vcores", &[1, 2]);
        self.key(0.08, "increments", "resource-types.memory-mb.increment-allocation", &["512", "1Gi", "256 Mi", "1G"]);
        self.key(0.03, "increments", "resource-types.vcores.increment-allocation", &[1, 2]);
        if !self.cluster.custom_types.is_empty() {
            self.key(0.15, "increments", "resource-types.yarn.io/gpu.increment-allocation", &[2]);
        }
        self.key(0.3, "placement by site settings", "scheduler.fair.user-as-default-queue", &[false]);
        self.key(0.2, "placement by site settings", "scheduler.fair.allow-undeclared-pools", &[false]);
    }

    fn preemption(&mut self) {
        self.site.preempts = self.chance(0.45);
        if !self.site.preempts {
            return;
        }
        let mut key = |probability, name: &str, values: &[&str]| {
            self.key(probability, "preemption", &format!("scheduler.fair.{name}"), values);
        };
        key(1.0, "preemption", &["true"]);
        key(0.8, "preemption.cluster-utilization-threshold", &["0", "0.3", "0.5", "0.7"]);
        key(0.85, "waitTimeBeforeKill", &["0", "500", "1000", "1234", "3000", "5000"]);
        key(0.8, "waitTimeBeforeNextStarvationCheck", &["0", "700", "2000", "5000"]);
        self.key(0.15, "masters spared preemption", "scheduler.fair.am.preemption", &[false]);
    }

    /// Whole new files, in which each queue stays a leaf or a parent. Hadoop would pass over a mistyped one in silence.
    fn refreshes(&mut self) {
        // The site's own file is not read again, and reservations are not modelled.
        let site_keys = self.site.yarn_site.len();
        if self.sloppiness > 0.0 || self.site.features.contains("reservable queues") {
            self.site.features.remove("refreshed queues");
            return;
        }
        self.is_refresh = true;
        for _ in 0..4 {
            let xml = self.allocations();
            self.site.add_refresh("fair-scheduler.xml", xml);
        }
        self.site.yarn_site.truncate(site_keys);
    }

    fn allocations(&mut self) -> String {
        let default_policy = pick(self.rng, &["fair", "fair", "drf"]);
        let timeout_chance = if self.site.preempts { 1.5 } else { 0.05 };
        let mut parts = vec![
            format!("<defaultQueueSchedulingPolicy>{default_policy}</defaultQueueSchedulingPolicy>"),
            self.element(0.15, "running-application limits", "queueMaxAppsDefault", &[2, 3, 5, 8]),
            self.element(0.15, "running-application limits", "userMaxAppsDefault", &[1, 2, 3]),
            self.element(0.5, "AM share", "queueMaxAMShareDefault", &[0.2, 0.35, 0.8, 1.0, 2.0, -1.0, -1.0]),
            self.element(timeout_chance, "min-share preemption", "defaultMinSharePreemptionTimeout", &[0, 1, 2, 5]),
            self.element(timeout_chance, "fair-share preemption", "defaultFairSharePreemptionTimeout", &[0, 1, 3, 8]),
            self.element(0.1, "fair-share preemption", "fairSharePreemptionTimeout", &[2]),
            self.element(0.5, "fair-share preemption", "defaultFairSharePreemptionThreshold", &[0.3, 0.8, 1.0, 1.2]),
            self.maximum(0.1, "queueMaxResourcesDefault"),
        ];
        for user in &self.cluster.users {
            let limit = self.element(0.15, "running-application limits", "maxRunningApps", &[0, 1, 1, 2, 2, 3]);
            parts.extend((!limit.is_empty()).then(|| format!("<user name=\"{}\">{limit}</user>", user.name)));
        }
        let queues = if self.chance(0.5) {
            self.queue("", "root", "drf", default_policy)
        } else {
            self.children("root", default_policy, default_policy)
        };
        parts.extend([queues, self.placement()]);
        parts.retain(|part| !part.is_empty());
        format!("<allocations>\n{}\n</allocations>\n", parts.join("\n"))
    }

    fn children(&mut self, path: &str, policy: &str, default_policy: &str) -> String {
        let mut names = NAMES.to_vec();
        let count = pick(self.rng, if path == "root" { &[1, 2, 2, 3, 3, 4, 6] } else { &[0, 1, 2, 2, 2, 3, 3] });
        let child = |_| {
            let name = names.swap_remove(self.rng.random_range(0..names.len()));
            self.queue(&format!("{path}."), name, policy, default_policy)
        };
        (0..count).map(child).collect::<Vec<_>>().join("\n")
    }

    fn queue(&mut self, prefix: &str, name: &str, policy_above: &str, default_policy: &str) -> String {
        let path = format!("{prefix}{name}");
        let is_parent = match self.is_refresh {
            true => prefix.is_empty() || self.parents.contains(&path),
            false => prefix.is_empty() || (path.matches('.').count() < 3 && self.chance(0.25)),
        };
        // Now and then one that does not suit its place, which Hadoop accepts and then does without.
        let policy = match (self.chance(0.01), policy_above, is_parent) {
            (true, ..) | (_, "drf", false) => pick(self.rng, &["drf", "drf", "fair", "fifo"]),
            (_, "drf", true) => pick(self.rng, &["drf", "drf", "fair"]),
            (_, _, true) => "fair",
            (_, _, false) => pick(self.rng, &["fair", "fair", "fifo"]),
        };
        self.site.feature(&format!("{policy} policy"));
        let tag = pick(self.rng, &["schedulingPolicy", "schedulingMode"]);
        let mut body = if policy == default_policy { String::new() } else { format!("<{tag}>{policy}</{tag}>") };
        body += &self.settings(&path);
        if is_parent {
            self.site.feature(if prefix.is_empty() { "settings on the root" } else { "nested queues" });
            self.parents.push(path.clone());
            if self.chance(0.3) {
                self.site.targets.push(Target::new(format!("{path}.new")));
            }
            body += &self.maximum(0.3, "maxChildResources");
            body += &format!("\n{}\n", self.children(&path, policy, default_policy));
        } else {
            body += &self.element(0.25, "AM share", "maxAMShare", &[0.05, 0.16, 0.3, 0.9, 1.0, -1.0]);
            body +=
                &self.element(if self.is_refresh { 0.0 } else { 0.02 }, "reservable queues", "reservation", &["true"]);
            let preempts = f64::from(self.site.preempts);
            let key = format!("scheduler.fair.am.preemption.{path}");
            self.key(0.1 * preempts, "masters spared preemption", &key, &[false, true]);
            let short = path.strip_prefix("root.").unwrap_or(&path);
            self.site.targets.extend([&path, short].map(Target::new));
        }
        let element = pick(self.rng, &["queue", "queue", "pool"]);
        format!("<{element} name=\"{name}\"{}>{body}</{element}>", if is_parent { " type=\"parent\"" } else { "" })
    }

    /// What any queue may have.
    fn settings(&mut self, path: &str) -> String {
        let preempts = if self.site.preempts { 1.0 } else { 0.1 };
        let (minimum, container) = (self.amount(0.0, 0.6), self.container());
        let acls = ["ann,bob", " eng,ops", "cy lab", " ", "*", "bob "];
        let mut settings = vec![
            self.element(0.5, "weights", "weight", &[0.1, 0.25, 0.5, 1.5, 2.0, 3.0, 10.0]),
            self.element(0.05, "zero or negative weights", "weight", &[0, 0, 0, -1]),
            self.element(0.3 + 0.2 * preempts, "minimum resources", "minResources", &[minimum]),
            self.maximum(0.3, "maxResources"),
            self.element(0.08, "largest container of a queue", "maxContainerAllocation", &[container]),
            self.element(0.2, "running-application limits", "maxRunningApps", &[1, 2, 2, 3, 4, 6]),
            self.element(0.3 * preempts, "min-share preemption", "minSharePreemptionTimeout", &[0, 1, 4, 30]),
            self.element(0.3 * preempts, "fair-share preemption", "fairSharePreemptionTimeout", &[0, 2, 6, 30]),
            self.element(
                0.3 * preempts,
                "fair-share preemption",
                "fairSharePreemptionThreshold",
                &[0.0, 0.6, 0.9, 1.0],
            ),
            self.element(
                0.1 * preempts,
                "queues safe from preemption",
                "allowPreemptionFrom",
                &["false", "no", "TRUE"],
            ),
            self.element(0.15, "ACLs", "aclSubmitApps", &acls),
        ];
        settings.push(self.element(if path == "root" { 0.5 } else { 0.1 }, "ACLs", "aclAdministerApps", &acls));
        settings.concat()
    }

    fn maximum(&mut self, probability: f64, tag: &str) -> String {
        let mut percent = || f64::from(self.rng.random_range(200..=1000)) / 10.0;
        let (memory, vcores) = (percent(), percent());
        let percentages = [
            format!("{memory}%"),
            format!("{memory}% memory, {vcores}% cpu"),
            format!("{vcores} % CPU,{memory}%memory"),
            format!("memory-mb={memory}%, vcores={vcores}%"),
            format!("vcores={vcores}%"),
        ];
        if self.chance(0.4) {
            return self.element(probability, "maximum resources as percentages", tag, &percentages);
        }
        let amount = if self.chance(0.02) { "4096 mb, 0 vcores".to_owned() } else { self.amount(0.15, 1.0) };
        self.element(probability, "maximum resources", tag, &[amount])
    }

    /// Between these fractions of the cluster.
    fn amount(&mut self, least: f64, most: f64) -> String {
        let total: Resource = self.cluster.machines.iter().map(|machine| machine.size).sum();
        let mut part = |whole: i64| (whole as f64 * self.rng.random_range(least..most)).ceil() as i64;
        let (memory_mb, vcores) = (part(total.memory_mb()), part(total.vcores()));
        let custom = total.custom().map(|whole| if whole > 0 { part(whole.into()) as i32 } else { 0 });
        let step = pick(self.rng, &[1, 1024]);
        self.spell(Resource::new(memory_mb - memory_mb % step, vcores).with_custom(custom))
    }

    fn container(&mut self) -> String {
        let size = Resource::new(pick(self.rng, &[512, 2048, 2048, 3000, 4096]), pick(self.rng, &[1, 2, 4]));
        self.spell(size)
    }

    fn spell(&mut self, size: Resource) -> String {
        let (memory_mb, vcores) = (size.memory_mb(), size.vcores());
        if size.has_custom() && self.chance(0.6) {
            return format!("memory-mb={memory_mb},vcores={vcores}{}", self.cluster.spell_custom(size));
        }
        let spellings = [
            format!("{memory_mb} mb, {vcores} vcores"),
            format!("{vcores}VCores,{memory_mb}MB"),
            format!("{memory_mb}.5 mb {vcores}.0 vcores"),
            format!("memory-mb={memory_mb}, vcores={vcores}"),
            format!("vcores = {vcores},memory-mb = {memory_mb}"),
            format!("vcores={vcores}"),
        ];
        // As a maximum this allows no vcores, and the queue then runs nothing.
        if self.chance(0.03) { format!("memory-mb={memory_mb}") } else { pick(self.rng, &spellings) }
    }

    fn placement(&mut self) -> String {
        if !self.chance(0.4) {
            return String::new();
        }
        self.site.feature("placement rules");
        let mut rules: Vec<String> = (0..self.rng.random_range(0..4)).map(|_| self.rule(false)).collect();
        if self.chance(0.6) {
            rules.insert(0, format!("<rule name=\"specified\" create=\"{}\"/>", self.chance(0.5)));
        }
        rules.push(self.rule(true));
        format!("<queuePlacementPolicy>\n{}\n</queuePlacementPolicy>", rules.join("\n"))
    }

    /// Hadoop wants the last rule, and no other, to be one that always decides.
    fn rule(&mut self, last: bool) -> String {
        let last = last != self.chance(self.sloppiness);
        let names: &[&str] = match last {
            true => &["default", "default", "user", "primaryGroup", "nestedUserQueue", "reject"],
            false => {
                &["specified", "user", "primaryGroup", "secondaryGroupExistingQueue", "nestedUserQueue", "default"]
            }
        };
        let name = pick(self.rng, names);
        let parents: &[&str] = match name {
            _ if self.chance(self.sloppiness) => &["user", "reject", "default", "nonesuch"],
            "nestedUserQueue" if last => &["primaryGroup", "default"],
            "nestedUserQueue" => &["primaryGroup", "default", "specified", "secondaryGroupExistingQueue"],
            "primaryGroup" | "secondaryGroupExistingQueue" if self.chance(0.3) => &["user", "default"],
            _ => return format!("<rule {}/>", self.attributes(name, last, false)),
        };
        self.site.feature("nested placement rules");
        let (parent, outer_creates) = (pick(self.rng, parents), last || self.chance(0.6));
        let inner_creates = last || (!outer_creates && self.chance(0.5));
        let (outer, inner) =
            (self.attributes(name, outer_creates, false), self.attributes(parent, inner_creates, true));
        format!("<rule {outer}><rule {inner}/></rule>")
    }

    fn attributes(&mut self, name: &str, create: bool, chooses_parent: bool) -> String {
        let mut queues = vec!["made".to_owned(), String::new()];
        if chooses_parent {
            queues.extend(self.parents.iter().cloned());
        } else {
            queues.extend(self.site.targets.iter().map(|target| target.queue.clone()));
        }
        let queue = if name == "default" { format!(" queue=\"{}\"", pick(self.rng, &queues)) } else { String::new() };
        let create = if create { pick(self.rng, &["", " create=\"true\""]) } else { " create=\"false\"" };
        format!("name=\"{name}\"{create}{queue}")
    }
}
