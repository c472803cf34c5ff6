//! `yarnsim usage` over several sources, by dates, in two levels, and with patterns.

use serde_json::json;
use yarnsim_formats::units;

use crate::support::{Desk, assert_holds, rows};

/// Each application holds 2 GiB, with its user, queue, name, tags, start and hours.
fn apps(first_number: usize, apps: &[(&str, &str, &str, &str, &str, u64)]) -> String {
    let listed = apps.iter().zip(first_number..).map(|(&(user, queue, name, tags, start, hours), number)| {
        let start = units::date(start).unwrap().0;
        json!({"id": format!("application_1_{number:04}"), "user": user, "queue": queue, "name": name,
            "applicationTags": tags, "finalStatus": "SUCCEEDED", "startedTime": start, "launchTime": start,
            "finishedTime": start + hours * 3_600_000, "memorySeconds": 2048 * 3600 * hours, "vcoreSeconds": 2 * 3600 * hours})
    });
    json!({"apps": {"app": Vec::from_iter(listed)}}).to_string()
}

/// The second job runs 6 hours in February of a leap year and 18 in March, and both files have it.
fn desk() -> Desk {
    let desk = Desk::new();
    let both = ("svc-load", "root.etl.night", "load", "team=ads,other", "2024-02-29 18:00", 24);
    desk.write("february.json", apps(1, &[("ana", "root.adhoc", "query 1", "", "2024-02-10", 10), both]));
    let others = [
        ("svc-scan", "root.etl.day", "scan", "", "2024-03-02", 3),
        ("ana", "root.adhoc", "bill-7", "", "2024-03-03", 1),
    ];
    desk.write("march.json", apps(2, &[both, others[0], others[1]]));
    desk
}

/// Each row's group, subgroup, jobs and hours.
fn usage(desk: &Desk, options: &str) -> Vec<String> {
    let row = |row: &crate::support::Row| {
        let hours = row["memory_mb_ms"].parse::<f64>().unwrap() / 2048.0 / 3.6e6;
        format!("{} {} {} {hours:.1}", row["group"], row.get("subgroup").map_or("-", String::as_str), row["jobs"])
    };
    rows(&desk.ok(&format!("usage --csv {options}")).out).iter().map(row).collect()
}

#[test]
fn a_job_counts_once_and_is_divided_among_the_months_in_which_it_ran() {
    let desk = desk();
    assert_eq!(usage(&desk, "february.json march.json --by month"), ["2024-02 - 2 16.0", "2024-03 - 2 22.0"]);
    assert_eq!(
        usage(&desk, "february.json march.json --by month,user"),
        [
            "2024-02 ana 1 10.0",
            "2024-02 svc-load 1 6.0",
            "2024-03 svc-load 0 18.0",
            "2024-03 svc-scan 1 3.0",
            "2024-03 ana 1 1.0"
        ]
    );
    assert_eq!(
        usage(&desk, "february.json --by user --by day"),
        ["svc-load 2024-02-29 1 6.0", "svc-load 2024-03-01 0 18.0", "ana 2024-02-10 1 10.0"]
    );
    assert_holds(&desk.ok("usage february.json --by month,job").out, &["Month", "Job", "application_1_0002  load"]);
}

#[test]
fn a_range_of_dates_takes_its_share_and_ranges_add_up_exactly() {
    let desk = desk();
    assert_eq!(
        usage(&desk, "february.json march.json --by user --from 2024-03 --until 2024-03-03"),
        ["svc-load - 1 18.0", "svc-scan - 1 3.0"]
    );
    let total = |dates: &str| {
        let rows = desk.ok(&format!("usage march.json --json {dates}")).json();
        rows.as_array().unwrap().iter().map(|row| row["vcore_ms"].as_u64().unwrap()).sum::<u64>()
    };
    let cut = "2024-03-01T01:02:03.457+01:00";
    assert_eq!(total(&format!("--until {cut}")) + total(&format!("--from {cut}")), total(""));
    assert_holds(&desk.ok("usage march.json --from 2025-01").err, &["no job ran within these dates"]);
}

#[test]
fn a_tag_decides_before_a_name_a_user_and_a_queue_in_records_and_in_runs() {
    let desk = desk();
    let groups = "ads.tags = ['Team=ad?']\nbilling.names = ['bill-*']\nservices.users = ['svc-*', 'nobody*']\n\
                  scans.users = ['svc-s*']\nrest.queues = ['root.*']";
    desk.write("groups.toml", groups);
    let expected = ["ads - 1 24.0", "rest - 1 10.0", "scans - 1 3.0", "billing - 1 1.0"];
    assert_eq!(usage(&desk, "february.json march.json --groups groups.toml"), expected);
    assert_holds(&desk.ok("usage march.json --groups groups.toml").err, &["no job has user \"nobody*\"\n"]);
    desk.ok("run --workload february.json march.json --out run");
    assert_eq!(usage(&desk, "run --groups groups.toml"), expected);
    assert_eq!(usage(&desk, "run run --by month"), ["2024-02 - 4 32.0", "2024-03 - 4 44.0"]);
}

#[test]
fn what_cannot_be_totalled_is_refused() {
    let desk = desk();
    desk.ok("run --out undated");
    desk.refuses("usage undated --by month", &["this run has no dates"]);
    desk.refuses("usage undated march.json --by job", &["give that run alone"]);
    desk.refuses("usage march.json --by month,user,queue", &["one or two different levels"]);
    desk.refuses("usage march.json --from 2024-03 --until 2024-03", &["must be later than --from"]);
    desk.refuses("usage march.json --from 03/01/2024", &["expected a date such as"]);
}
