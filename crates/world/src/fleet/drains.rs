//! Says when a draining node may go. Hadoop's `DecommissioningNodesWatcher`.

use std::collections::BTreeMap;

use yarnsim_model::{AppId, Millis, NodeId, Time};
use yarnsim_yarn::Ledger;

pub struct Drains {
    /// When each draining node is removed by force.
    deadlines: BTreeMap<NodeId, Time>,
    /// Hadoop looks at a node when it heartbeats. Here all are looked at together, and only after a change.
    check_interval: Millis,
    next_check: Time,
    /// The ledger's last change, and its number of applications.
    last_seen: (Time, usize),
    /// By node: the applications that have used it, some of which may have ended. Empty until they are tracked.
    applications: Vec<Vec<AppId>>,
}

impl Drains {
    pub fn new(check_interval: Millis) -> Drains {
        Drains {
            deadlines: BTreeMap::new(),
            check_interval,
            next_check: Time::NEVER,
            last_seen: (Time::ZERO, 0),
            applications: Vec::new(),
        }
    }

    /// Has [`Drains::note_application`] take effect, for so many nodes.
    pub fn track_applications(&mut self, nodes: usize) {
        self.applications.resize_with(nodes, Vec::new);
    }

    #[inline]
    pub fn tracks_applications(&self) -> bool {
        !self.applications.is_empty()
    }

    pub fn note_application(&mut self, ledger: &Ledger, node: NodeId, app: AppId) {
        let Some(apps) = self.applications.get_mut(node.index()).filter(|apps| apps.last() != Some(&app)) else {
            return;
        };
        if apps.len() == apps.capacity() {
            apps.retain(|&app| ledger.apps().get(app).is_some());
            apps.sort_unstable();
            apps.dedup();
            // At least as many additions as there are applications come before the next pass.
            apps.reserve(apps.len());
        }
        apps.push(app);
    }

    /// The node starts afresh, and holds nobody's output.
    pub fn forget_applications(&mut self, node: NodeId) {
        self.applications.get_mut(node.index()).into_iter().for_each(Vec::clear);
    }

    /// Whether an application that has used the node still runs, and so may want what it left there.
    pub fn is_needed(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.applications(node).any(|app| ledger.apps().get(app).is_some())
    }

    /// Those that have used the node. Some may have ended, or come twice.
    pub fn applications(&self, node: NodeId) -> impl Iterator<Item = AppId> {
        self.applications.get(node.index()).into_iter().flatten().copied()
    }

    /// For a node that drains already, this sets a new deadline.
    pub fn start(&mut self, now: Time, node: NodeId, timeout: Millis) {
        self.deadlines.insert(node, now + timeout);
        // Idle nodes go at once. If only they were left, shrunk to nothing, every ask would be too large.
        self.next_check = now;
    }

    pub fn end(&mut self, node: NodeId) {
        self.deadlines.remove(&node);
    }

    pub fn is_empty(&self) -> bool {
        self.deadlines.is_empty()
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.deadlines.keys().copied()
    }

    pub fn next_time(&self) -> Time {
        self.next_check
    }

    #[inline]
    pub fn observe(&mut self, now: Time, ledger: &Ledger) {
        let seen = (ledger.last_change(), ledger.apps().len());
        if std::mem::replace(&mut self.last_seen, seen) != seen && !self.is_empty() {
            self.next_check = self.next_check.min(now.next_tick(self.check_interval));
        }
    }

    /// The nodes that have drained or run out of time, if a check is due. The caller removes them.
    pub fn check(&mut self, now: Time, ledger: &Ledger) -> Vec<NodeId> {
        if now < self.next_check {
            return Vec::new();
        }
        let has_drained =
            |node| !ledger.is_active(node) || ledger.node(node).containers.is_empty() && !self.is_needed(ledger, node);
        let (mut done, mut next_deadline) = (Vec::new(), Time::NEVER);
        for (&node, &deadline) in &self.deadlines {
            if deadline <= now || has_drained(node) {
                done.push(node);
            } else {
                next_deadline = next_deadline.min(deadline);
            }
        }
        self.next_check = next_deadline;
        done
    }
}
