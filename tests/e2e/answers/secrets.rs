//! Only what the simulation uses is stored or shown, and that is enough to repeat the run.

use super::{configuration, desk_with, recorded_job};
use crate::support::{Desk, Printed, assert_holds, number};

const SECRET: &str = "hunter2";
const OPTIONS: &str = "-Dpassword=hunter2 -Xmx2400m";
/// What `OPTIONS` makes a map's container.
const MAP_MB: u64 = 3072;

/// Runs with the secret in the environment, and expects it in no output.
#[track_caller]
fn discreetly(desk: &Desk, code: i32, line: &str, more: &[&str]) -> Printed {
    let variables = [("TRUST_PW", SECRET), ("OPTIONS", OPTIONS), ("HEAP", "2400")];
    let printed = Printed::by(desk.command(line).args(more).envs(variables), code);
    assert!(!printed.out.contains(SECRET) && !printed.err.contains(SECRET), "{}{}", printed.out, printed.err);
    printed
}

#[track_caller]
fn assert_no_secret_in(desk: &Desk, folder: &str) {
    let files = desk.files(folder);
    assert!(files.contains_key("scenario.toml"));
    files.iter().for_each(|(name, text)| assert!(!text.contains(SECRET), "{name}:\n{text}"));
}

#[track_caller]
fn assert_maps_hold(desk: &Desk, folder: &str, megabytes: u64) {
    let mut maps = desk.csv(&format!("{folder}/attempts.csv"));
    maps.retain(|attempt| attempt["kind"] == "map");
    assert!(!maps.is_empty() && maps.iter().all(|map| number(map, "memory_mb") == megabytes), "{maps:?}");
}

/// The run has the heap and not the secret, and repeats byte for byte without the environment.
#[track_caller]
fn assert_only_the_heap_is_kept(desk: &Desk, line: &str, more: &[&str], megabytes: u64) {
    discreetly(desk, 0, &format!("run --attempts --out run {line}"), more);
    assert_no_secret_in(desk, "run");
    assert_maps_hold(desk, "run", megabytes);
    desk.ok("run run --attempts --out again");
    assert_eq!(desk.files("again"), desk.files("run"));
}

fn desk(scenario: &str) -> Desk {
    let desk = Desk::new();
    desk.write("job.toml", scenario);
    desk
}

#[test]
fn a_password_in_a_files_java_options_is_not_stored() {
    let desk = desk_with("password-in-java-opts.xml");
    let line = "job.toml --conf password-in-java-opts.xml -D yarn.scheduler.minimum-allocation-mb=100";
    assert_only_the_heap_is_kept(desk.write("job.toml", "jobs = [{}]"), line, &[], 1000);
}

#[test]
fn no_table_of_a_scenario_keeps_a_secret() {
    let layer = format!("{{ 'mapred.map.child.java.opts' = '{OPTIONS}', fs.s3a.secret.key = '{SECRET}' }}");
    let scenarios = [
        format!("hadoop = {layer}\njobs = [{{}}]"),
        format!("overrides = {layer}\njobs = [{{}}]"),
        format!("jobs = [{{ hadoop = {layer} }}]"),
        format!("jobs = [{{ inherited = {layer} }}]"),
        format!("workloads = [{{ every = '1s', count = 2, classes = [{{ maps = 1, hadoop = {layer} }}] }}]"),
        format!("env = {{ UNUSED = '{SECRET}' }}\nhadoop = {layer}\njobs = [{{}}]"),
    ];
    for scenario in scenarios {
        let desk = desk(&scenario);
        assert_only_the_heap_is_kept(&desk, "job.toml", &[], MAP_MB);
        assert!(!desk.read("run/scenario.toml").contains("s3a"));
    }
}

#[test]
fn references_are_followed_only_as_far_as_the_heap() {
    let cases: [(&str, &[&str]); 6] = [
        ("-Dpassword=${env.TRUST_PW} -Xmx${env.HEAP}m", &[]),
        ("${env.OPTIONS}", &[]),
        ("-Dpassword=${password} -Xmx${heap}", &["-Dpassword=hunter2", "-Dheap=2400m"]),
        ("-server ${common}", &["-Dcommon=-Dkey=${key} ${env.OPTIONS}", "-Dkey=hunter2"]),
        ("${options.${kind}}", &["-Dkind=large", "-Doptions.large=-Xmx2400m -Dp=hunter2", "-Doptions.small=hunter2"]),
        ("${mapreduce.reduce.java.opts}", &["-Dmapreduce.reduce.java.opts=${env.UNSET:--Xmx2400m} -Dp=hunter2"]),
    ];
    for (options, defines) in cases {
        let desk = desk("jobs = [{}]");
        desk.write("site.xml", configuration(&[("mapreduce.map.java.opts", options)]));
        assert_only_the_heap_is_kept(&desk, "job.toml --conf site.xml", defines, MAP_MB);
        let desk = self::desk(&format!("jobs = [{{ hadoop = {{ 'mapreduce.map.java.opts' = '{options}' }} }}]"));
        assert_only_the_heap_is_kept(&desk, "job.toml", defines, MAP_MB);
    }
}

