//! A master's account of the time that saturated hardware costs its tasks.

use crate::{Activity, Contention, Device, Millis, Time};

/// A job's time has a device as its cause while its tasks lose at least this share of their speed.
const LEAST_LOSS: f64 = 0.1;

/// Tell it of each [`Contention`] that a node reports, and of the task's end.
#[derive(Clone, Debug, Default)]
pub struct SlowedTasks {
    count: u32,
    /// By device: the task time that is lost in each millisecond.
    loss_rates: [f64; 4],
    lost_ms: [f64; 4],
    since: Time,
}

impl SlowedTasks {
    /// Goes on from an earlier master's [`SlowedTasks::lost_ms`].
    pub fn after(lost_ms: [Millis; 4]) -> SlowedTasks {
        SlowedTasks { lost_ms: lost_ms.map(|ms| ms as f64), ..SlowedTasks::default() }
    }

    /// Replaces a task's contention. One that ends gets [`Contention::NONE`].
    #[inline]
    pub fn set(&mut self, now: Time, of_task: &mut Contention, new: Contention) {
        if *of_task != new {
            self.change(now, std::mem::replace(of_task, new), new);
        }
    }

    fn change(&mut self, now: Time, old: Contention, new: Contention) {
        for (lost_ms, rate) in self.lost_ms.iter_mut().zip(self.loss_rates) {
            *lost_ms += rate * (now - self.since) as f64;
        }
        self.since = now;
        self.count = self.count + u32::from(new != Contention::NONE) - u32::from(old != Contention::NONE);
        self.loss_rates[old.device as usize] -= 1.0 - 1.0 / f64::from(old.factor);
        self.loss_rates[new.device as usize] += 1.0 - 1.0 / f64::from(new.factor);
        if self.count == 0 {
            self.loss_rates = [0.0; 4];
        }
    }

    /// The device that slows so many working tasks most, if that matters.
    #[inline]
    pub fn saturated(&self, working: u32) -> Option<Device> {
        if self.count == 0 || self.loss_rates.iter().sum::<f64>() < LEAST_LOSS * f64::from(working) {
            return None;
        }
        Device::ALL.into_iter().max_by(|&a, &b| self.loss_rates[a as usize].total_cmp(&self.loss_rates[b as usize]))
    }

    /// What a master is doing that has so many tasks working, and nothing else to say.
    #[inline]
    pub fn activity(&self, working: u32) -> Activity {
        self.saturated(working).map_or(Activity::Working, |device| Activity::Delayed(device.cause()))
    }

    /// By [`Device`], up to the last change.
    pub fn lost_ms(&self) -> [Millis; 4] {
        self.lost_ms.map(|ms| ms.round() as Millis)
    }
}
