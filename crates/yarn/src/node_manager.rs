//! The NodeManager: starts, stops and reports containers, as Hadoop's `ContainerManagerImpl` and
//! `NodeStatusUpdaterImpl` do. No process runs; each container is told when it will exit.

use yarnsim_model::{
    ContainerCommand, ContainerId, ContainerUpdate, Exit, ExitStatus, NodeHeartbeat, NodeId, NodeResponse, Time,
};

/// One node's containers, and what it has yet to report of them. The driver times its heartbeats.
#[derive(Debug)]
pub struct NodeManager {
    id: NodeId,
    response_id: u32,
    running: Vec<RunningContainer>,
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
    exit: Exit,
}

/// What a [`NodeManager`] asks of its driver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeEffect {
    /// Call [`NodeManager::on_timer`] then.
    Timer(Time),
    /// Run the application's master in this container.
    MasterStarted(ContainerId),
    /// The master in this container must end. The status is [`ExitStatus::ABORTED`] if the node has gone down.
    MasterEnded(ContainerId, ExitStatus),
    /// A container has ended: heartbeat at once, and count the next interval from now.
    HeartbeatNow,
}

impl NodeManager {
    /// A node that has just registered.
    pub fn new(id: NodeId) -> NodeManager {
        NodeManager { id, response_id: 0, running: Vec::new(), updates: Vec::new(), in_flight: None }
    }

    /// A repeated start, and any command for a container that has ended, has no effect.
    #[inline]
    pub fn command(&mut self, command: ContainerCommand, effects: &mut Vec<NodeEffect>) {
        match command {
            ContainerCommand::Start(id, exit) => self.start(RunningContainer { id, is_master: false, exit }, effects),
            ContainerCommand::StartMaster(id) => {
                self.start(RunningContainer { id, is_master: true, exit: Exit::NEVER }, effects)
            }
            ContainerCommand::Amend(id, exit) => {
                if let Some(container) = self.running.iter_mut().find(|container| container.id == id) {
                    container.exit = exit;
                    effects.extend(timer(exit));
                }
            }
            ContainerCommand::Stop(id, status) => {
                self.end(effects, |container| (container.id == id).then_some(status));
            }
        }
    }

    /// Ends the containers whose time has come.
    #[inline]
    pub fn on_timer(&mut self, now: Time, effects: &mut Vec<NodeEffect>) {
        self.end(effects, |container| (container.exit.at <= now).then_some(container.exit.status));
    }

    /// The heartbeat to send. Until [`NodeManager::on_response`], another call gives the same one, for a retry.
    #[inline]
    pub fn heartbeat(&mut self) -> NodeHeartbeat<'_> {
        let sent = *self.in_flight.get_or_insert(self.updates.len());
        NodeHeartbeat { node: self.id, response_id: self.response_id, updates: &self.updates[..sent] }
    }

    /// Forgets the updates that the heartbeat carried, and stops the containers that the response names.
    #[inline]
    pub fn on_response(&mut self, response: &NodeResponse, effects: &mut Vec<NodeEffect>) {
        self.response_id = response.response_id;
        if let Some(sent @ 1..) = self.in_flight.take() {
            self.updates.drain(..sent);
        }
        if !response.cleanup.is_empty() {
            let status = ExitStatus::KILLED_BY_RESOURCEMANAGER;
            self.end(effects, |container| response.cleanup.contains(&container.id).then_some(status));
        }
    }

    /// Loses every container without a word to the ResourceManager, as in a crash or before registering again.
    pub fn reset(&mut self, effects: &mut Vec<NodeEffect>) {
        let masters = self.running.iter().filter(|container| container.is_master);
        effects.extend(masters.map(|container| NodeEffect::MasterEnded(container.id, ExitStatus::ABORTED)));
        *self = NodeManager::new(self.id);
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

    #[inline]
    fn start(&mut self, container: RunningContainer, effects: &mut Vec<NodeEffect>) {
        if self.containers().any(|id| id == container.id) {
            return;
        }
        self.running.push(container);
        self.updates.push(ContainerUpdate { id: container.id, exit: None });
        effects.extend(timer(container.exit));
        if container.is_master {
            effects.push(NodeEffect::MasterStarted(container.id));
        }
    }

    /// Ends each container for which `ending` gives a status.
    #[inline]
    fn end(&mut self, effects: &mut Vec<NodeEffect>, ending: impl Fn(&RunningContainer) -> Option<ExitStatus>) {
        let before = self.running.len();
        self.running.retain(|container| {
            let Some(status) = ending(container) else { return true };
            self.updates.push(ContainerUpdate { id: container.id, exit: Some(status) });
            if container.is_master {
                effects.push(NodeEffect::MasterEnded(container.id, status));
            }
            false
        });
        if self.running.len() < before {
            effects.push(NodeEffect::HeartbeatNow);
        }
    }
}

fn timer(exit: Exit) -> Option<NodeEffect> {
    (exit.at != Time::NEVER).then_some(NodeEffect::Timer(exit.at))
}
