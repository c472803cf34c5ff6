//! Launches attempts, plays their courses and ends them, as in `TaskAttemptImpl`.

use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{
    ContainerCommand, ContainerId, ContainerStatus, Exit, ExitStatus, Health, Locality, MasterEffect, Millis, NodeId,
    Resource, TaskAttemptId, TaskKind, Time, Turn,
};

use super::tasks::Occasion;
use super::{MapReduceMaster, set_timer, work};
use crate::accounts::{Effort, Ending};
use crate::allocator::Request;
use crate::attempt::{Attempt, AttemptState, Next, Slot};
use crate::course::{Course, Shape, instant};
use crate::demand::recorded_tasks;
use crate::fate::Fate;
use crate::splits::distance;
use crate::task::TaskState;

impl MapReduceMaster {
    /// An uber job's one worker takes the maps in order, and then the reduces.
    pub(super) fn run_next_subtask(&mut self, turn: &mut Turn) {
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
        self.launch(turn, kind, request, self.subtasks, self.node, Locality::OffSwitch);
    }

    #[inline]
    pub(super) fn launch(
        &mut self,
        turn: &mut Turn,
        kind: TaskKind,
        request: Request,
        container: u32,
        node: NodeId,
        matched: Locality,
    ) {
        let id = TaskAttemptId { kind, task: request.task, number: request.attempt };
        let is_second = self.tasks[kind].get(id.task).live > 1 && !self.running_attempts(kind, id.task).is_empty();
        self.tasks[kind].enter(id.task, TaskState::Running);
        let condition = turn.topology.condition(node);
        let (fate, slowdown) = self.draw_fate(id);
        let node_slowdown = 1.0 / condition.speed;
        let (shape, distance) = match (kind, matched) {
            (Reduce, _) => (Shape::SortThenReduce, Locality::NodeLocal),
            (Map, Locality::OffSwitch) => (self.map_shape(), self.distance_to_input(turn, id.task, node)),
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
            course: Course::new(shape, turn.now, startup_ms),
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
            Reduce => self.begin_shuffle(turn.now, slot),
        }
        if condition.health != Health::Up {
            self.afflict(turn.now, slot, condition.health);
        }
        self.has_launched = true;
        self.speculator.stir(kind);
        self.announce(turn, slot, ContainerCommand::Start);
    }

    fn map_shape(&self) -> Shape {
        if self.plan.reduces == 0 { Shape::MapOnly } else { Shape::MapThenSort }
    }

    fn distance_to_input(&mut self, turn: &Turn, task: u32, node: NodeId) -> Locality {
        distance(node, self.split_hosts.of(task, work(&self.job).replay.as_ref()), turn.topology)
    }

    /// A recorded failure outranks a seeded one.
    #[inline]
    fn draw_fate(&mut self, id: TaskAttemptId) -> (Fate, f32) {
        // An uber job's reduce refuses to start unless every map succeeded under this master.
        if self.uber && id.kind == Reduce && (self.tasks[Map].count(TaskState::Failed) > 0 || self.has_recovered_maps) {
            return (Fate::FailsAfter(0), 1.0);
        }
        let mishaps = &self.plan.conf.mishaps;
        let dice = || self.mishap_dice.at(id.kind as u64).at(id.task.into()).at(id.number.into());
        let (seeded, slowdown) = if mishaps.are_possible() { mishaps.draw(dice()) } else { (Fate::Succeeds, 1.0) };
        let recorded = work(&self.job).replay.as_ref().map(|replay| {
            Fate::recorded(&recorded_tasks(replay, id.kind)[id.task as usize], self.tasks[id.kind].get_mut(id.task))
        });
        (recorded.filter(|&fate| fate != Fate::Succeeds).unwrap_or(seeded), slowdown as f32)
    }

