#![no_main]

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::Plan;

/// A scenario with one of these could read files that are not the fuzzer's.
const FILE_KEYS: [&str; 5] = ["conf", "topology", "path", "inputs", "file"];

fuzz_target!(|text: &str| {
    let Ok(plan) = Plan::parse(text, "input") else { return };
    let Ok(unescaped) = text.parse::<toml::Table>().map(|table| table.to_string()) else { return };
    if FILE_KEYS.iter().any(|key| unescaped.contains(key)) {
        return;
    }
    if let Some(loaded) = yarnsim_fuzz::load(&plan) {
        let again = Plan::parse(&loaded.resolved(), "resolved").and_then(|plan| plan.preview(&yarnsim_fuzz::KEYS));
        assert_eq!(again.unwrap().resolved(), loaded.resolved());
    }
});
