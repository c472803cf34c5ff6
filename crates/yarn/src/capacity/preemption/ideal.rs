//! What each queue should hold of one partition, and how much of the rest it should give back in this round.

use std::cmp::{Ordering, Reverse};

use yarnsim_model::Resource;

use super::{Pass, Rules};
use crate::Ledger;
use crate::calculator::{Calculator, Scale, multiply, surplus};
use crate::capacity::tree::Tree;
use crate::heap::Heap;
use crate::ledger::QueueId;

#[derive(Clone, Copy, Default)]
pub(super) struct Claim {
    pub used: Resource,
    pub guarantee: Resource,
    pub maximum: Resource,
    /// The guarantee as a fraction of the partition.
    pub fraction: f32,
    /// The demand that user limits allow, and the part of that which has no reservation.
    pub pending: Resource,
    pub unreserved: Resource,
    /// What it holds beyond its guarantee in queues that are safe from preemption.
    pub protected: Resource,
    pub ideal: Resource,
    /// What it should give back.
    pub excess: Resource,
}

impl Claim {
    /// Whether the queue is far enough above its guarantee to lose anything.
    pub fn is_over(&self, cluster: Scale, rules: &Rules) -> bool {
        cluster.less(multiply(self.guarantee, 1.0 + rules.dead_zone), self.used)
    }
}

pub(super) struct Sharing<'a> {
    pub tree: &'a Tree,
    pub ledger: &'a Ledger,
    pub calculator: Calculator,
    pub pass: Pass,
    /// The most that this round may still take.
    pub budget: Resource,
    /// By [`QueueId`].
    pub claims: &'a mut [Claim],
}

/// The queues that want more, the one furthest below its guarantee first.
struct Needy {
    heap: Heap<(Need, QueueId)>,
    guarantees: Resource,
    /// Whether some queue's guarantee cannot stand for its weight.
    is_lopsided: bool,
}

/// Whether its guarantee is met, its priority, and how much of its guarantee it has been given.
type Need = (bool, Reverse<i32>, f32);

fn by_need((a, _): &(Need, QueueId), (b, _): &(Need, QueueId)) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

