//! The messages that clients, masters, NodeManagers and the ResourceManager exchange: YARN's protocol records.

use serde::{Deserialize, Serialize};

use crate::{AppAttemptId, ContainerId, NodeId, Partition, RackId, Resource, ResourceName, Time};

/// A client's request to run an application: Hadoop's `ApplicationSubmissionContext`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    pub name: String,
    pub user: String,
    /// The user's groups, primary first.
    pub groups: Vec<String>,
    pub queue: String,
    /// Higher runs first. If `None`, the queue's default applies.
    pub priority: Option<i32>,
    /// The master's container. If `None`, the master is unmanaged: it runs outside the cluster.
    pub master: Option<AmResourceRequest>,
    /// If `None` or above the ResourceManager's limit, that limit applies.
    pub max_attempts: Option<u32>,
    /// The label of every ask that names none.
    pub label: Option<String>,
    /// Why Hadoop's client would not have got this far. The application is rejected, so that it has a record.
    pub objection: Option<String>,
    /// The scenario's job, if it is one. No built-in scheduler looks at it.
    pub job: Option<crate::JobKey>,
}

/// The container that an application's master needs: the submission's `AMContainerResourceRequest`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AmResourceRequest {
    pub size: Resource,
    pub label: Option<String>,
}

/// Hadoop's `YarnApplicationState`, without the states that pass in no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AppState {
    Accepted,
    Running,
    Finished,
    Failed,
    Killed,
}

/// What a master says of its work when it unregisters: Hadoop's `FinalApplicationStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FinalStatus {
    Succeeded,
    Failed,
    Killed,
}

/// The answer to a master that registers: Hadoop's `RegisterApplicationMasterResponse`.
#[derive(Clone, Debug, PartialEq)]
pub struct AmRegistration {
    pub maximum_allocation: Resource,
    /// Whether the scheduler counts vcores as well as memory.
    pub counts_cpu: bool,
    pub queue: String,
}

/// Hadoop's `SchedulerRequestKey`: names one set of requests within an application. Lower keys are served first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SchedulerRequestKey {
    pub priority: i32,
    pub request_id: i32,
}

impl SchedulerRequestKey {
    /// The key with this priority and request id 0.
    pub const fn priority(priority: i32) -> SchedulerRequestKey {
        SchedulerRequestKey { priority, request_id: 0 }
    }
}

/// Hadoop's `ResourceRequest`: one row of an application's request table. The count is absolute: it replaces the row.
///
/// Only the [`ResourceName::Any`] row is demand. Host and rack rows say where that demand would like to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResourceRequest {
    pub key: SchedulerRequestKey,
    pub place: ResourceName,
    pub size: Resource,
    pub count: u32,
    /// False forbids grants that match this row and nothing closer.
    pub relax_locality: bool,
    /// Only on the [`ResourceName::Any`] row. If `None`, the application's or the queue's label applies.
    pub label: Option<Partition>,
}

impl ResourceRequest {
    /// An ask that relaxes locality and names no label.
    #[inline]
    pub const fn new(key: SchedulerRequestKey, place: ResourceName, size: Resource, count: u32) -> ResourceRequest {
        ResourceRequest { key, place, size, count, relax_locality: true, label: None }
    }
}

/// A master's heartbeat: Hadoop's `AllocateRequest`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllocateRequest {
    /// The id of the last response; 0 at first. Repeating a request gets the same response again.
    pub response_id: u32,
    pub asks: Vec<ResourceRequest>,
    pub releases: Vec<ContainerId>,
    pub blacklist_additions: Vec<ResourceName>,
    pub blacklist_removals: Vec<ResourceName>,
}

impl AllocateRequest {
    /// Empties the request and keeps its buffers.
    #[inline]
    pub fn clear(&mut self) {
        self.asks.clear();
        self.releases.clear();
        self.blacklist_additions.clear();
        self.blacklist_removals.clear();
    }
}

/// The answer to a master's heartbeat: Hadoop's `AllocateResponse`. Its lists hold only what is new since the last one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllocateResponse {
    /// To be sent back in the next request.
    pub response_id: u32,
    pub granted: Vec<Container>,
    pub completed: Vec<ContainerStatus>,
    /// In order of time, each with its latest state. A node that has restarted comes twice.
    pub updated_nodes: Vec<(NodeId, NodeUpdateType)>,
    pub preemption: PreemptionMessage,
    /// How much more the scheduler says that the application could get.
    pub headroom: Resource,
    /// The active nodes; only those of the queue's default label, if it has one.
    pub cluster_nodes: u32,
}

impl AllocateResponse {
    /// Those of [`AllocateResponse::updated_nodes`] whose containers are gone.
    pub fn unusable_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.updated_nodes.iter().filter(|(_, update)| *update == NodeUpdateType::Unusable).map(|&(node, _)| node)
    }
}

