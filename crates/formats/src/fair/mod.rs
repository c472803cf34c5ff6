//! The Fair scheduler's allocation file, accepted or refused as by Hadoop's `AllocationFileLoaderService`.

mod placement;
mod resources;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use resources::MISSING_FROM_MAXIMUM;
use roxmltree::{Document, Node};
use yarnsim_model::conf::FromSetting;
use yarnsim_model::{
    Acl, Allocations, Millis, QueueAllocation, QueueSettings, Resource, ResourceLimit, ResourceTypes, SchedulingPolicy,
    Settings,
};

use crate::error::{bad_value, closest, quoted};
use crate::xml::Xml;
use crate::{Notice, Result};

const TOP_ELEMENTS: &[&str] = &[
    "queueMaxResourcesDefault",
    "queueMaxAppsDefault",
    "queueMaxAMShareDefault",
    "userMaxAppsDefault",
    "defaultMinSharePreemptionTimeout",
    "defaultFairSharePreemptionTimeout",
    "defaultFairSharePreemptionThreshold",
    "fairSharePreemptionTimeout",
    "reservation-planner",
    "reservation-agent",
    "reservation-policy",
    "defaultQueueSchedulingPolicy",
    "queuePlacementPolicy",
    "queue",
    "user",
];

const QUEUE_ELEMENTS: &[&str] = &[
    "weight",
    "minResources",
    "maxResources",
    "maxChildResources",
    "maxContainerAllocation",
    "maxRunningApps",
    "maxAMShare",
    "schedulingPolicy",
    "minSharePreemptionTimeout",
    "fairSharePreemptionTimeout",
    "fairSharePreemptionThreshold",
    "allowPreemptionFrom",
    "aclSubmitApps",
    "aclAdministerApps",
    "queue",
];

/// Reads an `<allocations>` document. `site` names the resource types that it may mention, and `notices` gains
/// whatever has less effect than it seems to.
pub fn read(xml: &Xml, site: &Settings, notices: &mut Vec<Notice>) -> Result<Allocations> {
    let root = xml.root();
    if tag(root) != "allocations" {
        return Err(xml.error(root, format!("the top element is <{}>; expected <allocations>", tag(root))));
    }
    if Document::parse(root.document().input_text()).is_err() {
        return Err(xml.error(root, "Hadoop refuses an allocation file that has a DOCTYPE; remove it"));
    }
    let resource_types = ResourceTypes::read(site)?;
    let mut reader = Reader { xml, notices, resource_types, file: Allocations::default(), declared: HashMap::new() };
    reader.top_level(root)?;
    Ok(reader.file)
}

struct Reader<'a> {
    xml: &'a Xml<'a>,
    notices: &'a mut Vec<Notice>,
    /// Those beyond memory and vcores.
    resource_types: ResourceTypes,
    file: Allocations,
    /// Where each path is in [`Allocations::queues`].
    declared: HashMap<String, usize>,
}

