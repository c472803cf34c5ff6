#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use yarnsim_formats::Format;

fuzz_target!(|data: &[u8]| -> Corpus { yarnsim_fuzz::workload(data, Format::BatchTask) });
