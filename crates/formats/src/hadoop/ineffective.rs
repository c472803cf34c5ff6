//! Finds the settings that have no effect here: those that are misspelt, in the wrong file or not modelled.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{Conf, ConfError, HadoopVersion, Key, ResourceTypes, Settings};
use yarnsim_yarn::capacity::keys::SORTING_CLASS;
use yarnsim_yarn::keys::is_absent_from;

use super::Modelled;
use super::unmodelled::{AFFECTS_SCHEDULING, IRRELEVANT, PLACEMENT_WORDS};
use crate::error::quoted;
use crate::keys::SchedulerKind;
use crate::{Error, Notice};

const CAPACITY: &str = "yarn.scheduler.capacity.";
const CAPACITY_PREEMPTION: &str = "yarn.resourcemanager.monitor.capacity.";
const FAIR: &str = "yarn.scheduler.fair.";
const MONITOR_POLICIES: &str = "yarn.resourcemanager.scheduler.monitor.policies";
const PREEMPTION_POLICY: &str = ".ProportionalCapacityPreemptionPolicy";
const SORTING_POLICY: &str = ".ResourceUsageMultiNodeLookupPolicy";
const UNKNOWN: &str = "is unknown or not modelled, and has no effect";
/// The namespaces that hold modelled keys, and so misspellings of them.
const CHECKED_PREFIXES: [&str; 4] = ["yarn.", "yarnsim.", "mapreduce.", "dfs."];
const MAX_NOTICES: usize = 50;
const MAX_NAME_BYTES: usize = 500;

/// Notices about the cluster's `settings` and what `jobs` set. Only a wrong key of yarnsim's own is an error, since
/// Hadoop accepts any name.
///
/// A notice gives the origin only of a setting from `files`, so that it reads the same when a run is repeated.
pub(crate) fn notices<'a>(
    settings: &Settings<'a>,
    files: &super::Configuration,
    jobs: impl Iterator<Item = &'a Conf>,
    modelled: &Modelled,
) -> crate::Result<Vec<Notice>> {
    if modelled.keys().is_empty() {
        return Ok(Vec::new());
    }
    let checker = Checker {
        scheduler: SchedulerKind::of(settings)?,
        version: settings.get(&HADOOP_VERSION)?,
        queues: declared_queues(settings)?,
        resource_types: ResourceTypes::read(settings)?,
        modelled,
    };
    let mut notices = Vec::new();
    // Every installation has a capacity-scheduler.xml that declares `default`, whichever scheduler it runs.
    let has_own_queues = checker.queues.iter().any(|queue| !["root", "root.default"].contains(&queue.as_str()));
    if has_own_queues && checker.scheduler != SchedulerKind::Capacity {
        let notice = Notice::new(format!("the queues of {CAPACITY}root.queues have no effect under "));
        notices.push(notice.scheduler(checker.scheduler).text("; add --scheduler capacity to use them"));
    }
    for (name, entry) in files.misplaced.iter() {
        if modelled.contains(name) && settings.entry(name).is_none_or(|used| used.value.trim() != entry.value.trim()) {
            let text = format!(": {name} has no effect in this file; move it to yarn-site.xml");
            notices.push(Notice::about(&entry.origin).text(text));
        }
    }
    let cluster = settings.names_under("").into_iter().filter_map(|name| Some((name, settings.entry(name)?)));
    let mut seen = BTreeSet::new();
    for (name, entry) in cluster.chain(jobs.flat_map(Conf::iter)).filter(|(name, _)| seen.insert(*name)) {
        if notices.len() > MAX_NOTICES && !name.starts_with("yarnsim.") {
            continue;
        }
        let Some(problem) = checker.problem_with(name, entry.value.trim()) else { continue };
        // The value of an unknown key may be a secret.
        let is_known = modelled.contains(name) || affects_scheduling(name);
        let setting = if is_known { format!("{name} = {}", quoted(entry.value.trim())) } else { name.to_owned() };
        if name.starts_with("yarnsim.") {
            return Err(Error::new(&entry.origin, format!("{setting} {problem}")));
        }
        if notices.len() == MAX_NOTICES {
            notices.push(Notice::new("further settings without effect are not listed"));
            continue;
        }
        let is_from_file = files.conf.entry(name) == Some(entry);
        let start = if is_from_file { Notice::about(&entry.origin).text(": ") } else { Notice::default() };
        notices.push(start.text(format!("{setting} {problem}")));
    }
    Ok(notices)
}

