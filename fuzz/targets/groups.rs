#![no_main]

use libfuzzer_sys::fuzz_target;
use yarnsim_report::usage::Groups;

fuzz_target!(|text: &str| {
    let _ = Groups::parse(text, "input").map(|groups| groups.unmatched());
});
