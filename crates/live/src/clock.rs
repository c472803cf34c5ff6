//! A daemon's view of simulated time.
//!
//! The clock follows a target, which is wall time times the speed, and never passes a limit. Work under way keeps a
//! [`ClockGuard`] on the instant that it belongs to. The ResourceManager moves every daemon's limit to a little beyond
//! the earliest guard, so a machine that cannot keep up slows the clock instead of changing the results. What is due
//! at the limit itself waits, which lets the ResourceManager go first in an instant.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until};
use yarnsim_model::{Millis, Time};

use crate::{api, lock};

/// Up to this many sleepers wake one at a time, each when nothing else is under way, exactly as in a replay.
const MAX_SERIAL_SLEEPERS: usize = 1024;
/// More wake together, so that their calls overlap, but only this far ahead of the earliest guard.
const OVERLAP_WINDOW: Millis = 20;
/// And only up to this many guards, since a call under way takes more memory than a node does.
const MAX_GUARDS: usize = 256;

/// How far the clock may run ahead of the slowest daemon.
pub fn slack(heartbeat_interval: Millis) -> Millis {
    (heartbeat_interval / 5).clamp(2, 200)
}

/// Who goes first within one instant, as in a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WakeOrder {
    /// What follows at once from something else, and retries.
    Urgent,
    /// A node's heartbeat after a container has ended. From [`Clock::next_out_of_band`].
    OutOfBand(u64),
    /// From [`Clock::next_timer`].
    Timer(u64),
    Master(u32),
    Node(u32),
}

pub struct Clock {
    state: Mutex<ClockState>,
    changed: Notify,
}

struct ClockState {
    /// The target was `target` at `since`.
    target: f64,
    since: Instant,
    speed: f64,
    limit: Time,
    now: Time,
    /// Each is told apart by an id, as are the sleepers.
    guards: BTreeSet<(Time, u64)>,
    sleepers: BTreeMap<(Time, WakeOrder, u64), oneshot::Sender<ClockGuard>>,
    last_id: u64,
}

/// Keeps the clock from running far past an instant whose work is not done.
pub struct ClockGuard {
    clock: Arc<Clock>,
    at: Time,
    id: u64,
}

impl Clock {
    /// Paused at `now`.
    pub fn new(now: Time) -> Arc<Clock> {
        let state = ClockState {
            target: now.0 as f64,
            since: Instant::now(),
            speed: 0.0,
            limit: now,
            now,
            guards: BTreeSet::new(),
            sleepers: BTreeMap::new(),
            last_id: 0,
        };
        Arc::new(Clock { state: Mutex::new(state), changed: Notify::new() })
    }

    /// Everything due before this has been done.
    pub fn settled(&self) -> Time {
        lock(&self.state).settled()
    }

    /// Whether nothing that was due up to `at` is left. Unlike [`Clock::settled`], this needs no time to pass.
    pub fn has_done(&self, at: Time) -> bool {
        let state = lock(&self.state);
        at < state.first_guard().min(state.first_sleeper())
    }

    pub fn guard(self: &Arc<Self>, at: Time) -> ClockGuard {
        lock(&self.state).guard(self, at)
    }

    /// The order of a timer that is set now: after all those set before it.
    pub fn next_timer(&self) -> WakeOrder {
        WakeOrder::Timer(lock(&self.state).next_id())
    }

    /// The same for a heartbeat out of band.
    pub fn next_out_of_band(&self) -> WakeOrder {
        WakeOrder::OutOfBand(lock(&self.state).next_id())
    }

    /// Whether work is under way at exactly this instant, and none before it.
    pub fn is_held_at(&self, at: Time) -> bool {
        lock(&self.state).first_guard() == at
    }

