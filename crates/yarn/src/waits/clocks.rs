//! Time, added up by cause and by the key that governs it.

use std::sync::Arc;

use yarnsim_model::{Cause, Millis, Reason, Wait};

/// In order of first appearance.
#[derive(Default)]
pub(super) struct Clocks(Vec<Clock>);

pub(super) struct Clock {
    pub cause: Cause,
    pub ms: Millis,
    /// The latest, if the cause comes with one.
    pub reason: Option<Arc<Reason>>,
}

impl Clocks {
    pub fn add(&mut self, cause: Cause, ms: Millis, reason: Option<&Arc<Reason>>) {
        if ms == 0 {
            return;
        }
        let key = reason.map(|reason| &reason.key);
        let is_same = |clock: &&mut Clock| clock.cause == cause && clock.reason.as_ref().map(|known| &known.key) == key;
        match self.0.iter_mut().find(is_same) {
            Some(clock) => (clock.ms, clock.reason) = (clock.ms + ms, reason.cloned()),
            None => self.0.push(Clock { cause, ms, reason: reason.cloned() }),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Clock> {
        self.0.iter()
    }

    /// One wait for each cause, with the reason whose key accounts for most of it.
    pub fn into_waits(self) -> Vec<Wait> {
        let mut totals: Vec<(Millis, Clock)> = Vec::new();
        for clock in self.0 {
            let Some((total, leading)) = totals.iter_mut().find(|(_, leading)| leading.cause == clock.cause) else {
                totals.push((clock.ms, clock));
                continue;
            };
            *total += clock.ms;
            if clock.ms > leading.ms {
                *leading = clock;
            }
        }
        let reason_of = |clock: Clock| clock.reason.unwrap_or_else(|| Arc::new(Reason::new(clock.cause, "")));
        totals.into_iter().map(|(ms, leading)| Wait { ms, reason: reason_of(leading) }).collect()
    }
}
