//! A reduce from its launch to the end of its shuffle: waiting for maps, failing to fetch, and giving way.

use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{AmContext, ContainerCommand, Time};

use super::tasks::Occasion;
use super::{MapReduceMaster, set_timer};
use crate::accounts::{Effort, Ending, add};
use crate::attempt::{Attempt, AttemptState, Next, Slot};
use crate::planned_outcome::PlannedOutcome;
use crate::progress_curve::instant;
use crate::shuffle::copied;

impl MapReduceMaster {
    pub(super) fn begin_shuffle(&mut self, now: Time, slot: Slot) {
        self.shuffle.shuffling += 1;
        let reduce = &mut self.attempts[slot];
        if let PlannedOutcome::FailsAfter(ms) = reduce.fate {
            reduce.state = AttemptState::Running(Next::Failure);
            reduce.due = now + instant(f64::from(ms) * reduce.pace()).0;
        } else {
            reduce.lacks_output = self.shuffle.has_losses();
            self.plan_shuffle(now, slot);
        }
    }

    /// Works out what a copying reduce is waiting for.
    pub(super) fn plan_shuffle(&mut self, now: Time, slot: Slot) {
        let reduce = &mut self.attempts[slot];
        reduce.lacks_output &= self.shuffle.has_losses();
        let (next, due) = if reduce.lacks_output && self.shuffle.has_unreachable() {
            let first_failure = now.max(reduce.course.up) + self.plan.conf.fetch.connect_timeout;
            let is_trying = reduce.state == AttemptState::Running(Next::FetchFailure);
            (Next::FetchFailure, if is_trying { reduce.due } else { first_failure })
        } else if reduce.lacks_output || self.shuffle.awaits_maps() {
            (Next::MapsEnd, Time::NEVER)
        } else if matches!(reduce.fate, PlannedOutcome::FailsAfterMaps(_)) {
            (Next::ShuffleEnd, now)
        } else {
            let end = self.shuffle.end(reduce, self.demands[Reduce].of(reduce.id.task), &self.tasks[Map]);
            (Next::ShuffleEnd, end.max(now))
        };
        (reduce.state, reduce.due) = (AttemptState::Running(next), due);
    }

    /// The map outputs have changed. A reduce that needs none of the changed ones carries on.
    pub(super) fn review_shuffles(&mut self, context: &mut AmContext) {
        let is_affected =
            |reduce: &Attempt| reduce.lacks_output || reduce.state != AttemptState::Running(Next::ShuffleEnd);
        let mut moved = Vec::new();
        for slot in self.attempts.slots(Reduce) {
            let reduce @ &Attempt { due, container, .. } = &self.attempts[slot];
            if reduce.is_copying() && is_affected(reduce) {
                self.plan_shuffle(context.now, slot);
                moved.extend(Some((container, self.attempts[slot].due)).filter(|&(_, now_due)| now_due != due));
            }
        }
        moved.sort_unstable();
        moved.into_iter().for_each(|(container, due)| set_timer(context, due, container.into()));
    }

    /// Marks the reduces that had not yet copied the success at this place in the maps' list.
    pub(super) fn deprive_reduces(&mut self, now: Time, position: usize) {
        for slot in self.attempts.slots(Reduce) {
            let reduce = &self.attempts[slot];
            if !reduce.lacks_output && reduce.is_copying() && self.outputs_copied(reduce, now) < (position + 1) as f64 {
                self.attempts[slot].lacks_output = true;
            }
        }
    }

    pub(super) fn end_shuffle(&mut self, context: &mut AmContext, slot: Slot) {
        let reduce = &self.attempts[slot];
        let copying = instant(self.demands[Reduce].of(reduce.id.task).copy_ms * reduce.pace()).0;
        let waited_for_maps = self.shuffle.last_arrival() - reduce.course.up;
        add(&mut self.accounts.usage.idle_reduce_ms, waited_for_maps.min(context.now - (reduce.course.up + copying)));
        self.shuffle.shuffling -= 1;
        self.begin_work(slot, context.now);
        self.speculator.stir(Reduce);
        self.announce(context, slot, ContainerCommand::Amend);
    }

    pub(super) fn on_fetch_failure(&mut self, context: &mut AmContext, slot: Slot) {
        let (reduce, rules) = (&mut self.attempts[slot], &self.plan.conf.fetch);
        reduce.failed_fetches = reduce.failed_fetches.saturating_add(1);
        reduce.due = context.now + rules.pause(reduce.failed_fetches) + rules.connect_timeout;
        set_timer(context, reduce.due, reduce.container.into());
        let gives_up = self.shuffle.gives_up(reduce.failed_fetches, self.plan.maps);
        for node in self.shuffle.notify(rules) {
            self.write_off_outputs(context, node, Ending::Failed);
        }
        if gives_up && self.attempts[slot].is_running() {
            self.stop(context, slot, Ending::Failed, Occasion::Ordinary);
        }
    }

    /// Fills in how much an ending reduce had copied.
    pub(super) fn close_shuffle(&mut self, now: Time, slot: Slot, effort: &mut Effort) {
        let reduce = &self.attempts[slot];
        let was_shuffling = !reduce.course.has_begun();
        self.shuffle.shuffling -= u32::from(was_shuffling);
        effort.copied =
            if was_shuffling { self.fraction_copied(reduce, now.min(reduce.course.silent_from)) } else { 1.0 };
        let local_share = self.shuffle.local_share(reduce.node, &self.tasks[Map], &self.demands[Map]);
        effort.copied_remotely = effort.copied * (1.0 - local_share);
    }

    /// Kills the reduces that have reported least. One that has ended reports 1, and a kill no longer touches it.
    pub(super) fn preempt_reduces(&mut self, context: &mut AmContext, count: usize) {
        if count == 0 {
            return;
        }
        let mut reduces = self.attempts.select(Reduce, Attempt::is_running);
        // Progress is never negative, so its bits sort as it does.
        reduces.sort_by_cached_key(|&slot| self.last_report(&self.attempts[slot], context.now).progress.to_bits());
        for slot in reduces.into_iter().take(count) {
            self.stop(context, slot, Ending::GaveWay, Occasion::Ordinary);
        }
    }

    pub(super) fn fraction_copied(&self, reduce: &Attempt, at: Time) -> f64 {
        (self.outputs_copied(reduce, at) / f64::from(self.plan.maps.max(1))).min(1.0)
    }

    fn outputs_copied(&self, reduce: &Attempt, at: Time) -> f64 {
        copied(reduce, self.demands[Reduce].of(reduce.id.task), &self.tasks[Map], at)
    }
}
