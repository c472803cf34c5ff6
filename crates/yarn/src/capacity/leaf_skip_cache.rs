//! Caches each leaf's failed allocation until the leaf changes.
//!
//! Hadoop visits every queue with demand, even one that its limits keep from taking anything, and the visit tells the
//! leaf what its parent could give it. With a thousand such leaves that is most of a replay. So a traversal applies the
//! cached outcome of such a leaf in place of visiting it.

use yarnsim_model::Resource;

use super::config::CapacityConfig;
use crate::ledger::QueueId;

/// By [`QueueId`].
#[derive(Clone, Default)]
pub(super) struct LeafSkipCache(Vec<LeafEntry>);

#[derive(Clone, Default)]
struct LeafEntry {
    /// What the leaf held plus all that its parent could spare, when a traversal last reached one of its applications.
    /// This is one of Hadoop's stale figures (`cachedResourceLimitsForHeadroom`), not a shortcut.
    parent_limit: Resource,
    /// The leaf has no reservation and has not changed since its last visit. If its parent has nothing to spare,
    /// another visit would do nothing.
    is_unchanged: bool,
    cached: Option<CachedVisit>,
}

/// The outcome of a visit. It would be the same again as long as the parent can spare a minimum allocation beyond
/// `blocked`, because the leaf's own limits then bind first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct CachedVisit {
    pub held: Resource,
    /// The room that the queues after it may not use.
    pub blocked: Resource,
    /// Whether the visit gets as far as an application.
    pub reaches_app: bool,
}

impl LeafSkipCache {
    /// Makes room for the queue with the next id.
    pub fn add_queue(&mut self) {
        self.0.push(LeafEntry::default());
    }

    #[inline]
    pub fn parent_limit(&self, leaf: QueueId) -> Resource {
        self.0[leaf.index()].parent_limit
    }

    #[inline]
    pub fn set_parent_limit(&mut self, leaf: QueueId, parent_limit: Resource) {
        self.0[leaf.index()].parent_limit = parent_limit;
    }

    /// Call after a visit that found nothing in a leaf without reservations. `cached` is `None` if a key was offered
    /// the node, and `spare` is what the parent had.
    pub fn record_failed_visit(
        &mut self,
        config: &CapacityConfig,
        leaf: QueueId,
        spare: Resource,
        cached: Option<CachedVisit>,
    ) {
        let fits = |amount, room| config.calculator.fits(amount, room);
        let cached = cached
            .filter(|cached| fits(Resource::ZERO, cached.blocked) && fits(cached.blocked + config.minimum, spare));
        let entry = &mut self.0[leaf.index()];
        entry.is_unchanged = true;
        entry.cached = cached.or(entry.cached);
    }

    #[inline]
    pub fn invalidate(&mut self, leaf: QueueId) {
        let entry = &mut self.0[leaf.index()];
        entry.is_unchanged = false;
        entry.cached = None;
    }

    pub fn invalidate_all(&mut self) {
        for index in 0..self.0.len() {
            self.invalidate(QueueId(index as u32));
        }
    }

    /// Whether [`LeafSkipCache::skip_cached`] would skip the leaf.
    pub fn would_skip(&self, config: &CapacityConfig, leaf: QueueId, spare: Resource) -> bool {
        let LeafEntry { is_unchanged, cached, .. } = self.0[leaf.index()];
        is_unchanged && !config.calculator.any(spare)
            || cached.is_some_and(|cached| config.calculator.fits(cached.blocked + config.minimum, spare))
    }

    pub fn is_unchanged(&self, leaf: QueueId) -> bool {
        self.0[leaf.index()].is_unchanged
    }

    pub fn cached_visit(&self, leaf: QueueId) -> Option<CachedVisit> {
        self.0[leaf.index()].cached
    }

    /// Applies the cached visits of the siblings, from the end of the list until one needs a real visit. Returns the
    /// list up to and including that one, and what is then left to spare.
    #[inline]
    pub fn skip_cached<'a>(
        &mut self,
        config: &CapacityConfig,
        siblings: &'a [QueueId],
        mut spare: Resource,
    ) -> (&'a [QueueId], Resource) {
        let (calculator, minimum, entries) = (config.calculator, config.minimum, &mut self.0[..]);
        for (index, queue) in siblings.iter().enumerate().rev() {
            match &mut entries[queue.index()] {
                LeafEntry { is_unchanged: true, .. } if !calculator.any(spare) => {}
                LeafEntry { parent_limit, cached: Some(cached), .. }
                    if calculator.fits(cached.blocked + minimum, spare) =>
                {
                    if cached.reaches_app {
                        *parent_limit = spare + cached.held;
                    }
                    spare -= cached.blocked;
                }
                _ => return (&siblings[..=index], spare),
            }
        }
        (&[], spare)
    }
}
