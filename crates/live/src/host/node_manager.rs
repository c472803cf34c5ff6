//! Drives a NodeManager. Hadoop's `NodeStatusUpdater` is the task that registers it, heartbeats and runs its timers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};
use yarnsim_model::{ContainerCommand, ContainerId, Millis, NodeId, NodeResponse, TaskCommand, Time};
use yarnsim_yarn::{NodeEffect, NodeManager, TaskKey};

use super::session::{HostState, Session};
use super::umbilical::{MasterAddress, TaskNews, report_tasks};
use crate::api;
use crate::api::node_response::Action;
use crate::api::tracker_service_client::TrackerServiceClient;
use crate::caller::{Caller, stamped};
use crate::clock::WakeOrder;

/// How long a container's start is remembered at least, so that a repeat is ignored. It is Hadoop's figure.
const STARTED_RETENTION: Millis = 600_000;

pub struct Node {
    manager: NodeManager,
    /// Keeps its task alive while it is up.
    running: Option<DropGuard>,
    incarnation: u32,
    /// Each is a task's, or else a container's.
    timers: BTreeMap<(Time, WakeOrder), Option<TaskKey>>,
    next_heartbeat: (Time, WakeOrder),
    /// Each container that ends brings a heartbeat of its own.
    out_of_band: BTreeSet<(Time, WakeOrder)>,
    /// Tells the task that something is due sooner than it thought.
    wakeup: Arc<Notify>,
    started: HashMap<ContainerId, Started>,
    next_prune: Time,
    /// What its tasks' masters have yet to be told, and since when.
    unreported: Vec<TaskNews>,
    next_report: (Time, WakeOrder),
}

/// A container that runs, or has lately been started.
struct Started {
    at: Time,
    /// Of its last command.
    sequence: u64,
    /// Known once it has had a task.
    master: Option<MasterAddress>,
}

impl Node {
    pub fn new(manager: NodeManager) -> Node {
        Node {
            manager,
            running: None,
            incarnation: 0,
            timers: BTreeMap::new(),
            next_heartbeat: (Time::NEVER, WakeOrder::Urgent),
            out_of_band: BTreeSet::new(),
            wakeup: Arc::default(),
            started: HashMap::new(),
            next_prune: Time::ZERO,
            unreported: Vec::new(),
            next_report: (Time::NEVER, WakeOrder::Urgent),
        }
    }

    pub fn is_up(&self) -> bool {
        self.running.is_some()
    }

    pub fn containers(&self) -> usize {
        self.manager.containers().count()
    }

    pub fn task_count(&self) -> usize {
        self.manager.tasks().len()
    }

    pub fn has_started(&self, container: ContainerId) -> bool {
        self.started.contains_key(&container)
    }

    pub fn started_count(&self) -> usize {
        self.started.len()
    }

    /// Notes the command. Returns false for a repeated start, or an amendment that a later one has overtaken.
    fn accept(&mut self, now: Time, command: ContainerCommand, sequence: u64) -> bool {
        match command {
            ContainerCommand::Start(id, _) | ContainerCommand::StartMaster(id) => {
                let is_new = !self.has_started(id);
                self.started.entry(id).or_insert(Started { at: now, sequence, master: None });
                is_new
            }
            ContainerCommand::Amend(id, _) => match self.started.get_mut(&id) {
                Some(Started { sequence: last, .. }) if *last <= sequence => {
                    *last = sequence;
                    true
                }
                _ => false,
            },
            ContainerCommand::Stop(..) => true,
        }
    }

    fn next_step(&self) -> (Time, WakeOrder) {
        let others = self.timers.keys().next().into_iter().chain(self.out_of_band.first());
        others.copied().fold(self.next_heartbeat.min(self.next_report), Ord::min)
    }

    fn prune_started(&mut self, now: Time) {
        if now < self.next_prune {
            return;
        }
        self.next_prune = now + STARTED_RETENTION;
        let running: BTreeSet<ContainerId> =
            self.manager.containers().chain(self.manager.tasks().map(|task| task.container)).collect();
        self.started.retain(|id, started| now - started.at < STARTED_RETENTION || running.contains(id));
        if running.is_empty() {
            self.timers.clear();
        }
    }
}

