//! The Capacity scheduler's settings, as far as its `/scheduler` response (`CapacitySchedulerInfo`) shows them.

use super::Export;
use crate::json::{Object, missing, scalar};

const PREFIX: &str = "yarn.scheduler.capacity";
const INTRA_QUEUE: &str = "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled";
const NO_LIMIT: &str = "2147483647";

/// A queue's fields that are settings as they stand, each with the values that mean that it is not set.
const PLAIN: [(&str, &str, &[&str]); 10] = [
    ("state", "state", &["RUNNING", "DRAINING"]),
    ("userLimit", "minimum-user-limit-percent", &[]),
    ("userLimitFactor", "user-limit-factor", &[]),
    ("maxApplications", "maximum-applications", &["0"]),
    ("maxParallelApps", "max-parallel-apps", &[NO_LIMIT]),
    ("queuePriority", "priority", &["0"]),
    ("defaultPriority", "default-application-priority", &["0"]),
    ("defaultNodeLabelExpression", "default-node-label-expression", &["<DEFAULT_PARTITION>"]),
    ("maxApplicationLifetime", "maximum-application-lifetime", &["-1", "0"]),
    ("defaultApplicationLifetime", "default-application-lifetime", &["-1", "0"]),
];

/// The fields that list a parent's templates, and what precedes the names in each.
const TEMPLATES: [(&str, &str); 4] = [
    ("leafQueueTemplate", ""),
    ("autoQueueTemplateProperties", "auto-queue-creation-v2.template."),
    ("autoQueueLeafTemplateProperties", "auto-queue-creation-v2.leaf-template."),
    ("autoQueueParentTemplateProperties", "auto-queue-creation-v2.parent-template."),
];

/// A leaf's field that says that it is spared, the switch that turns such preemption on, and the leaf's own key.
const PREEMPTION: [(&str, &str, &str); 2] = [
    ("preemptionDisabled", yarnsim_yarn::capacity::keys::MONITORS.name, "disable_preemption"),
    ("intraQueuePreemptionDisabled", INTRA_QUEUE, "intra-queue-preemption.disable_preemption"),
];

