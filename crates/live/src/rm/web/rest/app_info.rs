//! One application, as Hadoop's `AppInfo`.

use jiff::Timestamp;
use yarnsim_model::{AppId, ClusterStamp, Framework, Resource, ResourceName, Time};
use yarnsim_yarn::ledger::App;
use yarnsim_yarn::{Facts, QueueMetric, facts};

use super::nodes::node_id;
use crate::api::job_report::{Kind, State as JobState};
use crate::rm::State;
use crate::rm::jobs::JobStatus;
use crate::{api, wire};

/// What `deSelects` can leave out.
pub const OPTIONAL_FIELDS: [&str; 5] =
    ["resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"];

/// How much to say of an application.
#[derive(Clone, Copy)]
pub struct Detail<'a> {
    pub deselected: &'a [&'a str],
    /// Whether to find out why it waits for its master.
    pub explains: bool,
    /// Whether to list its requests for hosts and racks, of which it may have thousands.
    pub has_places: bool,
}

/// What is read under the cluster's lock. The bulk of the answer is made from it afterwards.
pub struct AppInfo {
    job: api::JobReport,
    stamp: ClusterStamp,
    now: Time,
    /// Whether its latest attempt's master was launched.
    has_master: bool,
    preempted_masters: u64,
    from_rm: Facts,
}

impl AppInfo {
    pub fn new(state: &State, id: AppId, status: &JobStatus, detail: Detail) -> AppInfo {
        let (ledger, mut job) = (state.rm.ledger(), state.job_report(id, status));
        let app = ledger.apps().get(id);
        let mut from_rm = match app {
            Some(app) => {
                let requests = facts! { "resourceRequests": requests(state, app, detail.has_places) };
                [state.rm.scheduler().diagnostics().app_facts(ledger, id), requests].concat()
            }
            None => facts! { "queueUsagePercentage": 0.0, "clusterUsagePercentage": 0.0 },
        };
        // Once it has ended, only its master's node shows the label.
        let of_node = || status.masters.last().map(|&(_, node)| ledger.node(node).partition);
        let partition = app.and_then(|app| Some(app.master?.1)).or_else(of_node).unwrap_or_default();
        let label = (job.kind() != Kind::Unmanaged).then(|| ledger.labels()[partition.index()].name.clone());
        from_rm.extend(facts! { "amNodeLabelExpression": label, "timeouts": timeouts(state, id) });
        from_rm.retain(|(name, _)| !detail.deselected.contains(name));
        if app.is_some() && job.state() == JobState::Accepted {
            job.diagnostics = why_waiting(state, id, detail.explains);
        }
        let is_latest = |attempt| state.stamp.attempt(attempt).to_string() == job.attempt_id;
        AppInfo {
            has_master: status.masters.last().is_some_and(|(container, _)| is_latest(container.attempt)),
            job,
            stamp: state.stamp,
            now: state.now,
            preempted_masters: status.preempted_masters.into(),
            from_rm,
        }
    }

    pub fn facts(self) -> Facts {
        let AppInfo { job, stamp, .. } = self;
        let (state, final_status) = app_state(&job);
        // Hadoop's figure is -1 once an attempt has ended, and a rejected application never had one.
        let gone = if job.state() == JobState::Rejected { 0 } else { -1 };
        let [allocated, reserved] = [job.allocated.as_ref(), job.reserved.as_ref()]
            .map(|it| it.map_or(Resource::new(gone, gone), |_| wire::resource(it)));
        let tracking_ui = match job.state() {
            JobState::Accepted | JobState::Rejected => "UNASSIGNED",
            JobState::Running => "ApplicationMaster",
            _ => "History",
        };
        let has_run = job.launch_ms.is_some() || job.unregistered;
        let progress = if job.has_ended() && has_run { 1.0 } else { job.progress.map_or(0.0, |it| it.overall) };
        let (memory_seconds, vcore_seconds) = (job.memory_mb_ms / 1000, job.vcore_ms / 1000);
        let seconds = (has_run || !job.has_ended()).then(|| seconds_map(memory_seconds, vcore_seconds));
        let master = self.has_master.then(|| node_id(&job.master_node, &job.master_address));
        let mut facts = facts! {
            "id": job.application_id.clone(),
            "user": job.user.clone(),
            "name": job.name.clone(),
            "queue": job.queue.clone(),
            "state": state,
            "finalStatus": final_status,
            "progress": QueueMetric::percent(progress),
            "trackingUI": tracking_ui,
            "trackingUrl": (tracking_ui != "UNASSIGNED").then_some(""),
            "diagnostics": job.diagnostics.clone(),
            "clusterId": stamp.0,
            "applicationType": app_type(&job),
            "applicationTags": "",
            "priority": job.priority,
            "startedTime": epoch_ms(stamp, Some(job.submit_ms)),
            "launchTime": epoch_ms(stamp, job.launch_ms),
            "finishedTime": epoch_ms(stamp, job.finish_ms),
            "elapsedTime": job.finish_ms.unwrap_or(self.now.0).saturating_sub(job.submit_ms),
            "amContainerLogs": master.is_some().then_some(""),
            "amHostHttpAddress": master.clone(),
            "amRPCAddress": master.clone().filter(|_| job.state() == JobState::Running || job.unregistered),
            "masterNodeId": master.unwrap_or_default(),
            "allocatedMB": allocated.memory_mb(),
            "allocatedVCores": allocated.vcores(),
            "reservedMB": reserved.memory_mb(),
            "reservedVCores": reserved.vcores(),
            "runningContainers": job.allocated.as_ref().map_or(gone, |_| i64::from(job.running_containers)),
            "memorySeconds": memory_seconds,
            "vcoreSeconds": vcore_seconds,
            "resourceSecondsMap": seconds.unwrap_or_default(),
            "preemptedResourceMB": 0,
            "preemptedResourceVCores": 0,
            "numNonAMContainerPreempted": job.preempted_containers.saturating_sub(self.preempted_masters),
            "numAMContainerPreempted": self.preempted_masters,
            "preemptedMemorySeconds": 0,
            "preemptedVcoreSeconds": 0,
            "preemptedResourceSecondsMap": Facts::new(),
            "logAggregationStatus": "DISABLED",
            "unmanagedApplication": job.kind() == Kind::Unmanaged,
        };
        facts.extend(self.from_rm);
        facts
    }
}

