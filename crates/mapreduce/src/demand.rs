//! Shares a job's work among its tasks.

use yarnsim_model::{Distribution, KeyedRng};

use crate::cost::{CostModel, Demand, Flow, TaskContext};
use crate::kind::PerKind;
use crate::{Counter, JobPlan, MapReduceWork, RecordedTasks, RecordedWork, TaskKind};

/// The demand of every task of one kind. It belongs to the task, so a second attempt meets the same data.
#[derive(Debug)]
pub struct Demands {
    distinct: Vec<Demand>,
    /// Tasks up to this one share the first demand. In most jobs only the last task differs.
    last_alike: u32,
}

impl Demands {
    pub fn new(kind: TaskKind, plan: &JobPlan, work: &MapReduceWork, rng: KeyedRng) -> Demands {
        let (conf, cost) = (&*plan.conf, &plan.conf.cost);
        let count = PerKind::new(plan.maps, plan.reduces)[kind];
        let task_context = TaskContext {
            task: &conf.tasks[kind],
            maps: plan.maps,
            replication: conf.splits.replication,
            uber: plan.uber.is_uber(),
        };
        let total = total_flow(kind, plan, work);
        let usual = match kind {
            TaskKind::Map if plan.splits.size > 0 => total.part(plan.splits.size.min(total.input), total.input),
            _ => total.part(1, count.max(1).into()),
        };
        let last_task = count.saturating_sub(1);
        let even = |task| if task < last_task { usual } else { total.less(usual, last_task.into()) };

        if let Some(replay) = &work.replay {
            let tasks = recorded_tasks(replay, kind).iter().zip(0..);
            let rates = PerKind::new(replay.map_rates, replay.reduce_rates)[kind];
            let each = |(task, index)| Demand {
                rates,
                copy_rates: rates,
                ..recorded(kind, task, replay.uber, even(index), cost, task_context)
            };
            return Demands::listed(tasks.map(each));
        }
        let time = PerKind::new(work.map_time, work.reduce_time)[kind];
        let demand = |task: u32, flow| {
            let mut demand = cost.demand(kind, flow, task_context);
            vary(kind, &mut demand, time, cost, rng.at(task.into()));
            if time.is_none() {
                demand.model_rates(kind, task_context.replication);
            }
            demand
        };
        let varies = time.map_or(cost.spread > 0.0, |time| !matches!(time, Distribution::Fixed(_)));
        if kind == TaskKind::Reduce && cost.skew > 0.0 {
            Demands::listed(skewed(total, count, cost.skew).zip(0..).map(|(flow, task)| demand(task, flow)))
        } else if varies || count <= 2 {
            Demands::listed((0..count).map(|task| demand(task, even(task))))
        } else {
            Demands { distinct: vec![demand(0, usual), demand(last_task, even(last_task))], last_alike: last_task - 1 }
        }
    }

    fn listed(demands: impl Iterator<Item = Demand>) -> Demands {
        Demands { distinct: demands.collect(), last_alike: 0 }
    }

    #[inline]
    pub fn of(&self, task: u32) -> &Demand {
        &self.distinct[task.saturating_sub(self.last_alike) as usize]
    }
}

pub fn recorded_tasks(replay: &RecordedTasks, kind: TaskKind) -> &[RecordedWork] {
    PerKind::new(&replay.maps, &replay.reduces)[kind]
}

/// What passes through all tasks of a kind. Without reduces, the maps write the output and nothing is shuffled.
fn total_flow(kind: TaskKind, plan: &JobPlan, work: &MapReduceWork) -> Flow {
    let (input, cost) = (work.input_bytes, &plan.conf.cost);
    let given_or = |given: Option<u64>, ratio: f64| given.unwrap_or((input as f64 * ratio) as u64);
    let shuffle = if plan.maps > 0 { given_or(work.shuffle_bytes, cost.shuffle_ratio) } else { 0 };
    let output = given_or(work.output_bytes, cost.output_ratio);
    match kind {
        TaskKind::Map if plan.reduces == 0 => Flow { input, shuffle: 0, output },
        TaskKind::Map => Flow { input, shuffle, output: 0 },
        TaskKind::Reduce => Flow { input: 0, shuffle, output },
    }
}