#[test]
fn a_key_that_a_traces_job_refers_to_is_kept() {
    let desk = Desk::new();
    let properties = [("mapreduce.map.java.opts", "-Dp=${password} -Xmx${heap}m"), ("password", SECRET), ("heap", "1")];
    desk.write("day.json", recorded_job(1, "SUCCESS", &properties));
    assert_only_the_heap_is_kept(&desk, "--workload day.json -D heap=2400 -D password=hunter2", &[], MAP_MB);
}

#[test]
fn a_notice_names_an_unknown_key_without_its_value() {
    let desk = desk("jobs = [{}]");
    let defines = ["-Dmapreduce.map.java.opt=-Dp=hunter2", "-Dyarn.scheduler.password=hunter2", "-Ddfs.token=hunter2"];
    assert_only_the_heap_is_kept(&desk, "job.toml", &defines, 1024);
    assert_holds(&desk.read("run/summary.json"), &["did you mean mapreduce.map.java.opts?", "yarn.scheduler.password"]);
    for command in ["inspect", "size --target max<1h", "sweep --vary nodes=2,3 --seeds 1"] {
        discreetly(&desk, 0, &format!("{command} job.toml"), &defines);
    }
}

#[test]
fn an_error_does_not_quote_a_secret() {
    let endless = "hadoop = { 'mapred.child.java.opts' = '-Dp=hunter2 ${a}', a = '${b}', b = '${a}' }\njobs = [{}]";
    let cases = [
        (endless, "do not end"),
        ("[hadoop]\n'fs.s3a.secret.key' = hunter2", "job.toml:2: not valid TOML"),
        ("[hadoop]\n'fs.s3a.secret.key' hunter2==", "job.toml:2: not valid TOML"),
        ("hadoop = { 'yarnsim.password' = 'hunter2' }", "yarnsim.password"),
    ];
    for (scenario, message) in cases {
        assert_holds(&discreetly(&desk(scenario), 2, "run job.toml", &[]).err, &[message]);
    }
}

#[test]
fn a_sweep_keeps_only_the_heaps_of_its_factors_and_what_they_refer_to() {
    let desk = desk("nodes = [{ count = 1 }]\njobs = [{ maps = 12 }]");
    let vary = "mapreduce.map.java.opts=-Xmx800m -Dp=hunter2,-Xmx${heap}m -Dp=hunter2,${env.OPTIONS}";
    discreetly(
        &desk,
        0,
        "sweep job.toml -D heap=2400 -D token=hunter2 --seeds 1 --slurm 1 --out sweep --vary",
        &[vary],
    );
    desk.ok("sweep --resume sweep");
    assert_no_secret_in(&desk, "sweep");
    let makespans = Vec::from_iter(desk.csv("sweep/runs.csv").iter().map(|run| number(run, "makespan_ms")));
    assert!(makespans[0] < makespans[1] && makespans[1] == makespans[2], "{makespans:?}");

    let refusal = |vary| discreetly(&desk, 2, "sweep job.toml --vary", &[vary]).err;
    assert_holds(&refusal("fs.s3a.secret.key=hunter2,other"), &["fs.s3a.secret.key is not modelled"]);
    assert_holds(&refusal("mapreduce.map.java.opt=hunter2,other"), &["did you mean mapreduce.map.java.opts?"]);
    assert_holds(&refusal("mapred.child.java.opts=-Xmx1g -Dp=hunter2,-Xmx1g"), &["-Xmx1g is given twice"]);
}

#[test]
fn compare_shows_no_secret_that_the_first_release_stored() {
    let desk = desk("jobs = [{ maps = 1 }]");
    desk.ok("run job.toml --out old");
    let scenario = format!(
        "format = 1\nenv = {{ TOKEN = 'hunter2' }}\nhadoop = {{ 'fs.s3a.secret.key' = 'hunter2' }}\n\
         overrides = {{ 'mapreduce.map.java.opts' = '{OPTIONS}' }}\n\
         jobs = [{{ maps = 1, inherited = {{ 'dfs.password' = 'hunter2' }} }}]"
    );
    let mut summary = desk.json("old/summary.json");
    summary.as_object_mut().unwrap().remove("release").unwrap();
    desk.write("old/scenario.toml", scenario).write("old/summary.json", summary.to_string());

    desk.ok("run old -D mapreduce.map.java.opts=-Xmx1g --out new");
    let shown = discreetly(&desk, 0, "compare old new --json", &[]).out;
    assert_holds(&shown, &["hadoop.fs.s3a.secret.key", "(not shown)", "-Xmx2400m", "-Xmx1g"]);
}
