//! The NodeManager: starts, stops and reports containers, as Hadoop's `ContainerManagerImpl` and
//! `NodeStatusUpdaterImpl` do. No process runs. A container exits when it is told to, or after its task, and
//! the node works out when each task ends.
//!
//! `ContainersMonitorImpl`, which kills containers for their memory, is not modelled.

mod sharing;
mod tasks;
#[cfg(test)]
mod tests;

use sharing::Hardware;
use tasks::RunningTask;
pub use tasks::TaskKey;
use yarnsim_model::{
    AppAttemptId, Condition, ContainerCommand, ContainerId, ContainerUpdate, Contention, Exit, ExitStatus,
    NodeHeartbeat, NodeId, NodeResponse, NodeTask, NodeTaskId, Rates, TaskCommand, TaskEnd, Time, prefetch,
};

/// One node's containers and tasks, and what it has yet to report of them. The driver times its heartbeats.
#[derive(Debug)]
pub struct NodeManager {
    id: NodeId,
    response_id: u32,
    running: Vec<RunningContainer>,
    /// In no particular order.
    tasks: Vec<RunningTask>,
    /// Counts the tasks that have started, to give each a key.
    started_tasks: u32,
    hardware: Hardware,
    /// What the ResourceManager has not acknowledged.
    updates: Vec<ContainerUpdate>,
    /// How many updates the unanswered heartbeat carries. A retry must carry the same ones, since the
    /// ResourceManager does not read a heartbeat that it has already answered.
    in_flight: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
struct RunningContainer {
    id: ContainerId,
    is_master: bool,
    /// It has had a task that would end with it. The end of any other container needs no search of the tasks.
    has_tasks: bool,
    exit: Exit,
}

/// What a [`NodeManager`] asks of its driver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeEffect {
    /// Call [`NodeManager::on_timer`] then.
    Timer(Time),
    /// Call [`NodeManager::on_task_timer`] then.
    TaskTimer(Time, TaskKey),
    /// Tell the master of a task that was killed with its container.
    TaskKilled(TaskEnd),
    /// Tell the task's master.
    Contention(NodeTaskId, Contention),
    /// A task wants so much of the rack's uplink. Answer any change of share with [`NodeManager::set_uplink_share`].
    UplinkTaken(u32),
    /// It no longer does.
    UplinkLeft(u32),
    /// Run the application's master in this container.
    MasterStarted(ContainerId),
    /// The master in this container must end. The status is [`ExitStatus::ABORTED`] if the node has gone down.
    MasterEnded(ContainerId, ExitStatus),
    /// A container has ended: heartbeat at once, and count the next interval from now.
    HeartbeatNow,
}

impl NodeManager {
    /// A node that has just registered.
    pub fn new(id: NodeId, hardware: Rates) -> NodeManager {
        NodeManager {
            id,
            response_id: 0,
            running: Vec::new(),
            tasks: Vec::new(),
            started_tasks: 0,
            hardware: Hardware::new(hardware),
            updates: Vec::new(),
            in_flight: None,
        }
    }

    /// A command for a container that has ended has no effect. A driver whose calls can repeat must drop a second start.
    #[inline]
    pub fn command(&mut self, now: Time, command: ContainerCommand, effects: &mut Vec<NodeEffect>) {
        match command {
            ContainerCommand::Start(id, exit) => self.start(id, false, exit, effects),
            ContainerCommand::StartMaster(id) => self.start(id, true, Exit::NEVER, effects),
            ContainerCommand::Amend(id, exit) => {
                if let Some(container) = find(&mut self.running, id) {
                    container.exit = exit;
                    effects.extend(timer(exit));
                }
            }
            ContainerCommand::Stop(id, status) => {
                self.remove_tasks(now, effects, |task| task.id.container == id);
                self.end(now, effects, |container| (container.id == id).then_some(status));
            }
        }
    }

    /// `condition` is this machine's.
    #[inline]
    pub fn command_task(
        &mut self,
        now: Time,
        condition: Condition,
        command: TaskCommand,
        effects: &mut Vec<NodeEffect>,
    ) {
        match command {
            TaskCommand::Start(task) => self.start_task(now, condition, &task, effects),
            TaskCommand::Stop(id) => self.stop_task(now, id, effects),
        }
    }

