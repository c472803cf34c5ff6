//! How Hadoop 3.3 applies `queue-mappings`: its `UserGroupMappingPlacementRule`. The first rule that matches decides,
//! and if its queue is missing the application goes where it asked to.

use yarnsim_model::Submission;

use super::targets::TargetQueues;
use super::{MappingRule, RuleAction, Subject};
use crate::capacity::config::CreationMethod;

impl MappingRule {
    /// Its target's parent, if it names one, and its last part.
    fn parent_and_leaf(&self) -> (Option<&str>, &str) {
        let RuleAction::Place { target, .. } = &self.action else { unreachable!("only JSON rules do anything else") };
        target.rsplit_once('.').map_or((None, target), |(parent, leaf)| (Some(parent), leaf))
    }
}

pub(super) fn check(queues: TargetQueues, rule: &MappingRule) -> Result<(), String> {
    let (parent, leaf) = rule.parent_and_leaf();
    let is_fixed = !["%user", "%primary_group", "%secondary_group"].iter().any(|variable| leaf.contains(variable));
    let path = parent.map_or(leaf.to_owned(), |parent| format!("{parent}.{leaf}"));
    match (queues.find(&path), parent) {
        (Ok(queue), _) if is_fixed && !queues.tree[queue].is_leaf() => Err(format!("{path} is not a leaf queue")),
        (Err(problem), None) if is_fixed => Err(problem),
        (Err(_), Some(parent)) if is_fixed && queues.tree[queues.find(parent)?].template.is_none() => {
            Err(format!("there is no such queue, and {parent} does not create queues"))
        }
        _ => Ok(()),
    }
}

/// The path that the rules choose, if they do.
pub(super) fn apply(
    queues: TargetQueues,
    rules: &[MappingRule],
    overrides: bool,
    Submission { user, groups, queue: asked, .. }: &Submission,
) -> Result<Option<String>, String> {
    let matches = |rule: &&MappingRule| match (rule.subject, &rule.matches) {
        (Subject::Group, Some(group)) => groups.contains(group),
        (_, name) => name.as_ref().is_none_or(|name| name == user),
    };
    let Some(rule) = rules.iter().find(matches) else { return Ok(None) };
    let (is_for_all, is_for_group) = (rule.matches.is_none(), rule.subject == Subject::Group);
    let (primary, secondary) = (groups.first(), groups.iter().skip(1).find(|group| queues.find(group).is_ok()));
    let (parent, leaf) = match rule.parent_and_leaf() {
        (Some("%primary_group"), "%user") if is_for_all => (primary.map(String::as_str), Some(&**user)),
        (Some("%secondary_group"), "%user") if is_for_all => {
            (Some(secondary.map_or("", String::as_str)), Some(&**user))
        }
        (parent, "%user") if is_for_all || is_for_group => (parent, Some(&**user)),
        (parent, "%primary_group") if !is_for_group => (parent, primary.map(String::as_str)),
        (parent, "%secondary_group") if !is_for_group => (parent, secondary.map(String::as_str)),
        (parent, leaf) => (parent, Some(leaf)),
    };
    let Some(leaf) = leaf else { return Ok(None) };
    let path = match parent.map(|parent| queues.find(parent)) {
        None if queues.tree.is_ambiguous(leaf) => return Err(format!("Several queues are called {leaf}.")),
        None => queues.find(leaf).ok().map(|_| leaf.to_owned()),
        Some(Err(_)) => None,
        Some(Ok(parent)) => Some(format!("{}.{leaf}", queues.ledger.queue(parent).path))
            .filter(|path| queues.tree[parent].template.is_some() || queues.find(path).is_ok()),
    };
    let Some(path) = path.filter(|_| asked == "default" || asked == leaf || overrides) else { return Ok(None) };
    // Hadoop then looks the queue up by its short name.
    match queues.find(leaf) {
        Ok(queue) if queues.ledger.queue(queue).path.as_ref() == path || parent.is_none() => Ok(Some(leaf.to_owned())),
        Ok(queue) if queues.tree[queue].config.creation == CreationMethod::Configured => Ok(Some(leaf.to_owned())),
        Err(_) if queues.find(&path).is_err() => Ok(Some(path)),
        _ => Err(format!("The queue mapping gives {path}, but another queue is also called {leaf}.")),
    }
}
