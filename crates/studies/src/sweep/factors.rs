//! What `--vary` can change.

use std::collections::BTreeSet;
use std::path::PathBuf;

use yarnsim_formats::keys::MAPPING_RULE_FILE;
use yarnsim_formats::{Loaded, Plan, limits, units};
use yarnsim_live::Address;
use yarnsim_report::study::sweep::{Design, Factor};

use crate::error::{Error, Result};

/// The keys of a [`Factor`] that are not Hadoop's.
pub const SHORTHANDS: [&str; 3] = ["scheduler", "nodes", "load"];

/// The plan, told of the Hadoop settings that will be laid over it.
pub fn announced(plan: &Plan, factors: &[Factor]) -> Plan {
    let mut plan = plan.clone();
    for Factor { key, values } in factors.iter().filter(|factor| !SHORTHANDS.contains(&factor.key.as_str())) {
        values.iter().for_each(|value| _ = plan.vary(key, value));
    }
    plan
}

/// The factors with as much of their values as the simulation uses. A key that it does not use is refused.
pub fn stored(factors: &[Factor], plan: &Plan, loaded: &Loaded) -> Result<Vec<Factor>> {
    let store = |factor @ Factor { key, values }: &Factor| {
        if SHORTHANDS.contains(&key.as_str()) {
            return Ok(factor.clone());
        }
        let values = values.iter().map(|value| loaded.stored_value(key, value).ok_or_else(|| unused(key, plan)));
        Ok(Factor { key: key.clone(), values: values.collect::<Result<_>>()? })
    };
    factors.iter().map(store).collect()
}

/// A run stores such a file's rules and has no more need of it, but each run of a sweep reads its variant's again.
pub fn mapping_rule_files(factors: &[Factor]) -> Vec<PathBuf> {
    let varied = factors.iter().filter(|factor| factor.key == MAPPING_RULE_FILE.name);
    varied.flat_map(|factor| &factor.values).map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// With what a run would say of the key, such as the one that was probably meant.
fn unused(key: &str, plan: &Plan) -> Error {
    let notice = match super::check(plan.clone().define(key, "")) {
        Ok((notices, _)) => notices.into_iter().find(|notice| notice.starts_with(key)),
        Err(error) => return error.within("--vary"),
    };
    let notice = notice.unwrap_or_else(|| format!("{key} is not modelled"));
    Error::Input(format!("--vary: every variant would be the same, since {notice}"))
}

/// A key that is given twice gets the values of both.
pub fn join(given: &[Factor]) -> Result<Vec<Factor>> {
    let (mut factors, mut seen) = (Vec::<Factor>::new(), BTreeSet::new());
    for Factor { key, values } in given {
        if let Some(value) = values.iter().find(|&value| !seen.insert((key, value))) {
            let heap = if key.ends_with("java.opts") { " (only -Xmx counts)" } else { "" };
            return Err(Error::Input(format!("--vary {key}: {value} is given twice{heap}; give each value once")));
        }
        match factors.iter_mut().find(|factor| factor.key == *key) {
            Some(factor) => factor.values.extend_from_slice(values),
            None => factors.push(Factor { key: key.clone(), values: values.clone() }),
        }
    }
    Ok(factors)
}

/// The plan with one variant's settings.
pub fn variant_plan(plan: &Plan, design: &Design, variant: usize) -> Result<Plan> {
    let mut plan = plan.clone();
    design.settings(variant).iter().try_for_each(|(key, value)| apply(&mut plan, key, value))?;
    Ok(plan)
}

/// Where a variant's scheduler is, if it is a program of the user's.
pub fn outside_scheduler(design: &Design, variant: usize) -> Option<Address> {
    design.settings(variant).iter().find(|(key, _)| *key == "scheduler")?.1.parse().ok()
}

/// Does `work`, and names the variant in what it says of bad input.
pub fn blaming<T>(design: &Design, variant: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| {
        let names: Vec<String> = design.settings(variant).iter().map(|(key, value)| format!("{key}={value}")).collect();
        error.within(format_args!("with {}", names.join(", ")))
    })
}

fn apply(plan: &mut Plan, key: &str, value: &str) -> Result<()> {
    match key {
        // FIFO stands in while the scenario is read, since it takes the jobs of any queue and so leaves them as they are.
        "scheduler" if value.contains(':') => {
            value.parse::<Address>().map_err(Error::Input)?;
            plan.scheduler("fifo")?.outside_scheduler()
        }
        "scheduler" => plan.scheduler(value)?,
        "nodes" => plan.nodes(units::whole(1..=limits::NODES)(value).map_err(Error::Input)?)?,
        "load" => plan.shape(key, &[value])?,
        _ => plan.define(key, value),
    };
    Ok(())
}
