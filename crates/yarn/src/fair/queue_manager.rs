//! The queue tree, and which queues may be created: Hadoop's `QueueManager`.
//!
//! [`FsQueue`] holds the fields of `FSQueue`, `FSParentQueue` and `FSLeafQueue`.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use yarnsim_model::{Allocations, HadoopVersion, QueueAllocation, QueueSettings, Resource, SchedulingPolicy};

use super::compute_fair_shares::{Claim, ShareSolver};
use super::parent_queue::{ChildEntry, OrderedChildren};
use super::queue_config::QueueConfig;
use super::request_buckets::RequestBuckets;
use super::shares::FifoApps;
use super::starvation::LeafStarvation;
use crate::RunLimits;
use crate::ledger::{Ledger, QueueId};

/// Indexed by [`QueueId`], beside the ledger's queues.
pub(super) struct QueueManager {
    queues: Vec<FsQueue>,
    /// In order of creation.
    pub leaves: Vec<QueueId>,
    pub run_limits: RunLimits,
    pub allocations: Arc<Allocations>,
    /// Where each declared path is in [`Allocations::queues`].
    declarations: FxHashMap<String, usize>,
    /// No container is smaller in either resource.
    pub smallest_container: Resource,
    /// How many queues hold more than their maximum, which makes headroom negative.
    pub over_max_count: u32,
    /// The root's fair share: the cluster at the last update.
    pub root_share: Resource,
}

#[derive(Default)]
pub(super) struct FsQueue {
    pub kind: QueueKind,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    /// Whether it came from the allocation file rather than from a submission.
    pub declared: bool,
    pub config: QueueConfig,
    /// Its maximum on the present cluster.
    pub max: Resource,
    is_over_max: bool,
    /// The sum of the demands of its children or applications.
    pub uncapped_demand: Resource,
    /// That sum at the last update, within its maximum.
    pub demand: Resource,
    /// Its claim on its parent's share, if it had a runnable application at the last update.
    pub claim: Option<Claim>,
    /// What it had beside memory when a reload took its parent from drf to fair. Hadoop never clears that.
    pub stale_share: Resource,
    pub solver: ShareSolver,
    /// Its children's claims as if all were active.
    pub steady_solver: ShareSolver,
    /// Its entry in its parent's `ordered_children`.
    pub entry: ChildEntry,

    // Only for a parent.
    pub ordered_children: OrderedChildren,
    /// Under drf, its children of weight 0.
    pub zero_weight_children: Vec<QueueId>,

    // Only for a leaf.
    pub buckets: RequestBuckets,
    pub am_usage: Resource,
    /// The masters that were moved here. Hadoop never adds them to `am_usage`, yet takes them off when they leave.
    pub moved_am_usage: Resource,
    pub fifo: FifoApps,
    pub starvation: LeafStarvation,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum QueueKind {
    /// It has an id, because a submission or a declaration named it, but it has not been created.
    #[default]
    NotCreated,
    Leaf,
    Parent,
}

impl FsQueue {
    fn not_created(id: QueueId, parent: QueueId) -> FsQueue {
        FsQueue { parent: Some(parent), entry: ChildEntry { queue: id, ..ChildEntry::default() }, ..FsQueue::default() }
    }
}

impl QueueManager {
    pub fn new(ledger: &mut Ledger, allocations: Arc<Allocations>) -> QueueManager {
        let mut manager = QueueManager {
            queues: vec![FsQueue::default()],
            leaves: Vec::new(),
            run_limits: RunLimits::default(),
            allocations: Arc::default(),
            declarations: FxHashMap::default(),
            over_max_count: 0,
            root_share: Resource::ZERO,
            smallest_container: ledger.minimum_allocation(),
        };
        manager.set_allocations(allocations);
        manager.initialize(ledger, QueueId::ROOT, QueueKind::Parent, manager.resolve_config(ledger, QueueId::ROOT));
        manager[QueueId::ROOT].declared = true;
        if ledger.version() == HadoopVersion::V3_3 {
            manager.create_default(ledger);
        }
        manager.create_declared(ledger);
        manager
    }

    /// Queues that are created or configured from now on go by this file.
    pub fn set_allocations(&mut self, allocations: Arc<Allocations>) {
        let declared = &allocations.queues;
        let container_limits = declared.iter().filter_map(|queue| queue.settings.max_container);
        self.smallest_container = container_limits.fold(self.smallest_container, Resource::min_each);
        self.declarations = declared.iter().enumerate().map(|(index, queue)| (queue.path.clone(), index)).collect();
        self.allocations = allocations;
    }

