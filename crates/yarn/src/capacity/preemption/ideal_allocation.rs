//! Hadoop's `PreemptableResourceCalculator`: what each queue should hold of one partition, and how much it should give
//! back in this round.

use std::cmp::{Ordering, Reverse};

use yarnsim_model::{HadoopVersion, Resource, ResourceType};

use super::{PreemptionConfig, SelectionPass};
use crate::Ledger;
use crate::calculator::{Calculator, Scale, multiply, surplus};
use crate::capacity::queue_tree::QueueTree;
use crate::heap::Heap;
use crate::ledger::QueueId;

/// Hadoop's `TempQueuePerPartition`: one queue's figures for one round.
#[derive(Clone, Copy, Default)]
pub(super) struct TempQueue {
    pub used: Resource,
    /// The part of that which lazy preemption has marked.
    pub killable: Resource,
    pub guarantee: Resource,
    pub maximum: Resource,
    /// The guarantee as a fraction of the partition.
    pub fraction: f32,
    /// The demand that user limits allow, and the part of that which has no reservation.
    pub pending: Resource,
    pub unreserved: Resource,
    /// What it holds beyond its guarantee in queues that are safe from preemption.
    pub untouchable: Resource,
    pub ideal: Resource,
    /// What it should give back, and how much of that the present pass is to take.
    pub to_be_preempted: Resource,
    pub target: Resource,
}

impl TempQueue {
    /// Whether the queue is far enough above its guarantee to lose anything.
    pub fn is_over(&self, cluster: Scale, policy_config: &PreemptionConfig) -> bool {
        cluster.less(multiply(self.guarantee, 1.0 + policy_config.max_ignored_over_capacity), self.used)
    }
}

pub(super) struct PreemptableResourceCalculator<'a> {
    pub tree: &'a QueueTree,
    pub ledger: &'a Ledger,
    pub calculator: Calculator,
    pub pass: SelectionPass,
    /// The most that this round may still take.
    pub budget: Resource,
    /// By [`QueueId`].
    pub temp_queues: &'a mut [TempQueue],
    /// Gets each queue that wants more, whenever it comes to the front.
    pub underserved: &'a mut Vec<QueueId>,
}

/// The queues that want more, the one furthest below its guarantee first.
struct UnderservedQueues {
    heap: Heap<(UnderservedRank, QueueId)>,
    guarantees: Resource,
    /// Whether some queue's guarantee cannot stand for its weight.
    has_incomplete_guarantee: bool,
}

/// Whether its guarantee is met, its priority, and how much of its guarantee it has been given.
type UnderservedRank = (bool, Reverse<i32>, f32);

fn by_rank((a, _): &(UnderservedRank, QueueId), (b, _): &(UnderservedRank, QueueId)) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

