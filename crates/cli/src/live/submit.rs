//! `yarnsim submit`: sends a job or a workload to a live cluster, and follows it.

use std::path::PathBuf;
use std::sync::Arc;

use yarnsim_dag::{Dag, Tasks};
use yarnsim_formats::{Plan, limits, units};
use yarnsim_live::api::job_event::Kind as Event;
use yarnsim_live::api::job_report::State;
use yarnsim_live::{Client, api};
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::{Conf, Distribution, JobSpec};
use yarnsim_report::text;
use yarnsim_spark::SparkWork;
use yarnsim_tez::TezWork;

use super::job_view::JobView;
use super::remote::Remote;
use super::wait_notices::with_wait_notices;
use crate::error::{Error, Result};
use crate::options::define;
use crate::output::{self, Format};

/// Submit a job to a live cluster, or play a workload into it
///
/// It follows the job as Hadoop's client does, and exits 1 unless the job succeeds.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  yarnsim submit --maps 4 --input 64MiB -D mapreduce.job.ubertask.enable=true\n  yarnsim submit --framework spark --stage 200x10s --stage 50x30s -D spark.executor.instances=8"
)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,

    /// Who submits [default: user, or the workload's own]
    #[arg(long)]
    user: Option<String>,

    /// The queue [default: mapreduce.job.queuename, or the workload's own]
    #[arg(long)]
    queue: Option<String>,

    /// A Hadoop setting of the job's own
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = define)]
    defines: Vec<(String, String)>,

    /// A trace, or a folder of job histories or logs, whose jobs are submitted each at its time
    #[arg(long = "workload", value_name = "PATH", num_args = 1.., conflicts_with = "JobArgs")]
    workloads: Vec<PathBuf>,

    /// A scenario, whose jobs are submitted each at its time. Its nodes and its cluster's settings are not used
    #[arg(long, value_name = "FILE", conflicts_with = "JobArgs")]
    scenario: Option<PathBuf>,

    /// Print the id and return once the job is submitted
    #[arg(long)]
    detach: bool,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
struct JobArgs {
    /// The job's name [default: mapreduce.job.name, or job]
    #[arg(long)]
    name: Option<String>,

    /// How many maps [default: the input's splits, or 1]
    #[arg(long, value_name = "N", value_parser = tasks, allow_negative_numbers = true)]
    maps: Option<u32>,

    /// How many reduces [default: mapreduce.job.reduces]
    #[arg(long, value_name = "N", value_parser = tasks, allow_negative_numbers = true)]
    reduces: Option<u32>,

    /// The size of the input, such as 10GiB
    #[arg(long, value_name = "SIZE", value_parser = units::size, allow_hyphen_values = true)]
    input: Option<u64>,

    /// Each map's time from launch to done, such as 10s or uniform(5s,15s) [default: from its bytes]
    #[arg(long, value_name = "TIME", value_parser = units::durations, allow_hyphen_values = true)]
    map_time: Option<Distribution>,

    /// Each reduce's time after its shuffle [default: from its bytes]
    #[arg(long, value_name = "TIME", value_parser = units::durations, allow_hyphen_values = true)]
    reduce_time: Option<Distribution>,

    /// What runs the stages [default: MapReduce, with maps and reduces]
    #[arg(long, ignore_case = true, requires = "stages", conflicts_with_all = ["maps", "reduces", "input", "map_time", "reduce_time"])]
    framework: Option<DagFramework>,

