//! The `_conf.xml` that lies beside a job history.

use std::path::Path;

use yarnsim_model::Conf;

use super::properties::Properties;
use crate::xml::Xml;
use crate::{Result, input};

/// A recorded job's settings, parted by where they came from.
#[derive(Debug, Default, PartialEq)]
pub struct JobConf {
    /// From its cluster's default and site files, or from a source that is not recorded.
    pub inherited: Conf,
    /// From its code, its command line or a file of its own.
    pub own: Conf,
}

pub fn read_job_conf(path: &Path) -> Result<JobConf> {
    parse_job_conf(&input::read_text(path)?, &path.display().to_string())
}

/// `file` is the name that messages use.
pub fn parse_job_conf(text: &str, file: &str) -> Result<JobConf> {
    let mut conf = JobConf::default();
    for property in Properties::of(&Xml::parse(text, file)?, None)?.list {
        let Some(value) = property.value else { continue };
        let from_cluster =
            |source: &str| ["-default.xml", "-site.xml", "job.xml"].iter().any(|end| source.ends_with(end));
        let layer =
            if property.source.as_deref().is_none_or(from_cluster) { &mut conf.inherited } else { &mut conf.own };
        layer.set(&property.name, value, property.origin);
    }
    Ok(conf)
}
