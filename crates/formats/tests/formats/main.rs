mod cache;
mod cluster;
mod conf;
mod csv;
mod exports;
mod fetched;
mod folders;
mod ineffective;
mod logs;
mod resolved;
mod responses;
mod scenario;
mod shape;
mod swim;
mod traces;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use tempfile::TempDir;
use yarnsim_containers::ContainerWork;
use yarnsim_formats::{Loaded, Plan};
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::JobSpec;

/// A scratch folder of input files.
struct Files(TempDir);

impl Files {
    fn new() -> Files {
        Files(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn plan(&self, scenario: &str) -> Plan {
        Plan::read(&self.write("scenario.toml", scenario)).unwrap()
    }

    fn load(&self, scenario: &str) -> Loaded {
        self.plan(scenario).load(&[]).unwrap()
    }

    /// The message, with the scratch folder left out of its paths.
    fn refusal(&self, scenario: &str) -> String {
        let error = Plan::read(&self.write("scenario.toml", scenario)).and_then(|plan| plan.load(&[])).unwrap_err();
        error.to_string().replace(&format!("{}/", self.0.path().display()), "")
    }
}

fn load(scenario: &str) -> Loaded {
    Files::new().load(scenario)
}

fn refusal(scenario: &str) -> String {
    Files::new().refusal(scenario)
}

fn mapreduce(job: &JobSpec) -> &MapReduceWork {
    let Some(work) = job.work.downcast_ref::<MapReduceWork>() else { panic!("{} is not a MapReduce job", job.name) };
    work
}

/// A `<configuration>` with a property on each line from the second.
fn xml(properties: &[(&str, &str)]) -> String {
    let line =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>\n");
    format!("<configuration>\n{}</configuration>\n", properties.iter().map(line).collect::<String>())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// A file under `tests/samples`, which also seed the fuzzers.
fn sample(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

const WORKLOAD: &str = "workloads = [{ path = 'trace' }]\n";

/// Loads `content` as the only workload, with the rest of a `scenario`.
fn load_trace(content: impl AsRef<[u8]>, scenario: &str) -> Loaded {
    let files = Files::new();
    files.write("trace", content);
    files.load(&format!("{WORKLOAD}{scenario}"))
}

fn trace_refusal(content: impl AsRef<[u8]>) -> String {
    let files = Files::new();
    files.write("trace", content);
    files.refusal(WORKLOAD)
}

fn containers(job: &JobSpec) -> &ContainerWork {
    let Some(work) = job.work.downcast_ref::<ContainerWork>() else { panic!("{} is a MapReduce job", job.name) };
    work
}

fn job_setting(loaded: &Loaded, job: usize, key: &str) -> Option<String> {
    loaded.scenario.job_settings(&loaded.scenario.jobs[job]).text(key).unwrap()
}

#[track_caller]
fn assert_noticed(loaded: &Loaded, part: &str) {
    assert_has(&loaded.notices.join("\n"), part);
}

fn gzipped(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}
