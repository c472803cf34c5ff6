//! Decides how many nodes each group should have, by the rules of Dataproc's `AutoscalingPolicy`.
//!
//! The means are exact sums over time, not samples. While they cannot lead to a resize, no decision is scheduled.

use std::collections::BTreeSet;

use yarnsim_model::scaling::{Autoscaling, ScaledGroup, ScalingPolicy};
use yarnsim_model::{NodeId, Partition, Resource, ResourceType, Time};
use yarnsim_yarn::ledger::QueueId;
use yarnsim_yarn::{Ledger, ResourceManager};

use super::census::Census;
use crate::World;

/// By [`ResourceType`].
type Amounts = [f64; ResourceType::COUNT];

/// Keeps a product such as 0.1 x 30 from being rounded up to 4.
const TOLERANCE: f64 = 1e-9;

pub struct Autoscaler {
    pub policy: ScalingPolicy,
    pub groups: Vec<ScaledGroup>,
    pub partition: Partition,
    /// The groups' mean node, with 0 for a resource that the scheduler does not count.
    worker: Amounts,
    state: State,
    period_start: Time,
    /// What is pending less what is available, and since when.
    shortfall: Resource,
    since: Time,
    /// The shortfall over time, from `period_start` to `since`.
    sum: Amounts,
}

#[derive(PartialEq)]
enum State {
    Measuring,
    /// Periods go by, and none can end in a resize until something changes.
    Content,
    /// With the nodes that have yet to join or leave.
    Resizing(BTreeSet<NodeId>),
}

impl Autoscaler {
    pub fn new(Autoscaling { policy, groups }: &Autoscaling, world: &World, rm: &ResourceManager) -> Autoscaler {
        let has_weights = groups.iter().any(|group| group.weight > 0);
        let weight = |group: &ScaledGroup| if has_weights { f64::from(group.weight) } else { 1.0 };
        let mean = |resource: ResourceType| {
            let amount =
                |group: &ScaledGroup| world.scenario.nodes[group.ids.start as usize].capacity.get(resource) as f64;
            let counts = resource == ResourceType::Memory || rm.scheduler().counts_cpu();
            let total: f64 = groups.iter().filter(|_| counts).map(|group| weight(group) * amount(group)).sum();
            total / groups.iter().map(weight).sum::<f64>()
        };
        Autoscaler {
            policy: *policy,
            groups: groups.clone(),
            partition: world.partition(NodeId(groups[0].ids.start)),
            worker: ResourceType::ALL.map(mean),
            state: State::Measuring,
            period_start: Time::ZERO,
            shortfall: Resource::ZERO,
            since: Time::ZERO,
            sum: Amounts::default(),
        }
    }

    /// When to call [`Autoscaler::decide`].
    pub fn next_time(&self) -> Time {
        if self.state == State::Measuring { self.period_start + self.policy.cooldown_period } else { Time::NEVER }
    }

    pub fn is_content(&self) -> bool {
        self.state == State::Content
    }

    pub fn is_resizing(&self) -> bool {
        matches!(self.state, State::Resizing(_))
    }

    pub fn awaits(&self, node: NodeId) -> bool {
        matches!(&self.state, State::Resizing(nodes) if nodes.contains(&node))
    }

    /// Whether it would add nodes, its bounds aside, if things stayed as they are for a period.
    pub fn wants_nodes(&self, ledger: &Ledger) -> bool {
        self.change(self.present_shortfall(), ledger) > 0
    }

    /// Takes in the ledger as it is from `now` on, and returns whether the shortfall has changed.
    #[inline]
    pub fn observe(&mut self, now: Time, ledger: &Ledger) -> bool {
        let usage = ledger.queue(QueueId::ROOT).usage(self.partition);
        let shortfall = usage.pending + usage.allocated - ledger.partition_total(self.partition);
        if shortfall == self.shortfall {
            return false;
        }
        self.wake(now);
        self.add_up_to(now);
        self.shortfall = shortfall;
        true
    }

    /// The node has come, gone or begun to drain. `is_settled` is false while it is on its way.
    pub fn on_node_changed(&mut self, now: Time, node: NodeId, is_settled: bool) {
        self.wake(now);
        if let State::Resizing(nodes) = &mut self.state
            && is_settled
            && nodes.remove(&node)
            && nodes.is_empty()
        {
            self.begin_period(now);
        }
    }

