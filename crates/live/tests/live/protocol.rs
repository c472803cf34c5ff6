//! The services as an outside program sees them.

use tonic::transport::Channel;
use tonic::{Code, Status};
use yarnsim_live::api::client_service_client::ClientServiceClient;
use yarnsim_live::api::container_service_client::ContainerServiceClient;
use yarnsim_live::api::job_event::Kind as Event;
use yarnsim_live::api::job_report::State;
use yarnsim_live::api::master_service_client::MasterServiceClient;
use yarnsim_live::{Client, Cluster, Options, api, limits};
use yarnsim_model::Recording;

use crate::support::{max_speed, paused, scenario, start, wait_for};

const ONE_NODE: &str = "nodes = [{ count = 1 }]\n";

async fn connect(address: impl std::fmt::Display) -> Channel {
    Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap()
}

async fn raw(cluster: &Cluster<Recording>) -> ClientServiceClient<Channel> {
    ClientServiceClient::new(connect(cluster.address()).await)
}

fn request(work: api::job::Work) -> api::SubmitJobRequest {
    api::SubmitJobRequest { job: Some(api::Job { work: Some(work), ..Default::default() }), ..Default::default() }
}

fn maps(count: u32, time: &str) -> api::SubmitJobRequest {
    let work = api::MapReduceWork { maps: Some(count), map_time: time.into(), ..Default::default() };
    request(api::job::Work::MapReduce(work))
}

fn id(job_id: &str) -> api::JobId {
    api::JobId { job_id: job_id.into() }
}

#[track_caller]
fn assert_refused<T>(answer: Result<T, Status>, code: Code, cause: &str) {
    let status = answer.err().expect("a refusal");
    assert!(status.code() == code && status.message().contains(cause), "{status}");
}

#[tokio::test]
async fn a_repeated_submission_has_no_second_effect() {
    let (cluster, client) = start(scenario(ONE_NODE), paused()).await;
    let mut raw = raw(&cluster).await;
    let mut ids = Vec::new();
    for request_id in ["a", "a", "b", "", ""] {
        let request = api::SubmitJobRequest { request_id: request_id.into(), ..maps(1, "") };
        ids.push(raw.submit_job(request).await.unwrap().into_inner().job_id.pop().unwrap());
    }
    assert_eq!(ids, ['1', '1', '2', '3', '4']);
    assert_eq!(client.jobs(true).await.unwrap().len(), 4);
}

#[tokio::test]
async fn what_is_wrong_or_too_large_gets_its_status() {
    let (cluster, client) = start(scenario(ONE_NODE), paused()).await;
    let mut raw = raw(&cluster).await;
    let changed = |change: &dyn Fn(&mut api::Job)| {
        let mut request = maps(1, "");
        change(request.job.as_mut().unwrap());
        request
    };
    let cases = [
        (api::SubmitJobRequest::default(), Code::InvalidArgument, "needs its work"),
        (maps(1, "10"), Code::InvalidArgument, "map_time = \"10\": a duration needs a unit"),
        (maps(limits::TASKS as u32, ""), Code::InvalidArgument, "500001 tasks"),
        (changed(&|job| job.name = "n".repeat(5000)), Code::InvalidArgument, "name has 5000 bytes"),
        (changed(&|job| job.name = "n".repeat(limits::MESSAGE_BYTES)), Code::OutOfRange, "too large"),
        (
            changed(&|job| job.hadoop = [("mapreduce.map.memory.mb".into(), "2g".into())].into()),
            Code::InvalidArgument,
            "2g",
        ),
    ];
    for (request, code, cause) in cases {
        assert_refused(raw.submit_job(request).await, code, cause);
    }
    let stamp = client.cluster().await.unwrap().stamp;
    assert_refused(raw.get_job(id("wordcount")).await, Code::InvalidArgument, "is not an id");
    assert_refused(raw.get_job(id(&format!("job_{stamp}_0001"))).await, Code::NotFound, "there is no job 1");
    assert_refused(raw.watch_job(id("job_1_0001")).await, Code::NotFound, "has restarted");
    assert!(client.set_speed(f64::NAN).await.is_err());
}

#[tokio::test]
async fn unfinished_jobs_have_a_limit() {
    let text = format!("{ONE_NODE}scheduler = \"fifo\"\njobs = [{{ count = {}, maps = 1 }}]", limits::UNFINISHED_JOBS);
    let (cluster, client) = start(scenario(&text), Options { with_nodes: false, ..paused() }).await;
    wait_for(&client, 1, |cluster| cluster.unfinished_jobs > 0).await;
    assert_refused(raw(&cluster).await.submit_job(maps(1, "")).await, Code::ResourceExhausted, "20000 unfinished jobs");
}

