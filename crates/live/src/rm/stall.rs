//! Notices a cluster whose jobs all wait for containers that none of them gets.
//!
//! Unlike a replay, it only says so. Nodes may yet join, and a client may kill the job that is in the way.

use yarnsim_model::{Millis, Time};
use yarnsim_yarn::ledger::App;

use super::State;

const BETWEEN_LOOKS: Millis = 60_000;

#[derive(Default)]
pub struct Stall {
    next_look: Time,
    /// From the last look.
    counts: Option<(u64, u64)>,
    /// Empty unless two looks in a row have found the same.
    pub cause: String,
}

impl State {
    pub fn look_for_stall(&mut self) {
        if self.now < self.stall.next_look {
            return;
        }
        let counts = self.counts_if_standing();
        let has_stood = counts.is_some() && counts == self.stall.counts;
        let oldest = self.rm.ledger().apps().iter().next().filter(|_| has_stood);
        let cause = oldest.map_or_else(String::new, |(app, _)| {
            let (job, why) = (self.stamp.job(app), yarnsim_world::diagnose(&self.world, &self.rm, app));
            format!("No job can go on. The oldest is {job}. {why}")
        });
        if self.stall.cause.is_empty() && !cause.is_empty() {
            tracing::warn!("{}", yarnsim_report::text::plain(&cause));
        }
        self.stall = Stall { next_look: self.now + BETWEEN_LOOKS, counts, cause };
    }

    /// If every job wants a container and runs no task: how many jobs have ended, and how many containers the others
    /// have had.
    fn counts_if_standing(&self) -> Option<(u64, u64)> {
        let stands = |app: &App| app.asks.has_demand() && app.live_containers <= u32::from(app.master.is_some());
        let granted = self.rm.ledger().apps().iter().map(|(_, app)| stands(app).then_some(app.usage.containers));
        Some((self.jobs.ended(), granted.sum::<Option<u64>>()?))
    }
}
