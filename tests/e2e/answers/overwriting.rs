//! No command writes over a user's file, and each finds out that it cannot write before it reads its inputs.

use super::recorded_job;
use crate::support::Desk;

#[test]
fn a_file_that_exists_is_left_as_it_is() {
    let desk = Desk::new();
    desk.write("day.json", recorded_job(1, "SUCCESS", &[])).write("mine.txt", "mine").ok("run --attempts --out run");
    let before = desk.files("");
    for command in ["report run --trace", "size --target max<1h --plot", "validate day.json --plot", "init"] {
        for file in ["mine.txt", "run/jobs.csv", "day.json", "run"] {
            desk.refuses(&format!("{command} {file}"), &[file, "already exists"]);
        }
    }
    assert!(desk.files("") == before);
}

#[cfg(unix)]
#[test]
fn a_link_is_not_written_through() {
    let desk = Desk::new();
    std::os::unix::fs::symlink("elsewhere", desk.path("link")).unwrap();
    desk.write("day.json", recorded_job(1, "SUCCESS", &[]))
        .refuses("validate day.json --plot link", &["already exists"]);
    assert!(!desk.path("elsewhere").exists());
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_any_input_is_read() {
    let desk = Desk::new();
    desk.write("full/mine.txt", "mine");
    for command in ["size --workload absent --target max<1h", "validate absent"] {
        desk.refuses(&format!("{command} --plot nowhere/plot.html"), &["nowhere/plot.html", "cannot write"]);
        desk.refuses(&format!("{command} --plot plot.html"), &["absent"]);
    }
    for command in ["run", "sweep --vary nodes=1,2", "cluster --listen 127.0.0.1:0"] {
        desk.refuses(&format!("{command} --workload absent --out full"), &["not empty"]);
        desk.refuses(&format!("{command} --workload absent --out full/mine.txt/run"), &["cannot make this folder"]);
        desk.refuses(&format!("{command} --workload absent --out new/run"), &["absent"]);
    }
    assert_eq!(Vec::from_iter(desk.files("").into_keys()), ["full/mine.txt"]);
    assert!(!desk.path("new").exists());
}

#[test]
fn an_edited_slurm_script_is_kept() {
    let desk = Desk::new();
    let sweep = "sweep --vary nodes=1,2 --slurm 2 --out sweep";
    assert_eq!(desk.ok(sweep).out, desk.ok(sweep).out);
    let edited = desk.read("sweep/sweep.sbatch") + "# mine\n";
    desk.write("sweep/sweep.sbatch", &edited).refuses(sweep, &["sweep.sbatch", "already exists"]);
    assert_eq!(desk.read("sweep/sweep.sbatch"), edited);
}
