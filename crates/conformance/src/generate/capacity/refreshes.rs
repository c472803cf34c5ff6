//! Later versions of `capacity-scheduler.xml`, as an operator would edit it.

use super::CapacityGenerator;
use crate::generate::{Target, properties_xml};

const VERSIONS: usize = 8;

impl CapacityGenerator<'_> {
    pub(super) fn refreshes(&mut self) {
        // What a refresh does to the leaves under `auto-create-child-queue` is not compared.
        if self.creators.iter().any(|creator| !creator.is_flexible) {
            self.site.features.remove("refreshed queues");
            return;
        }
        while self.site.refreshes.len() < VERSIONS && !self.leaves.is_empty() {
            let (leaf, before) = (self.pick(&self.leaves.clone()), self.properties.clone());
            let is_kept = match self.pick(&[0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 6]) {
                0 => self.change_limits(&leaf),
                1 => self.swap_capacities(&leaf),
                2 => self.change_state(&leaf),
                3 => self.add_sibling(&leaf),
                4 => self.remove(&leaf),
                5 => self.make_parent(&leaf),
                _ => self.change_wrongly(&leaf),
            };
            self.site.add_refresh("capacity-scheduler.xml", properties_xml(&self.properties));
            if !is_kept {
                self.properties = before;
            }
        }
    }

    fn get(&self, key: &str) -> Option<String> {
        let name = format!("yarn.scheduler.capacity.{key}");
        self.properties.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value.clone())
    }

    fn siblings(&self, path: &str) -> Vec<String> {
        let names = self.get(&format!("{}.queues", parent_of(path))).unwrap_or_default();
        names.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }

    // Each of the rest returns whether later versions keep its change.

    fn change_limits(&mut self, leaf: &str) -> bool {
        self.leaf(leaf, &[]);
        self.offer(0.3, "max-parallel-apps", "user.max-parallel-apps", &["1", "2", "9"]);
        self.offer(0.3, "user weights", format!("{leaf}.user-settings.ann.weight"), &["0.5", "1"]);
        self.offer(0.3, "delay scheduling", "node-locality-delay", &["-1", "2"]);
        true
    }

    fn swap_capacities(&mut self, leaf: &str) -> bool {
        let others = self.leaves.iter().filter(|other| parent_of(other) == parent_of(leaf)).cloned();
        let keys = [leaf.to_owned(), self.pick(&others.collect::<Vec<_>>())].map(|path| format!("{path}.capacity"));
        if let [Some(first), Some(second)] = [0, 1].map(|index| self.get(&keys[index]).filter(|it| it != "0w")) {
            self.set(&keys[0], second);
            self.set(&keys[1], first);
        }
        true
    }

    fn change_state(&mut self, leaf: &str) -> bool {
        let path = if parent_of(leaf) != "root" && self.chance(0.3) { parent_of(leaf) } else { leaf };
        let is_stopped = self.get(&format!("{path}.state")).is_some_and(|state| state == "STOPPED");
        self.set(format!("{path}.state"), if is_stopped { "RUNNING" } else { "STOPPED" });
        true
    }

    /// It takes over the leaf's capacity.
    fn add_sibling(&mut self, leaf: &str) -> bool {
        let name = format!("new{}", self.site.refreshes.len());
        let (path, capacity) = (format!("{}.{name}", parent_of(leaf)), self.get(&format!("{leaf}.capacity")));
        self.set(format!("{}.queues", parent_of(leaf)), [self.siblings(leaf), vec![name]].concat().join(","));
        if let Some(capacity) = capacity {
            self.set(format!("{leaf}.capacity"), nothing_like(&capacity));
            self.set(format!("{path}.capacity"), capacity);
        }
        self.site.targets.push(Target::new(&path));
        self.leaves.push(path);
        true
    }

    /// Stops it in one version, and gives its capacity to a sibling in the next. That is refused while it drains.
    fn remove(&mut self, leaf: &str) -> bool {
        let mut names = self.siblings(leaf);
        names.retain(|name| !leaf.ends_with(&format!(".{name}")));
        let Some(heir) = names.first().map(|name| format!("{}.{name}", parent_of(leaf))) else { return true };
        self.stop_for_one_version(leaf);
        self.set(format!("{}.queues", parent_of(leaf)), names.join(","));
        let percent = |path: &str| self.get(&format!("{path}.capacity"))?.parse::<f32>().ok();
        if let Some((own, left)) = percent(&heir).zip(percent(leaf)) {
            self.set(format!("{heir}.capacity"), own + left);
        }
        let is_kept = self.chance(0.5);
        self.leaves.retain(|other| !is_kept || other != leaf);
        is_kept
    }

    fn make_parent(&mut self, leaf: &str) -> bool {
        self.stop_for_one_version(leaf);
        let is_absolute = |capacity: &String| capacity.starts_with('[');
        let capacity = self.get(&format!("{leaf}.capacity")).filter(is_absolute).unwrap_or("100".to_owned());
        self.set(format!("{leaf}.queues"), "inner");
        self.set(format!("{leaf}.ordering-policy"), "utilization");
        self.set(format!("{leaf}.inner.capacity"), capacity);
        self.site.targets.push(Target::new(format!("{leaf}.inner")));
        false
    }

    fn stop_for_one_version(&mut self, leaf: &str) {
        self.set(format!("{leaf}.state"), "STOPPED");
        self.site.add_refresh("capacity-scheduler.xml", properties_xml(&self.properties));
        self.properties.retain(|(key, _)| !key.ends_with(&format!("capacity.{leaf}.state")));
    }

    fn change_wrongly(&mut self, leaf: &str) -> bool {
        let (key, value) = self.pick(&[("capacity", "101"), ("maximum-allocation-mb", "1024"), ("queues", "inner")]);
        self.set(format!("{leaf}.{key}"), value);
        false
    }
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(parent, _)| parent)
}

/// A capacity of nothing, in the same mode. Hadoop keeps the old share of a queue whose weight becomes 0.
fn nothing_like(capacity: &str) -> &'static str {
    match capacity.chars().last() {
        Some('w') => "0.01w",
        Some(']') => "[memory=0,vcores=0]",
        _ => "0",
    }
}
