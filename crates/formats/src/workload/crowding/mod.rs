//! Takes the crowding of their day out of recorded tasks' times, and estimates the machines that they ran on.
//!
//! It is the simulation run backwards: given what each stage's tasks use, the time that a task would lose among those
//! that really ran beside it is taken off its recorded time. So a replay in the same company takes as long again.

mod saturation;
mod timeline;

use std::collections::HashMap;

use rayon::prelude::*;
use timeline::{Company, Load, Stay, Timeline};
use yarnsim_dag::Tasks;
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::{Millis, Rates};

use super::Traced;
use crate::recorded_run::{Part, RecordedRun, Span, StageLoad};
use crate::work;

/// The least that any machine has: a core, a disk and a gigabit.
const LEAST: Load = [Rates::CORE as f64, Rates::DISK as f64, Rates::GIGABIT as f64];
/// Tasks that never used half a core or a fifth of a disk between them say nothing about their machines.
const TELLING: [f64; 2] = [0.5 * LEAST[0], 0.2 * LEAST[1]];
/// Cores are rounded up if the tasks got this much beyond a whole number, which mean rates alone would not give them.
const PART_OF_A_CORE: f64 = 0.25;

/// A machine's cores, disks and network, as far as they are known.
pub(crate) type KnownHardware = [Option<u32>; 3];

/// A job's place, and that of one of its spans.
type SpanId = (u32, u32);

/// All jobs' spans, by node.
struct Nodes<'a> {
    jobs: &'a [Traced],
    /// By job: how many stages the jobs before it have.
    first_stages: Vec<usize>,
    spans: Vec<Vec<SpanId>>,
}

/// Returns the machine that the records show, if they show one.
pub(super) fn remove(jobs: &mut [Traced], described: KnownHardware) -> KnownHardware {
    let runs = || jobs.iter().filter_map(|job| job.run.as_deref());
    let achieved: Vec<Load> = runs().flat_map(achieved_rates).collect();
    if achieved.iter().all(|&rates| rates == [0.0; 3]) {
        return [None; 3];
    }
    let counted_share =
        |load: &Option<StageLoad>| load.map_or(1.0, |load| 1.0 - load.estimated_cpu_ms / load.cpu_ms.max(1.0));
    let (nodes, counted) = (Nodes::new(jobs), Vec::from_iter(runs().flat_map(|run| &run.stages).map(counted_share)));
    let (sustained, companies) = nodes.survey(&achieved, &counted);
    let mut shown: Load = std::array::from_fn(|device| sustained[device].max(LEAST[device]));
    shown[0] = (shown[0] / LEAST[0] - PART_OF_A_CORE).ceil() * LEAST[0];
    // A machine that is described as smaller than the record shows is not the one that the jobs ran on.
    let capacity = std::array::from_fn(|device| shown[device].max(described[device].unwrap_or(0).into()));

    // Spark and Tez give each task a core, and their logs miss what Python uses, so only a stated count is believed.
    let trusts_cores = jobs.iter().flat_map(|job| {
        let trusts = described[0].is_some() || job.spec.work.downcast_ref::<MapReduceWork>().is_some();
        std::iter::repeat_n(trusts, job.run.as_ref().map_or(0, |run| run.stages.len()))
    });
    let stages = achieved.iter().zip(&companies).zip(trusts_cores);
    let rates = Vec::from_iter(
        stages.map(|((&achieved, company), trusts)| saturation::full_speed_rates(achieved, company, capacity, trusts)),
    );

    let (losses, first_stages) = (nodes.losses(&rates, capacity), nodes.first_stages);
    for (job, first) in jobs.iter_mut().zip(first_stages) {
        set_rates(job, &rates[first..]);
    }
    for ((job, span), lost_ms) in losses.into_iter().flatten() {
        shorten(&mut jobs[job as usize], span, lost_ms);
    }
    let is_telling = sustained[0] >= TELLING[0] || sustained[1] >= TELLING[1];
    shown.map(|amount| is_telling.then_some(amount as u32))
}

fn achieved_rates(run: &RecordedRun) -> Vec<Load> {
    let mut times = vec![0.0; run.stages.len()];
    for span in run.spans.iter().filter(|span| span.part != Part::Other) {
        times[span.stage as usize] += f64::from(span.ms);
    }
    let rates = run.stages.iter().zip(times).map(|(load, ms)| match load {
        Some(load) if ms > 0.0 => Rates::of_task(load.cpu_ms, load.disk_bytes, load.network_bytes, ms),
        _ => Rates::ZERO,
    });
    rates.map(|Rates([cores, disks, network, _])| [cores, disks, network].map(f64::from)).collect()
}

