//! A job's configuration (Hadoop's `JobConf`), as saved in the `_conf.xml` beside its history.

use std::path::Path;

use yarnsim_model::conf::current_name;
use yarnsim_model::{Conf, Settings};

use super::Modelled;
use super::properties::Properties;
use crate::xml::Xml;
use crate::{Result, input};

/// A recorded job's settings, split by where they came from.
#[derive(Debug, Default, PartialEq)]
pub struct SavedJobConf {
    /// From its cluster's default and site files, or from a source that is not recorded.
    pub inherited: Conf,
    /// From its code, its command line or a file of its own.
    pub own: Conf,
}

/// Keeps the modelled keys, and those that they refer to.
pub(crate) fn read_job_conf(path: &Path, modelled: &Modelled) -> Result<SavedJobConf> {
    parse_job_conf(&input::read_text(path)?, &path.display().to_string(), modelled)
}

/// `file` is the name that messages use.
pub fn parse_job_conf(text: &str, file: &str, modelled: &Modelled) -> Result<SavedJobConf> {
    SavedJobConf::select(modelled, |wanted| {
        let text = without_unwanted_lines(text, wanted);
        let xml = Xml::parse(&text, file)?;
        let mut conf = SavedJobConf::default();
        for property in Properties::of(&xml, None, wanted)?.list {
            let Some(value) = property.value else { continue };
            let layer = if property.source.as_deref().is_none_or(is_cluster_file) {
                &mut conf.inherited
            } else {
                &mut conf.own
            };
            layer.set(&property.name, value, property.origin);
        }
        Ok(conf)
    })
}

/// Whether a job inherited a setting that has this source.
pub fn is_cluster_file(source: &str) -> bool {
    ["-default.xml", "-site.xml", "job.xml"].iter().any(|end| source.ends_with(end))
}

/// Only for speed. Hadoop writes a line for each of a job's thousand keys, and few of them are wanted, so the others
/// are left blank for the XML parser. Any line of another shape stays.
fn without_unwanted_lines(text: &str, wanted: &dyn Fn(&str) -> bool) -> String {
    let is_unwanted = |line: &str| {
        let Some((name, rest)) = line.strip_prefix("<property><name>").and_then(|rest| rest.split_once('<')) else {
            return false;
        };
        let is_sole = rest.starts_with("/name>")
            && rest.trim_end().ends_with("</property>")
            && !rest.contains("<name")
            && !rest.contains("<property");
        is_sole && !name.contains('&') && !wanted(name.trim())
    };
    text.split_inclusive('\n').map(|line| if is_unwanted(line) { "\n" } else { line }).collect()
}

impl SavedJobConf {
    /// The modelled keys and those that they refer to. `read` gives the settings whose names pass a test; most
    /// configurations refer to nothing, and are never read whole.
    pub(crate) fn select<E>(
        modelled: &Modelled,
        read: impl Fn(&dyn Fn(&str) -> bool) -> Result<SavedJobConf, E>,
    ) -> Result<SavedJobConf, E> {
        let conf = read(&|name| modelled.contains(current_name(name)))?;
        let entries = conf.inherited.iter().chain(conf.own.iter());
        let referring: Vec<&str> =
            entries.filter(|(_, entry)| entry.value.contains("${")).map(|(name, _)| name).collect();
        if referring.is_empty() {
            return Ok(conf);
        }
        let whole = read(&|_| true)?;
        let settings = Settings::new([&whole.inherited, &whole.own]);
        let referred: std::collections::HashSet<String> =
            referring.iter().flat_map(|name| settings.references(name)).collect();
        read(&|name| modelled.contains(current_name(name)) || referred.contains(current_name(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_is_one_unwanted_property_is_left_blank() {
        let property = |name: &str| format!("<property><name>{name}</name><value>1</value></property>");
        let kept = [
            property("wanted"),
            property("other") + &property("wanted"),
            property("w&#97;nted"),
            "<property><name>other</name>".into(),
        ];
        let kept = kept.join("\n");
        let text = format!("{}\r\n{kept}", property("other"));
        assert_eq!(without_unwanted_lines(&text, &|name| name == "wanted"), format!("\n{kept}"));
    }
}
