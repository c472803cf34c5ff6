//! A host's session with one ResourceManager: its copies of the topology and the clock, and its own nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::DropGuard;
use tonic::{Status, Streaming};
use yarnsim_model::{ClusterStamp, ContainerId, FaultKind, Millis, NodeId, Scenario, Time, Topology};
use yarnsim_world::{Uplinks, World};

use super::master::{MasterEvent, MasterHandle};
use super::node_manager::Node;
use crate::api::cluster_message::Message as FromCluster;
use crate::api::host_message::Message as FromHost;
use crate::api::host_service_client::HostServiceClient;
use crate::caller::Daemon;
use crate::clock::Clock;
use crate::net::Channel;
use crate::wire::{self, Ids};
use crate::{Address, Token, api, clock, limits, lock};

/// The longest between a host's beats, in wall time.
const BEAT: Duration = Duration::from_millis(500);

pub struct Session {
    pub daemon: Arc<Daemon>,
    /// One connection, so that calls arrive in the order in which they were made.
    pub rm: Channel,
    pub stamp: ClusterStamp,
    pub began: Time,
    pub host_id: u64,
    pub address: String,
    pub heartbeat_interval: Millis,
    outbox: mpsc::UnboundedSender<api::HostMessage>,
    state: Mutex<HostState>,
}

pub struct HostState {
    pub clock: Arc<Clock>,
    pub world: World,
    /// The world's, as of its last change. Each master keeps the one that it has been told of.
    pub topology: Arc<Topology>,
    /// Those that this host runs.
    pub nodes: BTreeMap<NodeId, Node>,
    pub uplinks: Uplinks,
    pub masters: BTreeMap<ContainerId, MasterHandle>,
    pub allocate_micros: Vec<u32>,
}

/// A session and the stream that keeps it alive. Dropping this ends every task of the session.
pub struct Attachment {
    pub session: Arc<Session>,
    inbox: Streaming<api::ClusterMessage>,
    _running: DropGuard,
}

impl Attachment {
    pub async fn open(rm: &Address, hello: api::Hello, token: Option<Token>) -> Result<Attachment, Status> {
        let (channel, address) = (rm.channel(token.as_ref()), hello.address.clone());
        let (outbox, messages) = mpsc::unbounded_channel();
        outbox.send(api::HostMessage { message: Some(FromHost::Hello(hello)) }).ok();
        let mut client =
            HostServiceClient::new(channel.clone()).max_decoding_message_size(limits::DAEMON_MESSAGE_BYTES);
        let mut inbox = client.attach(UnboundedReceiverStream::new(messages)).await?.into_inner();
        let Some(FromCluster::Welcome(welcome)) = inbox.message().await?.and_then(|first| first.message) else {
            return Err(Status::unavailable("the ResourceManager went away"));
        };

        let cluster = welcome.cluster.unwrap_or_default();
        let scenario = Scenario {
            seed: welcome.seed,
            nodes: cluster.added.into_iter().map(Into::into).collect(),
            site: wire::read_conf(welcome.site, "the cluster's configuration"),
            overrides: wire::read_conf(welcome.overrides, "the cluster's overrides"),
            ..Scenario::default()
        };
        let mut world = World::new(scenario, welcome.record_attempts);
        for fault in &cluster.faults {
            world.apply(wire::read_fault(fault, world.topology())?);
        }
        let (now, stamp) = (Time(cluster.time_ms), ClusterStamp(welcome.stamp));
        let topology = Arc::new(world.topology().clone());
        let ids = Ids { stamp, topology: &topology };
        let own: Vec<NodeId> = welcome.nodes.iter().map(|name| ids.node(name)).collect::<Result<_, _>>()?;
        let nodes = own.iter().map(|&node| (node, Node::new(world.node_manager(node)))).collect();
        let uplinks = Uplinks::new(&world, own.iter().copied());
        let daemon = Daemon::new(now, welcome.network.unwrap_or_default(), welcome.seed, token);
        let clock = daemon.clock.clone();
        let session = Arc::new(Session {
            daemon,
            rm: channel,
            stamp,
            began: now,
            host_id: welcome.host_id,
            address,
            heartbeat_interval: welcome.heartbeat_interval_ms.max(1),
            outbox,
            state: Mutex::new(HostState {
                clock,
                world,
                topology,
                nodes,
                uplinks,
                masters: BTreeMap::new(),
                allocate_micros: Vec::new(),
            }),
        });
        let mut state = session.state();
        for node in own {
            if state.world.is_up(node) {
                let first_heartbeat = now + state.world.first_heartbeat(node, session.heartbeat_interval);
                state.start_node(&session, node, now, first_heartbeat);
            }
        }
        drop(state);
        Ok(Attachment { _running: session.daemon.stop.clone().drop_guard(), session, inbox })
    }

