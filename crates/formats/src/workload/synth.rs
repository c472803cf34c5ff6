//! SYNTH specifications, from which Hadoop's `SynthTraceJobProducer` draws jobs for the Scheduler Load Simulator.

use std::io::BufRead;
use std::path::Path;

use rand::Rng;
use yarnsim_containers::ContainerGroup;
use yarnsim_mapreduce::TaskKind;
use yarnsim_model::{Distribution, JobSpec, KeyedRng, Resource, Time};

use super::shape::Weighted;
use super::sls::{AM_TYPES, AmType, Application, Defaults, Tasks};
use super::{Context, Format, Trace};
use crate::json::{self, Object, missing};
use crate::limits::Declared;
use crate::{Result, limits};

/// SLS raises every container to this.
const SMALLEST: Resource = Resource::new(1024, 1);

struct WorkloadDefinition {
    queue: Option<String>,
    /// From and to, in seconds.
    periods: Weighted<(u64, u64)>,
    classes: Weighted<JobDefinition>,
}

struct JobDefinition {
    name: String,
    user: String,
    master: AmType,
    seconds: Sample,
    reserves: bool,
    tasks: Vec<TaskDefinition>,
}

struct TaskDefinition {
    kind: TaskKind,
    priority: i32,
    opportunistic: bool,
    count: Sample,
    /// In milliseconds, as SLS takes it.
    time: Sample,
    memory_mb: Sample,
    vcores: Sample,
}

enum Sample {
    Continuous(Distribution),
    Discrete(Weighted<u64>),
}

pub(super) fn read(text: impl BufRead, path: &Path, context: &Context) -> Result<Trace> {
    let defaults = Defaults::new(&context.settings)?;
    let (mut trace, mut declared, mut is_first) = (Trace::default(), Declared::default(), true);
    json::for_each(text, path, &[], |_, spec| {
        if !std::mem::take(&mut is_first) {
            return Err("a SYNTH file holds one specification, and this is a second".into());
        }
        let nodes = spec.amount("num_nodes", limits::NODES)?.unwrap_or(0);
        let racks = nodes / spec.amount("nodes_per_rack", limits::NODES)?.unwrap_or(1).max(1);
        defaults.add_numbered_hosts(&mut trace.seen_hosts, nodes, racks);
        let workloads = weighted(spec, "workloads", "workload_weight", workload)?;
        let rng = context.rng().named("synth").at(spec.integer("rand_seed")?.unwrap_or(0) as u64);
        for number in 0..spec.amount("num_jobs", limits::JOBS)?.ok_or_else(|| missing("num_jobs"))? {
            let mut rng = rng.at(number.into());
            let workload = workloads.draw(&mut rng);
            let (from, to) = *workload.periods.draw(&mut rng);
            let submit = Time(1000 * rng.random_range(from..to.max(from + 1)));
            let class = workload.classes.draw(&mut rng);
            let application = class.draw(&mut rng, &defaults)?;
            let mut remarks = application.remarks();
            remarks.push(("jobs that may ask for a reservation, run without one", class.reserves.into()));
            let job = JobSpec {
                name: format!("{}_{number:06}", class.name),
                user: class.user.clone(),
                queue: workload.queue.clone(),
                submit,
                ..application.into_job(rng, &mut declared)?
            };
            declared.add_copies(&job, 1)?;
            trace.add(job, Format::Synth, &remarks)?;
        }
        Ok(())
    })?;
    Ok(trace)
}

fn weighted<T>(
    object: Object,
    list: &str,
    weight: &str,
    read: impl Fn(Object) -> Result<T, String>,
) -> Result<Weighted<T>, String> {
    let choices = object.objects(list)?.into_iter().map(|item| Ok((read(item)?, item.number(weight)?.unwrap_or(1.0))));
    Weighted::new(choices.collect::<Result<_, String>>()?).map_err(|problem| format!("{list}: {problem}"))
}

fn workload(object: Object) -> Result<WorkloadDefinition, String> {
    let second = |point: &Object| point.amount("time", limits::TIME / 1000)?.ok_or_else(|| missing("time"));
    let points = object.objects("time_distribution")?;
    let periods = points.iter().enumerate().map(|(index, point)| {
        let period = (second(point)?, second(points.get(index + 1).unwrap_or(point))?);
        Ok((period, point.number("weight")?.unwrap_or(1.0)))
    });
    Ok(WorkloadDefinition {
        queue: object.text("queue_name"),
        periods: Weighted::new(periods.collect::<Result<_, String>>()?)
            .map_err(|problem| format!("time_distribution: {problem}"))?,
        classes: weighted(object, "job_classes", "class_weight", class)?,
    })
}

fn class(object: Object) -> Result<JobDefinition, String> {
    let is_older_form = object.value("tasks").is_none();
    let chance = object.object("reservation").unwrap_or(object).number(if is_older_form {
        "chance_of_reservation"
    } else {
        "val"
    })?;
    Ok(JobDefinition {
        name: object.text("class_name").unwrap_or_else(|| "job".to_owned()),
        user: object.text("user_name").unwrap_or_else(|| "default".to_owned()),
        master: object.word("type", &AM_TYPES)?.unwrap_or(AmType::MapReduce),
        seconds: if object.value("duration").is_some() {
            Sample::read(object, "duration")?
        } else {
            Sample::read_pair(object, "dur")?
        },
        reserves: chance > Some(0.0),
        tasks: match is_older_form {
            true => vec![older_task_class(object, TaskKind::Map)?, older_task_class(object, TaskKind::Reduce)?],
            false => object.objects("tasks")?.into_iter().map(task_class).collect::<Result<_, _>>()?,
        },
    })
}

