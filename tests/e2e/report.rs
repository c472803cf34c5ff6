//! `yarnsim report`. `make test-browser` checks how the page behaves.

use crate::support::{Desk, assert_holds, number};

#[test]
fn a_redrawn_page_is_the_same_and_a_chosen_job_is_added() {
    let desk = Desk::with_examples();
    desk.ok("run sim-configs/chargeback.toml --out run");
    let page = desk.read("run/report.html");
    std::fs::remove_file(desk.path("run/report.html")).unwrap();
    assert_eq!(desk.ok("report run").out, "run/report.html\n");
    assert!(desk.read("run/report.html") == page && !page.contains("<figcaption>scan-2:"));
    desk.ok("report run --job scan-2 --groups sim-configs/groups/teams.toml");
    assert_holds(&desk.read("run/report.html"), &["<figcaption>scan-2:", "Usage by group", "warehouse"]);
    desk.refuses("report run --job scan-9", &["scan-9", "no such job"]);
}

#[test]
fn queues_are_drawn_against_their_guarantees() {
    let settings = r#"hadoop.yarn.scheduler.capacity.root = { queues = "a,b", a.capacity = 50, b.capacity = 50 }"#;
    for scheduler in ["capacity", "fair"] {
        let desk = Desk::new();
        desk.write("two.toml", format!("{settings}\njobs = [{{ queue = 'a' }}, {{ queue = 'b' }}]"));
        desk.ok(&format!("run two.toml --scheduler {scheduler} --out run"));
        let last = desk.csv("run/timeline.csv").pop().unwrap();
        assert_eq!(2 * number(&last, "guaranteed_mb"), number(&last, "cluster_mb"), "{scheduler}");
        assert_eq!(desk.read("run/report.html").matches("guaranteed</span>").count(), 2);
    }
}

#[test]
fn a_trace_has_every_attempt_and_its_slices_nest() {
    let desk = Desk::with_examples();
    for (scenario, out) in [("", "uber"), ("sim-configs/stragglers.toml", "waves")] {
        desk.ok(&format!("run {scenario} --attempts --out {out}"));
        desk.ok(&format!("report {out} --trace {out}.json"));
        let trace = desk.json(&format!("{out}.json"));
        let slices: Vec<_> =
            trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
        let attempts = desk.csv(&format!("{out}/attempts.csv"));
        for attempt in attempts.iter().filter(|attempt| !attempt["start_ms"].is_empty()) {
            let slice = slices.iter().find(|slice| slice["args"]["attempt_id"] == attempt["attempt_id"]).unwrap();
            assert_eq!(slice["ts"], 1000 * number(attempt, "start_ms"));
        }
        // Perfetto drops a slice that half overlaps another on its track.
        let span = |slice: &serde_json::Value| {
            let [start, length] = ["ts", "dur"].map(|field| slice[field].as_u64().unwrap());
            start..start + length
        };
        for (one, other) in slices.iter().flat_map(|one| slices.iter().map(move |other| (one, other))) {
            let overhangs = span(one).start < span(other).start
                && span(other).start < span(one).end
                && span(one).end < span(other).end;
            assert!(!(overhangs && one["pid"] == other["pid"] && one["tid"] == other["tid"]), "{one} {other}");
        }
    }
    desk.ok("run --out plain");
    desk.refuses("report plain --trace plain.json", &["no attempts.csv", "--attempts"]);
}
