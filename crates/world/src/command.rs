//! What can be done to a run from outside, and the checks that come first.

use yarnsim_model::{ActionKind, FaultKind, JobKey, NodeId, NodeSpec, Resource, Time};

use crate::{Agenda, World};

/// A change to a run. A scenario's jobs, faults and actions become commands too, so both have the same effect.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// The job's client submits it. A job is submitted once, and a repeat has no effect.
    Submit(JobKey),
    /// The job's owner kills it. That has no effect unless it has been submitted and has not ended.
    Kill(JobKey),
    Fault(FaultKind),
    /// A new machine joins the cluster. It holds no input data.
    AddNode(NodeSpec),
    /// What an operator does. If it is refused when its time comes, that is [recorded](yarnsim_model::Recorder::refused).
    Action(ActionKind),
}

/// Why a command was refused. The run is as it was.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CommandError {
    #[error("the run has ended")]
    Ended,
    #[error("{} ms has passed; the run is at {} ms", .at.0, .now.0)]
    Past { at: Time, now: Time },
    #[error("{} ms is more than {MAX_YEARS} years into the run", .0.0)]
    TooLate(Time),
    #[error("the run has no job with the key {}", .0.0)]
    UnknownJob(JobKey),
    #[error("the cluster has no node with the id {}", .0.0)]
    UnknownNode(NodeId),
    #[error("the cluster has a node {0:?} already")]
    NodeExists(String),
    #[error("{0:?} cannot be a node's name")]
    NodeName(String),
    #[error("{0:?} cannot be a rack's name, which starts with /")]
    RackName(String),
    #[error("the cluster has no label {0:?}")]
    UnknownLabel(String),
    #[error("a node of {capacity} is smaller than the minimum allocation {minimum}")]
    NodeTooSmall { capacity: Resource, minimum: Resource },
    #[error("a node's speed is from 0.001 to 1000, not {0}")]
    Speed(f64),
    #[error("a node's price is from 0 to {}, not {}", NodeSpec::MAX_PRICE, .0)]
    Price(f64),
    /// Of an action that was to be taken at once. It says which, and why.
    #[error("{0}")]
    Refused(String),
}

const MAX_YEARS: u64 = 100;
const LATEST: Time = Time(MAX_YEARS * 365 * 24 * 3_600_000);

impl Command {
    pub(crate) fn check(&self, world: &World, agenda: &Agenda, minimum: Resource) -> Result<(), CommandError> {
        match *self {
            Command::Submit(job)
            | Command::Kill(job)
            | Command::Fault(FaultKind::KillMaster(job))
            | Command::Action(ActionKind::Move { job, .. } | ActionKind::Priority { job, .. }) => {
                if agenda.has_job(job) { Ok(()) } else { Err(CommandError::UnknownJob(job)) }
            }
            Command::Fault(fault) => check_node_fault(fault, world),
            Command::AddNode(ref spec) => check_new_node(spec, world, minimum),
            Command::Action(ActionKind::Drain { node, .. }) => check_node(node, world),
            Command::Action(ActionKind::RefreshQueues(_)) => Ok(()),
        }
    }
}

/// Whether a run that is at `now` can get to `at`.
pub fn check_time(at: Time, now: Time) -> Result<(), CommandError> {
    if at < now {
        Err(CommandError::Past { at, now })
    } else if at > LATEST {
        Err(CommandError::TooLate(at))
    } else {
        Ok(())
    }
}

fn check_node(node: NodeId, world: &World) -> Result<(), CommandError> {
    if node.index() < world.topology().host_count() { Ok(()) } else { Err(CommandError::UnknownNode(node)) }
}

fn check_node_fault(fault: FaultKind, world: &World) -> Result<(), CommandError> {
    fault.node().into_iter().try_for_each(|node| check_node(node, world))?;
    if let FaultKind::Slow(_, speed) = fault { check_speed(speed) } else { Ok(()) }
}

fn check_new_node(spec: &NodeSpec, world: &World, minimum: Resource) -> Result<(), CommandError> {
    const LONGEST_NAME: usize = 255;
    let is_name = |name: &str| {
        (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(|c: char| c.is_control() || c.is_whitespace())
    };
    let shown = |name: &str| name.chars().take(LONGEST_NAME).collect();
    let label = spec.label.as_ref().map_or("", |label| &label.name);
    if world.topology().host(&spec.name).is_some() {
        Err(CommandError::NodeExists(shown(&spec.name)))
    } else if !minimum.fits_in(spec.capacity) {
        Err(CommandError::NodeTooSmall { capacity: spec.capacity, minimum })
    } else if !is_name(&spec.name) || spec.name.starts_with(['/', '*']) {
        Err(CommandError::NodeName(shown(&spec.name)))
    } else if !is_name(&spec.rack) || !spec.rack.starts_with('/') {
        Err(CommandError::RackName(shown(&spec.rack)))
    } else if world.topology().partition(label).is_none() {
        Err(CommandError::UnknownLabel(shown(label)))
    } else if let Some(price) = spec.price.filter(|price| !(0.0..=NodeSpec::MAX_PRICE).contains(price)) {
        Err(CommandError::Price(price))
    } else {
        check_speed(spec.speed)
    }
}

fn check_speed(speed: f64) -> Result<(), CommandError> {
    if (0.001..=1000.0).contains(&speed) { Ok(()) } else { Err(CommandError::Speed(speed)) }
}
