//! Parses a capacity and a container's size.

use yarnsim_model::conf::{FromSetting, Quantity};
use yarnsim_model::{Resource, ResourceType, ResourceTypes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Percent(f32),
    Weight(f32),
    /// Zero unless it names some memory.
    Absolute(Resource),
    /// `[memory=50%,vcores=2w]`, which counts as unset in Hadoop's default queue mode.
    Mixed,
}

impl Amount {
    pub fn parse(text: &str, types: &ResourceTypes) -> Result<Amount, &'static str> {
        let number = |text: &str| {
            let number = f32::from_setting(text.trim()).ok().flatten();
            number.ok_or("expected a percentage such as 30, a weight such as 3w, or [memory=10240,vcores=12]")
        };
        let bracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|pairs| {
            !pairs.is_empty() && pairs.chars().all(|c| c.is_ascii_alphanumeric() || ".,-_= /%".contains(c))
        });
        match (bracketed, text.strip_suffix('w')) {
            (Some(pairs), _) if pairs.contains('%') => Ok(Amount::Mixed),
            (Some(pairs), _) => absolute(pairs, types).map(Amount::Absolute),
            (None, Some(weight)) => number(weight).map(Amount::Weight),
            (None, None) => number(text).map(Amount::Percent),
        }
    }
}

/// Hadoop passes over names and units that it does not know.
fn absolute(pairs: &str, types: &ResourceTypes) -> Result<Resource, &'static str> {
    let mut amount = Resource::ZERO;
    for (name, value) in pairs.trim().split(',').filter_map(|pair| pair.split_once('=')) {
        let Some(kind) = resource_named(name.trim(), types) else { continue };
        let (digits, unit) = split_unit(value);
        let count = digits.parse::<i32>().map_err(|_| "expected whole numbers, as in [memory=10Gi,vcores=12]");
        if let Some(quantity) = Quantity::new(count.unwrap_or(0).into(), unit).filter(|_| !value.is_empty()) {
            // Hadoop takes a unit on vcores for one of memory too.
            amount = amount.with(kind, count.map(|_| quantity.megabytes())?);
        }
    }
    Ok(if amount.memory_mb() == 0 { Resource::ZERO } else { amount })
}

pub(super) fn resource_named(name: &str, types: &ResourceTypes) -> Option<ResourceType> {
    if name == "memory" { Some(ResourceType::Memory) } else { types.find(name) }
}

/// Reads `memory=8G,vcores=4`, whose units are not YARN's usual ones. A resource that is not named is 0.
pub fn container_size(text: &str, types: &ResourceTypes) -> Result<Resource, &'static str> {
    const EXPECTED: &str = "expected a size such as memory=8G,vcores=4 or memory-mb=8192,vcores=4";
    let mut size = Resource::ZERO;
    for pair in text.trim().trim_end_matches(',').split(',') {
        let (name, value) = pair.trim().split_once('=').ok_or(EXPECTED)?;
        let (digits, unit) = split_unit(value);
        let count = i64::from(digits.trim_end().parse::<u32>().map_err(|_| EXPECTED)?);
        match (name, unit) {
            ("memory" | "memory-mb", "M" | "m") | ("memory-mb", "") => size = size.with_memory_mb(count),
            ("memory" | "memory-mb", "G" | "g") => size = size.with_memory_mb(count << 10),
            ("memory", "") => size = size.with_memory_mb(count >> 20),
            (_, "" | "M" | "m" | "G" | "g") => {
                let kind = types.find(name).or_else(|| types.find(&format!("yarn.io/{name}")));
                size = size.with(kind.ok_or(EXPECTED)?, count);
            }
            _ => return Err(EXPECTED),
        }
    }
    Ok(size)
}

fn split_unit(value: &str) -> (&str, &str) {
    value.split_at(value.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Amount, &'static str> {
        Amount::parse(text, &ResourceTypes::default())
    }

    fn size(text: &str) -> Result<Resource, &'static str> {
        container_size(text, &ResourceTypes::default())
    }

    #[test]
    fn capacities_read_in_every_spelling() {
        let absolute = |memory_mb, vcores| Ok(Amount::Absolute(Resource::new(memory_mb, vcores)));
        assert_eq!(parse(" 12.5 "), Ok(Amount::Percent(12.5)));
        assert_eq!(parse("3w"), Ok(Amount::Weight(3.0)));
        assert_eq!(parse("[memory=100Gi, vcores=20,gpu=1]"), absolute(102_400, 20));
        assert_eq!(parse("[memory=2G]"), absolute(1907, 0));
        assert_eq!(parse("[memory=2GB,vcores=4]"), absolute(0, 0));
        assert!(["30%", "3w ", "[memory=1.5Gi]", "[]", ""].iter().all(|text| parse(text).is_err()));
    }

    #[test]
    fn bare_memory_in_a_container_size_is_bytes() {
        assert_eq!(size("memory=8g, vcores=4"), Ok(Resource::new(8192, 4)));
        assert_eq!(size("memory=8192"), Ok(Resource::ZERO));
        assert!(size("memory=8Gi").is_err());
    }
}
