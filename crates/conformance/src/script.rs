//! A cluster, its configuration and what happens to it, as text that the Java harness also reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, bail};
use yarnsim_model::conf::FromSetting;
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{HadoopVersion, Label, Resource};

use crate::step::{Size, optional, parse_size};

/// One case for both sides to play. It displays as the text that [`Script::parse`] reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// What the configuration exercises, for the counts.
    pub features: BTreeSet<String>,
    /// The configuration folder, by file name.
    pub files: BTreeMap<String, String>,
    /// Settings that outrank the files.
    pub overrides: BTreeMap<String, String>,
    pub labels: Vec<Label>,
    pub machines: Vec<Machine>,
    /// Chooses the containers that a cue acts on.
    pub seed: u64,
    /// Whether every master's headroom is read after every step. Reading it refreshes caches in Capacity, so other
    /// scripts see it only in the answers to masters.
    pub watch_headroom: bool,
    /// Steps, and cues that the harness turns into steps.
    pub lines: Vec<String>,
}

/// A node that the script's steps can name.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub host: String,
    pub rack: String,
    pub size: Resource,
    pub label: Option<String>,
}

impl Script {
    /// The release of Hadoop that both sides are to be.
    pub fn version(&self) -> HadoopVersion {
        self.overrides.get(HADOOP_VERSION.name).and_then(|text| parse_version(text).ok()).unwrap_or_default()
    }

    /// Reads a script's text. Steps are kept as lines, and are not checked here.
    pub fn parse(text: &str) -> Result<Script> {
        let mut script = Script::default();
        let mut file = None;
        for line in text.lines() {
            let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
            match first {
                "file" => file = Some(script.files.entry(rest.to_owned()).or_default()),
                "|" => file.as_mut().context("text outside a file")?.extend([rest, "\n"]),
                "feature" => _ = script.features.insert(rest.to_owned()),
                "set" => {
                    let (key, value) = rest.split_once(' ').context("a setting without a value")?;
                    script.overrides.insert(key.to_owned(), value.to_owned());
                }
                "label" => {
                    let (name, kind) = rest.split_once(' ').context("a label without a kind")?;
                    script.labels.push(Label { name: name.to_owned(), exclusive: kind == "exclusive" });
                }
                "node" => {
                    let [host, rack, size, label] = rest.split(' ').collect::<Vec<_>>()[..] else {
                        bail!("expected `node HOST RACK SIZE LABEL`: {line}");
                    };
                    let (size, label) = (parse_size(size)?, optional(label).map(str::to_owned));
                    script.machines.push(Machine { host: host.to_owned(), rack: rack.to_owned(), size, label });
                }
                "seed" => script.seed = rest.parse()?,
                "watch-headroom" => script.watch_headroom = true,
                "" => {}
                _ => script.lines.push(line.to_owned()),
            }
        }
        Ok(script)
    }
}

/// Reads a release such as `3.3`.
pub fn parse_version(text: &str) -> Result<HadoopVersion, &'static str> {
    HadoopVersion::from_setting(text).map(Option::unwrap_or_default)
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for feature in &self.features {
            writeln!(f, "feature {feature}")?;
        }
        for (name, text) in &self.files {
            writeln!(f, "file {name}")?;
            text.lines().try_for_each(|line| writeln!(f, "| {line}"))?;
        }
        for (key, value) in &self.overrides {
            writeln!(f, "set {key} {value}")?;
        }
        for Label { name, exclusive } in &self.labels {
            writeln!(f, "label {name} {}", if *exclusive { "exclusive" } else { "shared" })?;
        }
        for Machine { host, rack, size, label } in &self.machines {
            writeln!(f, "node {host} {rack} {} {}", Size(*size), label.as_deref().unwrap_or("-"))?;
        }
        writeln!(f, "seed {}", self.seed)?;
        if self.watch_headroom {
            writeln!(f, "watch-headroom")?;
        }
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
