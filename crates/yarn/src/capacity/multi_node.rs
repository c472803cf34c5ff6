//! Multi-node placement, in which a request is offered every node of a partition: Hadoop's `MultiNodeSorter` with its
//! `ResourceUsageMultiNodeLookupPolicy`, and `CapacityScheduler.allocateContainersOnMultiNodes`.

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, HadoopVersion, Millis, NodeId, Partition, Settings};

use super::{PeriodicTimer, keys};
use crate::Ledger;

/// Hadoop's `CandidateNodeSet`: the nodes that one traversal of the queues has to offer.
#[derive(Clone, Copy)]
pub(super) struct CandidateNodeSet<'a> {
    /// For the leaves that have a sorting policy.
    pub sorted: &'a [NodeId],
    /// The others are offered only this one.
    pub first: &'a NodeId,
    /// Whether that is the only candidate.
    pub is_single: bool,
}

impl CandidateNodeSet<'_> {
    #[inline]
    pub fn single(node: &NodeId) -> CandidateNodeSet<'_> {
        CandidateNodeSet { sorted: std::slice::from_ref(node), first: node, is_single: true }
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
    /// Hadoop leaves this order to a hash table.
    by_name: Vec<NodeId>,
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
        let has_other_nodes = std::mem::take(&mut self.is_outdated);
        let mut changed = false;
        for (partition, PartitionNodes { sorted, by_name }) in ledger.partitions().zip(&mut self.partitions) {
            if has_other_nodes {
                let belongs = |id: &NodeId| ledger.node(*id).partition == partition && !self.silent_nodes.contains(id);
                *by_name = ledger.nodes().map(|(id, _)| id).filter(belongs).collect();
                by_name.sort_by_key(|&id| &ledger.node(id).name);
            }
            // A sort at set times takes in the nodes that are being decommissioned.
            let is_sorted = |id: &NodeId| self.timer.is_some() || is_offered(ledger, *id);
            let mut nodes = Vec::from_iter(by_name.iter().copied().filter(is_sorted));
            nodes.sort_by_cached_key(|&id| (ledger.node(id).total - ledger.node(id).free).amounts());
            changed |= *sorted != nodes;
            *sorted = nodes;
        }
        changed
    }

    /// `None` if the partition has no node to offer.
    pub fn candidates(&self, ledger: &Ledger, partition: Partition) -> Option<CandidateNodeSet<'_>> {
        let PartitionNodes { sorted, by_name } = &self.partitions[partition.index()];
        let mut offered = by_name.iter().filter(|&&id| is_offered(ledger, id));
        Some(CandidateNodeSet { sorted, first: offered.next()?, is_single: offered.next().is_none() })
    }

    /// Those of the partition's candidates that hold a reservation, in the order in which Hadoop retries them.
    pub fn reserved_nodes(&self, ledger: &Ledger, partition: Partition) -> Vec<NodeId> {
        let is_candidate = |&id: &NodeId| {
            ledger.node(id).partition == partition && !self.silent_nodes.contains(&id) && is_offered(ledger, id)
        };
        let mut nodes = Vec::from_iter(ledger.reserved_nodes().into_iter().map(|(node, _)| node).filter(is_candidate));
        nodes.sort_by_key(|&id| &ledger.node(id).name);
        nodes
    }

    /// A node of each partition that has any, with how many it has to offer, in the order of the labels' names.
    pub fn partitions(&self, ledger: &Ledger) -> Vec<(NodeId, usize)> {
        let offered = |nodes: &[NodeId]| nodes.iter().filter(|&&id| is_offered(ledger, id)).count();
        let counted = self.partitions.iter().filter_map(|it| Some((*it.by_name.first()?, offered(&it.by_name))));
        let mut all = Vec::from_iter(counted);
        all.sort_by_key(|&(node, _)| &ledger.labels()[ledger.node(node).partition.index()].name);
        all
    }
}

/// From 3.4 on, Hadoop passes over a node that is being decommissioned, except at that node's own heartbeat.
#[inline]
pub(super) fn is_offered(ledger: &Ledger, node: NodeId) -> bool {
    ledger.version() == HadoopVersion::V3_3 || !ledger.is_decommissioning(node)
}

pub(super) fn missing_class(policy: &str) -> String {
    format!("the policy {policy} has no class; set {}", keys::SORTING_CLASS.at(&[policy]))
}
