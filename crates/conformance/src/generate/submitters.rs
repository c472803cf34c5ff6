//! The users whom a configuration's ACLs let into each queue.

use yarnsim_model::{Acl, Allocations, ConfError, Settings};

use super::User;

/// One for each user and each group that an ACL of the queue, or of a queue above it, names.
pub fn submitters(queue: &str, settings: &Settings, allocations: &Allocations) -> Result<Vec<User>, ConfError> {
    let mut acls = Vec::new();
    for path in queue.match_indices('.').map(|(end, _)| &queue[..end]).chain([queue]) {
        for right in ["acl_submit_applications", "acl_administer_queue"] {
            acls.extend(settings.text(&format!("yarn.scheduler.capacity.{path}.{right}"))?.as_deref().map(Acl::parse));
        }
        for declared in allocations.queues.iter().filter(|declared| declared.path == path) {
            acls.extend(declared.settings.submitters.iter().chain(&declared.settings.administrators).cloned());
        }
    }
    let users = acls.iter().flat_map(Acl::users).map(|name| (name.clone(), name));
    let members = acls.iter().flat_map(Acl::groups).map(|group| (format!("{group}-member"), group));
    // A script's lines are words between spaces.
    let nameable = users.chain(members).filter(|(_, group)| *group != "*" && !group.contains(char::is_whitespace));
    Ok(nameable.map(|(name, group)| User { name, groups: vec![group.clone()] }).collect())
}
