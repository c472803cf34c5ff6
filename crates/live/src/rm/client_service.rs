//! Hadoop's `ClientRMService`, and the admin calls for the clock, faults and actions.
//!
//! A stream is produced only as fast as it is read, so a slow reader delays nobody else.

use std::sync::Arc;

use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};
use yarnsim_model::AppId;
use yarnsim_world::registered_master;

use super::Rm;
use super::jobs::JobWatch;
use crate::api::admin_service_server::AdminService;
use crate::api::client_service_server::ClientService;
use crate::api::job_event::Kind as Event;
use crate::wire::{self, invalid};
use crate::{RpcResult, api, limits};

/// A permit for each streaming call that may be under way.
pub struct StreamLimits {
    listings: Arc<Semaphore>,
    watches: Arc<Semaphore>,
}

impl StreamLimits {
    pub fn new() -> StreamLimits {
        StreamLimits {
            listings: Arc::new(Semaphore::new(limits::LISTINGS)),
            watches: Arc::new(Semaphore::new(limits::WATCHES)),
        }
    }
}

type Events = ReceiverStream<Result<api::JobEvent, Status>>;
type Listener = mpsc::Sender<Result<api::JobEvent, Status>>;

#[tonic::async_trait]
impl ClientService for Rm {
    type PlayWorkloadStream = Events;
    type WatchJobStream = Events;
    type ListJobsStream = BoxStream<api::JobReport>;
    type ListNodesStream = BoxStream<api::NodeReport>;

    async fn submit_job(&self, request: Request<api::SubmitJobRequest>) -> RpcResult<api::JobReport> {
        let api::SubmitJobRequest { job, request_id } = request.into_inner();
        let job_watch = self.act(None, |state| state.submit(job.unwrap_or_default(), request_id))?;
        Ok(Response::new(self.report(&job_watch)))
    }

    async fn play_workload(&self, request: Request<Streaming<api::WorkloadJob>>) -> RpcResult<Events> {
        self.stream(|listener| self.clone().play(request.into_inner(), listener))
    }

    async fn get_job(&self, request: Request<api::JobId>) -> RpcResult<api::JobReport> {
        let job_watch = self.find(request)?;
        let (app, mut report) = (job_watch.0, self.report(&job_watch));
        let master = {
            let state = self.lock();
            if state.rm.ledger().apps().get(app).is_some() {
                report.waiting_for = state.rm.obstacle(app).map(|reason| reason.to_string()).unwrap_or_default();
            }
            registered_master(&state.rm, app).and_then(|master| state.job_service(master))
        };
        // If the master cannot be reached, the report has only what the ResourceManager knows.
        if let Some((mut client, call)) = master
            && let Ok(Ok(status)) = tokio::time::timeout(limits::DEADLINE / 4, client.get_status(call)).await
        {
            api::MasterStatus { progress: report.progress, counters: report.counters } = status.into_inner();
        }
        Ok(Response::new(report))
    }

    async fn list_jobs(&self, request: Request<api::ListJobsRequest>) -> RpcResult<Self::ListJobsStream> {
        let (rm, include_ended) = (self.clone(), request.get_ref().include_ended);
        let mut unlisted = AppId(1)..AppId(self.lock().jobs.submitted() + 1);
        self.listing(std::iter::from_fn(move || {
            let state = rm.lock();
            let mut jobs = state.jobs.statuses_in(unlisted.clone());
            let (app, status) = jobs.find(|(_, status)| include_ended || !status.report.has_ended())?;
            unlisted.start = AppId(app.0 + 1);
            Some(state.job_report(app, &status))
        }))
    }

    async fn watch_job(&self, request: Request<api::JobId>) -> RpcResult<Events> {
        let job_watch = self.find(request)?;
        self.stream(|listener| self.clone().stream_events(job_watch, listener))
    }

