//! What a newcomer reaches for first.

use crate::support::{Desk, assert_holds};

#[test]
fn the_starter_scenario_runs_and_is_never_written_over() {
    let desk = Desk::new();
    desk.ok("init");
    assert_holds(&desk.ok("run scenario.toml").out, &["All 11 jobs succeeded", "10 uber"]);
    desk.write("scenario.toml", "# mine").refuses("init", &["scenario.toml: this file already exists"]);
    assert_eq!(desk.read("scenario.toml"), "# mine");
}

#[test]
fn completions_know_the_commands_and_their_options() {
    assert_holds(&Desk::new().ok("completions bash").out, &["explain", "--every-heartbeat"]);
}
