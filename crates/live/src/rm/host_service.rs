//! The service that hosts call to attach, keep time, send their masters' records and detach.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use yarnsim_model::{FaultKind, Health, NodeId, NodeSpec, RELEASE, Record, Time};
use yarnsim_world::Commands;

use super::hosts::Outbox;
use super::{Rm, State};
use crate::api::host_message;
use crate::api::host_service_server::HostService;
use crate::wire::{self, quoted};
use crate::{RpcResult, api};

impl State {
    pub fn drop_silent_hosts(&mut self, passed: Duration) {
        for id in self.hosts.add_silence(passed) {
            self.detach(id, false);
        }
    }

    fn attach(&mut self, hello: api::Hello, outbox: Outbox) -> Result<u64, String> {
        if hello.version != RELEASE {
            return Err(format!(
                "the ResourceManager is yarnsim {RELEASE}, and this host is {}",
                quoted(&hello.version)
            ));
        }
        let address: SocketAddr = hello.address.parse().map_err(|_| "a host's address is an IP address and a port")?;
        crate::net::check_exposure(address, self.daemon.token.as_ref()).map_err(|error| error.to_string())?;
        let nodes = if hello.nodes.is_empty() { self.free_nodes(hello.take)? } else { self.named_nodes(hello.nodes)? };
        let id = self.hosts.next_id();
        for &node in &nodes {
            let was_orphaned = self.hosts.nodes.assign(node, id);
            if was_orphaned {
                self.apply_and_archive_fault(FaultKind::Join(node));
            }
        }
        self.hosts.announce_change(self.now);
        tracing::info!(%address, nodes = nodes.len(), "a host has attached");
        let welcome = self.welcome(id, &nodes);
        self.hosts.attach(address.into(), outbox, self.now, welcome, self.daemon.clock.tick());
        Ok(id)
    }

    fn welcome(&self, host_id: u64, nodes: &[NodeId]) -> api::Welcome {
        let (scenario, topology) = (self.world.scenario(), self.world.topology());
        let faults_since_start = |(spec, id): (&NodeSpec, u32)| {
            let (node, condition) = (NodeId(id), topology.condition(NodeId(id)));
            let faults = [
                (spec.present && condition.health == Health::Down).then_some(FaultKind::Crash(node)),
                (!spec.present && condition.health != Health::Down).then_some(FaultKind::Join(node)),
                (condition.health == Health::Bad).then_some(FaultKind::Bad(node)),
                (condition.speed != spec.speed).then_some(FaultKind::Slow(node, condition.speed / spec.speed)),
            ];
            faults.into_iter().flatten().filter_map(|fault| wire::write_fault(fault, topology))
        };
        api::Welcome {
            host_id,
            stamp: self.stamp.0,
            seed: scenario.seed,
            site: wire::write_conf(&scenario.site),
            overrides: wire::write_conf(&scenario.overrides),
            record_attempts: self.record_attempts,
            heartbeat_interval_ms: self.rm.heartbeat_interval(),
            network: Some(self.daemon.network),
            cluster: Some(api::Change {
                time_ms: self.now.0,
                added: scenario.nodes.iter().map(Into::into).collect(),
                faults: scenario.nodes.iter().zip(0..).flat_map(faults_since_start).collect(),
            }),
            nodes: nodes.iter().map(|&node| self.ids().node_name(node)).collect(),
        }
    }

    /// The host's nodes go down. Unless it `shut_down_cleanly`, the ResourceManager notices only when they expire.
    fn detach(&mut self, id: u64, shut_down_cleanly: bool) {
        let Some(address) = self.hosts.detach(id) else { return };
        self.daemon.forget(&address);
        if !shut_down_cleanly {
            tracing::warn!(%address, "a NodeManager process is gone; its nodes will expire");
        }
        for node in self.hosts.nodes.release(id) {
            if !self.world.is_up(node) {
                continue;
            }
            self.apply_and_archive_fault(if shut_down_cleanly {
                FaultKind::Decommission(node)
            } else {
                FaultKind::Crash(node)
            });
            self.hosts.nodes.note_orphaned(node, shut_down_cleanly);
        }
    }

    fn on_beat(&mut self, id: u64, beat: &api::Beat) {
        self.hosts.note_beat(id, Time(beat.settled_ms));
        for &micros in &beat.allocate_micros {
            self.metrics.note_allocate(micros);
        }
        self.extend_clock_limit();
    }
}

#[tonic::async_trait]
impl HostService for Rm {
    type AttachStream = UnboundedReceiverStream<Result<api::ClusterMessage, Status>>;

    async fn attach(&self, request: Request<Streaming<api::HostMessage>>) -> RpcResult<Self::AttachStream> {
        let mut inbox = request.into_inner();
        let Some(host_message::Message::Hello(hello)) = inbox.message().await?.and_then(|first| first.message) else {
            return Err(wire::invalid("a host begins with Hello"));
        };
        let (outbox, messages) = mpsc::unbounded_channel();
        let id = self.act(None, |state| state.attach(hello, outbox)).map_err(Status::failed_precondition)?;
        let rm = self.clone();
        self.lock().daemon.spawn(async move {
            let shut_down_cleanly = loop {
                match inbox.message().await.ok().flatten().and_then(|next| next.message) {
                    Some(host_message::Message::Beat(beat)) => rm.act(None, |state| state.on_beat(id, &beat)),
                    other => break matches!(other, Some(host_message::Message::Goodbye(_))),
                }
            };
            rm.act(None, |state| state.detach(id, shut_down_cleanly));
        });
        Ok(Response::new(messages.into()))
    }

    async fn record(&self, request: Request<api::RecordRequest>) -> RpcResult<api::RecordResponse> {
        let request = request.into_inner();
        self.act(request.sent_ms, |state| {
            let attempt = state.ids().attempt(&request.attempt_id)?;
            let records = request.records.iter().map(|sent| state.ids().read_record(attempt.app, sent));
            let records: Vec<Record> = records.collect::<Result<_, _>>()?;
            if let Some(activity) = &request.activity {
                state.note_activity(attempt, activity.into());
            }
            records.into_iter().for_each(|record| state.history.record(record));
            Ok(Response::new(api::RecordResponse {}))
        })
    }
}
