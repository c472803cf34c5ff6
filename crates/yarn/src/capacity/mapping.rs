//! The rules that send an application to a queue by its user, groups or name.

use serde::Deserialize;
use yarnsim_model::{ConfError, Key, Settings, Submission};

use super::keys;
use super::tree::Tree;
use crate::Ledger;
use crate::ledger::QueueId;

/// Longest first, which is the order in which they are replaced in text.
const VARIABLES: [&str; 6] = ["%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user"];

type Reader = fn(&str) -> Result<Vec<Rule>, String>;

pub(super) struct Mappings {
    rules: Vec<Rule>,
    overrides: bool,
}

struct Rule {
    subject: Subject,
    /// Left out, every application matches.
    matches: Option<String>,
    action: Action,
    fallback: Fallback,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Subject {
    User,
    Group,
    Application,
}

enum Action {
    Place { target: String, may_create: bool },
    Reject,
    SetDefault(String),
}

/// What happens when the target cannot take applications.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Fallback {
    Skip,
    Reject,
    PlaceDefault,
}

impl Mappings {
    pub fn read(settings: &Settings, tree: &Tree, ledger: &Ledger) -> Result<Mappings, ConfError> {
        let sources: &[(Key, Reader)] = match settings.text(keys::MAPPING_FORMAT.name)?.as_deref() {
            None | Some("legacy") => &[(keys::MAPPINGS, user_rules), (keys::NAME_MAPPINGS, name_rules)],
            Some("json") => &[(keys::MAPPING_JSON, json_rules)],
            Some(_) => return Err(settings.error(keys::MAPPING_FORMAT.name, "expected legacy or json")),
        };
        let mut rules = Vec::new();
        for (key, parse) in sources {
            let Some(text) = settings.text(key.name)?.filter(|text| !text.is_empty()) else { continue };
            for rule in parse(&text).map_err(|problem| settings.error(key.name, problem))? {
                if let Action::Place { target, .. } = &rule.action {
                    let checked = Queues { tree, ledger }.check_target(target);
                    checked.map_err(|problem| settings.error(key.name, format!("the target {target:?}: {problem}")))?;
                }
                rules.push(rule);
            }
        }
        Ok(Mappings { rules, overrides: settings.get(&keys::MAPPINGS_OVERRIDE)? })
    }

    /// The full path that the rules choose, if they do. The queue may have yet to be created.
    pub fn apply(&self, tree: &Tree, ledger: &Ledger, submission: &Submission) -> Result<Option<String>, String> {
        if self.rules.is_empty() || submission.queue != "default" && !self.overrides {
            return Ok(None);
        }
        let queues = Queues { tree, ledger };
        let mut context = Context { submission, default: "root.default".to_owned() };
        for (rule, number) in self.rules.iter().zip(1..) {
            if !context.matches(rule) {
                continue;
            }
            let refusal = |problem: String| format!("Queue mapping rule {number} rejects it{problem}.");
            let problem = match &rule.action {
                Action::Reject => return Err(refusal(String::new())),
                Action::SetDefault(queue) => {
                    context.default = context.fill_text(queue);
                    continue;
                }
                Action::Place { target, may_create } => {
                    match queues.leaf(&context.fill_path(queues, target), *may_create) {
                        Ok(path) => return Ok(Some(path)),
                        Err(problem) => problem,
                    }
                }
            };
            let placed = match rule.fallback {
                Fallback::Skip => continue,
                Fallback::Reject => Err(problem),
                Fallback::PlaceDefault => {
                    queues.leaf(&context.default, false).map_err(|also| format!("{problem}; {also}"))
                }
            };
            return placed.map(Some).map_err(|problem| refusal(format!(": {problem}")));
        }
        Ok(None)
    }
}

/// The values of the variables for one application.
struct Context<'a> {
    submission: &'a Submission,
    default: String,
}

impl Context<'_> {
    fn matches(&self, rule: &Rule) -> bool {
        let Some(wanted) = rule.matches.as_deref().map(|text| self.fill_text(text)) else { return true };
        match rule.subject {
            Subject::User => self.submission.user == wanted,
            Subject::Group => self.submission.groups.contains(&wanted),
            Subject::Application => self.submission.name == wanted,
        }
    }

    /// Left out where the variable stays as it is written.
    fn value(&self, variable: &str) -> Option<String> {
        let Submission { user, groups, queue, name, .. } = self.submission;
        match variable {
            "%user" => Some(without_dots(user)),
            "%primary_group" => groups.first().map(|group| without_dots(group)),
            "%secondary_group" => (groups.len() == 1).then(String::new),
            "%application" => Some(name.clone()),
            "%specified" => Some(if queue == "default" { String::new() } else { queue.clone() }),
            "%default" => Some(self.default.clone()),
            _ => None,
        }
    }

    fn fill_text(&self, text: &str) -> String {
        let present = VARIABLES.iter().filter(|&variable| text.contains(variable));
        let values = present.filter_map(|variable| Some((variable, self.value(variable)?)));
        values.fold(text.to_owned(), |text, (variable, value)| text.replace(variable, &value))
    }

    /// In a path a variable must be a whole part, and the secondary group is the first that has a queue there.
    fn fill_path(&self, queues: Queues, pattern: &str) -> String {
        let mut path = String::new();
        for part in pattern.trim_end_matches('.').split('.') {
            let value = match (part, &self.submission.groups[..]) {
                ("%secondary_group", [_, others @ ..]) => {
                    let mut others = others.iter().map(|group| without_dots(group));
                    Some(others.find(|group| queues.find(&format!("{path}{group}")).is_ok()).unwrap_or_default())
                }
                _ => self.value(part),
            };
            path = path + value.as_deref().unwrap_or(part) + ".";
        }
        path.pop();
        path
    }
}

