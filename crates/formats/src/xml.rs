//! XML that is safe to take from a stranger: nothing is fetched, and entities and nesting are bounded.

use roxmltree::{Document, Node, ParsingOptions};

use crate::input::Lines;
use crate::{Error, Result, limits};

/// A parsed document that knows its file and lines.
pub struct Xml<'text> {
    document: Document<'text>,
    lines: Lines,
}

impl<'text> Xml<'text> {
    /// `file` is the name that messages use.
    pub fn parse(text: &'text str, file: &str) -> Result<Xml<'text>> {
        let lines = Lines::new(text, file);
        if let Some((position, problem)) = misshapen(text) {
            return Err(Error::new(lines.origin(position), problem));
        }
        if let Some(position) = too_expansive(text) {
            let problem = "these entities could expand past the limit of 64 MiB; write their values out";
            return Err(Error::new(lines.origin(position), problem));
        }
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

    /// Blames the node's line.
    pub fn error(&self, node: Node, problem: impl Into<String>) -> Error {
        Error::new(self.origin(node), problem)
    }
}

/// Where elements first nest too deeply or have too many attributes. The parser recurses, and compares each attribute
/// with all before it, so this must be known before it starts.
fn misshapen(text: &str) -> Option<(usize, String)> {
    const OPAQUE: [(&str, &str); 3] = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
    let (mut depth, mut position) = (0usize, 0);
    loop {
        position += text[position..].find('<')?;
        let rest = &text[position..];
        if let Some((open, close)) = OPAQUE.iter().find(|(open, _)| rest.starts_with(open)) {
            position += open.len() + rest[open.len()..].find(close)?;
        } else if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !rest.starts_with("<!") {
            let (attributes, closes_itself) = scan_tag(&rest[1..]);
            depth += usize::from(!closes_itself);
            if depth > limits::NESTING {
                return Some((position, format!("elements nest deeper than the limit of {}", limits::NESTING)));
            }
            if let Err(problem) = limits::at_most(attributes, limits::ATTRIBUTES, "attributes") {
                return Some((position, problem));
            }
        }
        position += 1;
    }
}

/// The number of a tag's attributes, and whether it closes itself.
fn scan_tag(tag: &str) -> (usize, bool) {
    let (mut attributes, mut quote) = (0, None);
    for (position, byte) in tag.bytes().enumerate() {
        match (quote, byte) {
            (_, b'<') => break,
            (None, b'>') => return (attributes, tag[..position].ends_with('/')),
            (None, b'"' | b'\'') => (attributes, quote) = (attributes + 1, Some(byte)),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    (attributes, false)
}

/// Where the entities are declared, if they could expand too far. The parser lets one reference lead to 255 others,
/// but bounds neither their number nor their length.
fn too_expansive(text: &str) -> Option<usize> {
    const MAX_DECLARATIONS: usize = 256;
    let starts: Vec<usize> =
        text.match_indices("<!ENTITY").map(|(start, _)| start).take(MAX_DECLARATIONS + 1).collect();
    let first = *starts.first()?;
    let value = |&start: &usize| {
        let rest = &text[start + text[start..].find(['"', '\''])?..];
        rest[1..].split(&rest[..1]).next()
    };
    let values: Vec<&str> = starts.iter().filter_map(value).collect();
    let fan_out = if values.iter().any(|value| value.contains('&')) { 256 } else { 1 };
    let longest = values.iter().map(|value| value.len() as u64).max()?;
    let worst = text.matches('&').count() as u64 * fan_out * longest;
    let markup = values.iter().any(|value| value.matches('<').count() > limits::NESTING);
    (starts.len() > MAX_DECLARATIONS || markup || worst > limits::DOCUMENT_BYTES).then_some(first)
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
    fn nesting_is_bounded_however_it_is_dressed() {
        for level in ["<a>", "<a b='/>'>", "<a><!-- </a> -->", "<a><![CDATA[</a>]]>"] {
            assert!(refusal(&level.repeat(100_000)).contains("nest deeper"), "{level}");
        }
        assert!(Xml::parse(&format!("<a>{}</a>", "<b c='>'/><d></d>".repeat(100)), "a.xml").is_ok());
    }

    #[test]
    fn attributes_are_bounded() {
        let attributes: String = (0..1000).map(|number| format!(" a{number}=''")).collect();
        assert!(refusal(&format!("<a{attributes}/>")).contains("1000 attributes is over the limit"));
    }

    #[test]
    fn a_file_that_breaks_off_names_its_last_line() {
        assert!(refusal("<a>\n<b>\n</b>\n").starts_with("a.xml:3: not well-formed XML"));
    }
}
