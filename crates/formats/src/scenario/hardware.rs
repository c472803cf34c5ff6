//! What a node's tasks share, from its table, the settings, the recorded jobs, or its vcores, in that order.

use yarnsim_model::hardware::SHARED;
use yarnsim_model::{Device, Rates, Resource, Settings};

use super::site::Site;
use super::table::Table;
use crate::workload::crowding::KnownHardware;
use crate::{Notice, Result, units};

type Reader = fn(&str) -> Result<u32, String>;

/// In the order of [`Device::ALL`], by their keys in `[[nodes]]`.
const DEVICES: [(&str, Reader); 4] =
    [("cores", units::cores), ("disks", units::disks), ("network", units::rate), ("uplink", units::rate)];

pub(super) struct HardwareRules {
    is_shared: bool,
    site: [Option<u32>; 4],
    /// By the overrides, which outrank a node's own.
    forced: [Option<u32>; 4],
    /// By the recorded jobs.
    pub shown: KnownHardware,
}

impl HardwareRules {
    pub fn read(site: &Site) -> Result<HardwareRules> {
        let amounts = |settings: Settings| {
            let mut amounts = [None; 4];
            for ((device, (_, read)), amount) in Device::ALL.into_iter().zip(DEVICES).zip(&mut amounts) {
                let (key, text) = (device.key().name, settings.find::<String>(device.key().name)?);
                *amount = text.map(|text| read(&text).map_err(|problem| settings.error(key, problem))).transpose()?;
            }
            Ok::<_, crate::Error>(amounts)
        };
        let all = amounts(site.settings())?;
        let forced = std::array::from_fn(|device| {
            all[device].filter(|_| site.overrides.entry(Device::ALL[device].key().name).is_some())
        });
        Ok(HardwareRules { is_shared: site.settings().get(&SHARED)?, site: all, forced, shown: [None; 3] })
    }

    /// What the scenario says of its largest machines, or `None` if tasks share nothing.
    pub fn described(&self, kinds: &[&Table]) -> Result<Option<KnownHardware>> {
        let mut most = if kinds.is_empty() { self.site } else { [None; 4] };
        for kind in kinds {
            let given = self.given(kind)?;
            most = std::array::from_fn(|device| most[device].max(given[device]));
        }
        Ok(self.is_shared.then_some([most[0], most[1], most[2]]))
    }

    fn given(&self, kind: &Table) -> Result<[Option<u32>; 4]> {
        let mut given = self.site;
        for (device, (key, read)) in DEVICES.into_iter().enumerate() {
            given[device] = self.forced[device].or(kind.get(key, read)?).or(given[device]);
        }
        Ok(given)
    }

    /// That of a node of this kind and size.
    pub fn of(&self, kind: &Table, size: Resource) -> Result<Rates> {
        let given = self.given(kind)?;
        let known = |device: usize| given[device].or(self.shown.get(device).copied().flatten());
        let usual = Rates::of_machine(known(0).unwrap_or((size.vcores().max(1) as u32).saturating_mul(Rates::CORE)));
        let amount = |device| if self.is_shared { known(device).unwrap_or(usual.0[device]) } else { Rates::UNLIMITED };
        Ok(Rates(std::array::from_fn(amount)))
    }

    /// Says what was taken from the recorded jobs, if anything was.
    pub fn notice(&self, described: KnownHardware) -> Option<Notice> {
        let words = |device: usize, amount: u32| match device {
            0 => format!("cores = {}", amount / Rates::CORE),
            _ => format!("{} = \"{}MiB/s\"", DEVICES[device].0, amount >> 10),
        };
        let estimated = (0..3).filter(|&device| described[device].is_none());
        let estimates = Vec::from_iter(estimated.filter_map(|device| Some(words(device, self.shown[device]?))));
        (!estimates.is_empty()).then(|| {
            Notice::new(format!(
                "estimated from the most that the recorded tasks got of a node: {}; if yours have more, say so in \
                 [[nodes]] or with -D yarnsim.node.cores, .disks and .network",
                estimates.join(", ")
            ))
        })
    }
}
