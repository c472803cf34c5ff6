//! Parses rules: the lists of users, groups and application names, and the JSON of Hadoop's `MappingRuleCreator`.

use serde::Deserialize;

use super::{Fallback, MappingRule, RuleAction, Subject};

/// Reads a list of rules, each of whose fields are separated by colons.
fn legacy_rules(
    list: &str,
    example: &str,
    read: impl Fn(&[&str]) -> Option<(Subject, Option<String>)>,
) -> Result<Vec<MappingRule>, String> {
    let rule = |text: &str| {
        let fields: Vec<&str> = text.split(':').map(str::trim).filter(|field| !field.is_empty()).collect();
        let (target, rest) = fields.split_last()?;
        let (subject, matches) = read(rest)?;
        let action = RuleAction::Place { target: (*target).to_owned(), may_create: true };
        Some(MappingRule { subject, matches, action, fallback: Fallback::PlaceDefault })
    };
    let items = list.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| rule(item).ok_or_else(|| format!("{item:?} is not a rule such as {example}"))).collect()
}

pub(super) fn user_rules(list: &str) -> Result<Vec<MappingRule>, String> {
    legacy_rules(list, "u:ann:etl or g:ops:etl", |fields| match *fields {
        ["u", "%user"] => Some((Subject::User, None)),
        ["u", user] => Some((Subject::User, Some(user.to_owned()))),
        ["g", group] => Some((Subject::Group, Some(group.to_owned()))),
        _ => None,
    })
}

pub(super) fn name_rules(list: &str) -> Result<Vec<MappingRule>, String> {
    legacy_rules(list, "wordcount:etl", |fields| match *fields {
        [name] => Some((Subject::Application, Some(name.to_owned()))),
        _ => None,
    })
}

#[derive(Deserialize)]
struct JsonRules {
    #[serde(default)]
    rules: Vec<JsonRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonRule {
    r#type: Subject,
    matches: String,
    policy: Policy,
    parent_queue: Option<String>,
    fallback_result: Option<Fallback>,
    create: Option<bool>,
    value: Option<String>,
    custom_placement: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Policy {
    Specified,
    Reject,
    DefaultQueue,
    User,
    PrimaryGroup,
    SecondaryGroup,
    PrimaryGroupUser,
    SecondaryGroupUser,
    ApplicationName,
    SetDefaultQueue,
    Custom,
}

pub(super) fn json_rules(json: &str) -> Result<Vec<MappingRule>, String> {
    let JsonRules { rules } = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let numbered = rules.into_iter().zip(1..);
    numbered.map(|(rule, number)| json_rule(rule).map_err(|problem| format!("rule {number} {problem}"))).collect()
}

fn json_rule(rule: JsonRule) -> Result<MappingRule, &'static str> {
    let may_create = rule.create.unwrap_or(true);
    let under_parent = |tail: &str| {
        let target = rule.parent_queue.as_ref().map_or_else(|| tail.to_owned(), |parent| format!("{parent}.{tail}"));
        RuleAction::Place { target, may_create }
    };
    let action = match rule.policy {
        Policy::Reject => RuleAction::Reject,
        Policy::SetDefaultQueue => RuleAction::SetDefault(rule.value.ok_or("needs a value")?),
        Policy::DefaultQueue => RuleAction::Place { target: "%default".to_owned(), may_create: false },
        Policy::Specified => RuleAction::Place { target: "%specified".to_owned(), may_create },
        Policy::Custom => {
            RuleAction::Place { target: rule.custom_placement.ok_or("needs a customPlacement")?, may_create }
        }
        Policy::User => under_parent("%user"),
        Policy::PrimaryGroup => under_parent("%primary_group"),
        Policy::SecondaryGroup => under_parent("%secondary_group"),
        Policy::PrimaryGroupUser => under_parent("%primary_group.%user"),
        Policy::SecondaryGroupUser => under_parent("%secondary_group.%user"),
        Policy::ApplicationName => under_parent("%application"),
    };
    let matches = match (rule.r#type, rule.matches.as_str()) {
        (_, "") => return Err("matches nothing; give it a name or *"),
        (Subject::Group, "*") => return Err("cannot match every group; use the type user"),
        (Subject::User, "*") => None,
        _ => Some(rule.matches),
    };
    Ok(MappingRule { subject: rule.r#type, matches, action, fallback: rule.fallback_result.unwrap_or(Fallback::Skip) })
}
