//! The `<queuePlacementPolicy>` element, as Hadoop's `QueuePlacementPolicy` reads it.

use roxmltree::Node;
use yarnsim_model::{PlacementRule, PlacementTarget, is_valid_queue_name};

use super::{Reader, elements, tag};
use crate::Result;
use crate::error::{quoted, suggest};
use crate::xml::Xml;

const NESTED: &str = "nestedUserQueue";
const RULES: &[&str] =
    &["specified", "user", "primaryGroup", "secondaryGroupExistingQueue", NESTED, "default", "reject"];

pub(super) fn read(reader: &mut Reader, policy: Node) -> Result<Vec<PlacementRule>> {
    let xml = reader.xml;
    if policy.children().all(|node| node.is_comment()) {
        return Err(xml.error(policy, "<queuePlacementPolicy> is empty; give it rules or remove it"));
    }
    let mut rules: Vec<PlacementRule> = Vec::new();
    for element in elements(policy) {
        if !is_rule(&element) {
            reader.ignore(element, &["rule"]);
        } else if rules.last().is_some_and(is_terminal) {
            return Err(xml.error(element, "this rule is never reached, since the one before it always decides"));
        } else {
            rules.push(with_parent(xml, element)?);
        }
    }
    if rules.last().is_some_and(|last| !is_terminal(last)) {
        let problem = "a job could get past the last placement rule; end with the rule \"default\" or \"reject\"";
        return Err(xml.error(policy, problem));
    }
    Ok(rules)
}

fn is_rule(element: &Node) -> bool {
    tag(*element).eq_ignore_ascii_case("rule")
}

fn name<'a>(rule: Node<'a, '_>) -> &'a str {
    rule.attribute("name").unwrap_or_default()
}

fn with_parent(xml: &Xml, element: Node) -> Result<PlacementRule> {
    use PlacementTarget::{PrimaryGroup, SecondaryGroup, User};
    let rule = alone(xml, element)?;
    let Some(inner) = elements(element).filter(is_rule).last() else {
        if name(element) == NESTED {
            return Err(xml.error(element, "nestedUserQueue needs a <rule> inside it that chooses the parent queue"));
        }
        return Ok(rule);
    };
    let parent = alone(xml, inner)?;
    let may_nest = matches!(rule.target, User | PrimaryGroup | SecondaryGroup) && parent.target != rule.target;
    if !may_nest || matches!(name(inner), "reject" | NESTED) {
        return Err(xml.error(inner, format!("the rule {} may not stand inside {}", name(inner), name(element))));
    }
    Ok(PlacementRule { parent: Some(Box::new(parent)), ..rule })
}

fn alone(xml: &Xml, element: Node) -> Result<PlacementRule> {
    let target = match name(element) {
        "specified" => PlacementTarget::Specified,
        "user" | NESTED => PlacementTarget::User,
        "primaryGroup" => PlacementTarget::PrimaryGroup,
        "secondaryGroupExistingQueue" => PlacementTarget::SecondaryGroup,
        "reject" => PlacementTarget::Reject,
        "default" => {
            let queue = element.attribute("queue").filter(|queue| !queue.is_empty() && is_valid_queue_name(queue));
            queue.map_or_else(PlacementTarget::default_queue, |queue| PlacementTarget::Queue(queue.to_owned()))
        }
        other => return Err(xml.error(element, format!("unknown rule {}; {}", quoted(other), suggest(other, RULES)))),
    };
    let create = element.attribute("create").is_none_or(|flag| flag.is_empty() || flag.eq_ignore_ascii_case("true"));
    Ok(PlacementRule { target, create, parent: None })
}

/// Whether Hadoop expects no application to get past the rule.
fn is_terminal(rule: &PlacementRule) -> bool {
    match rule.target {
        PlacementTarget::Reject => true,
        PlacementTarget::Specified | PlacementTarget::SecondaryGroup => false,
        _ => rule.create && rule.parent.as_deref().is_none_or(is_terminal),
    }
}
