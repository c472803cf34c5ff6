//! Drives a NodeManager: a task for its heartbeats and timers, and direct calls for its commands.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};
use yarnsim_model::{ContainerCommand, ContainerId, Millis, NodeId, NodeResponse, Time};
use yarnsim_yarn::{NodeEffect, NodeManager};

use super::session::{Machines, Session};
use crate::api;
use crate::api::node_response::Action;
use crate::api::tracker_service_client::TrackerServiceClient;
use crate::caller::{Caller, stamped};
use crate::clock::Rank;

/// How long after a container's start a second start is known for a repeat, at least. It is Hadoop's figure.
const MEMORY: Millis = 600_000;

pub struct Node {
    manager: NodeManager,
    /// Keeps its task alive while it is up.
    life: Option<DropGuard>,
    incarnation: u32,
    timers: BTreeSet<(Time, Rank)>,
    next_heartbeat: (Time, Rank),
    /// Tells the task that something is due sooner than it thought.
    alarm: Arc<Notify>,
    /// When each container was started, and the sequence number of its last command.
    started: HashMap<ContainerId, (Time, u64)>,
    next_sweep: Time,
}

impl Node {
    pub fn new(id: NodeId) -> Node {
        let (life, incarnation, timers, alarm, started, next_sweep) = Default::default();
        let next_heartbeat = (Time::NEVER, Rank::Urgent);
        Node { manager: NodeManager::new(id), life, incarnation, timers, next_heartbeat, alarm, started, next_sweep }
    }

    pub fn is_up(&self) -> bool {
        self.life.is_some()
    }

    pub fn containers(&self) -> usize {
        self.manager.containers().count()
    }

    pub fn has_started(&self, container: ContainerId) -> bool {
        self.started.contains_key(&container)
    }

    pub fn remembered(&self) -> usize {
        self.started.len()
    }

    /// Whether the command is neither a repeated start nor an amendment that a later one has overtaken.
    fn is_news(&mut self, now: Time, command: ContainerCommand, sequence: u64) -> bool {
        match command {
            ContainerCommand::Start(id, _) | ContainerCommand::StartMaster(id) => {
                !self.has_started(id) && self.started.insert(id, (now, sequence)).is_none()
            }
            ContainerCommand::Amend(id, _) => self.started.get_mut(&id).is_some_and(|(_, last)| {
                *last = sequence.max(*last);
                *last == sequence
            }),
            ContainerCommand::Stop(..) => true,
        }
    }

    fn next_step(&self) -> (Time, Rank) {
        self.timers.first().map_or(self.next_heartbeat, |&timer| timer.min(self.next_heartbeat))
    }

    fn sweep(&mut self, now: Time) {
        if now < self.next_sweep {
            return;
        }
        self.next_sweep = now + MEMORY;
        let running: BTreeSet<ContainerId> = self.manager.containers().collect();
        self.started.retain(|id, &mut (at, _)| now - at < MEMORY || running.contains(id));
        if running.is_empty() {
            self.timers.clear();
        }
    }
}

impl Machines {
    /// Starts the node, if this host runs it.
    pub fn boot(&mut self, session: &Arc<Session>, id: NodeId, now: Time, first_heartbeat: Time) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        let life = CancellationToken::new();
        node.life = Some(life.clone().drop_guard());
        node.next_heartbeat = (first_heartbeat, Rank::Node(id.0));
        let name = self.world.topology().host_name(id).to_owned();
        let task = Task { caller: session.daemon.caller(now, &name), session: session.clone(), id, name };
        session.daemon.spawn(async move {
            life.run_until_cancelled(task.run()).await;
        });
    }

    /// Ends everything on the node, if this host runs it. The ResourceManager is left to find out.
    pub fn halt(&mut self, id: NodeId, now: Time) {
        if self.nodes.get_mut(&id).and_then(|node| node.life.take()).is_some() {
            self.drive(id, now, NodeManager::reset);
        }
    }

    /// The node must be one of this host's.
    pub fn command(&mut self, id: NodeId, now: Time, command: ContainerCommand, sequence: u64) {
        if self.node(id).is_news(now, command, sequence) {
            self.drive(id, now, |manager, effects| manager.command(command, effects));
        }
    }

    fn node(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("this host runs the node")
    }

    fn drive(&mut self, id: NodeId, now: Time, call: impl FnOnce(&mut NodeManager, &mut Vec<NodeEffect>)) {
        let node = self.nodes.get_mut(&id).expect("this host runs the node");
        let (planned, mut effects) = (node.next_step(), Vec::new());
        call(&mut node.manager, &mut effects);
        for effect in effects {
            match effect {
                NodeEffect::Timer(at) => drop(node.timers.insert((at.max(now + 1), self.clock.next_timer()))),
                NodeEffect::HeartbeatNow => node.next_heartbeat = node.next_heartbeat.min((now, Rank::Urgent)),
                // Whoever gave the command has the job, and starts its master.
                NodeEffect::MasterStarted(_) => {}
                NodeEffect::MasterEnded(container, exit) => {
                    self.masters.get(&container).inspect(|master| master.end(now, exit));
                }
            }
        }
        if node.next_step() < planned {
            node.alarm.notify_one();
        }
    }
}

