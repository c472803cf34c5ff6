//! Generated inputs of any size, a file or a folder for each reader.

/// Files by their paths.
pub type Files = Vec<(String, String)>;

pub struct Input {
    pub name: &'static str,
    /// How many of `things` it has at a tenth of its full size.
    pub tenth: usize,
    pub things: &'static str,
    pub files: fn(usize) -> Files,
    /// The arguments of the command that reads the files.
    pub command: &'static str,
}

const fn input(
    name: &'static str,
    (tenth, things): (usize, &'static str),
    files: fn(usize) -> Files,
    command: &'static str,
) -> Input {
    Input { name, tenth, things, files, command }
}

pub const READERS: [Input; 21] = [
    input("swim", (50_000, "jobs"), swim, "inspect in"),
    input("csv", (20_000, "jobs"), csv, "inspect in"),
    input("sls", (5_000, "jobs"), sls, "inspect in"),
    input("synth", (10_000, "jobs"), synth, "inspect in"),
    input("rumen", (1_000, "jobs"), rumen, "inspect in"),
    input("apps", (10_000, "jobs"), apps, "inspect in"),
    input("histories", (500, "jobs"), histories, "inspect in"),
    input("one history", (20_000, "maps"), |maps| one("in", history(1, maps)), "inspect in"),
    input("generator", (50_000, "jobs"), generator, "inspect in.toml"),
    input("[[jobs]]", (10_000, "jobs"), scenario_jobs, "inspect in.toml"),
    input("[[jobs]], run", (5_000, "jobs"), scenario_jobs, "run in.toml --nodes 500"),
    input("[[workloads]]", (300, "tables"), scenario_workloads, "inspect in.toml"),
    input("[[faults]]", (5_000, "faults"), faults, "inspect in.toml"),
    input("map_queue", (500, "queues"), renamed_queues, "run in.toml"),
    input("capacity xml", (500, "queues"), |queues| capacity(queues, "capacity"), "run --conf in --workload jobs.csv"),
    input("misspelt xml", (500, "queues"), |queues| capacity(queues, "capcity"), "inspect jobs.csv --conf in"),
    input("allocations", (500, "queues"), allocations, "run --conf in --workload jobs.csv"),
    input("topology table", (10_000, "nodes"), topology_table, "run --topology in"),
    input("topology json", (10_000, "nodes"), topology_json, "run --topology in"),
    input("validate", (50, "jobs"), histories, "validate in --nodes 3000"),
    input("sweep", (20, "queues"), |queues| capacity(queues, "capacity"), SWEEP),
];

const SWEEP: &str = "sweep --conf in --workload jobs.csv --vary nodes=20,30,40,50 --threads 1";

/// A scenario of small jobs in 1,000 queues, from 1,000 users.
pub fn crowd(jobs: usize) -> String {
    let names = |stem: &str| each(1000, |n| format!("'{stem}{n}',"));
    format!(
        "nodes = [{{ count = 500 }}]\n[[workloads]]\nevery = '200ms'\ncount = {jobs}\nqueues = [{}]\nusers = [{}]\n\
         classes = [{{ maps = 'uniform(1, 3)', map_time = 'lognormal(20s, 10s)' }}]\n",
        names("q"),
        names("u")
    )
}

pub fn groups() -> String {
    each(100, |group| format!("[g{group}]\nusers = [{}]\n", each(10, |user| format!("'u{}',", 10 * group + user))))
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn list(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(",")
}

fn one(path: &str, text: String) -> Files {
    vec![(path.to_owned(), text)]
}

/// From 1 to `most`, in no evident order.
fn scattered(n: usize, most: usize) -> usize {
    n.wrapping_mul(2_654_435_761) / 7 % most + 1
}

const EPOCH_MS: usize = 1_700_000_000_000;

fn swim(jobs: usize) -> Files {
    let bytes = |n| scattered(n, 1 << 30);
    one("in", each(jobs, |n| format!("job{n}\t{n}\t1\t{}\t{}\t{}\n", bytes(n), bytes(n + 1), bytes(n + 2))))
}

fn csv(jobs: usize) -> Files {
    let row = |n| {
        let (user, queue, maps, memory) = (n % 1000, n % 997, scattered(n, 20), 1024 * scattered(n, 4));
        format!("etl {n},{n},u{user},q{queue},{maps},1,{}MiB,\"uniform(5s, 9s)\",{memory}\n", scattered(n, 4000))
    };
    one(
        "in",
        format!("name,submit (s),user,queue,maps,reduces,input,map_time,mapreduce.map.memory.mb\n{}", each(jobs, row)),
    )
}

fn sls(jobs: usize) -> Files {
    let task = |n| {
        let (host, end) = (scattered(n, 1000), 1000 + scattered(n, 60_000));
        format!(
            r#"{{"container.host": "/rack{}/node{host}", "container.start.ms": 1000, "container.end.ms": {end},
               "container.priority": 20, "container.type": "map"}}"#,
            host / 40
        )
    };
    let job = |n| {
        let (queue, user, tasks) = (n % 997, n % 1000, list(10, |place| task(10 * n + place)));
        format!(
            r#"{{"am.type": "mapreduce", "job.start.ms": {}, "job.queue.name": "q{queue}", "job.id": "job_{n}",
               "job.user": "u{user}", "job.tasks": [{tasks}]}}
            "#,
            1000 * n
        )
    };
    one("in", each(jobs, job))
}

