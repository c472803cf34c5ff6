//! What clients call. Each stream has a task of its own and a short buffer, so a slow reader holds up only itself.

use prost::Message;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::Rm;
use super::jobs::Following;
use super::state::Planned;
use crate::api::admin_service_server::AdminService;
use crate::api::client_service_server::ClientService;
use crate::api::job_event::Kind as Event;
use crate::wire::{self, invalid};
use crate::{Answer, api, limits};

type Listing<T> = tokio_stream::Iter<std::vec::IntoIter<Result<T, Status>>>;
type Events = ReceiverStream<Result<api::JobEvent, Status>>;
type Listener = mpsc::Sender<Result<api::JobEvent, Status>>;

#[tonic::async_trait]
impl ClientService for Rm {
    type PlayWorkloadStream = Events;
    type WatchJobStream = Events;
    type ListJobsStream = Listing<api::JobReport>;
    type ListNodesStream = Listing<api::NodeReport>;

    async fn submit_job(&self, request: Request<api::SubmitJobRequest>) -> Answer<api::JobReport> {
        let api::SubmitJobRequest { job, request_id } = request.into_inner();
        let following = self.act(None, |state| state.submit(job.unwrap_or_default(), request_id))?;
        Ok(Response::new(self.report(&following)))
    }

    async fn play_workload(&self, request: Request<Streaming<api::WorkloadJob>>) -> Answer<Events> {
        Ok(self.stream(|listener| self.clone().play(request.into_inner(), listener)))
    }

    async fn get_job(&self, request: Request<api::JobId>) -> Answer<api::JobReport> {
        let following = self.find(request)?;
        let (app, mut report) = (following.0, self.report(&following));
        let master = {
            let state = self.lock();
            if state.rm.ledger().apps().get(app).is_some() {
                report.waiting_for = state.rm.obstacle(app).map(|reason| reason.to_string()).unwrap_or_default();
            }
            state.running_master(app).and_then(|master| state.job_service(master))
        };
        // Of a master that cannot be reached, the ResourceManager's view is all there is.
        if let Some((mut client, call)) = master
            && let Ok(Ok(status)) = tokio::time::timeout(limits::DEADLINE / 4, client.get_status(call)).await
        {
            api::MasterStatus { progress: report.progress, counters: report.counters } = status.into_inner();
        }
        Ok(Response::new(report))
    }

    async fn list_jobs(&self, request: Request<api::ListJobsRequest>) -> Answer<Self::ListJobsStream> {
        Ok(listing(self.lock().job_reports(|job| request.get_ref().include_ended || !job.has_ended())))
    }

    async fn watch_job(&self, request: Request<api::JobId>) -> Answer<Events> {
        let following = self.find(request)?;
        Ok(self.stream(|listener| self.clone().narrate(following, listener)))
    }

    async fn kill_job(&self, request: Request<api::JobId>) -> Answer<api::JobReport> {
        let following = self.find(request)?;
        self.act(None, |state| state.kill_unforeseen(following.0));
        Ok(Response::new(self.report(&following)))
    }

    async fn get_cluster(&self, _: Request<api::GetClusterRequest>) -> Answer<api::ClusterReport> {
        Ok(Response::new(self.lock().cluster_report()))
    }

    async fn list_nodes(&self, _: Request<api::ListNodesRequest>) -> Answer<Self::ListNodesStream> {
        Ok(listing(self.lock().node_reports()))
    }
}

#[tonic::async_trait]
impl AdminService for Rm {
    async fn set_speed(&self, request: Request<api::SetSpeedRequest>) -> Answer<api::Clock> {
        let speed = request.get_ref().speed;
        if !(0.0..=limits::SPEED).contains(&speed) {
            return Err(invalid(format!("the speed is from 0 to {}, not {speed}", limits::SPEED)));
        }
        let mut state = self.lock();
        state.set_speed(speed);
        Ok(Response::new(state.clock_report()))
    }

