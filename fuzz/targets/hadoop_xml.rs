#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::Plan;
use yarnsim_formats::hadoop::{Modelled, parse_conf, parse_job_conf};

static MODELLED: LazyLock<Modelled> = LazyLock::new(|| Modelled::new(&yarnsim_fuzz::KEYS));

fuzz_target!(|text: &str| {
    let _ = parse_job_conf(text, "input", &MODELLED);
    let Ok(conf) = parse_conf(text, "input") else { return };
    let mut plan = Plan::parse("env = {}\njobs = [{ input = '1GiB' }]", "scenario").unwrap();
    // A key that names a file could name one that is not the fuzzer's.
    for (key, entry) in conf.iter().filter(|(key, _)| !key.contains("file")) {
        plan.define(key, &entry.value);
    }
    yarnsim_fuzz::load(&plan);
});
