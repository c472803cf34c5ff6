//! Amounts of resources in an allocation file (`FairSchedulerConfiguration.parseResourceConfigValue`).

use yarnsim_model::{Resource, ResourceLimit, ResourceType, ResourceTypes};

use super::Parsed;

const AMOUNTS: &str = "expected two amounts that are not negative, as in \"4096 mb, 2 vcores\"";
const PERCENTAGES: &str = "expected a percentage as in \"50%\" or \"50% memory, 25% cpu\"";
const NAMED: &str = "expected whole numbers as in \"memory-mb=4096, vcores=2\", or else only percentages";
const UNKNOWN_TYPE: &str = "a resource must be memory-mb, vcores or one listed in yarn.resource-types";

/// What a `name=value` maximum gets for a resource that it leaves out. Hadoop means all to be unlimited, but the
/// vcores overflow.
pub(super) const MISSING_FROM_MAXIMUM: Resource = Resource::uniform(i64::MAX).with_vcores(-1);

/// By [`ResourceType`].
type Each<T> = [T; ResourceType::COUNT];

/// `missing` has the amounts of what a `name=value` list leaves out.
pub(super) fn parse(text: &str, missing: Resource, types: &ResourceTypes) -> Parsed<ResourceLimit> {
    let lower = text.to_ascii_lowercase();
    match (text.contains('='), text.contains('%')) {
        (true, true) => named(text, |_| 1.0, types, |value| fraction(value, "")).map(relative),
        (true, false) => {
            let whole = |value: &str| value.parse().ok().filter(|&amount| amount >= 0);
            let amounts = named(text, |kind| missing.get(kind), types, whole)?;
            let size = types.one_of_each().map_types(|kind| amounts[kind.index()]);
            Ok(ResourceLimit::Absolute(size))
        }
        (false, true) => percentages(&lower).map(relative).ok_or(PERCENTAGES),
        (false, false) => amounts(&lower).map(ResourceLimit::Absolute).ok_or(AMOUNTS),
    }
}

fn relative([memory, vcores, custom @ ..]: Each<f64>) -> ResourceLimit {
    ResourceLimit::Relative { memory, vcores, custom }
}

/// `memory-mb=4096, vcores=2`
fn named<T>(
    text: &str,
    missing: impl Fn(ResourceType) -> T,
    types: &ResourceTypes,
    value: impl Fn(&str) -> Option<T>,
) -> Parsed<Each<T>> {
    let mut values = ResourceType::ALL.map(missing);
    for item in split(text, ',') {
        let &[name, amount] = split(item, '=').as_slice() else { return Err(NAMED) };
        let amount = value(amount.trim()).ok_or(NAMED)?;
        values[types.find(name.trim()).ok_or(UNKNOWN_TYPE)?.index()] = amount;
    }
    Ok(values)
}

/// `50%`, or `50% memory, 25% cpu`, which leaves nothing of any other type.
fn percentages(text: &str) -> Option<Each<f64>> {
    let items = split(text, ',');
    let of = |resource| fraction(item_with(&items, resource)?, resource);
    if items.len() == 1 {
        return Some([of("")?; _]);
    }
    let mut fractions = Each::default();
    fractions[..2].copy_from_slice(&[of("memory")?, of("cpu")?]);
    Some(fractions)
}

/// `4096 mb, 2 vcores`, with or without the comma. Fractions are dropped.
fn amounts(text: &str) -> Option<Resource> {
    let items = Some(split(text, ',')).filter(|items| items.len() == 2).unwrap_or_else(|| numbers_with_units(text));
    let of = |unit| {
        let (number, rest) = leading_number(item_with(&items, unit)?)?;
        let whole: i32 = number.split('.').next()?.parse().ok()?;
        (whole >= 0 && rest.starts_with(unit)).then_some(i64::from(whole))
    };
    (items.len() == 2).then_some(Resource::new(of("mb")?, of("vcores")?))
}

fn numbers_with_units(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(start) = text.find(|next: char| next == '-' || next.is_ascii_digit()) {
        text = &text[start..];
        let unit = leading_number(text).map_or("", |(_, rest)| rest);
        let rest = unit.trim_start_matches(|next: char| next.is_ascii_lowercase());
        if rest.len() < unit.len() {
            found.push(&text[..text.len() - rest.len()]);
            text = rest;
        } else {
            text = text[1..].trim_start_matches(|next: char| next.is_ascii_digit());
        }
    }
    found
}

fn fraction(text: &str, resource: &str) -> Option<f64> {
    let (number, rest) = leading_number(text)?;
    let percent: f64 = number.parse().ok()?;
    (percent >= 0.0 && rest.strip_prefix('%')?.trim_start() == resource).then_some(percent / 100.0)
}

fn item_with<'a>(items: &[&'a str], word: &str) -> Option<&'a str> {
    items.iter().find(|item| item.contains(word)).map(|item| item.trim())
}

/// A decimal number, and what follows it after any space.
fn leading_number(text: &str) -> Option<(&str, &str)> {
    let is_digit = |next: char| next.is_ascii_digit();
    let rest = text.strip_prefix('-').unwrap_or(text).strip_prefix(is_digit)?.trim_start_matches(is_digit);
    let rest = rest.strip_prefix('.').map_or(rest, |decimals| decimals.trim_start_matches(is_digit));
    Some((&text[..text.len() - rest.len()], rest.trim_start()))
}

/// As in Java, separators at the end make no items.
fn split(text: &str, separator: char) -> Vec<&str> {
    text.trim_end_matches(separator).split(separator).collect()
}
