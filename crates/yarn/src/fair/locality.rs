//! Delay scheduling: a key passes up some nodes before it settles for its rack, and more before it settles for any.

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

/// Where each key of an application stands, in order of key. A key keeps this even while it asks for nothing.
#[derive(Default)]
pub(super) struct Delays(Vec<Delay>);

pub(super) struct Delay {
    key: SchedulerRequestKey,
    /// How far from its hosts the key will go.
    pub furthest: Locality,
    /// Offers since it last widened. A grant does not reset this.
    offers: u32,
    is_new: bool,
}

impl Delay {
    /// False once the key will go anywhere, and has had more offers than any threshold could ask of it.
    #[inline]
    pub fn is_counting(&self, thresholds: &Thresholds, ledger: &Ledger) -> bool {
        self.furthest != Locality::OffSwitch
            || f64::from(self.offers) <= f64::from(ledger.max_counted_offers()) * thresholds.node.max(thresholds.rack)
    }

    #[inline]
    pub fn count_offer(&mut self, thresholds: &Thresholds, ledger: &Ledger) {
        self.offers += 1;
        let (threshold, wider) = match self.furthest {
            // A key's very first offer only starts its delay.
            _ if std::mem::take(&mut self.is_new) => return,
            Locality::NodeLocal => (thresholds.node, Locality::RackLocal),
            Locality::RackLocal => (thresholds.rack, Locality::OffSwitch),
            Locality::OffSwitch => return,
        };
        if f64::from(self.offers) > f64::from(ledger.node_count()) * threshold {
            (self.furthest, self.offers) = (wider, 0);
        }
    }
}

impl Delays {
    #[inline]
    pub fn of(&mut self, key: SchedulerRequestKey) -> &mut Delay {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, Delay { key, furthest: Locality::NodeLocal, offers: 0, is_new: true });
            index
        });
        &mut self.0[index]
    }

    pub fn furthest(&self, key: SchedulerRequestKey) -> Locality {
        self.position(key).map_or(Locality::NodeLocal, |index| self.0[index].furthest)
    }

    #[inline]
    pub fn is_counting(&self, key: SchedulerRequestKey, thresholds: &Thresholds, ledger: &Ledger) -> bool {
        self.position(key).ok().is_none_or(|index| self.0[index].is_counting(thresholds, ledger))
    }

    /// A grant closer than the key would have settled for makes it choosy again.
    #[inline]
    pub fn on_grant(&mut self, key: SchedulerRequestKey, locality: Locality) {
        if let Ok(index) = self.position(key) {
            self.0[index].furthest = self.0[index].furthest.min(locality);
        }
    }

    #[inline]
    fn position(&self, key: SchedulerRequestKey) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |delay| delay.key)
    }
}
