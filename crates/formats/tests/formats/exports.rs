//! Settings from vendors' exports and saved responses.

use crate::*;

fn load_conf(content: &str) -> Loaded {
    let files = Files::new();
    files.write("export", content);
    files.load("conf = 'export'")
}

fn conf_refusal(content: &str) -> String {
    let files = Files::new();
    files.write("export", content);
    files.refusal("conf = 'export'")
}

fn capacity(loaded: &Loaded, key: &str) -> Option<String> {
    loaded.scenario.cluster_settings().text(&format!("yarn.scheduler.capacity.root.{key}")).unwrap()
}

#[test]
fn every_export_of_one_cluster_reads_alike() {
    for name in ["emr", "ambari", "cloudera", "conf"] {
        let loaded = load_conf(&sample(&format!("export/{name}.json")));
        assert_eq!(loaded.scenario.nodes[0].capacity.memory_mb(), 24576, "{name}");
        assert_eq!(capacity(&loaded, "etl.capacity").unwrap(), "70", "{name}");
        let is_partial = loaded.notices.iter().any(|notice| notice.contains("holds only what was changed"));
        assert_eq!(is_partial, ["emr", "cloudera"].contains(&name), "{name}");
    }
}

/// The sample is a real ResourceManager's answer, and the values are those of its `capacity-scheduler.xml`.
#[test]
fn a_scheduler_response_gives_the_declared_capacity_queues() {
    let loaded = load_conf(&sample("export/scheduler-capacity.json"));
    for (key, value) in [
        ("default.maximum-capacity", "75"),
        ("default.ordering-policy", "fair"),
        ("default.accessible-node-labels.gpu.capacity", "100"),
        ("default.maximum-allocation-mb", "2048"),
        ("eng.batch.capacity", "3w"),
        ("eng.batch.max-parallel-apps", "5"),
        ("eng.adhoc.state", "STOPPED"),
        ("eng.auto-queue-creation-v2.leaf-template.capacity", "4w"),
        ("teams.auto-create-child-queue.enabled", "true"),
    ] {
        assert_eq!(capacity(&loaded, key).as_deref(), Some(value), "{key}");
    }
    assert!(!capacity(&loaded, "eng.queues").unwrap().contains("created"));
    assert_noticed(&loaded, "/scheduler-conf or capacity-scheduler.xml has those");
}

#[test]
fn a_scheduler_response_gives_the_fair_queues_with_their_weights() {
    let document = serde_json::from_str(&sample("export/scheduler-fair.json")).unwrap();
    let (_, text) = yarnsim_formats::hadoop::read_export(&document, "").unwrap().exported_allocations.unwrap();
    let batch = text.split("<queue name=\"batch\">").nth(1).unwrap().split("</queue>").next().unwrap();
    // It is 3, and the shares that show it are rounded.
    assert_has(batch, "<weight>3.02</weight>");
    assert_has(batch, "<maxRunningApps>5</maxRunningApps>");
    assert_has(&text, "<queue name=\"teams\" type=\"parent\">");
    assert_noticed(&load_conf(&sample("export/scheduler-fair.json")), "worked out from their steady shares");
}

#[test]
fn a_label_that_no_queue_has_a_share_of_sets_nothing() {
    let loaded = load_conf(
        "<scheduler><schedulerInfo type='capacityScheduler'><queues><queue><queueName>a</queueName><capacities>
         <queueCapacitiesByPartition><partitionName/><capacity>100.0</capacity></queueCapacitiesByPartition>
         <queueCapacitiesByPartition><partitionName>x</partitionName><capacity>0.0</capacity></queueCapacitiesByPartition>
         </capacities></queue></queues></schedulerInfo></scheduler>",
    );
    assert_eq!(capacity(&loaded, "a.capacity").unwrap(), "100");
    assert_eq!(capacity(&loaded, "a.accessible-node-labels.x.capacity"), None);
}

#[test]
fn other_json_is_refused_for_what_it_is() {
    for (content, problem) in [
        (r#"{"RemoteException": {"exception": "BadRequestException"}}"#, "is a server's refusal (BadRequestException)"),
        (r#"{"apps": {"app": []}}"#, "give it to --workload"),
        (r#"{"nodes": {"node": []}}"#, "give it to --topology"),
        (r#"{"beans": []}"#, "holds no settings"),
        (r#"[{"Classification": "hue-ini", "Properties": {}}]"#, "holds none of the settings of core-site"),
        ("{\n\"properties\": [", "export:2: not valid JSON"),
    ] {
        assert_has(&conf_refusal(content), problem);
    }
}
