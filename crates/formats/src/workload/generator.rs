//! Draws a workload: random arrivals of jobs from weighted classes.

use std::sync::Arc;

use rand::Rng;
use yarnsim_dag::{StageUsage, StageWork, Tasks};
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::{DAY, Distribution, JobSpec, KeyedRng, Time};

use super::shape::Weighted;
use super::{Format, Trace, Traced};
use crate::error::suggest;
use crate::scenario::jobs;
use crate::scenario::table::Table;
use crate::work::dag_mut;
use crate::{Error, Result, limits, units};

pub(super) const KEYS: [&str; 7] = ["arrivals", "every", "duration", "count", "peak", "peak_ratio", "classes"];

pub(super) fn generate(table: &Table, rng: KeyedRng) -> Result<Vec<Traced>> {
    let refusal = |problem: String| Error::new(&table.origin, problem);
    let classes = table.tables("classes")?;
    if classes.is_empty() {
        return Err(refusal("a workload needs a `path`, or [[workloads.classes]] to generate jobs from".into()));
    }
    let classes = Weighted::new(classes.into_iter().map(JobClass::read).collect::<Result<_>>()?).map_err(refusal)?;
    let (mut trace, mut declared) = (Trace::default(), limits::Declared::default());
    for (submit, number) in Arrivals::read(table, rng.named("arrivals"))?.zip(1..) {
        let mut rng = rng.at(number);
        let mut job = classes.draw(&mut rng).draw(&mut rng);
        (job.name, job.submit) = (format!("{}-{number}", job.name), submit);
        declared.add_copies(&job, 1).map_err(refusal)?;
        trace.add(job, Format::Generator, &[]).map_err(|problem| refusal(format!("a generated job: {problem}")))?;
    }
    Ok(trace.jobs)
}

/// A Poisson process whose rate may vary over the day.
struct Arrivals {
    rng: KeyedRng,
    now: f64,
    mean_gap: f64,
    /// The rate at the peak is this fraction above its mean, and twelve hours later as far below.
    swing: f64,
    peak: f64,
    end: f64,
    left: u32,
}

impl Arrivals {
    fn read(table: &Table, rng: KeyedRng) -> Result<Arrivals> {
        let is_daily = table.get("arrivals", |kind| match kind.trim().to_lowercase().as_str() {
            "poisson" => Ok(false),
            "daily" => Ok(true),
            other => Err(suggest(other, &["poisson", "daily"])),
        })?;
        let mean_gap = table.need("every", |gap| {
            units::duration(gap).and_then(|gap| if gap > 0 { Ok(gap) } else { Err("expected at least 1ms".into()) })
        })?;
        let (duration, count) =
            (table.get("duration", units::duration)?, table.get("count", units::whole(1..=limits::JOBS))?);
        let expected = count.map(u64::from).or(duration.map(|duration| duration / mean_gap));
        let expected = expected.ok_or_else(|| "a generator needs a `duration` or a `count` of jobs".to_owned());
        expected
            .and_then(|jobs| limits::at_most(jobs, limits::JOBS.into(), "jobs"))
            .map_err(|problem| Error::new(&table.origin, problem))?;
        if let Some(entry) = table.entry("peak").or(table.entry("peak_ratio")).filter(|_| is_daily != Some(true)) {
            return Err(Error::new(&entry.origin, format!("{} needs arrivals = \"daily\"", entry.key)));
        }
        let ratio = table.get("peak_ratio", units::number(1.0..=1e6))?.unwrap_or(if is_daily == Some(true) {
            3.0
        } else {
            1.0
        });
        Ok(Arrivals {
            rng,
            now: 0.0,
            mean_gap: mean_gap as f64,
            swing: (ratio - 1.0) / (ratio + 1.0),
            peak: table.get("peak", units::duration)?.unwrap_or(DAY * 14 / 24) as f64,
            end: duration.map_or(f64::INFINITY, |duration| duration as f64),
            left: count.unwrap_or(u32::MAX),
        })
    }
}

impl Iterator for Arrivals {
    type Item = Time;

    /// Candidates come at the peak rate, and each is kept in proportion to the rate at its time.
    fn next(&mut self) -> Option<Time> {
        self.left = self.left.checked_sub(1)?;
        let peak_rate = 1.0 + self.swing;
        loop {
            self.now -= self.mean_gap / peak_rate * libm::log(1.0 - self.rng.random::<f64>());
            if self.now >= self.end {
                return None;
            }
            let rate = 1.0 + self.swing * libm::cos(std::f64::consts::TAU * (self.now - self.peak) / DAY as f64);
            if self.rng.random::<f64>() * peak_rate < rate {
                return Some(Time(self.now as u64));
            }
        }
    }
}

