//! The read-only part of YARN's REST API, with Hadoop's field names. Its times are simulated ones, counted on from the
//! moment that the cluster started.

use std::collections::HashMap;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::{Value, json};
use yarnsim_model::Resource;
use yarnsim_yarn::Fact;
use yarnsim_yarn::ledger::QueueId;

use super::queues::{self, decimal};
use super::{Rm, aside, view};
use crate::api::job_report::{Kind, State as JobState};
use crate::api::node_report::State as NodeState;
use crate::{api, rm, wire};

/// The release whose behaviour yarnsim follows.
const HADOOP_VERSION: &str = "3.4.3";
const BUILD: &str = concat!("yarnsim ", env!("CARGO_PKG_VERSION"));
const APP_STATES: [&str; 8] = ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];

type Answer = Result<Json<Value>, Fault>;

pub fn routes() -> Router<Rm> {
    Router::new()
        .route("/", view(info))
        .route("/info", view(info))
        .route("/metrics", view(metrics))
        .route(
            "/scheduler",
            view(|rm| Json(json!({ "scheduler": { "schedulerInfo": queues::scheduler_info(&rm.lock()) } }))),
        )
        .route("/apps", filtered(apps))
        .route("/appstatistics", filtered(statistics))
        .route("/apps/{id}", of_app(|app| json!({ "app": app })))
        .route("/apps/{id}/state", of_app(|app| json!({ "state": app["state"] })))
        .route("/apps/{id}/queue", of_app(|app| json!({ "queue": app["queue"] })))
        .route("/apps/{id}/priority", of_app(|app| json!({ "priority": app["priority"] })))
        .route("/nodes", filtered(nodes))
        .route("/nodes/{id}", get(|State(rm): State<Rm>, Path(id): Path<String>| aside(move || node(&rm, &id))))
}

fn filtered(render: fn(&Rm, &Filters) -> Answer) -> MethodRouter<Rm> {
    get(move |State(rm): State<Rm>, Query(query): Query<Vec<(String, String)>>| {
        aside(move || render(&rm, &Filters(query)))
    })
}

fn of_app(part: fn(Value) -> Value) -> MethodRouter<Rm> {
    get(async move |State(rm): State<Rm>, Path(id): Path<String>| -> Answer {
        let following = {
            let state = rm.lock();
            state.jobs.follow(state.ids().app(&id)?)?
        };
        let job = rm.report(&following);
        Ok(Json(part(Setting::of(&rm.lock()).app(&job))))
    })
}

fn info(rm: &Rm) -> Json<Value> {
    let stamp = rm.lock().stamp.0;
    Json(json!({ "clusterInfo": {
        "id": stamp,
        "startedOn": stamp,
        "state": "STARTED",
        "haState": "ACTIVE",
        "rmStateStoreName": "org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore",
        "resourceManagerVersion": HADOOP_VERSION,
        "resourceManagerBuildVersion": BUILD,
        "resourceManagerVersionBuiltOn": "",
        "hadoopVersion": HADOOP_VERSION,
        "hadoopBuildVersion": BUILD,
        "hadoopVersionBuiltOn": "",
    } }))
}

