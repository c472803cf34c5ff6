use yarnsim_mapreduce::{RecordedFailure, RecordedTasks};
use yarnsim_model::FinalStatus::{Failed, Killed, Succeeded};

use super::*;

fn attempt(outcome: FinalStatus, start: u64, finish: u64) -> RecordedAttempt {
    RecordedAttempt {
        outcome: Some(outcome),
        start: Some(Time(start)),
        finish: Some(Time(finish)),
        ..Default::default()
    }
}

fn task(attempts: impl Into<Vec<RecordedAttempt>>) -> RecordedTask {
    RecordedTask { attempts: attempts.into(), ..RecordedTask::default() }
}

fn map(start: u64, finish: u64) -> RecordedTask {
    task([attempt(Succeeded, start, finish)])
}

fn reduce(start: u64, shuffled: u64, finish: u64, bytes: u64) -> RecordedTask {
    let counters = CounterSet::from_iter([(Counter::ReduceShuffleBytes, bytes)]);
    task([RecordedAttempt { shuffle_finish: Some(Time(shuffled)), counters, ..attempt(Succeeded, start, finish) }])
}

fn job(outcome: FinalStatus, maps: impl Into<Vec<RecordedTask>>, reduces: impl Into<Vec<RecordedTask>>) -> RecordedJob {
    let (maps, reduces) = (maps.into(), reduces.into());
    RecordedJob { outcome: Some(outcome), finish: Some(Time(100_000)), maps, reduces, ..RecordedJob::default() }
}

fn replay(job: &RecordedJob) -> RecordedTasks {
    tasks::replay(job).0
}

fn own(job: &RecordedJob, key: &str) -> Option<String> {
    job.to_spec().0.hadoop.entry(key).map(|entry| entry.value.clone())
}

#[test]
fn a_reduces_wait_for_maps_is_left_out() {
    let early = reduce(10_000, 61_000, 66_000, 1999);
    let late = reduce(70_000, 74_000, 77_000, 999);
    let replay = replay(&job(Succeeded, [map(0, 9_000), map(0, 60_000)], [early, late]));
    let courses: Vec<_> = replay.reduces.iter().map(|task| (task.copy, task.tail, task.time)).collect();
    // The early one has twice the late one's bytes to copy. The late one's tail is a poll and half its copying.
    assert_eq!(courses, [(8_000, 1_000, 5_000), (4_000, 3_000, 3_000)]);
}

#[test]
fn copying_that_no_reduce_shows_is_only_bounded() {
    let reduce = &replay(&job(Succeeded, [map(0, 60_000)], [reduce(10_000, 61_000, 66_000, 5)])).reduces[0];
    assert_eq!((reduce.copy, reduce.copy_limit, reduce.tail), (1_000, Some(51_000), 1_000));
}

#[test]
fn failures_stay_in_order_and_kills_go() {
    let attempts =
        [attempt(Succeeded, 50, 60), attempt(Failed, 30, 35), attempt(Killed, 10, 29), attempt(Failed, 1, 8)];
    let map = &replay(&job(Succeeded, [task(attempts)], [])).maps[0];
    assert_eq!(map.failures.iter().map(|failure| failure.time).collect::<Vec<_>>(), [7, 5]);
    assert_eq!((map.time, map.straggler_time, map.doomed), (10, None, false));
}

#[test]
fn a_reduce_that_failed_after_waiting_fails_after_the_maps_again() {
    let attempts = [attempt(Failed, 5, 10), attempt(Failed, 20, 57), attempt(Succeeded, 60, 70)];
    let failures = &replay(&job(Succeeded, [map(0, 50)], [task(attempts)])).reduces[0].failures;
    assert_eq!(
        *failures,
        [RecordedFailure { time: 5, after_maps: false }, RecordedFailure { time: 7, after_maps: true }]
    );
}

#[test]
fn an_overtaken_attempt_is_a_straggler_and_a_losing_copy_is_nothing() {
    let overtaken = task([attempt(Killed, 0, 41), attempt(Succeeded, 30, 40)]);
    let copied_in_vain = task([attempt(Succeeded, 0, 40), attempt(Killed, 30, 41), attempt(Failed, 20, 25)]);
    let maps = replay(&job(Succeeded, [overtaken, copied_in_vain], [])).maps;
    assert_eq!((maps[0].time, maps[0].straggler_time), (10, Some(41)));
    assert_eq!((maps[1].time, maps[1].straggler_time, maps[1].failures.len()), (40, None, 0));
}