fn without_dots(name: &str) -> String {
    name.replace('.', "_dot_")
}

/// Judges the targets of rules.
#[derive(Clone, Copy)]
struct Queues<'a> {
    tree: &'a Tree,
    ledger: &'a Ledger,
}

impl Queues<'_> {
    fn find(self, name: &str) -> Result<QueueId, String> {
        self.tree.find(self.ledger, name).ok_or_else(|| match self.tree.is_ambiguous(name) {
            true => format!("several queues are called {name}"),
            false => format!("there is no queue {name}"),
        })
    }

    /// A path may begin with a short name.
    fn full_path(self, path: &str) -> Result<String, String> {
        let (first, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
        Ok(format!("{}{rest}", self.ledger.queue(self.find(first)?).path))
    }

    fn creates_children(self, path: &str) -> bool {
        let parent = self.find(path).ok().and_then(|queue| self.tree[queue].config.parent);
        parent.is_some_and(|parent| parent.is_managed || parent.is_flexible)
    }

    /// The full path of a leaf that exists or, if allowed, whose parent or grandparent creates queues.
    fn leaf(self, path: &str, may_create: bool) -> Result<String, String> {
        if path.split('.').any(|part| part.trim().is_empty()) {
            return Err(format!("the path {path:?} has an empty part"));
        }
        let path = self.full_path(path)?;
        let is_flexible = |queue: QueueId| self.tree[queue].config.parent.is_some_and(|parent| parent.is_flexible);
        let parent = parent_of(&path);
        let can_be_created = self.creates_children(parent)
            || self.find(parent).is_err() && self.find(parent_of(parent)).is_ok_and(is_flexible);
        match self.find(&path) {
            Ok(queue) if !self.tree[queue].is_leaf() => Err(format!("{path} is not a leaf queue")),
            Err(problem) if !(may_create && can_be_created) => Err(problem),
            _ => Ok(path),
        }
    }

    /// Checks as much of a target as comes before its first variable.
    fn check_target(self, target: &str) -> Result<(), String> {
        let parts: Vec<&str> = target.trim_end_matches('.').split('.').collect();
        let fixed = match parts.iter().position(|part| VARIABLES.contains(part)) {
            None => return self.leaf(&parts.join("."), true).map(drop),
            Some(0) => return Ok(()),
            Some(count) => self.full_path(&parts[..count].join("."))?,
        };
        match self.find(&fixed) {
            Ok(queue) if self.tree[queue].is_leaf() => Err(format!("{fixed} is a leaf queue")),
            Err(problem) if fixed.ends_with('.') || !self.creates_children(parent_of(&fixed)) => Err(problem),
            _ => Ok(()),
        }
    }
}

fn parent_of(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(parent, _)| parent)
}

/// Reads a list of rules, each of whose fields are separated by colons.
fn legacy_rules(
    list: &str,
    example: &str,
    read: impl Fn(&[&str]) -> Option<(Subject, Option<String>)>,
) -> Result<Vec<Rule>, String> {
    let rule = |text: &str| {
        let fields: Vec<&str> = text.split(':').map(str::trim).filter(|field| !field.is_empty()).collect();
        let (target, rest) = fields.split_last()?;
        let (subject, matches) = read(rest)?;
        let action = Action::Place { target: (*target).to_owned(), may_create: true };
        Some(Rule { subject, matches, action, fallback: Fallback::PlaceDefault })
    };
    let items = list.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| rule(item).ok_or_else(|| format!("{item:?} is not a rule such as {example}"))).collect()
}

fn user_rules(list: &str) -> Result<Vec<Rule>, String> {
    legacy_rules(list, "u:ann:etl or g:ops:etl", |fields| match *fields {
        ["u", "%user"] => Some((Subject::User, None)),
        ["u", user] => Some((Subject::User, Some(user.to_owned()))),
        ["g", group] => Some((Subject::Group, Some(group.to_owned()))),
        _ => None,
    })
}

fn name_rules(list: &str) -> Result<Vec<Rule>, String> {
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

fn json_rules(json: &str) -> Result<Vec<Rule>, String> {
    let JsonRules { rules } = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let numbered = rules.into_iter().zip(1..);
    numbered.map(|(rule, number)| json_rule(rule).map_err(|problem| format!("rule {number} {problem}"))).collect()
}

fn json_rule(rule: JsonRule) -> Result<Rule, &'static str> {
    let may_create = rule.create.unwrap_or(true);
    let under_parent = |tail: &str| {
        let target = rule.parent_queue.as_ref().map_or_else(|| tail.to_owned(), |parent| format!("{parent}.{tail}"));
        Action::Place { target, may_create }
    };
    let action = match rule.policy {
        Policy::Reject => Action::Reject,
        Policy::SetDefaultQueue => Action::SetDefault(rule.value.ok_or("needs a value")?),
        Policy::DefaultQueue => Action::Place { target: "%default".to_owned(), may_create: false },
        Policy::Specified => Action::Place { target: "%specified".to_owned(), may_create },
        Policy::Custom => Action::Place { target: rule.custom_placement.ok_or("needs a customPlacement")?, may_create },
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
    Ok(Rule { subject: rule.r#type, matches, action, fallback: rule.fallback_result.unwrap_or(Fallback::Skip) })
}
