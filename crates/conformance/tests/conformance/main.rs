//! Compares yarnsim with what real Hadoop once did. `make conformance` asks Hadoop afresh.

mod folders;
mod public_data;
mod wrong_scheduler;

use yarnsim_conformance::generate::{self, Kind};
use yarnsim_conformance::{Coverage, Script, Transcript, compare};
use yarnsim_model::HadoopVersion;

fn matches_its_recordings(kind: Kind) {
    let mut coverage = Coverage::default();
    for (index, recording) in Transcript::committed(kind).unwrap().iter().enumerate() {
        compare(recording).unwrap_or_else(|difference| panic!("recording {index}, {difference}"));
        coverage.add(recording, None);
    }
    assert!(coverage.total.grants > 500, "{}", coverage.summary());
}

#[test]
fn fifo_decides_as_hadoop_did() {
    matches_its_recordings(Kind::Fifo);
}

#[test]
fn capacity_decides_as_hadoop_did() {
    matches_its_recordings(Kind::Capacity);
}

#[test]
fn fair_decides_as_hadoop_did() {
    matches_its_recordings(Kind::Fair);
}

/// Hadoop warns of it in every other round, and never kills it. The file is what `play` printed.
#[test]
fn a_borrowed_container_that_began_as_a_reservation_survives_preemption() {
    let recording = Transcript(Script::parse(include_str!("borrowed-reservation.txt")).unwrap());
    assert_eq!(recording.steps().filter(|(_, facts)| *facts == "warned 1.1.2").count(), 3);
    assert_eq!(compare(&recording), Ok(()));
}

/// Killing a held application makes Hadoop forget its user, whose leaf then takes nothing until the next round.
#[test]
fn a_round_of_preemption_brings_a_forgotten_user_back_into_the_walk() {
    let recording = Transcript(Script::parse(include_str!("recalled-user.txt")).unwrap());
    assert!(recording.steps().last().unwrap().1.contains("room 2 "));
    assert_eq!(compare(&recording), Ok(()));
}

#[test]
fn a_seed_gives_one_script_and_its_text_reads_back() {
    for kind in Kind::ALL {
        let script = generate::script(kind, HadoopVersion::V3_4, 7);
        assert_eq!(script, generate::script(kind, HadoopVersion::V3_4, 7));
        assert_ne!(script, generate::script(kind, HadoopVersion::V3_4, 8));
        assert_eq!(Script::parse(&script.to_string()).unwrap().to_string(), script.to_string());
    }
}

#[test]
fn a_configuration_that_only_hadoop_refuses_is_a_difference() {
    let mut recording = Transcript::committed(Kind::Fifo).unwrap().remove(0);
    recording.0.lines = vec!["invalid no such queue".to_owned()];
    let difference = compare(&recording).unwrap_err();
    assert_eq!((difference.hadoop.as_str(), difference.yarnsim.as_str()), ("no such queue", "accepted"));
}
