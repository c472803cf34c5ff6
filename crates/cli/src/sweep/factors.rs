//! What `--vary` can change.

use std::collections::BTreeSet;
use std::path::PathBuf;

use yarnsim_formats::keys::MAPPING_RULE_FILE;
use yarnsim_formats::{Loaded, Plan};
use yarnsim_report::study::sweep::{Design, Factor};

use crate::error::{Error, Result};
use crate::options::{define, node_count};
use crate::trials;

const SHORTHANDS: [&str; 3] = ["scheduler", "nodes", "load"];

/// Reads `KEY=A,B,...`.
pub fn parse(text: &str) -> Result<Factor, String> {
    // No argument can hold a NUL, so one can stand in for an escaped comma.
    let (key, values) = define(&text.replace("\\,", "\0")).map_err(|_| "expected KEY=A,B,...")?;
    if !key.contains('.') && !SHORTHANDS.contains(&key.as_str()) {
        return Err(format!("expected a Hadoop key, or one of {}", SHORTHANDS.join(", ")));
    }
    let values: Vec<String> = values.split(',').map(|value| value.trim().replace('\0', ",")).collect();
    if values.iter().any(String::is_empty) { Err("a value is empty".into()) } else { Ok(Factor { key, values }) }
}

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
    let notice = match trials::check(plan.clone().define(key, "")) {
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

/// Does `work` on a variant of the plan. Bad input is blamed on the variant.
pub fn with_variant<T>(
    plan: &Plan,
    design: &Design,
    variant: usize,
    work: impl FnOnce(&mut Plan) -> Result<T>,
) -> Result<T> {
    let (mut plan, settings) = (plan.clone(), design.settings(variant));
    let done = settings.iter().try_for_each(|(key, value)| apply(&mut plan, key, value)).and_then(|()| work(&mut plan));
    let names: Vec<String> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    done.map_err(|error| error.within(format_args!("with {}", names.join(", "))))
}

fn apply(plan: &mut Plan, key: &str, value: &str) -> Result<()> {
    match key {
        "scheduler" => plan.scheduler(value)?,
        "nodes" => plan.nodes(node_count(value).map_err(Error::Input)?)?,
        "load" => plan.shape(key, &[value])?,
        _ => plan.define(key, value),
    };
    Ok(())
}
