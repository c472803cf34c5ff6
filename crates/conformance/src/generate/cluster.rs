//! Random machines, users and container limits.

use rand::Rng;
use yarnsim_model::{KeyedRng, Label, Resource, ResourceType};

use super::{Site, pick};
use crate::Machine;

#[derive(Clone, Debug)]
pub struct Cluster {
    /// Some join late, and some are lost on the way.
    pub machines: Vec<Machine>,
    pub labels: Vec<Label>,
    pub users: Vec<User>,
    pub minimum: Resource,
    pub maximum: Resource,
    /// The names of the resources beside memory and vcores.
    pub custom_types: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    /// The primary group first.
    pub groups: Vec<String>,
}

impl Cluster {
    pub const USERS: [&str; 5] = ["ann", "bob", "cy", "dee", "ed.x"];
    pub const GROUPS: [&str; 4] = ["eng", "ops", "sales", "lab"];

    pub fn random(rng: &mut KeyedRng, label_chance: f64) -> Cluster {
        let minimum = Resource::new(pick(rng, &[1024, 1024, 1024, 512, 256, 768]), pick(rng, &[1, 1, 1, 1, 1, 2]));
        let maximum = Resource::new(pick(rng, &[8192, 8192, 4096, 6000, 16384]), pick(rng, &[4, 4, 8, 32]));
        let count = if rng.random_bool(label_chance) { rng.random_range(1..=2) } else { 0 };
        let labels = ["gpu", "ssd"].iter().take(count);
        let labels = labels.map(|&name| Label { name: name.to_owned(), exclusive: rng.random() }).collect();
        Cluster::with(rng, minimum, maximum, labels)
    }

    pub fn with(rng: &mut KeyedRng, minimum: Resource, maximum: Resource, mut labels: Vec<Label>) -> Cluster {
        let shape = |rng: &mut KeyedRng| {
            let memory_mb = pick(rng, &[4096, 8192, 8192, 10_000, 12_288, 16_384, 24_576]);
            Resource::new(memory_mb, pick(rng, &[4, 8, 8, 12, 16, 32])).max_each(minimum * 4)
        };
        let shapes: Vec<Resource> = (0..rng.random_range(1..=3)).map(|_| shape(rng)).collect();
        let (nodes, racks) = (pick(rng, &[2, 3, 4, 5, 6, 8, 10, 12, 16, 24]), rng.random_range(1..=4));
        let machine = |index: usize| Machine {
            host: format!("n{index:02}"),
            rack: format!("/r{}", index * racks / nodes),
            size: pick(rng, &shapes),
            label: (index > 0 && !labels.is_empty() && rng.random_bool(0.45)).then(|| pick(rng, &labels).name),
        };
        let machines: Vec<Machine> = (0..nodes).map(machine).collect();
        labels.retain(|label| machines.iter().any(|machine| machine.label.as_ref() == Some(&label.name)));
        let user_count = rng.random_range(1..=Self::USERS.len());
        let user = |&name: &&str| {
            let mut groups: Vec<String> = Vec::new();
            for _ in 0..rng.random_range(1..=3) {
                let group = pick(rng, &Self::GROUPS).to_owned();
                if !groups.contains(&group) {
                    groups.push(group);
                }
            }
            User { name: name.to_owned(), groups }
        };
        let users = Self::USERS[..user_count].iter().map(user).collect();
        Cluster { machines, labels, users, minimum, maximum, custom_types: &[] }
    }

    /// Gives some of the machines GPUs, and perhaps licences.
    pub fn add_custom_types(&mut self, rng: &mut KeyedRng) {
        self.custom_types = &["yarn.io/gpu", "licence"][..rng.random_range(1..=2)];
        for (&kind, _) in ResourceType::ALL[2..].iter().zip(self.custom_types) {
            self.maximum = self.maximum.with(kind, pick(rng, &[2, 4, 100]));
            let amounts = [pick(rng, &[0, 1]), pick(rng, &[2, 4]), pick(rng, &[4, 8, 16])];
            self.machines.iter_mut().for_each(|machine| machine.size = machine.size.with(kind, pick(rng, &amounts)));
        }
    }

    /// Each custom type's amount in `size`, as in `,yarn.io/gpu=2`.
    pub fn spell_custom(&self, size: Resource) -> String {
        self.custom_types.iter().zip(size.custom()).map(|(name, amount)| format!(",{name}={amount}")).collect()
    }

    /// What the machines with this label have, or those with none.
    pub fn total(&self, label: Option<&str>) -> Resource {
        self.machines.iter().filter(|machine| machine.label.as_deref() == label).map(|machine| machine.size).sum()
    }

    /// Sets what every scheduler shares.
    pub fn configure(&self, rng: &mut KeyedRng, site: &mut Site) {
        site.set("yarn.scheduler.minimum-allocation-mb", self.minimum.memory_mb());
        site.set("yarn.scheduler.minimum-allocation-vcores", self.minimum.vcores());
        site.set("yarn.scheduler.maximum-allocation-mb", self.maximum.memory_mb());
        site.set("yarn.scheduler.maximum-allocation-vcores", self.maximum.vcores());
        for (name, most) in self.custom_types.iter().zip(self.maximum.custom()) {
            if most < 100 {
                site.set(format!("yarn.resource-types.{name}.maximum-allocation"), most);
            }
            site.feature("custom types of resource");
        }
        if !self.labels.is_empty() {
            site.set("yarn.node-labels.enabled", true);
            site.feature("node labels");
            let mut draws = rng.named("master label");
            if draws.random_bool(0.15) {
                let label = pick(&mut draws, &self.labels).name;
                site.set("yarn.resourcemanager.node-labels.am.default-node-label-expression", label);
                site.feature("default label of masters");
            }
        }
        if rng.random_bool(0.4) {
            site.set("yarn.resourcemanager.am.max-attempts", rng.random_range(1..=4));
            if rng.random() {
                site.set("yarn.resourcemanager.am.global.max-attempts", rng.random_range(1..=5));
            }
            site.feature("limit on attempts");
        }
        if rng.random_bool(0.4) {
            let prefix = "yarn.resourcemanager.am-scheduling.node-blacklisting";
            site.set(format!("{prefix}-enabled"), rng.random_bool(0.8));
            site.set(format!("{prefix}-disable-threshold"), pick(rng, &[0.1, 0.34, 0.5, 0.8]));
            site.feature("blacklisting for masters");
        }
    }
}
