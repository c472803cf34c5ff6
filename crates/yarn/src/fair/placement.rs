//! Which queue an application goes to, by the rules of Hadoop's `QueuePlacementPolicy`, and whether its user may submit
//! there.

use yarnsim_model::{
    Allocations, ConfError, HadoopVersion, PlacementRule, PlacementTarget, Settings, Submission, is_valid_queue_name,
};

use super::keys;
use super::queue_manager::{QueueKind, QueueManager, rooted};
use crate::ledger::{Ledger, QueueId};

/// The deepest queue that a submission may create.
const MAX_DEPTH: usize = 64;

pub(super) struct QueuePlacementPolicy {
    /// Tried in order.
    rules: Vec<PlacementRule>,
}

impl QueuePlacementPolicy {
    /// The allocation file's rules, or else those that the site's settings imply.
    pub fn new(settings: &Settings, allocations: &Allocations) -> Result<Self, ConfError> {
        if !allocations.placement.is_empty() {
            return Ok(Self { rules: allocations.placement.clone() });
        }
        let create = settings.get(&keys::ALLOW_UNDECLARED)?;
        let by_user = settings.get::<bool>(&keys::USER_AS_DEFAULT_QUEUE)?.then_some((PlacementTarget::User, create));
        let rules =
            [Some((PlacementTarget::Specified, create)), by_user, Some((PlacementTarget::default_queue(), true))];
        let rules = rules.into_iter().flatten().map(|(target, create)| PlacementRule { target, create, parent: None });
        Ok(Self { rules: rules.collect() })
    }

    /// The application's queue, which need not exist yet.
    pub fn queue_for(
        &self,
        ledger: &mut Ledger,
        queues: &mut QueueManager,
        submission: &Submission,
    ) -> Result<QueueId, String> {
        let path = self.choose_path(ledger, queues, submission)?;
        let id = queues.id_for(ledger, &path);
        queues.serving_queue(ledger, id)
    }

    fn choose_path(&self, ledger: &Ledger, queues: &QueueManager, submission: &Submission) -> Result<String, String> {
        let named = &submission.queue;
        if named.is_empty() {
            return Err("The application names no queue, not even default.".to_owned());
        }
        let chosen =
            self.rules.iter().find_map(|rule| Some((rule, apply(ledger, queues, rule, submission).transpose()?)));
        let (rule, path) = chosen.ok_or("The application was rejected by the queuePlacementPolicy.")?;
        let mut path = path?;
        // Hadoop keeps the submitter's spelling when the rules differ from it only in case.
        if path.eq_ignore_ascii_case(named) {
            path = rooted(named);
        }
        if path.split('.').count() > MAX_DEPTH {
            return Err(format!("The queue's path is more than {MAX_DEPTH} levels deep."));
        }
        if path.split('.').any(|name| name.is_empty() || name.trim() != name) {
            return Err(illegal(&path));
        }
        let is_parent =
            queues.find(ledger, &path).is_some_and(|it| it.kind == QueueKind::Parent && !it.config.reservable);
        if is_parent && matches!(rule.target, PlacementTarget::User) {
            return Err(format!(
                "{path} is not a leaf queue. The job was placed by its user's name, as {} or a user rule asks.",
                keys::USER_AS_DEFAULT_QUEUE.name
            ));
        }
        Ok(path)
    }
}

/// The path that the rule chooses, or `None` if it leaves the choice to the next rule.
fn apply(
    ledger: &Ledger,
    queues: &QueueManager,
    rule: &PlacementRule,
    submission: &Submission,
) -> Result<Option<String>, String> {
    let Submission { queue: named, user, groups, .. } = submission;
    let is_leaf = |path: &String| queues.find(ledger, path).is_some_and(|queue| queue.kind == QueueKind::Leaf);
    let is_declared = |path: &String| queues.find(ledger, path).is_some_and(|queue| queue.declared);
    let parent = match &rule.parent {
        None => None,
        Some(rule) => match apply(ledger, queues, rule, submission)?.filter(|parent| !is_leaf(parent)) {
            None => return Ok(None),
            parent => parent,
        },
    };
    let named_after = |name: &String| {
        let name = name.trim().replace('.', "_dot_");
        parent.as_ref().map_or_else(|| rooted(&name), |parent| format!("{parent}.{name}"))
    };
    let path = match &rule.target {
        PlacementTarget::Specified if !is_valid_queue_name(named) => return Err(illegal(named)),
        PlacementTarget::Specified => (named != "default").then(|| rooted(named)),
        PlacementTarget::User => Some(named_after(user)),
        PlacementTarget::PrimaryGroup => {
            Some(named_after(groups.first().ok_or_else(|| format!("The user {user} has no group."))?))
        }
        // From 3.4 on, Hadoop tries the primary group too.
        PlacementTarget::SecondaryGroup => {
            groups.iter().skip(usize::from(ledger.version() == HadoopVersion::V3_3)).map(named_after).find(is_declared)
        }
        PlacementTarget::Queue(path) => Some(rooted(path)),
        PlacementTarget::Reject => None,
    };
    Ok(path.filter(|path| rule.create || is_declared(path)))
}

pub(super) fn check_access(
    ledger: &Ledger,
    queues: &QueueManager,
    leaf: QueueId,
    submission: &Submission,
) -> Result<(), String> {
    let Submission { user, groups, .. } = submission;
    if ledger.path_to_root(leaf).flat_map(|queue| &queues[queue].config.acls).any(|acl| acl.allows(user, groups)) {
        return Ok(());
    }
    Err(format!("The user {user} is not in the aclSubmitApps of {} or any queue above it.", ledger.queue(leaf).path))
}

fn illegal(name: &str) -> String {
    format!("{name:?} is not a legal queue name.")
}
