//! The hosts that traces and topologies name.

use std::collections::BTreeMap;

use yarnsim_model::{HadoopVersion, Label};

/// What a file says of a host.
#[derive(Clone, Debug, Default)]
pub(crate) struct Host {
    pub rack: Option<String>,
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    pub label: Option<Label>,
    /// Of its NodeManager.
    pub version: Option<HadoopVersion>,
}

/// By normal name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hosts(BTreeMap<String, Host>);

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `name` may start with the rack, as in `/rack/host`. A host keeps the first rack that it is given.
    pub fn add(&mut self, name: &str, rack: Option<&str>) -> Option<&mut Host> {
        let rack = rack.or_else(|| Some(name.strip_prefix('/')?.rsplit_once('/')?.0)).map(rack_name);
        let name = normal_name(name);
        let host = (!["", "unknown"].contains(&name.as_str())).then(|| self.0.entry(name).or_default())?;
        host.rack = host.rack.take().or(rack.filter(|rack| !["/", "/UNKNOWN"].contains(&rack.as_str())));
        Some(host)
    }

    pub fn extend(&mut self, others: Hosts) {
        for (name, other) in others.0 {
            let host = self.0.entry(name).or_insert_with(|| other.clone());
            host.rack = host.rack.take().or(other.rack);
        }
    }

    /// A `workers` file names no racks, but a trace of the same hosts does.
    pub fn with_racks_of(mut self, seen: &Hosts) -> Hosts {
        let racks: BTreeMap<&str, &String> =
            seen.0.iter().filter_map(|(name, host)| Some((short_name(name), host.rack.as_ref()?))).collect();
        for (name, host) in &mut self.0 {
            host.rack = host.rack.take().or_else(|| racks.get(short_name(name)).map(|&rack| rack.clone()));
        }
        self
    }

    /// In order of name. A host that appears both with and without its domain comes once, with it.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Host)> {
        self.0.iter().filter(|(name, _)| !self.has_with_domain(name))
    }

    fn has_with_domain(&self, name: &str) -> bool {
        let prefix = format!("{name}.");
        let next = self.0.range(prefix.clone()..).next();
        next.is_some_and(|(longer, _)| short_name(longer) == name && longer.starts_with(&prefix))
    }
}

/// A host's name in lower case, without its rack, its port, a task tracker's prefix or Rumen's escapes.
pub(crate) fn normal_name(name: &str) -> String {
    let name = name.trim();
    let name = if name.starts_with('/') { name.rsplit('/').next().unwrap_or(name) } else { name };
    let name = name.strip_prefix("tracker_").unwrap_or(name);
    let host = match name.split_once(':') {
        // Anything else with a colon is an IPv6 address.
        Some((host, rest)) if !rest.contains(':') || rest.contains('/') => host,
        _ => name,
    };
    // A master resolves the addresses that HDFS gives it.
    let host = if host == "127.0.0.1" { "localhost" } else { host };
    host.replace('\\', "").trim_end_matches('.').to_lowercase()
}

/// A normal name without its domain. An IP address has none.
pub(crate) fn short_name(name: &str) -> &str {
    if name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        name
    } else {
        name.split('.').next().unwrap_or(name)
    }
}

fn rack_name(name: &str) -> String {
    format!("/{}", name.trim().trim_matches('/').replace('\\', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_host_is_one_host() {
        let mut hosts = Hosts::default();
        for name in
            ["w1", "W1.example:8041", "tracker_w1.example:localhost/127.0.0.1:5", "/r\\.1/w1\\.example", "UNKNOWN"]
        {
            hosts.add(name, None);
        }
        let found: Vec<_> = hosts.iter().map(|(name, host)| (name.as_str(), host.rack.as_deref())).collect();
        assert_eq!(found, [("w1.example", Some("/r.1"))]);
        assert_eq!((short_name("10.0.0.1"), normal_name("fe80::1").as_str()), ("10.0.0.1", "fe80::1"));
    }
}
