//! Spark's `spark-defaults.conf`, which is a Java properties file.

use std::path::Path;

use super::Configuration;
use crate::{Result, input};

pub(super) const FILE_NAME: &str = "spark-defaults.conf";

/// Whether the file has the name that Spark gives it, or one like it.
pub(super) fn is_spark_defaults(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("conf"))
}

impl Configuration {
    /// Spark itself ignores every key that does not start with `spark.`.
    pub(super) fn add_spark_defaults(&mut self, path: &Path) -> Result<()> {
        self.files.push(path.to_owned());
        for (number, name, value) in properties(&input::read_text(path)?) {
            if name.starts_with("spark.") || name.starts_with("yarnsim.") {
                self.conf.set(&name, value, format!("{}:{number}", path.display()));
            }
        }
        Ok(())
    }
}

/// Each with the number of its first line. A line that ends in a backslash goes on in the next.
pub(super) fn properties(text: &str) -> Vec<(usize, String, String)> {
    let (mut lines, mut all) = ((1..).zip(text.lines().map(str::trim_start)), Vec::new());
    while let Some((number, first)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_owned();
        while line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            line.pop();
            line.extend(lines.next().map(|(_, next)| next));
        }
        let (name, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        all.push((number, name.to_owned(), rest.strip_prefix(['=', ':']).unwrap_or(rest).trim().to_owned()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_at_a_space_or_a_sign_and_a_line_can_go_on() {
        let text = "# a comment\n\nspark.a   4g \r\nspark.b = x=1\nspark.c:2\\\n   3\nspark.d\n";
        let expected = [(3, "spark.a", "4g"), (4, "spark.b", "x=1"), (5, "spark.c", "23"), (7, "spark.d", "")];
        assert_eq!(properties(text), expected.map(|(number, name, value)| (number, name.to_owned(), value.to_owned())));
    }
}
