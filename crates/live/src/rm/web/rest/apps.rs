//! Finds, filters and counts applications, as Hadoop's `ApplicationsRequestBuilder` and `ClientRMService` do.

use std::collections::HashMap;

use axum::response::Response;
use yarnsim_yarn::facts;

use super::app_info::{AppInfo, Detail, OPTIONAL_FIELDS, app_state, app_type, epoch_ms};
use super::json;
use super::query::{Filters, RestError, is_among};
use crate::rm::jobs::JobWatch;
use crate::rm::{Rm, State};
use crate::{api, wire};

const STATES: [&str; 8] = ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
const FINAL_STATUSES: [&str; 5] = ["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"];

/// Finding why an application waits can take a look at every node, and the cluster stands still meanwhile.
const EXPLAINED_IN_A_LIST: usize = 100;

pub fn list(rm: &Rm, filters: &Filters) -> Result<Response, RestError> {
    let states = [filters.choices("states", &STATES)?, filters.choices("state", &STATES)?].concat();
    let limit = filters.number("limit", 1)?.map_or(usize::MAX, |limit| limit as usize);
    let (started, finished) = (filters.window("startedTime")?, filters.window("finishedTime")?);
    let (kinds, tags) = (filters.words("applicationTypes"), filters.words("applicationTags"));
    let (user, name) = (filters.one("user"), filters.raw("name"));
    let (final_status, deselected) = (final_status(filters), filters.choices("deSelects", &OPTIONAL_FIELDS));

    let state = rm.lock();
    let queue = filters.one("queue").map(|name| QueueFilter::new(&state, name)).transpose()?;
    let is_wanted = |job: &api::JobReport| {
        is_among(&states, app_state(job).0)
            && is_among(&kinds, app_type(job))
            && tags.is_empty()
            && user.is_none_or(|user| user == job.user)
            && name.is_none_or(|name| name == job.name)
            && queue.as_ref().is_none_or(|queue| queue.admits(job))
            && started.contains(&epoch_ms(state.stamp, Some(job.submit_ms)))
            && finished.contains(&epoch_ms(state.stamp, job.finish_ms))
    };
    let (mut apps, mut waiting) = (Vec::new(), 0);
    for (app, status) in state.jobs.statuses().filter(|(_, status)| is_wanted(&status.report)).take(limit) {
        // Hadoop looks at these two only for each application that the other filters and the limit let through.
        let (yarn_state, outcome) = app_state(&status.report);
        if final_status.clone()?.is_none_or(|wanted| wanted == outcome) {
            waiting += usize::from(yarn_state == "ACCEPTED");
            let deselected = deselected.as_deref().map_err(RestError::clone)?;
            let detail = Detail { deselected, explains: waiting <= EXPLAINED_IN_A_LIST, has_places: false };
            apps.push(AppInfo::new(&state, app, &status, detail));
        }
    }
    drop(state);
    Ok(json::listing("apps", "app", apps.into_iter().map(AppInfo::facts)))
}

pub fn one(rm: &Rm, id: &str, filters: &Filters) -> Result<Response, RestError> {
    let app = app_info(&rm.lock(), id, &filters.choices("deSelects", &OPTIONAL_FIELDS)?)?;
    Ok(json::answer(facts! { "app": app.facts() }))
}

pub fn field(rm: &Rm, id: &str, name: &str) -> Result<Response, RestError> {
    let mut facts = app_info(&rm.lock(), id, &OPTIONAL_FIELDS)?.facts();
    facts.retain(|&(known, _)| known == name);
    Ok(json::answer(facts))
}

pub fn statistics(rm: &Rm, filters: &Filters) -> Result<Response, RestError> {
    let states = filters.choices("states", &STATES)?;
    let kinds = filters.words("applicationTypes");
    let kind = kinds.first().unwrap_or(&"*").to_lowercase();
    if kinds.iter().any(|other| other.to_lowercase() != kind) {
        return Err(RestError::BadRequest("applicationTypes takes one type here".into()));
    }
    let mut counts = HashMap::<&str, u64>::new();
    for (_, status) in rm.lock().jobs.statuses() {
        let is_counted = kind == "*" || kind.eq_ignore_ascii_case(app_type(&status.report));
        *counts.entry(app_state(&status.report).0).or_default() += u64::from(is_counted);
    }
    let item = |state| facts! { "state": state, "type": kind.clone(), "count": *counts.get(state).unwrap_or(&0) };
    Ok(json::listing("appStatInfo", "statItem", STATES.into_iter().filter(|state| is_among(&states, state)).map(item)))
}

pub fn find(state: &State, id: &str) -> Result<JobWatch, RestError> {
    if !id.starts_with("application_") {
        return Err(RestError::BadRequest(format!("{} is not an application's id", wire::quoted(id))));
    }
    Ok(state.jobs.follow(state.ids().app(id)?)?)
}

fn app_info(state: &State, id: &str, deselected: &[&str]) -> Result<AppInfo, RestError> {
    let (app, status) = find(state, id)?;
    Ok(AppInfo::new(state, app, &status.borrow(), Detail { deselected, explains: true, has_places: true }))
}

/// Unlike a state, it must be in upper case.
fn final_status(filters: &Filters) -> Result<Option<&str>, RestError> {
    match filters.one("finalStatus") {
        Some(word) if !FINAL_STATUSES.contains(&word) => {
            let known = FINAL_STATUSES.join(", ");
            Err(RestError::IllegalArgument(format!("{} is not one of {known}", wire::quoted(word))))
        }
        status => Ok(status),
    }
}

struct QueueFilter<'a> {
    /// It has the applications anywhere under this path until they end.
    subtree: Option<&'a str>,
    /// It has those of this very queue for good.
    queue: &'a str,
}

impl<'a> QueueFilter<'a> {
    fn new(state: &'a State, name: &'a str) -> Result<QueueFilter<'a>, RestError> {
        let (ledger, scheduler) = (state.rm.ledger(), state.rm.scheduler());
        let subtree = scheduler.diagnostics().queue_named(ledger, name).map(|queue| &*ledger.queue(queue).path);
        match (scheduler.name(), subtree) {
            ("capacity", None) => {
                Err(RestError::BadRequest(format!("no queue, or more than one, is called {}", wire::quoted(name))))
            }
            ("fair", _) | (_, None) => Ok(QueueFilter { subtree, queue: name }),
            (_, Some(queue)) => Ok(QueueFilter { subtree, queue }),
        }
    }

    fn admits(&self, job: &api::JobReport) -> bool {
        let below = self.subtree.and_then(|path| job.queue.strip_prefix(path));
        job.queue == self.queue || !job.has_ended() && below.is_some_and(|it| it.is_empty() || it.starts_with('.'))
    }
}
