use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::{Distribution, Time};

use crate::*;

/// Arrival, name, queue and work.
fn jobs(csv: &str) -> Vec<(Time, String, Option<String>, MapReduceWork)> {
    let jobs = load_trace(csv, "scheduler = 'fifo'").scenario.jobs;
    jobs.iter().map(|job| (job.submit, job.name.clone(), job.queue.clone(), mapreduce(job).clone())).collect()
}

#[test]
fn columns_are_job_fields_or_hadoop_keys() {
    let loaded = load_trace(sample("csv/jobs.csv"), "");
    let [sort, grep] = &loaded.scenario.jobs[..] else { panic!("{:?}", loaded.scenario.jobs) };
    assert_eq!((mapreduce(sort).input_bytes, mapreduce(sort).maps), (3 << 29, Some(4)));
    assert_eq!(mapreduce(sort).map_time, Some(Distribution::Uniform { min: 5000, max: 9000 }));
    assert_eq!((grep.submit, grep.user.as_str(), mapreduce(grep).maps), (Time(90_000), "bo", None));
    assert_eq!([0, 1].map(|job| job_setting(&loaded, job, "mapreduce.map.memory.mb")), [Some("2048".into()), None]);
}

#[test]
fn a_spreadsheet_reads_like_a_clean_file() {
    let clean = jobs("name,submit,maps,input,map_time\n#1,0s,1000,1.5GiB,2s\nb,90s,2,1234567,\n");
    assert_eq!(clean.len(), 2);
    for untidy in [
        "\u{feff}sep=;\r\nJobs, March\r\n\r\nName;Submit;Maps;Input;Map Time\r\nb;0:01:30;2,0;1.234.567;\r\n;;;;\r\n#1;0;1000;1,5 GB;2 s\r\n",
        "\"Job name\"\tsubmit (s)\tmaps\tinput\tmap_time_ms\n#1\t0\t1 000\t1536m\t2000\nb\t90\t2\t1,234,567\n",
        ",name,submit,maps,input,map_time,notes\r,#1,2024-03-01 09:30,\"1,000\",1.5g,2s,big\r,b,2024-03-01T09:31:30Z,2,1234567,,\r",
    ] {
        assert_eq!(jobs(untidy), clean, "{untidy:?}");
    }
}

#[test]
fn whole_numbers_may_be_spelt_long() {
    let loaded = load_trace("name,maps,mapreduce.map.memory.mb\na,4E+00,2048.0\nb,,\n", "");
    assert_eq!((mapreduce(&loaded.scenario.jobs[0]).maps, loaded.scenario.jobs.len()), (Some(4), 2));
    assert_eq!(job_setting(&loaded, 0, "mapreduce.map.memory.mb").unwrap(), "2048");
}

#[test]
fn a_column_that_is_ignored_is_named() {
    assert_noticed(
        &load_trace("name,maps,cost centre\na,1,x\n", ""),
        "columns of trace that were ignored: \"cost centre\"",
    );
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused() {
    for (csv, message) in [
        ("maps,submit\n1,20\n", "trace:2: submit = \"20\": a duration needs a unit"),
        ("name;input\na;1.234 GB\n", "trace:2: input = \"1.234 GB\": the '.' may mark thousands or decimals"),
        ("name,maps,reducs\na,1,1\n", "trace:1: unknown column \"reducs\"; did you mean \"reduces\"?"),
        ("name,maps,Maps\na,1,1\n", "the column \"Maps\" comes twice"),
        ("name,maps\n\nSmith, J.,1\n", "trace:3: this row has 3 cells, but the header has 2"),
        ("name,maps\na,1\nTotal,1\n", "looks like a note or a total"),
        ("maps,name\r\n\r\n1,\"a\r\nb\"\r\n2,\"c\r\n3,d\r\n", "trace:5: a quote opens here and never closes"),
        ("name,maps\r\ra,x", "trace:3: maps = \"x\""),
        ("name,maps\n", "holds no jobs"),
    ] {
        assert_has(&trace_refusal(csv), message);
    }
}
