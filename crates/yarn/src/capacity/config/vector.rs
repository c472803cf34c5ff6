//! A capacity with its own unit for each resource: Hadoop's `QueueCapacityVector` and `QueueCapacityConfigParser`.

use yarnsim_model::conf::Quantity;
use yarnsim_model::{ConfError, HadoopVersion, ResourceType};

use super::amounts::resource_named;
use super::{CapacityConfig, CreationMethod, QueueScope, Quota};

/// In the order in which they are served.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Absolute,
    Percent,
    Weight,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CapacityVector([(f64, Unit); ResourceType::COUNT]);

/// What a queue is given of the nodes with one label.
#[derive(Clone, Copy, Debug)]
pub struct QuotaVectors {
    pub guarantee: CapacityVector,
    /// An absolute 0 stands for the parent's maximum.
    pub maximum: CapacityVector,
}

impl CapacityVector {
    const NOTHING: CapacityVector = CapacityVector::uniform(0.0, Unit::Absolute);

    pub const fn uniform(amount: f64, unit: Unit) -> CapacityVector {
        CapacityVector([(amount, unit); ResourceType::COUNT])
    }

    pub fn get(&self, kind: ResourceType) -> (f64, Unit) {
        self.0[kind.index()]
    }

    /// `None` where Hadoop takes it for unset: if it is of no known form, or, until 3.5, names no memory.
    fn parse(text: &str, config: &CapacityConfig) -> Result<Option<CapacityVector>, &'static str> {
        let text = text.replace(' ', "");
        let Some(pairs) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Ok(match split_number(&text) {
                Some((percent, "")) => Some(CapacityVector::uniform(percent.into(), Unit::Percent)),
                Some((weight, "w")) => Some(CapacityVector::uniform(weight.into(), Unit::Weight)),
                _ => None,
            });
        };
        let mut vector = CapacityVector::NOTHING;
        for (name, value) in pairs.split(',').filter_map(|pair| pair.split_once('=')) {
            let (amount, suffix) = split_number(value).ok_or("expected amounts such as [memory=50%,vcores=2w]")?;
            let Some(kind) = resource_named(name, &config.resource_types) else { continue };
            vector.0[kind.index()] = match (suffix, Quantity::new(amount as i64, suffix)) {
                ("%", _) => (amount.into(), Unit::Percent),
                ("w", _) => (amount.into(), Unit::Weight),
                ("", _) | (_, None) => (amount.into(), Unit::Absolute),
                (_, Some(quantity)) => (quantity.megabytes() as f64, Unit::Absolute),
            };
        }
        let is_set = vector.get(ResourceType::Memory).0 != 0.0 || config.version >= HadoopVersion::V3_5;
        Ok(is_set.then_some(vector))
    }
}

impl QuotaVectors {
    /// `None` if the queue may hold nothing there.
    pub fn read(scope: &QueueScope, label: &str, creation: CreationMethod) -> Result<Option<QuotaVectors>, ConfError> {
        let vector = |name: &str| {
            let text = scope.settings.text(name)?.unwrap_or_default();
            CapacityVector::parse(&text, scope.config).map_err(|why| scope.settings.error(name, why))
        };
        let maximum_name = scope.name_for(Quota::maximum_key(label), label);
        let maximum = vector(&maximum_name)?.unwrap_or(CapacityVector::NOTHING);
        if maximum.0.iter().any(|&(_, unit)| unit == Unit::Weight) {
            return Err(scope.settings.error(&maximum_name, "a maximum cannot be a weight"));
        }
        let whole = CapacityVector::uniform(100.0, Unit::Percent);
        Ok(match vector(&scope.name_for(Quota::guarantee_key(label), label))? {
            _ if scope.is_root() => Some(QuotaVectors { guarantee: whole, maximum: whole }),
            None if creation == CreationMethod::Flexible => {
                Some(QuotaVectors { guarantee: CapacityVector::uniform(1.0, Unit::Weight), maximum: whole })
            }
            guarantee => guarantee.map(|guarantee| QuotaVectors { guarantee, maximum }),
        })
    }

    /// Whether the guarantee is an absolute amount in every resource.
    pub fn is_absolute(&self) -> bool {
        self.guarantee.0.iter().all(|&(_, unit)| unit == Unit::Absolute)
    }
}

fn split_number(text: &str) -> Option<(f32, &str)> {
    let suffix = text.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
    Some((text[..text.len() - suffix.len()].parse().ok()?, suffix))
}
