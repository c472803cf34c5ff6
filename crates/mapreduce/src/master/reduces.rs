//! A reduce from its launch to the end of its shuffle: waiting for maps, failing to fetch, and being preempted.

use yarnsim_model::{AmContext, Contention, PlannedEnd, Rates, Time, nearest_instant};

use super::MapReduceMaster;
use super::tasks::AttemptReason;
use super::umbilical::PlannedWork;
use crate::TaskKind::{Map, Reduce};
use crate::accounting::{AttemptUsage, EndReason, add};
use crate::attempt::{AttemptHandle, AttemptState, NextEvent, TaskAttempt};
use crate::planned_outcome::PlannedOutcome;
use crate::shuffle::copied;

impl MapReduceMaster {
    /// A shuffle waits on other tasks, so the master times it, and the node gets the work after it only then. The
    /// copying loads the node as if every map were done.
    pub(super) fn begin_shuffle(&mut self, now: Time, handle: AttemptHandle) -> PlannedWork {
        self.shuffle.shuffling += 1;
        let reduce = &mut self.attempts[handle];
        if let PlannedOutcome::FailsAfter(ms) = reduce.planned_outcome {
            reduce.await_task_end();
            return PlannedWork { end: PlannedEnd::FailsAfter(ms.into()), ..PlannedWork::ENDLESS };
        }
        reduce.lacks_output = self.shuffle.has_losses();
        let demand = self.demands[Reduce].of(reduce.id.task);
        let copying =
            PlannedWork { main_ms: demand.copy_ms, sort_ms: 0.0, rates: demand.copy_rates, end: PlannedEnd::Waits };
        self.plan_shuffle(now, handle);
        if copying.rates == Rates::ZERO { PlannedWork::ENDLESS } else { copying }
    }

    /// Works out what a copying reduce is waiting for.
    pub(super) fn plan_shuffle(&mut self, now: Time, handle: AttemptHandle) {
        let reduce = &mut self.attempts[handle];
        reduce.lacks_output &= self.shuffle.has_losses();
        let (next, due) = if reduce.lacks_output && self.shuffle.has_unreachable() {
            let first_failure = now.max(reduce.curve.startup_end) + self.plan.conf.fetch.connect_timeout;
            let is_trying = reduce.state == AttemptState::Running(NextEvent::FetchFailure);
            (NextEvent::FetchFailure, if is_trying { reduce.due } else { first_failure })
        } else if reduce.lacks_output || self.shuffle.awaits_maps() {
            (NextEvent::MapsEnd, Time::NEVER)
        } else if matches!(reduce.planned_outcome, PlannedOutcome::FailsAfterMaps(_)) {
            (NextEvent::ShuffleEnd, now)
        } else {
            let end = self.shuffle.end(reduce, self.demands[Reduce].of(reduce.id.task), &self.tasks[Map]);
            (NextEvent::ShuffleEnd, end.max(now))
        };
        reduce.state = AttemptState::Running(next);
        reduce.due = due;
    }

    /// The map outputs have changed. A reduce that needs none of the changed ones carries on.
    pub(super) fn replan_shuffles(&mut self, context: &mut AmContext) {
        let is_affected =
            |reduce: &TaskAttempt| reduce.lacks_output || reduce.state != AttemptState::Running(NextEvent::ShuffleEnd);
        let mut moved = Vec::new();
        for handle in self.attempts.handles(Reduce) {
            let reduce @ &TaskAttempt { due, container, .. } = &self.attempts[handle];
            if reduce.is_copying() && is_affected(reduce) {
                self.plan_shuffle(context.now, handle);
                if self.attempts[handle].due != due {
                    moved.push((container, handle));
                }
            }
        }
        moved.sort_unstable_by_key(|&(container, _)| container);
        moved.into_iter().for_each(|(_, handle)| self.reset_timer(context, handle));
    }

