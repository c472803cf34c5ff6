use std::path::PathBuf;

use yarnsim_conformance::{compare, verdicts};

#[test]
#[ignore = "reads the public data"]
fn each_configuration_is_accepted_or_refused_as_by_hadoop() {
    let data = PathBuf::from(std::env::var_os("YARNSIM_DATA").expect("YARNSIM_DATA names the data folder"));
    let recorded = verdicts::recorded(&data).unwrap();
    let names: Vec<String> = recorded.iter().map(|(name, _)| name.clone()).collect();
    assert_eq!(names, verdicts::file_names(&data).unwrap(), "every file needs a verdict");
    let differences: Vec<String> = recorded
        .iter()
        .filter_map(|(name, recording)| Some(format!("{name}, {}", compare(recording).err()?)))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
