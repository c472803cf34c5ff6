//! A replay whose scheduler is a gRPC server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};
use yarnsim_engine::{Ending, Options, Replay};
use yarnsim_live::api::scheduler_service_server::{SchedulerService, SchedulerServiceServer};
use yarnsim_live::{RemoteScheduler, api};
use yarnsim_model::Recording;

use crate::support::scenario;

/// Answers `offer_again` until this time, and then grants one container at a time.
struct WaitsUntil(u64);

#[tonic::async_trait]
impl SchedulerService for WaitsUntil {
    async fn schedule(&self, offer: Request<api::Offer>) -> Result<Response<api::Decision>, Status> {
        let offer = offer.into_inner();
        let (candidate, demand) = (&offer.candidates[0], &offer.candidates[0].demands[0]);
        let application_id = candidate.application_id.clone();
        let grant = api::Grant { application_id, priority: demand.priority, request_id: demand.request_id };
        let grants = if offer.now_ms < self.0 { Vec::new() } else { vec![grant] };
        Ok(Response::new(api::Decision { grants, offer_again: true, changes_only: false }))
    }
}

fn play(scheduler: impl SchedulerService, text: &str) -> (Ending, Recording) {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    runtime.spawn(Server::builder().serve_with_incoming(SchedulerServiceServer::new(scheduler), incoming));
    let (scenario, mut recording) = (scenario(text), Recording::default());
    let remote = RemoteScheduler::connect(address.into(), &scenario).unwrap();
    (Replay::with_scheduler(scenario, Options::default(), |_| remote).unwrap().run(&mut recording), recording)
}

fn replay_under(scheduler: WaitsUntil) -> Ending {
    let text = r#"
        nodes = [{ count = 1 }]
        hadoop = { "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms" = 10000 }
        jobs = [{ count = 2, every = "100d", containers = [{ time = "1s" }] }]
    "#;
    play(scheduler, text).0
}

/// Serves the oldest candidate that fits, and keeps what it knew at each offer.
#[derive(Clone, Default)]
struct Oldest {
    changes_only: bool,
    known: Arc<Mutex<BTreeMap<String, api::Candidate>>>,
    seen: Arc<Mutex<Vec<SeenOffer>>>,
}

/// How many candidates an offer had, and all that it stood for.
type SeenOffer = (usize, Vec<api::Candidate>);

impl Oldest {
    fn complete(&self, offer: &api::Offer) -> Vec<api::Candidate> {
        let mut known = self.known.lock().unwrap();
        offer.removed.iter().for_each(|id| _ = known.remove(id).unwrap());
        known.extend(offer.candidates.iter().map(|candidate| (candidate.application_id.clone(), candidate.clone())));
        let mut all = known.clone();
        offer.avoiding.iter().for_each(|id| _ = all.remove(id).unwrap());
        for near in &offer.nearby {
            let mut demands = all.get_mut(&near.application_id).unwrap().demands.iter_mut();
            let demand = demands.find(|it| (it.priority, it.request_id) == (near.priority, near.request_id)).unwrap();
            (demand.node_count, demand.rack_count) = (near.node_count, near.rack_count);
        }
        all.into_values().collect()
    }
}

#[tonic::async_trait]
impl SchedulerService for Oldest {
    async fn schedule(&self, offer: Request<api::Offer>) -> Result<Response<api::Decision>, Status> {
        let offer = offer.into_inner();
        let all = if offer.changes_only { self.complete(&offer) } else { offer.candidates.clone() };
        let memory = |size: &Option<api::Resource>| size.as_ref().unwrap().memory_mb;
        let may_start = memory(&offer.masters) < memory(&offer.cluster_total) / 4;
        let fits = |it: &&api::Candidate| {
            (may_start || !it.awaits_master) && memory(&it.demands[0].size) <= memory(&offer.free)
        };
        let grant = all.iter().find(fits).map(|candidate| api::Grant {
            application_id: candidate.application_id.clone(),
            priority: candidate.demands[0].priority,
            request_id: candidate.demands[0].request_id,
        });
        self.seen.lock().unwrap().push((offer.candidates.len(), all));
        Ok(Response::new(api::Decision {
            grants: Vec::from_iter(grant),
            offer_again: false,
            changes_only: self.changes_only,
        }))
    }
}

#[test]
fn the_changes_add_up_to_the_complete_offers_and_are_far_fewer() {
    let text = r#"
        nodes = [{ count = 4 }]
        hadoop = { "mapreduce.job.maxtaskfailures.per.tracker" = 1, "yarnsim.task.failure-rate" = 0.1 }
        jobs = [{ count = 30, input = "512MiB", reduces = 1 }, { count = 3, maps = 9, kill_after = "40s" }]
        faults = [{ at = "50s", kind = "crash", node = "node-2" }]
    "#;
    let [(whole_size, whole), (changes_size, changes)] = [false, true].map(|changes_only| {
        let scheduler = Oldest { changes_only, ..Oldest::default() };
        assert_eq!(play(scheduler.clone(), text).0, Ending::Finished);
        let (sizes, offers): (Vec<_>, Vec<_>) = scheduler.seen.lock().unwrap().drain(..).unzip();
        (sizes.iter().sum::<usize>(), offers)
    });
    assert!(whole == changes);
    assert!(whole.iter().flatten().flat_map(|candidate| &candidate.demands).any(|demand| demand.node_count > 0));
    assert!(changes_size * 10 < whole_size, "{changes_size} of {whole_size}");
}

#[test]
fn jobs_keep_their_queues_and_their_tasks_times_are_told() {
    let text = r#"
        scheduler = "fifo"
        hadoop = { "yarn.scheduler.capacity.root.queues" = "eng", "yarn.scheduler.capacity.root.eng.queues" = "etl" }
        jobs = [
            { name = "mr", queue = "etl", maps = 2, map_time = "30s", reduces = 1, reduce_time = "50s" },
            { name = "held", queue = "root.eng", containers = [{ count = 2, time = "70s" }] },
            { name = "dag", queue = "eng.etl.x", framework = "tez", stages = [{ name = "a", time = "11s" }, { reads = ["a"], time = "13s" }], hadoop = { "tez.am.container.reuse.enabled" = false } },
        ]
    "#;
    let scheduler = Oldest::default();
    let mut jobs = play(scheduler.clone(), text).1.jobs;
    jobs.sort_by_key(|job| job.key);
    assert_eq!(
        Vec::from_iter(jobs.iter().map(|job| &job.app.queue)),
        ["root.eng.etl", "root.eng.default", "root.eng.etl_x"]
    );
    let seen = scheduler.seen.lock().unwrap();
    let told = |name: &str| {
        let candidates = seen.iter().flat_map(|(_, all)| all).filter(|candidate| candidate.name == name);
        Vec::from_iter(BTreeSet::from_iter(
            candidates.flat_map(|it| &it.demands).map(|it| it.expected_ms.map(|ms| ms / 1000)),
        ))
    };
    assert_eq!(told("mr"), [None, Some(30), Some(52)], "a reduce also copies");
    assert_eq!(told("held"), [None, Some(70)]);
    assert_eq!(told("dag"), [None, Some(11), Some(13)]);
}

#[test]
fn offer_again_is_obeyed_for_an_hour_and_not_for_ever() {
    assert_eq!(replay_under(WaitsUntil(3_500_000)), Ending::Finished);
    let Ending::SchedulerFailed(failure) = replay_under(WaitsUntil(u64::MAX)) else { panic!("it did not fail") };
    assert!(failure.contains("has answered offer_again 361 times"), "{failure}");
}
