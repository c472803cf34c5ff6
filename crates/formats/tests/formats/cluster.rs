//! Topologies, and what is inferred from a trace.

use yarnsim_model::{Label, Resource};

use crate::*;

fn nodes(loaded: &Loaded) -> Vec<(&str, &str, i64)> {
    loaded
        .scenario
        .nodes
        .iter()
        .map(|node| (node.name.as_str(), node.rack.as_str(), node.capacity.memory_mb()))
        .collect()
}

fn topology(name: &str, scenario: &str) -> Loaded {
    let files = Files::new();
    files.write("hosts", sample(&format!("topology/{name}")));
    files.load(&format!("topology = 'hosts'\n{scenario}"))
}

#[test]
fn each_form_of_topology_reads() {
    let rumen =
        [("w1.example", "/10.0.1.0", 8192), ("w2.example", "/10.0.1.0", 8192), ("w3.example", "/10.0.2.0", 8192)];
    assert_eq!(nodes(&topology("rumen.json", "")), rumen);
    assert_eq!(nodes(&topology("sls.json", "")), [("w1", "/r1", 2048), ("w2", "/r1", 10_240), ("w3", "/r2", 10_240)]);
    let table = [("w1.example", "/r1", 8192), ("w2.example", "/r2", 8192), ("w3.example", "/default-rack", 8192)];
    assert_eq!(nodes(&topology("table.txt", "")), table);
    let [reported] = &topology("nodes.json", "").scenario.nodes[..] else { panic!("a lost node was kept") };
    assert_eq!(reported.capacity, Resource::new(16_384, 4));
}

#[test]
fn a_topologys_labels_count_only_if_labels_are_enabled() {
    let enabled = topology("sls.json", "hadoop.yarn.node-labels.enabled = true");
    assert_eq!(enabled.scenario.nodes[1].label, Some(Label { name: "gpu".into(), exclusive: false }));
    assert_noticed(&topology("sls.json", ""), "node labels are ignored");
}

#[test]
fn a_trace_shows_its_hosts_and_their_size() {
    let loaded = load_trace(sample("rumen/trace.json"), "");
    assert_eq!(nodes(&loaded), [("w1.example", "/r1", 16_384), ("w2.example", "/r2", 16_384)]);
    assert_noticed(&loaded, "assumed the cluster that the workload shows: 2 nodes of 16GiB and 8 vcores on 2 racks");
    let given = load_trace(sample("rumen/trace.json"), "nodes = [{ count = 1, memory = '4g' }]");
    assert_eq!(nodes(&given), [("node-1", "/rack-1", 4096)]);
    assert_noticed(&given, "that the cluster lacks, mapped onto its nodes: 1");
}

#[test]
fn a_workers_file_outranks_the_traces_hosts_unless_it_is_the_stock_one() {
    let files = Files::new();
    files.write("trace", sample("rumen/trace.json"));
    files.write("conf/yarn-site.xml", xml(&[("yarn.nodemanager.resource.memory-mb", "4096")]));
    let with_workers = |workers: &str| {
        files.write("conf/workers", workers);
        files.load(&format!("{WORKLOAD}conf = 'conf'"))
    };
    let loaded = with_workers("W1\nw9\n");
    assert_eq!(nodes(&loaded), [("w1", "/r1", 4096), ("w9", "/default-rack", 4096)]);
    assert_eq!(mapreduce(&loaded.scenario.jobs[0]).replay.as_ref().unwrap().hosts, ["w1"]);
    assert_eq!(nodes(&with_workers("localhost\n"))[1], ("w2.example", "/r2", 4096));
}

#[test]
fn the_defaults_grow_to_hold_a_traces_containers() {
    let loaded = load_trace(r#"{"jobID": "job_1_1", "submitTime": 1, "totalMaps": 1, "jobMapMB": 12000}"#, "");
    assert_eq!(loaded.scenario.nodes[0].capacity.memory_mb(), 12_288 + 2048);
    assert_noticed(&loaded, "raised yarn.scheduler.maximum-allocation-mb to 12288");
    let stale = sample("rumen/trace.json").replace("16384", "4096");
    assert_eq!(load_trace(stale, "").scenario.nodes[0].capacity.memory_mb(), 3072 + 2048);
}

#[test]
fn a_traces_queues_are_created_unless_some_are_configured() {
    let trace = "maps,queue\n1,root.eng.etl\n1,eng\n1,ad hoc\n1,\n";
    let loaded = load_trace(trace, "");
    let children = |queue| loaded.scenario.cluster_settings().text(&format!("yarn.scheduler.capacity.{queue}.queues"));
    assert_eq!(
        [children("root"), children("root.eng")].map(|list| list.unwrap().unwrap()),
        ["ad_hoc,default,eng", "default,etl"]
    );
    let queues: Vec<_> = loaded.scenario.jobs.iter().map(|job| job.queue.as_deref().unwrap()).collect();
    assert_eq!(queues, ["root.eng.etl", "root.eng.default", "root.ad_hoc", "root.default"]);
    let configured = load_trace(trace, "hadoop.yarn.scheduler.capacity.root.queues = 'x'");
    assert_eq!((configured.scenario.jobs[1].queue.as_deref(), configured.notices.len()), (Some("eng"), 0));
}

#[test]
fn a_kind_of_node_without_a_count_keeps_its_share_when_scaled() {
    let mut plan = yarnsim_formats::Plan::parse("nodes = [{ rack = 'a' }, { rack = 'b', count = 20 }]", "s").unwrap();
    let nodes = plan.nodes(10).unwrap().preview(&[]).unwrap().scenario.nodes;
    assert_eq!(nodes.iter().filter(|node| node.rack == "/a").count(), 5);
}
