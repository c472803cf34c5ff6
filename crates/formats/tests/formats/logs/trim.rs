//! A trimmed event log is the same application, without its secrets.

use std::path::Path;

use yarnsim_formats::Plan;
use yarnsim_formats::spark::trim;

use super::{SECRET, read_spark, spark_sample};
use crate::Files;

fn trimmed(log: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    trim(log, &mut kept, &mut |_, name| name.to_owned()).unwrap();
    kept
}

/// Returns how many logs it compared.
fn compare_logs_under(folder: &Path) -> usize {
    let files = Files::new();
    let jobs =
        |log: &[u8]| Plan::default().workload(files.write("log", log)).preview(&[]).ok().map(|it| it.scenario.jobs);
    let mut compared = 0;
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let stored = std::fs::read(entry.path()).unwrap();
        let log = zstd::decode_all(&stored[..]).unwrap_or(stored);
        if log.starts_with(b"{\"Event\"") {
            assert!(jobs(&trimmed(&log)) == jobs(&log), "{}", entry.path().display());
            compared += 1;
        }
    }
    compared
}

#[test]
fn trimming_keeps_all_that_is_read_and_no_secret() {
    let kept = String::from_utf8(trimmed(spark_sample().as_bytes())).unwrap();
    assert!(!kept.contains(SECRET));
    assert_eq!(read_spark(kept), read_spark(spark_sample()));
    let recordings = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/hadoop/spark-tez/recordings/held-out");
    assert_eq!(compare_logs_under(Path::new(recordings)), 6);
}

#[test]
#[ignore = "needs the public data"]
fn trimming_changes_no_job_of_the_public_data() {
    assert!(compare_logs_under(&Path::new(&std::env::var("YARNSIM_DATA").unwrap()).join("spark")) > 10);
}
