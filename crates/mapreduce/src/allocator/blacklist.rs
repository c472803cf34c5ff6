//! The hosts that a job avoids because its attempts failed there, as in `RMContainerRequestor`.

use rustc_hash::FxHashMap;
use yarnsim_model::{AllocateRequest, ConfError, NodeId, ResourceName, Settings};

use crate::keys::*;

#[derive(Clone, Copy, Debug)]
pub struct BlacklistRules {
    enabled: bool,
    failures: u32,
    ignore_percent: Option<i32>,
}

#[derive(Debug)]
pub struct Blacklist {
    rules: BlacklistRules,
    failures: FxHashMap<NodeId, u32>,
    hosts: Vec<NodeId>,
    /// So much of the cluster is listed that the fault is more likely the job's.
    ignored: bool,
    /// How many of `hosts` the ResourceManager has on its list.
    sent: usize,
}

impl BlacklistRules {
    pub fn read(settings: &Settings) -> Result<BlacklistRules, ConfError> {
        Ok(BlacklistRules {
            enabled: settings.get(&BLACKLISTING)?,
            failures: settings.get::<i32>(&FAILURES_PER_HOST)?.max(1) as u32,
            ignore_percent: Some(settings.get_within(&BLACKLIST_THRESHOLD, -1..=100)?).filter(|&percent| percent != -1),
        })
    }
}

impl Blacklist {
    pub fn new(rules: BlacklistRules) -> Blacklist {
        Blacklist { rules, failures: FxHashMap::default(), hosts: Vec::new(), ignored: false, sent: 0 }
    }

    /// Whether it has nothing to send, and only the loss of a node could change that.
    #[inline]
    pub fn is_up_to_date(&self) -> bool {
        !self.ignored && self.sent == self.hosts.len()
    }

    #[inline]
    pub fn is_blacklisted(&self, node: NodeId) -> bool {
        !self.hosts.is_empty()
            && !self.ignored
            && self.failures.get(&node).is_some_and(|&count| count >= self.rules.failures)
    }

    /// Returns whether this failure put the host on the list.
    pub fn count_failure(&mut self, node: NodeId) -> bool {
        let count = self.failures.entry(node).or_default();
        *count += 1;
        let listed = self.rules.enabled && *count == self.rules.failures;
        self.hosts.extend(listed.then_some(node));
        listed
    }

    #[inline]
    pub fn update_ignored(&mut self, cluster_nodes: u32) {
        if !self.hosts.is_empty() && cluster_nodes > 0 {
            let percent = (self.hosts.len() as f32 / cluster_nodes as f32 * 100.0) as i32;
            self.ignored = self.rules.ignore_percent.is_some_and(|limit| percent >= limit);
        }
    }

    #[inline]
    pub fn send(&mut self, request: &mut AllocateRequest) {
        let (sent, unsent) = self.hosts.split_at(self.sent);
        if self.ignored {
            request.blacklist_removals.extend(sent.iter().copied().map(ResourceName::Host));
            self.sent = 0;
        } else {
            request.blacklist_additions.extend(unsent.iter().copied().map(ResourceName::Host));
            self.sent = self.hosts.len();
        }
    }
}
