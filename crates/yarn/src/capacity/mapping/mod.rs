//! Hadoop's `CSMappingPlacementRule`: the rules that send an application to a queue by its user, groups or name.

mod parse;
mod targets;
mod user_group;

use parse::{json_rules, name_rules, user_rules};
use serde::Deserialize;
use targets::TargetQueues;
use yarnsim_model::{ConfError, HadoopVersion, Key, Settings, Submission};

use super::keys;
use super::queue_tree::QueueTree;
use crate::Ledger;

/// Longest first, which is the order in which they are replaced in text.
const VARIABLES: [&str; 6] = ["%secondary_group", "%primary_group", "%application", "%specified", "%default", "%user"];

type RuleParser = fn(&str) -> Result<Vec<MappingRule>, String>;

pub(super) struct Mappings {
    rules: Vec<MappingRule>,
    overrides: bool,
}

struct MappingRule {
    subject: Subject,
    /// `None` matches every application.
    matches: Option<String>,
    action: RuleAction,
    fallback: Fallback,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Subject {
    User,
    Group,
    Application,
}

enum RuleAction {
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
    pub fn read(settings: &Settings, tree: &QueueTree, ledger: &Ledger) -> Result<Mappings, ConfError> {
        let is_3_3 = ledger.version() == HadoopVersion::V3_3;
        let sources: &[(Key, RuleParser)] = match settings.text(keys::MAPPING_FORMAT.name)?.as_deref() {
            _ if is_3_3 => &[(keys::MAPPINGS, user_rules)],
            None | Some("legacy") => &[(keys::MAPPINGS, user_rules), (keys::NAME_MAPPINGS, name_rules)],
            Some("json") => &[(keys::MAPPING_JSON, json_rules)],
            Some(_) => return Err(settings.error(keys::MAPPING_FORMAT.name, "expected legacy or json")),
        };
        let mut rules = Vec::new();
        for (key, parse) in sources {
            let Some(text) = settings.text(key.name)?.filter(|text| !text.is_empty()) else { continue };
            for rule in parse(&text).map_err(|problem| settings.error(key.name, problem))? {
                if let RuleAction::Place { target, .. } = &rule.action {
                    let queues = TargetQueues { tree, ledger };
                    let checked = if is_3_3 { user_group::check(queues, &rule) } else { queues.check_target(target) };
                    checked.map_err(|problem| settings.error(key.name, format!("the target {target:?}: {problem}")))?;
                }
                rules.push(rule);
            }
        }
        Ok(Mappings { rules, overrides: settings.get(&keys::MAPPINGS_OVERRIDE)? })
    }

    /// The full path that the rules choose, if they do. The queue may have yet to be created.
    pub fn apply(&self, tree: &QueueTree, ledger: &Ledger, submission: &Submission) -> Result<Option<String>, String> {
        let queues = TargetQueues { tree, ledger };
        if ledger.version() == HadoopVersion::V3_3 {
            return user_group::apply(queues, &self.rules, self.overrides, submission);
        }
        if self.rules.is_empty() || submission.queue != "default" && !self.overrides {
            return Ok(None);
        }
        let mut context = VariableContext { submission, default: "root.default".to_owned() };
        for (rule, number) in self.rules.iter().zip(1..) {
            if !context.matches(rule) {
                continue;
            }
            let refusal = |problem: String| format!("Queue mapping rule {number} rejects it{problem}.");
            let problem = match &rule.action {
                RuleAction::Reject => return Err(refusal(String::new())),
                RuleAction::SetDefault(queue) => {
                    context.default = context.replace_variables(queue);
                    continue;
                }
                RuleAction::Place { target, may_create } => {
                    match queues.leaf(&context.replace_path_variables(queues, target), *may_create) {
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
struct VariableContext<'a> {
    submission: &'a Submission,
    default: String,
}

impl VariableContext<'_> {
    fn matches(&self, rule: &MappingRule) -> bool {
        let Some(wanted) = rule.matches.as_deref().map(|text| self.replace_variables(text)) else { return true };
        match rule.subject {
            Subject::User => self.submission.user == wanted,
            Subject::Group => self.submission.groups.contains(&wanted),
            Subject::Application => self.submission.name == wanted,
        }
    }

    /// `None` if the variable stays as it is written.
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

    fn replace_variables(&self, text: &str) -> String {
        let present = VARIABLES.iter().filter(|&variable| text.contains(variable));
        let values = present.filter_map(|variable| Some((variable, self.value(variable)?)));
        values.fold(text.to_owned(), |text, (variable, value)| text.replace(variable, &value))
    }

    /// In a path a variable must be a whole part, and the secondary group is the first that has a queue there.
    fn replace_path_variables(&self, queues: TargetQueues, pattern: &str) -> String {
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
