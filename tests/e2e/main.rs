//! Tests of the binary, as a user runs it.

mod actions;
mod answers;
mod autoscaling;
mod capture;
mod causes;
mod chargeback;
mod compare;
mod explain;
mod features;
mod frame;
mod growth;
mod hadoop_cases;
mod hardware;
mod histories;
mod inputs;
mod keys;
#[cfg(unix)]
mod live;
mod monthly;
mod real_faults;
mod real_jobs;
mod real_time;
mod releases;
mod report;
mod run;
mod scenarios;
mod size;
mod spark_tez;
mod stalls;
mod start;
mod studies;
mod support;
mod sweep;
mod what_ifs;
mod workflows;
mod workloads;
