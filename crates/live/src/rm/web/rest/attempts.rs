//! An application's attempts, as Hadoop's `AppAttemptInfo`.

use axum::response::Response;
use yarnsim_model::AppAttemptId;
use yarnsim_yarn::facts;

use super::app_info::{app_state, epoch_ms};
use super::nodes::node_id;
use super::query::RestError;
use super::{apps, json};
use crate::api::job_event::Kind as Event;
use crate::api::job_report::{Kind, State as JobState};
use crate::rm::{Rm, State};

pub fn list(rm: &Rm, id: &str) -> Result<Response, RestError> {
    let state = rm.lock();
    let (app, status) = apps::find(&state, id)?;
    let status = status.borrow();
    let job = &status.report;
    // An attempt starts as the one before it fails. A rejected application has none.
    let is_start = |event| matches!(event, Event::Submitted | Event::MasterFailed) && job.state() != JobState::Rejected;
    let starts = Vec::from_iter(status.milestones.iter().filter(|&&(event, _)| is_start(event)).map(|(_, at)| at.0));
    let attempt_info = |(number, &start): (u32, &u64)| {
        let (id, next_start) = (AppAttemptId { app, number }, starts.get(number as usize).copied());
        let master = status.masters.iter().find(|(container, _)| container.attempt == id);
        let node = master.map(|&(_, node)| node_id(&state.ids().node_name(node), &state.hosts.address_text(node)));
        facts! {
            "id": number,
            "startTime": epoch_ms(state.stamp, Some(start)),
            "finishedTime": epoch_ms(state.stamp, next_start.or(job.finish_ms)),
            "containerId": master.map(|&(container, _)| state.ids().container_name(container)).unwrap_or_default(),
            "nodeHttpAddress": "",
            "nodeId": node.unwrap_or_default(),
            "logsLink": "",
            "blacklistedNodes": if master.is_some() { blacklist(&state, id) } else { String::new() },
            "nodesBlacklistedBySystem": master.map(|_| ""),
            "appAttemptId": state.stamp.attempt(id).to_string(),
            "exportPorts": if master.is_some() { "null" } else { "" },
            "appAttemptState": match job.state() {
                _ if next_start.is_some() => "FAILED",
                JobState::Accepted if master.is_none() && job.kind() != Kind::Unmanaged => "SCHEDULED",
                JobState::Accepted => "LAUNCHED",
                JobState::Running if job.unregistered => "FINISHING",
                _ => app_state(job).0,
            },
        }
    };
    Ok(json::listing("appAttempts", "appAttempt", (1..).zip(&starts).map(attempt_info)))
}

/// The hosts and racks that a running attempt's master avoids.
fn blacklist(state: &State, id: AppAttemptId) -> String {
    let app = state.rm.ledger().apps().get(id.app).filter(|app| app.attempt == id);
    let mut names = Vec::from_iter(app.iter().flat_map(|app| &app.blacklist).map(|&it| state.ids().place_name(it)));
    names.sort();
    names.join(", ")
}
