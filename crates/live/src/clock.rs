//! A daemon's view of simulated time.
//!
//! The clock follows a target, which is wall time times the speed, and never passes a limit. Work under way keeps a
//! [`Hold`] on the instant that it belongs to. The ResourceManager moves every daemon's limit to a little beyond the
//! earliest hold, so a machine that cannot keep up slows the clock instead of stretching the results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until};
use yarnsim_model::{Millis, Time};

use crate::{api, lock};

/// Up to this many sleepers wake one at a time, each when nothing else is under way, exactly as in a replay.
const FEW: usize = 1024;
/// More wake together, so that their calls overlap, but only this far ahead of the earliest hold.
const WINDOW: Millis = 20;
/// And only up to this many holds, since a call under way takes more memory than a node does.
const MOST_HOLDS: usize = 256;

/// How far the clock may run ahead of the slowest daemon.
pub fn slack(heartbeat_interval: Millis) -> Millis {
    (heartbeat_interval / 5).clamp(2, 200)
}

/// Who goes first within one instant, as in a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// What follows at once from something else, and retries.
    Urgent,
    /// From [`Clock::next_timer`].
    Timer(u64),
    Master(u32),
    Node(u32),
}

pub struct Clock {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    /// The target was `target` at `since`.
    target: f64,
    since: Instant,
    speed: f64,
    limit: Time,
    now: Time,
    /// Each is told apart by a ticket, as are the sleepers.
    holds: BTreeSet<(Time, u64)>,
    sleepers: BTreeMap<(Time, Rank, u64), oneshot::Sender<Hold>>,
    tickets: u64,
}

/// Keeps the clock from running far past an instant whose work is not done.
pub struct Hold {
    clock: Arc<Clock>,
    at: Time,
    ticket: u64,
}

impl Clock {
    /// Paused at `now`.
    pub fn new(now: Time) -> Arc<Clock> {
        let (holds, sleepers) = Default::default();
        let (target, since) = (now.0 as f64, Instant::now());
        let state = State { target, since, speed: 0.0, limit: now, now, holds, sleepers, tickets: 0 };
        Arc::new(Clock { state: Mutex::new(state), changed: Notify::new() })
    }

    /// Everything due before this has been done.
    pub fn settled(&self) -> Time {
        lock(&self.state).settled()
    }

    /// Whether nothing that was due up to `at` is left. Unlike [`Clock::settled`], this needs no time to pass.
    pub fn has_done(&self, at: Time) -> bool {
        let state = lock(&self.state);
        at < state.first_hold().min(state.first_sleeper())
    }

    pub fn hold(self: &Arc<Self>, at: Time) -> Hold {
        lock(&self.state).hold(self, at)
    }

    /// The rank of a timer that is set now: after all those set before it.
    pub fn next_timer(&self) -> Rank {
        Rank::Timer(lock(&self.state).ticket())
    }

    /// Waits until `at`, and holds the clock there. Sleepers wake in order of time, then rank.
    pub fn until(&self, at: Time, rank: Rank) -> impl Future<Output = Hold> + use<> {
        let (sender, woken) = oneshot::channel();
        if at != Time::NEVER {
            let mut state = lock(&self.state);
            let key = (at, rank, state.ticket());
            state.sleepers.insert(key, sender);
            self.changed.notify_one();
        }
        async move {
            match woken.await {
                Ok(hold) => hold,
                Err(_) => std::future::pending().await,
            }
        }
    }

    /// Wakes sleepers until the clock has settled at `goal`. Only one task may call this.
    pub async fn run_until(self: &Arc<Self>, goal: Time) {
        loop {
            let (woken, settled, alarm) = {
                let mut state = lock(&self.state);
                (state.take_due(self), state.settled(), state.alarm(goal))
            };
            for (sleeper, hold) in woken {
                // A sleeper that has lost interest lets the hold go.
                sleeper.send(hold).ok();
            }
            if settled >= goal {
                return;
            }
            match alarm {
                Some(alarm) => tokio::select! { () = self.changed.notified() => {}, () = sleep_until(alarm) => {} },
                None => self.changed.notified().await,
            }
            // Whoever has just been handed work gets to take its hold first.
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
            state.aim(tick.target_ms, tick.speed);
            state.limit = Time(tick.limit_ms);
        });
    }

    pub fn speed(&self) -> f64 {
        lock(&self.state).speed
    }

    pub fn set_speed(&self, speed: f64) {
        self.change(|state| state.aim(state.target_now().min(state.limit.0 as f64), speed));
    }

    /// Moves the limit on. The clock makes up for a short delay; beyond that it gives up wall time, and returns how much.
    pub fn extend(&self, limit: Time) -> Duration {
        const CATCH_UP_MS: f64 = 250.0;
        self.change(|state| {
            let (target, furthest) = (state.target_now(), state.limit.0 as f64 + CATCH_UP_MS * state.speed);
            state.limit = state.limit.max(limit);
            if target <= furthest || state.speed == 0.0 {
                return Duration::ZERO;
            }
            state.aim(furthest, state.speed);
            Duration::from_secs_f64((target - furthest) / state.speed / 1000.0)
        })
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        self.changed.notify_one();
        change(&mut lock(&self.state))
    }
}

