//! Delay scheduling: Hadoop's `FSAppAttempt.getAllowedLocalityLevel`.
//!
//! A request key passes up some nodes before it accepts its rack, and more before it accepts any node.

use yarnsim_model::{Locality, SchedulerRequestKey};

use crate::Ledger;

/// Fractions of the cluster's nodes.
pub(super) struct Thresholds {
    pub node: f64,
    pub rack: f64,
}

impl Thresholds {
    /// Either threshold turns delays off by being negative.
    pub fn new(node: f32, rack: f32) -> Option<Thresholds> {
        let (node, rack) = (f64::from(node.min(1.0)), f64::from(rack.min(1.0)));
        (node >= 0.0 && rack >= 0.0).then_some(Thresholds { node, rack })
    }
}

/// The delay of each key of an application, sorted by key. A key keeps its delay while it asks for nothing.
#[derive(Default)]
pub(super) struct LocalityDelays(Vec<LocalityDelay>);

pub(super) struct LocalityDelay {
    key: SchedulerRequestKey,
    /// How far from its hosts the key will go.
    pub allowed_locality: Locality,
    /// Offers since the allowed locality last widened. A grant does not reset this.
    offers: u32,
    is_new: bool,
}

impl LocalityDelay {
    /// False once the key will go anywhere, and has had more offers than any threshold could ask of it.
    #[inline]
    pub fn is_counting(&self, thresholds: &Thresholds, ledger: &Ledger) -> bool {
        self.allowed_locality != Locality::OffSwitch
            || f64::from(self.offers) <= f64::from(ledger.max_counted_offers()) * thresholds.node.max(thresholds.rack)
    }

    #[inline]
    pub fn count_offer(&mut self, thresholds: &Thresholds, ledger: &Ledger) {
        self.offers += 1;
        if self.is_new {
            // A key's very first offer only starts its delay.
            self.is_new = false;
            return;
        }
        let (threshold, wider) = match self.allowed_locality {
            Locality::NodeLocal => (thresholds.node, Locality::RackLocal),
            Locality::RackLocal => (thresholds.rack, Locality::OffSwitch),
            Locality::OffSwitch => return,
        };
        if f64::from(self.offers) > f64::from(ledger.node_count()) * threshold {
            self.allowed_locality = wider;
            self.offers = 0;
        }
    }
}

impl LocalityDelays {
    #[inline]
    pub fn of(&mut self, key: SchedulerRequestKey) -> &mut LocalityDelay {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, LocalityDelay { key, allowed_locality: Locality::NodeLocal, offers: 0, is_new: true });
            index
        });
        &mut self.0[index]
    }

    pub fn allowed_locality(&self, key: SchedulerRequestKey) -> Locality {
        self.position(key).map_or(Locality::NodeLocal, |index| self.0[index].allowed_locality)
    }

    #[inline]
    pub fn is_counting(&self, key: SchedulerRequestKey, thresholds: &Thresholds, ledger: &Ledger) -> bool {
        self.position(key).ok().is_none_or(|index| self.0[index].is_counting(thresholds, ledger))
    }

    /// A grant that is more local than the allowed locality narrows it again.
    #[inline]
    pub fn on_grant(&mut self, key: SchedulerRequestKey, locality: Locality) {
        if let Ok(index) = self.position(key) {
            self.0[index].allowed_locality = self.0[index].allowed_locality.min(locality);
        }
    }

    #[inline]
    fn position(&self, key: SchedulerRequestKey) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |delay| delay.key)
    }
}
