//! Says why the job is not done yet. It reads counts that are kept anyway, and changes no decision.

use yarnsim_model::{Activity, RerunCause, Time};

use super::MapReduceMaster;
use super::job::JobState;
use crate::TaskKind::{Map, Reduce};
use crate::causes::{REDUCERS_IDLING, SLOWSTART};
use crate::kind::KINDS;
use crate::task::TaskState;

impl MapReduceMaster {
    #[inline]
    pub(super) fn current_activity(&self) -> Activity {
        match self.state {
            JobState::New | JobState::Inited | JobState::Setup => return Activity::StartingUp,
            JobState::Running if !self.has_launched => return Activity::StartingUp,
            JobState::Running if self.uber => {
                return match self.subtask_rerun_cause() {
                    RerunCause::None => self.slowed.activity(1),
                    rerun_cause => rerun_cause.activity(),
                };
            }
            JobState::Running => {}
            JobState::Stopping(_) => return Activity::RecoveringFromNodeLoss,
            _ => return Activity::Working,
        }
        let (maps, reduces, shuffling) = (&self.tasks[Map], &self.tasks[Reduce], self.shuffle.shuffling);
        let running_reduces = reduces.count(TaskState::Running);
        let rerun_cause = if !maps.are_complete() && running_reduces <= shuffling {
            maps.common_rerun_cause()
        } else if self.shuffle.has_losses() && shuffling > 0 && running_reduces <= shuffling {
            RerunCause::NodeLoss
        } else {
            reduces.common_rerun_cause()
        };
        let no_reduce_has_run = || reduces.count(TaskState::Scheduled) == reduces.total();
        let holds_idle_reduces = || shuffling * 10 >= (running_reduces + maps.count(TaskState::Running)).max(1);
        match rerun_cause {
            RerunCause::None
                if maps.are_complete() && no_reduce_has_run() && !self.allocator.started_reduces_early() =>
            {
                Activity::Delayed(SLOWSTART)
            }
            RerunCause::None if self.allocator.waiting(Map) > 0 && holds_idle_reduces() => {
                Activity::HoldingIdleContainers(REDUCERS_IDLING)
            }
            RerunCause::None => self.slowed.activity(running_reduces + maps.count(TaskState::Running)),
            _ => rerun_cause.activity(),
        }
    }

    pub(super) fn working_since(&self, now: Time) -> Option<Time> {
        let calls = self.calls.values().filter(|call| call.due != Time::NEVER).map(|call| call.began);
        match self.state {
            JobState::Running => {}
            JobState::Stopping(_) => return calls.min(),
            _ => return Some(self.times.entered),
        }
        let will_end = self.attempts.iter().filter(|attempt| attempt.will_advance());
        let will_speculate = |kind| self.may_speculate(kind) && self.speculator.waits_for_a_straggler(kind, now);
        let will_act = || self.allocator.waits_to_preempt(now) || KINDS.into_iter().any(will_speculate);
        let oldest = will_end.map(|attempt| attempt.curve.launch).chain(calls).min();
        oldest.or_else(|| will_act().then_some(self.times.entered))
    }

    /// Subtasks run one after another, so one that is a repeat holds up the whole job.
    fn subtask_rerun_cause(&self) -> RerunCause {
        let running = self.attempts.find(self.subtasks).map(|handle| self.attempts[handle].id);
        running.map_or(RerunCause::None, |id| self.tasks[id.kind].rerun_cause(id.task))
    }
}
