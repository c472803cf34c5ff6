//! A saved `/ws/v1/cluster/apps` response (Hadoop's `AppsInfo`). It gives each application's memory-seconds and
//! vcore-seconds, which become executors that hold as much, evenly over its run.

use std::path::Path;
use std::sync::Arc;

use yarnsim_containers::totals::TotalsWork;
use yarnsim_mapreduce::keys::{AM_LABEL, JOB_LABEL, PRIORITY};
use yarnsim_model::{
    Conf, ContainerUsage, DAY, FinalStatus, JobSpec, Millis, RecordedResult, Resource, Settings, Time,
};

use super::chains::WorkflowMarks;
use super::skipped::Skipped;
use super::{Context, Format, Remark, Trace, app_summary};
use crate::json::{self, Object, missing};
use crate::keys::{APPS_MASTER_MEMORY, APPS_MAX_CONTAINER_MEMORY};
use crate::logs::HeldContainers;
use crate::{Notice, Result, input, limits, xml};

/// Containers are sized in these steps, so that a scheduler's rounding adds nothing.
const STEP_MB: i64 = 1024;
/// The size of an executor where no vcores show how many there were.
const USUAL_MB: i64 = 8192;

/// How a file lists its applications.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encoding {
    Json,
    Xml,
    /// As a ResourceManager's `ApplicationSummary` lines.
    Log,
}

#[derive(PartialEq)]
pub(super) struct Assumptions {
    master_mb: i64,
    max_container_mb: i64,
}

impl Assumptions {
    pub fn new(settings: &Settings) -> Result<Assumptions> {
        Ok(Assumptions {
            master_mb: settings.get_within(&APPS_MASTER_MEMORY, 1..=limits::MEMORY_MB)?,
            max_container_mb: settings.get_within(&APPS_MAX_CONTAINER_MEMORY, STEP_MB..=limits::MEMORY_MB)?,
        })
    }
}

pub(super) fn read(path: &Path, encoding: Encoding, context: &Context) -> Result<Trace> {
    let assumptions = Assumptions::new(&context.settings)?;
    let (mut trace, mut unlaunched, mut skipped) = (Trace::default(), 0, Skipped::default());
    let mut add = |app: Result<Object, String>| {
        let id = app.as_ref().ok().and_then(|app| app.text("id")).unwrap_or_else(|| "an application".to_owned());
        match app.and_then(|app| Ok(job(app, &assumptions)?.map(|job| (app, job)))) {
            Ok(Some((app, (job, remarks)))) => trace.add_listed(app, job, &remarks)?,
            Ok(None) => unlaunched += 1,
            Err(problem) => skipped.add(id, problem),
        }
        Ok(())
    };
    match encoding {
        // What is left of the wrappers is empty.
        Encoding::Json => json::for_each(input::open_text(path)?, path, &["apps", "app"], |_, app| {
            if app.0.is_empty() { Ok(()) } else { add(Ok(app)) }
        }),
        Encoding::Xml => xml::for_each(path, "app", |app| add(Ok(app))),
        Encoding::Log => app_summary::for_each(path, add),
    }?;
    skipped.report("applications", path, &mut trace)?;
    if unlaunched > 0 {
        let notice = Notice::new("applications in ").file(path.display());
        trace.notices.push(notice.text(format!(" that never got a container, left out: {unlaunched}")));
    }
    Ok(trace)
}

impl Trace {
    fn add_listed(&mut self, app: Object, mut job: JobSpec, remarks: &[Remark]) -> Result<(), String> {
        app.text("amHostHttpAddress").map(|address| self.seen_hosts.add(&address, None));
        let tags = app.text("applicationTags").unwrap_or_default();
        let (held, marks) = (held(&job), WorkflowMarks { tags, ..WorkflowMarks::default() }.complete(&mut job));
        self.add(job, Format::Apps, remarks)?;
        let added = self.jobs.last_mut().expect("it has just been added");
        (added.held, added.marks) = (held, marks);
        Ok(())
    }
}

