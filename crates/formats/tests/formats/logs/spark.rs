use std::collections::BTreeMap;

use serde_json::Value;
use yarnsim_formats::spark::{Job, RemovalReason, SparkLog, Task, TaskEnd, TaskLocality, TaskMetrics};

use super::{SECRET, find, only, problems, read_spark, spark_sample};
use crate::{Files, assert_has, load_trace};

const START: u64 = 1_700_000_000_000;

fn task(log: &SparkLog, id: u64) -> &Task {
    log.tasks().find(|task| task.id == id).unwrap()
}

/// The sample with each event changed.
fn edited(edit: impl Fn(&mut Value)) -> String {
    let line = |line: &str| {
        let mut event = serde_json::from_str(line).unwrap();
        edit(&mut event);
        format!("{event}\n")
    };
    spark_sample().lines().map(line).collect()
}

fn refusal(content: impl AsRef<[u8]>) -> String {
    let files = Files::new();
    only(only(find(&files.write("log", content)).spark).read().left_out).to_string()
}

#[test]
fn the_application_and_its_executors_are_read() {
    let log = read_spark(spark_sample());
    assert_eq!((log.id.as_deref(), log.attempt), (Some("application_1700000000000_0001"), Some(1)));
    assert_eq!((log.release(), &*log.name, &*log.user), (Some((3, 5)), "report", "etl"));
    assert_eq!((log.started, log.ended, log.exit_code), (Some(START), Some(START + 9000), Some(0)));
    assert_eq!((log.profiles[&0].executor["memory"], log.driver_host.as_deref()), (2048.0, Some("node0")));
    let [kept, lost] = &log.executors[..] else { panic!("{:?}", log.executors) };
    assert_eq!((&*kept.host, kept.cores, kept.removed), ("node1", 2, None));
    assert_eq!((kept.requested, kept.added), (Some(START + 100), Some(START + 1000)));
    assert_eq!((kept.peak_heap_bytes, kept.peak_resident_bytes), (1000, 3000));
    assert_eq!(lost.removed.map(|end| (end.time, end.reason)), Some((START + 4500, RemovalReason::Preempted)));
    assert!(log.damage.is_empty());
}

#[test]
fn a_task_has_its_times_and_metrics() {
    let metrics = TaskMetrics {
        deserialize_ms: 300,
        run_ms: 600,
        fetch_wait_ms: 5,
        gc_ms: 7,
        result_serialize_ms: 3,
        getting_result_ms: 20,
        deserialize_cpu_ms: 200,
        cpu_ns: 500_000_000,
        peak_memory_bytes: 4096,
        input_bytes: 11,
        output_bytes: 12,
        shuffle_local_bytes: 13,
        shuffle_remote_bytes: 14,
        shuffle_written_bytes: 15,
        spilled_bytes: 16,
    };
    let log = read_spark(spark_sample());
    let first = task(&log, 0);
    assert_eq!((first.metrics, first.locality, first.partition), (metrics, TaskLocality::NodeLocal, Some(0)));
    assert_eq!((first.launched, first.finished()), (START + 3100, Some(START + 4100)));
    assert!(size_of::<Task>() <= 144);
}

#[test]
fn each_task_counts_once_however_it_ends() {
    let log = read_spark(spark_sample());
    let ends: Vec<_> = log.tasks().map(|task| (task.id, task.end, task.resubmitted, task.speculative)).collect();
    let expected = [
        (0, TaskEnd::Success, false, false),
        (1, TaskEnd::Success, true, false),
        (4, TaskEnd::Success, false, false),
        (2, TaskEnd::ExecutorLostFailure { caused_by_app: false }, false, false),
        (3, TaskEnd::FetchFailed, false, false),
        (5, TaskEnd::Unfinished, false, false),
        (6, TaskEnd::Success, false, true),
    ];
    assert_eq!(ends, expected);
    assert_eq!((task(&log, 2).metrics, task(&log, 5).finished()), (TaskMetrics::default(), None));
    assert_eq!(read_spark(spark_sample().repeat(2)).stages, log.stages);
}

#[test]
fn a_skipped_stage_is_linked_to_the_one_that_made_its_output() {
    let log = read_spark(spark_sample());
    let (submitted, completed, pool) = (START + 3000, Some(START + 5900), Some("night".into()));
    assert_eq!(
        log.jobs[&0],
        Job { submitted, completed, failed: true, pool, sql_execution: Some(7), stages: vec![0, 1] }
    );
    assert_eq!(Vec::from_iter(log.stages.values().map(|stage| stage.output_made_by)), [None, None, Some(0), None]);
    let (map, reduce) = (&log.stages[&0], &log.stages[&1]);
    assert_eq!((&map.rdds, &map.cached_rdds, &reduce.parents), (&vec![1, 0], &vec![0], &vec![0]));
    let attempts = Vec::from_iter(map.attempts.iter().map(|attempt| (attempt.task_count, attempt.submitted)));
    assert_eq!(attempts, [(2, Some(START + 3050)), (1, Some(START + 4800))]);
    assert!(map.writes_shuffle && !reduce.writes_shuffle && reduce.attempts[0].failed);
    assert_eq!(log.rdds[&0].unpersisted, Some(START + 5900));
}

