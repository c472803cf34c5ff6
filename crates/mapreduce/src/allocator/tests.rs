use yarnsim_model::{AppAttemptId, AppId, RackId};

use super::*;
use crate::conf::tests::conf;
use crate::keys;

/// An allocator on nine hosts, three to a rack.
struct Bench {
    allocator: ContainerAllocator,
    topology: Topology,
    containers: u32,
}

fn request(task: u32) -> ContainerRequest {
    ContainerRequest { task, attempt: 0, requested: Time::ZERO, speculative: false }
}

impl Bench {
    /// A job of `maps` maps, of which those with `hosts` are waiting, and `reduces` pending reduces.
    fn new(pairs: &[(&str, &str)], maps: u32, hosts: &[&[u32]], reduces: u32) -> Bench {
        let mut topology = Topology::default();
        for host in 0..9 {
            topology.add_host(&host.to_string(), &(host / 3).to_string());
        }
        let mut allocator = ContainerAllocator::new(&conf(pairs), maps);
        for (hosts, task) in hosts.iter().zip(0..) {
            allocator.request_map(request(task), &hosts.iter().copied().map(NodeId).collect::<Vec<_>>(), &topology);
        }
        (0..reduces).for_each(|task| allocator.request_reduce(request(task)));
        Bench { allocator, topology, containers: 0 }
    }

    fn send(&mut self) -> AllocateRequest {
        let mut request = AllocateRequest::default();
        self.allocator.send(&mut request);
        request
    }

