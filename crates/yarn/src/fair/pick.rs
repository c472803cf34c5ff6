//! What one application would take on one node.

use yarnsim_model::{AppId, Locality, NodeId, Resource, ResourceName, SchedulerRequestKey};

use super::FairScheduler;
use crate::ledger::{KeyRequests, Ledger, RequestRow};

/// A container, whether or not it fits.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub app: AppId,
    pub key: SchedulerRequestKey,
    pub locality: Locality,
    pub size: Resource,
}

/// A key that could have a container on a node, with its rows that bear on that node.
pub(super) struct Prospect<'a> {
    set: &'a KeyRequests,
    /// Left out unless both it and the rack are wanted.
    host: Option<RequestRow>,
    rack: Option<RequestRow>,
    any: RequestRow,
    fits: bool,
}

impl Prospect<'_> {
    /// The closest match that the key settles for, if it will go as far as `furthest` from its hosts.
    #[inline]
    fn settle(&self, furthest: Locality) -> Option<(Locality, RequestRow)> {
        match (self.host, self.rack) {
            (Some(host), _) => Some((Locality::NodeLocal, host)),
            (_, Some(rack)) if !rack.relax_locality => None,
            (_, Some(rack)) if rack.count > 0 && furthest != Locality::NodeLocal => Some((Locality::RackLocal, rack)),
            _ => {
                let goes_anywhere = furthest == Locality::OffSwitch || self.set.rows() <= 1;
                (self.any.relax_locality && goes_anywhere).then_some((Locality::OffSwitch, self.any))
            }
        }
    }
}

impl FairScheduler {
    /// The application's first key that will settle for the node decides for all of them.
    #[inline]
    pub(super) fn pick(&mut self, ledger: &Ledger, app: AppId, node: NodeId) -> Option<Pick> {
        self.check_master(ledger, app, self.walk.available).ok()?;
        for set in ledger.app(app).asks.wanted() {
            if let Some(prospect) = self.prospect(ledger, app, set, node)
                && let Some(pick) = self.pick_from(ledger, app, &prospect)
            {
                return Some(pick);
            }
        }
        None
    }

    /// Left out if the key could never have a container on the node, as its queues now stand.
    #[inline(always)]
    pub(super) fn prospect<'a>(
        &self,
        ledger: &Ledger,
        app: AppId,
        set: &'a KeyRequests,
        id: NodeId,
    ) -> Option<Prospect<'a>> {
        let (node, is_wanted) = (ledger.node(id), |row: &RequestRow| row.count > 0);
        let (any, rack) = (set.row(ResourceName::Any).filter(is_wanted)?, set.row(ResourceName::Rack(node.rack)));
        let host = rack.filter(is_wanted).and_then(|_| set.row(ResourceName::Host(id))).filter(is_wanted);
        let size = set.size_of(any);
        let is_possible = (host.is_some() || rack.filter(is_wanted).unwrap_or(any).relax_locality)
            && size.fits_in(node.total)
            && self.check_maximums(ledger, ledger.app(app).queue, size).is_ok();
        is_possible.then_some(Prospect { set, host, rack, any, fits: size.fits_in(node.free) })
    }

    /// Offers the node to one key, which counts towards the end of its locality delay.
    #[inline(always)]
    pub(super) fn pick_from(&mut self, ledger: &Ledger, app: AppId, prospect: &Prospect) -> Option<Pick> {
        let key = prospect.set.key;
        let Some((locality, row)) = prospect.settle(self.count_offer(ledger, app, key)) else {
            if prospect.fits {
                self.attempts[app].last_skip = Some((key, ledger.last_change()));
            }
            return None;
        };
        Some(Pick { app, key, locality, size: prospect.set.size_of(row) })
    }

    /// Returns how far from its hosts the key will now go.
    #[inline]
    fn count_offer(&mut self, ledger: &Ledger, app: AppId, key: SchedulerRequestKey) -> Locality {
        let Some(thresholds) = &self.config.locality else { return Locality::OffSwitch };
        let delay = self.attempts[app].delays.of(key);
        if delay.is_counting(thresholds, ledger) {
            self.walk.changed = true;
            delay.count_offer(thresholds, ledger);
            if !delay.is_counting(thresholds, ledger) {
                self.walk.done_counting.push(app);
            }
        }
        delay.furthest
    }
}
