//! A client of a running cluster, in the role of Hadoop's `YarnClient`.

use std::sync::Arc;
use std::time::Duration;

use tonic::{Response, Status, Streaming};
use yarnsim_formats::QueueEdit;
use yarnsim_model::{JobSpec, Millis};

use crate::api::admin_service_client::AdminServiceClient;
use crate::api::client_service_client::ClientServiceClient;
use crate::api::job_event::Kind as Event;
use crate::caller::back_off;
use crate::error::{is_transient, root_cause};
use crate::net::Channel;
use crate::{Address, Error, RpcResult, Token, api, limits, wire};

/// About six seconds in all, which lets a ResourceManager restart.
const RETRIES: u32 = 6;

/// A client of a running cluster. Its calls have deadlines, and those that are safe to repeat are retried.
///
/// Where a method takes a `job`, that is a job's id, its application's id or its number alone.
#[derive(Clone)]
pub struct Client {
    address: Address,
    jobs: ClientServiceClient<Channel>,
    admin: AdminServiceClient<Channel>,
    stamp: u64,
}

impl Client {
    /// Fails at once if no cluster is there.
    pub async fn connect(address: Address, token: Option<&Token>) -> Result<Client, Error> {
        let channel = address.channel(token);
        let mut jobs =
            ClientServiceClient::new(channel.clone()).max_decoding_message_size(limits::DAEMON_MESSAGE_BYTES);
        let cluster = jobs.get_cluster(api::GetClusterRequest {}).await;
        let stamp = cluster.map_err(|status| Error::of_call(&address, &status))?.get_ref().stamp;
        Ok(Client { address, jobs, admin: AdminServiceClient::new(channel), stamp })
    }

    /// The clock, the totals and the queues.
    pub async fn cluster(&self) -> Result<api::ClusterReport, Error> {
        self.retried(|| async { self.jobs.clone().get_cluster(api::GetClusterRequest {}).await }).await
    }

    /// Submits the job now, whatever its own time is. One that the scheduler refuses comes back rejected.
    pub async fn submit(&self, job: &JobSpec) -> Result<api::JobReport, Error> {
        // Hashers are seeded by the operating system.
        let unique = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        let request =
            api::SubmitJobRequest { job: Some(job.into()), request_id: format!("{:x}-{:x}", unique(), unique()) };
        self.retried(|| async { self.jobs.clone().submit_job(request.clone()).await }).await
    }

    /// A job, with its counters so far.
    pub async fn job(&self, job: &str) -> Result<api::JobReport, Error> {
        self.retried(|| async { self.jobs.clone().get_job(self.id(job)).await }).await
    }

    /// Starts to kill the job. [`Client::watch`] sees it end.
    pub async fn kill(&self, job: &str) -> Result<api::JobReport, Error> {
        self.retried(|| async { self.jobs.clone().kill_job(self.id(job)).await }).await
    }

    /// Oldest first, without counters.
    pub async fn jobs(&self, include_ended: bool) -> Result<Vec<api::JobReport>, Error> {
        let request = api::ListJobsRequest { include_ended };
        self.retried(|| async { collect(self.jobs.clone().list_jobs(request).await?).await }).await
    }

    /// Every node, whether or not it runs.
    pub async fn nodes(&self) -> Result<Vec<api::NodeReport>, Error> {
        self.retried(|| async { collect(self.jobs.clone().list_nodes(api::ListNodesRequest {}).await?).await }).await
    }

    /// Shows each of the job's events to `see`, once, and returns the job when it has ended.
    pub async fn watch(&self, job: &str, mut see: impl FnMut(&api::JobEvent)) -> Result<api::JobReport, Error> {
        let (mut seen, mut retries) = (0, 0);
        loop {
            match self.watch_once(job, &mut seen, &mut see).await {
                Ok(ended) => return Ok(ended),
                Err(status) => self.pause(&mut retries, status).await?,
            }
        }
    }

    /// Submits each job at its own time, counted from now. It shows `see` each submission and each end, for as long as
    /// that returns true.
    pub async fn play(&self, jobs: Vec<Arc<JobSpec>>, mut see: impl FnMut(api::JobEvent) -> bool) -> Result<(), Error> {
        let mut unfinished = jobs.len();
        let sent = jobs.into_iter().map(|job| api::WorkloadJob { job: Some((&*job).into()), after_ms: job.submit.0 });
        let play = async {
            let mut events = self.jobs.clone().play_workload(tokio_stream::iter(sent)).await?.into_inner();
            while unfinished > 0 {
                let event = events.message().await?.ok_or_else(|| Status::unavailable("it was stopped"))?;
                unfinished -= usize::from(event.kind() == Event::Ended);
                if !see(event) {
                    break;
                }
            }
            Ok(())
        };
        play.await.map_err(|status| self.failure(&status))
    }

