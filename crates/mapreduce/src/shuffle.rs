//! When reduces have the maps' outputs, and when they give up fetching them, as in `ShuffleSchedulerImpl`.
//!
//! A reduce copies outputs in the order of their arrival, at a steady rate. So its state is a position in one list
//! that all reduces share, and a job's shuffle costs the sum of its maps and reduces, not their product.

use yarnsim_model::{ConfError, LocationMap, Millis, NodeId, Settings, Time, nearest_instant};

use crate::attempt::TaskAttempt;
use crate::cost::Demand;
use crate::demand::Demands;
use crate::keys::*;
use crate::task::{MapOutput, Tasks};

/// How often a reduce asks the master for finished maps.
const POLL: Millis = 1000;
/// How many of the arrivals are examined for a backlog.
const SAMPLES: usize = 32;

#[derive(Clone, Debug)]
pub struct FetchRules {
    pub connect_timeout: Millis,
    longest_pause: Millis,
    notifications: u32,
    fraction: f32,
}

/// A dead node whose outputs the master still counts on.
#[derive(Debug)]
struct Unreachable {
    node: NodeId,
    outputs: u32,
    notifications: u32,
}

#[derive(Debug)]
pub struct Shuffle {
    /// Maps that have never ended.
    awaited: u32,
    /// Maps whose output is gone and has not been made again.
    lost: u32,
    last_arrival: Time,
    unreachable: Vec<Unreachable>,
    /// The map output on each node and on all of them, worked out when a reduce first needs it.
    bytes_by_node: Option<(LocationMap<u64>, u64)>,
    /// Running reduces that have not finished their shuffle.
    pub shuffling: u32,
}

impl FetchRules {
    pub fn read(settings: &Settings) -> Result<FetchRules, ConfError> {
        Ok(FetchRules {
            connect_timeout: settings.get::<u32>(&CONNECT_TIMEOUT)?.into(),
            longest_pause: settings.get(&MAX_FETCH_DELAY)?,
            notifications: settings.get(&FETCH_NOTICES)?,
            fraction: settings.get(&FETCH_FRACTION)?,
        })
    }

    /// How long a host is left alone after this many failures.
    pub fn pause(&self, failures: u16) -> Millis {
        self.longest_pause.min((10_000.0 * libm::pow(1.3, failures.into())) as Millis)
    }
}

impl Shuffle {
    pub fn new(maps: u32) -> Shuffle {
        let last_arrival = Time::ZERO;
        Shuffle { awaited: maps, lost: 0, last_arrival, unreachable: Vec::new(), bytes_by_node: None, shuffling: 0 }
    }

    /// A map has ended for good. Returns whether that was the last that some reduce may have been waiting for.
    #[inline]
    pub fn map_finished(&mut self, output: &mut MapOutput, now: Time) -> bool {
        let waiting = match std::mem::replace(output, MapOutput::Available) {
            MapOutput::Awaited => &mut self.awaited,
            MapOutput::Lost => &mut self.lost,
            MapOutput::Available => return false,
        };
        *waiting -= 1;
        self.last_arrival = now;
        let was_last = *waiting == 0;
        if was_last {
            self.bytes_by_node = None;
        }
        was_last
    }

    /// Returns whether the output was there to lose.
    pub fn lose(&mut self, output: &mut MapOutput) -> bool {
        let was_there = std::mem::replace(output, MapOutput::Lost) == MapOutput::Available;
        self.lost += u32::from(was_there);
        was_there
    }

    pub fn awaits_maps(&self) -> bool {
        self.awaited > 0
    }

    pub fn has_losses(&self) -> bool {
        self.lost > 0
    }

    pub fn last_arrival(&self) -> Time {
        self.last_arrival
    }

    pub fn has_unreachable(&self) -> bool {
        !self.unreachable.is_empty()
    }

    pub fn add_unreachable(&mut self, node: NodeId, outputs: u32) {
        self.unreachable.push(Unreachable { node, outputs, notifications: 0 });
    }