struct Task {
    session: Arc<Session>,
    caller: Caller,
    id: NodeId,
    name: String,
}

impl Task {
    async fn run(mut self) {
        // Nodes that start together register in turn.
        self.caller.wait_until(self.caller.now(), Rank::Urgent).await;
        while self.register().await {
            while self.next_heartbeat().await {}
            tracing::info!(node = self.name, "told to resynchronise");
            self.session.machines().drive(self.id, self.caller.now(), NodeManager::reset);
        }
    }

    /// Returns whether the node may be part of the cluster.
    async fn register(&mut self) -> bool {
        let incarnation = {
            let mut machines = self.session.machines();
            machines.node(self.id).incarnation += 1;
            machines.node(self.id).incarnation
        };
        let request = api::RegisterNodeRequest {
            node: self.name.clone(),
            host_id: self.session.host_id,
            incarnation,
            sent_ms: None,
        };
        let client = TrackerServiceClient::new(self.session.rm.clone());
        let answer = self.caller.call(stamped!(client, register_node, request)).await;
        answer.is_ok_and(|response| response.action() == Action::Normal)
    }

    /// Ends containers until a heartbeat is due, and sends it. Returns whether the node is still in step.
    async fn next_heartbeat(&mut self) -> bool {
        let request = loop {
            let ((at, rank), alarm) = {
                let mut machines = self.session.machines();
                (machines.node(self.id).next_step(), machines.node(self.id).alarm.clone())
            };
            tokio::select! {
                biased;
                () = self.caller.wait_until(at, rank) => {}
                () = alarm.notified() => continue,
            }
            if let Some(request) = self.step(rank) {
                break request;
            }
        };
        let client = TrackerServiceClient::new(self.session.rm.clone());
        let answer = self.caller.call(stamped!(client, heartbeat, request)).await;
        let Some(response) = answer.ok().filter(|response| response.action() == Action::Normal) else { return false };
        let mut machines = self.session.machines();
        let ids = self.session.ids(&machines.topology);
        let cleanup = response.cleanup.iter().filter_map(|id| ids.container(id).ok()).collect();
        let response = NodeResponse { response_id: response.response_id, cleanup };
        machines.drive(self.id, self.caller.now(), |manager, effects| manager.on_response(&response, effects));
        true
    }

    /// Does what is due, and returns the heartbeat if one is.
    fn step(&self, rank: Rank) -> Option<api::HeartbeatRequest> {
        let (mut machines, now) = (self.session.machines(), self.caller.now());
        let timers = &mut machines.node(self.id).timers;
        *timers = timers.split_off(&(now + 1, Rank::Urgent));
        machines.drive(self.id, now, |manager, effects| manager.on_timer(now, effects));
        let node = machines.node(self.id);
        if node.next_heartbeat > (now, rank) {
            return None;
        }
        node.next_heartbeat = (now + self.session.heartbeat_interval, Rank::Node(self.id.0));
        node.sweep(now);
        let heartbeat = node.manager.heartbeat();
        let updates = heartbeat.updates.iter().map(|update| api::ContainerUpdate {
            container_id: self.session.stamp.container(update.id).to_string(),
            exit_status: update.exit.map(|exit| exit.0),
        });
        Some(api::HeartbeatRequest {
            node: self.name.clone(),
            host_id: self.session.host_id,
            response_id: heartbeat.response_id,
            updates: updates.collect(),
            incarnation: node.incarnation,
            sent_ms: None,
        })
    }
}