impl<'a> Nodes<'a> {
    fn new(jobs: &'a [Traced]) -> Nodes<'a> {
        let (mut numbers, mut spans) = (HashMap::<&str, usize>::new(), Vec::<Vec<SpanId>>::new());
        let (mut first_stages, mut stages) = (Vec::new(), 0);
        for (job, place) in jobs.iter().zip(0..) {
            first_stages.push(stages);
            let Some(run) = &job.run else { continue };
            stages += run.stages.len();
            let number = |name: &'a String| {
                let next = numbers.len();
                *numbers.entry(name).or_insert(next)
            };
            let nodes = Vec::from_iter(run.nodes.list().iter().map(number));
            spans.resize_with(numbers.len(), Vec::new);
            run.spans.iter().zip(0..).for_each(|(span, index)| spans[nodes[span.node as usize]].push((place, index)));
        }
        Nodes { jobs, first_stages, spans }
    }

    fn timeline(&self, spans: &[SpanId]) -> Option<Timeline> {
        let stay = |&(place, index): &SpanId| {
            let job = &self.jobs[place as usize];
            let span = job.span(index);
            let [start, end] = [span.start, span.end()].map(|time| time.saturating_add_signed(-job.clock_offset_ms()));
            Stay { start, end, stage: self.first_stages[place as usize] + span.stage as usize, cores: span.cores }
        };
        Timeline::new(spans.iter().map(stay).collect())
    }

    /// The most that any node sustained, and each stage's company.
    fn survey(&self, achieved: &[Load], counted: &[f64]) -> (Load, Vec<Company>) {
        let of_node = |spans: &Vec<SpanId>| {
            let timeline = self.timeline(spans)?;
            let (sustained, companies) = timeline.survey(achieved, counted);
            // A stage's spans are next to each other.
            let mut by_stage = Vec::<(usize, Company)>::new();
            for (stage, company) in companies {
                match by_stage.last_mut() {
                    Some((last, sum)) if *last == stage => sum.add(&company, 1.0),
                    _ => by_stage.push((stage, company)),
                }
            }
            Some((sustained, by_stage))
        };
        let (mut most, mut companies): (Load, _) = ([0.0; 3], vec![Company::default(); achieved.len()]);
        // In batches, and then in order, so that neither memory nor rounding depends on the threads.
        for batch in self.spans.chunks(64) {
            for (sustained, by_stage) in batch.par_iter().filter_map(of_node).collect::<Vec<_>>() {
                most = std::array::from_fn(|device| most[device].max(sustained[device]));
                by_stage.iter().for_each(|(stage, company)| companies[*stage].add(company, 1.0));
            }
        }
        (most, companies)
    }

    fn losses(&self, rates: &[Rates], capacity: Load) -> Vec<Vec<(SpanId, f32)>> {
        let of_node = |spans: &Vec<SpanId>| {
            let lost_ms = self.timeline(spans)?.lost_ms(rates, capacity);
            Some(
                spans
                    .iter()
                    .copied()
                    .zip(lost_ms.into_iter().map(|ms| ms as f32))
                    .filter(|&(_, ms)| ms >= 0.5)
                    .collect(),
            )
        };
        self.spans.par_iter().filter_map(of_node).collect()
    }
}

impl Traced {
    fn span(&self, index: u32) -> Span {
        self.run.as_ref().expect("a job with spans has a run").spans[index as usize]
    }
}

/// `rates` start with those of the job's stages.
fn set_rates(job: &mut Traced, rates: &[Rates]) {
    if job.run.as_ref().is_none_or(|run| run.stages.iter().all(Option::is_none)) {
        return;
    }
    if let Some(replay) = work::replay_mut(&mut job.spec.work) {
        (replay.map_rates, replay.reduce_rates) = (rates[0], rates[1]);
    } else if let Some(dag) = work::dag_mut(&mut job.spec.work) {
        dag.stages.iter_mut().zip(rates).for_each(|(stage, &rates)| stage.rates = rates);
    }
}

fn shorten(job: &mut Traced, span: u32, lost_ms: f32) {
    let Span { ms, stage, part, .. } = job.span(span);
    let shortened = |time: Millis| (time as f64 * (1.0 - f64::from(lost_ms) / f64::from(ms))).round() as Millis;
    let (Part::Work(task) | Part::Copy(task)) = part else { return };
    if let Some(replay) = work::replay_mut(&mut job.spec.work) {
        let task = &mut [&mut replay.maps, &mut replay.reduces][stage as usize][task as usize];
        if matches!(part, Part::Copy(_)) {
            (task.copy, task.copy_limit) = (shortened(task.copy), task.copy_limit.map(shortened));
        } else {
            let failures = task.failures.iter_mut().map(|failure| &mut failure.time);
            failures.chain(&mut task.straggler_time).chain([&mut task.time]).for_each(|time| *time = shortened(*time));
        }
    } else if let Some(Tasks::Recorded(recorded)) =
        work::dag_mut(&mut job.spec.work).map(|dag| &mut dag.stages[stage as usize].tasks)
    {
        recorded.times[task as usize] = shortened(recorded.times[task as usize].into()) as u32;
    }
}