impl Export<'_> {
    pub(super) fn add_capacity_info(&mut self, root: Object) -> Result<(), String> {
        let mut queues = vec![("root".to_owned(), root)];
        let (shared_labels, mut next) = (shared_labels(root)?, 0);
        while let Some((path, queue)) = queues.get(next).cloned() {
            let children = declared_children(queue)?;
            if !children.is_empty() {
                let names = Vec::from_iter(children.iter().map(|(name, _)| name.as_str()));
                self.set(&format!("{PREFIX}.{path}.queues"), names.join(","));
            }
            self.add_queue(&path, queue, &shared_labels)?;
            queues.extend(children.into_iter().map(|(name, child)| (format!("{path}.{name}"), child)));
            next += 1;
        }
        if queues.len() == 1 {
            return Err("lists no queue below root".into());
        }
        self.add_maximum_allocations(&queues);
        for (field, switch, key) in PREEMPTION {
            let leaves = || queues.iter().filter(|(_, queue)| is_leaf(*queue) && queue.value(field).is_some());
            if leaves().any(|(_, leaf)| !leaf.is_true(field)) {
                self.set(switch, true);
                let spared = leaves().filter(|(_, leaf)| leaf.is_true(field));
                spared.for_each(|(path, _)| self.set(&format!("{PREFIX}.{path}.{key}"), true));
            }
        }
        self.note(
            "gives the queues, but not the resource calculator, the locality delays, mappings, ACLs or users' weights; \
             /scheduler-conf or capacity-scheduler.xml has those",
        );
        Ok(())
    }

    fn add_queue(&mut self, path: &str, queue: Object, shared_labels: &[String]) -> Result<(), String> {
        let key = |name: &str| format!("{PREFIX}.{path}.{name}");
        for (field, name, unset) in PLAIN {
            let value = queue.text(field).filter(|value| !unset.iter().any(|unset| unset.eq_ignore_ascii_case(value)));
            // Older releases take only a whole number for some.
            value.into_iter().for_each(|value| self.set(&key(name), value.strip_suffix(".0").unwrap_or(&value)));
        }
        // Releases before 3.3 give a description, such as `FairOrderingPolicy with sizeBasedWeight`.
        let policy = queue.text("orderingPolicyInfo").unwrap_or_default().to_lowercase();
        let named = ["fair", "fifo-with-partitions", "fifo-for-pending-apps", "priority-utilization"];
        named.iter().filter(|name| policy.starts_with(*name)).for_each(|name| self.set(&key("ordering-policy"), name));
        if policy.contains("sizebasedweight") {
            self.set(&key("ordering-policy.fair.enable-size-based-weight"), true);
        }
        let labels = Vec::from_iter(queue.values("nodeLabels").iter().filter_map(scalar));
        if path != "root" {
            self.set(&key("accessible-node-labels"), if labels.is_empty() { " ".into() } else { labels.join(",") });
        }
        for partition in partitions(queue) {
            let label = partition.text("partitionName").filter(|label| label != "<DEFAULT_PARTITION>");
            if label.as_ref().map_or(path != "root", |label| shared_labels.contains(label)) {
                let prefix = key(&label.map(|label| format!("accessible-node-labels.{label}.")).unwrap_or_default());
                self.add_capacities(&prefix, queue, partition).map_err(|problem| format!("{path}: {problem}"))?;
            }
        }
        if queue.is_true("autoCreateChildQueueEnabled") {
            self.set(&key("auto-create-child-queue.enabled"), true);
        }
        if queue.text("autoCreationEligibility").is_some_and(|kind| kind.eq_ignore_ascii_case("flexible")) {
            self.set(&key("auto-queue-creation-v2.enabled"), true);
        }
        for (field, prefix) in TEMPLATES {
            for property in queue.object(field).iter().flat_map(|template| template.each("property")) {
                let name = property.text("name").ok_or_else(|| missing("name"))?;
                self.copy(property, "value", &key(&format!("{prefix}{name}")));
            }
        }
        Ok(())
    }

    fn add_capacities(&mut self, prefix: &str, queue: Object, partition: Object) -> Result<(), String> {
        let absolute = |field| {
            let resource = partition.object(field)?;
            let (memory, vcores) = (resource.text("memory").filter(|memory| memory != "0")?, resource.text("vCores")?);
            Some(format!("[memory={memory},vcores={vcores}]"))
        };
        let weight = partition.number("weight")?.filter(|&weight| weight > 0.0).map(|weight| format!("{weight}w"));
        let percent = partition.number("capacity")?.ok_or("it has no capacity")?;
        let (least, is_absolute) = (absolute("configuredMinResource"), queue.is_true("isAbsoluteResource"));
        let most = partition.number("maxCapacity")?.filter(|&most| most < 100.0 && least.is_none() && !is_absolute);
        let none = is_absolute.then(|| "[memory=0,vcores=0]".to_owned());
        self.set(&format!("{prefix}capacity"), weight.or(least).or(none).unwrap_or(percent.to_string()));
        if let Some(most) = absolute("configuredMaxResource").or(most.map(|most| most.to_string())) {
            self.set(&format!("{prefix}maximum-capacity"), most);
        }
        if let Some(percent) = partition.number("maxAMLimitPercentage")?.filter(|_| is_leaf(queue)) {
            // Hadoop has multiplied a float by 100.
            self.set(&format!("{prefix}maximum-am-resource-percent"), (percent * 1e4).round() / 1e6);
        }
        Ok(())
    }

    /// The root's are the cluster's.
    fn add_maximum_allocations(&mut self, queues: &[(String, Object)]) {
        for (field, unit) in [("memory", "mb"), ("vCores", "vcores")] {
            let most = |queue: Object| queue.object("maximumAllocation")?.text(field);
            let of_cluster = most(queues[0].1);
            of_cluster.iter().for_each(|most| self.set(&format!("yarn.scheduler.maximum-allocation-{unit}"), most));
            for (path, queue) in queues {
                let own = most(*queue).filter(|own| Some(own) != of_cluster.as_ref());
                own.into_iter().for_each(|own| self.set(&format!("{PREFIX}.{path}.maximum-allocation-{unit}"), own));
            }
        }
    }
}

/// Releases before 2.8 have only the queue's own figures.
fn partitions(queue: Object<'_>) -> Vec<Object<'_>> {
    queue.object("capacities").map_or_else(|| vec![queue], |all| all.each("queueCapacitiesByPartition"))
}

/// The labels of which some child of the root has a share. Hadoop also lists those that nobody configured.
fn shared_labels(root: Object) -> Result<Vec<String>, String> {
    let has_share = |partition: &Object| {
        let least = partition.object("configuredMinResource").map(|least| least.number("memory"));
        let shares = [partition.number("capacity"), partition.number("weight"), least.unwrap_or(Ok(None))];
        shares.iter().any(|share| matches!(share, Ok(Some(share)) if *share > 0.0))
    };
    let of_children = declared_children(root)?.into_iter().flat_map(|(_, child)| partitions(child));
    Ok(of_children.filter(has_share).filter_map(|partition| partition.text("partitionName")).collect())
}

fn is_leaf(queue: Object) -> bool {
    queue.value("userLimit").is_some()
}

/// Those that applications created come again by themselves.
fn declared_children(parent: Object<'_>) -> Result<Vec<(String, Object<'_>)>, String> {
    let is_created = |queue: &Object| {
        queue.is_true("isAutoCreatedLeafQueue")
            || queue.text("creationMethod").is_some_and(|method| method.to_lowercase().starts_with("dynamic"))
    };
    let children = parent.object("queues").map(|queues| queues.each("queue")).unwrap_or_default();
    let children = children.into_iter().filter(|child| !is_created(child));
    children.map(|child| Ok((child.text("queueName").ok_or("a queue has no queueName")?, child))).collect()
}
