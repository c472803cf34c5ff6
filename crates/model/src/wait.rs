//! Where a job's time went, and why.

use std::fmt::Display;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Device, Framework, Millis, Resource, ResourceType, ResourceTypes, Time, intern};

macro_rules! causes {
    (
        $($(#[$doc:meta])* $variant:ident = $name:literal,)*
        ..
        $($(#[$finding_doc:meta])* $finding:ident = $finding_name:literal,)*
    ) => {
        /// The cause of a part of a job's time, or what a finding about the job is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Cause {
            $($(#[$doc])* $variant,)*
            /// One that only some framework has, by its name. It may be a cause of time or a finding.
            Framework(&'static str),
            $($(#[$finding_doc])* $finding,)*
        }

        impl Cause {
            /// Those that any application can have: the causes of time, then the findings.
            pub const COMMON: &[Cause] = &[$(Cause::$variant,)* $(Cause::$finding,)*];

            /// As it is shown and serialised: `user limit`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Cause::$variant => $name,)*
                    Cause::Framework(name) => name,
                    $(Cause::$finding => $finding_name,)*
                }
            }
        }
    };
}

causes! {
    /// Nothing holds the job back.
    Running = "running",
    /// Its master is starting, and has not launched a task yet.
    StartUp = "start-up",
    /// A container is on its way: there is room, and it takes a node's heartbeat and then the master's.
    Heartbeats = "heartbeats",
    AmLimit = "AM limit",
    RunningAppLimit = "running-application limit",
    UserLimit = "user limit",
    QueueMaximum = "queue maximum",
    /// There is no room, and the job is first in line.
    ClusterFull = "cluster full",
    /// There is no room, and masters hold at least half of the memory.
    AmsHoldCluster = "AMs hold the cluster",
    /// There is no room, and what comes free goes to another job first.
    BehindOtherJobs = "behind other jobs",
    /// There is room, and it is kept for a container that needs more.
    BehindLargerAsk = "behind a larger ask",
    /// There is free memory, but no single node can hold the container.
    NoNodeFits = "no node fits",
    /// There is no room, and more nodes are to come: by autoscaling, or in place of reclaimed ones.
    WaitingForNodes = "waiting for nodes",
    /// The only room is on nodes that the job has blacklisted.
    Blacklist = "blacklist",
    /// The nodes' labels leave the job no node, or its queue no capacity.
    NodeLabel = "node label",
    LocalityDelay = "locality delay",
    HeartbeatCap = "per-heartbeat cap",
    /// There is room, and the scheduler gave the job none of it and no reason.
    PassedOver = "passed over",
    /// All that is left is to repeat work that was preempted.
    Preemption = "preemption",
    /// All that is left is to repeat work that failed.
    Retries = "retries",
    /// All that is left is work that was lost with a node, or noticing that it was.
    NodeLoss = "node loss",
    /// It is a launcher, and the jobs that it has submitted have not ended.
    LaunchedJobs = "launched jobs",
    /// The job asks for nothing, and its tasks are slowed down by others on their nodes' cores.
    CoresSaturated = "cores saturated",
    /// The same on their disks, their links, or their racks' uplinks.
    DisksSaturated = "disks saturated",
    NetworkSaturated = "network saturated",
    UplinkSaturated = "uplink saturated",
    /// Containers were larger than asked for. This and the rest are findings, which take no time.
    Rounding = "rounding",
    /// The scheduler gave out more of a node's vcores than it has.
    VcoresIgnored = "vcores ignored",
    ..
    /// An ask was above the maximum allocation.
    TooLarge = "container too large",
    /// Its tasks really used more memory than their containers now have.
    MemoryExceeded = "memory exceeded",
    /// The job's priority did not count in full.
    PriorityIgnored = "priority ignored",
}

impl Cause {
    /// The cause with this [name](Cause::name).
    pub fn named(name: &str) -> Cause {
        let common = Cause::COMMON.iter().find(|cause| cause.name() == name);
        common.copied().unwrap_or_else(|| Cause::Framework(intern(name)))
    }

    /// Whether it is a wait that no empty cluster has, and that more containers or fewer limits would end.
    pub fn is_hindrance(self) -> bool {
        let is_saturation = Device::ALL.iter().any(|device| device.cause() == self);
        self.is_wait() && !is_saturation && !matches!(self, Cause::StartUp | Cause::Heartbeats | Cause::LaunchedJobs)
    }

    /// Whether time with this cause was spent waiting. A finding takes no time.
    pub fn is_wait(self) -> bool {
        use Cause::{MemoryExceeded, PriorityIgnored, Rounding, Running, TooLarge, VcoresIgnored};
        match self {
            Running | Rounding | VcoresIgnored | TooLarge | MemoryExceeded | PriorityIgnored => false,
            Cause::Framework(_) => !Framework::declared().any(|framework| framework.working_causes.contains(&self)),
            _ => true,
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Cause {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Cause, D::Error> {
        String::deserialize(deserializer).map(|name| Cause::named(&name))
    }
}

/// A cause, with the arithmetic behind it and the setting that governs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub cause: Cause,
    /// A clause such as `queue root.default allows 11264 MB of AMs and 10240 MB were in use`.
    pub detail: String,
    /// Empty if no one setting governs it.
    pub key: String,
    pub value: String,
}

impl Reason {
    /// A reason that names no setting.
    pub fn new(cause: Cause, detail: impl Into<String>) -> Reason {
        Reason { cause, detail: detail.into(), key: String::new(), value: String::new() }
    }

    /// Says so if `who` asks for more than some of `limits`. It names each of those, and the key of the first.
    pub fn too_large(who: &str, size: Resource, limits: &[AllocationLimit]) -> Option<Reason> {
        let exceeds = |kind: &ResourceType| limits.iter().any(|limit| size.get(*kind) > limit.size.get(*kind));
        let kind = ResourceType::ALL.into_iter().find(exceeds)?;
        let amount = |size: Resource| size.get(kind);
        let mut exceeded = limits.iter().filter(|limit| amount(size) > amount(limit.size)).peekable();
        let first = *exceeded.peek()?;
        let (unit, key) = first.keys.get(kind.index())?;
        let clauses: Vec<_> =
            exceeded.map(|limit| format!("{} has {} {unit}", limit.name, amount(limit.size))).collect();
        let detail = format!("{who} asks for {} {unit}, and {}", amount(size), clauses.join(", and "));
        Some(Reason::new(Cause::TooLarge, detail).governed_by(key, amount(first.size)))
    }

    /// Says so if `who` really used more memory than its container has.
    pub fn memory_exceeded(who: &str, used_mb: u64, size: Resource, key: &str) -> Option<Reason> {
        let detail = || {
            format!(
                "{who} used {used_mb} MB in the record; a NodeManager that checks memory would kill its container, but it is replayed as if it fitted"
            )
        };
        (used_mb > size.memory_mb() as u64)
            .then(|| Reason::new(Cause::MemoryExceeded, detail()).governed_by(key, size.memory_mb()))
    }

    /// Names the setting that governs it. The value may be empty.
    #[must_use]
    pub fn governed_by(self, key: impl Into<String>, value: impl Display) -> Reason {
        Reason { key: key.into(), value: value.to_string(), ..self }
    }

    /// Names the setting, a key and its value, if there is one.
    #[must_use]
    pub fn or_governed_by(self, setting: Option<(String, String)>) -> Reason {
        let (key, value) = setting.unwrap_or((self.key, self.value));
        Reason { key, value, ..self }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)?;
        match (self.key.as_str(), self.value.as_str()) {
            ("", _) => Ok(()),
            (key, "") => write!(f, " ({key})"),
            (key, value) => write!(f, " ({key} = {value})"),
        }
    }
}

/// One of the limits of which the lowest is the maximum allocation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AllocationLimit {
    /// What has that size, as in `the largest container allowed`.
    pub name: String,
    pub size: Resource,
    /// For each of the cluster's types of resource, its unit and the key that sets this limit.
    pub keys: Vec<(String, String)>,
}

impl AllocationLimit {
    /// `key` gives the key that sets each type's limit.
    pub fn new(name: String, size: Resource, types: &ResourceTypes, key: impl Fn(ResourceType) -> String) -> Self {
        let keys = types.all().iter().map(|&kind| (types.unit(kind).to_owned(), key(kind))).collect();
        AllocationLimit { name, size, keys }
    }
}

/// All of a job's time that had one cause. The reason is the latest with the key that accounts for most of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// Zero for a finding.
    pub ms: Millis,
    pub reason: Arc<Reason>,
}

impl Wait {
    /// A remark on the job that accounts for none of its time.
    pub fn finding(reason: Reason) -> Wait {
        Wait { ms: 0, reason: Arc::new(reason) }
    }

    /// Gives the time with this cause its reason, or adds a finding if there was none.
    pub fn explain(waits: &mut Vec<Wait>, reason: Reason) {
        match waits.iter_mut().find(|wait| wait.reason.cause == reason.cause) {
            Some(wait) => wait.reason = Arc::new(reason),
            None => waits.push(Wait::finding(reason)),
        }
    }
}

/// A stretch of a job's time that had one cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub start: Time,
    pub end: Time,
    pub cause: Cause,
}

/// What a master is doing, as far as that bears on why its job is not done yet. The first that applies wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// It has launched no task yet.
    #[default]
    StartingUp,
    /// All that is left, apart from tasks that wait for it, is work lost with a node, or the wait to notice that.
    RecoveringFromNodeLoss,
    /// The same for work that the scheduler or the master preempted.
    RepeatingPreemptedWork,
    /// The same for work that failed.
    Retrying,
    /// Its time has this cause whatever it asks for, since no container would help it.
    Busy(Cause),
    /// Its time has this cause whenever it asks for nothing.
    Delayed(Cause),
    /// It wants containers while it holds others that can only wait, so a wait for room has this cause.
    HoldingIdleContainers(Cause),
    Working,
}
