//! Random trees of queues.

use rand::Rng;
use rand::seq::IndexedRandom;
use yarnsim_model::{Resource, ResourceType};

use super::{CapacityGenerator, Creator, Target};

/// Groups and users are among them, so that mappings find configured queues.
const NAMES: [&str; 10] = ["a", "b", "c", "default", "eng", "ops", "lab", "ann", "bob", "ed_dot_x"];

const VECTORS: &str = "capacity vectors";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Percent,
    Weight,
    Absolute,
    /// Each resource in any of those.
    Vector,
}

/// What a queue has of one label, or of the nodes without one.
#[derive(Clone)]
struct Portion {
    label: String,
    /// Its guarantee, roughly.
    amount: Resource,
    /// Its maximum, where that is absolute.
    ceiling: Option<Resource>,
}

impl CapacityGenerator<'_> {
    pub(super) fn tree(&mut self) {
        if self.chance(0.15) && self.is_modern() {
            self.set("legacy-queue-mode.enabled", false);
            self.site.feature(VECTORS);
        }
        let is_absolute = self.chance(0.2);
        // Absolute capacities may promise more than there is.
        let percent = if is_absolute { self.pick(&[70, 100, 100, 150]) } else { 100 };
        let labels = std::iter::once(None).chain(self.cluster.labels.iter().map(|label| Some(label.name.as_str())));
        let portion = |label: Option<&str>| Portion {
            label: label.unwrap_or_default().to_owned(),
            amount: self.cluster.total(label).map(|amount| amount * percent / 100),
            ceiling: None,
        };
        let mut portions: Vec<Portion> = labels.map(portion).collect();
        if portions.len() > 1 && self.chance(0.1) {
            portions.pop();
        }
        self.parent("root", &portions, is_absolute);
        for leaf in self.leaves.clone() {
            if self.chance(0.3) {
                let (_, name) = leaf.rsplit_once('.').expect("a leaf has a parent");
                self.site.targets.push(Target::new(name));
            }
        }
    }

    fn parent(&mut self, path: &str, portions: &[Portion], is_absolute: bool) {
        let has_vectors = self.site.features.contains(VECTORS);
        let mode = match () {
            () if has_vectors && self.chance(0.7) => Mode::Vector,
            () if is_absolute => Mode::Absolute,
            () if self.chance(0.33) && self.is_modern() => Mode::Weight,
            () => Mode::Percent,
        };
        let is_root = path == "root";
        let order = ["priority-utilization", "priority-utilization", "utilization"];
        let chance = if self.site.features.contains("preemption for queue priority") { 2.0 } else { 0.3 };
        self.offer(chance, "queue priorities", format!("{path}.ordering-policy"), &order);
        self.offer(0.08, "max-parallel-apps", format!("{path}.max-parallel-apps"), &["2", "3", "5"]);
        if !is_root && !has_vectors && self.chance(0.2) {
            return self.managed(path, portions, mode);
        }
        let is_flexible =
            self.chance(if matches!(mode, Mode::Weight | Mode::Vector) { 0.4 } else { 0.02 }) && self.is_modern();
        if is_flexible {
            self.flexible(path, portions);
        }
        let count = if is_flexible && !is_root && self.chance(0.4) { 0 } else { self.pick(&[1, 2, 2, 2, 3, 3, 4]) };
        let names: Vec<&str> = NAMES.choose_multiple(self.rng, count).copied().collect();
        if count > 0 {
            self.set(format!("{path}.queues"), names.join(","));
        }
        let mut shares: Vec<Vec<Portion>> = vec![Vec::new(); count];
        for portion in portions {
            let parts = self.split(count, portion);
            for ((name, share), thousandths) in names.iter().zip(&mut shares).zip(parts) {
                let child = format!("{path}.{name}");
                share.extend(thousandths.map(|thousandths| self.capacity(&child, portion, mode, thousandths)));
            }
        }
        for (name, share) in names.iter().zip(shares) {
            self.queue(&format!("{path}.{name}"), &share, portions.len(), is_absolute);
        }
    }

    /// Thousandths that add up to a whole, or to nothing if the parent has nothing. Some children get no label.
    fn split(&mut self, count: usize, portion: &Portion) -> Vec<Option<i64>> {
        let evenly = self.chance(0.3);
        let mut part = |index| match index {
            1.. if !portion.label.is_empty() && self.chance(0.3) => None,
            1.. if self.chance(0.07) => Some(0),
            _ => Some(if evenly { 1 } else { self.rng.random_range(1..=9) }),
        };
        let parts: Vec<Option<i64>> = (0..count).map(&mut part).collect();
        let (whole, sum) =
            (if portion.amount == Resource::ZERO { 0 } else { 1000 }, parts.iter().flatten().sum::<i64>());
        let mut parts: Vec<Option<i64>> = parts.iter().map(|part| part.map(|part| part * whole / sum)).collect();
        let rest = whole - parts.iter().flatten().sum::<i64>();
        parts.iter_mut().take(1).flatten().for_each(|first| *first += rest);
        parts
    }

    /// Sets a guarantee, and sometimes a maximum.
    fn capacity(&mut self, path: &str, of: &Portion, mode: Mode, thousandths: i64) -> Portion {
        let prefix =
            if of.label.is_empty() { path.to_owned() } else { format!("{path}.accessible-node-labels.{}", of.label) };
        let amount = of.amount.map(|amount| amount * thousandths / 1000);
        let cluster = self.cluster;
        let vector = |size: Resource| {
            format!("[memory={},vcores={}{}]", size.memory_mb(), size.vcores(), cluster.spell_custom(size))
        };
        let (percent, weight) = (thousandths as f32 / 10.0, thousandths as f32 / 100.0);
        let (feature, capacity) = match mode {
            Mode::Percent => ("percent capacities", percent.to_string()),
            Mode::Weight => ("weight capacities", format!("{weight}w")),
            Mode::Absolute => ("absolute capacities", vector(amount)),
            Mode::Vector => {
                let names = ["memory", "vcores"].iter().chain(cluster.custom_types).zip(ResourceType::ALL);
                let spellings = |kind| [format!("{percent}%"), format!("{weight}w"), amount.get(kind).to_string()];
                let parts = Vec::from_iter(names.map(|(name, kind)| format!("{name}={}", self.pick(&spellings(kind)))));
                (VECTORS, format!("[{}]", parts.join(",")))
            }
        };
        self.site.feature(feature);
        self.set(format!("{prefix}.capacity"), capacity);
        let mut ceiling = of.ceiling;
        if mode == Mode::Absolute && self.chance(0.4) {
            let (memory, vcores) = (self.pick(&[100, 150, 300]), self.pick(&[100, 150, 300]));
            let maximum = amount.map(|part| part * vcores / 100).with_memory_mb(amount.memory_mb() * memory / 100);
            ceiling = Some(maximum.min_each(of.ceiling.unwrap_or(maximum)));
            self.set(format!("{prefix}.maximum-capacity"), vector(ceiling.unwrap_or_default()));
            self.site.feature("maximums");
        } else {
            self.offer(
                0.35,
                "maximums",
                format!("{prefix}.maximum-capacity"),
                &["30", "50", "62.5", "75", "90", "100"],
            );
        }
        if !of.label.is_empty() {
            self.offer(0.3, "AM limits", format!("{prefix}.maximum-am-resource-percent"), &["0.1", "0.6"]);
        }
        Portion { label: of.label.clone(), amount, ceiling }
    }

    fn queue(&mut self, path: &str, portions: &[Portion], parent_portions: usize, is_absolute: bool) {
        let labels = labels_of(portions);
        if parent_portions > 1 && self.chance(0.7) {
            self.set(format!("{path}.accessible-node-labels"), format!("{} ", labels.join(",")));
        }
        self.inherited(path);
        self.offer(0.4, "queue priorities", format!("{path}.priority"), &["1", "2", "-1"]);
        self.offer(0.02, "stopped queues", format!("{path}.state"), &["STOPPED"]);
        self.offer(0.3, "user weights", format!("{path}.user-settings.ann.weight"), &["0.5", "0.3", "0"]);
        let depth = path.split('.').count();
        if depth < 4 && self.chance(0.6 / depth as f64) && portions[0].amount != Resource::ZERO {
            self.site.feature("hierarchies");
            return self.parent(path, portions, is_absolute);
        }
        if self.leaf(path, &labels).is_some_and(|percent| percent != "100") {
            self.offer(0.5, "user weights", format!("{path}.user-settings.bob.weight"), &["1.5", "2", "0.7"]);
        }
        self.leaves.push(path.to_owned());
        self.site.targets.push(Target { queue: path.to_owned(), labels });
    }

    /// Settings that suit any queue or template.
    fn inherited(&mut self, path: &str) {
        let largest = "largest container of a queue";
        self.offer(0.05, largest, format!("{path}.maximum-allocation-mb"), &["2048", "3000", "4096"]);
        self.offer(0.03, largest, format!("{path}.maximum-allocation-vcores"), &["2", "3"]);
        self.offer(
            0.02,
            largest,
            format!("{path}.maximum-allocation"),
            &["memory=3G,vcores=2", "memory-mb=4096,vcores=4"],
        );
        if self.site.preempts {
            self.offer(
                0.15,
                "queues safe from preemption",
                format!("{path}.disable_preemption"),
                &["true", "true", "false"],
            );
        }
        let within = "preemption within a queue";
        if self.site.features.contains(within) {
            self.offer(0.1, within, format!("{path}.intra-queue-preemption.disable_preemption"), &["true", "false"]);
        }
        if self.site.features.contains("ACLs") {
            let key = self.pick(&["acl_submit_applications", "acl_administer_queue"]);
            self.offer(0.7, "ACLs", format!("{path}.{key}"), &["*", "ann,bob", "cy ops", " lab,sales"]);
        }
    }

    /// Settings that suit a leaf or its template. Returns the `minimum-user-limit-percent`, if it sets one.
    pub(super) fn leaf(&mut self, path: &str, labels: &[String]) -> Option<String> {
        let key = |name: &str| format!("{path}.{name}");
        self.offer(0.7, "user limits", key("user-limit-factor"), &["0.5", "1.5", "2", "3", "10", "10", "-1"]);
        self.offer(0.3, "AM limits", key("maximum-am-resource-percent"), &["0", "0.15", "0.4", "1"]);
        self.offer(0.06, "application limits", key("maximum-applications"), &["0", "2", "4"]);
        self.offer(0.1, "max-parallel-apps", key("max-parallel-apps"), &["1", "2", "3"]);
        self.offer(0.2, "application priorities", key("default-application-priority"), &["2", "5", "20"]);
        match self.offer(0.5, "ordering policies", key("ordering-policy"), &["fair", "fair", "fair", "fifo"]).as_deref()
        {
            Some("fair") => {
                self.site.feature("fair ordering");
                self.offer(0.4, "size-based weight", key("ordering-policy.fair.enable-size-based-weight"), &["true"]);
            }
            _ => self.site.feature("fifo ordering"),
        }
        if let Some(label) = labels.choose(self.rng) {
            self.offer(0.25, "default labels", key("default-node-label-expression"), &[label]);
        }
        self.offer(0.5, "user limits", key("minimum-user-limit-percent"), &["10", "25", "33", "50", "100"])
    }

    fn managed(&mut self, path: &str, portions: &[Portion], mode: Mode) {
        let (feature, template) = ("auto-created queues (legacy)", format!("{path}.leaf-queue-template"));
        let key = |name: &str| format!("{path}.auto-create-child-queue.{name}");
        self.set(key("enabled"), true);
        self.site.feature(feature);
        self.offer(0.2, feature, key("max-queues"), &["1", "2"]);
        self.offer(0.2, feature, key("fail-on-exceeding-parent-capacity"), &["true"]);
        let portions = if self.chance(0.3) { &portions[..1] } else { portions };
        let thousandths = self.pick(&[200, 333, 500, 600, 1000]);
        portions.iter().for_each(|portion| _ = self.capacity(&template, portion, mode, thousandths));
        self.inherited(&template);
        let labels = labels_of(portions);
        self.leaf(&template, &labels);
        self.creators.push(Creator { target: Target { queue: path.to_owned(), labels }, is_flexible: false });
    }

    fn flexible(&mut self, path: &str, portions: &[Portion]) {
        let feature = "auto-created queues (flexible)";
        let key = |path: &str, name: &str| format!("{path}.auto-queue-creation-v2.{name}");
        self.set(key(path, "enabled"), true);
        self.site.feature(feature);
        self.offer(0.15, feature, key(path, "max-queues"), &["2", "4"]);
        self.offer(0.2, feature, key(path, "maximum-queue-depth"), &["1", "3"]);
        let sibling_pattern = path.rsplit_once('.').map_or(path.to_owned(), |(parent, _)| format!("{parent}.*"));
        let patterns = [path.to_owned(), path.to_owned(), format!("{path}.*"), sibling_pattern];
        let mut labels = Vec::new();
        for kind in ["template", "leaf-template", "parent-template"] {
            let pattern = self.pick(&patterns);
            let template = key(&pattern, kind);
            self.offer(0.4, feature, format!("{template}.capacity"), &["2w", "0.5w", "5w", "0w"]);
            self.offer(0.3, "maximums", format!("{template}.maximum-capacity"), &["40", "75"]);
            self.inherited(&template);
            if kind == "template" && pattern == path && self.chance(0.7) {
                labels = labels_of(portions);
                portions[1..].iter().for_each(|portion| _ = self.capacity(&template, portion, Mode::Weight, 200));
            }
            if kind == "leaf-template" && self.chance(0.6) {
                self.leaf(&template, if pattern == path { &labels } else { &[] });
            }
        }
        for tail in ["x", "y", "p.x", "p.z", "p.q.x"] {
            if self.chance(0.5) {
                self.site.targets.push(Target { queue: format!("{path}.{tail}"), labels: labels.clone() });
            }
        }
        self.creators.push(Creator { target: Target { queue: path.to_owned(), labels }, is_flexible: true });
    }
}

fn labels_of(portions: &[Portion]) -> Vec<String> {
    portions[1..].iter().map(|portion| portion.label.clone()).collect()
}