impl HostState {
    /// Starts the node, if this host runs it.
    pub fn start_node(&mut self, session: &Arc<Session>, id: NodeId, now: Time, first_heartbeat: Time) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        let running = CancellationToken::new();
        node.running = Some(running.clone().drop_guard());
        node.next_heartbeat = (first_heartbeat, WakeOrder::Node(id.0));
        let name = self.world.topology().host_name(id).to_owned();
        let task = NodeStatusUpdater { caller: session.daemon.caller(now, &name), session: session.clone(), id, name };
        session.daemon.spawn(async move {
            running.run_until_cancelled(task.run()).await;
        });
    }

    /// Ends everything on the node, if this host runs it. The ResourceManager is not told.
    pub fn stop_node(&mut self, id: NodeId, now: Time) {
        if let Some(node) = self.nodes.get_mut(&id).filter(|node| node.is_up()) {
            node.running = None;
            node.out_of_band.clear();
            self.drive(id, now, |manager, effects| manager.reset(now, effects));
        }
    }

    /// The node must be one of this host's.
    pub fn command(&mut self, id: NodeId, now: Time, command: ContainerCommand, sequence: u64) {
        let accepted = self.node(id).accept(now, command, sequence);
        if accepted {
            self.drive(id, now, |manager, effects| manager.command(now, command, effects));
        }
    }

    /// The node must be one of this host's. A repeat, or a task in a container that it does not know, is ignored.
    pub fn command_task(&mut self, id: NodeId, now: Time, command: TaskCommand, sequence: u64, master: &MasterAddress) {
        let Some(started) = self.node(id).started.get_mut(&command.task().container) else { return };
        if (1..=started.sequence).contains(&sequence) {
            return;
        }
        started.sequence = started.sequence.max(sequence);
        started.master.get_or_insert_with(|| master.clone());
        let condition = self.world.topology().condition(id);
        self.drive(id, now, |manager, effects| manager.command_task(now, condition, command, effects));
    }

    /// The node's speed or health has changed. Its tasks are planned afresh, if this host runs it.
    pub fn apply_condition_to_tasks(&mut self, id: NodeId, now: Time) {
        let Some(node) = self.nodes.get(&id) else { return };
        let masters: BTreeSet<_> = node.manager.tasks().map(|task| task.container.attempt).collect();
        let condition = self.world.topology().condition(id);
        for master in masters {
            self.drive(id, now, |manager, effects| manager.apply_condition(now, condition, master, effects));
        }
    }

    fn node(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("this host runs the node")
    }

    fn drive(&mut self, id: NodeId, now: Time, call: impl FnOnce(&mut NodeManager, &mut Vec<NodeEffect>)) {
        let node = self.nodes.get_mut(&id).expect("this host runs the node");
        let (planned, mut effects, mut new_share) = (node.next_step(), Vec::new(), None);
        let rack = self.world.topology().rack_of(id);
        call(&mut node.manager, &mut effects);
        let timer = |at: Time| (at.max(now + 1), self.clock.next_timer());
        for effect in effects {
            match effect {
                NodeEffect::Timer(at) => _ = node.timers.insert(timer(at), None),
                NodeEffect::TaskTimer(at, key) => _ = node.timers.insert(timer(at), Some(key)),
                NodeEffect::TaskKilled(end) => node.unreported.push(TaskNews::Ended(end)),
                NodeEffect::Contention(task, contention) => {
                    node.unreported.push(TaskNews::Contention(task, contention));
                    node.next_report = node.next_report.min((now, WakeOrder::Urgent));
                }
                NodeEffect::UplinkTaken(rate) => new_share = self.uplinks.take(rack, rate).or(new_share),
                NodeEffect::UplinkLeft(rate) => new_share = self.uplinks.leave(rack, rate).or(new_share),
                NodeEffect::HeartbeatNow => _ = node.out_of_band.insert((now, self.clock.next_out_of_band())),
                // Whoever gave the command has the job, and starts its master.
                NodeEffect::MasterStarted(_) => {}
                NodeEffect::MasterEnded(container, exit) => {
                    self.masters.get(&container).inspect(|master| master.end(now, exit));
                }
            }
        }
        if node.next_step() < planned {
            node.wakeup.notify_one();
        }
        let Some((share, nodes)) = new_share else { return };
        for node in nodes {
            self.set_uplink_share(node, now, share);
        }
    }

    fn set_uplink_share(&mut self, id: NodeId, now: Time, share: f64) {
        self.drive(id, now, |manager, effects| manager.set_uplink_share(now, share, effects));
    }
}

