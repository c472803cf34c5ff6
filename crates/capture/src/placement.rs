//! Mappings that send each application to its recorded queue.
//!
//! A job can simply name any other queue. But under a parent with `auto-create-child-queue`, only a mapping can.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use yarnsim_model::hadoop_version::HadoopVersion;

use crate::answers::text;
use crate::applications::Applications;
use crate::settings::{CAPACITY, Property};

/// The further Capacity settings that these `properties` need.
pub(crate) fn mappings(
    properties: &[Property],
    version: HadoopVersion,
    applications: &mut Applications,
) -> Vec<Property> {
    let enabled = properties.iter().filter(|property| property.value.trim().eq_ignore_ascii_case("true"));
    let parents = Vec::from_iter(
        enabled.filter_map(|it| it.name.strip_prefix(CAPACITY)?.strip_suffix(".auto-create-child-queue.enabled")),
    );
    let settings = match version {
        _ if parents.is_empty() => Vec::new(),
        HadoopVersion::V3_3 => vec![("queue-mappings", by_user(&parents, properties, applications))],
        _ => vec![
            ("mapping-rule-format", "json".to_owned()),
            ("mapping-rule-json", as_specified(&parents)),
            ("queue-mappings-override.enable", "true".to_owned()),
        ],
    };
    let property = |(name, value)| Property { name: format!("{CAPACITY}{name}"), value, source: String::new() };
    settings.into_iter().map(property).collect()
}

/// An older release gives only a queue's last name, so that is tried under each parent.
fn as_specified(parents: &[&str]) -> String {
    let places =
        ["%specified".to_owned()].into_iter().chain(parents.iter().map(|parent| format!("{parent}.%specified")));
    let rule = |place| json!({"type": "user", "matches": "*", "policy": "custom", "customPlacement": place, "create": true, "fallbackResult": "skip"});
    json!({ "rules": Vec::from_iter(places.map(rule)) }).to_string()
}

/// Hadoop 3.3 has one rule for a user, which applies to a job that asks for its queue by the last name. So the
/// applications are changed to do that.
fn by_user(parents: &[&str], properties: &[Property], applications: &mut Applications) -> String {
    let lists = properties.iter().filter(|property| property.name.ends_with(".queues"));
    let declared = BTreeSet::from_iter(lists.flat_map(|list| list.value.split(',')).map(str::trim));
    let mut rules = BTreeMap::new();
    for app in applications.iter_mut() {
        let (user, queue) = (text(&app["user"]), text(&app["queue"]));
        let (parent, leaf) = queue.rsplit_once('.').unwrap_or(("", queue));
        let is_its_parent = |path: &&&str| match parent {
            "" => !declared.contains(leaf),
            _ => **path == parent || path.ends_with(&format!(".{parent}")),
        };
        let is_plain = |name: &str| !name.is_empty() && !name.contains([':', ',', '%']);
        if let Some(parent) = parents.iter().find(is_its_parent).filter(|_| is_plain(user) && is_plain(leaf)) {
            rules.entry(user.to_owned()).or_insert_with(|| format!("u:{user}:{parent}.{leaf}"));
            app["queue"] = leaf.to_owned().into();
        }
    }
    Vec::from_iter(rules.into_values()).join(",")
}
