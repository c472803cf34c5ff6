//! Scenarios that each strain one part of the simulator. Each takes its size in tenths.

pub type Shape = fn(u32) -> String;

pub const ALL: &[(&str, Shape)] = &[
    ("shape-backlog-capacity", |tenths| backlog("capacity", tenths)),
    ("shape-backlog-fair", |tenths| backlog("fair", tenths)),
    ("shape-queues-capacity", |tenths| many_queues("capacity", ANY_SHARE, tenths)),
    ("shape-queues-limited", |tenths| many_queues("capacity", "1", tenths)),
    ("shape-queues-fair", |tenths| many_queues("fair", ANY_SHARE, tenths)),
    ("shape-users", many_users),
    ("shape-drf-users", many_users_under_drf),
    ("shape-preemption", preemption),
    ("shape-starvation", starving_backlog),
    ("shape-reservations", reservations),
    ("shape-labels", labels),
    ("shape-faults", faults),
    ("shape-uber", tiny_uber_jobs),
    ("shape-one-job", one_huge_job),
    ("shape-large-day", large_day),
];

/// The allocation files that the scenarios name.
pub const FILES: [(&str, &str); 2] = [
    (
        "timeout.xml",
        "<allocations><defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout></allocations>",
    ),
    ("drf.xml", "<allocations><defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy></allocations>"),
];

const CAPACITY: &str = "yarn.scheduler.capacity";
/// The `user-limit-factor` that lets a user take the whole cluster.
const ANY_SHARE: &str = "-1";
const DAY_MS: u32 = 86_400_000;

fn cluster(scheduler: &str, nodes: u32, hadoop: &str) -> String {
    format!("scheduler = '{scheduler}'\n{}[hadoop]\n{hadoop}\n", node_kind(nodes, ""))
}

fn node_kind(count: u32, more: &str) -> String {
    format!("[[nodes]]\ncount = {count}\nracks = {}\n{more}\n", count.div_ceil(40))
}

/// `count` jobs spread evenly over `span_ms`, each with a block of input per map.
fn jobs(count: u32, span_ms: u32, maps: u32, reduces: u32, more: &str) -> String {
    format!(
        "[[jobs]]\nname = 'job'\ncount = {count}\nevery = '{}ms'\nmaps = {maps}\nreduces = {reduces}\n\
         input = '{}MiB'\nmap_time = 'lognormal(40s, 10s)'\nreduce_time = 'lognormal(30s, 10s)'\n{more}\n",
        span_ms / count,
        maps * 128
    )
}

/// Queues of equal weight, with this `user-limit-factor`.
fn queues(names: &[String], user_factor: &str) -> String {
    let each = |name| {
        format!(
            "'{CAPACITY}.root.{name}.capacity' = '1w'\n'{CAPACITY}.root.{name}.user-limit-factor' = {user_factor}\n"
        )
    };
    format!("'{CAPACITY}.root.queues' = '{}'\n{}", names.join(","), names.iter().map(each).collect::<String>())
}

/// 10,000 applications wait from the first minute, and new ones arrive all day as fast as the old ones end.
fn backlog(scheduler: &str, tenths: u32) -> String {
    let limit =
        format!("'{CAPACITY}.maximum-applications' = 1000000\n'yarn.scheduler.fair.user-as-default-queue' = false");
    cluster(scheduler, 20 * tenths, &limit)
        + &jobs(1000 * tenths, 60_000, 50, 2, "")
        + &jobs(5000 * tenths, DAY_MS, 50, 2, "")
}

/// 1,000 queues with a user each, on a cluster that is nearly full.
fn many_queues(scheduler: &str, user_factor: &str, tenths: u32) -> String {
    let names: Vec<String> = (0..100 * tenths).map(|number| format!("q{number}")).collect();
    let each = |(number, name)| {
        jobs(
            20,
            14_400_000,
            100,
            2,
            &format!("queue = '{name}'\nuser = '{name}'\nsubmit = '{}ms'", number * 72_000 / tenths as usize / 10),
        )
    };
    cluster(scheduler, 100 * tenths, &queues(&names, user_factor))
        + &names.iter().enumerate().map(each).collect::<String>()
}

/// 1,000 users who share one queue fairly.
fn many_users(tenths: u32) -> String {
    let queue = format!(
        "'{CAPACITY}.root.default.minimum-user-limit-percent' = 1\n'{CAPACITY}.root.default.ordering-policy' = 'fair'\n\
         '{CAPACITY}.maximum-am-resource-percent' = 0.5"
    );
    let each =
        |number| jobs(20, 14_400_000, 100, 2, &format!("user = 'u{number}'\nsubmit = '{}ms'", number * 7200 / tenths));
    cluster("capacity", 80 * tenths, &queue) + &(0..100 * tenths).map(each).collect::<String>()
}