impl Sharing<'_> {
    /// Fills in each claim's `ideal` and `excess`, for a partition of this size.
    pub fn run(mut self, total: Resource) {
        self.protect(QueueId::ROOT, self.calculator.scale(total));
        let root = &mut self.claims[QueueId::ROOT.index()];
        root.ideal = root.guarantee;
        for (parent, _) in self.tree.iter() {
            self.share_among_children(parent);
        }
    }

    /// Returns how much of what the queue holds beyond its guarantee can be preempted.
    fn protect(&mut self, id: QueueId, scale: Scale) -> Resource {
        let Claim { used, guarantee, .. } = self.claims[id.index()];
        let extra = scale.max(used - guarantee, Resource::ZERO);
        let exposed = match &self.ledger.queue(id).children[..] {
            [] if self.tree[id].config.is_preemptable => extra,
            children => children.iter().map(|&child| self.protect(child, scale)).sum(),
        };
        self.claims[id.index()].protected = if scale.less(exposed, extra) { extra - exposed } else { Resource::ZERO };
        scale.min(exposed, extra)
    }

    fn share_among_children(&mut self, parent: QueueId) {
        let children = &self.ledger.queue(parent).children;
        let whole = self.claims[parent.index()].ideal;
        let scale = self.calculator.scale(whole);
        let (guaranteed, others): (Vec<QueueId>, Vec<QueueId>) =
            children.iter().partition(|child| scale.is_positive(self.claims[child.index()].guarantee));
        let spare = self.share(parent, &guaranteed, scale, whole, true);
        if scale.is_positive(spare) {
            self.share(parent, &others, scale, spare, false);
        }
        let claims = children.iter().map(|child| &self.claims[child.index()]);
        let over: Resource = claims.filter(|claim| scale.less(claim.ideal, claim.used)).map(|c| c.used - c.ideal).sum();
        let part = if scale.less(self.budget, over) { scale.divide(self.budget, over) } else { 1.0 };
        for child in children {
            let claim = &mut self.claims[child.index()];
            let kept = scale.max(scale.min(claim.used + claim.pending, claim.guarantee), claim.ideal);
            claim.excess =
                if scale.less(kept, claim.used) { multiply(claim.used - kept, part) } else { Resource::ZERO };
        }
    }

    /// Starts each queue at what it uses of its guarantee, then hands out `spare` in rounds to the neediest.
    /// Returns what Hadoop takes to be left, which accounts for only the first of those offers.
    fn share(
        &mut self,
        parent: QueueId,
        queues: &[QueueId],
        scale: Scale,
        mut spare: Resource,
        by_guarantee: bool,
    ) -> Resource {
        let mut needy = Needy { heap: Heap::default(), guarantees: Resource::ZERO, is_lopsided: false };
        for &id in queues {
            let claim = &mut self.claims[id.index()];
            let Claim { used, guarantee, protected, pending, .. } = *claim;
            claim.ideal = if scale.less(guarantee, used) { guarantee.min_each(used) + protected } else { used };
            spare -= claim.ideal;
            if scale.less(claim.ideal, used + pending) {
                self.enqueue(&mut needy, parent, id, scale);
            }
        }
        let (mut neediest, mut left) = (Vec::new(), None);
        while !needy.heap.items().is_empty() && scale.is_positive(spare) {
            let weigh = self.weights(&needy, by_guarantee);
            while let Some(&(need, _)) = needy.heap.items().first()
                && neediest.last().is_none_or(|&(last, _)| last == need)
            {
                neediest.extend(needy.heap.pop(by_need));
            }
            let offered = spare;
            for (_, id) in neediest.drain(..) {
                needy.guarantees -= self.claims[id.index()].guarantee;
                if !self.calculator.any(spare) {
                    continue;
                }
                let [memory, vcores] = weigh(&self.claims[id.index()]).map(f64::from);
                let (memory, vcores) = (offered.memory_mb as f64 * memory, offered.vcores as f64 * vcores);
                let offer = match self.calculator {
                    Calculator::Memory => self.calculator.map(offered, |_| (memory + 0.5) as i64),
                    Calculator::Dominant => Resource::new(memory.ceil() as i64, vcores.ceil() as i64),
                };
                let taken = self.take(id, offer.min_each(spare), scale);
                if scale.is_positive(taken) {
                    self.enqueue(&mut needy, parent, id, scale);
                }
                left.get_or_insert(spare - taken);
                spare = surplus(spare, taken);
            }
        }
        left.unwrap_or(spare)
    }

    fn enqueue(&self, needy: &mut Needy, parent: QueueId, id: QueueId, scale: Scale) {
        let Claim { ideal, guarantee, fraction, .. } = self.claims[id.index()];
        let served = if scale.is_positive(guarantee) { scale.divide(ideal, guarantee) } else { f32::MAX };
        let by_priority = self.tree[parent].config.parent.is_some_and(|parent| parent.orders_by_priority);
        let priority = if by_priority { self.tree[id].config.priority } else { 0 };
        needy.heap.push(((served >= 1.0, Reverse(priority), served), id), by_need);
        needy.guarantees += guarantee;
        needy.is_lopsided |= fraction == 0.0 || !self.calculator.fits(Resource::new(1, 1), guarantee);
    }

    /// Gives a needy queue's part of the spare memory and vcores: by its guarantee where that can be, else by its
    /// fraction of the partition, else an equal one.
    fn weights(&self, needy: &Needy, by_guarantee: bool) -> impl Fn(&Claim) -> [f32; 2] + use<> {
        let amounts = |resource: Resource| [resource.memory_mb, resource.vcores];
        let claims = || needy.heap.items().iter().map(|(_, id)| &self.claims[id.index()]);
        let (totals, equal) = (amounts(needy.guarantees), 1.0 / needy.heap.items().len() as f32);
        let fractions = needy.is_lopsided.then(|| claims().map(|claim| claim.fraction).sum::<f32>());
        let lacks = |kind: usize| claims().any(|claim| amounts(claim.guarantee)[kind] == 0 && claim.fraction != 0.0);
        let by_fraction = [0, 1].map(|kind| fractions.filter(|_| lacks(kind)));
        move |claim| {
            [0, 1].map(|kind| match by_fraction[kind] {
                _ if !by_guarantee || totals[kind] == 0 || fractions == Some(0.0) => equal,
                Some(fractions) => claim.fraction / fractions,
                None => amounts(claim.guarantee)[kind] as f32 / totals[kind] as f32,
            })
        }
    }

    /// Adds what the queue can use of the offer to its ideal, and returns that.
    fn take(&mut self, id: QueueId, offer: Resource, scale: Scale) -> Resource {
        let claim = &mut self.claims[id.index()];
        let demand = claim.used + if self.pass.counts_reserved { claim.pending } else { claim.unreserved };
        let below_maximum = surplus(claim.maximum, claim.ideal);
        let mut taken = below_maximum.min_each(scale.min(offer, demand - claim.ideal));
        if !self.pass.balances && self.ledger.queue(id).children.is_empty() {
            // Nothing is preempted to take a leaf beyond its guarantee.
            taken = scale.min(taken, scale.max(scale.max(claim.used, claim.guarantee) - claim.ideal, Resource::ZERO));
        }
        let taken = taken.max_each(Resource::ZERO).min_each(offer);
        claim.ideal += taken;
        taken
    }
}
