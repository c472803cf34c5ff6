#![no_main]

use std::io::{Read, sink};

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::logs::for_each_in_archive;
use yarnsim_formats::spark::trim;

fuzz_target!(|data: &[u8]| {
    let copy = |log: &mut dyn Read| trim(log, &mut sink(), &mut |_, name| name.to_owned()).map(drop);
    let _ = copy(&mut &*data);
    let _ = for_each_in_archive(data, |_, log| copy(log));
});
