//! What a node's tasks share: its cores, disks and link, and its rack's uplink. See `docs/hardware.md`.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::{Cause, Key};

crate::keys! {
    /// Whether tasks slow each other down. If false, no hardware is ever saturated, and recorded times stay as they are.
    SHARED = "yarnsim.hardware.shared", "true";
    /// The cores of a node that does not say. Unset, what the recorded jobs show, or else its vcores.
    CORES = "yarnsim.node.cores", "";
    /// Its disks: how many of 100 MiB/s, or a rate such as `600MiB/s`. Unset, what the recorded jobs show, or else one
    /// for each core.
    DISKS = "yarnsim.node.disks", "";
    /// Its link, such as `1Gbit/s`. Unset, what the recorded jobs show, or else 10 Gbit/s.
    NETWORK = "yarnsim.node.network", "";
    /// The link from each rack to the others. Unset, it is never saturated.
    UPLINK = "yarnsim.rack.uplink", "";
}

/// Something that tasks share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cores,
    Disks,
    Network,
    Uplink,
}

impl Device {
    /// In the order of [`Rates`].
    pub const ALL: [Device; 4] = [Device::Cores, Device::Disks, Device::Network, Device::Uplink];

    /// The cause of time in which it slows a job down.
    pub fn cause(self) -> Cause {
        [Cause::CoresSaturated, Cause::DisksSaturated, Cause::NetworkSaturated, Cause::UplinkSaturated][self as usize]
    }

    /// The setting that says how much there is of it.
    pub fn key(self) -> Key {
        [CORES, DISKS, NETWORK, UPLINK][self as usize]
    }
}

/// An amount of each [`Device`], in thousandths of a core and in KiB a second: what a node has, or what a task uses
/// when nothing slows it down. Whole numbers keep a node's running total exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates(pub [u32; 4]);

impl Rates {
    /// A task that uses nothing is never slowed down.
    pub const ZERO: Rates = Rates([0; 4]);
    /// More of a device than any load.
    pub const UNLIMITED: u32 = u32::MAX;
    /// One core.
    pub const CORE: u32 = 1000;
    /// One disk, of 100 MiB/s.
    pub const DISK: u32 = 100 << 10;
    /// A link of 1 Gbit/s.
    pub const GIGABIT: u32 = 1_000_000_000 / 8 / 1024;

    /// A machine of which only the cores are known.
    pub fn of_machine(cores: u32) -> Rates {
        let disks = cores.div_ceil(Rates::CORE).saturating_mul(Rates::DISK);
        Rates([cores, disks, 10 * Rates::GIGABIT, Rates::UNLIMITED])
    }

    /// Those of a task that uses so much CPU time, and moves so many bytes, in `ms`. Any of its traffic may leave the rack.
    pub fn of_task(cpu_ms: f64, disk_bytes: f64, network_bytes: f64, ms: f64) -> Rates {
        let per_second = 1000.0 / ms.max(1.0);
        let [disks, network] = [disk_bytes, network_bytes].map(|bytes| (bytes / 1024.0 * per_second) as u32);
        Rates([(cpu_ms * per_second) as u32, disks, network, network])
    }

    /// With another amount of one device.
    #[inline]
    #[must_use]
    pub fn with(mut self, device: Device, amount: u32) -> Rates {
        self.0[device as usize] = amount;
        self
    }
}

impl Index<Device> for Rates {
    type Output = u32;

    #[inline]
    fn index(&self, device: Device) -> &u32 {
        &self.0[device as usize]
    }
}

/// The most that one task gets of a device, so that those which want less have all they want and the others have equal
/// parts of the rest. Infinite if there is enough for all. `wants` has each rate with the number of tasks that want it.
pub fn fair_share(capacity: f64, wants: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let mut share = 0.0;
    loop {
        let (mut left, mut sharers) = (capacity, 0.0);
        for (rate, tasks) in wants.clone() {
            if rate <= share { left -= rate * tasks } else { sharers += tasks }
        }
        if sharers == 0.0 {
            return f64::INFINITY;
        }
        if left / sharers <= share {
            return share;
        }
        share = left / sharers;
    }
}

/// How much the other tasks on its node or rack slow a task down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contention {
    /// It takes this many times as long.
    pub factor: f32,
    /// The one that holds it back most.
    pub device: Device,
}

impl Contention {
    /// It has all that it can use.
    pub const NONE: Contention = Contention { factor: 1.0, device: Device::Cores };

    /// That of a task which wants `rates`, given each device's [`fair_share`].
    #[inline]
    pub fn of(rates: Rates, shares: [f64; 4]) -> Contention {
        let mut worst = Contention::NONE;
        for device in Device::ALL {
            let factor = (f64::from(rates[device]) / shares[device as usize]) as f32;
            if factor > worst.factor {
                worst = Contention { factor, device };
            }
        }
        worst
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_that_want_little_have_it_and_the_others_share_the_rest() {
        let share = |capacity| fair_share(capacity, [(1.0, 2.0), (3.0, 1.0), (10.0, 2.0)].into_iter());
        assert_eq!([2.5, 8.0, 15.0, 25.0].map(share), [0.5, 2.0, 5.0, f64::INFINITY]);
    }

    #[test]
    fn a_task_goes_at_the_pace_of_its_scarcest_device() {
        let contention = Contention::of(Rates([1000, 600, 0, 0]), [500.0, 200.0, 1.0, f64::INFINITY]);
        assert_eq!(contention, Contention { factor: 3.0, device: Device::Disks });
    }
}
