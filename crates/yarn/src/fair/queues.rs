//! The queue tree: its state, and which queues may come to exist.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use yarnsim_model::{Allocations, QueueSettings, Resource, SchedulingPolicy};

use super::offered::{Child, Offered};
use super::request_buckets::Lanes;
use super::shares::{Claim, Division, Seniors};
use super::starvation::LeafWatch;
use super::terms::Terms;
use crate::RunLimits;
use crate::ledger::{Ledger, QueueId};

/// Indexed by [`QueueId`], beside the ledger's queues.
pub(super) struct Tree {
    queues: Vec<Queue>,
    /// In order of creation.
    pub leaves: Vec<QueueId>,
    pub run_limits: RunLimits,
    pub allocations: Arc<Allocations>,
    /// Where each declared path is in [`Allocations::queues`].
    declarations: FxHashMap<String, usize>,
    /// No container is smaller in either resource.
    pub smallest_container: Resource,
    /// How many queues hold more than their maximum, which makes headroom negative.
    pub overdrawn: u32,
}

#[derive(Default)]
pub(super) struct Queue {
    pub kind: Kind,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    /// Whether it came from the allocation file rather than from a submission.
    pub declared: bool,
    pub terms: Terms,
    /// Its maximum on the present cluster.
    pub max: Resource,
    is_overdrawn: bool,
    /// The sum of its members' demands.
    pub asked: Resource,
    /// That sum at the last update, within its maximum.
    pub demand: Resource,
    /// Its claim on its parent's share, if it had a runnable application at the last update.
    pub claim: Option<Claim>,
    pub division: Division,
    /// Its children's claims as if all were active.
    pub steady_division: Division,
    /// As its parent lists it.
    pub listing: Child,

    // A parent's.
    pub offered: Offered,
    /// Under drf, its children of weight 0.
    pub weightless: Vec<QueueId>,

    // A leaf's.
    pub lanes: Lanes,
    pub masters: Resource,
    pub seniors: Seniors,
    pub watch: LeafWatch,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Named by a submission or a declaration that came to nothing.
    #[default]
    Unopened,
    Leaf,
    Parent,
}

impl Tree {
    pub fn new(ledger: &mut Ledger, allocations: Arc<Allocations>) -> Tree {
        let declared = &allocations.queues;
        let container_limits = declared.iter().filter_map(|queue| queue.settings.max_container);
        let mut tree = Tree {
            queues: vec![Queue::default()],
            leaves: Vec::new(),
            run_limits: RunLimits::default(),
            allocations: allocations.clone(),
            declarations: declared.iter().enumerate().map(|(index, queue)| (queue.path.clone(), index)).collect(),
            overdrawn: 0,
            smallest_container: container_limits.fold(ledger.minimum_allocation(), Resource::min_each),
        };
        tree.settle(ledger, QueueId::ROOT, Kind::Parent, tree.terms(ledger, QueueId::ROOT));
        tree[QueueId::ROOT].declared = true;
        for (kind, is_parent) in [(Kind::Leaf, false), (Kind::Parent, true)] {
            for queue in declared.iter().filter(|queue| queue.is_parent == is_parent) {
                let id = tree.name(ledger, &rooted(&queue.path));
                // Hadoop starts without a queue whose policy does not suit its place, and rejects the jobs sent there.
                tree[id].declared |= tree.open(ledger, id, kind).is_ok();
            }
        }
        tree
    }

