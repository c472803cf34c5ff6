use yarnsim_model::{AppId, Health, PlannedEnd, TaskDemand, TaskResult};

use super::*;

const MASTER: AppAttemptId = AppAttemptId { app: AppId(1), number: 1 };
const CONTAINER: ContainerId = ContainerId { attempt: MASTER, number: 2 };

/// A node with one container, and its timers.
struct Node {
    manager: NodeManager,
    condition: Condition,
    effects: Vec<NodeEffect>,
}

fn task(number: u32, work_ms: f64) -> NodeTask {
    NodeTask::new(NodeTaskId { container: CONTAINER, number }, work_ms)
}

impl Node {
    fn running(speed: f64, tasks: &[NodeTask]) -> Node {
        let condition = Condition { speed, health: Health::Up, decommissioned: false };
        let mut node = Node {
            manager: NodeManager::new(NodeId(0), Rates::of_machine(2 * Rates::CORE)),
            condition,
            effects: Vec::new(),
        };
        node.manager.command(Time::ZERO, ContainerCommand::Start(CONTAINER, Exit::NEVER), &mut node.effects);
        tasks.iter().for_each(|&task| node.command(0, TaskCommand::Start(task)));
        node
    }

    fn command(&mut self, at: u64, command: TaskCommand) {
        self.manager.command_task(Time(at), self.condition, command, &mut self.effects);
    }

    fn change(&mut self, at: u64, speed: f64, health: Health) {
        self.condition = Condition { speed, health, ..self.condition };
        self.manager.apply_condition(Time(at), self.condition, MASTER, &mut self.effects);
    }

    /// Plays the tasks' timers, and returns what the master hears, in order of time.
    fn ends(&mut self) -> Vec<(u32, u64, TaskResult)> {
        let mut heard = Vec::from_iter(self.effects.iter().filter_map(|&effect| match effect {
            NodeEffect::TaskKilled(end) => Some(end),
            _ => None,
        }));
        while let Some((at, key)) = self.take_next_timer() {
            heard.extend(self.manager.on_task_timer(at, key, &mut self.effects));
        }
        let mut ends = Vec::from_iter(heard.into_iter().map(|end| (end.id.number, end.at.0, end.result)));
        ends.sort_by_key(|&(number, at, _)| (at, number));
        assert_eq!(self.manager.tasks().len(), 0);
        ends
    }

    fn take_next_timer(&mut self) -> Option<(Time, TaskKey)> {
        let timers = self.effects.iter().enumerate().filter_map(|(place, &effect)| match effect {
            NodeEffect::TaskTimer(at, key) => Some((place, at, key)),
            _ => None,
        });
        let (place, at, key) = timers.min_by_key(|&(_, at, _)| at)?;
        self.effects.remove(place);
        Some((at, key))
    }

    fn exit_at(&mut self, at: u64) -> Option<ExitStatus> {
        self.manager.on_timer(Time(at), &mut self.effects);
        self.manager.updates.last().and_then(|update| update.exit)
    }
}

#[test]
fn a_container_runs_many_tasks_at_one_timer_each() {
    let failing = NodeTask { planned_end: PlannedEnd::FailsAfter(50.0), ..task(2, 9000.0) };
    let mut node = Node::running(0.5, &[task(0, 1000.0), task(1, 300.0), failing]);
    assert_eq!(node.effects.len(), 3);
    assert_eq!(
        node.ends(),
        [(2, 100, TaskResult::Failed), (1, 600, TaskResult::Succeeded), (0, 2000, TaskResult::Succeeded)]
    );
    assert_eq!(node.exit_at(1_000_000), None);
}

#[test]
fn a_change_of_speed_stretches_what_remains_and_moves_the_exit() {
    let mut node = Node::running(1.0, &[NodeTask { container_exit_ms: Some(100), ..task(0, 1000.0) }]);
    node.change(400, 0.25, Health::Up);
    assert_eq!(node.ends(), [(0, 2800, TaskResult::Succeeded)]);
    assert_eq!([node.exit_at(2899), node.exit_at(2900)], [None, Some(ExitStatus::SUCCESS)]);
}

#[test]
fn on_a_bad_node_a_task_fails_once_it_is_up() {
    let slow_starter = |number| NodeTask {
        demand: TaskDemand { startup_ms: 500.0, work_ms: 1000.0, finish_ms: 0.0, rates: Rates::ZERO },
        ..task(number, 0.0)
    };
    let mut node = Node::running(1.0, &[task(0, f64::INFINITY), slow_starter(1)]);
    node.change(200, 1.0, Health::Bad);
    node.command(300, TaskCommand::Start(slow_starter(2)));
    assert_eq!(node.ends(), [(0, 200), (1, 500), (2, 800)].map(|(task, at)| (task, at, TaskResult::Failed)));
}

#[test]
fn nothing_is_heard_of_a_task_that_is_stopped_or_lost_in_a_crash() {
    let mut node = Node::running(1.0, &[task(0, 10.0), task(1, 20.0)]);
    node.command(5, TaskCommand::Stop(task(0, 0.0).id));
    assert_eq!(node.ends(), [(1, 20, TaskResult::Succeeded)]);

    let mut node = Node::running(1.0, &[task(0, 10.0)]);
    node.manager.command(Time(5), ContainerCommand::Stop(CONTAINER, ExitStatus::ERROR), &mut node.effects);
    assert_eq!(node.ends(), []);

    let mut node = Node::running(1.0, &[task(0, 10.0)]);
    node.manager.reset(Time(5), &mut node.effects);
    assert_eq!(node.ends(), []);
}

#[test]
fn a_task_is_killed_when_its_container_is_taken_away() {
    let mut node = Node::running(1.0, &[task(0, 1000.0)]);
    node.manager.on_response(Time(5), &NodeResponse { response_id: 1, cleanup: vec![CONTAINER] }, &mut node.effects);
    node.command(7, TaskCommand::Start(task(1, 1000.0)));
    assert_eq!(node.ends(), [(0, 5, TaskResult::Killed), (1, 7, TaskResult::Killed)]);
}

fn computing(number: u32, work_ms: f64) -> NodeTask {
    let mut task = task(number, work_ms);
    task.demand.rates = Rates::ZERO.with(yarnsim_model::Device::Cores, Rates::CORE);
    task
}

#[test]
fn tasks_share_two_cores_and_speed_up_as_others_end() {
    let mut node = Node::running(1.0, &[computing(0, 1000.0), computing(1, 1000.0)]);
    assert_eq!(node.effects.len(), 2, "a node with enough for all sets one timer a task");
    assert_eq!(Vec::from_iter(node.ends().iter().map(|end| end.1)), [1000, 1000]);

    let tasks =
        [computing(0, 1000.0), computing(1, 1000.0), computing(2, 3000.0), computing(3, 3000.0), task(4, 500.0)];
    let ends = Node::running(1.0, &tasks).ends();
    assert_eq!(
        Vec::from_iter(ends.iter().map(|end| (end.0, end.1))),
        [(4, 500), (0, 2000), (1, 2000), (2, 4000), (3, 4000)]
    );
}