#[tokio::test]
async fn only_the_latest_of_the_jobs_that_have_ended_are_kept() {
    let text = "hadoop = { \"yarn.resourcemanager.max-completed-applications\" = 2 }\njobs = [{ count = 4, every = \"30s\", maps = 1 }]";
    let (cluster, client) = start(scenario(&format!("{ONE_NODE}{text}")), max_speed()).await;
    wait_for(&client, 600_000, |cluster| cluster.ended_jobs == 4).await;
    let names: Vec<String> = client.jobs(true).await.unwrap().into_iter().map(|job| job.name).collect();
    assert_eq!(names, ["job-3", "job-4"]);
    assert!(client.job("1").await.unwrap_err().to_string().contains("ended too long ago"));
    assert_eq!(cluster.stop().await.jobs.len(), 4);
}

#[tokio::test]
async fn a_job_tells_its_story_even_to_a_reader_that_is_late_or_stuck() {
    let text = "jobs = [{ name = \"j\", maps = 9, map_time = \"60s\" }]\nfaults = [{ at = \"20s\", kind = \"kill-am\", job = \"j\" }]";
    let (cluster, client) = start(scenario(&format!("{ONE_NODE}{text}")), paused()).await;
    wait_for(&client, 1, |cluster| cluster.unfinished_jobs == 1).await;
    let job = client.job("1").await.unwrap().job_id;
    let _never_read = raw(&cluster).await.watch_job(id(&job)).await.unwrap();
    client.set_speed(1e6).await.unwrap();
    let (launched, registered) = (Event::MasterLaunched, Event::MasterRegistered);
    let expected = [Event::Submitted, launched, registered, Event::MasterFailed, launched, registered, Event::Ended];
    for is_late in [false, true] {
        let mut events = Vec::new();
        let ended = client.watch(&job, |event| events.push(event.kind())).await.unwrap();
        assert_eq!(events.contains(&Event::Progress), !is_late);
        events.retain(|&event| event != Event::Progress);
        assert_eq!((events, ended.state()), (expected.to_vec(), State::Succeeded));
    }
}

#[tokio::test]
async fn a_running_job_has_five_per_cent_for_its_setup_and_ninety_for_its_tasks() {
    let text = "jobs = [{ maps = 9, reduces = 0, map_time = \"60s\" }]";
    let (_cluster, client) = start(scenario(&format!("{ONE_NODE}{text}")), paused()).await;
    wait_for(&client, 1, |cluster| cluster.unfinished_jobs == 1).await;
    let job = client.job("1").await.unwrap().job_id;
    client.set_speed(1e6).await.unwrap();
    let mut seen = Vec::new();
    client.watch(&job, |event| seen.extend(event.job.as_ref().and_then(|job| job.progress))).await.unwrap();
    seen.retain(|progress| progress.map > 0.0 && progress.map < 1.0);
    assert!(!seen.is_empty() && seen.iter().all(|progress| progress.overall == 0.05 + 0.9 * progress.map), "{seen:?}");
}

#[tokio::test]
async fn a_played_workload_keeps_its_times_at_any_speed() {
    let (cluster, client) = start(scenario(ONE_NODE), max_speed()).await;
    let jobs = scenario("jobs = [{ count = 5, submit = \"60s\", every = \"1234ms\", maps = 1 }]").jobs;
    client.play(jobs, |_| true).await.unwrap();
    let mut times: Vec<u64> = cluster.stop().await.jobs.iter().map(|job| job.app.submit.0).collect();
    times.sort_unstable();
    assert_eq!(times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(), [1234; 4]);
}

#[tokio::test]
async fn a_burst_in_a_workload_arrives_at_one_instant() {
    let (_cluster, client) = start(scenario(ONE_NODE), paused()).await;
    let burst = scenario("jobs = [{ maps = 1 }, { count = 300, submit = \"30s\", maps = 1 }]").jobs;
    let (started, mut times) = (tokio::sync::Notify::new(), Vec::new());
    let see = |event: api::JobEvent| {
        started.notify_one();
        times.extend((event.kind() == Event::Submitted).then_some(event.time_ms));
        times.len() <= 300
    };
    let race = async {
        started.notified().await;
        client.set_speed(limits::SPEED).await
    };
    tokio::try_join!(client.play(burst, see), race).unwrap();
    assert_eq!(times[1..], [30_000; 300]);
}

