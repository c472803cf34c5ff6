//! A MapReduce job's tasks, counters and settings, from a job history server (`HsWebServices`).

use serde::de::DeserializeOwned;
use serde_json::Value;
use yarnsim_formats::fetched::{self, Attempt, Job, Task};
use yarnsim_formats::hadoop::Modelled;
use yarnsim_model::Conf;

use crate::answers::{change_text, items, number, text};
use crate::folder::Folder;
use crate::server::Server;
use crate::{Error, Result, settings};

pub(crate) const INFO: &str = "/ws/v1/history/info";

pub(crate) fn file(application: &str) -> String {
    format!("{}.json.gz", stem(application))
}

fn stem(application: &str) -> String {
    format!("jobs/mapreduce/{}", job_id(application))
}

fn job_id(application: &str) -> String {
    application.replace("application_", "job_")
}

/// It takes two requests for each task, so a job of more than `max_tasks` is refused.
pub(crate) fn save(
    server: &mut Server,
    listed: &Value,
    max_tasks: u32,
    modelled: &Modelled,
    folder: &mut Folder,
) -> Result<()> {
    let application = text(&listed["id"]);
    let path = format!("/ws/v1/history/mapreduce/jobs/{}", job_id(application));
    let answer = server.json(&path, Some("job"))?;
    let mut job: Job = typed(&answer, server, &path)?;
    let tasks = job.maps_total.saturating_add(job.reduces_total);
    if tasks > max_tasks {
        return Err(Error::Refused(format!("it has {tasks} tasks, and --max-tasks is {max_tasks}")));
    }
    let masters = server.json(&format!("{path}/jobattempts"), Some("jobAttempts"))?;
    job.masters = each(&masters["jobAttempt"], server, &path)?;
    let totals = server.json(&format!("{path}/counters"), Some("jobCounters"))?;
    job.counters = counters(&totals["counterGroup"], "totalCounterValue");
    job.tasks = each(&server.json(&format!("{path}/tasks"), Some("tasks"))?["task"], server, &path)?;
    // A job that is over the server's own limit comes without tasks.
    if job.tasks.len() > tasks as usize || (job.tasks.is_empty() && tasks > 0) {
        return Err(Error::Refused(format!("the server lists {} of its {tasks} tasks", job.tasks.len())));
    }
    for task in &mut job.tasks {
        task.attempts = attempts(server, &path, task)?;
    }
    let conf = conf(&server.json(&format!("{path}/conf"), Some("conf"))?);

    let names = &mut folder.names;
    (job.user, job.name) = (names.user(&job.user), names.job(&job.name));
    job.queue = text(&listed["queue"]).to_owned();
    job.masters.iter_mut().for_each(|master| master.node_http_address = names.host(&master.node_http_address));
    for attempt in job.tasks.iter_mut().flat_map(|task| &mut task.attempts) {
        (attempt.node_http_address, attempt.rack) = (names.host(&attempt.node_http_address), names.rack(&attempt.rack));
    }
    let used = settings::used(&conf, modelled, names);
    let conf = settings::xml(&used, |property| format!("<source>{}</source>", property.source));
    // The job's own file comes last, since it says that the job is done.
    folder.write(&format!("{}_conf.xml", stem(application)), conf.as_bytes())?;
    folder.write_json(&file(application), &fetched::File { fetched_job: job })
}

fn attempts(server: &mut Server, job_path: &str, task: &Task) -> Result<Vec<Attempt>> {
    let path = format!("{job_path}/tasks/{}/attempts", checked(&task.id, server, job_path)?);
    let answer = server.json(&path, Some("taskAttempts"))?;
    let attempt = |listed: &Value| {
        let mut attempt: Attempt = typed(listed, server, &path)?;
        attempt.node_was_lost = fetched::says_node_was_lost(text(&listed["diagnostics"]));
        let path = format!("{path}/{}/counters", checked(&attempt.id, server, &path)?);
        let answer = server.json(&path, Some("jobTaskAttemptCounters"))?;
        attempt.counters = counters(&answer["taskAttemptCounterGroup"], "value");
        Ok(attempt)
    };
    items(&answer["taskAttempt"]).iter().map(attempt).collect()
}

/// An id that can stand in a URL.
fn checked<'a>(id: &'a str, server: &Server, path: &str) -> Result<&'a str> {
    let is_plain = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain { Ok(id) } else { Err(server.unexpected(path)) }
}

fn typed<T: DeserializeOwned>(answer: &Value, server: &Server, path: &str) -> Result<T> {
    let mut answer = answer.clone();
    answer.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    ["name", "user", "queue"].iter().for_each(|field| change_text(&mut answer, field, str::to_owned));
    T::deserialize(answer).map_err(|_| server.unexpected(path))
}

fn each<T: DeserializeOwned>(list: &Value, server: &Server, path: &str) -> Result<Vec<T>> {
    items(list).iter().map(|item| typed(item, server, path)).collect()
}

fn counters(groups: &Value, field: &str) -> fetched::Counters {
    fetched::counters(items(groups).iter().flat_map(|group| {
        let name = text(&group["counterGroupName"]);
        items(&group["counter"]).iter().map(move |counter| (name, text(&counter["name"]), number(&counter[field])))
    }))
}

/// Each setting's origin says only whether the job inherited it or set it, since a source can be any file's path.
fn conf(answer: &Value) -> Conf {
    let mut conf = Conf::default();
    for property in items(&answer["property"]).iter().filter(|property| !text(&property["value"]).is_empty()) {
        let source = items(&property["source"]).first().map(text);
        let is_inherited = source.is_none_or(yarnsim_formats::hadoop::is_cluster_file);
        conf.set(
            text(&property["name"]),
            text(&property["value"]),
            if is_inherited { "job.xml" } else { "programmatically" },
        );
    }
    conf
}