impl State {
    fn ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    fn aim(&mut self, target: f64, speed: f64) {
        (self.target, self.since, self.speed) = (target, Instant::now(), speed);
    }

    fn target_now(&self) -> f64 {
        self.target + self.since.elapsed().as_secs_f64() * 1000.0 * self.speed
    }

    fn now(&mut self) -> Time {
        self.now = self.now.max(Time(self.target_now() as u64).min(self.limit));
        self.now
    }

    fn first_hold(&self) -> Time {
        self.holds.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    fn first_sleeper(&self) -> Time {
        self.sleepers.keys().next().map_or(Time::NEVER, |&(at, ..)| at)
    }

    fn settled(&mut self) -> Time {
        self.now().min(self.first_hold()).min(self.first_sleeper())
    }

    fn hold(&mut self, clock: &Arc<Clock>, at: Time) -> Hold {
        let ticket = self.ticket();
        self.holds.insert((at, ticket));
        Hold { clock: clock.clone(), at, ticket }
    }

    fn may_wake(&self, at: Time) -> bool {
        let may_overlap = self.sleepers.len() > FEW && self.holds.len() < MOST_HOLDS;
        self.holds.is_empty() || (may_overlap && at <= self.first_hold() + WINDOW)
    }

    fn take_due(&mut self, clock: &Arc<Clock>) -> Vec<(oneshot::Sender<Hold>, Hold)> {
        let (now, mut due) = (self.now(), Vec::new());
        while self.first_sleeper() <= now && self.may_wake(self.first_sleeper()) {
            let ((at, ..), sleeper) = self.sleepers.pop_first().expect("a sleeper is due");
            if !sleeper.is_closed() {
                due.push((sleeper, self.hold(clock, at)));
            }
        }
        due
    }

    /// When the mere passing of time next matters.
    fn alarm(&self, goal: Time) -> Option<Instant> {
        let next = self.first_sleeper().min(goal).max(self.now + 1);
        let waits_for_time = next <= self.limit && (next <= self.first_hold() || self.may_wake(next));
        let wait = Duration::try_from_secs_f64((next.0 as f64 - self.target).max(0.0) / self.speed / 1000.0);
        self.since.checked_add(wait.ok().filter(|_| waits_for_time)?)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.clock.change(|state| state.holds.remove(&(self.at, self.ticket)));
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    fn racing(limit_ms: u64) -> Arc<Clock> {
        let clock = Clock::new(Time::ZERO);
        clock.follow(api::Tick { target_ms: 1e9, speed: 1.0, limit_ms });
        clock
    }

    async fn run_briefly(clock: &Arc<Clock>) {
        timeout(Duration::from_millis(5), clock.run_until(Time::NEVER)).await.ok();
    }

    #[tokio::test]
    async fn the_clock_settles_no_further_than_its_limit_or_a_hold() {
        let clock = racing(500);
        let hold = clock.hold(Time(70));
        assert_eq!(clock.settled(), Time(70));
        drop(hold);
        assert_eq!(clock.settled(), Time(500));
    }

    #[tokio::test]
    async fn a_sleeper_waits_for_earlier_work() {
        let clock = racing(500);
        let (early, mut late) = (clock.until(Time(100), Rank::Urgent), Box::pin(clock.until(Time(300), Rank::Urgent)));
        run_briefly(&clock).await;
        let hold = early.await;
        assert!(timeout(Duration::ZERO, &mut late).await.is_err());
        drop(hold);
        run_briefly(&clock).await;
        assert_eq!(late.await.at, Time(300));
    }

    #[tokio::test]
    async fn few_sleepers_take_turns_and_many_wake_a_window_at_a_time() {
        for (sleepers, apart, awake) in [(FEW, 1, 1), (2 * FEW, 1, WINDOW as usize + 1), (2 * FEW, 0, MOST_HOLDS)] {
            let clock = racing(10_000);
            let _asleep: Vec<_> = (0..sleepers as u64).map(|at| clock.until(Time(at * apart), Rank::Urgent)).collect();
            run_briefly(&clock).await;
            assert_eq!(lock(&clock.state).holds.len(), awake);
        }
    }

    #[tokio::test]
    async fn a_long_delay_is_given_up_and_not_made_up() {
        let clock = racing(500);
        assert!(clock.extend(Time(10_000_000)) > Duration::from_secs(999_000));
        assert!(clock.settled() < Time(10_000_000));
    }
}
