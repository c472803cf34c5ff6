//! What `/conf` and `/scheduler-conf` show, and what they keep back.

use std::sync::Arc;

use serde_json::json;
use yarnsim_formats::hadoop::parse_conf;

use super::Served;
use crate::support::scenario;

#[tokio::test]
async fn the_xml_reads_back_as_the_settings_in_force() {
    let text = r#"
        nodes = [{ count = 1 }]
        scheduler = "fair"
        hadoop = { "yarn.scheduler.maximum-allocation-mb" = "${size}", size = 2048, "mapreduce.job.reduces" = 2 }
        overrides = { "mapreduce.job.reduces" = 3, "mapreduce.job.queuename" = "<a&b>" }"#;
    let served = Served::start(scenario(text)).await;
    let conf = parse_conf(&served.get("/conf", "*/*").await.1, "the answer").unwrap();
    for (name, value) in [
        ("yarn.scheduler.maximum-allocation-mb", "2048"),
        ("yarn.scheduler.minimum-allocation-mb", "1024"),
        ("mapreduce.job.reduces", "3"),
        ("mapreduce.job.queuename", "<a&b>"),
        (
            "yarn.resourcemanager.scheduler.class",
            "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler",
        ),
    ] {
        assert_eq!(conf.entry(name).unwrap().value, value);
    }
    let (_, one) = served.get("/conf?name=mapred.reduce.tasks", "*/*").await;
    assert!(one.contains("<value>3</value>") && !one.contains("configuration"), "{one}");
}

#[tokio::test]
async fn no_secret_is_shown_even_if_a_program_has_put_it_in_the_scenario() {
    let mut scenario = scenario("nodes = [{ count = 1 }]");
    let secrets = ["fs.s3a.secret.key", "env.TOKEN", "yarn.scheduler.capacity.password"];
    let site = Arc::make_mut(&mut scenario.site);
    secrets.iter().for_each(|name| site.set(name, "hunter2", "code"));
    site.set("mapreduce.map.java.opts", "-Dp=hunter2 -Xmx2g ${env.TOKEN}", "/home/hunter2/mapred-site.xml:3");
    let served = Served::start(scenario).await;
    for (path, accept) in [("/conf", "text/xml"), ("/conf", "application/json"), ("/ws/v1/cluster/scheduler-conf", "")]
    {
        let (status, body) = served.get(path, accept).await;
        assert!(status == 200 && !body.contains("hunter2"), "{body}");
    }
    for name in secrets {
        assert_eq!(served.get(&format!("/conf?name={name}"), "").await.0, 404);
    }
    let heap = &served.json("/conf?name=mapreduce.map.java.opts").await["property"];
    assert_eq!([&heap["value"], &heap["resource"]], ["-Xmx2g", "mapred-site.xml"]);
}

#[tokio::test]
async fn without_queues_of_its_own_the_scheduler_has_hadoops_stock_queue() {
    let served = Served::start(scenario("nodes = [{ count = 1 }]")).await;
    let expected = json!([
        { "name": "yarn.scheduler.capacity.root.default.capacity", "value": "100" },
        { "name": "yarn.scheduler.capacity.root.queues", "value": "default" },
    ]);
    assert_eq!(served.json("/ws/v1/cluster/scheduler-conf").await["property"], expected);
}