    fn rows(&mut self) -> String {
        let mut asks = self.send().asks;
        asks.sort_by_key(|ask| (ask.key, ask.place));
        let resource_name = |resource_name| match resource_name {
            ResourceName::Host(NodeId(host)) => format!("h{host}"),
            ResourceName::Rack(RackId(rack)) => format!("r{rack}"),
            ResourceName::Any => "*".to_owned(),
        };
        asks.iter()
            .map(|ask| format!("{}:{}={}", ask.key.priority, resource_name(ask.place), ask.count))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Grants containers on these hosts, and returns each assignment's host, task and pass.
    fn grant(&mut self, key: SchedulerRequestKey, hosts: &[u32]) -> Vec<(u32, u32, Locality)> {
        let container = |&host: &u32| {
            self.containers += 1;
            let id = ContainerId { attempt: AppAttemptId { app: AppId(1), number: 1 }, number: self.containers };
            let node = NodeId(host);
            Container { id, node, rack: self.topology.rack_of(node), key, size: Resource::new(1024, 1) }
        };
        let (granted, mut assignments) = (hosts.iter().map(container).collect::<Vec<_>>(), Vec::new());
        self.allocator.assign(&granted, &mut assignments);
        assignments.iter().map(|each| (hosts[each.grant], each.request.task, each.matched)).collect()
    }

    fn on_response(&mut self, headroom_mb: i64, cluster_nodes: u32) {
        let headroom = Resource::new(headroom_mb, 0);
        self.allocator.on_response(&AllocateResponse { headroom, cluster_nodes, ..Default::default() });
    }

    fn schedule_reduces(&mut self, completed_maps: u32) -> (usize, usize, usize) {
        let kills = self.allocator.schedule_reduces(Time(10_000), completed_maps);
        (self.allocator.scheduled_reduces.len(), self.allocator.pending_reduces.len(), kills)
    }

    /// With these reduces asked for, running and held back, and `maps` as (waiting, running).
    fn midway(maps: (usize, u32), scheduled: usize, assigned: u32, pending: u32) -> Bench {
        let mut bench = Bench::new(&[], 100, &vec![&[][..]; maps.0], scheduled as u32 + pending);
        bench.allocator.ramp_up(scheduled, Time::ZERO);
        (bench.allocator.kinds[Map].assigned, bench.allocator.kinds[Reduce].assigned) = (maps.1, assigned);
        bench
    }
}

#[test]
fn only_changed_rows_are_sent_and_an_assignment_lowers_all_of_its_own() {
    let mut bench = Bench::new(&[], 2, &[&[0, 3, 4], &[0, 8]], 0);
    assert_eq!(bench.rows(), "20:h0=2 20:h3=1 20:h4=1 20:h8=1 20:r0=2 20:r1=1 20:r2=1 20:*=2");
    assert_eq!(bench.allocator.heartbeat_need(0), HeartbeatNeed::Never);
    assert_eq!(bench.rows(), "");
    bench.grant(MAP_KEY, &[7]);
    assert_eq!(bench.rows(), "20:h0=1 20:h8=0 20:r0=1 20:r2=0 20:*=1");
}

#[test]
fn each_pass_covers_the_whole_batch_and_the_surplus_goes_back() {
    let mut bench = Bench::new(&[], 4, &[&[0], &[0], &[0], &[0]], 0);
    let assigned = bench.grant(MAP_KEY, &[6, 7, 1, 0, 0]);
    let (node, rack, other) = (Locality::NodeLocal, Locality::RackLocal, Locality::OffSwitch);
    assert_eq!(assigned, [(0, 0, node), (0, 1, node), (1, 2, rack), (6, 3, other)]);
    assert_eq!(bench.send().releases.iter().map(|id| id.number).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_retry_asks_for_any_host_at_a_higher_priority() {
    let mut bench = Bench::new(&[], 2, &[&[0]], 0);
    bench.send();
    bench.allocator.request_retry(Map, request(1));
    assert_eq!(bench.rows(), "5:*=1");
    assert_eq!(bench.grant(RETRY_KEY, &[0]), [(0, 1, Locality::OffSwitch)]);
    assert_eq!(bench.rows(), "5:*=0");
}

#[test]
fn the_running_limit_caps_the_demand_and_retries_take_their_share_first() {
    let mut bench = Bench::new(&[(keys::RUNNING_MAP_LIMIT.name, "2")], 5, &[&[], &[], &[], &[]], 0);
    bench.allocator.request_retry(Map, request(4));
    assert_eq!(bench.rows(), "5:*=1 20:*=1");
    assert_eq!(bench.grant(MAP_KEY, &[0, 1, 2]).len(), 2);
    bench.allocator.release(Map);
    assert_eq!(bench.rows(), "5:*=1 20:*=0");
}

#[test]
fn slowstart_once_passed_stays_passed() {
    let mut bench = Bench::new(&[(keys::SLOWSTART.name, "1.0")], 8, &[], 1);
    assert_eq!(bench.schedule_reduces(7), (0, 1, 0));
    assert_eq!([7, 8].map(|done| bench.allocator.heartbeat_need(done)), [HeartbeatNeed::Never, HeartbeatNeed::Always]);
    assert_eq!(bench.schedule_reduces(8), (1, 0, 0));
    bench.allocator.request_reduce(request(1));
    assert_eq!(bench.schedule_reduces(6), (2, 0, 0));
}

#[test]
fn ramping_down_takes_back_requests_but_kills_nothing() {
    assert_eq!(Bench::midway((69, 6), 4, 2, 4).schedule_reduces(25), (0, 8, 0));
    assert_eq!(Bench::midway((69, 6), 0, 6, 4).schedule_reduces(25), (0, 4, 0));
}

#[test]
fn with_no_map_waiting_all_reduces_are_asked_for_whatever_the_headroom() {
    assert_eq!(Bench::midway((0, 20), 0, 0, 10).schedule_reduces(80), (10, 0, 0));
}

#[test]
fn preemption_takes_back_every_reduce_request() {
    let mut bench = Bench::midway((1, 0), 2, 2, 0);
    bench.on_response(2048, 9);
    assert_eq!(bench.schedule_reduces(99), (0, 2, 1));
}

#[test]
fn three_failures_blacklist_a_host_until_a_third_of_the_cluster_is_listed() {
    let mut bench = Bench::new(&[], 1, &[&[0, 1]], 0);
    bench.send();
    (0..3).for_each(|_| bench.allocator.count_failure(NodeId(0)));
    bench.on_response(0, 4);
    let sent = bench.send();
    assert_eq!(sent.blacklist_additions, [ResourceName::Host(NodeId(0))]);
    assert_eq!(
        sent.asks.iter().map(|ask| (ask.place, ask.count)).collect::<Vec<_>>(),
        [(ResourceName::Host(NodeId(0)), 0)]
    );

    assert_eq!(bench.grant(MAP_KEY, &[0]), []);
    assert_eq!(bench.rows(), "20:r0=1 20:*=1");

    bench.on_response(0, 3);
    assert_eq!(bench.send().blacklist_removals, [ResourceName::Host(NodeId(0))]);
    assert_eq!(bench.grant(MAP_KEY, &[0]), [(0, 0, Locality::NodeLocal)]);
    bench.on_response(0, 9);
    assert_eq!(bench.send().blacklist_additions, [ResourceName::Host(NodeId(0))]);
}
