//! A replayed history's own dates and ids, and windows of it.

use serde_json::json;

use crate::histories::desk_with;
use crate::support::{Desk, assert_holds, number};

const DAY: u64 = 86_400_000;
/// 2024-03-01 00:00 UTC.
const MARCH: u64 = 1_709_251_200_000;

#[test]
fn a_history_keeps_its_ids_and_dates_in_every_answer() {
    let desk = desk_with("crowded-fair");
    let (id, date) = ("job_1798884332056_0007", "2027-01-02 10:0");
    assert_holds(&desk.ok("run --workload done --conf conf --attempts --out run").out, &["job_1798884332056_", date]);
    assert!(desk.csv("run/jobs.csv").iter().all(|job| job["job_id"] == job["source_id"]));
    assert!(desk.csv("run/attempts.csv").iter().all(|row| row["attempt_id"].contains(&row["job_id"][3..])));
    for file in ["jobs.csv", "report.html"] {
        assert_holds(&desk.read(&format!("run/{file}")), &[id, date]);
    }
    assert_holds(&desk.ok("explain run application_1798884332056_0007").out, &[id, date]);
    assert_holds(&desk.ok("inspect done").out, &[date]);
    assert_holds(&desk.ok("usage run --by job").out, &[id]);
    desk.ok(&format!("report run --job {id} --trace trace.json"));
    assert_holds(&desk.read("trace.json"), &["attempt_1798884332056_0007_m_"]);
}

#[test]
fn a_window_starts_with_what_was_running() {
    let desk = desk_with("crowded-capacity");
    desk.ok("run --workload done --conf conf --out whole");
    let whole = desk.csv("whole/jobs.csv");
    let last = whole.iter().max_by_key(|job| number(job, "submit_ms")).unwrap();
    desk.ok(&format!("run whole --from {} --out window", last["submit_date"].replace(' ', "T")));
    let [job] = &desk.csv("window/jobs.csv")[..] else { panic!("only the last job is in the window") };
    let time = |job| number(job, "finish_ms") - number(job, "submit_ms");
    assert_eq!((time(job), &job["finish_date"]), (time(last), &last["finish_date"]));
    assert!(number(job, "submit_ms") < 1000);
    assert!(desk.csv("window/timeline.csv").iter().any(|row| row["time_ms"] == "0" && row["used_mb"] != "0"));

    desk.write("empty.toml", format!("[[workloads]]\npath = 'done'\nwarm_up = '0s'\nfrom = '{}'", last["submit_date"]));
    desk.ok("run empty.toml --conf conf --out empty");
    assert!(time(&desk.csv("empty/jobs.csv")[0]) * 3 < time(last) * 2);
}

#[test]
fn a_date_is_refused_for_a_workload_without_dates() {
    Desk::new()
        .write("day.tsv", "job0\t5\t5\t100\t0\t0\n")
        .refuses("run --workload day.tsv --from 2024-03-01", &["no dates"]);
}

#[test]
fn an_application_that_began_weeks_ago_moves_neither_time_zero_nor_utilisation() {
    let app = |number: u64, start: u64, end: u64| {
        let seconds = (end - start) / 1000;
        json!({
            "id": format!("application_1700000000000_{number:04}"), "name": format!("app-{number}"), "user": "etl",
            "queue": "default", "state": "FINISHED", "finalStatus": "SUCCEEDED", "applicationType": "SPARK",
            "startedTime": start, "launchTime": start, "finishedTime": end, "elapsedTime": end - start,
            "memorySeconds": 4096 * seconds, "vcoreSeconds": 2 * seconds,
        })
    };
    let hours = (0..6).map(|hour| app(hour + 2, MARCH + hour * 3_600_000, MARCH + (hour + 1) * 3_600_000));
    let apps = Vec::from_iter(hours.chain([app(1, MARCH - 21 * DAY, MARCH + DAY / 4)]));
    let desk = Desk::new();
    desk.write("apps.json", json!({ "apps": { "app": apps } }).to_string());
    desk.ok("run --workload apps.json --nodes 2 -D yarn.scheduler.capacity.maximum-am-resource-percent=0.5 --out run");
    let summary = desk.json("run/summary.json");
    assert_eq!((&summary["start_date_ms"], &summary["succeeded"]), (&json!(MARCH), &json!(7)));
    assert!((summary["memory_utilisation"].as_f64().unwrap() - 0.5).abs() < 0.02, "{summary:#}");
    let old = desk.csv("run/jobs.csv").into_iter().find(|job| job["name"] == "app-1").unwrap();
    assert_eq!([&old["submit_ms"], &old["submit_date"]], [&format!("-{}", 21 * DAY), "2024-02-09 00:00:00"]);
}