    /// The machine's speed or health has changed. Plans one master's tasks afresh.
    pub fn apply_condition(
        &mut self,
        now: Time,
        condition: Condition,
        master: AppAttemptId,
        effects: &mut Vec<NodeEffect>,
    ) {
        let mut own = Vec::from_iter(self.tasks.iter_mut().filter(|task| task.id.container.attempt == master));
        // This order does not depend on what ran here before.
        own.sort_unstable_by_key(|task| (task.id.number, task.id.container));
        for task in own {
            task.apply_condition(now, condition);
            let container = find(&mut self.running, task.id.container);
            plan_end(task, container, effects);
        }
        self.share_hardware(now, effects);
    }

    /// Ends the containers whose time has come.
    #[inline]
    pub fn on_timer(&mut self, now: Time, effects: &mut Vec<NodeEffect>) {
        self.end(now, effects, |container| (container.exit.at <= now).then_some(container.exit.status));
    }

    /// Ends the task, unless it has been stopped or its end has moved. Its master must be told.
    #[inline]
    pub fn on_task_timer(&mut self, now: Time, key: TaskKey, effects: &mut Vec<NodeEffect>) -> Option<TaskEnd> {
        let index = self.tasks.iter().position(|task| task.key == key)?;
        let task = &mut self.tasks[index];
        if now < task.end {
            if task.timer <= now {
                set_timer(task, effects);
            }
            return None;
        }
        let report = task.report();
        self.hardware.remove(std::mem::take(&mut task.rates), effects);
        if !task.is_exit_planned && task.container_exit().is_some() {
            let container = find(&mut self.running, task.id.container);
            plan_exit(task, container, effects);
        }
        match report {
            Some(_) => _ = self.tasks.swap_remove(index),
            None => task.end = Time::NEVER,
        }
        self.share_hardware(now, effects);
        report
    }

    /// Prefetches what the start of a container and its task will write.
    #[inline]
    pub fn prefetch_for_start(&self) {
        prefetch(&self.tasks, self.tasks.len(), 1);
        prefetch(&self.running, self.running.len(), 1);
        prefetch(&self.updates, self.updates.len(), 1);
    }

    /// Prefetches what the end of a task and its container will read.
    #[inline]
    pub fn prefetch_for_end(&self) {
        prefetch(&self.tasks, 0, self.tasks.len().min(8));
        prefetch(&self.running, 0, self.running.len().min(8));
        prefetch(&self.updates, 0, 1);
    }

