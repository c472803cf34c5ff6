mod conf;
mod resolved;
mod scenario;
mod swim;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use yarnsim_formats::{Loaded, Plan};
use yarnsim_model::{JobSpec, MapReduceWork, Work};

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
    let Work::MapReduce(work) = &job.work else { panic!("{} is not a MapReduce job", job.name) };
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