    /// The master no longer counts on this node.
    pub fn forget_node(&mut self, node: NodeId) {
        self.unreachable.retain(|unreachable| unreachable.node != node);
    }

    /// A reduce tells the master of its failed fetches. Returns the nodes whose maps the master now fails.
    pub fn notify(&mut self, rules: &FetchRules) -> Vec<NodeId> {
        let enough = |notifications: u32| {
            notifications >= rules.notifications && notifications as f32 / self.shuffling as f32 >= rules.fraction
        };
        self.unreachable.iter_mut().for_each(|unreachable| unreachable.notifications += 1);
        self.unreachable.iter().filter(|each| enough(each.notifications)).map(|each| each.node).collect()
    }

    /// Whether a reduce fails itself after so many rounds of failed fetches, as `ShuffleSchedulerImpl` decides for
    /// one that has stalled.
    pub fn gives_up(&self, rounds: u16, maps: u32) -> bool {
        const OUTPUTS_PER_REQUEST: u32 = 20;
        let failing: u32 = self.unreachable.iter().map(|each| each.outputs.min(OUTPUTS_PER_REQUEST)).sum();
        let remaining = self.awaited + self.lost;
        let is_widespread = failing >= maps.min(5) || failing == remaining;
        let is_unhealthy = u64::from(failing) * u64::from(rounds) >= u64::from(maps - remaining);
        failing > 0 && (u32::from(rounds) >= (maps / 10).max(30) || is_widespread && is_unhealthy)
    }

    /// When a reduce that waits for nothing more has copied its last output.
    pub fn end(&self, reduce: &TaskAttempt, demand: &Demand, maps: &Tasks) -> Time {
        let (up, copy_ms) = (reduce.curve.startup_end, reduce.copy_ms(demand));
        let unhindered = up + nearest_instant(copy_ms).0;
        if let Some(tail_ms) = demand.tail_ms {
            return unhindered.max(self.last_arrival + nearest_instant(tail_ms * reduce.total_slowdown()).0);
        }
        let polled = |at: Time| up + (at - up).next_multiple_of(POLL);
        let (arrivals, total) = (&maps.successes, maps.total() as usize);
        let backlogs = (1..=arrivals.len().min(total)).step_by(arrivals.len().div_ceil(SAMPLES).max(1));
        let mut end = unhindered.max(polled(self.last_arrival));
        for backlog in backlogs {
            let heard = polled(arrivals[arrivals.len() - backlog].at);
            // From an arrival this early, and so from any earlier one, there was time to copy everything.
            if heard + (unhindered - up) <= end {
                break;
            }
            end = end.max(heard + nearest_instant(copy_ms * backlog as f64 / total as f64).0);
        }
        end
    }

    /// The share of the map output that a reduce on `node` copies without using the network.
    pub fn local_share(&mut self, node: NodeId, maps: &Tasks, demands: &Demands) -> f64 {
        if self.awaits_maps() {
            return 0.0;
        }
        let (by_node, total) = self.bytes_by_node.get_or_insert_with(|| {
            let (mut by_node, mut total) = (LocationMap::default(), 0u64);
            for success in maps.valid_successes() {
                let bytes = demands.of(success.task).flow.shuffle.min(u64::MAX - total);
                *by_node.get_or_insert_with(success.node.index(), || 0) += bytes;
                total += bytes;
            }
            (by_node, total)
        });
        by_node.get(node.index()).map_or(0.0, |&bytes| bytes as f64 / (*total).max(1) as f64)
    }
}

/// How many of the maps' successes a reduce had copied at some time.
pub fn copied(reduce: &TaskAttempt, demand: &Demand, maps: &Tasks, at: Time) -> f64 {
    let known =
        maps.successes.partition_point(|success| success.at + POLL <= at || success.at <= reduce.curve.startup_end);
    let time_for = (at - reduce.curve.startup_end) as f64 / reduce.copy_ms(demand).max(1.0) * f64::from(maps.total());
    time_for.min(known as f64)
}
