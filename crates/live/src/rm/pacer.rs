//! Keeps the clock a little ahead of the slowest daemon, and says when that is slower than was asked for.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use yarnsim_model::{Millis, Time};

use super::Rm;
use super::hosts::Hosts;
use crate::api;
use crate::clock::{self, Clock};

/// Of [`run_clock`].
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
const MEASURING_WINDOW: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

pub struct Pacer {
    clock: Arc<Clock>,
    slack: Millis,
    limit: Time,
    /// The wall time that the clock has given up, in all and since `window_start`.
    lost: Duration,
    lost_in_window: Duration,
    window_start: Instant,
    /// The part of the speed that was achieved in the last window.
    achieved_fraction: f64,
    last_warning: Option<Instant>,
}

impl Pacer {
    pub fn new(clock: Arc<Clock>, heartbeat_interval: Millis) -> Pacer {
        Pacer {
            clock,
            slack: clock::slack(heartbeat_interval),
            limit: Time::ZERO,
            lost: Duration::ZERO,
            lost_in_window: Duration::ZERO,
            window_start: Instant::now(),
            achieved_fraction: 1.0,
            last_warning: None,
        }
    }

    /// No daemon may pass this time.
    pub fn limit(&self) -> Time {
        self.limit
    }

    pub fn lost(&self) -> Duration {
        self.lost
    }

    /// Moves the limit a little beyond `settled`, which every daemon has reached. It stops at `next_due`, the
    /// ResourceManager's own next work, and stays there until the calls that follow from that have been made.
    pub fn extend_limit(&mut self, settled: Time, next_due: Time, hosts: &Hosts) {
        let limit = if self.clock.is_held_at(self.limit) { self.limit } else { (settled + self.slack).min(next_due) };
        let lost = self.clock.extend(limit);
        self.lost += lost;
        self.lost_in_window += lost;
        if limit > self.limit {
            self.limit = limit;
            hosts.tick(self.clock.tick());
        }
    }

    pub fn set_speed(&mut self, speed: f64, hosts: &Hosts) {
        self.clock.set_speed(speed);
        hosts.tick(self.clock.tick());
        self.start_window(1.0);
    }

    pub fn report(&self, now: Time) -> api::Clock {
        let speed = self.clock.speed();
        api::Clock { now_ms: now.0, speed, actual_speed: speed * self.achieved_fraction }
    }

    fn start_window(&mut self, achieved_fraction: f64) {
        self.achieved_fraction = achieved_fraction;
        self.lost_in_window = Duration::ZERO;
        self.window_start = Instant::now();
    }

    fn measure(&mut self) {
        let window = self.window_start.elapsed();
        if window < MEASURING_WINDOW {
            return;
        }
        self.start_window((1.0 - self.lost_in_window.div_duration_f64(window)).max(0.0));
        if self.achieved_fraction < 0.95 && self.last_warning.is_none_or(|at| at.elapsed() > BETWEEN_WARNINGS) {
            self.last_warning = Some(self.window_start);
            let speed = self.clock.speed();
            let actual = speed * self.achieved_fraction;
            tracing::warn!("the machine cannot keep up, so the clock has slowed from speed {speed} to {actual:.2}");
        }
    }
}

pub async fn run_clock(rm: Rm) {
    let (clock, step) = {
        let state = rm.lock();
        (state.pacer.clock.clone(), state.pacer.slack / 2)
    };
    loop {
        let began = Instant::now();
        timeout(LONGEST_SLEEP, clock.run_from(clock.settled(), step)).await.ok();
        rm.act(None, |state| {
            // If this whole process was suspended, that time does not count against its peers.
            state.drop_silent_hosts(began.elapsed().min(2 * LONGEST_SLEEP));
            state.extend_clock_limit();
            state.stall.check(state.now, &state.world, &state.rm, &state.history, &state.agenda, state.stamp);
            state.pacer.measure();
        });
        tokio::task::yield_now().await;
    }
}