    /// Until the stream ends.
    pub async fn run(mut self) {
        let listen = async {
            while let Ok(Some(api::ClusterMessage { message })) = self.inbox.message().await {
                match message {
                    Some(FromCluster::Tick(tick)) => self.session.daemon.clock.follow(tick),
                    Some(FromCluster::Change(change)) => self.session.apply(change),
                    Some(FromCluster::Welcome(_)) | None => {}
                }
            }
        };
        tokio::select! { () = listen => {}, () = self.session.run_clock() => {} }
    }
}

impl Session {
    pub fn state(&self) -> MutexGuard<'_, HostState> {
        lock(&self.state)
    }

    pub fn ids<'a>(&self, topology: &'a Topology) -> Ids<'a> {
        Ids { stamp: self.stamp, topology }
    }

    pub fn own_nodes(&self) -> Vec<api::Node> {
        let state = self.state();
        state.nodes.keys().map(|node| (&state.world.scenario().nodes[node.index()]).into()).collect()
    }

    pub fn containers(&self) -> usize {
        self.state().nodes.values().map(Node::containers).sum()
    }

    /// Ends the nodes, waits for their masters' records, and returns once the ResourceManager has closed the stream.
    pub async fn shut_down(&self) {
        let now = self.daemon.clock.settled();
        let own: Vec<NodeId> = self.state().nodes.keys().copied().collect();
        for node in own {
            self.state().stop_node(node, now);
        }
        let masters: Vec<MasterHandle> = self.state().masters.values().cloned().collect();
        for master in masters {
            master.wait_until_ended().await;
        }
        self.send(FromHost::Goodbye(api::Goodbye {}));
        self.daemon.stop.cancelled().await;
    }

    fn send(&self, message: FromHost) {
        // If the stream has broken, the session is about to end.
        self.outbox.send(api::HostMessage { message: Some(message) }).ok();
    }

    async fn run_clock(&self) {
        let (clock, step) = (&self.daemon.clock, clock::slack(self.heartbeat_interval) / 2);
        let mut settled = clock.settled();
        loop {
            timeout(BEAT, clock.run_from(settled, step)).await.ok();
            settled = clock.settled();
            let allocate_micros = std::mem::take(&mut self.state().allocate_micros);
            self.send(FromHost::Beat(api::Beat { settled_ms: settled.0, allocate_micros }));
        }
    }

    fn apply(self: &Arc<Self>, change: api::Change) {
        let (mut state, now) = (self.state(), Time(change.time_ms));
        for node in change.added {
            state.world.add_node(node.into());
        }
        let mut changed = BTreeSet::new();
        for fault in &change.faults {
            let Ok(fault) = wire::read_fault(fault, state.world.topology()) else { continue };
            match fault {
                FaultKind::Crash(node) | FaultKind::Decommission(node) => state.stop_node(node, now),
                FaultKind::Join(node) => {
                    // Masters must see the node go down before they see it back.
                    if changed.contains(&node) {
                        state.notify_masters(now, std::mem::take(&mut changed));
                    }
                    state.start_node(self, node, now, now);
                }
                _ => {}
            }
            changed.extend(state.world.apply(fault));
        }
        state.notify_masters(now, changed);
    }
}

impl HostState {
    fn notify_masters(&mut self, now: Time, changed: BTreeSet<NodeId>) {
        self.topology = Arc::new(self.world.topology().clone());
        for &node in &changed {
            self.apply_condition_to_tasks(node, now);
        }
        let changed: Arc<[NodeId]> = changed.into_iter().collect();
        for master in self.masters.values() {
            master.send(now, MasterEvent::Conditions(changed.clone(), self.topology.clone()));
        }
    }
}
