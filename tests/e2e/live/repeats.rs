//! `kill` and `fault`, when what they ask for has happened already.

use super::{poll, serve};
use crate::support::{Desk, assert_holds};

#[test]
fn only_the_kill_that_ended_a_job_says_so() {
    let desk = Desk::new();
    let (_cluster, rm) = serve(&desk, "cluster --nodes 2 --speed 0 --out run");
    let submit = || desk.ok(&format!("submit --rm {rm} --detach --map-time 500h")).out.trim().to_owned();
    let kill_twice = |job: &str| {
        let said = [(); 2].map(|()| desk.ok(&format!("kill --rm {rm} {job}")).out);
        assert_eq!(said, [format!("Killed job {job}\n"), format!("Job {job} had already ended: KILLED\n")]);
    };
    kill_twice(&submit());

    desk.ok(&format!("speed --rm {rm} 300"));
    let running = submit();
    poll(&desk, &format!("status --rm {rm} {running}"), |job| job["state"] == "RUNNING");
    kill_twice(&running);
    assert_eq!(desk.read("run/scenario.toml").matches("kind = \"kill\"").count(), 2);
}

#[test]
fn a_fault_that_would_change_nothing_says_so_and_is_not_recorded() {
    let desk = Desk::new();
    let (_cluster, rm) = serve(&desk, "cluster --nodes 2 --speed 0 --out run");
    let steps = [
        ("slow node-1 --speed 1", "node-1 already had that speed; nothing was done"),
        ("slow node-1 --speed 0.3", "slow node-1 at 0s"),
        ("slow node-1 --speed 0.3", "node-1 already had that speed; nothing was done"),
        ("bad node-1", "bad node-1 at 0s"),
        ("bad node-1", "node-1 was already bad; nothing was done"),
        ("crash node-1", "crash node-1 at 0s"),
        ("crash node-1", "node-1 was already down; nothing was done"),
        ("bad node-1", "node-1 was already down; nothing was done"),
        ("decommission node-1", "decommission node-1 at 0s"),
        ("decommission node-1", "node-1 was already decommissioned; nothing was done"),
        ("join node-1", "join node-1 at 0s"),
        ("join node-2", "node-2 was already up; it restarted at 0s, without its containers"),
    ];
    for (fault, answer) in steps {
        assert_eq!(desk.ok(&format!("fault {fault} --rm {rm}")).out.trim(), answer);
    }
    assert_eq!(desk.read("run/scenario.toml").matches("[[faults]]").count(), 6);
}

#[test]
fn a_master_dies_once() {
    let desk = Desk::new();
    let (_cluster, rm) = serve(&desk, "cluster --nodes 1 --node-memory 64GiB --speed 300 --out run");
    for job in [1, 2] {
        desk.ok(&format!("submit --rm {rm} --detach --map-time 500h"));
        poll(&desk, &format!("status --rm {rm} {job}"), |job| job["state"] == "RUNNING");
    }
    desk.ok(&format!("speed --rm {rm} 0"));
    let fault = |fault: &str| desk.ok(&format!("fault {fault} --rm {rm}")).out;
    assert_holds(&fault("kill-am 1"), &["kill-am 1 at "]);
    // A heartbeat that was due before the pause may have told the ResourceManager.
    let again = desk.command(&format!("fault kill-am 1 --rm {rm}")).output().unwrap();
    let said = String::from_utf8([again.stdout, again.stderr].concat()).unwrap();
    assert!(said.contains("had already lost its master") || said.contains("has no master"), "{said}");
    // The ResourceManager hears of a master's end from its node, which now says nothing.
    fault("crash node-1");
    assert_eq!(fault("kill-am 2"), "job 2 had already lost its master; nothing was done\n");
    assert_eq!(desk.read("run/scenario.toml").matches("kill-am").count(), 1);
}
