//! The keys that yarnsim models. Each crate declares its own, and the manual's table is made from them.

/// A modelled key. Names may hold placeholders such as `<queue>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub name: &'static str,
    /// Empty if the key is unset by default.
    pub default: &'static str,
    pub meaning: &'static str,
}

impl Key {
    /// The name with its placeholders filled in, in order.
    pub fn at(&self, fillings: &[&str]) -> String {
        let mut name = String::with_capacity(self.name.len() + fillings.iter().map(|each| each.len()).sum::<usize>());
        let mut rest = self.name;
        for filling in fillings {
            let Some((text, placeholder)) = rest.split_once('<') else { break };
            name.extend([text, filling]);
            rest = placeholder.split_once('>').map_or("", |(_, after)| after);
        }
        name + rest
    }

    /// Whether some fillings make `name` of this key.
    pub fn matches(&self, name: &str) -> bool {
        let mut fixed = self.name.split(['<', '>']).step_by(2).peekable();
        let Some(mut rest) = fixed.next().and_then(|start| name.strip_prefix(start)) else { return false };
        while let Some(text) = fixed.next() {
            if fixed.peek().is_none() {
                return rest.len() > text.len() && rest.ends_with(text);
            }
            let Some((start, _)) = rest.match_indices(text).find(|&(start, _)| start > 0) else { return false };
            rest = &rest[start + text.len()..];
        }
        rest.is_empty()
    }
}

/// Declares a [`Key`] constant for each entry, whose doc comment is its meaning, and `ALL`, which lists them.
///
/// ```
/// yarnsim_model::keys! {
///     /// Whether small jobs may run inside their master's container.
///     UBER = "mapreduce.job.ubertask.enable", "false";
/// }
/// assert_eq!(ALL, [UBER]);
/// ```
#[macro_export]
macro_rules! keys {
    ($($(#[doc = $meaning:literal])+ $constant:ident = $name:expr, $default:literal;)*) => {
        $(
            $(#[doc = $meaning])+
            pub const $constant: $crate::Key =
                $crate::Key { name: $name, default: $default, meaning: concat!($($meaning),+).trim_ascii() };
        )*
        /// Every key declared here.
        pub const ALL: &[$crate::Key] = &[$($constant),*];
    };
}