    async fn kill_job(&self, request: Request<api::JobId>) -> RpcResult<api::JobReport> {
        let job_watch = self.find(request)?;
        let already_finished = self.act(None, |state| {
            let already_finished = state.has_finished(job_watch.0);
            if !already_finished {
                state.kill_for_client(job_watch.0);
            }
            already_finished
        });
        self.lock().check_archive()?;
        Ok(Response::new(api::JobReport { already_finished, ..self.report(&job_watch) }))
    }

    async fn move_job(&self, request: Request<api::MoveJobRequest>) -> RpcResult<api::ActionResponse> {
        let api::MoveJobRequest { job_id, queue } = request.into_inner();
        self.act(None, |state| state.move_job(state.ids().app(job_id.trim())?, &queue)).map(Response::new)
    }

    async fn set_job_priority(&self, request: Request<api::SetJobPriorityRequest>) -> RpcResult<api::ActionResponse> {
        let api::SetJobPriorityRequest { job_id, priority } = request.into_inner();
        self.act(None, |state| state.set_job_priority(state.ids().app(job_id.trim())?, priority)).map(Response::new)
    }

    async fn get_cluster(&self, _: Request<api::GetClusterRequest>) -> RpcResult<api::ClusterReport> {
        Ok(Response::new(self.lock().cluster_report()))
    }

    async fn list_nodes(&self, _: Request<api::ListNodesRequest>) -> RpcResult<Self::ListNodesStream> {
        let (rm, nodes) = (self.clone(), self.lock().hosts.nodes.ids());
        self.listing(nodes.map(move |node| rm.lock().node_report(node)))
    }
}

#[tonic::async_trait]
impl AdminService for Rm {
    async fn set_speed(&self, request: Request<api::SetSpeedRequest>) -> RpcResult<api::Clock> {
        let speed = request.get_ref().speed;
        if !(0.0..=limits::SPEED).contains(&speed) {
            return Err(invalid(format!("the speed is from 0 to {}, not {speed}", limits::SPEED)));
        }
        let state = &mut *self.lock();
        state.pacer.set_speed(speed, &state.hosts);
        Ok(Response::new(state.clock_report()))
    }

    async fn refresh_queues(&self, request: Request<api::RefreshQueuesRequest>) -> RpcResult<api::ActionResponse> {
        self.act(None, |state| state.refresh_queues(request.into_inner())).map(Response::new)
    }

    async fn drain_node(&self, request: Request<api::DrainNodeRequest>) -> RpcResult<api::ActionResponse> {
        self.act(None, |state| state.drain_node(request.get_ref())).map(Response::new)
    }

    async fn inject_fault(&self, request: Request<api::Fault>) -> RpcResult<api::InjectFaultResponse> {
        let fault = request.into_inner();
        self.act(None, |state| {
            let already = state.already(&fault)?;
            // A node that is up joins again by restarting.
            let ignored = already.is_some() && fault.kind() != api::fault::Kind::Join;
            if !ignored {
                state.inject(&fault)?;
            }
            state.check_archive()?;
            let (api::Clock { now_ms, speed, actual_speed }, already) = (state.clock_report(), already.unwrap_or(""));
            Ok(Response::new(api::InjectFaultResponse {
                now_ms,
                speed,
                actual_speed,
                already: already.into(),
                ignored,
            }))
        })
    }
}

impl Rm {
    fn find(&self, request: Request<api::JobId>) -> Result<JobWatch, Status> {
        let state = self.lock();
        state.jobs.follow(state.ids().app(request.get_ref().job_id.trim())?)
    }

    fn report(&self, (app, status): &JobWatch) -> api::JobReport {
        let (state, status) = (self.lock(), status.borrow());
        api::JobReport { counters: wire::write_counters(&status.counters), ..state.job_report(*app, &status) }
    }

    fn listing<T>(&self, items: impl Iterator<Item = T> + Send + 'static) -> RpcResult<BoxStream<T>> {
        let permit = acquire_permit(&self.lock().streams.listings, limits::LISTINGS, "listings")?;
        Ok(Response::new(Box::pin(tokio_stream::iter(items.map(move |item| {
            let _held = &permit;
            Ok(item)
        })))))
    }