#[tokio::test]
async fn an_outside_master_may_repeat_its_calls() {
    let text = format!("{ONE_NODE}hadoop = {{ \"yarn.am.liveness-monitor.expiry-interval-ms\" = 1000000000 }}");
    let (cluster, client) = start(scenario(&text), Options { speed: 200.0, ..max_speed() }).await;
    let job = raw(&cluster).await.submit_job(request(api::job::Work::Unmanaged(api::UnmanagedWork {}))).await.unwrap();
    let (attempt_id, mut rm) =
        (job.into_inner().attempt_id, MasterServiceClient::new(connect(cluster.address()).await));
    let mut call = api::AllocateRequest { attempt_id: attempt_id.clone(), ..Default::default() };
    assert_refused(rm.allocate(call.clone()).await, Code::FailedPrecondition, "not registered");
    rm.register_master(api::RegisterMasterRequest { attempt_id: attempt_id.clone(), sent_ms: None }).await.unwrap();

    let ask = api::Ask { size: Some(yarnsim_model::Resource::new(1500, 1).into()), count: 2, ..Default::default() };
    let nowhere = api::AllocateRequest { asks: vec![api::Ask { place: "mars".into(), ..ask.clone() }], ..call.clone() };
    assert_refused(rm.allocate(nowhere).await, Code::InvalidArgument, "no node or rack \"mars\"");
    let keys = (0..=limits::ASK_KEYS as i32).map(|request_id| api::Ask { request_id, ..ask.clone() }).collect();
    assert_refused(
        rm.allocate(api::AllocateRequest { asks: keys, ..call.clone() }).await,
        Code::ResourceExhausted,
        "10000",
    );

    call.asks = vec![ask];
    let (mut granted, mut exits) = (0, Vec::new());
    while exits.len() < 2 {
        let response = rm.allocate(call.clone()).await.unwrap().into_inner();
        let again = rm.allocate(call.clone()).await.unwrap().into_inner();
        assert_eq!(api::AllocateResponse { clock: response.clock, ..again }, response);
        (call.response_id, call.asks) = (response.response_id, Vec::new());
        exits.extend(response.completed.iter().map(|status| status.exit_status));
        for container in response.granted {
            granted += 1;
            assert_eq!(container.size.unwrap().memory_mb, 2048);
            let exit = Some(api::container_command::Exit::AfterMs(3000));
            let start = api::ContainerCommand {
                container_id: container.container_id,
                node: container.node,
                exit,
                exit_status: 7,
                sequence: 0,
            };
            let mut node = ContainerServiceClient::new(connect(container.address).await);
            node.start_containers(api::ContainerCommands { commands: vec![start; 2], sent_ms: None }).await.unwrap();
        }
    }
    assert_eq!((granted, exits), (2, vec![7, 7]));
    call.response_id += 5;
    assert_refused(rm.allocate(call).await, Code::Aborted, "invalid response id");
    let status = api::finish_master_request::Status::Succeeded.into();
    rm.finish_master(api::FinishMasterRequest { attempt_id, status, ..Default::default() }).await.unwrap();
    assert_eq!(client.job("1").await.unwrap().state(), State::Succeeded);
    assert_eq!(cluster.stop().await.jobs[0].app.usage.containers, 2);
}

#[tokio::test]
async fn a_cluster_with_a_token_wants_it_on_every_listener() {
    let options = Options { token: Some("0123456789abcdef".parse().unwrap()), ..max_speed() };
    let (cluster, client) = start(scenario(&format!("{ONE_NODE}jobs = [{{ maps = 2 }}]")), options).await;
    wait_for(&client, 600_000, |cluster| cluster.ended_jobs == 1).await;
    assert_eq!(client.job("1").await.unwrap().state(), State::Succeeded);
    for token in [None, Some("fedcba9876543210".parse().unwrap())] {
        let refusal = Client::connect(cluster.address().into(), token.as_ref()).await.err().unwrap();
        assert!(refusal.to_string().contains("wants its shared token"));
    }
    let mut node = ContainerServiceClient::new(connect(&client.nodes().await.unwrap()[0].address).await);
    assert_refused(node.stop_containers(api::ContainerCommands::default()).await, Code::Unauthenticated, "token");
}
