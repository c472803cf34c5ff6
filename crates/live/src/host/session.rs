//! A host's time with one ResourceManager: its copy of the machines, kept in step together with its clock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::DropGuard;
use tonic::{Status, Streaming};
use yarnsim_model::{ClusterStamp, ContainerId, FaultKind, Millis, NodeId, Scenario, Time, Topology};
use yarnsim_world::World;

use super::master::{Mail, MasterHandle};
use super::node::Node;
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
    machines: Mutex<Machines>,
}

pub struct Machines {
    pub clock: Arc<Clock>,
    pub world: World,
    /// The world's, as of its last change. Each master keeps the one that it has been told of.
    pub topology: Arc<Topology>,
    /// Those that this host runs.
    pub nodes: BTreeMap<NodeId, Node>,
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
        let nodes = own.iter().map(|&node| (node, Node::new(node))).collect();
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
            machines: Mutex::new(Machines {
                clock,
                world,
                topology,
                nodes,
                masters: BTreeMap::new(),
                allocate_micros: Vec::new(),
            }),
        });
        let mut machines = session.machines();
        for node in own {
            if machines.world.is_up(node) {
                let first_heartbeat = now + machines.world.first_heartbeat(node, session.heartbeat_interval);
                machines.boot(&session, node, now, first_heartbeat);
            }
        }
        drop(machines);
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
        tokio::select! { () = listen => {}, () = self.session.keep_time() => {} }
    }
}

impl Session {
    pub fn machines(&self) -> MutexGuard<'_, Machines> {
        lock(&self.machines)
    }

    pub fn ids<'a>(&self, topology: &'a Topology) -> Ids<'a> {
        Ids { stamp: self.stamp, topology }
    }

    pub fn own_nodes(&self) -> Vec<api::Node> {
        let machines = self.machines();
        machines.nodes.keys().map(|node| (&machines.world.scenario().nodes[node.index()]).into()).collect()
    }

    pub fn containers(&self) -> usize {
        self.machines().nodes.values().map(Node::containers).sum()
    }

    /// Ends the nodes, waits for their masters' accounts, and returns once the ResourceManager has let go.
    pub async fn say_goodbye(&self) {
        let (now, own) = (self.daemon.clock.settled(), self.machines().nodes.keys().copied().collect::<Vec<_>>());
        own.into_iter().for_each(|node| self.machines().halt(node, now));
        let masters: Vec<MasterHandle> = self.machines().masters.values().cloned().collect();
        for master in masters {
            master.gone().await;
        }
        self.send(FromHost::Goodbye(api::Goodbye {}));
        self.daemon.stop.cancelled().await;
    }

    fn send(&self, message: FromHost) {
        // If the stream has broken, the session is about to end.
        self.outbox.send(api::HostMessage { message: Some(message) }).ok();
    }

    async fn keep_time(&self) {
        let (clock, stride) = (&self.daemon.clock, clock::slack(self.heartbeat_interval) / 2);
        let mut settled = clock.settled();
        loop {
            timeout(BEAT, clock.run_until(settled + stride)).await.ok();
            settled = clock.settled();
            let allocate_micros = std::mem::take(&mut self.machines().allocate_micros);
            self.send(FromHost::Beat(api::Beat { settled_ms: settled.0, allocate_micros }));
        }
    }

    fn apply(self: &Arc<Self>, change: api::Change) {
        let (mut machines, now) = (self.machines(), Time(change.time_ms));
        for node in change.added {
            machines.world.add_node(node.into());
        }
        let mut changed = BTreeSet::new();
        for fault in &change.faults {
            let Ok(fault) = wire::read_fault(fault, machines.world.topology()) else { continue };
            match fault {
                FaultKind::Crash(node) | FaultKind::Decommission(node) => machines.halt(node, now),
                FaultKind::Join(node) => {
                    // Masters must see the node go down before they see it back.
                    if machines.world.is_up(node) {
                        machines.halt(node, now);
                        changed.extend(machines.world.apply(FaultKind::Crash(node)));
                    }
                    if changed.contains(&node) {
                        machines.tell_masters(now, std::mem::take(&mut changed));
                    }
                    machines.boot(self, node, now, now);
                }
                _ => {}
            }
            changed.extend(machines.world.apply(fault));
        }
        machines.tell_masters(now, changed);
    }
}

impl Machines {
    fn tell_masters(&mut self, now: Time, changed: BTreeSet<NodeId>) {
        self.topology = Arc::new(self.world.topology().clone());
        let changed: Arc<[NodeId]> = changed.into_iter().collect();
        for master in self.masters.values() {
            master.send(now, Mail::Conditions(changed.clone(), self.topology.clone()));
        }
    }
}
