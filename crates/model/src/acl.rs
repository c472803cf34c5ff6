//! Who may use a queue: Hadoop's `AccessControlList`.

use serde::{Deserialize, Serialize};

/// Hadoop's access control list: users, a space, then groups, each separated by commas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acl {
    everybody: bool,
    users: Vec<String>,
    groups: Vec<String>,
}

impl Acl {
    /// Written as `*`.
    pub const EVERYBODY: Acl = Acl { everybody: true, users: Vec::new(), groups: Vec::new() };
    /// Written as a single space.
    pub const NOBODY: Acl = Acl { everybody: false, users: Vec::new(), groups: Vec::new() };

    /// Reads an untrimmed value: a leading space means that no user is named.
    pub fn parse(text: &str) -> Acl {
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        let names = |list: &str| {
            list.split([',', '\n']).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
        };
        Acl { everybody: users.trim() == "*" || groups.trim() == "*", users: names(users), groups: names(groups) }
    }

    /// The users that the list names.
    pub fn users(&self) -> &[String] {
        &self.users
    }

    /// The groups that the list names.
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// Whether the list admits everybody, the user or one of the user's groups.
    pub fn allows(&self, user: &str, groups: &[String]) -> bool {
        self.everybody
            || self.users.iter().any(|name| name == user)
            || groups.iter().any(|group| self.groups.contains(group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_space_parts_users_from_groups() {
        let allows = |acl: &str| Acl::parse(acl).allows("ann", &["ops".to_owned()]);
        for acl in ["*", "* ", " *", "bob,ann", " dev, ops", "bob ops"] {
            assert!(allows(acl), "{acl:?}");
        }
        for acl in [" ", "ops", " ann", "bob, ann", "bob,*"] {
            assert!(!allows(acl), "{acl:?}");
        }
    }
}