fn metrics(rm: &Rm) -> Json<Value> {
    let state = rm.lock();
    let (ledger, jobs) = (state.rm.ledger(), &state.jobs);
    let (total, root) = (ledger.cluster_total(), ledger.queue(QueueId::ROOT).total);
    let (available, containers) =
        (total - root.allocated - root.reserved, queues::census(ledger)[QueueId::ROOT.index()]);
    let ended_by_rm = |outcomes: &[JobState]| outcomes.iter().filter_map(|it| jobs.cut_short.get(it)).sum::<u64>();
    let (failed, killed) = (ended_by_rm(&[JobState::Failed, JobState::Rejected]), ended_by_rm(&[JobState::Killed]));
    Json(json!({ "clusterMetrics": {
        "appsSubmitted": jobs.submitted,
        "appsCompleted": jobs.outcomes.values().sum::<u64>() - failed - killed,
        "appsPending": state.jobs_in(JobState::Accepted),
        "appsRunning": state.jobs_in(JobState::Running),
        "appsFailed": failed,
        "appsKilled": killed,
        "reservedMB": root.reserved.memory_mb,
        "availableMB": available.memory_mb,
        "allocatedMB": root.allocated.memory_mb,
        "pendingMB": root.pending.memory_mb,
        "totalMB": total.memory_mb,
        "reservedVirtualCores": root.reserved.vcores,
        "availableVirtualCores": available.vcores,
        "allocatedVirtualCores": root.allocated.vcores,
        "pendingVirtualCores": root.pending.vcores,
        "totalVirtualCores": total.vcores,
        "containersAllocated": containers.allocated,
        "containersReserved": containers.reserved,
        "containersPending": containers.pending,
        "totalNodes": state.hosts.berths.len() - state.nodes_in(NodeState::New),
        "activeNodes": state.nodes_in(NodeState::Running),
        "lostNodes": state.nodes_in(NodeState::Lost),
        "decommissionedNodes": state.nodes_in(NodeState::Decommissioned),
        "shutdownNodes": state.nodes_in(NodeState::Shutdown),
        "unhealthyNodes": 0,
        "decommissioningNodes": 0,
        "rebootedNodes": 0,
    } }))
}

fn apps(rm: &Rm, filters: &Filters) -> Answer {
    let (setting, jobs) = {
        let state = rm.lock();
        (Setting::of(&state), state.job_reports(true).collect::<Vec<_>>())
    };
    let (states, limit) = (filters.app_states()?, filters.number("limit")?.unwrap_or(u64::MAX));
    let window = |name: &str| {
        let (begin, end) = (filters.number(&format!("{name}Begin"))?, filters.number(&format!("{name}End"))?);
        Ok::<_, Fault>(begin.unwrap_or(0)..=end.unwrap_or(u64::MAX))
    };
    let windows = [("startedTime", window("startedTime")?), ("finishedTime", window("finishedTime")?)];
    let lists = [
        ("applicationType", "applicationTypes"),
        ("applicationTags", "applicationTags"),
        ("finalStatus", "finalStatus"),
    ]
    .map(|(field, filter)| (field, filters.words(filter)));
    let is_wanted = |app: &Value| {
        let text = |field: &str| app[field].as_str().unwrap_or_default();
        let is_among = |words: &[String], field| words.is_empty() || words.contains(&text(field).to_uppercase());
        let is_its_queue = |name: &str| name == text("queue") || text("queue").rsplit('.').next() == Some(name);
        is_among(&states, "state")
            && lists.iter().all(|(field, words)| is_among(words, field))
            && ["user", "name"].iter().all(|field| filters.one(field).is_none_or(|wanted| wanted == text(field)))
            && filters.one("queue").is_none_or(is_its_queue)
            && windows.iter().all(|(field, window)| window.contains(&app[field].as_u64().unwrap_or(0)))
    };
    let apps = jobs.iter().map(|job| setting.app(job)).filter(is_wanted).take(limit.try_into().unwrap_or(usize::MAX));
    Ok(Json(json!({ "apps": { "app": apps.collect::<Value>() } })))
}

fn statistics(rm: &Rm, filters: &Filters) -> Answer {
    let jobs: Vec<_> = rm.lock().job_reports(true).collect();
    let (states, kind) = (filters.app_states()?, filters.words("applicationTypes").into_iter().next());
    let item = |state: &str| {
        let is_counted = |job: &&api::JobReport| {
            app_state(job).0 == state && kind.as_deref().is_none_or(|kind| kind == app_type(job))
        };
        json!({ "state": state, "type": kind.as_deref().unwrap_or("*").to_lowercase(), "count": jobs.iter().filter(is_counted).count() })
    };
    let asked = APP_STATES.into_iter().filter(|state| states.is_empty() || states.iter().any(|asked| asked == state));
    Ok(Json(json!({ "appStatInfo": { "statItem": asked.map(item).collect::<Value>() } })))
}

