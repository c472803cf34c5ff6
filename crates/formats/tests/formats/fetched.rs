//! A job that was fetched from a history server. The sample is a real one, of four maps and a reduce.

use yarnsim_model::FinalStatus;

use crate::*;

#[test]
fn a_fetched_job_is_a_recorded_one() {
    let loaded = load_trace(sample("fetched/job.json"), "");
    let (job, replay) = (&loaded.scenario.jobs[0], mapreduce(&loaded.scenario.jobs[0]).replay.as_ref().unwrap());
    assert_eq!((replay.maps.len(), replay.reduces.len(), job.user.as_str()), (4, 1, "user-1"));
    assert_eq!(Vec::from_iter(job.actual.as_ref().unwrap().stage_ms.iter().map(|&(_, ms)| ms)), [39770, 6800]);
    assert_eq!(job.actual.as_ref().unwrap().outcome, Some(FinalStatus::Succeeded));
}

#[test]
fn a_damaged_one_is_refused() {
    let job = sample("fetched/job.json");
    for (damaged, problem) in [
        (job[..900].to_owned(), "remove the file, and capture again"),
        (job.replace("submitTime", "other"), "has no submitTime"),
        (job.replacen("SUCCEEDED", "RUNNING", 1), "not one in which a job ends"),
        (job.replace("\"mapsTotal\":4", "\"mapsTotal\":4000000000"), "over the limit"),
    ] {
        assert_has(&trace_refusal(damaged), problem);
    }
}
