//! What the recordings do not show of applications: yarnsim's own words and limits, preemption and lifetimes.

use serde_json::Value;

use super::Served;
use crate::support::scenario;

const APPS: &str = "/ws/v1/cluster/apps";

#[tokio::test]
async fn the_first_hundred_that_wait_are_explained_in_a_list_and_any_one_alone() {
    let served =
        Served::start(scenario("nodes = [{ count = 1 }]\njobs = [{ count = 102, containers = [{ time = '999d' }] }]"))
            .await;
    served.run_past(10_000).await;
    let listed = &served.json(APPS).await["apps"]["app"];
    let names_the_limit = |app: &Value| app["diagnostics"].as_str().unwrap().contains("maximum-am-resource-percent");
    assert!(listed[0]["diagnostics"] == "" && names_the_limit(&listed[1]) && names_the_limit(&listed[100]), "{listed}");
    assert_eq!(listed[101]["diagnostics"], "Waiting for its master's container.");
    assert!(names_the_limit(&served.json(&format!("{APPS}/application_STAMP_0102")).await["app"]));
}

#[tokio::test]
async fn requests_for_hosts_and_racks_are_left_out_of_a_list() {
    let job = "{ containers = [{ count = 9, time = '999d', host = 'node-1' }] }";
    let served = Served::start(scenario(&format!("nodes = [{{ count = 1 }}]\njobs = [{job}]"))).await;
    served.run_past(60_000).await;
    let places = |app: &Value| {
        let requests = app["resourceRequests"].as_array().unwrap().iter().filter(|it| it["numContainers"] != 0);
        let mut places = Vec::from_iter(requests.map(|it| it["resourceName"].as_str().unwrap().to_owned()));
        places.sort();
        places
    };
    assert_eq!(places(&served.json(APPS).await["apps"]["app"][0]), ["*"]);
    assert_eq!(
        places(&served.json(&format!("{APPS}/application_STAMP_0001")).await["app"]),
        ["*", "/rack-1", "node-1"]
    );
}

#[tokio::test]
async fn a_preempted_master_is_counted_apart_and_its_successor_waits() {
    let text = r#"
        nodes = [{ count = 1, memory = 2048 }]
        jobs = [
          { queue = "idle", containers = [{ time = "999d" }] },
          { queue = "busy", submit = "20s", containers = [{ time = "999d" }] },
        ]
        [hadoop]
        "yarn.resourcemanager.scheduler.monitor.enable" = true
        "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round" = 1
        "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor" = 1
        "yarn.scheduler.capacity.root.queues" = "idle,busy"
        "yarn.scheduler.capacity.root.idle.capacity" = 1
        "yarn.scheduler.capacity.root.idle.user-limit-factor" = -1
        "yarn.scheduler.capacity.root.busy.capacity" = 99
        "yarn.scheduler.capacity.root.busy.priority" = 1
        "yarn.scheduler.capacity.root.ordering-policy" = "priority-utilization"
    "#;
    let served = Served::start(scenario(text)).await;
    served.run_past(300_000).await;
    let app = &served.json(&format!("{APPS}/application_STAMP_0001")).await["app"];
    assert_eq!([&app["numAMContainerPreempted"], &app["numNonAMContainerPreempted"]], [1, 1], "{app}");
    let attempts =
        &served.json(&format!("{APPS}/application_STAMP_0001/appattempts")).await["appAttempts"]["appAttempt"];
    assert_eq!([&attempts[0]["appAttemptState"], &attempts[1]["appAttemptState"]], ["FAILED", "SCHEDULED"]);
    assert_eq!(app["masterNodeId"], "");
}

#[tokio::test]
async fn the_end_of_a_lifetime_is_shown() {
    let text = r#"
        nodes = [{ count = 1 }]
        jobs = [{ maps = 1 }]
        hadoop = { "yarn.scheduler.capacity.root.maximum-application-lifetime" = 3600 }"#;
    let served = Served::start(scenario(text)).await;
    let app = &served.json(&format!("{APPS}/application_STAMP_0001")).await["app"];
    let timeout = &app["timeouts"]["timeout"][0];
    let expiry: jiff::Timestamp = timeout["expiryTime"].as_str().unwrap().parse().unwrap();
    let lifetime_ms = expiry.as_millisecond() - app["startedTime"].as_i64().unwrap();
    // The ResourceManager looks for such applications every three seconds.
    assert!((3_600_000..=3_603_000).contains(&lifetime_ms), "{timeout}");
    assert_eq!(timeout["remainingTimeInSeconds"], lifetime_ms / 1000);
}
