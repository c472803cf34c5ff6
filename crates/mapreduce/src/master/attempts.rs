//! Launches task attempts, plans their progress and ends them, as in `TaskAttemptImpl`.

use yarnsim_model::{
    AmContext, ContainerCommand, ContainerId, ContainerStatus, Contention, Exit, ExitStatus, Health, Locality,
    MasterEffect, Millis, NodeId, PlannedEnd, Time, TimerId,
};

use super::MapReduceMaster;
use super::tasks::AttemptReason;
use super::timer::Timer;
use super::umbilical::PlannedWork;
use crate::TaskKind;
use crate::TaskKind::{Map, Reduce};
use crate::accounting::{AttemptUsage, EndReason};
use crate::allocator::ContainerRequest;
use crate::attempt::{AttemptHandle, AttemptState, NextEvent, TaskAttempt};
use crate::demand::recorded_tasks;
use crate::kind::TaskAttemptId;
use crate::planned_outcome::PlannedOutcome;
use crate::progress_curve::{Phases, ProgressCurve};
use crate::splits::distance;
use crate::task::TaskState;

impl MapReduceMaster {
    #[inline]
    pub(super) fn launch(
        &mut self,
        context: &mut AmContext,
        kind: TaskKind,
        request: ContainerRequest,
        container: u32,
        node: NodeId,
        matched: Locality,
    ) {
        let id = TaskAttemptId { kind, task: request.task, number: request.attempt };
        let is_second = self.tasks[kind].get(id.task).live > 1 && !self.running_attempts(kind, id.task).is_empty();
        self.tasks[kind].enter(id.task, TaskState::Running);
        let condition = context.topology.condition(node);
        let (planned_outcome, slowdown) = self.plan_outcome(id);
        let node_slowdown = 1.0 / condition.speed;
        let (phases, distance) = match (kind, matched) {
            (Reduce, _) => (Phases::SortThenReduce, Locality::NodeLocal),
            (Map, Locality::OffSwitch) => (self.map_phases(), self.distance_to_input(context, id.task, node)),
            (Map, _) => (self.map_phases(), matched),
        };
        let startup_ms = self.demands[kind].of(id.task).startup_ms;
        let handle = self.attempts.insert(TaskAttempt {
            id,
            container,
            node,
            state: AttemptState::Running(NextEvent::MapsEnd),
            due: Time::NEVER,
            timer: TimerId::default(),
            requested: request.requested,
            curve: ProgressCurve::new(phases, context.now, startup_ms * f64::from(slowdown) * node_slowdown),
            planned_outcome,
            slowdown,
            node_slowdown,
            contention: Contention::NONE,
            copy_delay_ms: 0.0,
            distance,
            speculative: request.speculative,
            is_second,
            lacks_output: false,
            failed_fetches: 0,
        });
        let work = match kind {
            Map => self.begin_work(handle, self.attempts[handle].curve.startup_end),
            Reduce => self.begin_shuffle(context.now, handle),
        };
        if condition.health != Health::Up {
            self.apply_node_health(context.now, handle, condition.health);
        }
        self.has_launched = true;
        self.speculator.invalidate_forecast(kind);
        if self.attempts[handle].due != Time::NEVER {
            self.reset_timer(context, handle);
        }
        if !self.uber {
            let start = ContainerCommand::Start(ContainerId { number: container, ..self.container }, Exit::NEVER);
            context.effects.push(MasterEffect::Node(node, start));
        }
        self.start_task(context, handle, startup_ms, work);
    }

    fn map_phases(&self) -> Phases {
        if self.plan.reduces == 0 { Phases::MapOnly } else { Phases::MapThenSort }
    }

    fn distance_to_input(&mut self, context: &AmContext, task: u32, node: NodeId) -> Locality {
        distance(node, self.split_hosts.of(task, self.plan.work.replay.as_ref()), context.topology)
    }

    /// A recorded failure outranks a seeded one.
    #[inline]
    fn plan_outcome(&mut self, id: TaskAttemptId) -> (PlannedOutcome, f32) {
        // An uber job's reduce refuses to start unless every map succeeded under this master.
        if self.uber && id.kind == Reduce && (self.tasks[Map].count(TaskState::Failed) > 0 || self.has_recovered_maps) {
            return (PlannedOutcome::FailsAfter(0), 1.0);
        }
        let rng = || self.failure_rng.at(id.kind as u64).at(id.task.into()).at(id.number.into());
        let (failure, slowdown) = self.plan.conf.failure_rates.draw(rng);
        let seeded = failure.map_or(PlannedOutcome::Succeeds, PlannedOutcome::from);
        let recorded = self.plan.work.replay.as_ref().map(|replay| {
            PlannedOutcome::recorded(
                &recorded_tasks(replay, id.kind)[id.task as usize],
                self.tasks[id.kind].get_mut(id.task),
            )
        });
        (recorded.filter(|&planned_outcome| planned_outcome != PlannedOutcome::Succeeds).unwrap_or(seeded), slowdown)
    }

