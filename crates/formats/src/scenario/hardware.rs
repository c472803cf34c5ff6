//! What a node's tasks share, from its table, the settings, the recorded jobs, or its vcores, in that order.

use std::collections::HashMap;

use yarnsim_model::hardware::SHARED;
use yarnsim_model::{Conf, Device, NodeSpec, Rates, Resource, Settings};

use super::site::Site;
use super::table::Table;
use crate::workload::crowding::KnownHardware;
use crate::{Notice, Result, units};

type Reader = fn(&str) -> Result<u32, String>;

/// In the order of [`Device::ALL`], by their keys in `[[nodes]]`.
const DEVICES: [(&str, Reader); 4] =
    [("cores", units::cores), ("disks", units::disks), ("network", units::rate), ("uplink", units::rate)];

/// In the order of [`Device::ALL`].
type Amounts = [Option<u32>; 4];

pub(super) struct HardwareRules {
    is_shared: bool,
    site: Amounts,
    /// By the overrides, which outrank a node's own.
    forced: Amounts,
    /// By the recorded jobs.
    pub shown: KnownHardware,
}

impl HardwareRules {
    pub fn read(site: &Site) -> Result<HardwareRules> {
        let amounts = |layer: &Conf| {
            let (settings, mut amounts) = (Settings::new([layer]), [None; 4]);
            for ((device, (_, read)), amount) in Device::ALL.into_iter().zip(DEVICES).zip(&mut amounts) {
                let (key, text) = (device.key().name, settings.find::<String>(device.key().name)?);
                *amount = text.map(|text| read(&text).map_err(|problem| settings.error(key, problem))).transpose()?;
            }
            Ok::<_, crate::Error>(amounts)
        };
        let is_shared = site.settings().get(&SHARED)?;
        Ok(HardwareRules { is_shared, site: amounts(&site.conf)?, forced: amounts(&site.overrides)?, shown: [None; 3] })
    }

    /// What the scenario says of its largest machines, or `None` if tasks share nothing. The overrides are left out:
    /// they try other machines than those that the records come from.
    pub fn described(&self, kinds: &[&Table]) -> Result<Option<KnownHardware>> {
        let mut most = if kinds.is_empty() { self.site } else { [None; 4] };
        for kind in kinds {
            let given = self.given(kind)?;
            most = std::array::from_fn(|device| most[device].max(given[device]));
        }
        let [cores, disks, network, _] = most;
        Ok(self.is_shared.then_some([cores, disks, network]))
    }

    fn given(&self, kind: &Table) -> Result<Amounts> {
        let mut given = self.site;
        for (amount, (key, read)) in given.iter_mut().zip(DEVICES) {
            *amount = kind.get(key, read)?.or(*amount);
        }
        Ok(given)
    }

    /// That of a node of this kind and size.
    pub fn of(&self, kind: &Table, size: Resource) -> Result<Rates> {
        let given = self.given(kind)?;
        let known = |device: usize| self.forced[device].or(given[device]).or(self.shown.get(device).copied().flatten());
        let usual = Rates::of_machine(
            known(Device::Cores as usize).unwrap_or((size.vcores().max(1) as u32).saturating_mul(Rates::CORE)),
        );
        let amount = |device| if self.is_shared { known(device).unwrap_or(usual.0[device]) } else { Rates::UNLIMITED };
        Ok(Rates(std::array::from_fn(amount)))
    }

    /// Says what was taken from the recorded jobs, if anything was.
    pub fn notice(&self, described: KnownHardware) -> Option<Notice> {
        let words = |device: usize, amount: u32| match Device::ALL[device] {
            Device::Cores => format!("cores = {}", amount / Rates::CORE),
            _ => format!("{} = \"{}MiB/s\"", DEVICES[device].0, amount >> 10),
        };
        let estimated = (0..3).filter(|&device| described[device].is_none());
        let estimates = Vec::from_iter(estimated.filter_map(|device| Some(words(device, self.shown[device]?))));
        (!estimates.is_empty()).then(|| {
            Notice::new(format!(
                "took the machines to have the most that their recorded tasks got, and at least a core, a disk and a \
                 gigabit: {}; if they have more, say so in [[nodes]]",
                estimates.join(", ")
            ))
        })
    }
}

/// A rack has one uplink: the smallest that any of its nodes names.
pub(super) fn share_uplinks(nodes: &mut [NodeSpec]) {
    let mut uplinks = HashMap::<String, u32>::new();
    for node in nodes.iter().filter(|node| node.hardware[Device::Uplink] != Rates::UNLIMITED) {
        let uplink = uplinks.entry(node.rack.clone()).or_insert(Rates::UNLIMITED);
        *uplink = node.hardware[Device::Uplink].min(*uplink);
    }
    for node in nodes {
        node.hardware = uplinks.get(&node.rack).map_or(node.hardware, |&rate| node.hardware.with(Device::Uplink, rate));
    }
}
