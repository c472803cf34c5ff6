//! Shares a node's cores, disks and link among its tasks. Hadoop leaves that to the operating system.
//!
//! While there is enough for all, a task costs one addition, one subtraction and one timer. On a saturated node every
//! start and end moves the other tasks' ends, and only the earliest of those is given a timer.

use yarnsim_model::hardware::fair_share;
use yarnsim_model::{Contention, Device, Exit, Rates, Time};

use super::{NodeEffect, NodeManager, find, set_timer};

#[derive(Debug)]
pub struct Hardware {
    capacity: Rates,
    /// What the node's tasks want between them.
    load: [u64; 4],
    /// The most that a task gets of the rack's uplink.
    uplink_share: f32,
    is_saturated: bool,
}

impl Hardware {
    pub fn new(capacity: Rates) -> Hardware {
        Hardware { capacity, load: [0; 4], uplink_share: f32::INFINITY, is_saturated: false }
    }

    #[inline]
    pub fn add(&mut self, rates: Rates, effects: &mut Vec<NodeEffect>) {
        self.load.iter_mut().zip(rates.0).for_each(|(load, rate)| *load += u64::from(rate));
        if self.counts_on_uplink(rates) {
            effects.push(NodeEffect::UplinkTaken(rates[Device::Uplink]));
        }
    }

    #[inline]
    pub fn remove(&mut self, rates: Rates, effects: &mut Vec<NodeEffect>) {
        self.load.iter_mut().zip(rates.0).for_each(|(load, rate)| *load -= u64::from(rate));
        if self.counts_on_uplink(rates) {
            effects.push(NodeEffect::UplinkLeft(rates[Device::Uplink]));
        }
    }

    #[inline]
    fn counts_on_uplink(&self, rates: Rates) -> bool {
        self.capacity[Device::Uplink] != Rates::UNLIMITED && rates[Device::Uplink] > 0
    }

    #[inline]
    fn is_short_of(&self, device: Device) -> bool {
        match device {
            Device::Uplink => self.uplink_share.is_finite() && self.load[device as usize] > 0,
            _ => self.load[device as usize] > self.capacity[device].into(),
        }
    }
}

impl NodeManager {
    /// The rack's tasks now get at most so much of its uplink each.
    pub fn set_uplink_share(&mut self, now: Time, share: f64, effects: &mut Vec<NodeEffect>) {
        self.hardware.uplink_share = share as f32;
        self.share_hardware(now, effects);
    }

    /// Call this after the tasks have changed.
    #[inline]
    pub(super) fn share_hardware(&mut self, now: Time, effects: &mut Vec<NodeEffect>) {
        let is_saturated = Device::ALL.into_iter().any(|device| self.hardware.is_short_of(device));
        if std::mem::replace(&mut self.hardware.is_saturated, is_saturated) || is_saturated {
            self.move_ends(now, effects);
        }
    }

    #[inline(never)]
    fn move_ends(&mut self, now: Time, effects: &mut Vec<NodeEffect>) {
        let shares = Device::ALL.map(|device| match device {
            _ if !self.hardware.is_short_of(device) => f64::INFINITY,
            Device::Uplink => self.hardware.uplink_share.into(),
            _ => {
                let wants = self.tasks.iter().map(|task| (task.rates[device].into(), 1.0));
                fair_share(self.hardware.capacity[device].into(), wants)
            }
        });
        let mut earliest = Time::NEVER;
        for task in &mut self.tasks {
            let (end, contention) = (task.end, Contention::of(task.rates, shares));
            if task.apply_contention(now, contention) {
                effects.push(NodeEffect::Contention(task.id, contention));
            }
            // Its container learns of its exit when the task has ended.
            if task.end != end
                && std::mem::take(&mut task.is_exit_planned)
                && let Some(container) = find(&mut self.running, task.id.container)
            {
                container.exit = Exit::NEVER;
            }
            earliest = earliest.min(task.end);
        }
        for task in self.tasks.iter_mut().filter(|task| task.end == earliest || !self.hardware.is_saturated) {
            if task.end < task.timer {
                set_timer(task, effects);
            }
        }
    }
}
