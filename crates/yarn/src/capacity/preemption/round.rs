//! One round's choices: `containerBasedPreemptOrKill` of Hadoop's `ProportionalCapacityPreemptionPolicy`. It works out
//! what every queue should hold, and runs each selector that is switched on.

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppId, HadoopVersion, Partition, Resource};

use super::candidates::Candidates;
use super::ideal_allocation::{PreemptableResourceCalculator, TempQueue};
use super::priority_selector::QueuePrioritySelector;
use super::reserved_selector::ReservedContainerSelector;
use super::{PreemptionConfig, SelectionPass, named_queue};
use crate::calculator::{multiply, surplus};
use crate::capacity::config::ParentConfig;
use crate::capacity::queue_tree::{QueueTree, or_else};
use crate::capacity::{CapacityScheduler, LeafContext, PartitionMode, reserved_by, used};
use crate::ledger::{Ledger, QueueId};

/// The queues' figures for one partition.
struct PartitionFigures {
    partition: Partition,
    /// By [`QueueId`].
    queues: Vec<TempQueue>,
    /// See [`PreemptableResourceCalculator::underserved`].
    underserved: Vec<QueueId>,
}

impl CapacityScheduler {
    /// Returns false if Hadoop's round would have failed halfway.
    pub(super) fn select(
        &mut self,
        ledger: &Ledger,
        config: &PreemptionConfig,
        candidates: &mut Candidates,
        activated_by_sort: &mut Vec<AppId>,
    ) -> bool {
        let mut leaves = Vec::new();
        self.leaves_under(ledger, QueueId::ROOT, &mut leaves);
        let mut figures = self.figures_if_needed(ledger, config, &leaves);
        leaves.retain(|&id| self.tree[id].config.is_preemptable);

        if let Some(delay) = config.priority_delay {
            candidates.begin(config.restore);
            QueuePrioritySelector { tree: &self.tree, ledger, delay }.run(candidates);
        }
        if config.makes_room_for_reservations {
            let pass = SelectionPass { counts_reserved: true, ..config.restore };
            self.begin_pass(ledger, config, pass, &mut figures, candidates);
            let parts = figures.iter().flat_map(|figures| leaves.iter().map(move |&leaf| (leaf, figures)));
            let targets = parts.map(|(leaf, figures)| ((leaf, figures.partition), figures.queues[leaf.index()].target));
            let targets = targets.filter(|&(_, target)| target != Resource::ZERO).collect();
            ReservedContainerSelector { tree: &self.tree, ledger, killable: &self.killable, targets }.run(candidates);
        }
        for pass in std::iter::once(config.restore).chain(config.balance) {
            self.begin_pass(ledger, config, pass, &mut figures, candidates);
            if !self.deduct_earlier(ledger, &mut figures, candidates) {
                return false;
            }
            for &id in &leaves {
                // Until 3.5, Hadoop takes a managed parent without children for a leaf, and its round fails.
                let Some(leaf_config) = self.tree[id].config.leaf else { return false };
                let leaf = &mut self.leaves[id.index()];
                leaf.sort(leaf_config.ordering, ledger, &mut self.apps, activated_by_sort);
                let targets = figures.iter().map(|figures| figures.queues[id.index()].target);
                candidates.to_obtain =
                    targets.map(|target| candidates.cluster.is_positive(target).then_some(target)).collect();
                if !candidates.choose_from(ledger, &self.tree[id], leaf, &self.killable) {
                    return false;
                }
            }
        }
        let Some(intra_queue) = config.intra_queue else { return true };
        candidates.begin(SelectionPass { is_conservative: intra_queue.is_conservative, ..config.restore });
        let underserved = self.underserved_leaves(ledger, &figures);
        self.select_within_queues(ledger, intra_queue, &underserved, candidates)
            && self.finds_queues(ledger, candidates)
    }

