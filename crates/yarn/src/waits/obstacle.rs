//! Finds what keeps an application from its next container.
//!
//! The ledger shows whether there is room for it. If there is, only the scheduler can say what became of that room.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, Cause, Partition, Reason};

use super::room::Room;
use crate::Scheduler;
use crate::ledger::Ledger;

/// Why a partition is to get more nodes, if it is.
pub(super) type AwaitedNodes = FxHashMap<Partition, Option<Reason>>;

/// An application that asks for a container.
#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub app: AppId,
    pub is_first_in_line: bool,
    /// Every node has sent a heartbeat since it began to ask, so heartbeats no longer explain its wait.
    pub has_waited_a_round: bool,
}

/// `None` if there is room that the scheduler has neither given to it nor refused it.
pub(super) fn find(
    ledger: &Ledger,
    scheduler: &dyn Scheduler,
    awaited: &AwaitedNodes,
    waiter: Waiter,
) -> Option<Reason> {
    let room = Room::new(ledger, scheduler, waiter.app);
    let (found, partition) = (on_present_nodes(ledger, scheduler, &room, waiter)?, room.asks.partition);
    Some(match awaited.get(&partition) {
        Some(Some(nodes)) if is_shortage(found.cause) || ledger.partition_node_count(partition) == 0 => {
            Reason { detail: format!("{}; {}", found.detail, nodes.detail), ..nodes.clone() }
        }
        _ => found,
    })
}

/// Whether the cause is that the nodes have no room.
pub(super) fn is_shortage(cause: Cause) -> bool {
    matches!(cause, Cause::ClusterFull | Cause::AmsHoldCluster | Cause::BehindOtherJobs | Cause::NoNodeFits)
}

fn on_present_nodes(ledger: &Ledger, scheduler: &dyn Scheduler, room: &Room, waiter: Waiter) -> Option<Reason> {
    let refusal = scheduler.diagnostics().obstacle(ledger, waiter.app, room.asks.key);
    let cause = refusal.as_ref().map(|reason| reason.cause);
    if cause == Some(Cause::RunningAppLimit) {
        return refusal;
    }
    // This comes before the AM limit, which is 0 where there are no nodes.
    if let Some(reason) = room.why_no_node_is_suitable() {
        return Some(reason);
    }
    if matches!(cause, Some(Cause::AmLimit | Cause::NodeLabel)) {
        return refusal;
    }
    if room.open_nodes().next().is_none() {
        return Some(room.why_closed(waiter.is_first_in_line));
    }
    let is_limit = !matches!(cause, None | Some(Cause::Heartbeats | Cause::LocalityDelay | Cause::HeartbeatCap));
    if is_limit {
        refusal
    } else if !waiter.has_waited_a_round {
        let is_its_own = cause != Some(Cause::HeartbeatCap);
        Some(refusal.filter(|_| is_its_own).unwrap_or_else(|| Reason::new(Cause::Heartbeats, "")))
    } else if ledger.has_granted_recently() && !room.is_ample() {
        // A full cluster always has a little room, between one container and the next.
        Some(room.shortage(waiter.is_first_in_line))
    } else {
        refusal.or_else(|| {
            let other = ledger.recent_reserver().filter(|other| other.attempt.app != waiter.app)?;
            Some(Reason::new(Cause::BehindLargerAsk, format!("heartbeats went to reserving nodes for {other}")))
        })
    }
}
