//! The generator, and what a scenario can do to a workload.

use crate::*;

/// A job a minute for 1,000 minutes, each larger than the last.
fn shaped(keys: &str) -> Vec<std::sync::Arc<JobSpec>> {
    let files = Files::new();
    files.write(
        "day.tsv",
        (0..1000).map(|job| format!("job{job}\t{}\t60\t{}\t0\t0\n", job * 60, job * job)).collect::<String>(),
    );
    files.load(&format!("scheduler = 'fifo'\n[[workloads]]\npath = 'day.tsv'\n{keys}")).scenario.jobs
}

fn share(jobs: &[std::sync::Arc<JobSpec>], test: impl Fn(&JobSpec) -> bool) -> f64 {
    jobs.iter().filter(|job| test(job)).count() as f64 / jobs.len() as f64
}

#[test]
fn jobs_are_spread_over_queues_and_users_by_weight() {
    let jobs = shaped("queues = { etl = 3, root.adhoc = 1, idle = 0 }\nusers = ['ana', 'bo']");
    assert!((share(&jobs, |job| job.queue.as_deref() == Some("etl")) - 0.75).abs() < 0.05);
    assert!((share(&jobs, |job| job.queue.as_deref() == Some("root.adhoc")) - 0.25).abs() < 0.05);
    assert!((share(&jobs, |job| job.user == "bo") - 0.5).abs() < 0.05);
}

#[test]
fn a_window_starts_the_run() {
    let jobs = shaped("from = '1h'\nuntil = '2h'\nwarm_up = '10m'");
    let (background, within) = jobs.split_at(10);
    assert!(background.iter().all(|job| job.is_background) && within.iter().all(|job| !job.is_background));
    assert_eq!((within.len(), within[0].source_id.as_str()), (60, "job60"));

    let jobs = shaped("from = '1h'\nuntil = '2h'\nstart = '5s'\nwarm_up = '0s'");
    assert_eq!((jobs.len(), jobs[0].source_id.as_str(), jobs[0].submit.0), (60, "job60", 5000));
}

#[test]
fn filters_and_renaming_take_a_queue_with_or_without_its_root() {
    assert_eq!(shaped("only_name = ['JOB99']").len(), 11);
    let jobs =
        shaped("queues = ['root.a.x', 'a.y', 'b']\nonly_queue = 'a'\nmap_queue = { 'a.x' = 'one', '*' = 'rest' }");
    assert!((jobs.len() as f64 - 667.0).abs() < 50.0);
    assert!((share(&jobs, |job| job.queue.as_deref() == Some("one")) - 0.5).abs() < 0.06);
    assert_eq!(share(&jobs, |job| matches!(job.queue.as_deref(), Some("one" | "rest"))), 1.0);
}

#[test]
fn load_scales_jobs_and_bytes_within_the_same_span() {
    let bytes =
        |jobs: &[std::sync::Arc<JobSpec>]| jobs.iter().map(|job| mapreduce(job).input_bytes).sum::<u64>() as f64;
    for load in [0.3, 1.5, 2.0] {
        let jobs = shaped(&format!("load = {load}"));
        assert_eq!(jobs.len() as f64, 1000.0 * load);
        assert!((bytes(&jobs) / bytes(&shaped("")) / load - 1.0).abs() < 0.01);
        assert!(jobs.last().unwrap().submit.0 <= 999 * 60_000);
    }
}

const GENERATOR: &str = "
    [[workloads]]
    every = '30s'
    duration = '24h'
    classes = [
        { name = 'small', weight = 9, maps = 'uniform(1, 3)', map_time = '5s' },
        { name = 'large', input = 'lognormal(8GiB, 2GiB)', shuffle = '25%' },
    ]
";

#[test]
fn the_generator_draws_classes_by_weight_at_the_stated_rate() {
    let jobs = load(GENERATOR).scenario.jobs;
    assert!((jobs.len() as f64 / 2880.0 - 1.0).abs() < 0.06, "{}", jobs.len());
    assert!((share(&jobs, |job| job.name.starts_with("large-")) - 0.1).abs() < 0.02);
    assert!((share(&jobs, |job| mapreduce(job).maps == Some(3)) - 0.3).abs() < 0.03);
    let mut large = jobs.iter().map(|job| mapreduce(job)).filter(|work| work.maps.is_none());
    assert!(large.all(|work| work.shuffle_bytes == Some(work.input_bytes / 4) && work.input_bytes > 1 << 30));
    assert_eq!(load(GENERATOR).scenario.jobs, jobs);
}

#[test]
fn daily_arrivals_swing_about_the_same_mean() {
    let jobs = load(&format!("{GENERATOR}arrivals = 'daily'\npeak = '6h'\npeak_ratio = 9")).scenario.jobs;
    assert!((jobs.len() as f64 / 2880.0 - 1.0).abs() < 0.06, "{}", jobs.len());
    // The half day around the peak has 1/2 + 0.8/π of the jobs.
    assert!((share(&jobs, |job| job.submit.0 < 12 * 3_600_000) - 0.755).abs() < 0.03);
}

#[test]
fn a_workload_that_cannot_be_made_says_why() {
    for (change, message) in [
        ("from = '30h'", "leave none of its"),
        ("peak = '3h'", "peak needs arrivals = \"daily\""),
        ("queues = { a = 0 }", "at least one above 0"),
        ("lode = 2", "did you mean \"load\"?"),
    ] {
        assert_has(&refusal(&format!("{GENERATOR}{change}")), message);
    }
    assert_has(&refusal(&GENERATOR.replace("30s", "1ms")), "86400000 jobs is over the limit");
    assert_has(&refusal("[[workloads]]"), "a workload needs a `path`");
}