impl PreemptableResourceCalculator<'_> {
    /// Fills in each queue's `ideal` and `to_be_preempted`, for a partition of this size.
    pub fn run(mut self, total: Resource) {
        self.compute_untouchable(QueueId::ROOT, self.calculator.scale(total));
        let root = &mut self.temp_queues[QueueId::ROOT.index()];
        root.ideal = root.guarantee;
        self.share_among_children(QueueId::ROOT);
    }

    /// Returns how much of what the queue holds beyond its guarantee can be preempted.
    fn compute_untouchable(&mut self, id: QueueId, scale: Scale) -> Resource {
        let TempQueue { used, guarantee, .. } = self.temp_queues[id.index()];
        let extra = scale.max(used - guarantee, Resource::ZERO);
        let preemptable = match &self.ledger.queue(id).children[..] {
            [] if self.tree[id].config.is_preemptable => extra,
            children => children.iter().map(|&child| self.compute_untouchable(child, scale)).sum(),
        };
        self.temp_queues[id.index()].untouchable =
            if scale.less(preemptable, extra) { extra - preemptable } else { Resource::ZERO };
        scale.min(preemptable, extra)
    }

    fn share_among_children(&mut self, parent: QueueId) {
        let children = &self.ledger.queue(parent).children;
        let whole = self.temp_queues[parent.index()].ideal;
        let scale = self.calculator.scale(whole);
        let (guaranteed, others): (Vec<QueueId>, Vec<QueueId>) =
            children.iter().partition(|child| scale.is_positive(self.temp_queues[child.index()].guarantee));
        let spare = self.share(parent, &guaranteed, scale, whole, true);
        if scale.is_positive(spare) {
            self.share(parent, &others, scale, spare, false);
        }
        let temp_queues = children.iter().map(|child| &self.temp_queues[child.index()]);
        let over: Resource = temp_queues
            .filter(|temp_queue| scale.less(temp_queue.ideal, temp_queue.used))
            .map(|c| c.used - c.ideal)
            .sum();
        let part = if scale.less(self.budget, over) { scale.divide(self.budget, over) } else { 1.0 };
        for child in children {
            let temp_queue = &mut self.temp_queues[child.index()];
            let kept =
                scale.max(scale.min(temp_queue.used + temp_queue.pending, temp_queue.guarantee), temp_queue.ideal);
            let unmarked = temp_queue.used - temp_queue.killable;
            temp_queue.to_be_preempted =
                if scale.less(kept, unmarked) { multiply(unmarked - kept, part) } else { Resource::ZERO };
        }
        children.iter().for_each(|&child| self.share_among_children(child));
    }

    /// Starts each queue at what it uses of its guarantee, then hands out `spare` step by step to the most underserved.
    /// Returns what Hadoop takes to be left, from which it subtracts only the first of those offers.
    fn share(
        &mut self,
        parent: QueueId,
        queues: &[QueueId],
        scale: Scale,
        mut spare: Resource,
        by_guarantee: bool,
    ) -> Resource {
        let mut underserved =
            UnderservedQueues { heap: Heap::default(), guarantees: Resource::ZERO, has_incomplete_guarantee: false };
        for &id in queues {
            let temp_queue = &mut self.temp_queues[id.index()];
            let TempQueue { used, guarantee, untouchable, pending, .. } = *temp_queue;
            temp_queue.ideal = if scale.less(guarantee, used) { guarantee.min_each(used) + untouchable } else { used };
            spare -= temp_queue.ideal;
            if scale.less(temp_queue.ideal, used + pending) {
                self.enqueue(&mut underserved, parent, id, scale);
            }
        }
        let mut most_underserved = Vec::new();
        let mut left = None;
        while !underserved.heap.items().is_empty() && scale.is_positive(spare) {
            let weigh = self.weights(&underserved, by_guarantee);
            while let Some(&(rank, _)) = underserved.heap.items().first()
                && most_underserved.last().is_none_or(|&(last, _)| last == rank)
            {
                most_underserved.extend(underserved.heap.pop(by_rank));
            }
            self.underserved.extend(most_underserved.iter().chain(underserved.heap.items().first()).map(|&(_, id)| id));
            let offered = spare;
            for (_, id) in most_underserved.drain(..) {
                underserved.guarantees -= self.temp_queues[id.index()].guarantee;
                if !self.calculator.any(spare) {
                    continue;
                }
                let part = |kind| offered.get(kind) as f64 * f64::from(weigh(&self.temp_queues[id.index()], kind));
                let offer = match self.calculator {
                    Calculator::Memory => self.calculator.map(offered, |_| (part(ResourceType::Memory) + 0.5) as i64),
                    Calculator::Dominant => offered.map_types(|kind| part(kind).ceil() as i64),
                };
                let taken = self.take(id, offer.min_each(spare), scale);
                if scale.is_positive(taken) {
                    self.enqueue(&mut underserved, parent, id, scale);
                }
                left.get_or_insert(spare - taken);
                spare = surplus(spare, taken);
            }
        }
        self.underserved.extend(std::iter::from_fn(|| underserved.heap.pop(by_rank)).map(|(_, id)| id));
        left.unwrap_or(spare)
    }

    fn enqueue(&self, underserved: &mut UnderservedQueues, parent: QueueId, id: QueueId, scale: Scale) {
        let TempQueue { ideal, guarantee, fraction, .. } = self.temp_queues[id.index()];
        let served = if scale.is_positive(guarantee) { scale.divide(ideal, guarantee) } else { f32::MAX };
        let priority = self.tree.priority(parent, id);
        underserved.heap.push(((served >= 1.0, Reverse(priority), served), id), by_rank);
        underserved.guarantees += guarantee;
        underserved.has_incomplete_guarantee |=
            fraction == 0.0 || !self.calculator.fits(self.ledger.resource_types().one_of_each(), guarantee);
    }

    /// Gives an underserved queue's part of what is spare of a resource: by its guarantee if possible, else by its
    /// fraction of the partition, else an equal part. Hadoop 3.3 goes by the guarantee alone.
    fn weights(
        &self,
        underserved: &UnderservedQueues,
        by_guarantee: bool,
    ) -> impl Fn(&TempQueue, ResourceType) -> f32 + use<> {
        let temp_queues = || underserved.heap.items().iter().map(|(_, id)| &self.temp_queues[id.index()]);
        let (totals, equal) = (underserved.guarantees, 1.0 / underserved.heap.items().len() as f32);
        let fractions = underserved
            .has_incomplete_guarantee
            .then(|| temp_queues().map(|temp_queue| temp_queue.fraction).sum::<f32>());
        let lacks =
            |kind| temp_queues().any(|temp_queue| temp_queue.guarantee.get(kind) == 0 && temp_queue.fraction != 0.0);
        let by_fraction = ResourceType::ALL.map(|kind| fractions.filter(|_| lacks(kind)));
        let is_3_3 = self.ledger.version() == HadoopVersion::V3_3;
        move |temp_queue, kind| match by_fraction[kind.index()] {
            _ if !by_guarantee => equal,
            _ if is_3_3 && totals.get(kind) == 0 => 0.0,
            _ if is_3_3 => temp_queue.guarantee.get(kind) as f32 / totals.get(kind) as f32,
            _ if totals.get(kind) == 0 || fractions == Some(0.0) => equal,
            Some(fractions) => temp_queue.fraction / fractions,
            None => temp_queue.guarantee.get(kind) as f32 / totals.get(kind) as f32,
        }
    }

    /// Adds what the queue can use of the offer to its ideal, and returns that.
    fn take(&mut self, id: QueueId, offer: Resource, scale: Scale) -> Resource {
        let temp_queue = &mut self.temp_queues[id.index()];
        let demand =
            temp_queue.used + if self.pass.counts_reserved { temp_queue.pending } else { temp_queue.unreserved };
        let below_maximum = surplus(temp_queue.maximum, temp_queue.ideal);
        let mut taken = below_maximum.min_each(scale.min(offer, demand - temp_queue.ideal));
        if !self.pass.balances && self.ledger.queue(id).children.is_empty() {
            // Nothing is preempted to take a leaf beyond its guarantee.
            taken = scale.min(
                taken,
                scale.max(scale.max(temp_queue.used, temp_queue.guarantee) - temp_queue.ideal, Resource::ZERO),
            );
        }
        let taken = taken.max_each(Resource::ZERO).min_each(offer);
        temp_queue.ideal += taken;
        taken
    }
}
