//! Tables of containers and of stages.

use crate::support::{Desk, assert_holds, number};

const ROOMY: &str = "--nodes 600 --node-memory 16GiB";

/// Of each job, in whole seconds.
fn times(desk: &Desk, options: &str) -> Vec<u64> {
    let _ = std::fs::remove_dir_all(desk.path("run"));
    desk.ok(&format!("run --out run {ROOMY} --workload {options}"));
    desk.csv("run/jobs.csv").iter().map(|job| (number(job, "finish_ms") - number(job, "submit_ms")) / 1000).collect()
}

#[test]
fn a_row_can_be_a_job_of_containers() {
    let desk = Desk::with_cases("inputs");
    assert!((1800..1810).contains(&times(&desk, "containers.csv")[0]));
    let gib_hours = desk.ok("usage run --json").json()[0]["memory_mb_ms"].as_f64().unwrap() / 1024.0 / 3.6e6;
    assert!((2000.0..2010.0).contains(&gib_hours), "{gib_hours}");
}

#[test]
fn a_batch_task_table_is_a_job_of_stages_with_or_without_its_header() {
    let desk = Desk::with_cases("inputs");
    let with_header = times(&desk, "task-table.csv");
    assert!(matches!(with_header[..], [400..420]), "{with_header:?}");
    assert_eq!(desk.ok("inspect task-table.csv --json").json()["tasks"]["total"], 110);
    let rows = desk.read("task-table.csv").split_once('\n').unwrap().1.to_owned();
    desk.write("bare.csv", rows + "M1,1,j_2,1,Running,1000,0,100,0.3\nR2_7,1,j_3,1,Terminated,1000,1001,100,0.3\n");
    assert_eq!(times(&desk, "bare.csv"), with_header);
    assert_holds(&desk.read("run/summary.json"), &["left out: 2; the first is j_2: line 3"]);
}

#[test]
fn a_faulty_batch_task_table_is_not_taken_for_another_format() {
    let desk = Desk::with_cases("inputs");
    desk.write("first.csv", "M1,1,j_1,1,,1000,1100,100,0.3\nM1,1,j_2,1,Terminated,1000,1100,100,0.3\n");
    assert_holds(&desk.ok("inspect first.csv").out, &["left out: 1; the first is j_1: line 1"]);
    // Alibaba's trace of GPUs has this heading, and its memory is not a percentage.
    desk.write("other.csv", desk.read("task-table.csv").replace("instance_num", "inst_num"));
    desk.refuses("inspect other.csv", &["has a column instance_num", "--column"]);
}

#[test]
fn a_stage_waits_for_all_that_it_reads_whatever_the_order_of_rows() {
    let desk = Desk::new();
    desk.write("a.csv", "job,stage,reads,tasks,time\nj,left,,4,100s\nj,right,,2,300s\nj,both,left;right,3,200s\n");
    desk.write("b.csv", "job,stage,reads,tasks,time\nj,both,left;right,3,200s\nj,right,,2,300s\nj,left,,4,100s\n");
    let time = times(&desk, "a.csv");
    assert!(matches!(time[..], [500..520]), "{time:?}");
    assert_eq!(times(&desk, "b.csv"), time);
}

#[test]
fn impossible_stages_are_refused() {
    let desk = Desk::new();
    for (rows, problem) in [
        ("j,a,b,1s,\nj,b,a,1s,", "in a circle"),
        ("j,a,c,1s,", "reads \"c\", which this job does not have"),
        ("j,a,,1s,\nj,a,,1s,", "comes twice"),
        ("j,a,,1s,ana\nj,b,,1s,bo", "has another user"),
    ] {
        desk.write("t.csv", format!("job,stage,reads,time,user\n{rows}\n"));
        desk.refuses("run --workload t.csv", &["t.csv:", problem]);
    }
}

#[test]
fn columns_are_mapped_by_heading_or_position_and_a_repeat_keeps_that() {
    let desk = Desk::new();
    desk.write("named.csv", "Task,Width,Seconds\nx,5,100\n").write("bare.csv", "x,5,100\n");
    desk.refuses("run --workload named.csv", &["--column"]);
    desk.refuses("run --workload named.csv --column Width=containers --column Secs=time", &["no column \"secs\""]);
    desk.refuses("run --workload named.csv --column Seconds=tmie", &["time"]);
    let named = times(&desk, "named.csv --column Task=name --column Width=containers --column Seconds=time_s");
    assert!(matches!(named[..], [100..110]), "{named:?}");
    assert_eq!(times(&desk, "bare.csv --column 1=name --column 2=containers --column 3=time_s"), named);
    desk.ok("run run --out again");
    assert_eq!(desk.read("again/jobs.csv"), desk.read("run/jobs.csv"));
}
