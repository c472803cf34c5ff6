//! The release of Hadoop whose defaults and rules apply.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::conf::FromSetting;

crate::keys! {
    /// The release of Hadoop to follow: 3.3, 3.4 or 3.5. Any other is taken for the nearest of those.
    HADOOP_VERSION = "yarnsim.hadoop-version", "3.4";
}

/// A line of releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum HadoopVersion {
    #[serde(rename = "3.3")]
    V3_3,
    #[default]
    #[serde(rename = "3.4")]
    V3_4,
    #[serde(rename = "3.5")]
    V3_5,
}

impl HadoopVersion {
    /// The oldest first.
    pub const ALL: [HadoopVersion; 3] = [HadoopVersion::V3_3, HadoopVersion::V3_4, HadoopVersion::V3_5];
}

/// Also reads a vendor's release, such as `3.3.6-amzn-1`.
impl FromSetting for HadoopVersion {
    fn from_setting(text: &str) -> Result<Option<HadoopVersion>, &'static str> {
        let mut numbers = text.split(['.', '-']).map(str::parse::<u32>);
        let (Some(Ok(major)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else {
            return Err("expected 3.3, 3.4 or 3.5");
        };
        Ok(Some(match (major, minor) {
            (..3, _) | (3, ..=3) => HadoopVersion::V3_3,
            (3, 4) => HadoopVersion::V3_4,
            _ => HadoopVersion::V3_5,
        }))
    }
}

impl fmt::Display for HadoopVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", 3 + *self as u8)
    }
}
