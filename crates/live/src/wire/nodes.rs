//! Nodes, and what happens to them.

use tonic::Status;
use yarnsim_model::{FaultKind, Label, NodeId, NodeSpec, Rates, Topology};

use super::{invalid, quoted, resource};
use crate::api::fault::Kind;
use crate::api::{self};

impl From<&NodeSpec> for api::Node {
    fn from(spec: &NodeSpec) -> api::Node {
        api::Node {
            name: spec.name.clone(),
            rack: spec.rack.clone(),
            capacity: Some(spec.capacity.into()),
            label: spec.label.as_ref().map(|label| label.name.clone()).unwrap_or_default(),
            exclusive_label: spec.label.as_ref().is_some_and(|label| label.exclusive),
            speed: spec.speed,
            present: spec.present,
            hardware: Some(spec.hardware.into()),
        }
    }
}

impl From<api::Node> for NodeSpec {
    fn from(node: api::Node) -> NodeSpec {
        let label = Some(Label { name: node.label, exclusive: node.exclusive_label });
        let plain = NodeSpec::new(node.name, node.rack, resource(node.capacity.as_ref()));
        NodeSpec {
            // A device that can do nothing would stop its tasks for good.
            hardware: node.hardware.map_or(plain.hardware, |sent| Rates(Rates::from(sent).0.map(|rate| rate.max(1)))),
            label: label.filter(|label| !label.name.is_empty()),
            speed: node.speed,
            present: node.present,
            ..plain
        }
    }
}

/// Only a node's fault has a form here, since a master's names its job by a place in the scenario.
pub fn write_fault(fault: FaultKind, topology: &Topology) -> Option<api::Fault> {
    let (kind, node, speed) = match fault {
        FaultKind::Crash(node) => (Kind::Crash, node, 0.0),
        FaultKind::Join(node) => (Kind::Join, node, 0.0),
        FaultKind::Decommission(node) => (Kind::Decommission, node, 0.0),
        FaultKind::Slow(node, speed) => (Kind::Slow, node, speed),
        FaultKind::Bad(node) => (Kind::Bad, node, 0.0),
        FaultKind::KillMaster(_) => return None,
    };
    Some(api::Fault { kind: kind.into(), target: topology.host_name(node).to_owned(), speed })
}

/// The node that a client's fault or action is aimed at.
pub fn read_target(name: &str, topology: &Topology) -> Result<NodeId, Status> {
    topology.host(name).ok_or_else(|| Status::not_found(format!("the cluster has no node {}", quoted(name))))
}

/// A node's fault.
pub fn read_fault(fault: &api::Fault, topology: &Topology) -> Result<FaultKind, Status> {
    let node = || read_target(&fault.target, topology);
    Ok(match fault.kind() {
        Kind::Crash => FaultKind::Crash(node()?),
        Kind::Join => FaultKind::Join(node()?),
        Kind::Decommission => FaultKind::Decommission(node()?),
        Kind::Slow => FaultKind::Slow(node()?, fault.speed),
        Kind::Bad => FaultKind::Bad(node()?),
        Kind::KillAm | Kind::Unspecified => return Err(invalid("a fault needs a kind")),
    })
}

impl From<Rates> for api::Rates {
    fn from(Rates([millicores, disks, network, uplink]): Rates) -> api::Rates {
        api::Rates {
            millicores,
            disk_kib_per_second: disks,
            network_kib_per_second: network,
            uplink_kib_per_second: uplink,
        }
    }
}

impl From<api::Rates> for Rates {
    fn from(sent: api::Rates) -> Rates {
        Rates([sent.millicores, sent.disk_kib_per_second, sent.network_kib_per_second, sent.uplink_kib_per_second])
    }
}
