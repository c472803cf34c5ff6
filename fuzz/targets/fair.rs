#![no_main]

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::Plan;
use yarnsim_formats::xml::Xml;

fuzz_target!(|text: &str| {
    // Any other document could include files that are not the fuzzer's.
    if Xml::parse(text, "input").is_ok_and(|xml| xml.root().has_tag_name("allocations")) && !text.contains("include") {
        yarnsim_fuzz::load(Plan::default().conf(yarnsim_fuzz::file(text.as_bytes())));
    }
});