/// What an application's figures are relative to.
struct Setting {
    stamp: u64,
    now_ms: u64,
    cluster_mb: f32,
    /// The part of the cluster that each of Capacity's queues is guaranteed, as a percentage.
    capacities: HashMap<String, f32>,
}

impl Setting {
    fn of(state: &rm::State) -> Setting {
        let ledger = state.rm.ledger();
        let capacity = |(queue, id): (&yarnsim_yarn::ledger::Queue, u32)| {
            state.rm.scheduler().queue_facts(ledger, QueueId(id)).into_iter().find_map(|fact| match fact {
                ("absoluteCapacity", Fact::Number(percent)) if percent > 0.0 => Some((queue.path.to_string(), percent)),
                _ => None,
            })
        };
        let capacities = ledger.queues().iter().zip(0..).filter_map(capacity).collect();
        let cluster_mb = ledger.cluster_total().memory_mb.max(1) as f32;
        Setting { stamp: state.stamp.0, now_ms: state.now.0, cluster_mb, capacities }
    }

    fn app(&self, job: &api::JobReport) -> Value {
        // Hadoop's figure for an application that has ended is -1.
        let [allocated, reserved] =
            [job.allocated, job.reserved].map(|it| it.map_or(Resource::new(-1, -1), |_| wire::resource(it)));
        let of_cluster = 100.0 * allocated.memory_mb.max(0) as f32 / self.cluster_mb;
        let (state, final_status) = app_state(job);
        let moment = |at: Option<u64>| at.map_or(0, |at| self.stamp + at);
        json!({
            "id": job.application_id,
            "user": job.user,
            "name": job.name,
            "queue": job.queue,
            "state": state,
            "finalStatus": final_status,
            "progress": decimal(if job.has_ended() { 100.0 } else { 100.0 * job.progress.unwrap_or_default().overall }),
            "trackingUI": if job.has_ended() { "History" } else if state == "RUNNING" { "ApplicationMaster" } else { "UNASSIGNED" },
            "trackingUrl": "",
            "diagnostics": job.diagnostics,
            "clusterId": self.stamp,
            "applicationType": app_type(job),
            "applicationTags": "",
            "priority": job.priority,
            "startedTime": moment(Some(job.submit_ms)),
            "launchTime": moment(job.launch_ms),
            "finishedTime": moment(job.finish_ms),
            "elapsedTime": job.finish_ms.unwrap_or(self.now_ms).saturating_sub(job.submit_ms),
            "amContainerLogs": "",
            "amHostHttpAddress": node_id(&job.master_node, &job.master_address),
            "allocatedMB": allocated.memory_mb,
            "allocatedVCores": allocated.vcores,
            "reservedMB": reserved.memory_mb,
            "reservedVCores": reserved.vcores,
            "runningContainers": job.allocated.map_or(-1, |_| i64::from(job.running_containers)),
            "memorySeconds": job.memory_mb_ms / 1000,
            "vcoreSeconds": job.vcore_ms / 1000,
            "queueUsagePercentage": decimal(of_cluster * 100.0 / self.capacities.get(&job.queue).unwrap_or(&100.0)),
            "clusterUsagePercentage": decimal(of_cluster),
            "numNonAMContainerPreempted": job.preempted_containers,
            "unmanagedApplication": job.kind() == Kind::Unmanaged,
        })
    }
}

/// YARN's state and final status. To YARN an application has finished if its master said so, whatever else it said.
fn app_state(job: &api::JobReport) -> (&'static str, &'static str) {
    let name = if job.state() == JobState::Rejected { JobState::Failed } else { job.state() }.as_str_name();
    match (job.has_ended(), job.unregistered) {
        (false, _) => (name, "UNDEFINED"),
        (true, true) => ("FINISHED", name),
        (true, false) => (name, name),
    }
}

fn app_type(job: &api::JobReport) -> &'static str {
    if job.kind() == Kind::MapReduce { "MAPREDUCE" } else { "YARN" }
}

