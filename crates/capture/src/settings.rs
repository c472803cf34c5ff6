//! Keeps the settings that a simulation uses, and writes them as Hadoop's XML.

use std::fmt::Write;

use yarnsim_formats::hadoop::{Modelled, shown_value};
use yarnsim_formats::keys::{self, ALLOCATION_FILE};
use yarnsim_formats::xml::escaped;
use yarnsim_model::{Conf, Key, Settings};

use crate::names::Names;

pub(crate) const CAPACITY: &str = "yarn.scheduler.capacity.";
/// Every captured application was let in, and its queue is recorded. These would decide both again, without the
/// users' groups.
const ADMISSION: [&str; 7] = [
    ".acl.enable",
    ".acl_",
    "admin.acl",
    ".static.mapping.",
    ".queue-mappings",
    ".mapping-rule-",
    ".queue-placement-rules",
];
const WORKFLOW_IDS: [Key; 6] = [
    keys::WORKFLOW_ID,
    keys::HIVE_QUERY_ID,
    keys::PIG_SCRIPT_ID,
    keys::OOZIE_JOB_ID,
    keys::OOZIE_ACTION_ID,
    keys::JOB_TAGS,
];

pub(crate) struct Property {
    pub name: String,
    pub value: String,
    /// Its entry's origin.
    pub source: String,
}

/// The used settings, with their references expanded so that nothing else is needed.
pub(crate) fn used(conf: &Conf, modelled: &Modelled, names: &mut Names) -> Vec<Property> {
    let settings = Settings::new([conf]);
    // A key names a queue among other words, so the queues must be known first.
    let lists = conf.iter().filter(|(name, _)| name.starts_with(CAPACITY) && name.ends_with(".queues"));
    lists.flat_map(|(_, entry)| entry.value.split(',')).for_each(|queue| _ = names.queue(queue.trim()));
    let is_wanted = |name: &str| !ADMISSION.iter().any(|part| name.contains(part)) && name != ALLOCATION_FILE.name;
    let kept = conf.iter().filter(|(name, _)| is_wanted(name)).filter_map(|(name, entry)| {
        // A blank is a value: no labels, for one.
        let expanded = if entry.value.contains("${") { settings.text(name).ok()?? } else { entry.value.clone() };
        let value = shown_value(name, &expanded, modelled).filter(|value| !value.is_empty())?;
        let (name, value) = match names.anonymises {
            true if modelled.contains(name) => (anonymous_name(name, names), anonymous_value(name, value, names)?),
            true => return None,
            false => (name.to_owned(), value),
        };
        Some(Property { name, value, source: entry.origin.clone() })
    });
    kept.collect()
}

fn anonymous_name(name: &str, names: &mut Names) -> String {
    let of_user = |(before, after): (&str, &str)| {
        let (start, rest) = name.split_once(before)?;
        Some((start.len() + before.len(), rest.strip_suffix(after)?))
    };
    let user = [(".user-settings.", ".weight"), ("capacity.user.", ".max-parallel-apps")].into_iter().find_map(of_user);
    let (start, end) = match user {
        Some((at, user)) => (&name[..at], names.user(user) + &name[at + user.len()..]),
        None => (name, String::new()),
    };
    let Some((prefix, path)) = start.split_once(".root.") else { return format!("{start}{end}") };
    format!("{prefix}.root.{}{end}", Vec::from_iter(path.split('.').map(|word| names.known_queue(word))).join("."))
}

fn anonymous_value(name: &str, value: String, names: &mut Names) -> Option<String> {
    let listed = || value.split(',').map(str::trim);
    if [".queues", ".queuename", ".queue", ".queue.name"].iter().any(|end| name.ends_with(end)) {
        return Some(Vec::from_iter(listed().map(|queue| names.queue(queue))).join(","));
    }
    if WORKFLOW_IDS.iter().any(|key| key.name == name) {
        return Some(names.tags(&value));
    }
    let is_own_class = name.ends_with(".class") && value.contains('.') && !value.trim().starts_with("org.apache.");
    (!is_own_class).then_some(value)
}

/// `rest` gives the further elements of a property.
pub(crate) fn xml(properties: &[Property], rest: impl Fn(&Property) -> String) -> String {
    let mut text = "<?xml version=\"1.0\"?>\n<configuration>\n".to_owned();
    for property in properties {
        let (name, value, rest) = (escaped(&property.name), escaped(&property.value), rest(property));
        writeln!(text, "<property><name>{name}</name><value>{value}</value>{rest}</property>").expect("it is a string");
    }
    text + "</configuration>\n"
}
