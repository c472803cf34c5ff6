//! The steps of a transcript, and how it spells ids and sizes.

use std::fmt;

use anyhow::{Context, Result, bail};
use yarnsim_model::{
    AllocateRequest, AmResourceRequest, AppAttemptId, AppId, ContainerId, ContainerUpdate, ExitStatus, NodeId,
    Resource, ResourceName, ResourceRequest, ResourceType, SchedulerRequestKey, Submission, Time, Topology,
};

/// One call to the ResourceManager.
pub enum Step {
    Time(Time),
    Join(NodeId),
    Lose(NodeId),
    Heartbeat(NodeId, Vec<ContainerUpdate>),
    Submit(AppId, Box<Submission>),
    Kill(AppId),
    Register(AppAttemptId),
    Allocate(AppAttemptId, AllocateRequest),
    Finish(AppAttemptId),
    /// With the file that takes the place of the one whose name it starts with.
    Refresh(String),
    Move(AppId, String),
    Priority(AppId, i32),
    Drain(NodeId),
    Recommission(NodeId),
}

impl Step {
    pub fn parse(line: &str, topology: &Topology) -> Result<Step> {
        let node = |host| topology.host(host).with_context(|| format!("no node is named {host}"));
        Ok(match line.split(' ').collect::<Vec<_>>()[..] {
            ["time", at] => Step::Time(Time(at.parse()?)),
            ["join", host] => Step::Join(node(host)?),
            ["lose", host] => Step::Lose(node(host)?),
            ["heartbeat", host, ref updates @ ..] => {
                Step::Heartbeat(node(host)?, updates.iter().map(|word| parse_update(word)).collect::<Result<_>>()?)
            }
            ["submit", app, user, groups, queue, priority, master, master_label, label, attempts] => {
                let text = |word| optional(word).map(str::to_owned);
                let master = optional(master).map(parse_size).transpose()?;
                let submission = Submission {
                    name: format!("app{app}"),
                    user: user.to_owned(),
                    groups: groups.split(',').map(str::to_owned).collect(),
                    queue: queue.to_owned(),
                    priority: optional(priority).map(str::parse).transpose()?,
                    master: master.map(|size| AmResourceRequest { size, label: text(master_label) }),
                    max_attempts: optional(attempts).map(str::parse).transpose()?,
                    label: text(label),
                    objection: None,
                    job: None,
                };
                Step::Submit(AppId(app.parse()?), Box::new(submission))
            }
            ["kill", app] => Step::Kill(AppId(app.parse()?)),
            ["register", attempt] => Step::Register(parse_attempt(attempt)?),
            ["allocate", attempt, ref parts @ ..] => {
                Step::Allocate(parse_attempt(attempt)?, parse_request(parts, topology)?)
            }
            ["finish", attempt] => Step::Finish(parse_attempt(attempt)?),
            ["refresh", file] => Step::Refresh(file.to_owned()),
            ["move", app, queue] => Step::Move(AppId(app.parse()?), queue.to_owned()),
            ["priority", app, priority] => Step::Priority(AppId(app.parse()?), priority.parse()?),
            ["drain", host] => Step::Drain(node(host)?),
            ["recommission", host] => Step::Recommission(node(host)?),
            _ => bail!("no such step: {line}"),
        })
    }
}

fn parse_request(parts: &[&str], topology: &Topology) -> Result<AllocateRequest> {
    let place = |name| match name {
        "*" => Ok(ResourceName::Any),
        _ => (topology.host(name).map(ResourceName::Host).or(topology.rack(name).map(ResourceName::Rack)))
            .with_context(|| format!("no node or rack is named {name}")),
    };
    let partition = |label| topology.partition(label).with_context(|| format!("no label is named {label}"));
    let mut request = AllocateRequest::default();
    for part in parts {
        match part.split(':').collect::<Vec<_>>()[..] {
            ["ask", priority, request_id, at, size, count, locality, label] => request.asks.push(ResourceRequest {
                key: SchedulerRequestKey { priority: priority.parse()?, request_id: request_id.parse()? },
                place: place(at)?,
                size: parse_size(size)?,
                count: count.parse()?,
                relax_locality: locality == "relax",
                label: optional(label).map(partition).transpose()?,
            }),
            ["release", id] => request.releases.push(parse_container(id)?),
            ["ban", at] => request.blacklist_additions.push(place(at)?),
            ["unban", at] => request.blacklist_removals.push(place(at)?),
            _ => bail!("no such part of a call: {part}"),
        }
    }
    Ok(request)
}

fn parse_update(word: &str) -> Result<ContainerUpdate> {
    Ok(match word.split_once(':') {
        Some((id, exit)) => ContainerUpdate { id: parse_container(id)?, exit: Some(ExitStatus(exit.parse()?)) },
        None => ContainerUpdate { id: parse_container(word)?, exit: None },
    })
}

fn parse_attempt(word: &str) -> Result<AppAttemptId> {
    let (app, number) = word.split_once('.').context("expected APP.ATTEMPT")?;
    Ok(AppAttemptId { app: AppId(app.parse()?), number: number.parse()? })
}

fn parse_container(word: &str) -> Result<ContainerId> {
    let (attempt, number) = word.rsplit_once('.').context("expected APP.ATTEMPT.CONTAINER")?;
    Ok(ContainerId { attempt: parse_attempt(attempt)?, number: number.parse()? })
}

pub fn parse_size(word: &str) -> Result<Resource> {
    let mut amounts = ResourceType::ALL.into_iter().zip(word.split(','));
    amounts.try_fold(Resource::ZERO, |size, (kind, amount)| Ok(size.with(kind, amount.parse()?)))
}

/// A dash stands for nothing.
pub fn optional(word: &str) -> Option<&str> {
    (word != "-").then_some(word)
}

/// Memory, vcores and the custom amounts, without the zeros at their end.
pub struct Size(pub Resource);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let custom = self.0.custom();
        let used = custom.iter().rposition(|&amount| amount != 0).map_or(0, |last| last + 1);
        write!(f, "{},{}", self.0.memory_mb(), self.0.vcores())?;
        custom[..used].iter().try_for_each(|amount| write!(f, ",{amount}"))
    }
}

pub struct Id(pub ContainerId);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0.app().0, self.0.attempt.number, self.0.number)
    }
}
