//! Unit prices. They apply to the true totals, never to the counters.

use std::str::FromStr;

use super::UsageRow;

pub(super) const HOUR: f64 = 3_600_000.0;
pub(super) const GIB_HOUR: f64 = 1024.0 * HOUR;
const GIB: f64 = (1u64 << 30) as f64;

/// What a price is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    CpuHour,
    VcoreHour,
    MemoryGibHour,
    DiskGib,
    NetworkGib,
}

const UNITS: [(&str, Unit); 5] = [
    ("cpu-hour", Unit::CpuHour),
    ("vcore-hour", Unit::VcoreHour),
    ("memory-gib-hour", Unit::MemoryGibHour),
    ("disk-gib", Unit::DiskGib),
    ("network-gib", Unit::NetworkGib),
];

/// What one unit costs, in any currency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub unit: Unit,
    pub amount: f64,
}

impl Price {
    pub(super) fn charge(&self, row: &UsageRow) -> Option<f64> {
        let (used, per_unit) = match self.unit {
            Unit::CpuHour => (row.true_cpu_ms, HOUR),
            Unit::VcoreHour => (row.vcore_ms, HOUR),
            Unit::MemoryGibHour => (row.memory_mb_ms, GIB_HOUR),
            Unit::DiskGib => (row.disk_bytes, GIB),
            Unit::NetworkGib => (row.network_bytes, GIB),
        };
        Some(used? as f64 / per_unit * self.amount)
    }
}

/// Reads `UNIT=AMOUNT`.
impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Price, String> {
        let units = || format!("expected UNIT=AMOUNT, with one of {}", UNITS.map(|(name, _)| name).join(", "));
        let (unit, amount) = text.split_once('=').ok_or_else(units)?;
        let (_, unit) = UNITS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim())).ok_or_else(units)?;
        let amount = amount.trim().parse().ok().filter(|amount: &f64| (0.0..1e15).contains(amount));
        Ok(Price { unit, amount: amount.ok_or("expected a plain amount that is not negative, such as 0.04")? })
    }
}
