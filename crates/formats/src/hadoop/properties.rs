//! The `<property>` elements of one configuration file and of the files that it includes.

use std::path::{Path, PathBuf};

use roxmltree::Node;

use crate::xml::Xml;
use crate::{Result, input, limits};

pub(super) struct Property {
    pub name: String,
    /// An empty `<value>` defines nothing, though it can still make the key final.
    pub value: Option<String>,
    pub is_final: bool,
    /// The first `<source>`: where a job's saved configuration says that the value came from.
    pub source: Option<String>,
    pub origin: String,
}

#[derive(Default)]
pub(super) struct Properties {
    /// In document order, with includes spliced in.
    pub list: Vec<Property>,
    pub included: Vec<PathBuf>,
}

impl Properties {
    /// Includes are looked for beside `path`. Without one they are refused, as Hadoop refuses them in a job's file.
    pub fn of(xml: &Xml, path: Option<&Path>) -> Result<Properties> {
        let mut properties = Properties::default();
        properties.walk(xml, xml.root(), path)?;
        Ok(properties)
    }

    fn walk(&mut self, xml: &Xml, element: Node, path: Option<&Path>) -> Result<()> {
        match element.tag_name().name() {
            "property" => self.list.extend(property(xml, element)),
            "include" => self.include(xml, element, path)?,
            _ => {
                for child in element.children().filter(Node::is_element) {
                    self.walk(xml, child, path)?;
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, xml: &Xml, element: Node, path: Option<&Path>) -> Result<()> {
        let Some(href) = element.attribute("href") else { return Ok(()) };
        let refusal = |problem: &str| Err(xml.error(element, format!("cannot include {href:?}: {problem}")));
        let Some(folder) = path.and_then(Path::parent) else { return refusal("this file may not include others") };
        let local = href.strip_prefix("file://").or_else(|| href.strip_prefix("file:")).unwrap_or(href);
        if local.contains("://") {
            return refusal("only local files are read; save a copy beside this file and include that");
        }
        let target = folder.join(local);
        if !target.exists() {
            return match element.children().find(|child| child.tag_name().name() == "fallback") {
                Some(fallback) => self.walk(xml, fallback, path),
                None => refusal("there is no such file, and no <xi:fallback>"),
            };
        }
        if self.included.len() == limits::NESTING {
            return refusal(&format!("the limit is {} includes; do the files include each other?", limits::NESTING));
        }
        self.included.push(target.clone());
        let text = input::read_text(&target)?;
        let included = Xml::parse(&text, &target.display().to_string())?;
        self.walk(&included, included.root(), Some(&target))
    }
}

fn property(xml: &Xml, element: Node) -> Option<Property> {
    let attribute = |name| element.attribute(name).map(str::to_owned);
    let (mut name, mut value, mut source) = (attribute("name"), attribute("value"), attribute("source"));
    let mut is_final = element.attribute("final") == Some("true");
    for child in element.children() {
        let text = || {
            let text: String = child.descendants().filter(Node::is_text).filter_map(|part| part.text()).collect();
            Some(text).filter(|text| !text.is_empty())
        };
        match child.tag_name().name() {
            "name" => name = text().or(name),
            "value" => value = text().or(value),
            "final" => is_final = text().as_deref() == Some("true"),
            "source" => source = source.or_else(text),
            _ => {}
        }
    }
    Some(Property { name: name?.trim().to_owned(), value, is_final, source, origin: xml.origin(element) })
}