/// 1,000 users with a Fair queue each, whose maps are large enough to reserve the nodes of a nearly full cluster.
fn many_users_under_drf(tenths: u32) -> String {
    let large = "hadoop = { 'mapreduce.map.memory.mb' = 2048, 'mapreduce.map.cpu.vcores' = 2 }";
    let each = |number| {
        jobs(10, 7_200_000, 100, 2, &format!("user = 'u{number}'\nsubmit = '{}ms'\n{large}", number * 7200 / tenths))
    };
    format!(
        "conf = ['drf.xml']\n{}{}",
        cluster("fair", 170 * tenths, ""),
        (0..100 * tenths).map(each).collect::<String>()
    )
}

/// One queue keeps the cluster full, and another takes its half back every few minutes.
fn preemption(tenths: u32) -> String {
    let hadoop = queues(&["batch", "prod"].map(String::from), ANY_SHARE)
        + "'yarn.resourcemanager.scheduler.monitor.enable' = true";
    cluster("capacity", 100 * tenths, &hadoop)
        + &jobs(100 * tenths, 7_200_000, 1200, 10, "queue = 'batch'")
        + &jobs(24, 7_200_000, 1000 * tenths, 10, "queue = 'prod'")
}

/// Under Fair, 10,000 applications starve in one queue for hours, and another queue preempts every few minutes.
fn starving_backlog(tenths: u32) -> String {
    let span_ms = DAY_MS / 5;
    format!("conf = ['timeout.xml']\n{}", cluster("fair", 20 * tenths, "'yarn.scheduler.fair.preemption' = true"))
        + &jobs(1000 * tenths, 60_000, 50, 2, "queue = 'batch'")
        + &jobs(1000 * tenths, span_ms, 50, 2, "queue = 'batch'")
        + &jobs(24, span_ms, 200 * tenths, 2, "queue = 'prod'")
}

/// Large containers compete with small ones for a full cluster.
fn reservations(tenths: u32) -> String {
    cluster("capacity", 100 * tenths, &queues(&["large", "small"].map(String::from), ANY_SHARE))
        + &jobs(100 * tenths, 7_200_000, 1000, 5, "queue = 'small'")
        + &jobs(100 * tenths, 7_200_000, 150, 0, "queue = 'large'\nhadoop = { 'mapreduce.map.memory.mb' = 5120 }")
}

/// A third of the nodes are kept for one label, and a third have a label that others may borrow.
fn labels(tenths: u32) -> String {
    let shares = ["root", "root.default"].iter().flat_map(|queue| {
        ["gpu", "spot"].map(|label| format!("'{CAPACITY}.{queue}.accessible-node-labels.{label}.capacity' = 100\n"))
    });
    let labelled = |label| {
        jobs(
            100 * tenths,
            7_200_000,
            400,
            5,
            &format!("hadoop = {{ 'mapreduce.job.node-label-expression' = '{label}' }}"),
        )
    };
    cluster("capacity", 40 * tenths, &format!("'yarn.node-labels.enabled' = true\n{}", shares.collect::<String>()))
        + &node_kind(40 * tenths, "label = 'gpu'")
        + &node_kind(40 * tenths, "label = 'spot'\nexclusive = false")
        + &labelled("gpu")
        + &labelled("spot")
        + &jobs(100 * tenths, 7_200_000, 600, 5, "")
}

/// Each node crashes every four hours, and one attempt in ten goes wrong.
fn faults(tenths: u32) -> String {
    let rates = "'yarnsim.node.mean-uptime-ms' = 14400000\n'yarnsim.task.failure-rate' = 0.05\n\
                 'yarnsim.task.straggler-rate' = 0.05\n'yarnsim.task.hang-rate' = 0.002";
    cluster("capacity", 200 * tenths, rates) + &jobs(500 * tenths, 28_800_000, 400, 10, "")
}

fn tiny_uber_jobs(tenths: u32) -> String {
    cluster("capacity", 300 * tenths, "'mapreduce.job.ubertask.enable' = true")
        + &jobs(100_000 * tenths, DAY_MS, 1, 1, "")
}

fn one_huge_job(tenths: u32) -> String {
    cluster("capacity", 300 * tenths, "") + &jobs(1, 0, 100_000 * tenths, 500 * tenths, "")
}

/// A day of 100 million containers on 20,000 nodes.
fn large_day(tenths: u32) -> String {
    cluster("capacity", 2000 * tenths, "")
        + &jobs(500 * tenths, DAY_MS, 15_000, 100, "")
        + &jobs(25_000 * tenths, DAY_MS, 100, 2, "")
}