fn synth(jobs: usize) -> Files {
    let class = r#"{"class_name": "c", "mtasks_avg": 20, "mtasks_stddev": 5, "rtasks_avg": 2, "mtime_avg": 8000,
                    "rtime_avg": 5000, "map_max_memory_avg": 1024, "reduce_max_memory_avg": 2048}"#;
    let times = r#"[{"time": 0, "weight": 1}, {"time": 86400, "weight": 0}]"#;
    let source = |n| format!(r#"{{"queue_name": "q{n}", "time_distribution": {times}, "job_classes": [{class}]}}"#);
    one("in", format!(r#"{{"num_nodes": 1000, "num_jobs": {jobs}, "workloads": [{}]}}"#, list(100, source)))
}

pub fn rumen(jobs: usize) -> Files {
    let job = |n| {
        let submit = EPOCH_MS + 1000 * n;
        let task = |place| {
            let (host, finish) = (scattered(n + place, 1000), submit + 9000 + scattered(n + place, 60_000));
            let location = format!(r#"{{"layers": ["r{}", "w{host}\\.example"]}}"#, host / 40);
            format!(
                r#"{{"taskStatus": "SUCCESS", "preferredLocations": [{location}, {location}, {location}], "attempts": [
                   {{"result": "SUCCESS", "location": {location}, "startTime": {}, "finishTime": {finish},
                     "hdfsBytesRead": 134217728, "hdfsBytesWritten": -1, "fileBytesWritten": 5000, "mapInputRecords": 9,
                     "resourceUsageMetrics": {{"cumulativeCpuUsage": 800, "physicalMemoryUsage": 300000000}}}}]}}"#,
                submit + 5000
            )
        };
        format!(
            r#"{{"jobID": "job_{EPOCH_MS}_{n}", "user": "u{}", "queue": "q{}", "outcome": "SUCCESS",
               "submitTime": {submit}, "finishTime": {}, "totalMaps": 10, "totalReduces": 0, "jobMapMB": {},
               "jobProperties": {{{}}}, "mapTasks": [{}], "reduceTasks": []}}
            "#,
            n % 1000,
            n % 997,
            submit + 70_000,
            1024 * scattered(n, 4),
            list(100, |key| format!(r#""mapreduce.other.key{key}": "{n}""#)),
            list(10, task)
        )
    };
    one("in", each(jobs, job))
}