    /// Hadoop 3.3 always has `root.default`, unless the file makes a parent of it. It has the policy `fair` if the
    /// file's does not suit its place.
    fn create_default(&mut self, ledger: &mut Ledger) {
        let is_at_or_under = |path: &str| path == "root.default" || path.starts_with("root.default.");
        let makes_parent = |queue: &QueueAllocation| {
            is_at_or_under(&rooted(&queue.path)) && (queue.is_parent || rooted(&queue.path) != "root.default")
        };
        if !self.allocations.queues.iter().any(makes_parent) {
            let id = self.id_for(ledger, "root.default");
            if self.create_leaf(ledger, id).is_err() {
                let config = QueueConfig { policy: SchedulingPolicy::Fair, ..self.resolve_config(ledger, id) };
                self.initialize(ledger, id, QueueKind::Leaf, config);
                self.add_child(ledger, QueueId::ROOT, id);
            }
            self[id].declared = true;
        }
    }

    /// Creates the queues of the allocation file that do not exist yet.
    pub fn create_declared(&mut self, ledger: &mut Ledger) {
        let allocations = self.allocations.clone();
        // Hadoop 3.3 tries these while `root.default` is still a leaf.
        let is_too_early = ledger.version() == HadoopVersion::V3_3 && self.find(ledger, "root.default").is_none();
        let is_created = |queue: &&QueueAllocation| !(is_too_early && rooted(&queue.path).starts_with("root.default."));
        for (kind, is_parent) in [(QueueKind::Leaf, false), (QueueKind::Parent, true)] {
            for queue in allocations.queues.iter().filter(|queue| queue.is_parent == is_parent).filter(is_created) {
                let id = self.id_for(ledger, &rooted(&queue.path));
                // Hadoop does without a queue whose policy does not suit its place, and rejects the jobs sent there.
                let created = self.create(ledger, id, kind);
                self[id].declared |= created.is_ok();
            }
        }
    }

    /// Parents come before their children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = QueueId> + use<> {
        (0..self.queues.len() as u32).map(QueueId)
    }

    /// The queue at a full path, if it has been created.
    pub fn find(&self, ledger: &Ledger, path: &str) -> Option<&FsQueue> {
        ledger.find_queue(path).map(|id| &self[id]).filter(|queue| queue.kind != QueueKind::NotCreated)
    }

    /// The id of a full path. A new path gets an id, but no queue is created.
    pub fn id_for(&mut self, ledger: &mut Ledger, path: &str) -> QueueId {
        ledger.find_queue(path).unwrap_or_else(|| {
            let (parent, name) = path.rsplit_once('.').expect("a full path starts at the root");
            let parent = self.id_for(ledger, parent);
            let id = ledger.add_queue(parent, name);
            self.queues.push(FsQueue::not_created(id, parent));
            self.run_limits.set_leaf(id, false);
            id
        })
    }

    /// The queue itself, unless it is reservable: applications without a reservation go to a child of that.
    pub fn serving_queue(&mut self, ledger: &mut Ledger, id: QueueId) -> Result<QueueId, String> {
        if !self[id].config.reservable {
            return Ok(id);
        }
        let child = format!("{}.{}-default", ledger.queue(id).path, ledger.queue(id).name());
        let child = self.id_for(ledger, &child);
        self.create_leaf(ledger, child).map(|()| child)
    }

    pub fn create_leaf(&mut self, ledger: &Ledger, id: QueueId) -> Result<(), String> {
        self.create(ledger, id, QueueKind::Leaf)?;
        let path = &ledger.queue(id).path;
        if self[id].kind == QueueKind::Leaf { Ok(()) } else { Err(format!("{path} is not a leaf queue.")) }
    }

    fn create(&mut self, ledger: &Ledger, id: QueueId, kind: QueueKind) -> Result<(), String> {
        use SchedulingPolicy::{Drf, Fair, Fifo};
        let (QueueKind::NotCreated, Some(parent)) = (self[id].kind, self[id].parent) else { return Ok(()) };
        self.create(ledger, parent, QueueKind::Parent)?;
        let config = self.resolve_config(ledger, id);
        let problem = match (self[parent].config.policy, config.policy) {
            _ if self[parent].kind == QueueKind::Leaf => "its parent is a leaf queue",
            (Fair, Drf) => "its schedulingPolicy is drf, and its parent's is fair",
            (Fifo, _) => "its parent's schedulingPolicy is fifo",
            (_, Fifo) if kind == QueueKind::Parent => "its schedulingPolicy is fifo, which is only for leaf queues",
            _ => {
                self.initialize(ledger, id, kind, config);
                self.add_child(ledger, parent, id);
                return Ok(());
            }
        };
        Err(format!("The queue {} cannot be created: {problem}.", ledger.queue(id).path))
    }

