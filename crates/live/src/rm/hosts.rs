//! The attached hosts, which are the processes that run the nodes, and the messages to them.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::mpsc;
use tonic::Status;
use yarnsim_model::{NodeId, Time};

use super::node_table::NodeTable;
use crate::api::cluster_message::Message;
use crate::{Address, api};

const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub type Outbox = mpsc::UnboundedSender<Result<api::ClusterMessage, Status>>;

pub struct Hosts {
    pub nodes: NodeTable,
    attached: BTreeMap<u64, AttachedHost>,
    last_id: u64,
    /// What the hosts have yet to be told.
    change: api::Change,
}

struct AttachedHost {
    address: Address,
    outbox: Outbox,
    /// It has done everything that was due before this.
    settled: Time,
    silence: Duration,
}

impl AttachedHost {
    fn send(&self, message: Message) {
        // If its stream has broken, it is about to be detached.
        self.outbox.send(Ok(api::ClusterMessage { message: Some(message) })).ok();
    }
}

impl Hosts {
    pub fn new(nodes: usize) -> Hosts {
        Hosts { nodes: NodeTable::new(nodes), attached: BTreeMap::new(), last_id: 0, change: api::Change::default() }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn attach(&mut self, address: Address, outbox: Outbox, now: Time, welcome: api::Welcome, tick: api::Tick) {
        let id = welcome.host_id;
        let host = AttachedHost { address, outbox, settled: now, silence: Duration::ZERO };
        host.send(Message::Welcome(welcome));
        host.send(Message::Tick(tick));
        self.attached.insert(id, host);
    }

    /// Returns its address, or `None` if it was not attached.
    pub fn detach(&mut self, id: u64) -> Option<Address> {
        self.attached.remove(&id).map(|host| host.address)
    }

    pub fn address(&self, node: NodeId) -> Option<&Address> {
        Some(&self.attached[&self.nodes.host(node)?].address)
    }

    pub fn address_text(&self, node: NodeId) -> String {
        self.address(node).map(Address::to_string).unwrap_or_default()
    }

    pub fn note_beat(&mut self, id: u64, settled: Time) {
        if let Some(host) = self.attached.get_mut(&id) {
            host.settled = settled;
            host.silence = Duration::ZERO;
        }
    }

    /// Adds to each host's silence, and returns those that have been silent for too long.
    pub fn add_silence(&mut self, passed: Duration) -> Vec<u64> {
        for host in self.attached.values_mut() {
            host.silence += passed;
        }
        self.attached.iter().filter(|(_, host)| host.silence > LONGEST_SILENCE).map(|(&id, _)| id).collect()
    }

    /// How far the slowest host has got.
    pub fn settled(&self) -> Time {
        self.attached.values().map(|host| host.settled).min().unwrap_or(Time::NEVER)
    }

    pub fn tick(&self, tick: api::Tick) {
        self.broadcast(&Message::Tick(tick));
    }

    pub fn add_node(&mut self, node: api::Node) {
        self.change.added.push(node);
        self.nodes.add();
    }

    pub fn note_fault(&mut self, fault: api::Fault) {
        self.change.faults.push(fault);
    }

    /// Tells the hosts of the faults since the last call. An added node is always followed by its join.
    pub fn announce_change(&mut self, now: Time) {
        if !self.change.faults.is_empty() {
            let change = api::Change { time_ms: now.0, ..std::mem::take(&mut self.change) };
            self.broadcast(&Message::Change(change));
        }
    }

    fn broadcast(&self, message: &Message) {
        for host in self.attached.values() {
            host.send(message.clone());
        }
    }
}