/// Applies the time that the job gives its tasks, or else the spread of modelled times.
fn vary(kind: TaskKind, demand: &mut Demand, time: Option<Distribution>, cost: &CostModel, mut rng: KeyedRng) {
    let work_ms = match (time, kind) {
        (Some(time), TaskKind::Map) => {
            demand.distant_bytes = 0.0;
            cost.take_startup(demand, time.draw(&mut rng))
        }
        (Some(time), TaskKind::Reduce) => time.draw(&mut rng) as f64,
        (None, _) if cost.spread > 0.0 => {
            let mean = demand.main_ms + demand.sort_ms;
            Distribution::LogNormal { mean: mean as u64, stddev: (mean * cost.spread) as u64 }.draw(&mut rng) as f64
        }
        (None, _) => return,
    };
    cost.set_work(demand, work_ms);
}

fn recorded(
    kind: TaskKind,
    task: &RecordedWork,
    was_uber: bool,
    share: Flow,
    cost: &CostModel,
    task_context: TaskContext,
) -> Demand {
    let counters = &task.counters;
    let mut demand =
        cost.demand(kind, if counters.is_empty() { share } else { Flow::recorded(kind, counters) }, task_context);
    let from_launch = |ms: u64| ms.saturating_add(if was_uber { cost.startup } else { 0 });
    demand.distant_bytes = 0.0;
    let work_ms = match kind {
        TaskKind::Map => cost.take_startup(&mut demand, from_launch(task.time)),
        TaskKind::Reduce => {
            let modelled = cost.startup.saturating_add(demand.copy_ms as u64);
            let least = from_launch(task.copy);
            let copy = task.copy_limit.map_or(least, |limit| modelled.min(from_launch(limit)).max(least));
            demand.copy_ms = cost.take_startup(&mut demand, copy);
            demand.tail_ms = Some(if task_context.uber { 0.0 } else { task.tail as f64 });
            task.time as f64
        }
    };
    cost.set_work(&mut demand, work_ms);
    if !counters.is_empty() {
        let bytes = |counter| counters.get(counter).unwrap_or(0);
        demand.hdfs_read = bytes(Counter::HdfsBytesRead);
        demand.local_read = bytes(Counter::FileBytesRead);
        demand.local_written = bytes(Counter::FileBytesWritten);
        demand.cpu_ms = counters.get(Counter::CpuMilliseconds).unwrap_or(demand.cpu_ms);
        demand.memory_mb = counters.get(Counter::PhysicalMemoryBytes).map_or(demand.memory_mb, |bytes| bytes >> 20);
    }
    demand
}

/// Zipf shares, largest first, that add up to the total exactly.
fn skewed(total: Flow, count: u32, exponent: f64) -> impl Iterator<Item = Flow> {
    const GRAINS: u64 = 1 << 52;
    let weights = (1..=count).map(move |rank| libm::pow(rank.into(), -exponent));
    let whole: f64 = weights.clone().sum();
    weights.scan((0.0, Flow::default()), move |(sum, given), weight| {
        *sum += weight;
        let so_far = total.part((*sum / whole * GRAINS as f64) as u64, GRAINS);
        Some(so_far.less(std::mem::replace(given, so_far), 1))
    })
}

impl Flow {
    fn part(self, numerator: u64, denominator: u64) -> Flow {
        let part = |bytes: u64| (u128::from(bytes) * u128::from(numerator) / u128::from(denominator)) as u64;
        Flow { input: part(self.input), shuffle: part(self.shuffle), output: part(self.output) }
    }

    fn less(self, each: Flow, times: u64) -> Flow {
        Flow {
            input: self.input - each.input * times,
            shuffle: self.shuffle - each.shuffle * times,
            output: self.output - each.output * times,
        }
    }
}