    async fn inject_fault(&self, request: Request<api::Fault>) -> Answer<api::Clock> {
        self.act(None, |state| {
            state.inject(request.get_ref())?;
            Ok(Response::new(state.clock_report()))
        })
    }
}

impl Rm {
    fn find(&self, request: Request<api::JobId>) -> Result<Following, Status> {
        let state = self.lock();
        state.jobs.follow(state.ids().app(request.get_ref().job_id.trim())?)
    }

    fn report(&self, (app, story): &Following) -> api::JobReport {
        let (state, story) = (self.lock(), story.borrow());
        api::JobReport { counters: wire::write_counters(&story.counters), ..state.job_report(*app, &story) }
    }

    /// Runs `task` until it ends or its listener goes.
    fn stream<F>(&self, task: impl FnOnce(Listener) -> F) -> Response<Events>
    where
        F: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let (listener, events) = mpsc::channel(4);
        let task = task(listener.clone());
        self.lock().daemon.spawn(async move {
            tokio::select! {
                ended = task => if let Err(status) = ended {
                    listener.send(Err(status)).await.ok();
                },
                () = listener.closed() => {}
            }
        });
        Response::new(events.into())
    }

    async fn tell(&self, listener: &Listener, following: &Following, kind: Event, time_ms: u64) {
        if let Ok(slot) = listener.reserve().await {
            slot.send(Ok(api::JobEvent { kind: kind.into(), time_ms, job: Some(self.report(following)) }));
        }
    }

    async fn narrate(self, mut following: Following, listener: Listener) -> Result<(), Status> {
        let mut told = 0;
        loop {
            let mut news = following.1.borrow_and_update().milestones[told..].to_vec();
            told += news.len();
            if news.is_empty() {
                news.push((Event::Progress, self.lock().now));
            }
            for (kind, at) in news {
                self.tell(&listener, &following, kind, at.0).await;
                if kind == Event::Ended {
                    return Ok(());
                }
            }
            following.1.changed().await.map_err(stopped)?;
        }
    }

    async fn play(self, mut jobs: Streaming<api::WorkloadJob>, listener: Listener) -> Result<(), Status> {
        let start = self.lock().now;
        // Jobs wait in the cluster for their time, so that none is late for want of a round trip.
        let (room, (planned, mut arrivals)) = (Semaphore::new(limits::WORKLOAD_BYTES), mpsc::unbounded_channel());
        let plan = async {
            let planned = planned;
            while let Some(api::WorkloadJob { job, after_ms }) = jobs.message().await? {
                let (job, (client, arrival)) = (job.unwrap_or_default(), oneshot::channel());
                let share = room.acquire_many(job.encoded_len() as u32 + 1024).await.map_err(stopped)?;
                self.lock().plan(start + after_ms, Planned::Arrival(job.into(), client));
                planned.send((arrival, share)).map_err(stopped)?;
            }
            Ok(())
        };
        let follow = async {
            let mut running = tokio::task::JoinSet::new();
            while let Some((arrival, _share)) = arrivals.recv().await {
                let mut following: Following = arrival.await.map_err(stopped)??;
                let submit_ms = following.1.borrow().report.submit_ms;
                self.tell(&listener, &following, Event::Submitted, submit_ms).await;
                let (rm, listener) = (self.clone(), listener.clone());
                running.spawn(async move {
                    let ended = following.1.wait_for(|story| story.report.has_ended()).await;
                    if let Some(finish_ms) = ended.ok().and_then(|story| story.report.finish_ms) {
                        rm.tell(&listener, &following, Event::Ended, finish_ms).await;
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

fn listing<T>(items: impl Iterator<Item = T>) -> Response<Listing<T>> {
    Response::new(tokio_stream::iter(items.map(Ok).collect::<Vec<_>>()))
}

fn stopped<E>(_: E) -> Status {
    Status::unavailable("the cluster is stopping")
}