    /// A stage that reads the one before it, as its tasks and their time, such as 200x10s or 50xuniform(5s,15s)
    #[arg(long = "stage", value_name = "TASKSxTIME", value_parser = stage, requires = "framework")]
    stages: Vec<Tasks>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DagFramework {
    Spark,
    Tez,
}

pub fn execute(args: Args) -> Result<()> {
    let mut jobs = args.jobs()?;
    args.remote.with_client(async |client| match jobs.pop_if(|_| args.is_one_job()) {
        Some(job) => args.follow(&client, &job).await,
        None => args.play(&client, jobs).await,
    })
}

/// A cluster keeps the order only of the jobs in its own scenario.
fn check_links(jobs: &[Arc<JobSpec>]) -> Result<()> {
    const REMEDY: &str = "give them to `yarnsim cluster` or `yarnsim run`, which keep their order";
    let links = jobs.iter().filter_map(|job| job.links.as_ref());
    let (stated, recorded): (Vec<_>, Vec<_>) =
        links.filter(|links| links.after.len() + links.waits_for.len() > 0).partition(|links| links.recorded.is_none());
    if !stated.is_empty() {
        return Err(Error::Input(format!(
            "--scenario: jobs with `after` or `waits_for` cannot be submitted one by one; {REMEDY}"
        )));
    }
    if !recorded.is_empty() {
        output::notices(&[format!("jobs that followed others are submitted at their recorded times; {REMEDY}")]);
    }
    Ok(())
}

impl Args {
    fn is_one_job(&self) -> bool {
        self.workloads.is_empty() && self.scenario.is_none()
    }

    fn jobs(&self) -> Result<Vec<Arc<JobSpec>>> {
        // FIFO leaves the workload's queues as they are, for the cluster's own scheduler to judge.
        let mut plan = self.scenario.as_deref().map(Plan::read).transpose()?.unwrap_or_default();
        plan.scheduler("fifo")?;
        let mut own = Conf::default();
        for (key, value) in &self.defines {
            plan.define(key, value);
            own.set(key, value, "-D");
        }
        for path in &self.workloads {
            plan.workload(path);
        }
        let mut loaded = plan.without_warm_up().preview(&yarnsim_world::modelled_keys())?;
        output::notices(loaded.job_notices());
        check_links(&loaded.scenario.jobs)?;
        if self.is_one_job() {
            loaded.scenario.jobs.push(self.job.spec(&own).into());
        }
        for job in loaded.scenario.jobs.iter_mut().map(Arc::make_mut) {
            Arc::make_mut(&mut job.hadoop).extend(&own);
            job.queue = self.queue.clone().or(job.queue.take());
            self.user.iter().for_each(|user| job.user.clone_from(user));
        }
        if loaded.scenario.jobs.is_empty() {
            return Err(Error::Input("--scenario: it has no jobs".into()));
        }
        Ok(loaded.scenario.jobs)
    }

    async fn follow(&self, client: &Client, job: &JobSpec) -> Result<()> {
        let mut report = client.submit(job).await?;
        let id = report.job_id.clone();
        if self.detach && report.state() != State::Rejected {
            return if self.format.json { self.format.print(&JobView::from(report)) } else { output::print(id + "\n") };
        }
        if report.state() != State::Rejected {
            let reasons = report.not_uber.join("; ");
            let why_not = if reasons.is_empty() { reasons } else { format!("Not uberizing {id} because: {reasons}\n") };
            let mode = if is_mapreduce(&report) {
                format!("Job {id} running in uber mode : {}\n", report.uber)
            } else {
                String::new()
            };
            self.print_unless_json(format!("Running job: {id}\n{mode}{why_not}"))?;
            let mut last = String::new();
            report = with_wait_notices(client, Some(&id), client.watch(&id, |event| print_progress(event, &mut last)))
                .await?;
        }
        let job = JobView::from(report);
        let succeeded = job.state == State::Succeeded.as_str_name();
        let time = text::or_dash(job.time(), text::duration);
        let outcome = if succeeded { format!("Job {id} completed successfully\n") } else { String::new() };
        if job.state != State::Rejected.as_str_name() {
            self.print_unless_json(format!("{outcome}Job time: {time}\n{}", job.counters_block()))?;
        }
        if self.format.json {
            self.format.print(&job)?;
        }
        let failure = || format!("Job {id} failed with state {} due to: {}", job.state, text::plain(&job.diagnostics));
        if succeeded { Ok(()) } else { Err(Error::Failed(failure())) }
    }