    /// Lays out what follows a map's start-up or a reduce's shuffle.
    #[inline]
    pub(super) fn begin_work(&mut self, slot: Slot, from: Time) {
        let attempt = &mut self.attempts[slot];
        let (demand, pace) = (self.demands[attempt.id.kind].of(attempt.id.task), attempt.pace());
        let overrun = if let Fate::Overruns(ms) = attempt.fate { ms.into() } else { 0.0 };
        let main_ms = self.plan.conf.cost.main_ms(demand, attempt.distance) + overrun;
        attempt.course.run(from, main_ms * pace, demand.sort_ms * pace);
        let after = |start: Time, ms: u32| start + instant(f64::from(ms) * pace).0;
        let (next, due) = match attempt.fate {
            Fate::Succeeds | Fate::Overruns(_) => (Next::Done, instant(attempt.course.end)),
            Fate::FailsAfterMaps(ms) if attempt.id.kind == Reduce => (Next::Failure, after(from, ms)),
            Fate::FailsAfter(ms) | Fate::FailsAfterMaps(ms) => (Next::Failure, after(attempt.course.launch, ms)),
            Fate::FailsAt(fraction) => (Next::Failure, attempt.course.time_at(fraction.into())),
            Fate::HangsAt(fraction) => {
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
        turn: &mut Turn,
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
        set_timer(turn, attempt.due, attempt.container.into());
        self.command(turn, attempt, |container| command(container, exit));
    }

    #[inline]
    pub(super) fn command(
        &self,
        turn: &mut Turn,
        attempt: &Attempt,
        command: impl FnOnce(ContainerId) -> ContainerCommand,
    ) {
        if !self.uber {
            let container = ContainerId { number: attempt.container, ..self.container };
            turn.effects.push(MasterEffect::Node(attempt.node, command(container)));
        }
    }

    #[inline]
    pub(super) fn on_attempt_timer(&mut self, turn: &mut Turn, container: u32) {
        let Some(slot) = self.attempts.find(container) else { return };
        let Attempt { state: AttemptState::Running(next), due, .. } = self.attempts[slot] else { return };
        match next {
            _ if turn.now < due => {}
            Next::Done => self.succeed(turn, slot),
            Next::Failure => self.fail(turn, slot),
            Next::Timeout => self.stop(turn, slot, Ending::Failed, Occasion::Ordinary),
            Next::ShuffleEnd => self.end_shuffle(turn, slot),
            Next::FetchFailure => self.on_fetch_failure(turn, slot),
            Next::MapsEnd | Next::Launch => {}
        }
    }

    /// The ResourceManager reports that a container has ended.
    #[inline]
    pub(super) fn on_container_end(&mut self, turn: &mut Turn, status: ContainerStatus) {
        let own = Some(status.id).filter(|id| id.attempt == self.container.attempt);
        let Some(slot) = own.and_then(|id| self.attempts.find(id.number)) else { return };
        let Attempt { id, state, node, .. } = self.attempts[slot];
        let taken_away = match status.exit {
            ExitStatus::PREEMPTED => Some(Ending::Preempted),
            ExitStatus::ABORTED => Some(Ending::Lost),
            _ => None,
        };
        match (state, taken_away) {
            (AttemptState::Running(_), Some(ending)) => self.clean_up(turn, slot, ending, Occasion::Ordinary),
            // A live driver can deliver this before the attempt's own timer.
            (AttemptState::Running(Next::Done), None) if status.exit == ExitStatus::SUCCESS => self.succeed(turn, slot),
            (AttemptState::Running(_), None) => self.fail(turn, slot),
            (AttemptState::SuccessFinishingContainer, Some(ending)) if id.kind == Map => {
                self.discard_output(turn, id, node, ending);
            }
            _ => {}
        }
        self.attempts.remove(slot);
        self.allocator.release(id.kind);
    }

    /// Ends a running attempt, whatever follows for its task, and returns how long it ran.
    #[inline]
    pub(super) fn close(&mut self, turn: &mut Turn, slot: Slot, ending: Ending) -> Millis {
        let (effort, attempt) = (self.halt(turn, slot, ending), self.attempts[slot]);
        self.record_ending(turn, &attempt, ending, effort.worked);
        effort.ran
    }

    /// The part of [`Self::close`] that does not wait for the attempt's node to answer.
    #[inline]
    pub(super) fn halt(&mut self, turn: &Turn, slot: Slot, ending: Ending) -> Effort {
        let attempt = &self.attempts[slot];
        let TaskAttemptId { kind, task, .. } = attempt.id;
        let node_is_down = ending != Ending::Succeeded && turn.topology.condition(attempt.node).health == Health::Down;
        let mut effort = Effort {
            ran: turn.now - attempt.course.launch,
            worked: if ending == Ending::Succeeded { 1.0 } else { attempt.course.fraction_at(turn.now) },
            reads_remotely: attempt.distance != Locality::NodeLocal,
            copied: 0.0,
            copied_remotely: 0.0,
        };
        if kind == Reduce {
            self.close_shuffle(turn.now, slot, &mut effort);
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
