//! Notices a cluster whose jobs all wait for containers that none of them gets.
//!
//! Unlike a replay, it only says so. Nodes may yet join, and a client may kill the job that is in the way.

use yarnsim_model::{Millis, Time};

use super::State;

const BETWEEN_LOOKS: Millis = 60_000;

#[derive(Default)]
pub struct Stall {
    next_look: Time,
    /// If no job could go on at the last look: how many had ended, and how many containers the others had had.
    standing_at: Option<(u64, u64)>,
    /// Empty unless two looks in a row have found the same.
    pub cause: String,
}

impl State {
    pub fn look_for_stall(&mut self) {
        if self.now < self.stall.next_look {
            return;
        }
        let (apps, last) = (self.rm.ledger().apps(), self.stall.standing_at);
        let runs_no_task = |app: &yarnsim_yarn::ledger::App| app.live_containers <= u32::from(app.master.is_some());
        let granted =
            apps.iter().map(|(_, app)| (app.asks.has_demand() && runs_no_task(app)).then_some(app.usage.containers));
        let standing_at =
            granted.sum::<Option<u64>>().map(|granted| (self.jobs.ended(), granted)).filter(|_| !apps.is_empty());
        let oldest = apps.iter().next().filter(|_| standing_at.is_some() && standing_at == last);
        let cause = oldest.map_or_else(String::new, |(app, _)| {
            let (job, why) = (self.stamp.job(app), yarnsim_world::diagnose(&self.world, &self.rm, app));
            format!("No job can go on. The oldest is {job}. {why}")
        });
        if self.stall.cause.is_empty() && !cause.is_empty() {
            tracing::warn!("{}", yarnsim_report::text::plain(&cause));
        }
        self.stall = Stall { next_look: self.now + BETWEEN_LOOKS, standing_at, cause };
    }
}
