//! What `--vary` can change.

use std::collections::BTreeSet;

use yarnsim_formats::Plan;
use yarnsim_report::study::sweep::{Design, Factor};

use crate::error::{Error, Result};
use crate::options::{define, node_count};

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

/// A key that is given twice gets the values of both.
pub fn join(given: &[Factor]) -> Result<Vec<Factor>> {
    let (mut factors, mut seen) = (Vec::<Factor>::new(), BTreeSet::new());
    for Factor { key, values } in given {
        if let Some(value) = values.iter().find(|&value| !seen.insert((key, value))) {
            return Err(Error::Input(format!("--vary {key}: {value} is given twice; give each value once")));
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
