//! Launches attempts, plays their courses and ends them, as in `TaskAttemptImpl`.

use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{
    AmContext, ContainerCommand, ContainerId, ContainerStatus, Exit, ExitStatus, Health, Locality, MasterEffect,
    Millis, NodeId, Resource, TaskAttemptId, TaskKind, Time,
};

use super::tasks::Occasion;
use super::{MapReduceMaster, set_timer, work};
use crate::accounts::{Effort, Ending};
use crate::allocator::Request;
use crate::attempt::{Attempt, AttemptState, Next, Slot};
use crate::demand::recorded_tasks;
use crate::planned_outcome::PlannedOutcome;
use crate::progress_curve::{ProgressCurve, Shape, instant};
use crate::splits::distance;
use crate::task::TaskState;

impl MapReduceMaster {
    /// An uber job's one worker takes the maps in order, and then the reduces.
    pub(super) fn run_next_subtask(&mut self, context: &mut AmContext) {
        if let Some(last) = self.attempts.find(self.subtasks) {
            if self.attempts[last].is_running() {
                return;
            }
            self.attempts.remove(last);
        }
        let kind = if self.allocator.waiting(Map) > 0 { Map } else { Reduce };
        let request = self.allocator.withdraw(kind, None).expect("a running uber job has a subtask left");
        self.subtasks += 1;
        self.accounts.count_launch(kind, Resource::ZERO, Locality::OffSwitch);
        self.launch(context, kind, request, self.subtasks, self.node, Locality::OffSwitch);
    }

    #[inline]
    pub(super) fn launch(
        &mut self,
        context: &mut AmContext,
        kind: TaskKind,
        request: Request,
        container: u32,
        node: NodeId,
        matched: Locality,
    ) {
        let id = TaskAttemptId { kind, task: request.task, number: request.attempt };
        let is_second = self.tasks[kind].get(id.task).live > 1 && !self.running_attempts(kind, id.task).is_empty();
        self.tasks[kind].enter(id.task, TaskState::Running);
        let condition = context.topology.condition(node);
        let (fate, slowdown) = self.draw_fate(id);
        let node_slowdown = 1.0 / condition.speed;
        let (shape, distance) = match (kind, matched) {
            (Reduce, _) => (Shape::SortThenReduce, Locality::NodeLocal),
            (Map, Locality::OffSwitch) => (self.map_shape(), self.distance_to_input(context, id.task, node)),
            (Map, _) => (self.map_shape(), matched),
        };
        let startup_ms = self.demands[kind].of(id.task).startup_ms * f64::from(slowdown) * node_slowdown;
        let slot = self.attempts.insert(Attempt {
            id,
            container,
            node,
            state: AttemptState::Running(Next::MapsEnd),
            due: Time::NEVER,
            requested: request.requested,
            course: ProgressCurve::new(shape, context.now, startup_ms),
            fate,
            slowdown,
            node_slowdown,
            distance,
            speculative: request.speculative,
            is_second,
            lacks_output: false,
            failed_fetches: 0,
        });
        match kind {
            Map => self.begin_work(slot, self.attempts[slot].course.up),
            Reduce => self.begin_shuffle(context.now, slot),
        }
        if condition.health != Health::Up {
            self.afflict(context.now, slot, condition.health);
        }
        self.has_launched = true;
        self.speculator.stir(kind);
        self.announce(context, slot, ContainerCommand::Start);
    }

    fn map_shape(&self) -> Shape {
        if self.plan.reduces == 0 { Shape::MapOnly } else { Shape::MapThenSort }
    }

    fn distance_to_input(&mut self, context: &AmContext, task: u32, node: NodeId) -> Locality {
        distance(node, self.split_hosts.of(task, work(&self.job).replay.as_ref()), context.topology)
    }

    /// A recorded failure outranks a seeded one.
    #[inline]
    fn draw_fate(&mut self, id: TaskAttemptId) -> (PlannedOutcome, f32) {
        // An uber job's reduce refuses to start unless every map succeeded under this master.
        if self.uber && id.kind == Reduce && (self.tasks[Map].count(TaskState::Failed) > 0 || self.has_recovered_maps) {
            return (PlannedOutcome::FailsAfter(0), 1.0);
        }
        let mishaps = &self.plan.conf.mishaps;
        let rng = || self.mishap_rng.at(id.kind as u64).at(id.task.into()).at(id.number.into());
        let (seeded, slowdown) =
            if mishaps.are_possible() { mishaps.draw(rng()) } else { (PlannedOutcome::Succeeds, 1.0) };
        let recorded = work(&self.job).replay.as_ref().map(|replay| {
            PlannedOutcome::recorded(
                &recorded_tasks(replay, id.kind)[id.task as usize],
                self.tasks[id.kind].get_mut(id.task),
            )
        });
        (recorded.filter(|&fate| fate != PlannedOutcome::Succeeds).unwrap_or(seeded), slowdown as f32)
    }

