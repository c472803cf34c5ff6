//! What Hadoop's `*-default.xml` files say, which is what `${key}` finds for a key that nobody has set.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Written by `make mapreduce-recordings RECORDINGS=defaults`. Paths, addresses and classes are left out.
static DEFAULTS: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| include_str!("defaults.txt").lines().filter_map(|line| line.split_once('=')).collect());

/// A default that Hadoop keeps only in its code, as for the Capacity scheduler's keys, is not here.
pub fn hadoop_default(name: &str) -> Option<&'static str> {
    DEFAULTS.get(name).copied()
}
