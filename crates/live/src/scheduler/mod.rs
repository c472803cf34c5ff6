//! A scheduler in another program, called over gRPC while a replay's time stands still.

mod offers;
mod queues;

use std::time::Duration;

use offers::Offers;
use queues::Queues;
use tokio::runtime::Runtime;
use tonic::transport::Channel;
use yarnsim_model::{
    AppId, ClusterStamp, JobKey, Locality, Millis, NodeId, Resource, Scenario, SchedulerRequestKey, Submission, Time,
};
use yarnsim_world::World;
use yarnsim_yarn::ledger::{App, Ledger, QueueId, RmContainer};
use yarnsim_yarn::{Change, Placement, Scheduler};

use crate::api::scheduler_service_client::SchedulerServiceClient;
use crate::error::root_cause;
use crate::wire::quoted;
use crate::{Address, Error, api};

const DEADLINE: Duration = Duration::from_secs(60);
/// How long, or how often, `offer_again` is obeyed while no task runs and nothing is granted.
const MAX_IDLE_TIME: Millis = 3_600_000;
const MAX_IDLE_OFFERS: u64 = 100_000;
/// On a large cluster that many offers take no time, so they count only after this.
const MIN_IDLE_TIME: Millis = 60_000;
const STAMP: ClusterStamp = ClusterStamp::REPLAY;

/// A [`Scheduler`] that leaves each decision to a server of `scheduler.proto`. A decision fails if the server does
/// not answer, or makes an impossible grant.
pub struct RemoteScheduler {
    address: Address,
    client: SchedulerServiceClient<Channel>,
    runtime: Runtime,
    /// For what the jobs' tasks will take.
    world: World,
    queues: Queues,
    offers: Offers,
    /// Since when it has only answered `offer_again` while no task ran, and how often.
    idle_offers: Option<(Time, u64)>,
}

impl RemoteScheduler {
    /// What a run folder calls it.
    pub const NAME: &str = "remote";

    /// It blocks, so call it outside any runtime.
    pub fn connect(address: Address, scenario: &Scenario) -> Result<RemoteScheduler, Error> {
        let absent = |cause: &(dyn std::error::Error + 'static)| {
            Error::Refused(format!("no scheduler answers at {address} ({}); start it first", root_cause(cause)))
        };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| absent(&error))?;
        let channel = runtime.block_on(address.endpoint(DEADLINE).connect()).map_err(|error| absent(&error))?;

        Ok(RemoteScheduler {
            address,
            client: SchedulerServiceClient::new(channel),
            runtime,
            world: World::new(scenario.clone(), false),
            queues: Queues::new(&scenario.cluster_settings()),
            offers: Offers::new(&scenario.nodes),
            idle_offers: None,
        })
    }

    fn task_times(&self, key: JobKey) -> Option<Vec<(i32, Millis)>> {
        let spec = self.world.scenario().jobs.get(key.0 as usize)?;
        Some(self.world.prepare(key, spec.clone()).ok()?.task_times())
    }

    fn grant(&mut self, ledger: &mut Ledger, node: NodeId, grant: &api::Grant) -> Result<(), String> {
        let (name, key) = (
            quoted(&grant.application_id),
            SchedulerRequestKey { priority: grant.priority, request_id: grant.request_id },
        );
        let app =
            ClusterStamp::parse_app(&grant.application_id).filter(|&(stamp, _)| stamp == STAMP).map(|(_, app)| app);
        let app = app.filter(|&app| self.offers.is_candidate(ledger, app, node));
        let app = app.ok_or_else(|| format!("granted a container to {name}, which wants none there"))?;
        let mut closest_first = [Locality::NodeLocal, Locality::RackLocal, Locality::OffSwitch].into_iter();
        let Some((locality, size)) = closest_first.find_map(|it| Some((it, ledger.wanted(app, key, node, it)?))) else {
            return Err(format!(
                "granted {name} priority {} and request id {}, which it does not want",
                key.priority, key.request_id
            ));
        };
        let free = ledger.node(node).free.memory_mb();
        if size.memory_mb() > free {
            return Err(format!("granted {name} {} MB where {free} MB were free", size.memory_mb()));
        }
        ledger.grant(app, key, node, locality, size);
        self.asks_changed(ledger, app, false);
        Ok(())
    }

    fn decide(&mut self, ledger: &mut Ledger, node: NodeId) -> Result<Change, String> {
        let Some(offer) = self.offers.next(ledger, node) else { return Ok(Change::None) };
        let decision = self.runtime.block_on(self.client.schedule(offer));
        let decision = decision.map_err(|status| format!("did not answer: {}", root_cause(&status)))?.into_inner();
        if decision.changes_only {
            self.offers.tell_only_changes();
        }
        decision.grants.iter().try_for_each(|grant| self.grant(ledger, node, grant))?;
        if !decision.grants.is_empty() {
            self.idle_offers = None;
        } else if decision.offer_again {
            self.count_idle_offer(ledger)?;
        }
        Ok((decision.offer_again || !decision.grants.is_empty()).into())
    }

    fn count_idle_offer(&mut self, ledger: &Ledger) -> Result<(), String> {
        let runs_tasks = |app: &App| app.live_containers > u32::from(app.master.is_some());
        if ledger.apps().iter().any(|(_, app)| runs_tasks(app)) {
            self.idle_offers = None;
            return Ok(());
        }
        let (since, offers) = self.idle_offers.get_or_insert((ledger.now(), 0));
        *offers += 1;
        let waited = ledger.now() - *since;
        let allowed = if *offers < MAX_IDLE_OFFERS { MAX_IDLE_TIME } else { MIN_IDLE_TIME };
        if waited < allowed {
            return Ok(());
        }
        Err(format!(
            "has answered offer_again {offers} times since {} ms and granted nothing, though no task runs that could \
             change its answer; grant a container, or leave offer_again unset",
            since.0
        ))
    }
}

impl Scheduler for RemoteScheduler {
    fn name(&self) -> &str {
        RemoteScheduler::NAME
    }

    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        Ok(Placement::new(self.queues.leaf(ledger, &submission.queue)))
    }

    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change {
        if !self.offers.has_demand() || !ledger.has_room(node) {
            return Change::None;
        }
        self.decide(ledger, node).unwrap_or_else(|problem| {
            let (address, name, now) = (&self.address, &ledger.node(node).name, ledger.now().0);
            Change::Failed(format!("offered {name} at {now} ms, the scheduler at {address} {problem}"))
        })
    }

    fn headroom(&mut self, ledger: &Ledger, _: AppId) -> Resource {
        (ledger.cluster_total() - ledger.queue(QueueId::ROOT).total.allocated).max_each(Resource::ZERO)
    }

    fn admit(&mut self, _: &mut Ledger, app: AppId, submission: &Submission, _: &Placement) -> Result<(), String> {
        let task_ms = submission.job.and_then(|key| self.task_times(key));
        self.offers.add(app, submission, task_ms.unwrap_or_default());
        Ok(())
    }

    fn attempt_added(&mut self, ledger: &mut Ledger, app: AppId) {
        ledger.activate(app);
    }

    fn app_removed(&mut self, _: &mut Ledger, app: AppId) {
        self.offers.remove(app);
    }

    fn asks_changed(&mut self, ledger: &mut Ledger, app: AppId, _: bool) {
        self.offers.set_demand(app, ledger.app(app).asks.has_demand());
        if !self.offers.has_demand() {
            self.idle_offers = None;
        }
    }

    fn container_released(&mut self, _: &mut Ledger, _: NodeId, container: &RmContainer) {
        self.offers.note_change(container.id.app());
    }
}
