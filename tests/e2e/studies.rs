//! Runs the commands in `docs/studies/` and checks their output and the conclusions. `make studies` rewrites the output.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Desk, Printed};

/// Runs the page's commands in order, in a shell, as a reader would.
fn follow(study: &str) -> Desk {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/studies").join(study);
    let (desk, page) = (Desk::with_examples(), fs::read_to_string(&path).unwrap());
    let mut parts: Vec<String> = page.split("```").map(str::to_owned).collect();
    let rewrites = env::var_os("YARNSIM_WRITE_STUDIES").is_some();
    for block in parts.iter_mut().filter(|part| part.starts_with("console\n")) {
        let mut redone = "console\n".to_owned();
        for command in block.split("\n$ ").skip(1) {
            let lines = 1 + command.lines().take_while(|line| line.ends_with('\\')).count();
            let command = command.lines().take(lines).collect::<Vec<_>>().join("\n");
            let mut shell = Command::new("sh");
            shell
                .arg("-c")
                .arg(format!("yarnsim() {{ \"$0\" \"$@\"; }}; {command}"))
                .arg(env!("CARGO_BIN_EXE_yarnsim"));
            redone += &format!("$ {command}\n{}", Printed::by(shell.current_dir(desk.path("")), 0).out);
        }
        assert!(
            rewrites || *block == redone,
            "{study} is stale; run `make studies`. It has\n{block}\nand not\n{redone}"
        );
        *block = redone;
    }
    if rewrites {
        fs::write(path, parts.join("```")).unwrap();
    }
    desk
}

/// A column of a sweep's estimates of a measure, for each variant in order.
fn estimates(desk: &Desk, sweep: &str, queue: &str, measure: &str, column: &str) -> Vec<f64> {
    let rows = desk.csv(&format!("runs/{sweep}/sweep.csv"));
    let rows = rows.iter().filter(|row| row["queue"] == queue && row["measure"] == measure);
    rows.map(|row| row[column].parse().unwrap_or(0.0)).collect()
}

/// The same of mean job time, in seconds.
fn job_times<const N: usize>(desk: &Desk, sweep: &str, queue: &str, column: &str) -> [f64; N] {
    <[f64; N]>::try_from(estimates(desk, sweep, queue, "job_time_mean_ms", column)).unwrap().map(|ms| ms / 1000.0)
}

#[test]
fn uber_pays_up_to_three_short_maps() {
    let desk = follow("uber.md");
    let gains = ["uber-idle", "uber-queued"].map(|sweep| {
        let [never, one, three, five, nine] = job_times(&desk, sweep, "(all)", "mean");
        assert!(three < one.min(five) && one.max(five) < never && never < nine, "{sweep}");
        assert!(job_times::<5>(&desk, sweep, "(all)", "change_high")[2] < 0.0, "{sweep}");
        never - three
    });
    assert!(gains[1] > 5.0 * gains[0]);
}

#[test]
fn the_best_slowstart_is_early_with_room_and_late_without() {
    let desk = follow("slowstart.md");
    let roomy = job_times::<4>(&desk, "slowstart-roomy", "(all)", "mean");
    let [early, half, late, last] = job_times(&desk, "slowstart-busy", "(all)", "mean");
    assert!(roomy.is_sorted() && late < early.min(half).min(last));
    assert!(early - late > roomy[2] - roomy[0]);
}

#[test]
fn capacity_keeps_up_with_fair_once_the_user_limit_is_raised() {
    let desk = follow("fair-capacity.md");
    let comparison = desk.ok("compare runs/fair runs/capacity --json").json();
    let figure = |path: &str| comparison.pointer(path).unwrap().as_f64().unwrap();
    let busy = (figure("/overall/0/memory_utilisation") + figure("/overall/1/memory_utilisation")) / 2.0;
    assert!((0.65..0.75).contains(&busy), "{busy}");
    assert!(figure("/queues/root.prod/1/job_time_ms/p95") > 1.3 * figure("/queues/root.prod/0/job_time_ms/p95"));
    assert_eq!([&comparison["losers"][0]["queue"], &comparison["losers"][0]["cause"]], ["root.prod", "AM limit"]);
    let [neither, users, masters, _] = job_times(&desk, "limits", "root.prod", "mean");
    assert!(users < 0.7 * neither && masters > 0.9 * neither);
    assert!(job_times::<2>(&desk, "tuned", "root.prod", "change")[1] <= 0.0);
}

#[test]
fn dynamic_allocation_ends_the_queueing_if_there_is_a_shuffle_service() {
    let desk = follow("dynamic-allocation.md");
    let comparison = desk.ok("compare runs/static runs/dynamic --json").json();
    let held = |run: usize| comparison["overall"][run]["memory_utilisation"].as_f64().unwrap();
    assert!(held(1) < 0.5 * held(0));
    assert!(comparison["losers"][0]["name"].as_str().unwrap().starts_with("notebook"));
    let [fixed, _, tracking, service] = job_times(&desk, "service", "(all)", "mean");
    assert!(tracking < fixed && fixed - service > 2.0 * (fixed - tracking));
}

#[test]
fn autoscaling_saves_most_of_the_cost_if_nodes_may_drain() {
    let desk = follow("autoscaling.md");
    let [peak, scaled] = ["peak", "scaled"].map(|run| desk.json(&format!("runs/{run}/summary.json")));
    let figures = |path: &str| [&peak, &scaled].map(|run| run.pointer(path).unwrap().as_f64().unwrap());
    let ([peak_cost, cost], [peak_slowest, slowest]) = (figures("/cost"), figures("/job_time_ms/max"));
    assert!(cost < peak_cost / 3.0 && (120_000.0..240_000.0).contains(&(slowest - peak_slowest)));
    assert_eq!(desk.ok("compare runs/peak runs/scaled --json").json()["losers"][0]["cause"], "waiting for nodes");

    let means = |sweep, measure| estimates(&desk, sweep, "(all)", measure, "mean");
    assert!(means("fixed", "cost")[1] > cost && means("fixed", "job_time_p99_ms")[1] > 1.8 * slowest);
    let [drained, forced, gently_drained, gently_forced] = means("drain", "cost")[..] else { panic!() };
    assert!(
        drained < gently_drained && gently_drained < gently_forced && gently_forced < peak_cost && peak_cost < forced
    );
}