    /// Waits until `at`, and holds the clock there. Sleepers wake in order of time, then `order`.
    pub fn until(&self, at: Time, order: WakeOrder) -> impl Future<Output = ClockGuard> + use<> {
        let (sender, woken) = oneshot::channel();
        if at != Time::NEVER {
            let mut state = lock(&self.state);
            let key = (at, order, state.next_id());
            state.sleepers.insert(key, sender);
            self.changed.notify_one();
        }
        async move {
            match woken.await {
                Ok(guard) => guard,
                Err(_) => std::future::pending().await,
            }
        }
    }

    /// Wakes sleepers until the clock has settled `step` after `from`, or has moved on to its limit. Only one task may
    /// call this.
    pub async fn run_from(self: &Arc<Self>, from: Time, step: Millis) {
        loop {
            let (woken, has_arrived, next_wakeup) = {
                let mut state = lock(&self.state);
                let goal = (from + step).min(state.limit).max(from + 1);
                (state.take_due(self), state.settled() >= goal, state.next_wakeup(goal))
            };
            for (sleeper, guard) in woken {
                // A sleeper that has stopped waiting drops the guard.
                sleeper.send(guard).ok();
            }
            if has_arrived {
                return;
            }
            match next_wakeup {
                Some(next_wakeup) => {
                    tokio::select! { () = self.changed.notified() => {}, () = sleep_until(next_wakeup) => {} }
                }
                None => self.changed.notified().await,
            }
            // Whoever has just been handed work gets to take its guard first.
            tokio::task::yield_now().await;
        }
    }

    /// What another daemon's clock needs to follow this one.
    pub fn tick(&self) -> api::Tick {
        let state = lock(&self.state);
        api::Tick { target_ms: state.target_now(), speed: state.speed, limit_ms: state.limit.0 }
    }

    pub fn follow(&self, tick: api::Tick) {
        self.change(|state| {
            state.set_target(tick.target_ms, tick.speed);
            state.limit = Time(tick.limit_ms);
        });
    }

    pub fn speed(&self) -> f64 {
        lock(&self.state).speed
    }

    pub fn set_speed(&self, speed: f64) {
        self.change(|state| state.set_target(state.target_now().min(state.limit.0 as f64), speed));
    }

    /// Moves the limit on. The clock makes up for a short delay. Beyond that it gives up wall time, which is returned.
    pub fn extend(&self, limit: Time) -> Duration {
        const CATCH_UP_MS: f64 = 250.0;
        self.change(|state| {
            let (target, furthest) = (state.target_now(), state.limit.0 as f64 + CATCH_UP_MS * state.speed);
            state.limit = state.limit.max(limit);
            if target <= furthest || state.speed == 0.0 {
                return Duration::ZERO;
            }
            state.set_target(furthest, state.speed);
            Duration::from_secs_f64((target - furthest) / state.speed / 1000.0)
        })
    }

    fn change<R>(&self, change: impl FnOnce(&mut ClockState) -> R) -> R {
        self.changed.notify_one();
        change(&mut lock(&self.state))
    }
}

impl ClockState {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn set_target(&mut self, target: f64, speed: f64) {
        self.target = target;
        self.since = Instant::now();
        self.speed = speed;
    }

    fn target_now(&self) -> f64 {
        self.target + self.since.elapsed().as_secs_f64() * 1000.0 * self.speed
    }

    fn now(&mut self) -> Time {
        self.now = self.now.max(Time(self.target_now() as u64).min(self.limit));
        self.now
    }