    /// Works out the queue's maximum on a cluster of a new size.
    pub fn update_max(&mut self, id: QueueId, cluster: Resource) {
        let queue = &mut self[id];
        let old = queue.full_claim();
        queue.max = queue.config.max_on(cluster);
        if let (new, Some(parent), QueueKind::Leaf | QueueKind::Parent) = (queue.full_claim(), queue.parent, queue.kind)
        {
            self[parent].steady_solver.replace(Some(old), Some(new));
        }
    }

    /// What the queue holds, or its maximum, has changed.
    #[inline]
    pub fn note_usage(&mut self, id: QueueId, used: Resource) {
        let queue = &mut self.queues[id.index()];
        self.over_max_count -= u32::from(queue.is_over_max);
        queue.is_over_max = !used.fits_in(queue.max);
        self.over_max_count += u32::from(queue.is_over_max);
    }

    /// What the allocation file says of the queue itself.
    pub fn declaration(&self, ledger: &Ledger, id: QueueId) -> Option<&QueueSettings> {
        self.declarations.get(&*ledger.queue(id).path).map(|&index| &self.allocations.queues[index].settings)
    }

    pub fn resolve_config(&self, ledger: &Ledger, id: QueueId) -> QueueConfig {
        let parent = self[id].parent.map(|parent| &self[parent].config);
        QueueConfig::new(self.declaration(ledger, id), &self.allocations.defaults, parent)
    }

    fn initialize(&mut self, ledger: &Ledger, id: QueueId, kind: QueueKind, config: QueueConfig) {
        self.run_limits.set_queue_limit(id, config.max_apps.into());
        self.run_limits.set_leaf(id, kind == QueueKind::Leaf);
        let queue = &mut self[id];
        queue.starvation = LeafStarvation::new(ledger.now());
        queue.kind = kind;
        queue.max = config.max_on(ledger.cluster_total());
        queue.config = config;
        if kind == QueueKind::Leaf {
            self.leaves.push(id);
        }
    }

    /// Undoes the creation of a queue without applications, and of those under it.
    pub fn remove(&mut self, id: QueueId) {
        self[id].children.clone().into_iter().for_each(|child| self.remove(child));
        let blank = FsQueue::not_created(id, self[id].parent.expect("the root stays"));
        let queue = std::mem::replace(&mut self[id], blank);
        self.leaves.retain(|&leaf| leaf != id);
        self.run_limits.set_leaf(id, false);
        let parent = queue.parent.expect("the root stays");
        self[parent].children.retain(|&child| child != id);
        self[parent].uncapped_demand -= queue.demand;
        self[parent].solver.replace(queue.claim, None);
        self[parent].steady_solver.replace(Some(queue.full_claim()), None);
        for sibling in self[parent].children.clone() {
            self[sibling].entry.name_order -= u32::from(self[sibling].entry.name_order > queue.entry.name_order);
        }
    }

    fn add_child(&mut self, ledger: &Ledger, parent: QueueId, child: QueueId) {
        let mut siblings = std::mem::take(&mut self[parent].children);
        for &sibling in &siblings {
            let later = if ledger.queue(sibling).path < ledger.queue(child).path { child } else { sibling };
            self[later].entry.name_order += 1;
        }
        siblings.push(child);
        let name_order = self[child].entry.name_order;
        self[parent].children = siblings;
        let claim = self[child].full_claim();
        self[parent].steady_solver.replace(None, Some(claim));
        self[parent].ordered_children.make_room_for(name_order);
        if self[parent].config.policy == SchedulingPolicy::Drf && self[child].config.weight == 0.0 {
            self[parent].zero_weight_children.push(child);
        }
    }
}

/// Puts `root.` before a path that lacks it.
pub(super) fn rooted(path: &str) -> String {
    if path == "root" || path.starts_with("root.") { path.to_owned() } else { format!("root.{path}") }
}

impl Index<QueueId> for QueueManager {
    type Output = FsQueue;

    #[inline]
    fn index(&self, id: QueueId) -> &FsQueue {
        &self.queues[id.index()]
    }
}

impl IndexMut<QueueId> for QueueManager {
    #[inline]
    fn index_mut(&mut self, id: QueueId) -> &mut FsQueue {
        &mut self.queues[id.index()]
    }
}