/// The paths of the Capacity scheduler's queues.
fn declared_queues(settings: &Settings) -> Result<BTreeSet<String>, ConfError> {
    let (mut queues, mut unvisited) = (BTreeSet::new(), vec!["root".to_owned()]);
    while let Some(queue) = unvisited.pop() {
        if queues.insert(queue.clone()) {
            let children: Option<Vec<String>> = settings.find(&format!("{CAPACITY}{queue}.queues"))?;
            let children =
                children.unwrap_or_else(|| if queue == "root" { vec!["default".into()] } else { Vec::new() });
            unvisited.extend(children.iter().map(|child| format!("{queue}.{child}")));
        }
    }
    Ok(queues)
}

struct Checker<'a> {
    scheduler: SchedulerKind,
    version: HadoopVersion,
    queues: BTreeSet<String>,
    resource_types: ResourceTypes,
    modelled: &'a Modelled,
}

impl Checker<'_> {
    /// The rest of a sentence that starts with the setting, if there is anything to say.
    fn problem_with(&self, name: &str, value: &str) -> Option<String> {
        let owner = match name {
            _ if name.starts_with(CAPACITY) || name.starts_with(CAPACITY_PREEMPTION) => Some(SchedulerKind::Capacity),
            _ if name.starts_with(FAIR) => Some(SchedulerKind::Fair),
            _ => None,
        };
        if owner.is_some_and(|owner| owner != self.scheduler) || name.len() > MAX_NAME_BYTES {
            return None;
        }
        if !is_checked(name) {
            return None;
        }
        if self.modelled.contains(name) {
            return self.problem_with_modelled_key(name, value);
        }
        if let Some((_, off_values)) = AFFECTS_SCHEDULING.iter().find(|(pattern, _)| pattern_key(pattern).matches(name))
        {
            let is_off = value.is_empty() || off_values.iter().any(|off| off.eq_ignore_ascii_case(value));
            return (!is_off).then(|| "is not modelled, so a real cluster may decide differently".to_owned());
        }
        if is_irrelevant(name) {
            return None;
        }
        // Elsewhere Hadoop has hundreds of keys that do not matter here, some of them close to ones that do.
        let all_known = owner.is_some() || name.starts_with("yarn.scheduler.") || name.starts_with("yarnsim.");
        let max_edits = if all_known { 3 } else { 1 + usize::from(name.len() > 32) };
        match self.closest_key(name, max_edits) {
            Some(meant) => Some(format!("is unknown and has no effect; did you mean {meant}?")),
            None => (all_known || is_about_placement(name)).then(|| UNKNOWN.to_owned()),
        }
    }

    /// A modelled key can have a value that Hadoop ignores, or be modelled only in part.
    fn problem_with_modelled_key(&self, name: &str, value: &str) -> Option<String> {
        let is_boolean = |text: &str| ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text));
        let is_switch = || self.modelled.matching(name).any(|key| is_boolean(key.default));
        if !is_boolean(value) && !value.is_empty() && !value.contains("${") && is_switch() {
            return Some("is neither true nor false, and has no effect".to_owned());
        }
        if is_absent_from(self.version, name) {
            return Some(format!("has no effect in Hadoop {}", self.version));
        }
        if self.modelled.matching(name).all(|key| self.names_unknown_resource(key, name)) {
            return Some("has no effect, since yarn.resource-types does not list that resource".to_owned());
        }
        if SORTING_CLASS.matches(name) && !value.ends_with(SORTING_POLICY) {
            return Some("is not modelled, so the least used nodes come first".to_owned());
        }
        if name == MONITOR_POLICIES {
            let other =
                value.split(',').map(str::trim).find(|class| !class.is_empty() && !class.ends_with(PREEMPTION_POLICY));
            return other
                .and_then(|class| class.rsplit('.').next())
                .map(|class| format!("names {class}, which is not modelled"));
        }
        match name.rsplit_once("template.").filter(|_| name.starts_with(CAPACITY)) {
            Some((_, setting)) => {
                self.problem_with(&format!("{CAPACITY}root.{setting}"), value).map(|_| UNKNOWN.to_owned())
            }
            None => self.problem_with_queue_key(name),
        }
    }

    /// Whether `name`, a form of `key`, is about a type of resource that the cluster does not have.
    fn names_unknown_resource(&self, key: &Key, name: &str) -> bool {
        let Some((_, end)) = key.name.split_once("<resource>") else { return false };
        let known = self.resource_types.all().iter().map(|&kind| self.resource_types.name(kind));
        !known.chain(["memory"]).any(|resource| name.ends_with(&format!(".{resource}{end}")))
    }

    /// A Capacity key can be well formed and still name no queue.
    fn problem_with_queue_key(&self, name: &str) -> Option<String> {
        let for_queue =
            |key: &&Key| key.name.starts_with(CAPACITY) && key.name[CAPACITY.len()..].starts_with("<queue>");
        let keys: Vec<&Key> = self.modelled.matching(name).collect();
        if !keys.iter().all(for_queue) || name.contains('*') {
            return None;
        }
        let names_queue = |key: &&Key| {
            let mut ends = name.match_indices('.').map(|(end, _)| end).filter(|&end| end > CAPACITY.len());
            ends.any(|end| {
                let rest = pattern_key(&key.name[CAPACITY.len() + "<queue>".len()..]);
                self.queues.contains(&name[CAPACITY.len()..end]) && rest.matches(&name[end..])
            })
        };
        if keys.iter().any(names_queue) || is_irrelevant(name) {
            return None;
        }
        let rooted = name.replacen(CAPACITY, &format!("{CAPACITY}root."), 1);
        Some(match self.closest_key(name, 2).or_else(|| self.closest_key(&rooted, 0)) {
            Some(meant) => format!("names no declared queue; did you mean {meant}?"),
            None => "names no declared queue, so only an auto-created one could read it".to_owned(),
        })
    }

    /// The few queues whose paths are closest to the start of `path`. A configuration may have too many to try all.
    fn likely_queues(&self, path: &str) -> Vec<&String> {
        let distance = |queue: &String| strsim::osa_distance(queue, path.get(..queue.len()).unwrap_or(path));
        let mut queues: Vec<&String> = self.queues.iter().collect();
        queues.sort_by_cached_key(|queue| (distance(queue), Reverse(queue.len())));
        queues.truncate(8);
        queues
    }

    /// The known key, for any declared queue, that is nearest to `name`, if it is within `edits`.
    fn closest_key(&self, name: &str, edits: usize) -> Option<String> {
        let known = self
            .modelled
            .keys()
            .iter()
            .copied()
            .chain(AFFECTS_SCHEDULING.iter().map(|(pattern, _)| pattern_key(pattern)));
        let queues = name.strip_prefix(CAPACITY).map(|path| self.likely_queues(path)).unwrap_or_default();
        let spellings = known.flat_map(|key| match key.name.matches('<').count() {
            0 => vec![key.name.to_owned()],
            1 => queues.iter().filter(|_| key.name.contains("<queue>")).map(|queue| key.at(&[queue])).collect(),
            _ => Vec::new(),
        });
        let lower = name.to_lowercase();
        let close = spellings.filter(|spelling| spelling.len().abs_diff(name.len()) <= edits);
        let scored = close.map(|spelling| (strsim::osa_distance(&lower, &spelling.to_lowercase()), spelling));
        scored.filter(|(distance, _)| *distance <= edits).min().map(|(_, spelling)| spelling)
    }
}

/// Whether a key of this name can get a notice.
pub(super) fn is_checked(name: &str) -> bool {
    CHECKED_PREFIXES.iter().any(|start| name.starts_with(start))
}

pub(super) fn affects_scheduling(name: &str) -> bool {
    AFFECTS_SCHEDULING.iter().any(|(pattern, _)| pattern_key(pattern).matches(name))
}

fn is_about_placement(name: &str) -> bool {
    name.starts_with("yarn.") && PLACEMENT_WORDS.iter().any(|word| name.contains(word))
}

fn is_irrelevant(name: &str) -> bool {
    IRRELEVANT.iter().any(|pattern| pattern_key(pattern).matches(name))
}

fn pattern_key(name: &'static str) -> Key {
    Key { name, default: "", meaning: "" }
}
