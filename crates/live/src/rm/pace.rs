//! Keeps the clock a little ahead of the slowest daemon, and says when that is slower than was asked for.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use yarnsim_model::{Millis, Time};

use super::{Rm, State};
use crate::{api, clock};

/// The longest that the timekeeper sleeps.
const ROUND: Duration = Duration::from_millis(100);
const MEASURING_WINDOW: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

pub struct Pace {
    slack: Millis,
    pub limit: Time,
    /// The wall time that the clock has given up, in all and since `measured`.
    pub lost: Duration,
    lost_lately: Duration,
    measured: Instant,
    /// The part of the speed that was held up to then.
    held: f64,
    warned: Option<Instant>,
}

impl Pace {
    pub fn new(heartbeat_interval: Millis) -> Pace {
        let (slack, (limit, lost, lost_lately, warned)) = (clock::slack(heartbeat_interval), Default::default());
        Pace { slack, limit, lost, lost_lately, measured: Instant::now(), held: 1.0, warned }
    }

    fn measure(&mut self, speed: f64) {
        if self.measured.elapsed() < MEASURING_WINDOW {
            return;
        }
        let lost = std::mem::take(&mut self.lost_lately);
        self.held = (1.0 - lost.div_duration_f64(self.measured.elapsed())).max(0.0);
        self.measured = Instant::now();
        if self.held < 0.95 && self.warned.is_none_or(|warned| warned.elapsed() > BETWEEN_WARNINGS) {
            self.warned = Some(self.measured);
            let actual = speed * self.held;
            tracing::warn!("the machine cannot keep up, so the clock has slowed from speed {speed} to {actual:.2}");
        }
    }
}

pub async fn keep_time(rm: Rm) {
    let (clock, stride) = {
        let state = rm.lock();
        (state.daemon.clock.clone(), state.pace.slack / 2)
    };
    loop {
        let began = Instant::now();
        timeout(ROUND, clock.run_until(clock.settled() + stride)).await.ok();
        rm.act(None, |state| {
            // If this whole process stood still, that is no silence of its peers.
            state.drop_silent_hosts(began.elapsed().min(2 * ROUND));
            state.follow_the_slowest();
            state.look_for_stall();
            state.pace.measure(clock.speed());
        });
        tokio::task::yield_now().await;
    }
}

impl State {
    pub fn follow_the_slowest(&mut self) {
        let settled = self.daemon.clock.settled().min(self.hosts.settled());
        self.advance(settled);
        let limit = settled + self.pace.slack;
        let lost = self.daemon.clock.extend(limit);
        self.pace.lost += lost;
        self.pace.lost_lately += lost;
        if limit > self.pace.limit {
            self.pace.limit = limit;
            self.hosts.tick(self.daemon.clock.tick());
        }
    }

    pub fn set_speed(&mut self, speed: f64) {
        self.daemon.clock.set_speed(speed);
        self.hosts.tick(self.daemon.clock.tick());
        self.pace = Pace { lost_lately: Duration::ZERO, measured: Instant::now(), held: 1.0, ..self.pace };
    }

    pub fn clock_report(&self) -> api::Clock {
        let speed = self.daemon.clock.speed();
        api::Clock { now_ms: self.now.0, speed, actual_speed: speed * self.pace.held }
    }
}
