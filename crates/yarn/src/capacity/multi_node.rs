//! Multi-node placement, in which a request is offered every node of a partition: Hadoop's `MultiNodeSorter` with its
//! `ResourceUsageMultiNodeLookupPolicy`, and `CapacityScheduler.allocateContainersOnMultiNodes`.

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, Millis, NodeId, Partition, Settings};

use super::{PeriodicTimer, keys};
use crate::Ledger;

/// Hadoop's `CandidateNodeSet`: the nodes that one traversal of the queues has to offer.
#[derive(Clone, Copy)]
pub(super) struct CandidateNodeSet<'a> {
    /// For the leaves that have a sorting policy.
    pub sorted: &'a [NodeId],
    /// The others are offered only this one.
    pub first: &'a NodeId,
}

impl CandidateNodeSet<'_> {
    #[inline]
    pub fn single(node: &NodeId) -> CandidateNodeSet<'_> {
        CandidateNodeSet { sorted: std::slice::from_ref(node), first: node }
    }
}

pub(super) struct MultiNodeSorter {
    /// Without one, the nodes are sorted for each proposal.
    pub timer: Option<PeriodicTimer>,
    /// By partition.
    partitions: Vec<PartitionNodes>,
    /// Whether nodes have come or gone since the last sort.
    is_outdated: bool,
    silent_nodes: FxHashSet<NodeId>,
}

#[derive(Clone, Default)]
struct PartitionNodes {
    sorted: Vec<NodeId>,
    /// The one that joined first.
    first: Option<NodeId>,
}

impl MultiNodeSorter {
    pub fn read(settings: &Settings, ledger: &Ledger) -> Result<Option<MultiNodeSorter>, ConfError> {
        let mut interval: Millis = 0;
        for name in settings.get::<Vec<String>>(&keys::SORTING_POLICIES)? {
            if name != "default" && settings.entry(&keys::SORTING_CLASS.at(&[&name])).is_none() {
                return Err(settings.error(keys::SORTING_POLICIES.name, missing_class(&name)));
            }
            interval = settings.get_at(&keys::SORTING_INTERVAL, &keys::SORTING_INTERVAL.at(&[&name]))?;
        }
        Ok(settings.get::<bool>(&keys::MULTI_NODE)?.then(|| MultiNodeSorter {
            timer: (interval > 0).then(|| PeriodicTimer::every(interval)),
            partitions: vec![PartitionNodes::default(); ledger.labels().len()],
            is_outdated: true,
            silent_nodes: FxHashSet::default(),
        }))
    }

    /// A sort is taken to follow at once, where Hadoop would go on offering a node that has left until the next.
    pub fn node_changed(&mut self, ledger: &Ledger, node: NodeId) {
        if !ledger.is_active(node) {
            self.silent_nodes.remove(&node);
        }
        self.is_outdated = true;
    }

    /// Skips the node until it leaves the cluster.
    pub fn exclude(&mut self, node: NodeId) {
        self.silent_nodes.insert(node);
        self.is_outdated = true;
    }

    /// Whether nodes have come or gone, so that a sort is due now.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Puts the least used nodes first, and returns whether that changes the order.
    pub fn sort(&mut self, ledger: &Ledger) -> bool {
        self.is_outdated = false;
        let mut changed = false;
        for (partition, PartitionNodes { sorted, first }) in ledger.partitions().zip(&mut self.partitions) {
            let is_candidate = |id: &NodeId| ledger.node(*id).partition == partition && !self.silent_nodes.contains(id);
            let mut nodes = Vec::from_iter(ledger.nodes().map(|(id, _)| id).filter(is_candidate));
            nodes.sort_by_cached_key(|&id| {
                ((ledger.node(id).total - ledger.node(id).free).amounts(), &ledger.node(id).name)
            });
            *first = nodes.iter().copied().min_by_key(|&id| ledger.node(id).serial);
            changed |= *sorted != nodes;
            *sorted = nodes;
        }
        changed
    }

    /// `None` if the partition has no node to offer.
    pub fn candidates(&self, partition: Partition) -> Option<CandidateNodeSet<'_>> {
        let PartitionNodes { sorted, first } = &self.partitions[partition.index()];
        Some(CandidateNodeSet { sorted, first: first.as_ref()? })
    }

    /// Those of the partition's candidates that hold a reservation, in the order in which Hadoop retries them.
    pub fn reserved_nodes(&self, ledger: &Ledger, partition: Partition) -> Vec<NodeId> {
        let nodes = ledger.reserved_nodes().into_iter().map(|(node, _)| node);
        nodes.filter(|&id| ledger.node(id).partition == partition && !self.silent_nodes.contains(&id)).collect()
    }
}

pub(super) fn missing_class(policy: &str) -> String {
    format!("the policy {policy} has no class; set {}", keys::SORTING_CLASS.at(&[policy]))
}