    /// Plans the work that follows a map's start-up or a reduce's shuffle, and how it will end.
    #[inline]
    pub(super) fn begin_work(&mut self, handle: AttemptHandle, from: Time) -> PlannedWork {
        let attempt = &mut self.attempts[handle];
        let (demand, total_slowdown) = (self.demands[attempt.id.kind].of(attempt.id.task), attempt.total_slowdown());
        let overrun = if let PlannedOutcome::Overruns(ms) = attempt.planned_outcome { ms.into() } else { 0.0 };
        let main_ms = self.plan.conf.cost.main_ms(demand, attempt.distance) + overrun;
        attempt.curve.run(from, main_ms * total_slowdown, demand.sort_ms * total_slowdown);
        attempt.await_task_end();
        let end = match attempt.planned_outcome {
            PlannedOutcome::Succeeds | PlannedOutcome::Overruns(_) => PlannedEnd::Succeeds,
            PlannedOutcome::FailsAfter(ms) | PlannedOutcome::FailsAfterMaps(ms) => PlannedEnd::FailsAfter(ms.into()),
            PlannedOutcome::FailsAt(fraction) => PlannedEnd::FailsAt(fraction.into()),
            PlannedOutcome::HangsAt(fraction) => {
                attempt.curve.silent_from = attempt.curve.time_at(fraction.into());
                attempt.state = AttemptState::Running(NextEvent::Timeout);
                attempt.due = self.plan.conf.reports.timeout(&attempt.curve, self.times.registered);
                return PlannedWork::ENDLESS;
            }
        };
        PlannedWork { main_ms, sort_ms: demand.sort_ms, rates: demand.rates_at(attempt.distance, main_ms), end }
    }

    /// Moves an attempt's timer to when it is due.
    #[inline]
    pub(super) fn reset_timer(&mut self, context: &mut AmContext, handle: AttemptHandle) {
        let TaskAttempt { timer, due, container, .. } = &mut self.attempts[handle];
        self.timers.reset(context, timer, *due, Timer::Attempt { container: *container });
    }

    #[inline]
    pub(super) fn on_attempt_timer(&mut self, context: &mut AmContext, container: u32) {
        let Some(handle) = self.attempts.find(container) else { return };
        let AttemptState::Running(next) = self.attempts[handle].state else { return };
        match next {
            NextEvent::Timeout => self.stop(context, handle, EndReason::Failed, AttemptReason::Normal),
            NextEvent::ShuffleEnd => self.end_shuffle(context, handle),
            NextEvent::FetchFailure => self.on_fetch_failure(context, handle),
            NextEvent::TaskEnd | NextEvent::MapsEnd | NextEvent::Launch => {}
        }
    }

    /// The ResourceManager reports that a container has ended.
    #[inline]
    pub(super) fn on_container_end(&mut self, context: &mut AmContext, status: ContainerStatus) {
        let own = Some(status.id).filter(|id| id.attempt == self.container.attempt);
        let Some(handle) = own.and_then(|id| self.attempts.find(id.number)) else { return };
        let TaskAttempt { id, state, node, .. } = self.attempts[handle];
        let taken_away = match status.exit {
            ExitStatus::PREEMPTED => Some(EndReason::Preempted),
            ExitStatus::ABORTED => Some(EndReason::NodeLost),
            _ => None,
        };
        match (state, taken_away) {
            (AttemptState::Running(_), Some(end_reason)) => {
                self.clean_up(context, handle, end_reason, AttemptReason::Normal)
            }
            // A live driver can deliver this before the node's report.
            (AttemptState::Running(NextEvent::TaskEnd), None) if status.exit == ExitStatus::SUCCESS => {
                self.succeed(context, handle)
            }
            (AttemptState::Running(_), None) => self.fail(context, handle),
            (AttemptState::SuccessFinishingContainer, Some(end_reason)) if id.kind == Map => {
                self.discard_output(context, id, node, end_reason);
            }
            _ => {}
        }
        self.attempts.remove(handle);
        self.allocator.release(id.kind);
    }

    /// Ends a running attempt without telling its task, and returns how long it ran.
    #[inline]
    pub(super) fn end_attempt(
        &mut self,
        context: &mut AmContext,
        handle: AttemptHandle,
        end_reason: EndReason,
    ) -> Millis {
        let attempt_usage = self.end_work(context, handle, end_reason);
        let attempt = self.attempts[handle];
        self.record_attempt_end(context, &attempt, end_reason, attempt_usage.worked);
        attempt_usage.ran
    }

    /// The part of [`Self::end_attempt`] that does not wait for the attempt's node to answer.
    #[inline]
    pub(super) fn end_work(
        &mut self,
        context: &AmContext,
        handle: AttemptHandle,
        end_reason: EndReason,
    ) -> AttemptUsage {
        let attempt = &self.attempts[handle];
        self.timers.cancel(attempt.timer);
        let TaskAttemptId { kind, task, .. } = attempt.id;
        let node_is_down =
            end_reason != EndReason::Succeeded && context.topology.condition(attempt.node).health == Health::Down;
        let mut attempt_usage = AttemptUsage {
            ran: context.now - attempt.curve.launch,
            worked: if end_reason == EndReason::Succeeded { 1.0 } else { attempt.curve.fraction_at(context.now) },
            reads_remotely: attempt.distance != Locality::NodeLocal,
            copied: 0.0,
            copied_remotely: 0.0,
        };
        if kind == Reduce {
            self.leave_shuffle(context.now, handle, &mut attempt_usage);
        }
        self.accounting.count_attempt_end(kind, end_reason, attempt_usage.ran, node_is_down);
        self.accounting.charge(kind, self.demands[kind].of(task), attempt_usage);
        self.tasks[kind].get_mut(task).live -= 1;
        self.slowed.set(context.now, &mut self.attempts[handle].contention, Contention::NONE);
        self.attempts[handle].state = match end_reason {
            EndReason::Succeeded => AttemptState::SuccessFinishingContainer,
            EndReason::Failed => AttemptState::FailFinishingContainer,
            _ => AttemptState::KillContainerCleanup,
        };
        if end_reason != EndReason::Succeeded {
            self.speculator.invalidate_forecast(kind);
        }
        attempt_usage
    }
}
