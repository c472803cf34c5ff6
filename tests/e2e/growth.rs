//! The cases in `tests/cases/growth`. Those that take minutes are played at a smaller size.

use std::process::Stdio;

use wait4::Wait4;

use crate::support::{Desk, number};

fn shrink(desk: &Desk, case: &str, from: &str, to: &str) {
    let text = desk.read(case);
    assert!(text.contains(from));
    desk.write(case, text.replace(from, to));
}

#[test]
fn too_many_tasks_at_once_are_refused_but_not_one_job_after_another() {
    let desk = Desk::with_cases("growth");
    desk.refuses("run huge-jobs.toml", &["limit is 10000000", "yarnsim.max-open-tasks"]);
    desk.write("turns.toml", "jobs = [{ count = 3, maps = 10, reduces = 0, every = '10m' }]");
    desk.ok("run turns.toml -D yarnsim.max-open-tasks=10");
    desk.refuses("run turns.toml -D yarnsim.max-open-tasks=9", &["limit is 9"]);
}

#[test]
fn a_job_that_has_yet_to_arrive_takes_under_600_bytes() {
    let peak = |jobs: u64| {
        let desk = Desk::with_cases("growth");
        // The first master is over the limit, which ends the run as soon as every job has been read and prepared.
        shrink(&desk, "five-million-jobs.toml", "5000000", &jobs.to_string());
        let mut command = desk.command("run five-million-jobs.toml -D yarnsim.max-open-tasks=1");
        let ended = command.stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
        assert_eq!(ended.status.code(), Some(2));
        ended.rusage.maxrss
    };
    let per_job = (peak(400_000) - peak(100_000)) / 300_000;
    assert!(per_job < 600, "{per_job} bytes");
}

#[test]
fn the_timeline_of_a_long_run_gets_coarser() {
    let desk = Desk::with_cases("growth");
    shrink(&desk, "endless-lifetime.toml", "1000d", "2d");
    desk.ok("run endless-lifetime.toml --out run");
    let times: Vec<_> = desk.csv("run/timeline.csv").iter().map(|row| number(row, "time_ms")).collect();
    let [.., before, _, last] = times[..] else { panic!("too few rows") };
    assert!(times[1] - times[0] <= 1000 && last - before >= 8000, "{before} {last}");
}
