//! Replays side by side.

use std::num::NonZero;

use rayon::prelude::*;

use crate::error::{Error, Result};

/// How many replays go on at once. `None` is one for each core.
#[derive(Clone, Copy, Debug, Default)]
pub struct Threads(pub Option<NonZero<u16>>);

impl Threads {
    /// Does `work` for each of `items`, and returns the results in the items' order.
    pub(crate) fn map<T: Send, R: Send>(self, items: Vec<T>, work: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.0.map_or(0, |threads| threads.get().into()));
        let pool = pool.build().map_err(|error| Error::Failed(format!("cannot start threads: {error}")))?;
        pool.install(|| items.into_par_iter().with_max_len(1).map(&work).collect())
    }
}