fn why_waiting(state: &State, app: AppId, explains: bool) -> String {
    if !state.rm.ledger().app(app).awaits_master {
        return "Waiting for its master to register.".into();
    }
    match explains.then(|| state.rm.obstacle(app)).flatten().filter(|reason| !reason.detail.is_empty()) {
        Some(reason) => format!("Waiting for its master's container: {reason}."),
        None => "Waiting for its master's container.".into(),
    }
}

fn requests(state: &State, app: &App, has_places: bool) -> QueueMetric {
    let mut requests = Vec::new();
    for asks in app.asks.iter() {
        let any = asks.row(ResourceName::Any).map(|row| (ResourceName::Any, row));
        let rows = if has_places { Vec::from_iter(asks.iter()) } else { Vec::from_iter(any) };
        requests.extend(rows.into_iter().map(|(place, row)| {
            facts! {
                "priority": asks.key.priority,
                "allocationRequestId": asks.key.request_id,
                "resourceName": state.ids().place_name(place),
                "capability": asks.size_of(row),
                "numContainers": row.count,
                "relaxLocality": row.relax_locality,
                "nodeLabelExpression": state.rm.ledger().labels()[asks.partition.index()].name.clone(),
                "executionTypeRequest": facts! { "executionType": "GUARANTEED", "enforceExecutionType": false },
            }
        }));
    }
    QueueMetric::list(requests)
}

fn timeouts(state: &State, app: AppId) -> Facts {
    let end = state.rm.report(app).and_then(|report| report.lifetime_end);
    let date = end.and_then(|end| Timestamp::from_millisecond(epoch_ms(state.stamp, Some(end.0)) as i64).ok());
    let lifetime = facts! {
        "type": "LIFETIME",
        "expiryTime": date.map_or("UNLIMITED".into(), |date| date.strftime("%FT%T%.3f+0000").to_string()),
        "remainingTimeInSeconds": end.map_or(-1, |end| (end.0.saturating_sub(state.now.0) / 1000) as i64),
    };
    facts! { "timeout": QueueMetric::list([lifetime]) }
}

/// Hadoop writes a map as the same member again and again, so most parsers see only the last.
fn seconds_map(memory: u64, vcores: u64) -> Facts {
    let entry = |key: &'static str, seconds: u64| facts! { "key": key, "value": seconds.to_string() };
    facts! { "entry": entry("memory-mb", memory), "entry": entry("vcores", vcores) }
}

/// Hadoop's 0 stands for never.
pub fn epoch_ms(stamp: ClusterStamp, at_ms: Option<u64>) -> u64 {
    at_ms.map_or(0, |at_ms| stamp.0 + at_ms)
}

/// YARN's state and final status. To YARN an application has finished if its master said so, whatever else it said.
pub fn app_state(job: &api::JobReport) -> (&'static str, &'static str) {
    let name = if job.state() == JobState::Rejected { JobState::Failed } else { job.state() }.as_str_name();
    match (job.has_ended(), job.unregistered) {
        (false, _) => (name, "UNDEFINED"),
        (true, true) => ("FINISHED", name),
        (true, false) => (name, name),
    }
}

pub fn app_type(job: &api::JobReport) -> &'static str {
    Framework::named(&job.framework).map_or("YARN", |framework| framework.application_type)
}