    fn first_guard(&self) -> Time {
        self.guards.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    fn first_sleeper(&self) -> Time {
        self.sleepers.keys().next().map_or(Time::NEVER, |&(at, ..)| at)
    }

    fn settled(&mut self) -> Time {
        self.now().min(self.first_guard()).min(self.first_sleeper())
    }

    fn guard(&mut self, clock: &Arc<Clock>, at: Time) -> ClockGuard {
        let id = self.next_id();
        self.guards.insert((at, id));
        ClockGuard { clock: clock.clone(), at, id }
    }

    fn may_wake(&self, at: Time) -> bool {
        let may_overlap = self.sleepers.len() > MAX_SERIAL_SLEEPERS && self.guards.len() < MAX_GUARDS;
        self.guards.is_empty() || (may_overlap && at <= self.first_guard() + OVERLAP_WINDOW)
    }

    fn take_due(&mut self, clock: &Arc<Clock>) -> Vec<(oneshot::Sender<ClockGuard>, ClockGuard)> {
        let (now, mut due) = (self.now(), Vec::new());
        while self.first_sleeper() <= now && self.first_sleeper() < self.limit && self.may_wake(self.first_sleeper()) {
            let ((at, ..), sleeper) = self.sleepers.pop_first().expect("a sleeper is due");
            if !sleeper.is_closed() {
                due.push((sleeper, self.guard(clock, at)));
            }
        }
        due
    }

    /// The wall time at which the next sleeper or `goal` falls due. `None` if a guard or the limit is in the way.
    fn next_wakeup(&self, goal: Time) -> Option<Instant> {
        let next = self.first_sleeper().min(goal).max(self.now + 1);
        let waits_for_time = next <= self.limit && (next <= self.first_guard() || self.may_wake(next));
        let wait = Duration::try_from_secs_f64((next.0 as f64 - self.target).max(0.0) / self.speed / 1000.0);
        self.since.checked_add(wait.ok().filter(|_| waits_for_time)?)
    }
}

impl Drop for ClockGuard {
    fn drop(&mut self) {
        self.clock.change(|state| state.guards.remove(&(self.at, self.id)));
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    fn far_behind_target(limit_ms: u64) -> Arc<Clock> {
        let clock = Clock::new(Time::ZERO);
        clock.follow(api::Tick { target_ms: 1e9, speed: 1.0, limit_ms });
        clock
    }

    async fn run_briefly(clock: &Arc<Clock>) {
        timeout(Duration::from_millis(5), clock.run_from(Time::ZERO, Millis::MAX)).await.ok();
    }

    #[tokio::test]
    async fn the_clock_settles_no_further_than_its_limit_or_a_hold() {
        let clock = far_behind_target(500);
        let guard = clock.guard(Time(70));
        assert_eq!(clock.settled(), Time(70));
        drop(guard);
        assert_eq!(clock.settled(), Time(500));
    }

    #[tokio::test]
    async fn a_sleeper_waits_for_earlier_work() {
        let clock = far_behind_target(500);
        let (early, mut late) =
            (clock.until(Time(100), WakeOrder::Urgent), Box::pin(clock.until(Time(300), WakeOrder::Urgent)));
        run_briefly(&clock).await;
        let guard = early.await;
        assert!(timeout(Duration::ZERO, &mut late).await.is_err());
        drop(guard);
        run_briefly(&clock).await;
        assert_eq!(late.await.at, Time(300));
    }

    #[tokio::test]
    async fn few_sleepers_take_turns_and_many_wake_a_window_at_a_time() {
        for (sleepers, apart, awake) in [
            (MAX_SERIAL_SLEEPERS, 1, 1),
            (2 * MAX_SERIAL_SLEEPERS, 1, OVERLAP_WINDOW as usize + 1),
            (2 * MAX_SERIAL_SLEEPERS, 0, MAX_GUARDS),
        ] {
            let clock = far_behind_target(10_000);
            let _asleep: Vec<_> =
                (0..sleepers as u64).map(|at| clock.until(Time(at * apart), WakeOrder::Urgent)).collect();
            run_briefly(&clock).await;
            assert_eq!(lock(&clock.state).guards.len(), awake);
        }
    }

    #[tokio::test]
    async fn a_long_delay_is_given_up_and_not_made_up() {
        let clock = far_behind_target(500);
        assert!(clock.extend(Time(10_000_000)) > Duration::from_secs(999_000));
        assert!(clock.settled() < Time(10_000_000));
    }
}
