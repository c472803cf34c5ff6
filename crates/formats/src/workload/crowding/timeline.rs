//! Goes through what ran on one recorded node, from each start or end to the next.

use yarnsim_model::hardware::fair_share;
use yarnsim_model::{Contention, Device, Rates};

/// No real node runs more tasks at once. Copies of one history do, and say nothing about hardware.
const MOST_TASKS: usize = 512;
/// A node has shown the throughput that it kept up around this share of its tasks' time.
const SUSTAINED: f64 = 0.05;

/// Of cores, disks and network, in the units of [`Rates`].
pub type Load = [f64; 3];

/// A task's time on the node.
#[derive(Clone, Copy)]
pub struct Stay {
    pub start: u64,
    pub end: u64,
    /// Counted over all jobs.
    pub stage: usize,
    /// As in [`Span`](crate::recorded_run::Span).
    pub cores: f32,
}

impl Stay {
    /// A task that got more of the cores than its stage's mean also moved its bytes faster.
    fn load(&self, achieved: &[Load]) -> Load {
        let mean = achieved[self.stage];
        let pace = f64::from(self.cores) * f64::from(Rates::CORE) / mean[0].max(1.0);
        if pace > 0.0 { mean.map(|rate| rate * pace) } else { mean }
    }
}

/// What ran on the node during some stays, summed over each of their milliseconds. It includes those stays themselves.
#[derive(Clone, Copy, Default)]
pub struct Company {
    pub ms: f64,
    pub tasks: f64,
    pub load: Load,
}

impl Company {
    pub fn add(&mut self, other: &Company, sign: f64) {
        self.ms += sign * other.ms;
        self.tasks += sign * other.tasks;
        self.load = std::array::from_fn(|device| self.load[device] + sign * other.load[device]);
    }
}

pub struct Timeline {
    stays: Vec<Stay>,
    /// Each with whether it is a start, and its stay. Ends come first in an instant.
    events: Vec<(u64, bool, u32)>,
}

impl Timeline {
    /// `None` if that cannot have been one node.
    pub fn new(stays: Vec<Stay>) -> Option<Timeline> {
        let both = |(stay, index): (&Stay, u32)| [(stay.start, true, index), (stay.end, false, index)];
        let mut events = Vec::from_iter(stays.iter().zip(0..).filter(|(stay, _)| stay.start < stay.end).flat_map(both));
        events.sort_unstable();
        let mut running = 0;
        for &(_, is_start, _) in &events {
            running = if is_start { running + 1 } else { running - 1 };
            if running > MOST_TASKS {
                return None;
            }
        }
        Some(Timeline { stays, events })
    }

    /// The throughput that the node sustained, and each stay's company. `achieved` has each stage's mean rates, and
    /// `counted` the share of its CPU time that counters show. Only that is evidence of cores.
    pub fn survey(&self, achieved: &[Load], counted: &[f64]) -> (Load, impl Iterator<Item = (usize, Company)>) {
        let mut companies = vec![Company::default(); self.stays.len()];
        let mut so_far = Company::default();
        let (mut since, mut tasks, mut load) = (0, 0.0, [0.0; 3]);
        for &(at, is_start, index) in &self.events {
            let ms = (at - std::mem::replace(&mut since, at)) as f64;
            if tasks > 0.0 && ms > 0.0 {
                so_far.add(&Company { ms, tasks: tasks * ms, load: load.map(|rate| rate * ms) }, 1.0);
            }
            let (sign, rates) = (if is_start { 1.0 } else { -1.0 }, self.stays[index as usize].load(achieved));
            companies[index as usize].add(&so_far, -sign);
            tasks += sign;
            load = std::array::from_fn(|device| load[device] + sign * rates[device]);
        }
        let sustained = std::array::from_fn(|device| {
            let share = |stay: &Stay| if device == Device::Cores as usize { counted[stay.stage] } else { 1.0 };
            let lived = self.stays.iter().zip(&companies).filter(|(_, company)| company.ms > 0.0);
            sustained(
                lived.map(|(stay, company)| (share(stay) * company.load[device] / company.ms, company.ms)).collect(),
            )
        });
        (sustained, self.stays.iter().map(|stay| stay.stage).zip(companies))
    }

    /// For each stay, the time that it would lose in a replay of just this, if each stage's tasks want `rates`.
    pub fn lost_ms(&self, rates: &[Rates], capacity: Load) -> Vec<f64> {
        let (mut lost_ms, mut running) = (vec![0.0; self.stays.len()], Vec::<(u32, Rates)>::new());
        let (mut since, mut load) = (0, [0.0; 3]);
        for &(at, is_start, index) in &self.events {
            let ms = (at - std::mem::replace(&mut since, at)) as f64;
            if ms > 0.0 && (0..3).any(|device| load[device] > capacity[device]) {
                let wants = |device: usize| running.iter().map(move |(_, rates)| (rates.0[device].into(), 1.0));
                let share = |device| capacity.get(device).map_or(f64::INFINITY, |&all| fair_share(all, wants(device)));
                let shares = std::array::from_fn(share);
                for &(index, rates) in &running {
                    lost_ms[index as usize] += ms * (1.0 - 1.0 / f64::from(Contention::of(rates, shares).factor));
                }
            }
            let (sign, rates) = (if is_start { 1.0 } else { -1.0 }, rates[self.stays[index as usize].stage]);
            load = std::array::from_fn(|device| load[device] + sign * f64::from(rates.0[device]));
            if is_start {
                running.push((index, rates));
            } else {
                running.retain(|&(other, _)| other != index);
            }
        }
        lost_ms
    }
}

/// A record gives only each task's mean rate, so the load of an instant means little. That over a task's life does:
/// `levels` has it for each task, with the length of that life.
fn sustained(mut levels: Vec<(f64, f64)>) -> f64 {
    levels.sort_unstable_by(|(a, _), (b, _)| b.total_cmp(a));
    let mut ms_to_go = SUSTAINED * levels.iter().map(|(_, ms)| ms).sum::<f64>();
    let is_sustained = |&(_, ms): &(f64, f64)| {
        ms_to_go -= ms;
        ms_to_go <= 0.0
    };
    levels.into_iter().find(is_sustained).map_or(0.0, |(load, _)| load)
}
