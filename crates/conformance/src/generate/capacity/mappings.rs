//! Random rules that choose an application's queue.

use rand::Rng;

use super::{CapacityGenerator, Cluster, Creator, Target};

const POLICIES: [&str; 8] = [
    "user",
    "user",
    "primaryGroup",
    "secondaryGroup",
    "primaryGroupUser",
    "secondaryGroupUser",
    "applicationName",
    "specified",
];

impl CapacityGenerator<'_> {
    pub(super) fn mappings(&mut self) {
        let is_needed = self.site.targets.is_empty() || self.creators.iter().any(|creator| !creator.is_flexible);
        if !(is_needed || self.chance(0.3)) {
            return;
        }
        let count = self.rng.random_range(1..=4);
        if self.chance(0.5) || !self.is_modern() {
            let rules: Vec<String> = (0..count).map(|_| self.legacy_rule()).collect();
            self.set("queue-mappings", rules.join(", "));
            self.site.feature("queue mappings (legacy)");
        } else {
            let rules: Vec<String> = (0..count).map(|_| self.json_rule()).collect();
            self.set("mapping-rule-format", "json");
            self.set("mapping-rule-json", format!(r#"{{"rules": [{}]}}"#, rules.join(", ")));
            self.site.feature("queue mappings (JSON)");
        }
        self.offer(0.2, "mappings that override", "queue-mappings-override.enable", &["true"]);
        let labels = self.creators.first().map(|creator| creator.target.labels.clone()).unwrap_or_default();
        for _ in 0..=self.site.targets.len() / 2 {
            self.site.targets.push(Target { queue: "default".to_owned(), labels: labels.clone() });
        }
        if let Some(Creator { target, .. }) = self.creators.first().cloned() {
            self.site.targets.push(Target { queue: format!("{}.ann", target.queue), ..target });
        }
    }

    /// A parent, mostly one that creates queues, and whether it creates parents too.
    fn some_parent(&mut self) -> (String, bool) {
        if self.leaves.is_empty() || !self.creators.is_empty() && self.chance(0.85) {
            let Creator { target, is_flexible } = self.pick(&self.creators.clone());
            return (target.queue, is_flexible);
        }
        let leaf = self.pick(&self.leaves.clone());
        (leaf.rsplit_once('.').map_or("root", |(parent, _)| parent).to_owned(), false)
    }

    fn some_target(&mut self) -> String {
        let (parent, is_flexible) = self.some_parent();
        let path = match self.rng.random_range(0..10) {
            0 => {
                return self
                    .pick(&["%user", "%primary_group", "%secondary_group", "%specified", "%default"])
                    .to_owned();
            }
            1..4 if !self.leaves.is_empty() => self.pick(&self.leaves.clone()),
            4..6 if is_flexible => format!("{parent}.{}", self.pick(&["%primary_group.%user", "p.%user", "x"])),
            _ => format!("{parent}.{}", self.pick(&["%user", "%user", "%user", "%primary_group", "%secondary_group"])),
        };
        // A path may begin with a short name.
        if self.chance(0.1) { path["root.".len()..].to_owned() } else { path }
    }

    fn legacy_rule(&mut self) -> String {
        let subject = match self.rng.random_range(0..4) {
            0 => format!("u:{}", self.pick(&self.cluster.users).name),
            1 => format!("g:{}", self.pick(&Cluster::GROUPS)),
            _ => "u:%user".to_owned(),
        };
        format!("{subject}:{}", self.some_target())
    }

    fn json_rule(&mut self) -> String {
        let (subject, matches) = match self.rng.random_range(0..8) {
            0 => ("user", self.pick(&self.cluster.users).name),
            1 | 2 => ("group", self.pick(&Cluster::GROUPS).to_owned()),
            3 => ("application", self.pick(&["%application", "app2", "app5"]).to_owned()),
            _ => ("user", "*".to_owned()),
        };
        let mut fields = vec![("type", subject.to_owned()), ("matches", matches)];
        let policy = match self.rng.random_range(0..20) {
            0 if fields[1].1 != "*" => "reject",
            1 => "defaultQueue",
            2 | 3 => {
                fields.push(("value", self.some_target()));
                "setDefaultQueue"
            }
            4..10 => {
                fields.push(("customPlacement", self.some_target()));
                "custom"
            }
            _ => {
                let (parent, _) = self.some_parent();
                fields.extend(self.chance(0.9).then_some(("parentQueue", parent)));
                self.pick(&POLICIES)
            }
        };
        fields.push(("policy", policy.to_owned()));
        if self.chance(0.4) {
            fields.push(("fallbackResult", self.pick(&["skip", "placeDefault", "reject"]).to_owned()));
        }
        let fields: Vec<String> = fields.iter().map(|(name, value)| format!(r#""{name}": "{value}""#)).collect();
        format!("{{{}{}}}", fields.join(", "), if self.chance(0.1) { r#", "create": false"# } else { "" })
    }
}
