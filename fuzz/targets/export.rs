#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use yarnsim_formats::Plan;

fuzz_target!(|text: &str| -> Corpus {
    // A key that names a file could name one that is not the fuzzer's.
    if text.contains("file") || text.contains("include") {
        return Corpus::Reject;
    }
    let mut plan = Plan::parse("env = {}\njobs = [{ input = '1GiB' }]", "scenario").unwrap();
    yarnsim_fuzz::load(plan.conf(yarnsim_fuzz::file(text.as_bytes())));
    Corpus::Keep
});