fn nodes(rm: &Rm, filters: &Filters) -> Answer {
    let (stamp, nodes) = {
        let state = rm.lock();
        (state.stamp.0, state.node_reports().filter(|node| node.state() != NodeState::New).collect::<Vec<_>>())
    };
    let states = filters.words("states");
    let wanted =
        nodes.iter().filter(|node| states.is_empty() || states.iter().any(|it| it == node.state().as_str_name()));
    Ok(Json(json!({ "nodes": { "node": wanted.map(|node| node_info(node, stamp)).collect::<Value>() } })))
}

fn node(rm: &Rm, id: &str) -> Answer {
    let state = rm.lock();
    let name = id.rsplit_once(':').map_or(id, |(name, _)| name);
    let node = state.world.topology().host(name).map(|node| state.node_report(node));
    let unknown = || Fault(StatusCode::NOT_FOUND, format!("the cluster has no node {}", wire::quoted(id)));
    Ok(Json(json!({ "node": node_info(&node.ok_or_else(unknown)?, state.stamp.0) })))
}

fn node_info(node: &api::NodeReport, stamp: u64) -> Value {
    let (total, used) = (wire::resource(node.total), wire::resource(node.allocated));
    let available = if node.state() == NodeState::Running { total - used } else { Resource::ZERO };
    json!({
        "rack": node.rack,
        "state": node.state().as_str_name(),
        "id": node_id(&node.name, &node.address),
        "nodeHostName": node.name,
        "nodeHTTPAddress": "",
        "lastHealthUpdate": stamp + node.last_heartbeat_ms,
        "version": HADOOP_VERSION,
        "healthReport": "",
        "numContainers": node.containers,
        "usedMemoryMB": used.memory_mb,
        "availMemoryMB": available.memory_mb,
        "usedVirtualCores": used.vcores,
        "availableVirtualCores": available.vcores,
        "nodeLabels": Vec::from_iter(Some(&node.label).filter(|label| !label.is_empty())),
        "usedResource": queues::resource(used),
        "availableResource": queues::resource(available),
        "totalResource": queues::resource(total),
    })
}

/// Hadoop's `host:port`.
fn node_id(name: &str, address: &str) -> String {
    if name.is_empty() {
        String::new()
    } else {
        format!("{name}:{}", address.rsplit_once(':').map_or("0", |(_, port)| port))
    }
}

/// A query, in which a name may come more than once.
struct Filters(Vec<(String, String)>);

impl Filters {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    fn one(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    fn words(&self, name: &str) -> Vec<String> {
        self.all(name).flat_map(|list| list.split(',')).map(|word| word.trim().to_uppercase()).collect()
    }

    fn number(&self, name: &str) -> Result<Option<u64>, Fault> {
        let bad =
            |text| Fault(StatusCode::BAD_REQUEST, format!("{name} is {}, not a whole number", wire::quoted(text)));
        self.one(name).map(|text| text.parse().map_err(|_| bad(text))).transpose()
    }

    fn app_states(&self) -> Result<Vec<String>, Fault> {
        let states = [self.words("states"), self.words("state")].concat();
        match states.iter().find(|state| !APP_STATES.contains(&state.as_str())) {
            Some(unknown) => Err(Fault(
                StatusCode::BAD_REQUEST,
                format!("{} is not one of {}", wire::quoted(unknown), APP_STATES.join(", ")),
            )),
            None => Ok(states),
        }
    }
}

/// An error, in Hadoop's wrapper.
struct Fault(StatusCode, String);

impl From<tonic::Status> for Fault {
    fn from(status: tonic::Status) -> Fault {
        let code = if status.code() == tonic::Code::NotFound { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST };
        Fault(code, status.message().to_owned())
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let name = if self.0 == StatusCode::NOT_FOUND { "NotFoundException" } else { "BadRequestException" };
        let class = format!("org.apache.hadoop.yarn.webapp.{name}");
        let body = json!({ "RemoteException": { "exception": name, "message": self.1, "javaClassName": class } });
        (self.0, Json(body)).into_response()
    }
}
