//! How long a cluster in which nothing happens may still be about to act.

use yarnsim_model::{ActionKind, Allocations, ConfError, Key, Millis, Settings};
use yarnsim_yarn::capacity::keys as capacity;
use yarnsim_yarn::fair::keys as fair;
use yarnsim_yarn::{ResourceManager, keys as yarn_keys};

use crate::{World, keys};

const YEAR: Millis = 365 * 24 * 3_600_000;
/// For a scheduler that counts missed scheduling opportunities before it relaxes locality.
const HEARTBEATS: u64 = 60;
/// A crash can break a deadlock, so a stall must outlast this many in all, and this many of each node.
const CRASHES: u64 = 200;
const CRASHES_PER_NODE: u64 = 10;

/// The longest that the scheduler may take to grant or preempt a container, before or after any planned refresh.
pub fn scheduling(World { scenario, .. }: &World, rm: &ResourceManager) -> Millis {
    let refreshed = scenario.actions.iter().filter_map(|action| {
        let ActionKind::RefreshQueues(changes) = &action.kind else { return None };
        let settings = Settings::new([&*scenario.site, &scenario.overrides, &changes.hadoop]);
        Some(scheduling_under(&settings, changes.allocations.as_ref().unwrap_or(&scenario.allocations), rm))
    });
    refreshed.fold(scheduling_under(&scenario.cluster_settings(), &scenario.allocations, rm), Millis::max)
}

fn scheduling_under(settings: &Settings, allocations: &Allocations, rm: &ResourceManager) -> Millis {
    // A bad value has been refused if the scheduler reads it.
    let read = |key: &Key| settings.get::<Millis>(key).unwrap_or(0);
    let is_on = |key: &Key| settings.get::<bool>(key).unwrap_or(false);
    // It takes Fair one update to see an ask, one to find it starved, and one to act on a kill.
    let mut delays = vec![HEARTBEATS * rm.heartbeat_interval(), read(&fair::UPDATE_INTERVAL).saturating_mul(3)];
    if is_on(&fair::PREEMPTION) {
        let queues = allocations.queues.iter().map(|queue| &queue.settings).chain([&allocations.defaults]);
        let timeouts = queues.flat_map(|queue| [queue.min_share_timeout, queue.fair_share_timeout]).flatten();
        delays.extend(timeouts.filter(|&timeout| timeout < YEAR).max());
        delays.extend([read(&fair::WAIT_BEFORE_KILL), read(&fair::WAIT_BEFORE_NEXT_CHECK)]);
    }
    if is_on(&capacity::MONITORS) {
        delays.extend([read(&capacity::PREEMPTION_INTERVAL).saturating_mul(2), read(&capacity::KILL_WAIT)]);
        delays.extend(is_on(&capacity::BALANCE).then(|| read(&capacity::BALANCE_KILL_WAIT)));
    }
    // A longer delay is a way to write "never".
    delays.into_iter().filter(|&delay| delay < YEAR).sum()
}

/// The longest that the ResourceManager takes to give up on a silent node or master, or on an unused container.
pub fn expiry(settings: &Settings) -> Result<Millis, ConfError> {
    let [node, master, container] =
        [yarn_keys::NODE_EXPIRY, yarn_keys::MASTER_EXPIRY, yarn_keys::CONTAINER_EXPIRY].map(|key| settings.get(&key));
    let longest = Millis::max(node?, master?).max(container?).min(YEAR);
    Ok(longest + longest.div_ceil(3))
}

/// The mean time from one random crash of a node to its next; zero if there are none.
pub fn crash_interval(settings: &Settings) -> Result<Millis, ConfError> {
    let (uptime, repair): (Millis, Millis) = (settings.get(&keys::NODE_UPTIME)?, settings.get(&keys::NODE_REPAIR)?);
    Ok(if uptime == 0 { 0 } else { uptime.saturating_add(repair) })
}

/// How long random crashes get to free a cluster.
pub fn crashes(crash_interval: Millis, nodes: usize) -> Millis {
    let of_each_node = CRASHES_PER_NODE.max(CRASHES / nodes.max(1) as u64);
    crash_interval.saturating_mul(of_each_node).min(100 * YEAR)
}