impl Reader<'_> {
    fn top_level(&mut self, root: Node) -> Result<()> {
        let mut queues = Vec::new();
        // Of a repeated element only the last is interpreted.
        let mut last = HashMap::new();
        for element in elements(root) {
            match tag(element) {
                "queue" | "pool" => queues.push(element),
                "user" => self.user(element)?,
                "defaultQueueSchedulingPolicy" | "defaultQueueSchedulingMode" => {
                    self.file.defaults.policy = Some(self.value(element, default_policy)?);
                }
                name if TOP_ELEMENTS.contains(&name) => {
                    if name != "queuePlacementPolicy" {
                        self.text(element)?;
                    }
                    last.insert(name, element);
                }
                _ => self.ignore(element, TOP_ELEMENTS),
            }
        }
        for &queue in &queues {
            let is_root = queue.attribute("name").is_some_and(|name| name.eq_ignore_ascii_case("root"));
            if is_root && queues.len() > 1 {
                return Err(self.xml.error(queue, "no queue may stand beside the root queue; move the others into it"));
            }
            self.queue(if is_root { "" } else { "root." }, queue)?;
        }
        if let Some(&policy) = last.get("queuePlacementPolicy") {
            self.file.placement = placement::read(self, policy)?;
        }
        self.defaults(|name| last.get(name).copied())
    }

    fn defaults<'n, 'i: 'n>(&mut self, find: impl Fn(&str) -> Option<Node<'n, 'i>>) -> Result<()> {
        let fair_share_timeout = find("defaultFairSharePreemptionTimeout").or(find("fairSharePreemptionTimeout"));
        self.file.defaults = QueueSettings {
            policy: self.file.defaults.policy,
            max_resources: find("queueMaxResourcesDefault").map(|element| self.maximum(element)).transpose()?,
            max_running_apps: self.optional(find("queueMaxAppsDefault"), count)?,
            max_am_share: self.optional(find("queueMaxAMShareDefault"), am_share)?,
            min_share_timeout: self.optional(find("defaultMinSharePreemptionTimeout"), timeout)?,
            fair_share_timeout: self.optional(fair_share_timeout, timeout)?,
            fair_share_threshold: self.optional(find("defaultFairSharePreemptionThreshold"), threshold)?,
            ..QueueSettings::default()
        };
        self.file.user_max_apps_default = self.optional(find("userMaxAppsDefault"), count)?;
        Ok(())
    }

    fn user(&mut self, user: Node) -> Result<()> {
        for element in elements(user) {
            if tag(element) == "maxRunningApps" {
                let limit = self.value(element, count)?;
                self.file.user_max_apps.insert(user.attribute("name").unwrap_or_default().to_owned(), limit);
            } else {
                self.ignore(element, &["maxRunningApps"]);
            }
        }
        Ok(())
    }

    fn queue(&mut self, prefix: &str, queue: Node) -> Result<()> {
        let name = queue.attribute("name").unwrap_or_default().trim();
        if name.is_empty() {
            return Err(self.xml.error(queue, "a queue needs a name, as in <queue name=\"prod\">"));
        }
        if name.contains('.') {
            let problem = format!("the queue name {} has a period; nest <queue> elements instead", quoted(name));
            return Err(self.xml.error(queue, problem));
        }
        let path = format!("{prefix}{name}");
        // A queue that is declared again keeps the settings that the new declaration lacks.
        let earlier = self.declared.get(&path).copied();
        let mut settings = earlier.map(|index| self.file.queues[index].settings.clone()).unwrap_or_default();
        let mut is_parent = queue.attribute("type") == Some("parent");
        for element in elements(queue) {
            // Hadoop accepts any suffix of `queue` as the tag.
            if "queue".ends_with(tag(element)) || tag(element) == "pool" {
                self.queue(&format!("{path}."), element)?;
                is_parent = true;
            } else {
                self.setting(element, &mut settings)?;
            }
        }
        let for_leaves = elements(queue).find(|&element| matches!(tag(element), "maxAMShare" | "reservation"));
        if let Some(element) = for_leaves.filter(|_| is_parent) {
            let problem = format!("{path} is a parent queue, and only a leaf may have <{}>; remove it", tag(element));
            return Err(self.xml.error(element, problem));
        }
        is_parent |= settings.reservable || earlier.is_some_and(|index| self.file.queues[index].is_parent);
        let allocation = QueueAllocation { path: path.clone(), is_parent, settings };
        match earlier {
            Some(index) => self.file.queues[index] = allocation,
            None => {
                self.declared.insert(path, self.file.queues.len());
                self.file.queues.push(allocation);
            }
        }
        Ok(())
    }

    fn setting(&mut self, element: Node, settings: &mut QueueSettings) -> Result<()> {
        match tag(element) {
            "weight" => settings.weight = Some(self.value(element, weight)?),
            "minResources" => settings.min_resources = self.absolute(element, Resource::ZERO)?.unwrap_or_default(),
            "maxResources" => settings.max_resources = Some(self.maximum(element)?),
            "maxChildResources" => settings.max_child_resources = Some(self.maximum(element)?),
            "maxContainerAllocation" => settings.max_container = self.absolute(element, MISSING_FROM_MAXIMUM)?,
            "maxRunningApps" => settings.max_running_apps = Some(self.value(element, count)?),
            "maxAMShare" => settings.max_am_share = Some(self.value(element, am_share)?),
            "schedulingPolicy" | "schedulingMode" => settings.policy = Some(self.value(element, policy)?),
            "minSharePreemptionTimeout" => settings.min_share_timeout = Some(self.value(element, timeout)?),
            "fairSharePreemptionTimeout" => settings.fair_share_timeout = Some(self.value(element, timeout)?),
            "fairSharePreemptionThreshold" => settings.fair_share_threshold = Some(self.value(element, threshold)?),
            "allowPreemptionFrom" => settings.protected |= !self.text(element)?.trim().eq_ignore_ascii_case("true"),
            "aclSubmitApps" => settings.submitters = Some(Acl::parse(&self.text(element)?)),
            "aclAdministerApps" => settings.administrators = Some(Acl::parse(&self.text(element)?)),
            "aclAdministerReservations" | "aclListReservations" | "aclSubmitReservations" => drop(self.text(element)?),
            "reservation" => {
                settings.reservable = true;
                self.notice(element, "the reservation system is not modelled; jobs run in the queue's default child");
            }
            _ => self.ignore(element, QUEUE_ELEMENTS),
        }
        Ok(())
    }

    fn resources(&mut self, element: Node, missing: Resource) -> Result<ResourceLimit> {
        let limit = self.value(element, |text| resources::parse(text, missing, &self.resource_types))?;
        if matches!(limit, ResourceLimit::Absolute(amount) if amount.vcores() < 0) {
            self.notice(element, &format!("<{}> names no vcores, so Hadoop allows none; add vcores=N", tag(element)));
        }
        Ok(limit)
    }

    fn maximum(&mut self, element: Node) -> Result<ResourceLimit> {
        self.resources(element, MISSING_FROM_MAXIMUM)
    }

    fn absolute(&mut self, element: Node, missing: Resource) -> Result<Option<Resource>> {
        match self.resources(element, missing)? {
            ResourceLimit::Absolute(amount) => Ok(Some(amount)),
            ResourceLimit::Relative { .. } => {
                self.notice(element, &format!("Hadoop ignores a percentage in <{}>", tag(element)));
                Ok(None)
            }
        }
    }

    fn optional<T>(&self, element: Option<Node>, parse: fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        element.map(|element| self.value(element, parse)).transpose()
    }

    fn value<T>(&self, element: Node, parse: impl Fn(&str) -> Parsed<T>) -> Result<T> {
        let text = self.text(element)?;
        parse(text.trim()).map_err(|problem| self.xml.error(element, bad_value(tag(element), text.trim(), problem)))
    }

    /// The text that the element starts with, comments aside.
    fn text(&self, element: Node) -> Result<String> {
        let content = element.children().filter(|node| !node.is_comment());
        let text: String = content.take_while(Node::is_text).filter_map(|node| node.text()).collect();
        if text.is_empty() {
            return Err(self.xml.error(element, format!("<{}> has no value; give it one or remove it", tag(element))));
        }
        Ok(text)
    }

    fn ignore(&mut self, element: Node, known: &[&str]) {
        let hint = closest(tag(element), known.iter().copied()).map(|name| format!("; did you mean <{name}>?"));
        self.notice(element, &format!("Hadoop ignores <{}> here{}", tag(element), hint.unwrap_or_default()));
    }

    fn notice(&mut self, element: Node, text: &str) {
        self.notices.push(Notice::about(self.xml.origin(element)).text(format!(": {text}")));
    }
}

