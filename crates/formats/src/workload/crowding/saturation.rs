//! Judges whether a recorded stage was held back by its nodes, and so what its tasks would use at full speed.

use std::ops::Range;

use yarnsim_model::{Device, Rates};

use super::timeline::{Company, Load};

/// From where a device's use makes saturation possible, to where it makes it certain. CPU time is measured directly.
/// A disk or a link gives much less than its best when many tasks share it.
const CORES_IN_USE: Range<f64> = 0.6..0.85;
const OTHERS_IN_USE: Range<f64> = 0.2..0.45;
/// The same for a stage's time over the least that it could have taken.
const WAITING: Range<f64> = 1.0..1.15;
/// A Java task keeps a little more than one core busy, with its compiler and collector.
const THREADS: f64 = 1.05;
/// The share of its own reading and writing that a task cannot overlap with its computing.
const EXPOSED_TRANSFER: f64 = 0.5;

/// `achieved` are the stage's mean rates in the record. Its waiting is put down to the cores only if `trusts_cores`.
pub fn full_speed_rates(achieved: Load, company: &Company, capacity: Load, trusts_cores: bool) -> Rates {
    let node_load = company.load.map(|load| load / company.ms.max(1.0));
    let in_use: Load = std::array::from_fn(|device| node_load[device] / capacity[device]);
    let suspicion = |device: usize| {
        let is_cores = device == Device::Cores as usize;
        let is_minor_user = achieved[device] * company.tasks < 0.5 * company.load[device];
        let range = if is_cores { CORES_IN_USE } else { OTHERS_IN_USE };
        if is_minor_user || (is_cores && !trusts_cores) { 0.0 } else { how_far(in_use[device], range) }
    };
    // Of equals, the first.
    let scarcest = (0..3).rev().max_by(|&a, &b| suspicion(a).total_cmp(&suspicion(b))).expect("there are devices");
    // No task achieved more than its node has, whatever the counters say.
    let mut rates: Load = std::array::from_fn(|device| achieved[device] / in_use[device].max(1.0));
    if suspicion(scarcest) > 0.0 {
        let sharers = (node_load[scarcest] / achieved[scarcest]).max(1.0);
        let computing = rates[Device::Cores as usize] / f64::from(Rates::CORE) / THREADS;
        let transferring = if scarcest == Device::Cores as usize { 0.0 } else { EXPOSED_TRANSFER / sharers };
        let slowdown = (computing + transferring).recip().clamp(1.0, sharers);
        let belief = suspicion(scarcest) * how_far(slowdown, WAITING);
        let observed = in_use[scarcest].min(1.0);
        // What the node's tasks wanted of the device between them, as a multiple of what it has.
        let wanted = observed + belief * (slowdown - observed);
        rates = rates.map(|rate| rate * wanted.max(1.0));
        rates[scarcest] = achieved[scarcest] / in_use[scarcest] * wanted;
    }
    let [cores, disks, network] = rates.map(|rate| rate as u32);
    Rates([cores, disks, network, network])
}

/// From 0 at the start of the range to 1 at its end.
fn how_far(value: f64, range: Range<f64>) -> f64 {
    ((value - range.start) / (range.end - range.start)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MACHINE: Load = [4000.0, 100_000.0, 120_000.0];

    /// Of so many such tasks on one machine.
    fn rates(achieved: Load, tasks: f64) -> [u32; 2] {
        let company = Company { ms: 1.0, tasks, load: achieved.map(|rate| rate * tasks) };
        let Rates([cores, disks, ..]) = full_speed_rates(achieved, &company, MACHINE, true);
        [cores, disks]
    }

    #[test]
    fn tasks_that_share_full_cores_would_each_keep_one_busy() {
        assert_eq!(rates([500.0, 0.0, 0.0], 8.0), [1050, 0]);
    }

    #[test]
    fn tasks_that_wait_on_an_idle_node_or_never_wait_are_left_alone() {
        assert_eq!(rates([10.0, 50.0, 0.0], 8.0), [10, 50]);
        assert_eq!(rates([1050.0, 20_000.0, 0.0], 2.0), [1050, 20_000]);
        assert_eq!(rates([300.0, 60_000.0, 0.0], 1.0), [300, 60_000]);
    }

    #[test]
    fn tasks_that_wait_beside_busy_disks_fill_them() {
        let [cores, disks] = rates([420.0, 15_000.0, 0.0], 4.0);
        assert_eq!((cores, disks * 4 / 1000), (800, 190));
    }
}