fn apps(jobs: usize) -> Files {
    let app = |n| {
        let (start, seconds) = (EPOCH_MS + 1000 * n, 10 + scattered(n, 600));
        format!(
            r#"{{"id": "application_{EPOCH_MS}_{n}", "user": "u{}", "name": "query {n}", "queue": "q{}",
               "state": "FINISHED", "finalStatus": "SUCCEEDED", "applicationType": "SPARK", "startedTime": {start},
               "launchTime": {start}, "finishedTime": {}, "amHostHttpAddress": "w{}.example:8042",
               "memorySeconds": {}, "vcoreSeconds": {}}}"#,
            n % 1000,
            n % 997,
            start + 1000 * seconds,
            scattered(n, 1000),
            20_000 * seconds,
            9 * seconds
        )
    };
    one("in", format!(r#"{{"apps": {{"app": [{}]}}}}"#, list(jobs, app)))
}

fn histories(jobs: usize) -> Files {
    let conf = configuration(each(300, |key| property(&format!("mapreduce.other.key{key}"), "1")));
    let files = |n| {
        let stem = format!("in/{}/job_{EPOCH_MS}_{n}", n / 1000);
        [(format!("{stem}.jhist"), history(n, 10)), (format!("{stem}_conf.xml"), conf.clone())]
    };
    (0..jobs).flat_map(files).collect()
}

fn history(n: usize, maps: usize) -> String {
    let (id, submit) = (format!("{EPOCH_MS}_{n}"), EPOCH_MS + 1000 * n);
    let event = |kind: &str, fields: String| format!("{{\"type\":\"{kind}\",\"event\":{{\"Event\":{{{fields}}}}}}}\n");
    let map = |place| {
        let (task, host) = (format!(r#""taskid":"task_{id}_m_{place}""#), scattered(n + place, 1000));
        let attempt = format!(r#"{task},"attemptId":"attempt_{id}_m_{place}_0","hostname":"w{host}""#);
        event("TASK_STARTED", format!(r#"{task},"splitLocations":"w{host},w{},w{}""#, host + 1, host + 2))
            + &event("MAP_ATTEMPT_STARTED", format!(r#"{attempt},"startTime":{}"#, submit + 5000))
            + &event("MAP_ATTEMPT_FINISHED", format!(r#"{attempt},"finishTime":{}"#, submit + 9000 + 50 * host))
    };
    let submitted = format!(r#""jobid":"job_{id}","userName":"u{}","submitTime":{submit}"#, n % 1000);
    let events = [
        event("JOB_SUBMITTED", submitted),
        event("JOB_INITED", format!(r#""totalMaps":{maps}"#)),
        each(maps, map),
        event("JOB_FINISHED", format!(r#""finishTime":{}"#, submit + 70_000)),
    ];
    format!("Avro-Json\n{{}}\n{}", events.concat())
}

fn generator(jobs: usize) -> Files {
    one("in.toml", crowd(jobs))
}

fn scenario_jobs(jobs: usize) -> Files {
    let job = |n| {
        let (user, maps, memory) = (n % 1000, scattered(n, 3), 1024 * scattered(n, 4));
        format!(
            "[[jobs]]\nname = 'j{n}'\nsubmit = '{n}s'\nuser = 'u{user}'\nmaps = {maps}\nmap_time = '10s'\n\
             hadoop = {{ 'mapreduce.map.memory.mb' = {memory} }}\n"
        )
    };
    one("in.toml", each(jobs, job))
}

fn scenario_workloads(tables: usize) -> Files {
    let table = |n| format!("[[workloads]]\npath = 'in'\nqueues = 'q{n}'\nstart = '{n}m'\n");
    [one("in.toml", each(tables, table)), swim(20)].concat()
}

fn faults(faults: usize) -> Files {
    let fault = |n| match n % 3 {
        0 => format!("[[faults]]\nat = '{n}s'\nkind = 'kill-am'\njob = 'job-{}'\n", n + 1),
        1 => format!("[[faults]]\nat = '{n}s'\nkind = 'crash'\nnode = 'node-{}'\n", n + 1),
        _ => format!("[[faults]]\nat = '{n}s'\nkind = 'join'\nrack = 'rack-{}'\n", scattered(n, faults / 40)),
    };
    one(
        "in.toml",
        format!("nodes = [{{ count = {faults} }}]\njobs = [{{ count = {faults} }}]\n{}", each(faults, fault)),
    )
}

/// Five jobs for each queue, each from a user of its own.
fn jobs_in(queues: usize) -> Files {
    let row = |n| format!("{}s,u{n},q{},1\n", 5 * n, n % queues);
    one("jobs.csv", format!("submit,user,queue,maps\n{}", each(5 * queues, row)))
}

fn renamed_queues(queues: usize) -> Files {
    let renamings = each(queues, |n| format!("q{n} = 'team{}.q{n}'\n", n % 50));
    [one("in.toml", format!("[[workloads]]\npath = 'jobs.csv'\n[workloads.map_queue]\n{renamings}")), jobs_in(queues)]
        .concat()
}

fn property(name: &str, value: &str) -> String {
    format!("<property><name>{name}</name><value>{value}</value></property>\n")
}

fn configuration(properties: String) -> String {
    format!("<configuration>\n{properties}</configuration>")
}

/// Each queue has a maximum, under a key that ends with `spelling`.
fn capacity(queues: usize, spelling: &str) -> Files {
    let set = |key: String, value: &str| property(&format!("yarn.scheduler.capacity.root.{key}"), value);
    let leaf = |n| {
        let maximum = format!("maximum-{spelling}");
        let keys = [("capacity", "1w"), (&maximum, "50"), ("user-limit-factor", "999"), ("maximum-applications", "99")];
        keys.map(|(key, value)| set(format!("p{}.q{n}.{key}", n / 10), value)).concat()
    };
    let parent = |n| {
        let leaves = list(10, |place| format!("q{}", 10 * n + place));
        set(format!("p{n}.queues"), &leaves) + &set(format!("p{n}.capacity"), "1w")
    };
    let parents = set("queues".into(), &list(queues / 10, |n| format!("p{n}")));
    let text = configuration(parents + &each(queues / 10, parent) + &each(queues, leaf));
    [one("in/capacity-scheduler.xml", text), jobs_in(queues)].concat()
}

fn allocations(queues: usize) -> Files {
    let queue = |n| {
        format!(
            "<queue name='q{n}'><weight>{}</weight><maxResources>50%</maxResources><maxAMShare>-1</maxAMShare></queue>\n\
             <user name='u{n}'><maxRunningApps>9</maxRunningApps></user>\n",
            scattered(n, 5)
        )
    };
    [one("in", format!("<allocations>\n{}</allocations>", each(queues, queue))), jobs_in(queues)].concat()
}

fn topology_table(nodes: usize) -> Files {
    one("in", each(nodes, |n| format!("w{n}.example /r{}\n", n / 40)))
}

fn topology_json(nodes: usize) -> Files {
    let node = |n| {
        format!(
            r#"{{"rack": "/r{}", "state": "RUNNING", "nodeHostName": "w{n}.example", "usedMemoryMB": 4096,
               "availMemoryMB": 12288, "usedVirtualCores": 5, "availableVirtualCores": 3}}"#,
            n / 40
        )
    };
    one("in", format!(r#"{{"nodes": {{"node": [{}]}}}}"#, list(nodes, node)))
}