    /// Simulated time per unit of wall time; 0 pauses the clock.
    pub async fn set_speed(&self, speed: f64) -> Result<api::Clock, Error> {
        self.retried(|| async { self.admin.clone().set_speed(api::SetSpeedRequest { speed }).await }).await
    }

    /// Makes the fault happen now, and returns when that was, or that it had happened already.
    pub async fn inject(&self, mut fault: api::Fault) -> Result<api::InjectFaultResponse, Error> {
        if fault.kind() == api::fault::Kind::KillAm {
            fault.target = self.id(&fault.target).job_id;
        }
        self.answer(self.admin.clone().inject_fault(fault).await)
    }

    /// Refreshes the queues. Like the other actions it is taken now, or fails with the reason for its refusal.
    pub async fn refresh_queues(&self, edit: QueueEdit) -> Result<api::ActionResponse, Error> {
        let (hadoop, allocations) = (wire::write_conf(&edit.hadoop), edit.allocations.map(|(_, xml)| xml));
        let request = api::RefreshQueuesRequest { hadoop, replace: edit.replace, allocations };
        self.answer(self.admin.clone().refresh_queues(request).await)
    }

    /// Moves the job to another queue.
    pub async fn move_job(&self, job: &str, queue: &str) -> Result<api::ActionResponse, Error> {
        let request = api::MoveJobRequest { job_id: self.id(job).job_id, queue: queue.to_owned() };
        self.answer(self.jobs.clone().move_job(request).await)
    }

    /// Changes the job's priority.
    pub async fn set_priority(&self, job: &str, priority: i32) -> Result<api::ActionResponse, Error> {
        let request = api::SetJobPriorityRequest { job_id: self.id(job).job_id, priority };
        self.answer(self.jobs.clone().set_job_priority(request).await)
    }

    /// Starts a graceful decommission. Without a timeout, the cluster's setting gives it.
    pub async fn drain(&self, node: &str, timeout_ms: Option<Millis>) -> Result<api::ActionResponse, Error> {
        self.answer(self.admin.clone().drain_node(api::DrainNodeRequest { node: node.to_owned(), timeout_ms }).await)
    }

    /// Of a call that is not repeated.
    fn answer<T>(&self, answer: RpcResult<T>) -> Result<T, Error> {
        answer.map(Response::into_inner).map_err(|status| self.failure(&status))
    }

    fn id(&self, job: &str) -> api::JobId {
        let by_number = |number: u32| format!("job_{}_{number:04}", self.stamp);
        api::JobId { job_id: job.trim().parse().map_or_else(|_| job.trim().to_lowercase(), by_number) }
    }

    /// Skips the first `seen` events other than progress, which an earlier try has shown.
    async fn watch_once(
        &self,
        job: &str,
        seen: &mut usize,
        mut see: impl FnMut(&api::JobEvent),
    ) -> Result<api::JobReport, Status> {
        let (mut events, mut milestones) = (self.jobs.clone().watch_job(self.id(job)).await?.into_inner(), 0);
        while let Some(event) = events.message().await? {
            milestones += usize::from(event.kind() != Event::Progress);
            if milestones > *seen || event.kind() == Event::Progress {
                see(&event);
                *seen = milestones.max(*seen);
            }
            if event.kind() == Event::Ended {
                return Ok(event.job.unwrap_or_default());
            }
        }
        Err(Status::unavailable("it was stopped"))
    }

    async fn retried<T, F: Future<Output = RpcResult<T>>>(&self, call: impl Fn() -> F) -> Result<T, Error> {
        let mut retries = 0;
        loop {
            match call().await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => self.pause(&mut retries, status).await?,
            }
        }
    }

    /// Waits for the next try, or fails if there is to be none.
    async fn pause(&self, retries: &mut u32, status: Status) -> Result<(), Error> {
        if *retries == RETRIES || !is_transient(&status) {
            return Err(self.failure(&status));
        }
        tokio::time::sleep(Duration::from_millis(back_off(*retries))).await;
        *retries += 1;
        Ok(())
    }

    fn failure(&self, status: &Status) -> Error {
        if !is_transient(status) {
            return Error::of_call(&self.address, status);
        }
        let (address, cause) = (&self.address, root_cause(status));
        Error::Refused(format!("the cluster at {address} has gone away, and its unfinished jobs with it ({cause})"))
    }
}

async fn collect<T>(items: Response<Streaming<T>>) -> RpcResult<Vec<T>> {
    tokio_stream::StreamExt::collect::<Result<_, _>>(items.into_inner()).await.map(Response::new)
}
