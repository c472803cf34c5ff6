//! What a driver needs from an application master.

use crate::{
    Activity, AllocateRequest, AllocateResponse, AmRegistration, AttemptRecord, Container, ContainerCommand,
    ContainerId, Contention, Counters, Exit, ExitStatus, FinalStatus, JobRecord, Millis, NodeId, NodeTask, NodeTaskId,
    Record, Refusal, Resource, StageId, TaskCommand, TaskEnd, Time, TimerId, Topology,
};

/// An application master as a state machine: something goes in with the time, and effects come out.
///
/// A driver calls [`on_start`](Self::on_start) when the master's container starts. It answers
/// [`MasterEffect::Register`] with [`on_registered`](Self::on_registered), and from then until
/// [`MasterEffect::Unregister`] it heartbeats at the master's interval: [`heartbeat`](Self::heartbeat), the allocate
/// call, [`on_allocation`](Self::on_allocation). The master leaves by amending its own container's exit. However that
/// container ends, [`on_end`](Self::on_end) is the last call.
pub trait ApplicationMaster: Send {
    /// The master's container has started. This is the first call.
    fn on_start(&mut self, context: &mut AmContext);

    /// The ResourceManager has answered [`MasterEffect::Register`].
    fn on_registered(&mut self, context: &mut AmContext, registration: &AmRegistration);

    /// A timer is due. [`Timers::take`](crate::Timers::take) says what it is for. A live driver can be a little late.
    fn on_timer(&mut self, _context: &mut AmContext, _timer: TimerId) {}

    /// A task from [`AmContext::start_task`] has ended. Nothing is heard of one whose node goes down.
    fn on_task_end(&mut self, _context: &mut AmContext, _end: TaskEnd) {}

    /// Saturated hardware slows a task down by another factor from now on. Small changes are not reported.
    fn on_contention(&mut self, _context: &mut AmContext, _task: NodeTaskId, _contention: Contention) {}

    /// Fills in the next allocate call. The request comes empty, and the driver sets its response id.
    fn heartbeat(&mut self, context: &mut AmContext, request: &mut AllocateRequest);

    /// The ResourceManager has answered, or refused, the call that [`heartbeat`](Self::heartbeat) filled in.
    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>);

    /// The NodeManager could not be reached to start this container.
    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId);

    /// The [`Condition`](crate::Condition) has changed of a machine that holds the master, that it has started a
    /// container on, or that it has named in [`MasterEffect::Watch`]. The node has dealt with the tasks there. This is
    /// not a YARN message: the master must still find out as Hadoop's would.
    fn on_condition_change(&mut self, _context: &mut AmContext, _node: NodeId) {}

    /// The jobs in its [`Links::waits_for`](crate::Links::waits_for) have ended. No framework needs to know.
    fn on_launched_jobs_end(&mut self, _context: &mut AmContext) {}

    /// A client asks the master to kill its job.
    fn on_kill(&mut self, context: &mut AmContext);

    /// The master's container has ended; with [`ExitStatus::ABORTED`] if its node went down. Only
    /// [`MasterEffect::Record`]s are still carried out.
    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus);

    /// The time until its next allocate call. It is asked after each, and must not change in one that a replay may skip.
    fn heartbeat_interval(&self) -> Millis {
        1000
    }

    /// Tells a replay which heartbeats it may skip. Asked after every call, so keep it cheap.
    fn heartbeat_need(&self) -> HeartbeatNeed {
        HeartbeatNeed::Always
    }

    /// Whether a master that is [`HeartbeatNeed::OnHeadroom`] would act on this headroom.
    fn reacts_to_headroom(&self, _headroom: Resource) -> bool {
        true
    }

    /// What tells a stall from slow work. Asked about once a minute.
    fn work_status(&self, now: Time) -> WorkStatus;

    /// Asked after every call, so keep it cheap. It only explains waits, and changes no decision.
    fn activity(&self) -> Activity {
        Activity::Working
    }

    /// How far the job has got, for showing to a client.
    fn progress(&self, now: Time) -> Progress;

    /// The job's counters so far.
    fn counters(&self, _now: Time) -> Counters {
        Counters::default()
    }
}

/// What a master would make of a heartbeat that brings no container, exit or lost node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeartbeatNeed {
    /// It has something to send, or might act on the answer or the time.
    Always,
    /// It has nothing to send, and only a headroom with some memory could make it act.
    OnHeadroom,
    /// Nothing would come of it.
    Never,
}

/// How far a master has got, and whether it will get further if left alone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkStatus {
    /// Its tasks or containers that need not run again.
    pub completed: u32,
    /// When the oldest work or wait that will end by itself began, if there is any.
    pub working_since: Option<Time>,
}

/// What every call into a master carries.
pub struct AmContext<'a> {
    pub now: Time,
    pub topology: &'a Topology,
    pub effects: &'a mut Vec<MasterEffect>,
}

impl AmContext<'_> {
    /// Starts a container that runs until it is stopped or released.
    pub fn start_container(&mut self, container: &Container) {
        self.effects.push(MasterEffect::Node(container.node, ContainerCommand::Start(container.id, Exit::NEVER)));
    }

    /// Unregisters the master that runs in `container` on `node`, and ends that container.
    pub fn leave(&mut self, (container, node): (ContainerId, NodeId), status: FinalStatus, diagnostics: &str) {
        self.effects.push(MasterEffect::Unregister(status, diagnostics.into()));
        self.effects.push(MasterEffect::Node(node, ContainerCommand::Amend(container, Exit::success(self.now))));
    }

    /// Gives the master's one record of its job.
    pub fn record_job(&mut self, record: JobRecord) {
        self.effects.push(MasterEffect::Record(Record::Job(Box::new(record))));
    }

    /// Only if [`MasterSetup::record_attempts`](crate::MasterSetup::record_attempts) is set.
    pub fn record_attempt(&mut self, record: AttemptRecord) {
        self.effects.push(MasterEffect::Record(Record::Attempt(Box::new(record))));
    }

    /// Hands a task to the node of its container. [`ApplicationMaster::on_task_end`] tells of its end.
    #[inline]
    pub fn start_task(&mut self, node: NodeId, task: NodeTask) {
        self.effects.push(MasterEffect::Task(node, TaskCommand::Start(task)));
    }

    /// Nothing more is heard of the task.
    #[inline]
    pub fn stop_task(&mut self, node: NodeId, task: NodeTaskId) {
        self.effects.push(MasterEffect::Task(node, TaskCommand::Stop(task)));
    }
}

/// What a master asks of its driver.
#[derive(Debug)]
pub enum MasterEffect {
    Register,
    /// With the diagnostics.
    Unregister(FinalStatus, Box<str>),
    /// A call to that node's NodeManager.
    Node(NodeId, ContainerCommand),
    /// A call to that node about a task.
    Task(NodeId, TaskCommand),
    /// Asks for [`ApplicationMaster::on_condition_change`] from a node that the master has not used, such as one that
    /// holds an earlier master's output.
    Watch(NodeId),
    /// Made by [`Timers::set`](crate::Timers::set).
    Timer {
        at: Time,
        id: TimerId,
    },
    /// Brings its next heartbeat forward to a millisecond from now.
    HeartbeatNow,
    Record(Record),
}

/// Fractions from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub overall: f32,
    pub stages: Vec<(StageId, f32)>,
}
