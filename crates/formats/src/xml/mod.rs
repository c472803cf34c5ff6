//! Parses XML that may not be trusted: nothing is fetched, and entities and nesting are bounded.

use std::path::Path;

use roxmltree::{Document, Node, ParsingOptions};
use serde_json::{Map, Value};

mod bounds;

use crate::input::Lines;
use crate::json::Object;
use crate::{Error, Result, input};

/// A parsed document that knows its file and lines.
pub struct Xml<'text> {
    document: Document<'text>,
    lines: Lines,
}

impl<'text> Xml<'text> {
    /// `file` is the name that messages use.
    pub fn parse(text: &'text str, file: &str) -> Result<Xml<'text>> {
        let lines = Lines::new(text, file);
        bounds::check(text).map_err(|(position, problem)| Error::new(lines.origin(position), problem))?;
        match Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() }) {
            Ok(document) => Ok(Xml { document, lines }),
            Err(error) => {
                use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream, UnknownEntityReference};
                let origin = match error {
                    UnclosedRootNode | UnexpectedEndOfStream => lines.origin(text.trim_end().len()),
                    _ => format!("{file}:{}", error.pos().row),
                };
                let hint = match error {
                    UnknownEntityReference(..) => "; external entities are never read",
                    _ => "",
                };
                Err(Error::new(origin, format!("not well-formed XML: {error}{hint}")))
            }
        }
    }

    /// The top element.
    pub fn root(&self) -> Node<'_, 'text> {
        self.document.root_element()
    }

    /// `file:line`.
    pub fn origin(&self, node: Node) -> String {
        self.lines.origin(node.range().start)
    }

    /// An error that names the node's line.
    pub fn error(&self, node: Node, problem: impl Into<String>) -> Error {
        Error::new(self.origin(node), problem)
    }
}

/// An element of a REST response, as the same response in JSON has it. Only a list of one differs: it is its item.
pub(crate) fn to_json(element: Node) -> Map<String, Value> {
    let mut fields = Map::from_iter(element.attributes().map(|it| (it.name().to_owned(), it.value().into())));
    for child in element.children().filter(Node::is_element) {
        let value = match child.first_element_child() {
            Some(_) => to_json(child).into(),
            None => String::from_iter(child.children().filter(Node::is_text).filter_map(|text| text.text())).into(),
        };
        match fields.get_mut(child.tag_name().name()) {
            Some(Value::Array(items)) => items.push(value),
            Some(first) => *first = Value::Array(vec![first.take(), value]),
            None => _ = fields.insert(child.tag_name().name().to_owned(), value),
        }
    }
    fields
}

/// Gives `visit` each of the file's elements of this name, as [`to_json`] has it.
pub(crate) fn for_each(path: &Path, name: &str, mut visit: impl FnMut(Object) -> Result<(), String>) -> Result<()> {
    let text = input::read_text(path)?;
    let xml = Xml::parse(&text, &path.display().to_string())?;
    let elements = [xml.root()].into_iter().chain(xml.root().children());
    let mut named = elements.filter(|element| element.tag_name().name().eq_ignore_ascii_case(name));
    named.try_for_each(|element| visit(Object(&to_json(element))).map_err(|problem| xml.error(element, problem)))
}

/// The name of the top element of a document that starts like this.
pub(crate) fn root_name(head: &str) -> Option<&str> {
    xmlparser::Tokenizer::from(head.trim_start()).map_while(Result::ok).find_map(|token| match token {
        xmlparser::Token::ElementStart { local, .. } => Some(local.as_str()),
        _ => None,
    })
}

/// The text as it may stand in an element or between double quotes. XML cannot hold control characters at all.
pub fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(
        |letter: char| (letter < ' ' && !"\t\n\r".contains(letter)) || "\u{fffe}\u{ffff}".contains(letter),
        " ",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Xml::parse(text, "a.xml").err().expect("refused").to_string()
    }

    #[test]
    fn a_modest_entity_expands() {
        let xml = Xml::parse("<!DOCTYPE c [<!ENTITY mb '1024'>]>\n<c>&mb;</c>", "a.xml").unwrap();
        assert_eq!((xml.root().text(), xml.origin(xml.root())), (Some("1024"), "a.xml:2".to_owned()));
    }

    #[test]
    fn entities_are_bounded() {
        let levels: String =
            (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
        assert!(
            refusal(&format!("<!DOCTYPE c [<!ENTITY e0 'ha'>{levels}]><c>&e9;</c>")).contains("entity reference loop")
        );
        let wide = format!("<!DOCTYPE c [<!ENTITY e '{}'>]><c>{}</c>", "x".repeat(10_000), "&e;".repeat(10_000));
        assert!(refusal(&wide).contains("could expand past the limit"));
    }

    #[test]
    fn an_external_entity_is_not_read() {
        assert!(refusal("<!DOCTYPE c [<!ENTITY e SYSTEM 'other.xml'>]><c>&e;</c>").contains("never read"));
    }

    #[test]
    fn nesting_is_bounded_whatever_the_tags_hold() {
        for level in ["<a>", "<a b='/>'>", "<a><!-- </a> -->", "<a><![CDATA[</a>]]>"] {
            assert!(refusal(&level.repeat(100_000)).contains("nest deeper"), "{level}");
        }
        assert!(Xml::parse(&format!("<a>{}</a>", "<b c='>'/><d></d>".repeat(100)), "a.xml").is_ok());
    }

    #[test]
    fn attributes_are_bounded() {
        let attributes: String = (0..1000).map(|number| format!(" a{number}=''")).collect();
        let in_entity = format!("<!DOCTYPE c [<!ENTITY e \"<a{attributes}/>\">]><c>&e;</c>");
        for text in [format!("<a{attributes}/>"), format!("<?xml version='one'?><a{attributes}"), in_entity] {
            assert_eq!(refusal(&text), "a.xml:1: an element has more attributes than the limit of 256");
        }
    }

    #[test]
    fn a_file_that_breaks_off_names_its_last_line() {
        assert!(refusal("<a>\n<b>\n</b>\n").starts_with("a.xml:3: not well-formed XML"));
    }
}
