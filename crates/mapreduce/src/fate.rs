//! What will become of an attempt: the failures that a recording shows, and seeded ones.

use rand::Rng;
use yarnsim_model::{ConfError, Dice, Millis, ReplayTask, Settings};

use crate::keys::*;
use crate::task::Task;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Succeeds,
    /// It succeeds, but takes this much longer than its task needs.
    Overruns(u32),
    /// This long after its launch.
    FailsAfter(u32),
    /// A reduce that fails this long after its launch or the last map's end, whichever is later.
    FailsAfterMaps(u32),
    /// At this fraction of its work, not counting a shuffle.
    FailsAt(f32),
    HangsAt(f32),
}

impl Fate {
    /// Only the first attempt that does not fail overruns.
    pub fn recorded(recording: &ReplayTask, task: &mut Task) -> Fate {
        let short = |ms: Millis| u32::try_from(ms).unwrap_or(u32::MAX);
        let repeated = recording.failures.last().filter(|_| recording.doomed);
        match (recording.failures.get(usize::from(task.failures)).or(repeated), recording.straggler_time) {
            (Some(failure), _) if failure.after_maps => Fate::FailsAfterMaps(short(failure.time)),
            (Some(failure), _) => Fate::FailsAfter(short(failure.time)),
            (None, Some(time)) if !std::mem::replace(&mut task.has_overrun, true) => {
                Fate::Overruns(short(time.saturating_sub(recording.time)))
            }
            (None, _) => Fate::Succeeds,
        }
    }
}

/// The chances that an attempt goes wrong.
#[derive(Clone, Debug)]
pub struct Mishaps {
    failure: f64,
    hang: f64,
    straggler: f64,
    slowdown: f64,
}

impl Mishaps {
    pub fn read(settings: &Settings) -> Result<Mishaps, ConfError> {
        let chance = |key| settings.get_within(key, 0.0..=1.0);
        Ok(Mishaps {
            failure: chance(&FAILURE_RATE)?,
            hang: chance(&HANG_RATE)?,
            straggler: chance(&STRAGGLER_RATE)?,
            slowdown: settings.get_within(&STRAGGLER_SLOWDOWN, 1.0..=1e6)?,
        })
    }

    #[inline]
    pub fn are_possible(&self) -> bool {
        self.failure + self.hang + self.straggler > 0.0
    }

    /// An attempt's fate and its slowdown. Each has its own draw, so changing one rate leaves the others' victims.
    pub fn draw(&self, mut dice: Dice) -> (Fate, f64) {
        let [fails, hangs, straggles] =
            [self.failure, self.hang, self.straggler].map(|rate| dice.random::<f64>() < rate);
        let fate = match (fails, hangs) {
            (true, _) => Fate::FailsAt(dice.random()),
            (_, true) => Fate::HangsAt(dice.random()),
            _ => Fate::Succeeds,
        };
        (fate, if straggles { self.slowdown } else { 1.0 })
    }
}