    /// Marks the reduces that had not yet copied the output at this index of the maps' successes.
    pub(super) fn mark_reduces_lacking_output(&mut self, now: Time, position: usize) {
        for handle in self.attempts.handles(Reduce) {
            let reduce = &self.attempts[handle];
            if !reduce.lacks_output && reduce.is_copying() && self.outputs_copied(reduce, now) < (position + 1) as f64 {
                self.attempts[handle].lacks_output = true;
            }
        }
    }

    pub(super) fn end_shuffle(&mut self, context: &mut AmContext, handle: AttemptHandle) {
        let reduce = &self.attempts[handle];
        let copying = nearest_instant(reduce.copy_ms(self.demands[Reduce].of(reduce.id.task))).0;
        let waited_for_maps = self.shuffle.last_arrival() - reduce.curve.startup_end;
        add(
            &mut self.accounting.usage.awaiting_input_ms,
            waited_for_maps.min(context.now - (reduce.curve.startup_end + copying)),
        );
        self.shuffle.shuffling -= 1;
        self.slowed.set(context.now, &mut self.attempts[handle].contention, Contention::NONE);
        let work = self.begin_work(handle, context.now);
        self.speculator.invalidate_forecast(Reduce);
        self.reset_timer(context, handle);
        self.stop_task(context, handle);
        self.start_task(context, handle, 0.0, work);
    }

    pub(super) fn on_fetch_failure(&mut self, context: &mut AmContext, handle: AttemptHandle) {
        let (reduce, rules) = (&mut self.attempts[handle], &self.plan.conf.fetch);
        reduce.failed_fetches = reduce.failed_fetches.saturating_add(1);
        reduce.due = context.now + rules.pause(reduce.failed_fetches) + rules.connect_timeout;
        let gives_up = self.shuffle.gives_up(reduce.failed_fetches, self.plan.maps);
        self.reset_timer(context, handle);
        for node in self.shuffle.notify(&self.plan.conf.fetch) {
            self.rerun_maps_of_node(context, node, EndReason::Failed);
        }
        if gives_up && self.attempts[handle].is_running() {
            self.stop(context, handle, EndReason::Failed, AttemptReason::Normal);
        }
    }

    /// Fills in how much an ending reduce had copied.
    pub(super) fn leave_shuffle(&mut self, now: Time, handle: AttemptHandle, attempt_usage: &mut AttemptUsage) {
        let reduce = &self.attempts[handle];
        let was_shuffling = !reduce.curve.has_begun();
        self.shuffle.shuffling -= u32::from(was_shuffling);
        attempt_usage.copied =
            if was_shuffling { self.fraction_copied(reduce, now.min(reduce.curve.silent_from)) } else { 1.0 };
        let local_share = self.shuffle.local_share(reduce.node, &self.tasks[Map], &self.demands[Map]);
        attempt_usage.copied_remotely = attempt_usage.copied * (1.0 - local_share);
    }

    /// Kills the reduces that have reported least. One that has ended reports 1, and a kill no longer touches it.
    pub(super) fn preempt_reduces(&mut self, context: &mut AmContext, count: usize) {
        if count == 0 {
            return;
        }
        let mut reduces = self.attempts.select(Reduce, TaskAttempt::is_running);
        // Progress is never negative, so its bits sort as it does.
        reduces.sort_by_cached_key(|&handle| self.last_report(&self.attempts[handle], context.now).progress.to_bits());
        for handle in reduces.into_iter().take(count) {
            self.stop(context, handle, EndReason::PreemptedForMaps, AttemptReason::Normal);
        }
    }

    pub(super) fn fraction_copied(&self, reduce: &TaskAttempt, at: Time) -> f64 {
        (self.outputs_copied(reduce, at) / f64::from(self.plan.maps.max(1))).min(1.0)
    }

    fn outputs_copied(&self, reduce: &TaskAttempt, at: Time) -> f64 {
        copied(reduce, self.demands[Reduce].of(reduce.id.task), &self.tasks[Map], at)
    }
}
