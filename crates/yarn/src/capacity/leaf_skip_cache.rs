//! What walks leave behind in each leaf.
//!
//! Hadoop's walk visits every queue with demand, even one that its limits keep from taking anything, and the visit
//! tells the leaf what its parent could give it. With a thousand such leaves that is most of a replay. So a leaf that
//! took nothing rests until it changes, and a walk passes it with a few additions.

use yarnsim_model::Resource;

use super::config::Config;
use crate::ledger::QueueId;

/// By [`QueueId`].
#[derive(Default)]
pub(super) struct LeafSkipCache(Vec<Visit>);

#[derive(Default)]
struct Visit {
    /// What the leaf held and all that its parent could spare, when one of its applications was last looked at.
    allowed: Resource,
    /// It has no reservation and has not changed since a visit, so one with nothing to spare would do nothing.
    is_calm: bool,
    rest: Option<Rest>,
}

/// The outcome of a visit that would be the same again, as long as the parent can spare a minimum allocation beyond
/// `kept`: then the leaf's own limits bind first.
#[derive(Clone, Copy)]
pub(super) struct Rest {
    pub held: Resource,
    /// The room that it keeps from the queues after it.
    pub kept: Resource,
    /// Whether the visit gets as far as an application.
    pub looks: bool,
}

impl LeafSkipCache {
    /// Makes room for the queue with the next id.
    pub fn add_queue(&mut self) {
        self.0.push(Visit::default());
    }

    #[inline]
    pub fn allowed(&self, leaf: QueueId) -> Resource {
        self.0[leaf.index()].allowed
    }

    #[inline]
    pub fn allow(&mut self, leaf: QueueId, allowed: Resource) {
        self.0[leaf.index()].allowed = allowed;
    }

    /// After a visit that found nothing in a leaf without reservations. `rest` is left out if a key was offered the
    /// node, and `spare` is what the parent had.
    pub fn calm(&mut self, config: &Config, leaf: QueueId, spare: Resource, rest: Option<Rest>) {
        let fits = |amount, room| config.calculator.fits(amount, room);
        let rest = rest.filter(|rest| fits(Resource::ZERO, rest.kept) && fits(rest.kept + config.minimum, spare));
        let visit = &mut self.0[leaf.index()];
        (visit.is_calm, visit.rest) = (true, rest.or(visit.rest));
    }

    #[inline]
    pub fn wake(&mut self, leaf: QueueId) {
        let visit = &mut self.0[leaf.index()];
        (visit.is_calm, visit.rest) = (false, None);
    }

    /// Repeats the last visits of the siblings that rest, from the end of the list to one that needs a real visit.
    /// Returns the list up to that one, and what is then left to spare.
    #[inline]
    pub fn pass<'a>(
        &mut self,
        config: &Config,
        siblings: &'a [QueueId],
        mut spare: Resource,
    ) -> (&'a [QueueId], Resource) {
        let (calculator, minimum, visits) = (config.calculator, config.minimum, &mut self.0[..]);
        for (index, queue) in siblings.iter().enumerate().rev() {
            match &mut visits[queue.index()] {
                Visit { is_calm: true, .. } if !calculator.any(spare) => {}
                Visit { allowed, rest: Some(rest), .. } if calculator.fits(rest.kept + minimum, spare) => {
                    *allowed = if rest.looks { spare + rest.held } else { *allowed };
                    spare -= rest.kept;
                }
                _ => return (&siblings[..=index], spare),
            }
        }
        (&[], spare)
    }
}
