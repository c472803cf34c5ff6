//! Checks the queue that a rule names, as Hadoop's `MappingRuleValidationContextImpl` does.

use super::VARIABLES;
use crate::capacity::queue_tree::QueueTree;
use crate::ledger::{Ledger, QueueId};

#[derive(Clone, Copy)]
pub(super) struct TargetQueues<'a> {
    pub tree: &'a QueueTree,
    pub ledger: &'a Ledger,
}

impl TargetQueues<'_> {
    pub fn find(self, name: &str) -> Result<QueueId, String> {
        self.tree.find(self.ledger, name).ok_or_else(|| match self.tree.is_ambiguous(name) {
            true => format!("several queues are called {name}"),
            false => format!("there is no queue {name}"),
        })
    }

    /// A path may begin with a short name.
    fn full_path(self, path: &str) -> Result<String, String> {
        let (first, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
        Ok(format!("{}{rest}", self.ledger.queue(self.find(first)?).path))
    }

    fn creates_children(self, path: &str) -> bool {
        let parent = self.find(path).ok().and_then(|queue| self.tree[queue].config.parent);
        parent.is_some_and(|parent| parent.is_managed || parent.is_flexible)
    }

    /// The full path of a leaf that exists or, if allowed, whose parent or grandparent creates queues.
    pub fn leaf(self, path: &str, may_create: bool) -> Result<String, String> {
        if path.split('.').any(|part| part.trim().is_empty()) {
            return Err(format!("the path {path:?} has an empty part"));
        }
        let path = self.full_path(path)?;
        let is_flexible = |queue: QueueId| self.tree[queue].config.parent.is_some_and(|parent| parent.is_flexible);
        let parent = parent_of(&path);
        let can_be_created = self.creates_children(parent)
            || self.find(parent).is_err() && self.find(parent_of(parent)).is_ok_and(is_flexible);
        match self.find(&path) {
            Ok(queue) if !self.tree[queue].is_leaf() => Err(format!("{path} is not a leaf queue")),
            Err(problem) if !(may_create && can_be_created) => Err(problem),
            _ => Ok(path),
        }
    }

    /// Checks as much of a target as comes before its first variable.
    pub fn check_target(self, target: &str) -> Result<(), String> {
        let parts: Vec<&str> = target.trim_end_matches('.').split('.').collect();
        let fixed = match parts.iter().position(|part| VARIABLES.contains(part)) {
            None => return self.leaf(&parts.join("."), true).map(drop),
            Some(0) => return Ok(()),
            Some(count) => self.full_path(&parts[..count].join("."))?,
        };
        match self.find(&fixed) {
            Ok(queue) if self.tree[queue].is_leaf() => Err(format!("{fixed} is a leaf queue")),
            Err(problem) if fixed.ends_with('.') || !self.creates_children(parent_of(&fixed)) => Err(problem),
            _ => Ok(()),
        }
    }
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(parent, _)| parent)
}
