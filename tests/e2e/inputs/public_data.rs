//! Responses and vendors' exports from other open projects.

use std::path::Path;

use yarnsim_engine::{Options, Replay};
use yarnsim_formats::{Loaded, Plan};

/// It must be a scenario that starts.
fn load(name: &str, add: impl for<'a> FnOnce(&'a mut Plan, &Path) -> &'a mut Plan) -> Loaded {
    let path = Path::new(&std::env::var_os("YARNSIM_DATA").expect("YARNSIM_DATA names the public data")).join(name);
    let loaded = yarnsim_studies::load(add(&mut Plan::default(), &path)).unwrap();
    Replay::new(loaded.scenario.clone(), Options::default()).map(drop).unwrap();
    loaded
}

#[test]
#[ignore = "needs the public data"]
fn responses_give_their_applications_and_nodes() {
    for (name, jobs) in [("rest/apps-impossible-finish.json", 1), ("rest/apps-long-running-spark.json", 2)] {
        assert_eq!(load(name, |plan, path| plan.workload(path)).scenario.jobs.len(), jobs);
    }
    let nodes = load("rest/one-node.json", |plan, path| plan.topology(path)).scenario.nodes;
    assert_eq!((nodes.len(), nodes[0].capacity.memory_mb(), nodes[0].capacity.vcores()), (1, 49152, 24));
}

#[test]
#[ignore = "needs the public data"]
fn exports_give_their_settings() {
    for (name, key, value) in [
        ("rest/scheduler.json", "root.a.capacity", "12.5"),
        ("vendor/ambari-scheduler-configuration.json", "root.Engineering.QE.maximum-capacity", "90"),
        ("vendor/cdp-data-engineering.bp", "maximum-am-resource-percent", "0.33"),
        ("vendor/emr-configurations.json", "resource-calculator", "DominantResourceCalculator"),
    ] {
        let scenario = load(name, |plan, path| plan.conf(path)).scenario;
        let found = scenario.cluster_settings().text(&format!("yarn.scheduler.capacity.{key}")).unwrap().unwrap();
        assert!(found.ends_with(value), "{name}: {found}");
    }
}