#[test]
fn a_stragglers_time_is_extended_by_the_records_that_it_had_left() {
    let reading = |records, attempt| RecordedAttempt {
        counters: CounterSet::from_iter([(Counter::MapInputRecords, records)]),
        ..attempt
    };
    let straggler =
        |records| task([reading(records, attempt(Killed, 0, 41)), reading(1000, attempt(Succeeded, 30, 40))]);
    let maps = replay(&job(Succeeded, [straggler(250), straggler(1)], [])).maps;
    assert_eq!((maps[0].straggler_time, maps[1].straggler_time), (Some(164), Some(410)));
}

#[test]
fn missing_durations_come_from_siblings_and_are_counted() {
    let killed = job(Killed, [map(0, 10), task([]), task([attempt(Killed, 0, 25)])], [task([])]);
    let (spec, _, gaps) = killed.to_spec();
    let replay = replay(&killed);
    assert_eq!(replay.maps.iter().map(|map| map.time).collect::<Vec<_>>(), [10, 10, 25]);
    assert_eq!(replay.reduces[0].time, 100_000);
    assert_eq!((gaps.drawn_durations, spec.kill_after), (3, Some(100_000)));
}

#[test]
fn a_job_that_failed_without_a_failed_task_is_killed_at_its_age() {
    let (spec, _, gaps) = job(Failed, [map(0, 10)], []).to_spec();
    assert_eq!((spec.kill_after, gaps.unexplained_failures), (Some(100_000), 1));
}

#[test]
fn the_record_implies_settings_that_the_configuration_lacks() {
    let doomed = RecordedTask { failed: true, ..task([attempt(Failed, 0, 5), attempt(Failed, 6, 9)]) };
    let mut job = job(Succeeded, [map(0, 10), map(0, 10), doomed], []);
    job.counters = CounterSet::from_iter([(Counter::MillisMaps, 28), (Counter::MbMillisMaps, 28 * 3072)]);
    assert_eq!(own(&job, "mapreduce.map.memory.mb").as_deref(), Some("3072"));
    assert_eq!(own(&job, "mapreduce.map.maxattempts").as_deref(), Some("2"));
    assert_eq!(own(&job, "mapreduce.map.failures.maxpercent").as_deref(), Some("34"));
    job.inherited = Arc::new(Conf::from_iter([("mapreduce.map.memory.mb", 2500)]));
    assert_eq!(own(&job, "mapreduce.map.memory.mb"), None);
}

#[test]
fn usage_counts_lost_attempts_and_leaves_local_traffic_off_the_network() {
    let on = |host: &str, counts: &[(Counter, u64)], attempt| RecordedAttempt {
        host: Some(host.into()),
        counters: counts.iter().copied().collect(),
        ..attempt
    };
    let read =
        [(Counter::HdfsBytesRead, 100), (Counter::MapOutputMaterializedBytes, 20), (Counter::CpuMilliseconds, 7)];
    let split = |attempts: Vec<_>| RecordedTask { split_hosts: vec!["a".into()], ..task(attempts) };
    let maps = [
        split(vec![on("a", &read, attempt(Failed, 0, 4)), on("a", &read, attempt(Succeeded, 5, 10))]),
        split(vec![on("b", &read, attempt(Succeeded, 0, 10))]),
    ];
    let reduce = task([on("a", &[(Counter::ReduceShuffleBytes, 40)], attempt(Succeeded, 10, 20))]);
    let actual = actual::of(&job(Succeeded, maps, [reduce]));
    assert_eq!((actual.counters.get(Counter::CpuMilliseconds), actual.usage.cpu_ms), (Some(14), 21));
    assert_eq!((actual.usage.remote_input_bytes, actual.usage.remote_shuffle_bytes), (100, 20));
    assert_eq!((actual.usage.disk_read_bytes, actual.usage.failed_ms, actual.stage_ms[0].1), (340, 4, 19));
}

#[test]
fn a_jobs_own_counter_does_not_pass_for_hadoops() {
    let mut counters = CounterSet::default();
    set_counter(&mut counters, "FileSystemCounters", "HDFS_BYTES_READ", 1);
    set_counter(&mut counters, "com.example.Stats", "HDFS_BYTES_READ", 2);
    set_counter(&mut counters, "FileSystemCounters", "HDFS_BYTES_WRITTEN", -1);
    assert_eq!(counters, CounterSet::from_iter([(Counter::HdfsBytesRead, 1)]));
}
