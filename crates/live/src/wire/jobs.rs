//! Jobs.

use tonic::Status;
use yarnsim_formats::{limits, units};
use yarnsim_model::{ContainerGroup, ContainerWork, Distribution, JobSpec, MapReduceWork, Work};

use super::{check_length, invalid, quoted, read_conf, read_json, resource, write_conf, write_json};
use crate::api::{self, job};

const ORIGIN: &str = "the job";

impl From<&JobSpec> for api::Job {
    fn from(spec: &JobSpec) -> api::Job {
        let time = |time: Option<Distribution>| time.map(units::write_durations).unwrap_or_default();
        let group = |group: &ContainerGroup| api::ContainerGroup {
            count: group.count,
            size: Some(group.size.into()),
            priority: group.priority,
            time: units::write_durations(group.duration),
            delay_ms: group.delay,
            host: group.host.clone().unwrap_or_default(),
        };
        let work = match &spec.work {
            Work::MapReduce(work) => job::Work::MapReduce(api::MapReduceWork {
                maps: work.maps,
                reduces: work.reduces,
                input_bytes: work.input_bytes,
                shuffle_bytes: work.shuffle_bytes,
                output_bytes: work.output_bytes,
                map_time: time(work.map_time),
                reduce_time: time(work.reduce_time),
                replay_json: write_json(work.replay.as_ref()),
            }),
            Work::Containers(work) => job::Work::Containers(api::ContainerWork {
                master: Some(work.master.into()),
                groups: work.groups.iter().map(group).collect(),
                lifetime_ms: work.lifetime,
            }),
        };
        api::Job {
            name: spec.name.clone(),
            user: spec.user.clone(),
            queue: spec.queue.clone().unwrap_or_default(),
            hadoop: write_conf(&spec.hadoop),
            inherited: write_conf(&spec.inherited),
            source_id: spec.source_id.clone(),
            kill_after_ms: spec.kill_after,
            work: Some(work),
        }
    }
}

/// An unmanaged application reads as one that holds no containers.
pub fn read_job(job: api::Job) -> Result<JobSpec, Status> {
    for (what, text) in [("name", &job.name), ("user", &job.user), ("queue", &job.queue), ("source_id", &job.source_id)]
    {
        check_length(what, text)?;
    }
    let work = match job.work.ok_or_else(|| invalid("a job needs its work: map_reduce, containers or unmanaged"))? {
        job::Work::MapReduce(work) => Work::MapReduce(MapReduceWork {
            maps: work.maps,
            reduces: work.reduces,
            input_bytes: work.input_bytes,
            shuffle_bytes: work.shuffle_bytes,
            output_bytes: work.output_bytes,
            map_time: read_time("map_time", &work.map_time)?,
            reduce_time: read_time("reduce_time", &work.reduce_time)?,
            replay: read_json("replay_json", &work.replay_json)?,
        }),
        job::Work::Containers(work) => Work::Containers(ContainerWork {
            master: resource(work.master),
            groups: work.groups.into_iter().map(read_group).collect::<Result<_, _>>()?,
            lifetime: work.lifetime_ms,
        }),
        job::Work::Unmanaged(_) => Work::Containers(ContainerWork::default()),
    };
    let spec = JobSpec {
        source_id: job.source_id,
        user: given(&job.user).unwrap_or_else(|| JobSpec::DEFAULT_USER.to_owned()),
        queue: given(&job.queue),
        kill_after: job.kill_after_ms,
        inherited: read_conf(job.inherited, ORIGIN),
        hadoop: read_conf(job.hadoop, ORIGIN),
        ..JobSpec::new(given(&job.name).unwrap_or_else(|| "job".to_owned()), work)
    };
    limits::check_job(&spec).map_err(invalid)?;
    Ok(spec)
}

fn read_group(group: api::ContainerGroup) -> Result<ContainerGroup, Status> {
    Ok(ContainerGroup {
        count: group.count,
        size: resource(group.size),
        priority: group.priority,
        duration: read_time("time", &group.time)?.ok_or_else(|| invalid("a group of containers needs a time"))?,
        delay: group.delay_ms,
        host: given(&group.host),
    })
}

fn read_time(field: &str, text: &str) -> Result<Option<Distribution>, Status> {
    let read =
        |text: String| units::durations(&text).map_err(|why| invalid(format!("{field} = {}: {why}", quoted(&text))));
    given(text).map(read).transpose()
}

fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