/// A job whose sizes are drawn anew each time.
struct JobClass {
    job: JobSpec,
    maps: Option<Distribution>,
    reduces: Option<Distribution>,
    input: Option<Distribution>,
    shuffle: Option<Bytes>,
    output: Option<Bytes>,
    /// In percent, of the tasks and bytes of each stage.
    scale: Option<Distribution>,
}

#[derive(Clone, Copy)]
enum Bytes {
    Drawn(Distribution),
    PercentOfInput(f64),
}

impl JobClass {
    fn read(table: &Table) -> Result<(JobClass, f64)> {
        const DRAWN: [&str; 6] = ["weight", "maps", "reduces", "input", "shuffle", "output"];
        const FIXED: [&str; 16] = [
            "framework",
            "stages",
            "tail",
            "executors",
            "busy",
            "name",
            "user",
            "queue",
            "kill_after",
            "hadoop",
            "map_time",
            "reduce_time",
            "containers",
            "am_memory",
            "am_vcores",
            "lifetime",
        ];
        table.allow(&[&DRAWN[..], &FIXED, &["scale"]].concat())?;
        let mut fixed = table.clone();
        fixed.remove("scale");
        // Those of a class of another framework stay, to be refused.
        let is_other = ["containers", "stages", "busy"].iter().any(|key| table.entry(key).is_some());
        DRAWN[..if is_other { 1 } else { 6 }].iter().for_each(|key| fixed.remove(key));
        let tasks = |text: &str| units::distribution(text, units::whole(0..=u64::from(limits::TASKS)));
        let sizes = |text: &str| units::distribution(text, units::size);
        let bytes = |text: &str| match text.trim().strip_suffix('%') {
            Some(percent) => units::number(0.0..=1e6)(percent).map(Bytes::PercentOfInput),
            None => sizes(text).map(Bytes::Drawn),
        };
        let percent = |text: &str| {
            units::whole(1..=1_000_000)(text.trim().strip_suffix('%').ok_or("expected a percentage such as 50%")?)
        };
        let class = JobClass {
            job: jobs::read_one(&fixed, &[])?,
            maps: table.get("maps", tasks)?,
            reduces: table.get("reduces", tasks)?,
            input: table.get("input", sizes)?,
            shuffle: table.get("shuffle", bytes)?,
            output: table.get("output", bytes)?,
            scale: table.get("scale", |text| units::distribution(text, percent))?,
        };
        if let Some(entry) = table.entry("scale").filter(|_| table.entry("stages").is_none()) {
            return Err(Error::new(&entry.origin, "scale belongs to a class with `stages`"));
        }
        Ok((class, table.get("weight", Weighted::<()>::weight)?.unwrap_or(1.0)))
    }

    fn draw(&self, rng: &mut KeyedRng) -> JobSpec {
        let mut job = self.job.clone();
        if let Some(mut work) = job.work.downcast_ref::<MapReduceWork>().cloned() {
            let tasks = |count: Distribution, key| count.draw(&mut rng.named(key)).min(limits::TASKS.into()) as u32;
            work.maps =
                self.maps.map(|maps| if maps == Distribution::Fixed(0) { 0 } else { tasks(maps, "maps").max(1) });
            work.reduces = self.reduces.map(|reduces| tasks(reduces, "reduces"));
            let input = self.input.map_or(0, |input| input.draw(&mut rng.named("input")));
            let bytes = |bytes: Bytes, key| match bytes {
                Bytes::Drawn(sizes) => sizes.draw(&mut rng.named(key)),
                Bytes::PercentOfInput(percent) => (input as f64 * percent / 100.0) as u64,
            };
            work.input_bytes = input;
            work.shuffle_bytes = self.shuffle.map(|shuffle| bytes(shuffle, "shuffle"));
            work.output_bytes = self.output.map(|output| bytes(output, "output"));
            job.work = Arc::new(work);
        }
        if let Some(scale) = self.scale
            && let Some(dag) = dag_mut(&mut job.work)
        {
            let percent = scale.draw(&mut rng.named("scale"));
            dag.stages.iter_mut().for_each(|stage| scale_stage(stage, percent));
        }
        job
    }
}

/// Each task keeps its time and its bytes.
fn scale_stage(stage: &mut StageWork, percent: u64) {
    if let Tasks::Drawn { count: count @ 1.., .. } = &mut stage.tasks {
        let scaled = u64::from(*count).saturating_mul(percent).div_ceil(100).clamp(1, limits::TASKS.into());
        stage.usage = StageUsage { cpu_ms: None, ..stage.usage.part(scaled, (*count).into()) };
        *count = scaled as u32;
    }
}