    /// Reads the users' limits, as every round does. It gives no figures if nothing could be chosen by them.
    fn figures_if_needed(
        &mut self,
        ledger: &Ledger,
        config: &PreemptionConfig,
        leaves: &[QueueId],
    ) -> Vec<PartitionFigures> {
        let cluster = self.config.calculator.scale(ledger.cluster_total());
        let mut is_needed = config.intra_queue.is_some() && ledger.has_demand();
        for &id in leaves {
            let leaf = &mut self.leaves[id.index()];
            for partition in ledger.partitions().filter(|_| !leaf.active.is_empty()) {
                let context = LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, id);
                leaf.users.read_limit(&context, PartitionMode::own(partition));
            }
            let is_over = |partition| TempQueue::new(&self.tree, ledger, id, partition).is_over(cluster, config);
            is_needed |= leaf.applications() > 0 && ledger.partitions().any(is_over);
        }
        let of_partition = |partition| PartitionFigures {
            partition,
            queues: self.temp_queues(ledger, partition),
            underserved: Vec::new(),
        };
        ledger.partitions().filter(|_| is_needed).map(of_partition).collect()
    }

    /// Gives each queue its target for the pass.
    fn begin_pass(
        &self,
        ledger: &Ledger,
        config: &PreemptionConfig,
        pass: SelectionPass,
        figures: &mut [PartitionFigures],
        candidates: &mut Candidates,
    ) {
        candidates.begin(pass);
        let (tree, &mut Candidates { calculator, cluster, budget, .. }) = (&self.tree, candidates);
        for PartitionFigures { partition, queues: temp_queues, underserved } in figures {
            PreemptableResourceCalculator { tree, ledger, calculator, pass, budget, temp_queues, underserved }
                .run(ledger.partition_total(*partition));
            for ((_, queue), temp_queue) in tree.iter().zip(temp_queues) {
                let excess = temp_queue.to_be_preempted;
                temp_queue.target = match pass.counts_reserved {
                    _ if !(queue.config.is_preemptable
                        && temp_queue.is_over(cluster, config)
                        && cluster.is_positive(excess)) =>
                    {
                        Resource::ZERO
                    }
                    true => excess,
                    false => {
                        calculator.multiply_and_round_up(excess, config.natural_termination_factor, Resource::new(1, 1))
                    }
                };
            }
        }
    }

    /// Takes what earlier passes chose off the targets. Returns false if Hadoop's round would fail here.
    fn deduct_earlier(&self, ledger: &Ledger, figures: &mut [PartitionFigures], candidates: &Candidates) -> bool {
        for candidate in candidates.earlier() {
            let partition = ledger.node(candidate.node).partition;
            let Some(figures) = figures.get_mut(partition.index()) else { break };
            let target = &mut figures.queues[ledger.app(candidate.id.app()).queue.index()].target;
            let scale = self.config.calculator.scale(ledger.partition_total(partition));
            if scale.less(candidate.size, *target) {
                *target = scale.max(*target - candidate.size, Resource::ZERO);
            }
        }
        self.finds_queues(ledger, candidates)
    }

    /// Whether Hadoop can tell the queue of everything that earlier passes chose.
    fn finds_queues(&self, ledger: &Ledger, candidates: &Candidates) -> bool {
        candidates.earlier().all(|candidate| named_queue(&self.tree, ledger, candidate.id).is_some())
    }

    /// Each once. The nodes without a label come last.
    fn underserved_leaves(
        &self,
        ledger: &Ledger,
        figures: &[PartitionFigures],
    ) -> Vec<((QueueId, Partition), TempQueue)> {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by_key(|it| (it.partition == Partition::DEFAULT, &ledger.labels()[it.partition.index()].name));
        let all =
            figures.iter().flat_map(|it| it.underserved.iter().map(|&id| ((id, it.partition), it.queues[id.index()])));
        let mut seen = FxHashSet::default();
        all.filter(|&(part, _)| self.tree[part.0].is_leaf() && seen.insert(part)).collect()
    }

    /// Collects the leaves, depth first.
    fn leaves_under(&self, ledger: &Ledger, id: QueueId, leaves: &mut Vec<QueueId>) {
        let children = &ledger.queue(id).children;
        let is_taken_for_leaf = |parent: ParentConfig| parent.is_managed && ledger.version() < HadoopVersion::V3_5;
        if children.is_empty() && self.tree[id].config.parent.is_none_or(is_taken_for_leaf) {
            leaves.push(id);
        }
        children.iter().for_each(|&child| self.leaves_under(ledger, child, leaves));
    }

    /// Every queue's figures for the partition, by [`QueueId`].
    fn temp_queues(&mut self, ledger: &Ledger, partition: Partition) -> Vec<TempQueue> {
        let mut temp_queues: Vec<TempQueue> =
            self.tree.iter().map(|(id, _)| TempQueue::new(&self.tree, ledger, id, partition)).collect();
        for id in (1..temp_queues.len() as u32).map(QueueId) {
            temp_queues[id.index()].killable = self.killable.in_queue(id, partition);
            if !self.leaves[id.index()].offer_lists[partition.index()].is_empty() {
                let [pending, unreserved] = self.servable_demand(ledger, id, partition);
                for temp_queue in ledger.path_to_root(id).map(|queue| queue.index()) {
                    temp_queues[temp_queue].pending += pending;
                    temp_queues[temp_queue].unreserved += unreserved;
                }
            }
        }
        temp_queues
    }

    /// What the leaf's users ask for and their limits allow: all of it, and the part that has no reservation.
    fn servable_demand(&mut self, ledger: &Ledger, id: QueueId, partition: Partition) -> [Resource; 2] {
        let leaf = &mut self.leaves[id.index()];
        let context = LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, id);
        let limit = leaf.users.read_limit(&context, PartitionMode::own(partition));
        let mut by_user = FxHashMap::<_, [Resource; 2]>::default();
        for rank in leaf.offer_lists[partition.index()].iter() {
            let asks = ledger.app(rank.app).asks.wanted().filter(|asks| asks.partition == partition);
            let pending: Resource = asks.map(|asks| asks.size() * asks.count().into()).sum();
            let [all, unreserved] = by_user.entry(self.apps[rank.app].user).or_default();
            *all += pending;
            *unreserved += surplus(pending, reserved_by(ledger, rank.app, partition));
        }
        let mut servable = [Resource::ZERO; 2];
        for (user_index, demand) in by_user {
            let held = leaf.users[user_index].usage[partition.index()].used;
            let room = surplus(leaf.users.weighted(&context, user_index, limit), held);
            servable = [0, 1].map(|kind| servable[kind] + demand[kind].min_each(room));
        }
        servable
    }
}

impl TempQueue {
    pub fn new(tree: &QueueTree, ledger: &Ledger, id: QueueId, partition: Partition) -> TempQueue {
        let (share, total) = (tree[id].share(partition), ledger.partition_total(partition));
        let maximum_fraction = if ledger.labels()[partition.index()].exclusive { share.maximum_fraction } else { 1.0 };
        TempQueue {
            used: used(ledger, id, partition),
            guarantee: or_else(share.guarantee, multiply(total, share.fraction)),
            maximum: or_else(share.maximum, multiply(total, maximum_fraction)),
            fraction: share.fraction,
            ..TempQueue::default()
        }
    }
}
