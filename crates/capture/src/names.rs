//! The stand-ins of `--anonymise`. They are numbered as they are met, so only the table of them can turn one back.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// For each kind of name, the stand-in of each real one. The default changes no name.
#[derive(Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(crate) struct Names {
    tables: BTreeMap<String, BTreeMap<String, String>>,
    #[serde(skip)]
    pub anonymises: bool,
}

impl Names {
    pub fn len(&self) -> usize {
        self.tables.values().map(BTreeMap::len).sum()
    }

    fn stand_in(&mut self, kind: &str, name: &str) -> String {
        if !self.anonymises || name.is_empty() {
            return name.to_owned();
        }
        let table = self.tables.entry(kind.to_owned()).or_default();
        let number = table.len() + 1;
        table.entry(name.to_owned()).or_insert_with(|| format!("{kind}-{number}")).clone()
    }

    pub fn user(&mut self, name: &str) -> String {
        self.stand_in("user", name)
    }

    pub fn stage(&mut self, name: &str) -> String {
        self.stand_in("stage", name)
    }

    pub fn rack(&mut self, name: &str) -> String {
        if !self.anonymises || name.is_empty() { name.to_owned() } else { format!("/{}", self.stand_in("rack", name)) }
    }

    /// A host is the same with or without its domain. It keeps its port.
    pub fn host(&mut self, address: &str) -> String {
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if address.parse::<IpAddr>().is_err() && port.parse::<u16>().is_ok() => {
                (host, Some(port))
            }
            _ => (address, None),
        };
        if !self.anonymises || ["localhost", "127.0.0.1", "UNKNOWN"].contains(&host) {
            return address.to_owned();
        }
        let short = if host.parse::<IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) };
        self.stand_in("host", &short.to_lowercase()) + &port.map(|port| format!(":{port}")).unwrap_or_default()
    }

    /// Oozie's names, as in `oozie:launcher:W=daily:ID=7-oozie-W`, keep the form that shows their workflow.
    pub fn job(&mut self, name: &str) -> String {
        let Some(fields) = name.strip_prefix("oozie:").filter(|_| self.anonymises) else {
            return self.stand_in("job", name);
        };
        let fields = fields.split(':').map(|field| match field.split_once('=') {
            Some((key @ ("T" | "W" | "A" | "ID"), value)) => format!("{key}={}", self.tags(value)),
            _ if ["launcher", "action"].contains(&field) => field.to_owned(),
            _ => self.tags(field),
        });
        format!("oozie:{}", Vec::from_iter(fields).join(":"))
    }

    /// Tags between commas, or the id of a workflow. They keep what shows that two jobs belong together.
    pub fn tags(&mut self, tags: &str) -> String {
        if !self.anonymises {
            return tags.to_owned();
        }
        let parts = tags.split_inclusive([',', '@']).map(|part| {
            let tag = part.trim_end_matches([',', '@']);
            let start = ["hive_", "oozie-"].into_iter().find(|start| tag.trim().starts_with(start)).unwrap_or_default();
            format!("{start}{}{}", self.stand_in("tag", &tag.trim()[start.len()..]), &part[tag.len()..])
        });
        parts.collect()
    }

    /// A queue keeps its name, unless that is a user's. Call this once the users are known: the first answer lasts.
    pub fn queue(&mut self, path: &str) -> String {
        let parts = path.split('.').map(|part| {
            if !self.anonymises || ["", "root", "default"].contains(&part) {
                return part.to_owned();
            }
            // Hadoop names a user's queue so.
            let of_user = self.tables.get("user").and_then(|users| users.get(&part.replace("_dot_", ".")).cloned());
            let queues = self.tables.entry("queue".to_owned()).or_default();
            queues.entry(part.to_owned()).or_insert(of_user.unwrap_or_else(|| part.to_owned())).clone()
        });
        Vec::from_iter(parts).join(".")
    }

    /// Like [`Names::queue`], for a word that may be no queue's name.
    pub fn known_queue<'a>(&'a self, word: &'a str) -> &'a str {
        self.tables.get("queue").and_then(|queues| queues.get(word)).map_or(word, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_belongs_together_still_does() {
        let mut names = Names { anonymises: true, ..Names::default() };
        assert_eq!(
            [names.host("W1.example:8042"), names.host("w1"), names.host("10.0.0.1")],
            ["host-1:8042", "host-1", "host-2"]
        );
        assert_eq!([names.user("a.b"), names.queue("root.users.a_dot_b")], ["user-1", "root.users.user-1"]);
        assert_eq!(names.job("oozie:launcher:W=daily:ID=7-W"), "oozie:launcher:W=tag-1:ID=tag-2");
        assert_eq!([names.tags("7-W@load"), names.tags("hive_q, q")], ["tag-2@tag-3", "hive_tag-4,tag-4"]);
    }
}
