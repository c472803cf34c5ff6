//! The environment variables that `${env.NAME}` reads.

use yarnsim_model::{Conf, Settings};

use super::Modelled;

/// The entries of `environment`, named `env.NAME`, that modelled settings refer to; nothing if none refers to any.
/// Other settings may refer to secrets, which must stay out of the run folder.
pub(crate) fn variables_used(layers: &[&Conf], environment: &Conf, modelled: &Modelled) -> Option<Conf> {
    let settings = Settings::new([environment].into_iter().chain(layers.iter().copied()));
    let names = layers
        .iter()
        .flat_map(|layer| layer.iter())
        .filter(|(name, entry)| entry.value.contains("${") && modelled.contains(name));
    let mut variables =
        names.flat_map(|(name, _)| settings.references(name)).filter(|name| name.starts_with("env.")).peekable();
    variables.peek()?;
    Some(variables.filter_map(|name| environment.entry(&name).map(|entry| (name, &entry.value))).collect())
}