    /// The heartbeat to send. Until [`NodeManager::on_response`], another call gives the same one, for a retry.
    #[inline]
    pub fn heartbeat(&mut self) -> NodeHeartbeat<'_> {
        let sent = *self.in_flight.get_or_insert(self.updates.len());
        NodeHeartbeat { node: self.id, response_id: self.response_id, updates: &self.updates[..sent] }
    }

    /// Forgets the updates that the heartbeat carried, and stops the containers that the response names.
    #[inline]
    pub fn on_response(&mut self, now: Time, response: &NodeResponse, effects: &mut Vec<NodeEffect>) {
        self.response_id = response.response_id;
        if let Some(sent @ 1..) = self.in_flight.take() {
            self.updates.drain(..sent);
        }
        if !response.cleanup.is_empty() {
            let status = ExitStatus::KILLED_BY_RESOURCEMANAGER;
            self.end(now, effects, |container| response.cleanup.contains(&container.id).then_some(status));
        }
    }

    /// Loses every container and task without a word to anybody, as in a crash or before registering again.
    pub fn reset(&mut self, now: Time, effects: &mut Vec<NodeEffect>) {
        let masters = self.running.iter().filter(|container| container.is_master);
        effects.extend(masters.map(|container| NodeEffect::MasterEnded(container.id, ExitStatus::ABORTED)));
        self.remove_tasks(now, effects, |_| true);
        self.running.clear();
        self.updates.clear();
        (self.response_id, self.in_flight) = (0, None);
    }

    /// Whether the next heartbeat has anything to report.
    #[inline]
    pub fn has_news(&self) -> bool {
        !self.updates.is_empty()
    }

    /// The containers that run here, in the order in which they started.
    pub fn containers(&self) -> impl Iterator<Item = ContainerId> {
        self.running.iter().map(|container| container.id)
    }

    /// The tasks that run here, in no particular order.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = NodeTaskId> {
        self.tasks.iter().map(|task| task.id)
    }

    #[inline]
    fn start(&mut self, id: ContainerId, is_master: bool, exit: Exit, effects: &mut Vec<NodeEffect>) {
        self.running.push(RunningContainer { id, is_master, has_tasks: false, exit });
        self.updates.push(ContainerUpdate { id, exit: None });
        effects.extend(timer(exit));
        if is_master {
            effects.push(NodeEffect::MasterStarted(id));
        }
    }

    #[inline]
    fn start_task(&mut self, now: Time, condition: Condition, task: &NodeTask, effects: &mut Vec<NodeEffect>) {
        let container = find(&mut self.running, task.id.container);
        self.started_tasks = self.started_tasks.wrapping_add(1);
        let mut task = RunningTask::start(now, TaskKey(self.started_tasks), task, condition);
        if container.is_none() && !task.outlives_container() {
            // Its timer reports it, so a master that tries again at once cannot stop time from passing.
            task = task.killed(now);
        }
        plan_end(&mut task, container, effects);
        self.hardware.add(task.rates, effects);
        self.tasks.push(task);
        self.share_hardware(now, effects);
    }

    fn stop_task(&mut self, now: Time, id: NodeTaskId, effects: &mut Vec<NodeEffect>) {
        for task in self.remove_tasks(now, effects, |task| task.id == id) {
            if task.is_exit_planned
                && let Some(container) = find(&mut self.running, id.container)
            {
                container.exit = Exit::NEVER;
            }
        }
    }

    fn remove_tasks(
        &mut self,
        now: Time,
        effects: &mut Vec<NodeEffect>,
        is_gone: impl Fn(&RunningTask) -> bool,
    ) -> Vec<RunningTask> {
        let gone = Vec::from_iter(self.tasks.extract_if(.., |task| is_gone(task)));
        gone.iter().for_each(|task| self.hardware.remove(task.rates, effects));
        self.share_hardware(now, effects);
        gone
    }

    /// Ends each container for which `ending` gives a status.
    #[inline]
    fn end(
        &mut self,
        now: Time,
        effects: &mut Vec<NodeEffect>,
        ending: impl Fn(&RunningContainer) -> Option<ExitStatus>,
    ) {
        let (before, mut index) = (self.running.len(), 0);
        while let Some((offset, status)) =
            self.running[index..].iter().enumerate().find_map(|(offset, container)| Some((offset, ending(container)?)))
        {
            index += offset;
            let container = self.running.remove(index);
            self.updates.push(ContainerUpdate { id: container.id, exit: Some(status) });
            if container.is_master {
                effects.push(NodeEffect::MasterEnded(container.id, status));
            }
            if container.has_tasks {
                self.kill_tasks(now, container.id, effects);
            }
        }
        if self.running.len() < before {
            effects.push(NodeEffect::HeartbeatNow);
        }
    }

    fn kill_tasks(&mut self, now: Time, container: ContainerId, effects: &mut Vec<NodeEffect>) {
        let killed =
            self.remove_tasks(now, effects, |task| task.id.container == container && !task.outlives_container());
        effects.extend(killed.iter().filter_map(|task| task.killed(now).report()).map(NodeEffect::TaskKilled));
    }
}

/// Searches from the newest, since a task mostly starts together with its container.
#[inline]
fn find(running: &mut [RunningContainer], id: ContainerId) -> Option<&mut RunningContainer> {
    running.iter_mut().rfind(|container| container.id == id)
}

/// Sets the task's timer, and then its container's if that exits after it.
#[inline]
fn plan_end(task: &mut RunningTask, container: Option<&mut RunningContainer>, effects: &mut Vec<NodeEffect>) {
    set_timer(task, effects);
    plan_exit(task, container, effects);
}

#[inline]
fn plan_exit(task: &mut RunningTask, container: Option<&mut RunningContainer>, effects: &mut Vec<NodeEffect>) {
    let Some(container) = container else { return };
    container.has_tasks |= !task.outlives_container();
    if let Some(exit) = task.container_exit() {
        container.exit = exit;
        task.is_exit_planned = true;
        effects.extend(timer(exit));
    }
}

#[inline]
fn set_timer(task: &mut RunningTask, effects: &mut Vec<NodeEffect>) {
    task.timer = task.end;
    if task.end != Time::NEVER {
        effects.push(NodeEffect::TaskTimer(task.end, task.key));
    }
}

#[inline]
fn timer(exit: Exit) -> Option<NodeEffect> {
    (exit.at != Time::NEVER).then_some(NodeEffect::Timer(exit.at))
}
