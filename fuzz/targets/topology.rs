#![no_main]

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::Plan;

fuzz_target!(|data: &[u8]| {
    yarnsim_fuzz::load(Plan::default().topology(yarnsim_fuzz::file(data)).define("yarn.node-labels.enabled", true));
});