#[test]
fn no_secret_survives() {
    let log = read_spark(spark_sample());
    let settings = [("spark.executor.memory", "2g"), ("spark.master", "yarn")];
    assert_eq!(log.properties, BTreeMap::from(settings.map(|(name, value)| (name.into(), value.into()))));
    assert_eq!(log.hadoop_properties["yarn.scheduler.minimum-allocation-mb"], "512");

    let in_master = spark_sample().replace(r#""yarn""#, &format!(r#""k8s://https://me:{SECRET}@api""#));
    let in_damage = in_master.replace(r#""Total Cores":2"#, &format!(r#""Total Cores":"{SECRET}""#));
    let log = read_spark(in_damage);
    assert_eq!((&*log.properties["spark.master"], log.damage.unreadable_records), ("k8s", 2));
    assert!(!format!("{log:?}").contains(SECRET));
}

#[test]
fn removals_are_sorted_by_their_wording() {
    let reasons = [
        ("Executor killed by driver.", RemovalReason::Released, None),
        ("Container killed by YARN for exceeding physical memory limits.", RemovalReason::OverMemory, None),
        ("Exit status: -100. Diagnostics: Container released on a *lost* node.", RemovalReason::NodeLost, Some(-100)),
        ("Container from a bad node. Exit status: 137. Diagnostics: Killed", RemovalReason::Other, Some(137)),
    ];
    for (text, reason, exit_status) in reasons {
        let log = read_spark(edited(|event| event["Removed Reason"] = text.into()));
        assert_eq!(log.executors[1].removed.map(|end| (end.reason, end.exit_status)), Some((reason, exit_status)));
    }
}

#[test]
fn the_layout_of_the_text_does_not_matter() {
    let sorted = edited(|event| {
        event.get_mut("Task Info").into_iter().for_each(Value::sort_all_objects);
    });
    let spaced = spark_sample().replace(r#""Event":"#, r#" "Event" : "#).replace(r#","Task "#, r#", "Task "#);
    let windows = format!("\u{feff}{}", spark_sample().replace('\n', "\r\n\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let unterminated = spark_sample().trim_end().into();
    for content in [sorted.into_bytes(), spaced.into_bytes(), windows.into_bytes(), utf16, unterminated] {
        assert_eq!(read_spark(content), read_spark(spark_sample()));
    }
}

#[test]
fn an_old_log_has_fewer_fields_and_its_peak_memory_among_the_accumulators() {
    let end = concat!(
        r#"{"Event":"SparkListenerTaskEnd","Stage ID":4,"Stage Attempt ID":-1,"Task Type":"ResultTask","#,
        r#""Task End Reason":{"Reason":"Success"},"Task Info":{"Task ID":9,"Index":1,"Attempt":0,"Launch Time":50,"#,
        r#""Executor ID":"driver","Host":"localhost","Locality":"ANY","Speculative":false,"Finish Time":80,"#,
        r#""Accumulables":[{"ID":1,"Name":"peakExecutionMemory","Update":"640","Value":"900"}]},"#,
        r#""Task Metrics":{"Host Name":"localhost","Executor Run Time":25,"JVM GC Time":-3}}"#,
    );
    let log = read_spark(end);
    let metrics = TaskMetrics { run_ms: 25, peak_memory_bytes: 640, ..TaskMetrics::default() };
    assert_eq!((task(&log, 9).metrics, task(&log, 9).duration), (metrics, 30));
    assert_eq!((&*log.executors[0].id, log.executors[0].added, log.started), ("driver", None, None));
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_read() {
    let log = read_spark(spark_sample().replace(r#""Spark Properties":"#, "\n\0\0"));
    assert_eq!((log.damage.unreadable_records, log.damage.cut_short), (2, false));
    assert_has(&problems(&log.damage), "log:4: a damaged event");
    assert_eq!(log.stages, read_spark(spark_sample()).stages);
}

#[test]
fn a_log_that_is_cut_keeps_what_came_before() {
    let sample = spark_sample();
    for (cut_at, ended) in [("physicalPlan", 0), (r#""Disk Bytes Spilled""#, 0), (r#""Loss Reason""#, 2)] {
        let log = read_spark(&sample[..sample.find(cut_at).unwrap()]);
        assert_eq!((log.damage.cut_short, log.damage.unreadable_records, log.ended), (true, 0, None));
        assert_eq!((log.executors.len(), log.tasks().filter_map(Task::finished).count()), (2, ended));
    }
}

#[test]
fn long_and_deep_lines_are_read_or_passed_over() {
    let deep = format!("{}{}", "[".repeat(300_000), "]".repeat(300_000));
    let long = |field: &str| spark_sample().replacen(field, &format!("\"Padding\":{deep},{field}"), 1);
    for field in [r#""physicalPlanDescription""#, r#""Stage Infos""#] {
        assert_eq!(read_spark(long(field)), read_spark(spark_sample()));
    }
}

#[test]
fn what_is_past_a_limit_or_is_two_logs_is_refused() {
    let other = spark_sample().replace("_0001", "_0002");
    assert_has(&refusal(spark_sample() + &other), "a second application starts here");
    assert_has(&refusal(spark_sample() + &"?\n".repeat(20_000)), "unreadable events is over the limit of 10000");

    let frame = zstd::encode_all(&*vec![b'x'; 8 << 20], 1).unwrap();
    let endless = |name: &str| {
        let start = format!(r#"{}{{"Event":"{name}","text":""#, spark_sample());
        [zstd::encode_all(start.as_bytes(), 1).unwrap(), frame.repeat(40)].concat()
    };
    assert_has(&refusal(endless("SparkListenerJobStart")), "is over the limit of 256 MiB");
    assert_has(&refusal(endless("SQLExecutionStart")), "its content is over the limit");
}

#[test]
fn a_cached_rdd_that_a_stage_lists_twice_counts_once() {
    let doubled = edited(|event| {
        if let Some(Value::Array(rdds)) = event.pointer_mut("/Stage Info/RDD Info") {
            rdds.extend_from_within(..);
        }
    });
    let [once, twice] = [spark_sample(), doubled].map(|log| format!("{:?}", load_trace(log, "").scenario.jobs[0].work));
    assert_eq!(once, twice);
}
