//! The file that maps tags, jobs' names, users and queues to business groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;
use wildmatch::WildMatch;

use crate::queues::{queue_names, without_root};
use crate::{Error, Job, Result};

/// In the order in which they decide.
const KINDS: [&str; 4] = ["tag", "name", "user", "queue"];

/// Who belongs to each business group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Groups {
    /// For each of [`KINDS`].
    members: [Members; 4],
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Members {
    /// By name or pattern. A queue's is without the leading `root.`.
    all: BTreeMap<String, Member>,
    /// Those with `*` or `?`, in the order in which they decide.
    patterns: Vec<(WildMatch, String)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Member {
    group: String,
    /// Where it is in the file.
    offset: usize,
    has_matched: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "a table such as [marketing], with lists of `users`, `queues`, `names` and `tags`")]
struct Table {
    users: Vec<Spanned<String>>,
    queues: Vec<Spanned<String>>,
    names: Vec<Spanned<String>>,
    tags: Vec<Spanned<String>>,
}

impl Groups {
    /// The group of a job that the file does not cover.
    const UNGROUPED: &str = "(ungrouped)";

    /// Reads TOML with a table for each group. `file` is the name that messages use.
    pub fn parse(text: &str, file: &str) -> Result<Groups> {
        const FORM: &str = r#"a group is written as [marketing], then users = ["ana"] or queues = ["root.ads"]"#;
        let at = |offset: usize, problem: String| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            Error::input(format_args!("{file}:{line}"), problem)
        };
        let tables: BTreeMap<String, Table> = toml::from_str(text).map_err(|error| {
            at(error.span().map_or(0, |span| span.start), format!("{}; {FORM}", error.message().trim_end()))
        })?;
        if tables.is_empty() {
            return Err(Error::input(file, format!("it has no group; {FORM}")));
        }
        let mut groups = Groups::default();
        for (group, Table { users, queues, names, tags }) in &tables {
            for ((members, kind), listed) in groups.members.iter_mut().zip(KINDS).zip([tags, names, users, queues]) {
                for written in listed {
                    let (text, offset) = (written.as_ref(), written.span().start);
                    let name = match kind {
                        // As YARN does.
                        "tag" => text.trim().to_lowercase(),
                        "queue" => without_root(text).to_owned(),
                        _ => text.trim().to_owned(),
                    };
                    let member = Member { group: group.clone(), offset, has_matched: false };
                    if let Some(other) = members.all.insert(name, member).filter(|other| other.group != *group) {
                        return Err(at(
                            offset,
                            format!("{text:?} is in both {:?} and {group:?}; keep it in one", other.group),
                        ));
                    }
                }
            }
        }
        groups.members.iter_mut().for_each(Members::find_patterns);
        Ok(groups)
    }

    pub(super) fn group_of(&mut self, job: &Job) -> &str {
        let tags = job.tags.to_lowercase();
        let tags = Vec::from_iter(tags.split(',').map(str::trim).filter(|tag| !tag.is_empty()));
        let names = [tags, vec![&job.name], vec![&job.user], queue_names(&job.queue).collect()];
        // Each kind is asked, so that it knows what has matched.
        let groups =
            Vec::from_iter(self.members.iter_mut().zip(&names).map(|(members, names)| members.group_of(names)));
        groups.into_iter().flatten().next().unwrap_or(Groups::UNGROUPED)
    }

    /// The names and patterns in the file that no job so far has had, which may be misspelt.
    pub fn unmatched(&self) -> Vec<String> {
        let of_kind = |(members, kind): (&Members, &str)| {
            let unmatched = members.all.iter().filter(|(_, member)| !member.has_matched);
            Vec::from_iter(unmatched.map(|(name, _)| format!("{kind} {name:?}")))
        };
        self.members.iter().zip(KINDS).flat_map(of_kind).collect()
    }
}

impl Members {
    /// The longest comes first, and then the earliest in the file.
    fn find_patterns(&mut self) {
        let mut patterns = Vec::from_iter(self.all.iter().filter(|(name, _)| name.contains(['*', '?'])));
        patterns.sort_by_key(|(name, member)| {
            (Reverse(name.chars().filter(|&letter| letter != '*').count()), member.offset)
        });
        self.patterns = patterns.into_iter().map(|(name, _)| (WildMatch::new(name), name.clone())).collect();
    }

    /// The first of a job's names that is listed decides, and failing that a pattern.
    fn group_of(&mut self, names: &[&str]) -> Option<&str> {
        let patterns = self.patterns.iter().filter(|(pattern, _)| names.iter().any(|name| pattern.matches(name)));
        let mut first = None;
        for name in names.iter().copied().chain(patterns.map(|(_, name)| name.as_str())) {
            if let Some(member) = self.all.get_mut(name) {
                member.has_matched = true;
                first = first.or(Some(name));
            }
        }
        first.map(|name| self.all[name].group.as_str())
    }
}
