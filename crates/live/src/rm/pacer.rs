//! Keeps the clock a little ahead of the slowest daemon, and says when that is slower than was asked for.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use yarnsim_model::{Millis, Time};

use super::{Rm, State};
use crate::{api, clock};

/// The longest that the timekeeper sleeps.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
const MEASURING_WINDOW: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

pub struct Pacer {
    slack: Millis,
    pub limit: Time,
    /// The wall time that the clock has given up, in all and since `window_start`.
    pub lost: Duration,
    lost_in_window: Duration,
    window_start: Instant,
    /// The part of the speed that was held up to then.
    achieved_fraction: f64,
    last_warning: Option<Instant>,
}

impl Pacer {
    pub fn new(heartbeat_interval: Millis) -> Pacer {
        let (slack, (limit, lost, lost_in_window, last_warning)) =
            (clock::slack(heartbeat_interval), Default::default());
        Pacer { slack, limit, lost, lost_in_window, window_start: Instant::now(), achieved_fraction: 1.0, last_warning }
    }

    fn measure(&mut self, speed: f64) {
        if self.window_start.elapsed() < MEASURING_WINDOW {
            return;
        }
        let lost = std::mem::take(&mut self.lost_in_window);
        self.achieved_fraction = (1.0 - lost.div_duration_f64(self.window_start.elapsed())).max(0.0);
        self.window_start = Instant::now();
        if self.achieved_fraction < 0.95
            && self.last_warning.is_none_or(|last_warning| last_warning.elapsed() > BETWEEN_WARNINGS)
        {
            self.last_warning = Some(self.window_start);
            let actual = speed * self.achieved_fraction;
            tracing::warn!("the machine cannot keep up, so the clock has slowed from speed {speed} to {actual:.2}");
        }
    }
}

pub async fn run_clock(rm: Rm) {
    let (clock, step) = {
        let state = rm.lock();
        (state.daemon.clock.clone(), state.pacer.slack / 2)
    };
    loop {
        let began = Instant::now();
        timeout(LONGEST_SLEEP, clock.run_until(clock.settled() + step)).await.ok();
        rm.act(None, |state| {
            // If this whole process stood still, that is no silence of its peers.
            state.drop_silent_hosts(began.elapsed().min(2 * LONGEST_SLEEP));
            state.extend_clock_limit();
            state.check_for_stall();
            state.pacer.measure(clock.speed());
        });
        tokio::task::yield_now().await;
    }
}

impl State {
    pub fn extend_clock_limit(&mut self) {
        let settled = self.daemon.clock.settled().min(self.hosts.settled());
        self.advance(settled);
        let limit = settled + self.pacer.slack;
        let lost = self.daemon.clock.extend(limit);
        self.pacer.lost += lost;
        self.pacer.lost_in_window += lost;
        if limit > self.pacer.limit {
            self.pacer.limit = limit;
            self.hosts.tick(self.daemon.clock.tick());
        }
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.daemon.clock.set_speed(speed);
        self.hosts.tick(self.daemon.clock.tick());
        self.pacer = Pacer {
            lost_in_window: Duration::ZERO,
            window_start: Instant::now(),
            achieved_fraction: 1.0,
            ..self.pacer
        };
    }

    pub fn clock_report(&self) -> api::Clock {
        let speed = self.daemon.clock.speed();
        api::Clock { now_ms: self.now.0, speed, actual_speed: speed * self.pacer.achieved_fraction }
    }
}
