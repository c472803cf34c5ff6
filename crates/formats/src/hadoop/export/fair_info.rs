//! An allocation file for the queues that the Fair scheduler's `/scheduler` response (`FairSchedulerInfo`) shows.

use super::Export;
use crate::json::Object;
use crate::xml::escaped;

impl Export<'_> {
    pub(super) fn add_fair_info(&mut self, info: Object) -> Result<(), String> {
        let root = info.object("rootQueue").ok_or("has no rootQueue")?;
        let queues = queue_element(root, None, root, 1)?;
        self.set_allocations(format!("<?xml version=\"1.0\"?>\n<allocations>\n{queues}</allocations>\n"));
        self.note(
            "gives the queues, with weights that are worked out from their steady shares, but not the limits on masters \
             and users, preemption timeouts, placement rules or ACLs; the allocation file has those",
        );
        Ok(())
    }
}

fn queue_element(queue: Object, weight: Option<f64>, root: Object, depth: usize) -> Result<String, String> {
    let path = queue.text("queueName").ok_or("a queue has no queueName")?;
    let name = escaped(path.rsplit('.').next().unwrap_or_default());
    let children = children(queue);
    let is_parent = children.is_empty() && queue.value("numActiveApps").is_none() && depth > 1;
    let size = |queue, field| resource(queue, field).map(|(memory, vcores)| format!("{memory} mb, {vcores} vcores"));
    let unless = |field, usual: Option<String>| size(queue, field).filter(|size| Some(size) != usual.as_ref());
    let elements = [
        ("weight", weight.map(|weight| weight.to_string())),
        ("minResources", unless("minResources", Some("0 mb, 0 vcores".into()))),
        ("maxResources", unless("maxResources", size(queue, "clusterResources"))),
        ("maxContainerAllocation", unless("maxContainerAllocation", size(root, "maxContainerAllocation"))),
        ("maxRunningApps", queue.text("maxApps").filter(|apps| *apps != i32::MAX.to_string())),
        ("schedulingPolicy", queue.text("schedulingPolicy").map(|policy| policy.to_lowercase())),
        ("allowPreemptionFrom", queue.text("preemptable").filter(|_| !queue.is_true("preemptable"))),
    ];
    let indent = "  ".repeat(depth);
    let mut text = format!("{indent}<queue name=\"{name}\"{}>\n", if is_parent { " type=\"parent\"" } else { "" });
    for (tag, value) in elements {
        text.extend(value.map(|value| format!("{indent}  <{tag}>{}</{tag}>\n", escaped(&value))));
    }
    for (child, weight) in children.iter().zip(weights(&children)) {
        text += &queue_element(*child, weight, root, depth + 1)?;
    }
    Ok(text + &indent + "</queue>\n")
}

/// Before Hadoop 2.8 `childQueues` is the list itself.
fn children(parent: Object<'_>) -> Vec<Object<'_>> {
    let listed = parent.each("childQueues").into_iter();
    listed.flat_map(|item| if item.value("queueName").is_some() { vec![item] } else { item.each("queue") }).collect()
}

fn resource(queue: Object, field: &str) -> Option<(i64, i64)> {
    let resource = queue.object(field)?;
    resource.integer("memory").ok()?.zip(resource.integer("vCores").ok()?)
}

/// Weights that give these siblings their steady shares again. The smallest share that no limit decided has weight 1.
fn weights(siblings: &[Object]) -> Vec<Option<f64>> {
    let memory = |queue: Object, field: &str| resource(queue, field).map(|(memory, _)| memory);
    let share = |queue: Object| memory(queue, "steadyFairResources").filter(|&share| share > 0);
    let is_at_minimum = |queue: Object| share(queue) <= memory(queue, "minResources");
    let is_free = |queue: &&Object| !is_at_minimum(**queue) && share(**queue) != memory(**queue, "maxResources");
    let unit = siblings.iter().filter(is_free).filter_map(|&queue| share(queue)).min();
    let weight = |&queue| {
        let ratio = share(queue)? as f64 / unit? as f64;
        let ratio = if is_at_minimum(queue) { ratio.min(1.0) } else { ratio };
        Some(((ratio * 100.0).round() / 100.0).max(0.01))
    };
    siblings.iter().map(weight).collect()
}
