//! The `<property>` elements of one configuration file and of the files that it includes (`Configuration.Parser`).

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use roxmltree::Node;
use yarnsim_model::conf::hadoop_default;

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

impl Property {
    pub fn plain(name: &str, value: String, origin: impl ToString) -> Property {
        let value = Some(value).filter(|value| !value.is_empty());
        Property { name: name.trim().to_owned(), value, is_final: false, source: None, origin: origin.to_string() }
    }

    /// A `/conf` response lists Hadoop's defaults too. Nobody set those, so they must not outrank what a job inherited.
    pub fn restates_default(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.ends_with("-default.xml"))
            && self.value.as_deref().map(str::trim) == hadoop_default(&self.name)
    }
}

pub(super) struct Properties<'a> {
    wanted: &'a dyn Fn(&str) -> bool,
    /// In document order, with includes spliced in.
    pub list: Vec<Property>,
    pub included: Vec<PathBuf>,
    /// The includes whose fallback was taken.
    pub missing: Vec<PathBuf>,
}

impl<'a> Properties<'a> {
    /// Includes are looked for beside `path`. Without one they are refused, as Hadoop refuses them in a job's file.
    pub fn of(xml: &Xml, path: Option<&Path>, wanted: &'a dyn Fn(&str) -> bool) -> Result<Self> {
        let mut properties = Properties { wanted, list: Vec::new(), included: Vec::new(), missing: Vec::new() };
        properties.walk(xml, xml.root(), path)?;
        Ok(properties)
    }

    fn walk(&mut self, xml: &Xml, element: Node, path: Option<&Path>) -> Result<()> {
        match element.tag_name().name() {
            "property" => self.list.extend(property(xml, element, self.wanted)),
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
        let local = input::local_path(href);
        if local.contains("://") {
            return refusal("only local files are read; save a copy beside this file and include that");
        }
        let target = folder.join(local);
        if !target.exists() {
            self.missing.push(target);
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

fn property(xml: &Xml, element: Node, wanted: &dyn Fn(&str) -> bool) -> Option<Property> {
    let texts = |tag: &'static str| {
        let children = element.children().filter(move |child| child.tag_name().name() == tag);
        element.attribute(tag).map(Cow::Borrowed).into_iter().chain(children.filter_map(text))
    };
    let name = texts("name").next_back().filter(|name| wanted(name.trim()))?;
    Some(Property {
        name: name.trim().to_owned(),
        value: texts("value").next_back().map(Cow::into_owned),
        is_final: texts("final").next_back().is_some_and(|flag| flag == "true"),
        source: texts("source").next().map(Cow::into_owned),
        origin: xml.origin(element),
    })
}

/// All the text within an element, which comments may cut into pieces.
fn text<'a>(element: Node<'a, '_>) -> Option<Cow<'a, str>> {
    let pieces = element.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).map(Cow::Borrowed);
    pieces.reduce(|text, piece| text + piece).filter(|text| !text.is_empty())
}
