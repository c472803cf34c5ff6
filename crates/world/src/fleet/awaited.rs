//! Why more nodes are still to come, for the explanation of a wait for room.

use yarnsim_model::{Cause, Millis, Partition, Reason, in_seconds, scaling};
use yarnsim_yarn::Ledger;

use super::autoscaler::Autoscaler;
use super::census::{Census, Phase};

/// A large cluster of spot nodes always lacks a few. Fewer than this share explain no wait.
const NOTABLE_PERCENT: u32 = 5;

/// With the setting that governs the wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    Decision(Millis),
    Drain(Millis),
    StartUp(Millis),
    Replacement,
}

impl Awaited {
    pub fn find(partition: Partition, scaler: Option<&Autoscaler>, census: &Census, ledger: &Ledger) -> Option<Self> {
        let count = |phase| census.count_in(partition, phase);
        match scaler {
            Some(it) if count(Phase::Starting) > 0 => Some(Awaited::StartUp(it.policy.startup_delay)),
            Some(it) if it.is_resizing() && it.wants_nodes(ledger) => {
                Some(Awaited::Drain(it.policy.graceful_decommission_timeout))
            }
            Some(it) if count(Phase::Spare) > 0 && it.wants_nodes(ledger) => {
                Some(Awaited::Decision(it.policy.cooldown_period))
            }
            _ => (count(Phase::Reclaimed) * 100 > count(Phase::Up) * NOTABLE_PERCENT).then_some(Awaited::Replacement),
        }
    }

    pub fn reason(self) -> Reason {
        let (detail, key, span) = match self {
            Awaited::Decision(span) => ("the autoscaler had yet to decide", scaling::COOLDOWN, Some(span)),
            Awaited::Drain(span) => (
                "the autoscaler adds no node until those that it removes have drained",
                scaling::DRAIN_TIMEOUT,
                Some(span),
            ),
            Awaited::StartUp(span) => ("new nodes were starting", scaling::STARTUP_DELAY, Some(span)),
            Awaited::Replacement => ("reclaimed spot nodes had yet to be replaced", scaling::REPLACE_AFTER, None),
        };
        Reason::new(Cause::WaitingForNodes, detail).governed_by(key.name, span.map(in_seconds).unwrap_or_default())
    }
}