fn elements<'a, 'text>(parent: Node<'a, 'text>) -> impl Iterator<Item = Node<'a, 'text>> {
    parent.children().filter(Node::is_element)
}

fn tag<'text>(element: Node<'_, 'text>) -> &'text str {
    element.tag_name().name()
}

/// A value, or what was expected in its place.
type Parsed<T> = Result<T, &'static str>;

fn number<T: FromSetting>(text: &str) -> Parsed<T> {
    Ok(T::from_setting(text)?.expect("a number is never left to its default"))
}

fn count(text: &str) -> Parsed<i32> {
    text.parse().map_err(|_| "expected a whole number up to 2147483647")
}

fn weight(text: &str) -> Parsed<f32> {
    // Hadoop rounds twice.
    number::<f32>(text).and(number::<f64>(text)).map(|weight| weight as f32)
}

fn am_share(text: &str) -> Parsed<f32> {
    number::<f32>(text).map(|share| share.min(1.0))
}

fn threshold(text: &str) -> Parsed<f32> {
    number::<f32>(text).map(|threshold| threshold.clamp(0.0, 1.0))
}

/// Hadoop's conversion overflows silently, so the largest value of all means "at once".
fn timeout(text: &str) -> Parsed<Millis> {
    let seconds: i64 = text.parse().map_err(|_| "expected a whole number of seconds, without a unit")?;
    Ok(seconds.wrapping_mul(1000).max(0) as Millis)
}

fn policy(text: &str) -> Parsed<SchedulingPolicy> {
    let class = text.strip_prefix("org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.");
    match (text.to_ascii_lowercase().as_str(), class) {
        ("fair", _) | (_, Some("FairSharePolicy")) => Ok(SchedulingPolicy::Fair),
        ("drf", _) | (_, Some("DominantResourceFairnessPolicy")) => Ok(SchedulingPolicy::Drf),
        ("fifo", _) | (_, Some("FifoPolicy")) => Ok(SchedulingPolicy::Fifo),
        _ => Err("expected fair, drf or fifo"),
    }
}

fn default_policy(text: &str) -> Parsed<SchedulingPolicy> {
    if text.eq_ignore_ascii_case("fifo") { Err("fifo is only for leaf queues; set it on each") } else { policy(text) }
}
