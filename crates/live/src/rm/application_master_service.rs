//! Hadoop's `ApplicationMasterService`: masters register, allocate and finish here.

use std::collections::BTreeSet;

use tonic::{Request, Response, Status};
use yarnsim_model::{AllocateRequest, AppId, AppState, FinalStatus};

use super::{Rm, State};
use crate::api::finish_master_request::Status as Final;
use crate::api::job_event::Kind as Event;
use crate::api::job_report::State as JobState;
use crate::api::master_service_server::MasterService;
use crate::wire::{Ids, invalid, write_refusal};
use crate::{RpcResult, api, limits};

#[tonic::async_trait]
impl MasterService for Rm {
    async fn register_master(
        &self,
        request: Request<api::RegisterMasterRequest>,
    ) -> RpcResult<api::RegisterMasterResponse> {
        let request = request.into_inner();
        self.act(request.sent_ms, |state| {
            let id = state.ids().attempt(&request.attempt_id)?;
            let is_new = state.rm.report(id.app).is_some_and(|report| report.state == AppState::Accepted);
            let registration = state.rm.register_master(state.now, id).map_err(write_refusal)?;
            if is_new {
                tracing::info!(attempt = %request.attempt_id, time_ms = state.now.0, "master registered");
                state
                    .jobs
                    .note(id.app, Event::MasterRegistered, state.now, |job| job.report.set_state(JobState::Running));
            }
            Ok(Response::new(api::RegisterMasterResponse {
                maximum_allocation: Some(registration.maximum_allocation.into()),
                counts_cpu: registration.counts_cpu,
                queue: registration.queue,
                resource_types: state.rm.ledger().resource_types().custom_names(),
                clock: Some(state.clock_report()),
            }))
        })
    }

    async fn allocate(&self, request: Request<api::AllocateRequest>) -> RpcResult<api::AllocateResponse> {
        let sent = request.into_inner();
        self.act(sent.sent_ms, |state| {
            let ids = Ids { stamp: state.stamp, topology: state.world.topology() };
            let (id, request) = (ids.attempt(&sent.attempt_id)?, ids.read_request(&sent)?);
            state.check_request_keys(id.app, &request)?;
            let response = state.rm.allocate(state.now, id, &request).map_err(write_refusal)?;
            let response = ids.write_response(response, |node| state.hosts.address_text(node));
            for container in &response.granted {
                tracing::debug!(container = %container.container_id, node = container.node, "handed to its master");
            }
            if let Some(work_status) = sent.work_status {
                state.stall.note_work_status(id, work_status);
            }
            if let Some(progress) = sent.progress {
                state.jobs.note_progress(id.app, progress);
            }
            Ok(Response::new(api::AllocateResponse { clock: Some(state.clock_report()), ..response }))
        })
    }

    async fn finish_master(&self, request: Request<api::FinishMasterRequest>) -> RpcResult<api::FinishMasterResponse> {
        let request = request.into_inner();
        let status = match request.status() {
            Final::Succeeded => FinalStatus::Succeeded,
            Final::Failed => FinalStatus::Failed,
            Final::Killed => FinalStatus::Killed,
            Final::Unspecified => return Err(invalid("a master finishes with a status")),
        };
        let diagnostics = &request.diagnostics[..request.diagnostics.floor_char_boundary(limits::TEXT_BYTES)];
        self.act(request.sent_ms, |state| {
            let id = state.ids().attempt(&request.attempt_id)?;
            state.rm.unregister_master(state.now, id, status, diagnostics).map_err(write_refusal)?;
            state.jobs.note_unregistration(id.app);
            Ok(Response::new(api::FinishMasterResponse {}))
        })
    }
}

impl State {
    fn check_request_keys(&self, app: AppId, request: &AllocateRequest) -> Result<(), Status> {
        let Some(app) = self.rm.ledger().apps().get(app).filter(|_| !request.asks.is_empty()) else { return Ok(()) };
        let new: BTreeSet<_> =
            request.asks.iter().map(|ask| ask.key).filter(|&key| app.asks.get(key).is_none()).collect();
        if new.len() + app.asks.iter().count() <= limits::ASK_KEYS {
            return Ok(());
        }
        let limit = limits::ASK_KEYS;
        Err(Status::resource_exhausted(format!("an application asks under at most {limit} priorities and request ids")))
    }
}