    /// Parents come before their children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = QueueId> + use<> {
        (0..self.queues.len() as u32).map(QueueId)
    }

    /// The queue at a full path, if it is open.
    pub fn find(&self, ledger: &Ledger, path: &str) -> Option<&Queue> {
        ledger.find_queue(path).map(|id| &self[id]).filter(|queue| queue.kind != Kind::Unopened)
    }

    /// Gives a full path an id, without opening any queue.
    pub fn name(&mut self, ledger: &mut Ledger, path: &str) -> QueueId {
        ledger.find_queue(path).unwrap_or_else(|| {
            let (parent, name) = path.rsplit_once('.').expect("a full path starts at the root");
            let parent = self.name(ledger, parent);
            let id = ledger.add_queue(parent, name);
            self.queues.push(Queue {
                parent: Some(parent),
                listing: Child { queue: id, ..Child::default() },
                ..Queue::default()
            });
            self.run_limits.set_leaf(id, false);
            id
        })
    }

    pub fn open_leaf(&mut self, ledger: &Ledger, id: QueueId) -> Result<(), String> {
        self.open(ledger, id, Kind::Leaf)?;
        let path = &ledger.queue(id).path;
        if self[id].kind == Kind::Leaf { Ok(()) } else { Err(format!("{path} is not a leaf queue.")) }
    }

    fn open(&mut self, ledger: &Ledger, id: QueueId, kind: Kind) -> Result<(), String> {
        use SchedulingPolicy::{Drf, Fair, Fifo};
        let (Kind::Unopened, Some(parent)) = (self[id].kind, self[id].parent) else { return Ok(()) };
        self.open(ledger, parent, Kind::Parent)?;
        let terms = self.terms(ledger, id);
        let problem = match (self[parent].terms.policy, terms.policy) {
            _ if self[parent].kind == Kind::Leaf => "its parent is a leaf queue",
            (Fair, Drf) => "its schedulingPolicy is drf, and its parent's is fair",
            (Fifo, _) => "its parent's schedulingPolicy is fifo",
            (_, Fifo) if kind == Kind::Parent => "its schedulingPolicy is fifo, which is only for leaf queues",
            _ => {
                self.settle(ledger, id, kind, terms);
                self.adopt(ledger, parent, id);
                return Ok(());
            }
        };
        Err(format!("The queue {} cannot be created: {problem}.", ledger.queue(id).path))
    }

    /// Works out the queue's maximum on a cluster of a new size.
    pub fn fit(&mut self, id: QueueId, cluster: Resource) {
        let queue = &mut self[id];
        let old = queue.full_claim();
        queue.max = queue.terms.max_on(cluster);
        if let (new, Some(parent), Kind::Leaf | Kind::Parent) = (queue.full_claim(), queue.parent, queue.kind) {
            self[parent].steady_division.replace(Some(old), Some(new));
        }
    }

    /// What the queue holds, or its maximum, has changed.
    #[inline]
    pub fn note_usage(&mut self, id: QueueId, used: Resource) {
        let queue = &mut self.queues[id.index()];
        self.overdrawn -= u32::from(queue.is_overdrawn);
        queue.is_overdrawn = !used.fits_in(queue.max);
        self.overdrawn += u32::from(queue.is_overdrawn);
    }

    /// What the allocation file says of the queue itself.
    pub fn declaration(&self, ledger: &Ledger, id: QueueId) -> Option<&QueueSettings> {
        self.declarations.get(&*ledger.queue(id).path).map(|&index| &self.allocations.queues[index].settings)
    }

    fn terms(&self, ledger: &Ledger, id: QueueId) -> Terms {
        let parent = self[id].parent.map(|parent| &self[parent].terms);
        Terms::new(self.declaration(ledger, id), &self.allocations.defaults, parent)
    }

    fn settle(&mut self, ledger: &Ledger, id: QueueId, kind: Kind, terms: Terms) {
        self.run_limits.set_queue_limit(id, terms.max_apps.into());
        self.run_limits.set_leaf(id, kind == Kind::Leaf);
        let queue = &mut self[id];
        queue.watch = LeafWatch::new(ledger.now());
        (queue.kind, queue.max, queue.terms) = (kind, terms.max_on(ledger.cluster_total()), terms);
        if kind == Kind::Leaf {
            self.leaves.push(id);
        }
    }

    fn adopt(&mut self, ledger: &Ledger, parent: QueueId, child: QueueId) {
        let mut siblings = std::mem::take(&mut self[parent].children);
        for &sibling in &siblings {
            let later = if ledger.queue(sibling).path < ledger.queue(child).path { child } else { sibling };
            self[later].listing.name_order += 1;
        }
        siblings.push(child);
        let name_order = self[child].listing.name_order;
        self[parent].children = siblings;
        let claim = self[child].full_claim();
        self[parent].steady_division.replace(None, Some(claim));
        self[parent].offered.make_room_for(name_order);
        if self[parent].terms.policy == SchedulingPolicy::Drf && self[child].terms.weight == 0.0 {
            self[parent].weightless.push(child);
        }
    }
}

/// Puts `root.` before a path that lacks it.
pub(super) fn rooted(path: &str) -> String {
    if path == "root" || path.starts_with("root.") { path.to_owned() } else { format!("root.{path}") }
}

impl Index<QueueId> for Tree {
    type Output = Queue;

    #[inline]
    fn index(&self, id: QueueId) -> &Queue {
        &self.queues[id.index()]
    }
}

impl IndexMut<QueueId> for Tree {
    #[inline]
    fn index_mut(&mut self, id: QueueId) -> &mut Queue {
        &mut self.queues[id.index()]
    }
}
