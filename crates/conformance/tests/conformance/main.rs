//! Compares yarnsim with what real Hadoop once did. `make conformance` asks Hadoop afresh.

mod public_data;
mod wrong_scheduler;

use yarnsim_conformance::generate::{self, Kind};
use yarnsim_conformance::{Recording, Script, Tally, compare};

fn matches_its_recordings(kind: Kind) {
    let mut tally = Tally::default();
    for (index, recording) in Recording::committed(kind).unwrap().iter().enumerate() {
        compare(recording).unwrap_or_else(|difference| panic!("recording {index}, {difference}"));
        tally.add(recording, None);
    }
    assert!(tally.total.grants > 500, "{}", tally.summary());
}

#[test]
fn fifo_decides_as_hadoop_did() {
    matches_its_recordings(Kind::Fifo);
}

#[test]
fn a_seed_gives_one_script_and_its_text_reads_back() {
    for kind in Kind::ALL {
        let script = generate::script(kind, 7);
        assert_eq!(script, generate::script(kind, 7));
        assert_ne!(script, generate::script(kind, 8));
        assert_eq!(Script::parse(&script.to_string()).unwrap().to_string(), script.to_string());
    }
}

#[test]
fn a_configuration_that_only_hadoop_refuses_is_a_difference() {
    let mut recording = Recording::committed(Kind::Fifo).unwrap().remove(0);
    recording.0.lines = vec!["invalid no such queue".to_owned()];
    let difference = compare(&recording).unwrap_err();
    assert_eq!((difference.hadoop.as_str(), difference.yarnsim.as_str()), ("no such queue", "accepted"));
}
