#![no_main]

use libfuzzer_sys::fuzz_target;
use yarnsim_formats::units;

fuzz_target!(|text: &str| {
    let _ = (units::size(text), units::memory(text), units::distribution(text, units::size));
    if let Ok(times) = units::durations(text) {
        assert_eq!(units::durations(&units::write_durations(times)), Ok(times));
    }
});
