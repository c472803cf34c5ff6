//! Builds a job from its events, like `JobHistoryParser.handleEvent`. If two give the same field, the later wins.

use std::collections::HashMap;

use yarnsim_mapreduce::TaskKind;
use yarnsim_model::FinalStatus;

use super::event::{Event, EventType, Fields};
use crate::limits;
use crate::recorded::{RecordedAttempt, RecordedJob, RecordedTask, recorded_time};
use crate::workload::chains::WorkflowMarks;

/// Hadoop's client keeps 15 by default.
const MAX_SPLIT_HOSTS: usize = 100;
pub const MAX_LOST_HOSTS: usize = 100;

#[derive(Default)]
pub struct JobBuilder {
    job: RecordedJob,
    submitted: bool,
    ended: bool,
    /// Each attempt's index among its task's attempts, by kind, task number and attempt number.
    attempt_indices: HashMap<(TaskKind, usize, u32), usize>,
}

impl JobBuilder {
    pub fn add(&mut self, Event { kind, fields }: Event) -> Result<(), String> {
        let job = &mut self.job;
        match kind {
            EventType::AmStarted => {
                job.master_start = job.master_start.or(recorded_time(fields.start_time));
                job.masters += 1;
                if job.master_host.is_none() {
                    (job.master_host, job.master_port) = (Some(fields.hostname.into_owned()), fields.port);
                }
            }
            EventType::JobSubmitted => {
                if self.submitted && job.id != fields.jobid {
                    return Err(format!("a second job, {}, starts here; give each history its own file", fields.jobid));
                }
                self.submitted = true;
                job.submit = recorded_time(fields.submit_time).ok_or("JOB_SUBMITTED has no submitTime")?;
                job.queue = Some(fields.job_queue_name).filter(|queue| !queue.is_empty());
                job.workflow = WorkflowMarks {
                    id: fields.workflow_id,
                    node: fields.workflow_node_name,
                    adjacencies: fields.workflow_adjacencies,
                    tags: fields.workflow_tags,
                    ..WorkflowMarks::default()
                };
                (job.id, job.name, job.user) = (fields.jobid.into_owned(), fields.job_name, fields.user_name);
            }
            EventType::JobQueueChanged => job.queue = Some(fields.job_queue_name),
            EventType::JobInited => {
                limits::at_most(fields.total_maps, limits::TASKS, "maps")?;
                limits::at_most(fields.total_reduces, limits::TASKS, "reduces")?;
                job.maps.resize_with(job.maps.len().max(fields.total_maps as usize), RecordedTask::default);
                job.reduces.resize_with(job.reduces.len().max(fields.total_reduces as usize), RecordedTask::default);
                (job.launch, job.uber) = (recorded_time(fields.launch_time), fields.uberized);
            }
            EventType::JobInfoChanged => {
                job.submit = recorded_time(fields.submit_time).unwrap_or(job.submit);
                job.launch = recorded_time(fields.launch_time).or(job.launch);
            }
            EventType::JobFinished => self.end(FinalStatus::Succeeded, fields),
            EventType::JobFailed | EventType::JobKilled if fields.job_status == "KILLED" => {
                self.end(FinalStatus::Killed, fields)
            }
            EventType::JobFailed | EventType::JobKilled => self.end(FinalStatus::Failed, fields),
            EventType::TaskStarted | EventType::TaskFailed => self.add_task_event(kind, &fields)?,
            EventType::AttemptStarted => self.add_attempt_event(None, fields)?,
            EventType::AttemptFinished => self.add_attempt_event(Some(FinalStatus::Succeeded), fields)?,
            EventType::AttemptFailed => self.add_attempt_event(Some(FinalStatus::Failed), fields)?,
            EventType::AttemptKilled => self.add_attempt_event(Some(FinalStatus::Killed), fields)?,
            EventType::Other => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Result<RecordedJob, &'static str> {
        match (self.submitted, self.ended) {
            (false, _) => Err("the history ends without a JOB_SUBMITTED event"),
            (_, false) => Err("the history ends before its job does: the job is still running, or the file is cut off"),
            _ => Ok(self.job),
        }
    }

    fn end(&mut self, outcome: FinalStatus, fields: Fields) {
        self.ended = true;
        self.job.outcome = Some(outcome);
        self.job.finish = recorded_time(fields.finish_time);
        self.job.counters = fields.counters;
    }

    fn add_task_event(&mut self, kind: EventType, fields: &Fields) -> Result<(), String> {
        let (task_kind, number) = task_of(&fields.taskid)?;
        let Some(task) = self.job.tasks_mut(task_kind).get_mut(number) else { return Ok(()) };
        if kind == EventType::TaskStarted {
            let hosts = fields.split_locations.split(',').filter(|host| !host.is_empty());
            task.split_hosts = hosts.take(MAX_SPLIT_HOSTS).map(Into::into).collect();
        } else {
            task.failed = fields.status == "FAILED";
        }
        Ok(())
    }

    fn add_attempt_event(&mut self, outcome: Option<FinalStatus>, fields: Fields) -> Result<(), String> {
        let (kind, task) = task_of(&fields.taskid)?;
        let number = fields.attempt_id.rsplit('_').next().and_then(|number| number.parse().ok());
        let number = number.ok_or_else(|| format!("{:?} is not an attempt's id", fields.attempt_id))?;
        let is_lost = crate::fetched::says_node_was_lost(&fields.error);
        let lost_hosts = &mut self.job.lost_hosts;
        if is_lost && lost_hosts.len() < MAX_LOST_HOSTS && lost_hosts.iter().all(|(host, _)| *host != fields.hostname) {
            lost_hosts.extend(recorded_time(fields.finish_time).map(|at| (fields.hostname.to_string(), at)));
        }
        let Some(RecordedTask { attempts, split_hosts, .. }) = self.job.tasks_mut(kind).get_mut(task) else {
            self.job.stray_attempts.extend(outcome);
            return Ok(());
        };
        let index = *self.attempt_indices.entry((kind, task, number)).or_insert_with(|| {
            attempts.push(RecordedAttempt::default());
            attempts.len() - 1
        });
        let attempt = &mut attempts[index];
        // An attempt killed before it had a container is on the host UNKNOWN.
        let known = |name: &str| Some(name.to_owned()).filter(|name| !name.is_empty() && name != "UNKNOWN");
        attempt.host = known(&fields.hostname).or(attempt.host.take());
        attempt.rack = known(&fields.rackname).or(attempt.rack.take());
        if outcome.is_none() {
            // A split can name the host another way, such as by its address.
            let unlisted = attempt.host.clone().filter(|host| fields.node_local && !split_hosts.contains(host));
            split_hosts.extend(unlisted);
            split_hosts.truncate(MAX_SPLIT_HOSTS);
            attempt.start = recorded_time(fields.start_time);
            return Ok(());
        }
        let had_succeeded = attempt.outcome == Some(FinalStatus::Succeeded);
        attempt.outcome = outcome;
        attempt.port = fields.port;
        // A finished map that is later lost keeps the time and the counters of its work.
        if !had_succeeded {
            attempt.finish = recorded_time(fields.finish_time);
            attempt.shuffle_finish = recorded_time(fields.shuffle_finish_time);
            attempt.counters = fields.counters;
        }
        Ok(())
    }
}

/// Reads the end of an id such as `task_1400204860297_0001_m_000003`.
pub fn task_of(id: &str) -> Result<(TaskKind, usize), String> {
    let mut parts = id.rsplit('_');
    match (parts.next().and_then(|number| number.parse().ok()), parts.next()) {
        (Some(number), Some("m")) => Ok((TaskKind::Map, number)),
        (Some(number), Some("r")) => Ok((TaskKind::Reduce, number)),
        _ => Err(format!("{id:?} is not the id of a map or a reduce")),
    }
}
