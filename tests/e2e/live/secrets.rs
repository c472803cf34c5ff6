//! A live cluster keeps and shows only what it uses of its own settings and of the jobs that it is sent.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Background;
use crate::answers::{configuration, recorded_job};
use crate::support::{Desk, Printed, assert_holds, number};

const SECRET: &str = "hunter2";

fn get(web: &str, path: &str) -> String {
    let (mut connection, mut answer) = (TcpStream::connect(web).unwrap(), String::new());
    write!(connection, "GET {path} HTTP/1.1\r\nHost: {web}\r\nConnection: close\r\n\r\n").unwrap();
    connection.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn no_secret_reaches_the_folder_or_the_pages_and_the_replay_has_the_same_heaps() {
    let desk = Desk::new();
    let site = [("fs.s3a.secret.key", SECRET), ("dfs.password", SECRET), ("mapred.child.java.opts", "-Xmx${heap}m")];
    let recorded = [("mapreduce.map.java.opts", "-Xmx3200m -Dp=hunter2 -Dq=${key}"), ("key", SECRET)];
    desk.write("site.xml", configuration(&site)).write("day.json", recorded_job(1, "SUCCESS", &recorded));
    let line = "cluster --listen 127.0.0.1:0 --web 127.0.0.1:0 --nodes 2 --speed 100 --attempts --out run";
    let mut cluster = Background::start(&desk, &format!("{line} -D yarn.scheduler.password=hunter2 --conf site.xml"));
    let rm = cluster.address();
    let web = cluster.says("Live page at http://").trim_end_matches('/').to_owned();

    let submit = |code, more: &[&str]| {
        let printed = Printed::by(desk.command(&format!("submit --rm {rm} -D token=hunter2")).args(more), code);
        printed.out + &printed.err
    };
    let mut shown = vec![
        submit(0, &["-Dheap=1600"]),
        submit(0, &["-Dmapreduce.map.java.opts=${common} -Dp=hunter2", "-Dcommon=-Xmx2400m -Dp=hunter2"]),
        submit(0, &["--workload", "day.json"]),
        submit(0, &["-Dmapreduce.map.java.opts=-Xmx4000m ${set.nowhere}"]),
    ];
    for key in ["fs.s3a.secret.key", "dfs.password", "env.HOME"] {
        shown.push(submit(2, &[&format!("-Dmapreduce.job.queuename=${{{key}}}")]));
        assert_holds(&shown[shown.len() - 1], &[key, "the cluster does not use"]);
    }
    let rest = ["apps", "scheduler", "scheduler-conf", "info"].map(|path| format!("/ws/v1/cluster/{path}"));
    for path in ["/", "/metrics", "/conf"].into_iter().chain(rest.iter().map(String::as_str)) {
        shown.push(get(&web, path));
        assert!(shown[shown.len() - 1].starts_with("HTTP/1.1 200"), "{path}");
    }
    cluster.signal("INT");
    shown.push(cluster.exits(0));

    desk.ok("run run --attempts --out replay");
    for folder in ["run", "replay"] {
        let attempts = desk.csv(&format!("{folder}/attempts.csv"));
        let maps = attempts.iter().filter(|attempt| attempt["kind"] == "map").map(|map| number(map, "memory_mb"));
        assert_eq!(Vec::from_iter(maps), [2048, 3072, 4096, 5120]);
        shown.extend(desk.files(folder).into_values());
    }
    shown.iter().for_each(|text| assert!(!text.contains(SECRET), "{text}"));
}