struct NodeStatusUpdater {
    session: Arc<Session>,
    caller: Caller,
    id: NodeId,
    name: String,
}

impl NodeStatusUpdater {
    async fn run(mut self) {
        // Nodes that start together register in turn.
        self.caller.wait_until(self.caller.now(), WakeOrder::Urgent).await;
        while self.register().await {
            while self.next_heartbeat().await {}
            tracing::info!(node = self.name, "told to resynchronise");
            let now = self.caller.now();
            self.session.state().drive(self.id, now, |manager, effects| manager.reset(now, effects));
        }
    }

    /// Returns whether the node may be part of the cluster.
    async fn register(&mut self) -> bool {
        let incarnation = {
            let mut state = self.session.state();
            state.node(self.id).incarnation += 1;
            state.node(self.id).incarnation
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

    /// Ends tasks and containers until a heartbeat is due, and sends it. Returns false if the node must register again.
    async fn next_heartbeat(&mut self) -> bool {
        let request = loop {
            let ((at, order), wakeup) = {
                let mut state = self.session.state();
                (state.node(self.id).next_step(), state.node(self.id).wakeup.clone())
            };
            tokio::select! {
                biased;
                () = self.caller.wait_until(at, order) => {}
                () = wakeup.notified() => continue,
            }
            let heartbeat = self.step((at, order));
            self.report_tasks();
            if let Some(request) = heartbeat {
                break request;
            }
        };
        let client = TrackerServiceClient::new(self.session.rm.clone());
        let answer = self.caller.call(stamped!(client, heartbeat, request)).await;
        let Some(response) = answer.ok().filter(|response| response.action() == Action::Normal) else { return false };
        let mut state = self.session.state();
        let ids = self.session.ids(&state.topology);
        let cleanup = response.cleanup.iter().filter_map(|id| ids.container(id).ok()).collect();
        let response = NodeResponse { response_id: response.response_id, cleanup };
        let now = self.caller.now();
        state.drive(self.id, now, |manager, effects| manager.on_response(now, &response, effects));
        drop(state);
        self.report_tasks();
        true
    }

    fn report_tasks(&self) {
        let mut state = self.session.state();
        let Node { unreported, next_report, started, .. } = state.node(self.id);
        next_report.0 = Time::NEVER;
        let mut by_master = BTreeMap::new();
        for news in unreported.drain(..) {
            let container = news.task().container;
            if let Some(master) = started.get(&container).and_then(|started| started.master.clone()) {
                by_master.entry(container.attempt).or_insert((master, Vec::new())).1.push(news);
            }
        }
        drop(state);
        for (master, news) in by_master.into_values() {
            report_tasks(&self.session, self.caller.now(), master, news);
        }
    }

    /// Does the one thing that it has waited for, and returns the heartbeat if that is one.
    fn step(&self, due: (Time, WakeOrder)) -> Option<api::HeartbeatRequest> {
        let (mut state, now) = (self.session.state(), self.caller.now());
        let node = state.node(self.id);
        match node.timers.remove(&due) {
            Some(Some(task)) => {
                let mut end = None;
                state.drive(self.id, now, |manager, effects| end = manager.on_task_timer(now, task, effects));
                state.node(self.id).unreported.extend(end.map(TaskNews::Ended));
            }
            Some(None) => state.drive(self.id, now, |manager, effects| manager.on_timer(now, effects)),
            None => {}
        }
        let node = state.node(self.id);
        if !node.out_of_band.remove(&due) && node.next_heartbeat != due {
            return None;
        }
        node.next_heartbeat = (now + self.session.heartbeat_interval, WakeOrder::Node(self.id.0));
        node.prune_started(now);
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
