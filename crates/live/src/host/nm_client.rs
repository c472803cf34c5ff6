//! Carries a master's commands to the nodes: in order to each host, without one host's trouble delaying another's.

use std::collections::HashMap;
use std::mem::discriminant;
use std::sync::Arc;

use tokio::sync::mpsc;
use yarnsim_model::{ContainerCommand, ContainerId, Exit, NodeId, Time};

use super::master::{Mail, MasterHandle};
use super::session::Session;
use crate::caller::{Caller, NODE_TRIES, stamped};
use crate::{Address, api};

const COMMANDS_PER_CALL: usize = 10_000;

#[derive(Clone, Copy)]
struct Parcel {
    at: Time,
    node: NodeId,
    command: ContainerCommand,
    sequence: u64,
}

pub struct Couriers {
    session: Arc<Session>,
    master: MasterHandle,
    name: String,
    by_address: HashMap<String, mpsc::UnboundedSender<Parcel>>,
    by_node: HashMap<NodeId, mpsc::UnboundedSender<Parcel>>,
    sent: u64,
}

impl Couriers {
    pub fn new(session: Arc<Session>, master: MasterHandle, name: String) -> Couriers {
        Couriers { session, master, name, by_address: HashMap::new(), by_node: HashMap::new(), sent: 0 }
    }

    /// A node whose host has gone has no address.
    pub fn learn(&mut self, node: NodeId, address: &str, now: Time) {
        if !self.by_address.contains_key(address)
            && let Ok(parsed) = address.parse()
        {
            let (sender, parcels) = mpsc::unbounded_channel();
            let caller = self.session.daemon.caller(now, &format!("{} courier {}", self.name, self.by_address.len()));
            let courier =
                Courier { session: self.session.clone(), master: self.master.clone(), address: parsed, caller };
            self.session.daemon.spawn(courier.run(parcels));
            self.by_address.insert(address.to_owned(), sender);
        }
        match self.by_address.get(address) {
            Some(courier) => self.by_node.insert(node, courier.clone()),
            None => self.by_node.remove(&node),
        };
    }

    pub fn send(&mut self, at: Time, node: NodeId, command: ContainerCommand) {
        self.sent += 1;
        match (self.by_node.get(&node), command) {
            (Some(courier), _) => drop(courier.send(Parcel { at, node, command, sequence: self.sent })),
            (None, ContainerCommand::Start(container, _)) => self.master.send(at, Mail::StartFailed(container)),
            (None, _) => {}
        }
    }
}

struct Courier {
    session: Arc<Session>,
    master: MasterHandle,
    address: Address,
    caller: Caller,
}

impl Courier {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Parcel>) {
        let mut parcels = Vec::new();
        self.caller.rest();
        while inbox.recv_many(&mut parcels, COMMANDS_PER_CALL).await > 0 {
            for alike in parcels.chunk_by(|a, b| discriminant(&a.command) == discriminant(&b.command)) {
                self.caller.resume(alike[alike.len() - 1].at);
                for container in self.deliver(alike).await {
                    self.master.send(self.caller.now(), Mail::StartFailed(container));
                }
            }
            parcels.clear();
            self.caller.rest();
        }
    }

    /// Makes one call, and returns the containers that it has failed to start.
    async fn deliver(&mut self, parcels: &[Parcel]) -> Vec<ContainerId> {
        let topology = self.session.machines().topology.clone();
        let ids = self.session.ids(&topology);
        let commands = parcels.iter().map(|parcel| {
            let (container, exit) = parts(parcel.command);
            api::ContainerCommand { sequence: parcel.sequence, ..ids.write_command(parcel.node, container, exit) }
        });
        let request = api::ContainerCommands { commands: commands.collect(), sent_ms: None };
        let (client, session) = (self.session.daemon.containers(&self.address), &self.session);
        let hope = || parcels.iter().any(|parcel| session.machines().world.is_up(parcel.node));
        match parcels[0].command {
            ContainerCommand::Amend(..) => {
                self.caller.call_while(NODE_TRIES, hope, stamped!(client, amend_containers, request)).await.ok();
                Vec::new()
            }
            ContainerCommand::Stop(..) => {
                self.caller.call_while(NODE_TRIES, hope, stamped!(client, stop_containers, request)).await.ok();
                Vec::new()
            }
            _ => match self.caller.call_while(NODE_TRIES, hope, stamped!(client, start_containers, request)).await {
                Ok(results) => results.unreachable.iter().filter_map(|id| ids.container(id).ok()).collect(),
                Err(_) => parcels.iter().map(|parcel| parts(parcel.command).0).collect(),
            },
        }
    }
}

fn parts(command: ContainerCommand) -> (ContainerId, Exit) {
    match command {
        ContainerCommand::Start(id, exit) | ContainerCommand::Amend(id, exit) => (id, exit),
        ContainerCommand::Stop(id, status) => (id, Exit { status, ..Exit::NEVER }),
        ContainerCommand::StartMaster(_) => unreachable!("only the ResourceManager starts masters"),
    }
}
