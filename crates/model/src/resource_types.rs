//! The kinds of resource that a cluster has: Hadoop's `ResourceUtils`.

use crate::conf::Quantity;
use crate::{ConfError, Key, Resource, ResourceType, Settings};

crate::keys! {
    /// Up to four types of resource beside memory and vcores, such as `yarn.io/gpu`.
    TYPES = "yarn.resource-types", "";
    /// The unit in which that resource is counted, such as `Gi`.
    UNITS = "yarn.resource-types.<resource>.units", "";
    /// The least of it in a container. For `memory-mb` and `vcores` it outranks the scheduler's key.
    MINIMUM = "yarn.resource-types.<resource>.minimum-allocation", "0";
    /// The most of it in a container, likewise.
    MAXIMUM = "yarn.resource-types.<resource>.maximum-allocation", "";
    /// How much of it each node has.
    OF_NODE = "yarn.nodemanager.resource-type.<resource>", "0";
}

/// The types in `yarn.resource-types`, with memory and vcores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceTypes {
    /// Each custom type's name, and one of its units.
    custom: Vec<(String, Quantity)>,
}

impl ResourceTypes {
    /// The most of a custom type that a node or a container may have.
    pub const MAX_AMOUNT: i64 = 1_000_000;

    /// Refuses what Hadoop refuses, and more types than a [`Resource`] holds.
    pub fn read(settings: &Settings) -> Result<ResourceTypes, ConfError> {
        let mut types = ResourceTypes::default();
        let names: Vec<String> = settings.get(&TYPES)?;
        for name in names.into_iter().filter(|name| !["memory-mb", "vcores"].contains(&name.as_str())) {
            let is_well_formed = name.chars().all(|next| next.is_ascii_alphanumeric() || "._-/".contains(next));
            if name == "memory" || !is_well_formed || types.find(&name).is_some() {
                return Err(settings.error(TYPES.name, format!("{name} is not a name that a new resource can have")));
            }
            if types.custom.len() == ResourceType::MAX_CUSTOM {
                let most = ResourceType::MAX_CUSTOM;
                return Err(
                    settings.error(TYPES.name, format!("yarnsim takes {most} types; list those that jobs ask for"))
                );
            }
            let key = UNITS.at(&[&name]);
            let unit = Quantity::new(1, &settings.get_at::<String>(&UNITS, &key)?);
            types.custom.push((name, unit.ok_or_else(|| settings.error(&key, "expected a unit such as k, Mi or Gi"))?));
        }
        Ok(types)
    }

    /// Memory and vcores first.
    pub fn all(&self) -> &'static [ResourceType] {
        &ResourceType::ALL[..2 + self.custom.len()]
    }

    /// Those beside memory and vcores.
    pub fn custom(&self) -> &'static [ResourceType] {
        &self.all()[2..]
    }

    /// As Hadoop's keys spell it.
    pub fn name(&self, kind: ResourceType) -> &str {
        match kind {
            ResourceType::Memory => "memory-mb",
            ResourceType::Vcores => "vcores",
            ResourceType::Custom(place) => self.custom.get(usize::from(place)).map_or("an unknown type", |it| &it.0),
        }
    }

    /// Those of the custom types.
    pub fn custom_names(&self) -> Vec<String> {
        self.custom.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The word that follows an amount of it in a sentence.
    pub fn unit(&self, kind: ResourceType) -> &str {
        if kind == ResourceType::Memory { "MB" } else { self.name(kind) }
    }

    /// The type that [`ResourceTypes::name`] calls so.
    pub fn find(&self, name: &str) -> Option<ResourceType> {
        self.all().iter().copied().find(|&kind| self.name(kind) == name)
    }

    /// The least that has some of every type.
    pub fn one_of_each(&self) -> Resource {
        self.all().iter().fold(Resource::ZERO, |so_far, &kind| so_far.with(kind, 1))
    }

    /// In the unit of a custom type, which is also that of a plain number.
    pub fn amount(&self, kind: ResourceType, quantity: Quantity) -> Result<i64, String> {
        let amount = quantity.in_units_of(self.custom[kind.index() - 2].1);
        match amount {
            0..=ResourceTypes::MAX_AMOUNT => Ok(amount),
            _ => Err(format!("expected at most {}, or a larger {}", Self::MAX_AMOUNT, UNITS.at(&[self.name(kind)]))),
        }
    }

    /// The custom amounts that a key gives, whose last placeholder is the type's name. `fillings` are for the others.
    pub fn read_amounts(&self, settings: &Settings, key: &Key, fillings: &[&str]) -> Result<Resource, ConfError> {
        self.custom().iter().try_fold(Resource::ZERO, |so_far, &kind| {
            let name = key.at(&[fillings, &[self.name(kind)]].concat());
            let amount = settings.find(&name)?.map_or(Ok(0), |quantity| self.amount(kind, quantity));
            Ok(so_far.with(kind, amount.map_err(|problem| settings.error(&name, problem))?))
        })
    }

    /// Hadoop's spelling, as in `<memory:4096, vCores:1, yarn.io/gpu: 2>`.
    pub fn show(&self, size: Resource) -> String {
        let present = self.custom().iter().filter(|&&kind| size.get(kind) != 0);
        let custom: String = present.map(|&kind| format!(", {}: {}", self.name(kind), size.get(kind))).collect();
        size.to_string().replace('>', &(custom + ">"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Conf;

    #[test]
    fn amounts_are_read_in_their_types_units() {
        let conf = Conf::from_iter([
            ("yarn.resource-types", "yarn.io/gpu, scratch"),
            ("yarn.resource-types.scratch.units", "Gi"),
            ("yarn.nodemanager.resource-type.yarn.io/gpu", "2"),
            ("yarn.nodemanager.resource-type.scratch", "1Ti"),
        ]);
        let settings = Settings::new([&conf]);
        let types = ResourceTypes::read(&settings).unwrap();
        let size = Resource::new(512, 1) + types.read_amounts(&settings, &OF_NODE, &[]).unwrap();
        assert_eq!(types.show(size), "<memory:512, vCores:1, yarn.io/gpu: 2, scratch: 1024>");
        assert!(!size.fits_in(Resource::new(1024, 2)) && size.fits_in(Resource::uniform(i64::MAX)));
    }

    #[test]
    fn a_bad_list_is_refused() {
        let read = |list: &str| ResourceTypes::read(&Settings::new([&Conf::from_iter([(TYPES.name, list)])]));
        assert!(read("a,b,c,d,vcores").is_ok());
        assert!(["a,b,c,d,e", "a,a", "memory", "a=b"].iter().all(|list| read(list).is_err()));
    }
}