fn task_class(object: Object) -> Result<TaskDefinition, String> {
    Ok(TaskDefinition {
        kind: Tasks::kind(object, "type"),
        priority: object.amount("priority", i32::MAX)?.unwrap_or(0),
        opportunistic: Tasks::is_opportunistic(object, "execution_type")?,
        count: Sample::read(object, "count")?,
        time: Sample::read(object, "time")?,
        memory_mb: Sample::read(object, "max_memory")?,
        vcores: Sample::read(object, "max_vcores")?,
    })
}

fn older_task_class(class: Object, kind: TaskKind) -> Result<TaskDefinition, String> {
    let (name, priority) = if kind == TaskKind::Map { ("map", 20) } else { ("reduce", 10) };
    Ok(TaskDefinition {
        kind,
        priority,
        opportunistic: Tasks::is_opportunistic(class, &format!("{name}_execution_type"))?,
        count: Sample::read_pair(class, &format!("{}tasks", &name[..1]))?,
        time: Sample::read_pair(class, &format!("{}time", &name[..1]))?,
        memory_mb: Sample::read_pair(class, &format!("{name}_max_memory"))?,
        vcores: Sample::read_pair(class, &format!("{name}_max_vcores"))?,
    })
}

impl JobDefinition {
    fn draw(&self, rng: &mut KeyedRng, defaults: &Defaults) -> Result<Application, String> {
        let (mut tasks, mut total) = (Vec::new(), 0u64);
        for class in &self.tasks {
            let count = class.count.draw(rng);
            total = total.saturating_add(count);
            limits::at_most(total, limits::TASKS.into(), "tasks")?;
            let mut amount = |sample: &Sample| i64::try_from(sample.draw(rng)).unwrap_or(i64::MAX);
            let size = Resource::new(amount(&class.memory_mb), amount(&class.vcores)).max_each(SMALLEST);
            limits::check_size(size)?;
            let groups = match &class.time {
                Sample::Continuous(times) => vec![(count as u32, *times)],
                Sample::Discrete(times) => (0..count).map(|_| (1, Distribution::Fixed(*times.draw(rng)))).collect(),
            };
            tasks.extend(groups.into_iter().map(|(count, duration)| Tasks {
                kind: class.kind,
                opportunistic: class.opportunistic,
                group: ContainerGroup { count, size, priority: class.priority, duration, delay: 0, host: None },
            }));
        }
        let lifetime = self.seconds.draw(rng).saturating_mul(1000);
        Ok(Application { master: self.master, master_size: defaults.master, lifetime, tasks })
    }
}

impl Sample {
    fn read(parent: Object, key: &str) -> Result<Sample, String> {
        let sample =
            parent.object(key).ok_or_else(|| format!("{key:?} must be there, as in {{\"val\": 5, \"std\": 1}}"))?;
        if let Some(mean) = sample.number("val")? {
            let normal = sample.word("dist", &[("LOGNORM", false), ("NORM", true)])?.unwrap_or(false);
            return Sample::continuous(key, mean, sample.number("std")?, normal);
        }
        let numbers = |list| {
            sample
                .items(list)?
                .iter()
                .map(json::number)
                .collect::<Option<Vec<f64>>>()
                .ok_or(format!("{key}: {list} must be numbers"))
        };
        let (values, mut weights) = (numbers("discrete")?, numbers("weights")?);
        if weights.is_empty() {
            weights = vec![1.0; values.len()];
        }
        if weights.len() != values.len() || values.iter().any(|&value| value < 0.0) {
            return Err(format!("{key}: discrete needs values of 0 or more, and as many weights"));
        }
        let choices = values.into_iter().map(|value| value.round() as u64).zip(weights).collect();
        Weighted::new(choices).map(Sample::Discrete).map_err(|problem| format!("{key}: {problem}"))
    }

    /// The older form, `NAME_avg` with `NAME_stddev`.
    fn read_pair(class: Object, name: &str) -> Result<Sample, String> {
        let number = |ending| class.number(&format!("{name}_{ending}")).map(|number| number.unwrap_or(0.0));
        Sample::continuous(name, number("avg")?, Some(number("stddev")?), false)
    }

    fn continuous(key: &str, mean: f64, stddev: Option<f64>, normal: bool) -> Result<Sample, String> {
        if mean < 0.0 || stddev.is_some_and(|stddev| stddev < 0.0) {
            return Err(format!("{key} cannot be negative"));
        }
        // SLS takes a deviation of 0 for a sixth of the mean.
        let stddev = stddev.map_or(0.0, |stddev| if stddev == 0.0 { mean / 6.0 } else { stddev });
        Ok(Sample::Continuous(match (mean.round() as u64, stddev.round() as u64) {
            (mean, 0) => Distribution::Fixed(mean),
            (mean, stddev) if normal => Distribution::Normal { mean, stddev },
            (mean, stddev) => Distribution::LogNormal { mean, stddev },
        }))
    }

    fn draw(&self, rng: &mut KeyedRng) -> u64 {
        match self {
            Sample::Continuous(amounts) => amounts.draw(rng),
            Sample::Discrete(amounts) => *amounts.draw(rng),
        }
    }
}