    /// Lays out what follows a map's start-up or a reduce's shuffle.
    #[inline]
    pub(super) fn begin_work(&mut self, slot: Slot, from: Time) {
        let attempt = &mut self.attempts[slot];
        let (demand, pace) = (self.demands[attempt.id.kind].of(attempt.id.task), attempt.pace());
        let overrun = if let PlannedOutcome::Overruns(ms) = attempt.fate { ms.into() } else { 0.0 };
        let main_ms = self.plan.conf.cost.main_ms(demand, attempt.distance) + overrun;
        attempt.course.run(from, main_ms * pace, demand.sort_ms * pace);
        let after = |start: Time, ms: u32| start + instant(f64::from(ms) * pace).0;
        let (next, due) = match attempt.fate {
            PlannedOutcome::Succeeds | PlannedOutcome::Overruns(_) => (Next::Done, instant(attempt.course.end)),
            PlannedOutcome::FailsAfterMaps(ms) if attempt.id.kind == Reduce => (Next::Failure, after(from, ms)),
            PlannedOutcome::FailsAfter(ms) | PlannedOutcome::FailsAfterMaps(ms) => {
                (Next::Failure, after(attempt.course.launch, ms))
            }
            PlannedOutcome::FailsAt(fraction) => (Next::Failure, attempt.course.time_at(fraction.into())),
            PlannedOutcome::HangsAt(fraction) => {
                attempt.course.silent_from = attempt.course.time_at(fraction.into());
                (Next::Timeout, self.plan.conf.reports.timeout(&attempt.course, self.times.registered))
            }
        };
        (attempt.state, attempt.due) = (AttemptState::Running(next), due);
    }

    /// Sets an attempt's timer, and tells its node when its container will exit.
    #[inline]
    pub(super) fn announce(
        &self,
        context: &mut AmContext,
        slot: Slot,
        command: impl Fn(ContainerId, Exit) -> ContainerCommand,
    ) {
        let attempt = &self.attempts[slot];
        let at = attempt.due + self.plan.conf.cost.exit;
        let exit = match attempt.state {
            AttemptState::Running(Next::Done) => Exit::success(at),
            AttemptState::Running(Next::Failure) => Exit { at, status: ExitStatus::ERROR },
            _ => Exit::NEVER,
        };
        set_timer(context, attempt.due, attempt.container.into());
        self.command(context, attempt, |container| command(container, exit));
    }

    #[inline]
    pub(super) fn command(
        &self,
        context: &mut AmContext,
        attempt: &Attempt,
        command: impl FnOnce(ContainerId) -> ContainerCommand,
    ) {
        if !self.uber {
            let container = ContainerId { number: attempt.container, ..self.container };
            context.effects.push(MasterEffect::Node(attempt.node, command(container)));
        }
    }

    #[inline]
    pub(super) fn on_attempt_timer(&mut self, context: &mut AmContext, container: u32) {
        let Some(slot) = self.attempts.find(container) else { return };
        let Attempt { state: AttemptState::Running(next), due, .. } = self.attempts[slot] else { return };
        match next {
            _ if context.now < due => {}
            Next::Done => self.succeed(context, slot),
            Next::Failure => self.fail(context, slot),
            Next::Timeout => self.stop(context, slot, Ending::Failed, Occasion::Ordinary),
            Next::ShuffleEnd => self.end_shuffle(context, slot),
            Next::FetchFailure => self.on_fetch_failure(context, slot),
            Next::MapsEnd | Next::Launch => {}
        }
    }

    /// The ResourceManager reports that a container has ended.
    #[inline]
    pub(super) fn on_container_end(&mut self, context: &mut AmContext, status: ContainerStatus) {
        let own = Some(status.id).filter(|id| id.attempt == self.container.attempt);
        let Some(slot) = own.and_then(|id| self.attempts.find(id.number)) else { return };
        let Attempt { id, state, node, .. } = self.attempts[slot];
        let taken_away = match status.exit {
            ExitStatus::PREEMPTED => Some(Ending::Preempted),
            ExitStatus::ABORTED => Some(Ending::Lost),
            _ => None,
        };
        match (state, taken_away) {
            (AttemptState::Running(_), Some(ending)) => self.clean_up(context, slot, ending, Occasion::Ordinary),
            // A live driver can deliver this before the attempt's own timer.
            (AttemptState::Running(Next::Done), None) if status.exit == ExitStatus::SUCCESS => {
                self.succeed(context, slot)
            }
            (AttemptState::Running(_), None) => self.fail(context, slot),
            (AttemptState::SuccessFinishingContainer, Some(ending)) if id.kind == Map => {
                self.discard_output(context, id, node, ending);
            }
            _ => {}
        }
        self.attempts.remove(slot);
        self.allocator.release(id.kind);
    }

    /// Ends a running attempt, whatever follows for its task, and returns how long it ran.
    #[inline]
    pub(super) fn close(&mut self, context: &mut AmContext, slot: Slot, ending: Ending) -> Millis {
        let (effort, attempt) = (self.halt(context, slot, ending), self.attempts[slot]);
        self.record_ending(context, &attempt, ending, effort.worked);
        effort.ran
    }

    /// The part of [`Self::close`] that does not wait for the attempt's node to answer.
    #[inline]
    pub(super) fn halt(&mut self, context: &AmContext, slot: Slot, ending: Ending) -> Effort {
        let attempt = &self.attempts[slot];
        let TaskAttemptId { kind, task, .. } = attempt.id;
        let node_is_down =
            ending != Ending::Succeeded && context.topology.condition(attempt.node).health == Health::Down;
        let mut effort = Effort {
            ran: context.now - attempt.course.launch,
            worked: if ending == Ending::Succeeded { 1.0 } else { attempt.course.fraction_at(context.now) },
            reads_remotely: attempt.distance != Locality::NodeLocal,
            copied: 0.0,
            copied_remotely: 0.0,
        };
        if kind == Reduce {
            self.close_shuffle(context.now, slot, &mut effort);
        }
        self.accounts.count_ending(kind, ending, effort.ran, node_is_down);
        self.accounts.charge(kind, self.demands[kind].of(task), effort);
        self.tasks[kind].get_mut(task).live -= 1;
        self.attempts[slot].state = match ending {
            Ending::Succeeded => AttemptState::SuccessFinishingContainer,
            Ending::Failed => AttemptState::FailFinishingContainer,
            _ => AttemptState::KillContainerCleanup,
        };
        if ending != Ending::Succeeded {
            self.speculator.stir(kind);
        }
        effort
    }
}
