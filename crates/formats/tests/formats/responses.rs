//! Applications and nodes as a ResourceManager answers or logs them.

use crate::*;

const APP: &str = r#"{"id": "application_1709280000000_0007", "user": "ana", "name": "daily, late", "queue": "default",
    "state": "FINISHED", "finalStatus": "SUCCEEDED", "startedTime": 1709285400100, "finishedTime": 1709285500100,
    "amHostHttpAddress": "node-1:8042", "memorySeconds": 921600, "vcoreSeconds": 300}"#;
const OTHER_LINE: &str =
    "2024-03-01 09:00:00,000 INFO org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger: USER=ana\n";

#[test]
fn an_application_reads_alike_in_every_form() {
    let listed = load_trace(format!(r#"{{"apps": {{"app": [{APP}]}}}}"#), "").scenario.jobs;
    assert_eq!((listed.len(), listed[0].actual.as_ref().unwrap().finish), (1, Some(100_000)));
    let (xml, summary) = (sample("apps/apps.xml"), sample("app_summary/rm-appsummary.log"));
    for form in [
        format!(r#"{{"app": {APP}}}"#),
        format!(r#"{{"apps": {{"app": {APP}}}}}"#),
        xml.replace("<apps>", "").replace("</apps>", ""),
        xml,
        // Far into a log, and again after a restart.
        format!("{}{summary}\tat a.Stack.trace\n{summary}", OTHER_LINE.repeat(1000)),
        summary,
    ] {
        assert_eq!(load_trace(&form, "").scenario.jobs, listed, "{form:.200}");
    }
}

#[test]
fn a_log_without_a_whole_summary_says_where_those_are() {
    assert_has(&trace_refusal(OTHER_LINE), "rm-appsummary.log");
    let summary = sample("app_summary/rm-appsummary.log");
    let cut = summary.replace("_0007", "_0008").split("600,vcoreSeconds").next().unwrap().to_owned();
    let loaded = load_trace(summary + &cut, "");
    assert_eq!(loaded.scenario.jobs.len(), 1);
    assert_noticed(&loaded, "line 2: the file breaks off in it");
}

#[test]
fn an_impossible_application_is_counted_and_the_others_run() {
    let backwards = APP.replace("_0007", "_0008").replace("1709285500100", "1709285300100");
    let loaded = load_trace(format!(r#"{{"apps": {{"app": [{backwards}, {APP}]}}}}"#), "");
    assert_eq!(loaded.scenario.jobs.len(), 1);
    assert_noticed(&loaded, "left out: 1; the first is application_1709280000000_0008: its finishedTime is before");
    assert_has(&trace_refusal(format!(r#"{{"app": {backwards}}}"#)), "its finishedTime is before its startedTime");
}

#[test]
fn a_node_has_what_it_uses_and_what_is_free_or_a_notice() {
    let load_node = |content: &str| {
        let files = Files::new();
        files.write("node", content);
        files.load("topology = 'node'")
    };
    for content in [
        r#"{"node": {"nodeHostName": "w", "usedMemoryMB": 6144, "availMemoryMB": 10240}}"#,
        r#"{"node": {"nodeHostName": "w", "usedMemoryMB": null, "availMemoryMB": 16384, "numContainers": 0}}"#,
        r#"{"nodes": {"node": {"id": "w:1", "usedMemoryMB": null, "availMemoryMB": 1, "totalResource": {"memory": 16384}}}}"#,
        "<nodes><node><id>w:1</id><usedMemoryMB>6144</usedMemoryMB><availMemoryMB>10240</availMemoryMB></node></nodes>",
    ] {
        let loaded = load_node(content);
        assert_eq!((loaded.scenario.nodes[0].capacity.memory_mb(), loaded.notices.len()), (16384, 0), "{content}");
    }
    let unknown = load_node(r#"{"node": {"nodeHostName": "w", "usedMemoryMB": null, "availMemoryMB": 16384}}"#);
    assert_noticed(&unknown, "that give only their free memory, which may have more: 1");
    let among_others = load_node(
        r#"{"nodes": {"node": [{"id": "a", "usedMemoryMB": null, "availMemoryMB": 8192},
        {"id": "b", "usedMemoryMB": 0, "availMemoryMB": 4096}, {"id": "c", "usedMemoryMB": 16384, "availMemoryMB": 0}]}}"#,
    );
    assert_eq!(among_others.scenario.nodes[0].capacity.memory_mb(), 16384);
    assert_noticed(&among_others, "taken to be as large as others: 1");
}

#[test]
fn a_topology_map_counts_a_host_once() {
    let files = Files::new();
    files.write("topology.map", sample("topology/topology.map"));
    let nodes = files.load("topology = 'topology.map'").scenario.nodes;
    assert_eq!(Vec::from_iter(nodes.iter().map(|node| (&*node.name, &*node.rack))), [("w1.example", "/r1")]);
}