    /// Ends the period. Returns how many nodes each group is to gain or lose, for [`Autoscaler::await_nodes`].
    pub fn decide(&mut self, now: Time, census: &Census, ledger: &Ledger) -> Vec<i64> {
        self.add_up_to(now);
        let mean = self.sum.map(|sum| sum / (now - self.period_start) as f64);
        let members = |group: &ScaledGroup| group.nodes().filter(|&node| census.phase(node).is_member()).count();
        let sizes = Vec::from_iter(self.groups.iter().map(|group| members(group) as u32));
        let targets = |shortfall| divide(&self.groups, &sizes, self.change(shortfall, ledger));
        let (targets, is_content) = (targets(mean), targets(self.present_shortfall()) == sizes);
        self.begin_period(now);
        if is_content {
            self.state = State::Content;
        }
        targets.into_iter().zip(sizes).map(|(target, size)| i64::from(target) - i64::from(size)).collect()
    }

    /// The next period begins once these have all joined or left.
    pub fn await_nodes(&mut self, nodes: BTreeSet<NodeId>) {
        if !nodes.is_empty() {
            self.state = State::Resizing(nodes);
        }
    }

    /// How many nodes to add for this shortfall, or to remove.
    fn change(&self, shortfall: Amounts, ledger: &Ledger) -> i64 {
        let counted = shortfall.into_iter().zip(self.worker).filter(|&(_, worker)| worker > 0.0);
        let exact = counted.map(|(amount, worker)| amount / worker).fold(f64::MIN, f64::max);
        let policy = &self.policy;
        let (change, fraction) = match exact > 0.0 {
            true => ((exact * policy.scale_up_factor - TOLERANCE).ceil(), policy.scale_up_min_worker_fraction),
            false => ((exact * policy.scale_down_factor - TOLERANCE).trunc(), policy.scale_down_min_worker_fraction),
        };
        let least = fraction * f64::from(ledger.partition_node_count(self.partition));
        if change.abs() + TOLERANCE < least { 0 } else { change as i64 }
    }

    fn present_shortfall(&self) -> Amounts {
        ResourceType::ALL.map(|kind| self.shortfall.get(kind) as f64)
    }

    fn add_up_to(&mut self, now: Time) {
        let (span, shortfall) = ((now - std::mem::replace(&mut self.since, now)) as f64, self.present_shortfall());
        self.sum.iter_mut().zip(shortfall).for_each(|(sum, amount)| *sum += amount * span);
    }

    /// Goes on in the period that it would be in if it had made every decision.
    fn wake(&mut self, now: Time) {
        if self.is_content() {
            self.begin_period(Time(now.0 - (now - self.period_start) % self.policy.cooldown_period));
        }
    }

    fn begin_period(&mut self, at: Time) {
        (self.state, self.period_start, self.since, self.sum) = (State::Measuring, at, at, Amounts::default());
    }
}

/// The groups' sizes after a change by so many nodes, each of which goes where it best keeps to the weights. A group
/// without weight grows last and shrinks first.
fn divide(groups: &[ScaledGroup], sizes: &[u32], change: i64) -> Vec<u32> {
    let total = |sizes: &[u32]| sizes.iter().map(|&size| i64::from(size)).sum::<i64>();
    let mut targets = Vec::from_iter(groups.iter().zip(sizes).map(|(group, &size)| size.max(group.min)));
    // Nodes that make up a minimum count as growth, but no others leave for them.
    let left = if change > 0 { (change + total(sizes) - total(&targets)).max(0) } else { change };
    for _ in 0..left.unsigned_abs() {
        let fullness =
            |&group: &usize| (f64::from(targets[group]) + 0.5 * left.signum() as f64) / f64::from(groups[group].weight);
        let by_fullness = |a: &usize, b: &usize| fullness(a).total_cmp(&fullness(b));
        let chosen = match left > 0 {
            true => (0..groups.len()).filter(|&it| (targets[it] as usize) < groups[it].ids.len()).min_by(by_fullness),
            false => (0..groups.len()).filter(|&it| targets[it] > groups[it].min).max_by(by_fullness),
        };
        let Some(group) = chosen else { break };
        targets[group] = targets[group].saturating_add_signed(left.signum() as i32);
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_divided_by_weight_within_the_bounds() {
        let groups = |weights: [u32; 2]| {
            [
                ScaledGroup { ids: 0..10, min: 2, weight: weights[0] },
                ScaledGroup { ids: 10..40, min: 0, weight: weights[1] },
            ]
        };
        assert_eq!(divide(&groups([1, 3]), &[2, 0], 14), [4, 12]);
        assert_eq!(divide(&groups([1, 1]), &[2, 0], 28), [10, 20]);
        assert_eq!(divide(&groups([1, 0]), &[2, 0], 10), [10, 2]);
        assert_eq!(divide(&groups([1, 0]), &[10, 2], -3), [9, 0]);
        assert_eq!(divide(&groups([1, 3]), &[4, 12], i64::MIN), [2, 0]);
        assert_eq!(divide(&groups([1, 3]), &[0, 12], 1), [2, 12]);
    }
}