/// What has become of a node: Hadoop's `NodeUpdateType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeUpdateType {
    /// It has joined, or is no longer being decommissioned.
    Usable,
    /// It was lost or decommissioned, or has restarted.
    Unusable,
    Decommissioning,
}

/// The containers that the scheduler means to kill: Hadoop's `PreemptionMessage`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PreemptionMessage {
    pub containers: Vec<ContainerId>,
    /// If true, as under Fair, these very ones will go, and each response names them until they have. Otherwise they
    /// are named once, and giving back as much in others saves them.
    pub is_strict: bool,
}

/// A container that has been granted: Hadoop's `Container`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Container {
    pub id: ContainerId,
    pub node: NodeId,
    pub rack: RackId,
    pub key: SchedulerRequestKey,
    /// As rounded by the scheduler.
    pub size: Resource,
}

/// A process's exit code, or one of the negative codes of Hadoop's `ContainerExitStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitStatus(pub i32);

impl ExitStatus {
    /// The process ended well.
    pub const SUCCESS: ExitStatus = ExitStatus(0);
    /// The process failed.
    pub const ERROR: ExitStatus = ExitStatus(1);
    /// Released, expired, or lost with its node.
    pub const ABORTED: ExitStatus = ExitStatus(-100);
    /// The node's disks failed. A simulated node never reports this itself.
    pub const DISKS_FAILED: ExitStatus = ExitStatus(-101);
    /// The scheduler took the container back.
    pub const PREEMPTED: ExitStatus = ExitStatus(-102);
    /// Stopped at its master's request, or as a master whose attempt is over.
    pub const KILLED_BY_APPMASTER: ExitStatus = ExitStatus(-105);
    /// Stopped by its node, because a heartbeat's response named it.
    pub const KILLED_BY_RESOURCEMANAGER: ExitStatus = ExitStatus(-106);
}

/// A container that has ended: Hadoop's `ContainerStatus`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContainerStatus {
    pub id: ContainerId,
    pub exit: ExitStatus,
    /// When the ResourceManager ended it, or heard of its end.
    pub at: Time,
}

/// When and how a container will end if nobody stops it. No task really runs, so its master works this out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    pub at: Time,
    pub status: ExitStatus,
}

impl Exit {
    /// For a container whose end is not yet known.
    pub const NEVER: Exit = Exit::success(Time::NEVER);

    /// An exit with [`ExitStatus::SUCCESS`] at that time.
    pub const fn success(at: Time) -> Exit {
        Exit { at, status: ExitStatus::SUCCESS }
    }
}

/// A master's or the ResourceManager's call to a NodeManager, in place of `ContainerManagementProtocol`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ContainerCommand {
    Start(ContainerId, Exit),
    /// Starts a container that holds its application's master, which then amends its own exit.
    StartMaster(ContainerId),
    /// Replaces the exit of a running container.
    Amend(ContainerId, Exit),
    /// Ends the container now, with this status.
    Stop(ContainerId, ExitStatus),
}

/// What a NodeManager says of its node when it joins the cluster: Hadoop's `RegisterNodeManagerRequest`.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRegistration {
    pub node: NodeId,
    pub name: String,
    pub rack: RackId,
    pub capacity: Resource,
    pub partition: Partition,
}

/// A container that has started or, if it has an exit status, ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContainerUpdate {
    pub id: ContainerId,
    pub exit: Option<ExitStatus>,
}

/// A NodeManager's report of the containers that have started or ended since its last answered heartbeat:
/// Hadoop's `NodeHeartbeatRequest`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NodeHeartbeat<'a> {
    pub node: NodeId,
    /// As in [`AllocateRequest::response_id`].
    pub response_id: u32,
    pub updates: &'a [ContainerUpdate],
}

/// The answer to a [`NodeHeartbeat`]: Hadoop's `NodeHeartbeatResponse`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeResponse {
    pub response_id: u32,
    /// Containers that the node must stop.
    pub cleanup: Vec<ContainerId>,
}

/// Why the ResourceManager refused a call.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the ResourceManager does not know this application; it has ended or was never submitted")]
    UnknownApplication,
    #[error("attempt {} is not the application's running attempt", .0.number)]
    UnknownAttempt(AppAttemptId),
    #[error("the application master is not registered")]
    NotRegistered,
    #[error("invalid response id {got}; expected {expected}")]
    WrongResponseId { got: u32, expected: u32 },
    /// An ask, a release or a blacklist entry that is not allowed. The call has had no effect.
    #[error("{0}")]
    InvalidRequest(String),
    /// The application was not admitted.
    #[error("{0}")]
    Rejected(String),
    /// The node must stop its containers and register again.
    #[error("the ResourceManager does not know this node; it must register again")]
    Resync,
    /// The node may not be part of the cluster.
    #[error("{0}")]
    Shutdown(String),
}