fn job(app: Object, assumptions: &Assumptions) -> Result<Option<(JobSpec, Vec<Remark>)>, String> {
    let id = app.text("id").ok_or_else(|| missing("id"))?;
    let time = |key| app.integer(key).map(|time| time.and_then(crate::recorded::recorded_time));
    let submit = app.instant("startedTime")?;
    if submit == Time::ZERO {
        return Err("it has no startedTime, as when whoever saved it may not view it".into());
    }
    let finish = time("finishedTime")?;
    if finish.is_some_and(|finish| finish < submit) {
        return Err("its finishedTime is before its startedTime".into());
    }
    let age = finish
        .map(|finish| finish - submit)
        .or(app.amount("elapsedTime", limits::TIME)?)
        .ok_or_else(|| missing("finishedTime"))?;
    limits::at_most(age / DAY, limits::TASK_TIME / DAY - 1, "days from its startedTime to its end")?;
    let launch = time("launchTime")?;
    let run = ((submit + age) - launch.unwrap_or(submit)).max(1);
    let mean = |key| app.number(key).map(|seconds| seconds.map(|seconds| seconds.max(0.0) * 1000.0 / run as f64));
    let (memory_mb, vcores) = (mean("memorySeconds")?, mean("vcoreSeconds")?);
    if memory_mb == Some(0.0) && launch.is_none() {
        return Ok(None);
    }
    let mut work = totals(memory_mb.unwrap_or(0.0), vcores, run, assumptions);
    let ended = |word: &str| {
        ["state", "finalStatus"].iter().any(|key| app.text(key).is_some_and(|state| state.eq_ignore_ascii_case(word)))
    };
    let outcomes =
        [("KILLED", FinalStatus::Killed), ("FAILED", FinalStatus::Failed), ("SUCCEEDED", FinalStatus::Succeeded)];
    let outcome = outcomes.into_iter().find(|(word, _)| ended(word)).map(|(_, outcome)| outcome);
    let cut_short = matches!(outcome, Some(FinalStatus::Killed | FinalStatus::Failed));
    if cut_short {
        // It must still be there when it is killed.
        work.tail = limits::TASK_TIME;
    }
    let priority = app.integer("priority")?.filter(|&priority| priority > 0).map(|priority| priority.to_string());
    let label =
        |key| app.text(key).filter(|label| !label.is_empty() && label != "<Not set>" && label != "<DEFAULT_PARTITION>");
    let own = [
        (PRIORITY, priority),
        (JOB_LABEL, label("appNodeLabelExpression")),
        (AM_LABEL, label("amNodeLabelExpression")),
    ];
    let total = |mean: Option<f64>| (mean.unwrap_or(0.0) * run as f64).round() as u64;
    let actual = RecordedResult {
        outcome: outcome.filter(|_| finish.is_some()),
        master_start: launch.map(|launch| launch - submit),
        finish: Some(age),
        reserved: Some(ContainerUsage {
            memory_mb_ms: total(memory_mb),
            vcore_ms: total(vcores),
            ..ContainerUsage::default()
        }),
        ..RecordedResult::default()
    };
    let job = JobSpec {
        user: app.text("user").unwrap_or_else(|| JobSpec::DEFAULT_USER.to_owned()),
        queue: app.text("queue"),
        submit,
        kill_after: cut_short.then_some(age),
        hadoop: Arc::new(own.into_iter().filter_map(|(key, value)| Some((key.name, value?))).collect::<Conf>()),
        actual: Some(Box::new(actual)),
        source_id: id.clone(),
        ..JobSpec::new(app.text("name").unwrap_or(id), work)
    };
    limits::check_job(&job)?;
    let remarks = vec![
        ("applications still running when saved, replayed as far as they had come", finish.is_none().into()),
        ("applications without a launchTime, whose wait counts as running", launch.is_none().into()),
        ("applications without memorySeconds, run as a master alone", memory_mb.is_none().into()),
        ("failed applications, killed at their recorded age", ended("FAILED").into()),
    ];
    Ok(Some((job, remarks)))
}

/// Executors that hold this much memory and this many vcores with their master, on average over `run`.
fn totals(memory_mb: f64, vcores: Option<f64>, run: Millis, assumptions: &Assumptions) -> TotalsWork {
    let master = Resource::new(assumptions.master_mb, 1);
    let (memory_mb, vcores) =
        ((memory_mb - master.memory_mb() as f64).max(0.0), vcores.map(|all| (all - 1.0).max(0.0)));
    // The usual calculator counts every container as one vcore, so the vcores are the executors.
    let fewest =
        memory_mb / assumptions.max_container_mb.min(if vcores > Some(0.0) { i64::MAX } else { USUAL_MB }) as f64;
    let mean_count = vcores.unwrap_or(0.0).clamp(fewest, memory_mb / STEP_MB as f64);
    // A count that is barely over a whole number is that number, with a larger master than was assumed.
    let count = (mean_count * 0.995).ceil().min(f64::from(u32::MAX));
    let busy = if count == 0.0 { 0 } else { (run as f64 * mean_count / count) as Millis };
    // Two sizes, a step apart, make up any mean.
    let steps = (memory_mb / mean_count / STEP_MB as f64).max(1.0);
    let larger = (steps.fract() * count).round();
    let each_vcores = ((vcores.unwrap_or(0.0) / mean_count).round() as i64).clamp(1, 4);
    let group =
        |steps: f64, count: f64| (Resource::new((steps as i64).saturating_mul(STEP_MB), each_vcores), count as u32);
    let mut executors = vec![group(steps, count - larger), group(steps + 1.0, larger)];
    executors.retain(|&(_, count)| count > 0);
    TotalsWork { master, executors, busy: Some(busy), tail: run.saturating_sub(busy) }
}

/// What the job held on its cluster, as far as its totals say.
fn held(job: &JobSpec) -> Box<[HeldContainers]> {
    let (Some(work), Some(actual)) = (job.work.downcast_ref::<TotalsWork>(), &job.actual) else {
        return Box::default();
    };
    let (start, end) = ((job.submit + actual.master_start.unwrap_or(0)).0, (job.submit + actual.finish.unwrap_or(0)).0);
    let during = start..end.min(start + work.busy.unwrap_or(0)).max(start);
    let executors = work.executors.iter().map(|&(size, count)| HeldContainers {
        during: during.clone(),
        size,
        count,
        host: None,
        beside: None,
    });
    let beside = Some(work.executors.last().map_or(work.master, |&(size, _)| size));
    executors
        .chain([HeldContainers { during: start..end.max(start), size: work.master, count: 1, host: None, beside }])
        .collect()
}
