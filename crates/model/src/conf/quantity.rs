//! YARN's units, as in its `UnitsConversionUtil`.

use super::FromSetting;

const MEBI: i128 = 1 << 20;

/// An amount of a resource: a whole number, with or without a unit such as `Gi` or `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    count: i64,
    /// The unit as a numerator and a denominator.
    unit: Option<(i128, i128)>,
}

impl Quantity {
    /// `None` if the unit is unknown. An empty unit is allowed.
    pub fn new(count: i64, unit: &str) -> Option<Quantity> {
        let power = |base: i128, units: &[&str]| {
            units.iter().zip(1..).find(|&(&known, _)| known == unit).map(|(_, power)| base.pow(power))
        };
        let multiple = power(1000, &["k", "M", "G", "T", "P"]).or(power(1024, &["Ki", "Mi", "Gi", "Ti", "Pi"]));
        let ratio = multiple.map(|times| (times, 1)).or(power(1000, &["m", "u", "n", "p"]).map(|parts| (1, parts)));
        (ratio.is_some() || unit.is_empty()).then_some(Quantity { count, unit: ratio })
    }

    /// As memory. A number without a unit is MB already.
    pub fn megabytes(self) -> i64 {
        self.in_multiples_of(MEBI)
    }

    /// As a count of things, such as vcores.
    pub fn count(self) -> i64 {
        self.in_multiples_of(1)
    }

    /// As a number of the other's unit. A number without a unit is that already.
    pub fn in_units_of(self, other: Quantity) -> i64 {
        let (size, fraction) = other.unit.unwrap_or((1, 1));
        let unit = self.unit.map(|(times, parts)| (times.saturating_mul(fraction), parts));
        Quantity { unit, ..self }.in_multiples_of(size)
    }

    /// Fractions are dropped.
    fn in_multiples_of(self, size: i128) -> i64 {
        let Some((times, parts)) = self.unit else { return self.count };
        (i128::from(self.count).saturating_mul(times) / (parts * size)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

impl FromSetting for Quantity {
    fn from_setting(text: &str) -> Result<Option<Quantity>, &'static str> {
        let (digits, unit) = text.split_at(text.find(|next: char| !next.is_ascii_digit()).unwrap_or(text.len()));
        let quantity = digits.parse().ok().and_then(|count| Quantity::new(count, unit.trim_start()));
        quantity.map(Some).ok_or("expected a whole number, with or without a unit such as Mi or Gi")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_convert_as_in_yarn() {
        let read = |text| Quantity::from_setting(text).ok().flatten();
        let sizes = ["512", "10Gi", "256 Mi", "2G", "1Pi", "3145728000m", "1023Ki"];
        assert_eq!(sizes.map(|text| read(text).unwrap().megabytes()), [512, 10_240, 256, 1907, 1 << 30, 3, 0]);
        assert_eq!(["4", "2k", "2500m"].map(|text| read(text).unwrap().count()), [4, 2000, 2]);
        assert_eq!(["", "-1", "2g", "2GB", "1.5Gi"].map(read), [None; 5]);
    }
}