    async fn play(&self, client: &Client, jobs: Vec<Arc<JobSpec>>) -> Result<()> {
        let (total, shown) = (jobs.len(), if self.detach { Event::Submitted } else { Event::Ended });
        let bar = output::progress(total, "jobs");
        let (mut seen, mut printed) = (Vec::new(), Ok(()));
        let see = |event: api::JobEvent| {
            if event.kind() == shown {
                let job = JobView::from(event.job.unwrap_or_default());
                let time = job.time().map(|time| format!(" in {}", text::duration(time))).unwrap_or_default();
                let line = format!("{} {} {}{time} {}", job.job_id, job.name, job.state, job.diagnostics);
                printed = bar.suspend(|| self.print_unless_json(text::plain(line.trim_end()) + "\n"));
                bar.inc(1);
                seen.push(job);
            }
            seen.len() < total && printed.is_ok()
        };
        with_wait_notices(client, None, client.play(jobs, see)).await?;
        printed?;
        if self.format.json {
            output::print_json(&seen)?;
        }
        let is_fine = |job: &&JobView| job.state == State::Succeeded.as_str_name() || job.finish_ms.is_none();
        match total - seen.iter().filter(is_fine).count() {
            0 => Ok(()),
            failed => Err(Error::Failed(format!("{failed} of {} did not succeed", text::counted(total, "job")))),
        }
    }

    /// With `--json`, standard output holds only that.
    fn print_unless_json(&self, lines: String) -> Result<()> {
        if self.format.json { Ok(()) } else { output::print(lines) }
    }
}

impl JobArgs {
    fn spec(&self, own: &Conf) -> JobSpec {
        let named = own.entry("mapreduce.job.name").map_or("job", |entry| &entry.value);
        let work = MapReduceWork {
            maps: self.maps.or(self.input.is_none().then_some(1)),
            reduces: self.reduces,
            input_bytes: self.input.unwrap_or(0),
            map_time: self.map_time,
            reduce_time: self.reduce_time,
            ..MapReduceWork::default()
        };
        let name = self.name.as_deref().unwrap_or(named);
        match self.framework {
            None => JobSpec::new(name, work),
            Some(DagFramework::Spark) => JobSpec::new(name, SparkWork::new(Dag::chain(&self.stages))),
            Some(DagFramework::Tez) => JobSpec::new(name, TezWork::new(Dag::chain(&self.stages))),
        }
    }
}

/// Hadoop's progress line whenever it differs from the `last`, and a word when a master fails.
fn print_progress(event: &api::JobEvent, last: &mut String) {
    let progress = match (event.kind(), &event.job) {
        (Event::MasterFailed, _) => return output::note("The job's master has failed; another takes over"),
        (Event::MasterRegistered, _) => api::Progress::default(),
        (Event::Progress | Event::Ended, Some(job)) => job.progress.unwrap_or_default(),
        _ => return,
    };
    let line = match event.job.as_ref().is_none_or(is_mapreduce) {
        true => format!(" map {:.0}% reduce {:.0}%", progress.map * 100.0, progress.reduce * 100.0),
        false => format!(" tasks {:.0}%", progress.overall * 100.0),
    };
    if line != *last {
        output::note(&line);
        *last = line;
    }
}

fn tasks(text: &str) -> Result<u32, String> {
    units::whole(0..=limits::TASKS)(text)
}

fn stage(text: &str) -> Result<Tasks, String> {
    let (count, time) = text.split_once(['x', 'X']).ok_or("expected tasks and their time, such as 200x10s")?;
    Ok(Tasks::Drawn { count: tasks(count)?, time: units::durations(time)? })
}

fn is_mapreduce(job: &api::JobReport) -> bool {
    job.kind() == api::job_report::Kind::MapReduce
}
