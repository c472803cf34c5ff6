//! `check --conf`, with Hadoop's answers written out.

use std::fs;

use tempfile::TempDir;
use yarnsim_conformance::generate::{Folder, Kind, properties_xml};
use yarnsim_conformance::{Coverage, Script, Transcript, examine};
use yarnsim_model::HadoopVersion;

const QUEUES: [(&str, &str); 3] = [("root.queues", "etl,bi"), ("root.etl.capacity", "70"), ("root.bi.capacity", "30")];

fn folder_with(name: &str, text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    folder
}

fn capacity_folder(settings: &[(&str, &str)]) -> TempDir {
    let named = |&(key, value): &(&str, &str)| (format!("yarn.scheduler.capacity.{key}"), value.to_owned());
    folder_with(
        "capacity-scheduler.xml",
        &properties_xml(&QUEUES.iter().chain(settings).map(named).collect::<Vec<_>>()),
    )
}

/// Each as `USER GROUPS QUEUE`.
fn submissions(folder: &TempDir) -> Vec<String> {
    let folder = Folder::read(folder.path(), HadoopVersion::V3_4).unwrap();
    let lines = (0..10).flat_map(|seed| folder.script(seed).lines).filter(|line| line.starts_with("submit "));
    lines.map(|line| line.split(' ').collect::<Vec<_>>()[2..5].join(" ")).collect()
}

fn examined(folder: &TempDir, answer: &str) -> Result<String, String> {
    let hadoop = |probe| Ok(Transcript(Script { lines: vec![answer.to_owned()], ..probe }));
    examine(folder.path(), HadoopVersion::V3_4, hadoop).map(|(_, caveats)| caveats).map_err(|error| error.to_string())
}

#[test]
fn scripts_use_the_folders_files_queues_and_mapped_users() {
    let folder = capacity_folder(&[("queue-mappings", "u:zoe:bi")]);
    let script = Folder::read(folder.path(), HadoopVersion::V3_4).unwrap().script(0);
    assert!(script.files["capacity-scheduler.xml"].contains("u:zoe:bi"));
    let submissions = submissions(&folder);
    for word in ["root.etl", "root.bi", "zoe"] {
        assert!(submissions.iter().any(|line| line.contains(word)), "{word}");
    }
}

#[test]
fn most_applications_come_from_those_whom_the_acls_name() {
    let capacity = capacity_folder(&[
        ("root.acl_submit_applications", " "),
        ("root.acl_administer_queue", "boss"),
        ("root.etl.acl_submit_applications", "zoe night"),
    ]);
    let fair = folder_with(
        "fair-scheduler.xml",
        "<allocations><queue name='root'><aclSubmitApps> </aclSubmitApps><aclAdministerApps>boss</aclAdministerApps>\
         <queue name='etl'><aclSubmitApps>zoe night</aclSubmitApps></queue></queue></allocations>",
    );
    let scheduler = ("yarn.resourcemanager.scheduler.class".to_owned(), "FairScheduler".to_owned());
    fs::write(fair.path().join("yarn-site.xml"), properties_xml(&[scheduler])).unwrap();
    for folder in [capacity, fair] {
        let submissions = submissions(&folder);
        let senders: Vec<_> = submissions.iter().filter_map(|line| line.strip_suffix(" root.etl")).collect();
        let counts = ["boss boss", "zoe zoe", "night-member night"]
            .map(|named| senders.iter().filter(|&&sender| sender == named).count());
        assert!(!counts.contains(&0) && counts.iter().sum::<usize>() * 2 > senders.len(), "{senders:?}");
    }
}

#[test]
fn what_a_comparison_leaves_out_is_named() {
    let folder = capacity_folder(&[]);
    let expiry = ("yarn.nm.liveness-monitor.expiry-interval-ms".to_owned(), "5000".to_owned());
    fs::write(folder.path().join("yarn-site.xml"), properties_xml(&[expiry])).unwrap();
    let caveats = examined(&folder, "hidden-settings => fs.defaultFS; yarn.resourcemanager.reservation-system.enable");
    let caveats = caveats.unwrap();
    for line in [
        "Overrode yarn.nm.liveness-monitor.expiry-interval-ms = 5000 with 10000000\n",
        "Hid from Hadoop: fs.defaultFS, yarn.resourcemanager.reservation-system.enable\n",
    ] {
        assert!(caveats.contains(line), "{caveats}");
    }
    assert_eq!(examined(&capacity_folder(&[]), "hidden-settings => "), Ok(String::new()));
}

#[test]
fn hadoop_is_asked_about_a_folder_that_yarnsim_refuses() {
    let folder = capacity_folder(&[("root.bi.capacity", "40")]);
    let agreed = examined(&folder, "invalid Illegal capacity sum").unwrap_err();
    assert!(agreed.contains("both refuse") && agreed.contains("Illegal capacity sum"), "{agreed}");
    let differing = examined(&folder, "hidden-settings => ").unwrap_err();
    assert!(differing.contains("differ") && differing.contains("Hadoop:  accepted"), "{differing}");
}

#[test]
fn hadoop_is_not_given_an_include_that_yarnsim_refuses() {
    let text =
        "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'><xi:include href='none.xml'/></configuration>";
    let folder = folder_with("yarn-site.xml", text);
    let error = examine(folder.path(), HadoopVersion::V3_4, |_| panic!("Hadoop was asked")).err().unwrap();
    assert!(error.to_string().contains("Hadoop is not asked"), "{error}");
}

#[test]
fn a_run_without_a_grant_does_not_pass() {
    let mut coverage = Coverage::default();
    assert!(!coverage.passes());
    let rejected = "submit 1 ann eng root.etl - 1024,1 - - - => refused".to_owned();
    coverage.add(&Transcript(Script { lines: vec![rejected], ..Script::default() }), None);
    let summary = coverage.summary();
    assert!(!coverage.passes() && summary.starts_with("nothing was compared") && !summary.contains('%'), "{summary}");
    assert!(summary.contains("reject 1 of 1 submissions"), "{summary}");
    coverage.add(&Transcript::committed(Kind::Fifo).unwrap()[0], None);
    assert!(coverage.passes());
}