    /// Runs `task` until it ends, its listener goes or the archive fails.
    fn stream<F>(&self, task: impl FnOnce(Listener) -> F) -> RpcResult<Events>
    where
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let permit = acquire_permit(&self.lock().streams.watches, limits::WATCHES, "calls that follow jobs")?;
        let (listener, events) = mpsc::channel(4);
        let (task, rm) = (task(listener.clone()), self.clone());
        self.lock().daemon.spawn(async move {
            let _held = permit;
            let ended = tokio::select! {
                biased;
                ended = task => ended,
                () = listener.closed() => Ok(()),
                () = rm.clone().archive_failed() => Err(stopped(())),
            };
            if let Err(status) = ended {
                let cause = rm.lock().check_archive().err().unwrap_or(status);
                listener.send(Err(cause)).await.ok();
            }
        });
        Ok(Response::new(events.into()))
    }

    async fn send_event(&self, listener: &Listener, job_watch: &JobWatch, kind: Event, time_ms: u64) {
        if let Ok(permit) = listener.reserve().await {
            permit.send(Ok(api::JobEvent { kind: kind.into(), time_ms, job: Some(self.report(job_watch)) }));
        }
    }

    async fn stream_events(self, mut job_watch: JobWatch, listener: Listener) -> Result<(), Status> {
        let mut sent = 0;
        loop {
            let mut unsent = job_watch.1.borrow_and_update().milestones[sent..].to_vec();
            sent += unsent.len();
            if unsent.is_empty() {
                unsent.push((Event::Progress, self.lock().now));
            }
            for (kind, at) in unsent {
                self.send_event(&listener, &job_watch, kind, at.0).await;
                if kind == Event::Ended {
                    return Ok(());
                }
            }
            job_watch.1.changed().await.map_err(stopped)?;
        }
    }

    async fn play(self, mut jobs: Streaming<api::WorkloadJob>, listener: Listener) -> Result<(), Status> {
        let start = self.lock().now;
        // Jobs wait in the cluster for their time, so that no round trip makes one late.
        let buffer_bytes = Semaphore::new(limits::WORKLOAD_BYTES);
        let (planned, mut arrivals) = mpsc::unbounded_channel();
        let plan = async {
            let planned = planned;
            while let Some(api::WorkloadJob { job, after_ms }) = jobs.message().await? {
                let job = job.unwrap_or_default();
                let (client, arrival) = oneshot::channel();
                let permit = buffer_bytes.acquire_many(job.encoded_len() as u32 + 1024).await.map_err(stopped)?;
                self.lock().workload_arrivals.add(start + after_ms, job, client);
                planned.send((arrival, permit)).map_err(stopped)?;
            }
            Ok(())
        };
        let follow = async {
            let mut running = tokio::task::JoinSet::new();
            while let Some((arrival, _permit)) = arrivals.recv().await {
                let mut job_watch: JobWatch = arrival.await.map_err(stopped)??;
                let submit_ms = job_watch.1.borrow().report.submit_ms;
                self.send_event(&listener, &job_watch, Event::Submitted, submit_ms).await;
                let (rm, listener) = (self.clone(), listener.clone());
                running.spawn(async move {
                    let ended = job_watch.1.wait_for(|status| status.report.has_ended()).await;
                    if let Some(finish_ms) = ended.ok().and_then(|status| status.report.finish_ms) {
                        rm.send_event(&listener, &job_watch, Event::Ended, finish_ms).await;
                    }
                });
                while running.try_join_next().is_some() {}
            }
            running.join_all().await;
            Ok::<(), Status>(())
        };
        tokio::try_join!(plan, follow).map(drop)
    }
}

fn acquire_permit(calls: &Arc<Semaphore>, limit: usize, what: &str) -> Result<OwnedSemaphorePermit, Status> {
    let refusal =
        |_| Status::resource_exhausted(format!("the cluster is serving its limit of {limit} {what}; try later"));
    calls.clone().try_acquire_owned().map_err(refusal)
}

fn stopped<E>(_: E) -> Status {
    Status::unavailable("the cluster is stopping")
}
