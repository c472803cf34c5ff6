//! Divides a parent's resources among children whose capacities are vectors: Hadoop's `ResourceCalculationDriver`.
//!
//! For each resource, absolute amounts come first, percentages share what those leave, and weights share the rest.

use yarnsim_model::{Resource, ResourceType};

use super::config::{CapacityConfig, QuotaVectors, Unit};
use super::queue_tree::{QueueShare, QueueTree, finite_ratio};
use crate::ledger::{Ledger, QueueId};

/// One resource of a parent, while it is being divided.
struct Division {
    /// Of all the nodes with the label.
    total: f64,
    guarantee: f64,
    maximum: f64,
    /// What was left when the present unit's turn began.
    left: f64,
    /// What absolute amounts shrink by, if they exceed the parent's guarantee.
    shrinkage: f64,
    weights: f64,
}

impl Division {
    fn guarantee(&self, (amount, unit): (f64, Unit)) -> f64 {
        let (fraction, part_left) = (self.guarantee / self.total, self.left / self.guarantee);
        match unit {
            Unit::Absolute => (self.shrinkage * part_left * amount).floor(),
            Unit::Percent => (self.total * (fraction * part_left * amount / 100.0)).floor(),
            Unit::Weight if amount / self.weights == 1.0 => self.left.round(),
            Unit::Weight => (self.total * (fraction * part_left * (amount / self.weights))).round().max(0.0),
        }
    }

    fn maximum(&self, (amount, unit): (f64, Unit)) -> f64 {
        let own =
            if unit == Unit::Percent { self.total * (self.maximum / self.total * amount / 100.0) } else { amount };
        if own.floor() == 0.0 { self.maximum } else { own.floor().min(self.maximum) }
    }
}

impl QueueTree {
    /// Works out the shares of the children of `parent`, of the nodes with one label, which have `total`.
    pub(super) fn divide_by_vectors(
        &mut self,
        config: &CapacityConfig,
        ledger: &Ledger,
        parent: QueueId,
        label: usize,
        total: Resource,
    ) {
        if !self[parent].config.quotas[label].is_configured {
            return;
        }
        let children = ledger.queue(parent).children.iter();
        let children: Vec<_> = children.filter_map(|&id| Some((id, self[id].config.vectors[label]?))).collect();
        for &kind in config.resource_types.all() {
            self.divide_resource(parent, &children, label, kind, total);
        }
        let (above, scale) = (self[parent].shares[label], config.calculator.scale(total));
        for (child, _) in children {
            let share = &mut self[child].shares[label];
            share.fraction = finite_ratio(scale, share.guarantee, above.guarantee) * above.fraction;
            share.maximum_fraction =
                finite_ratio(scale, share.maximum, above.maximum).max(0.0) * above.maximum_fraction;
        }
    }

    fn divide_resource(
        &mut self,
        parent: QueueId,
        children: &[(QueueId, QuotaVectors)],
        label: usize,
        kind: ResourceType,
        total: Resource,
    ) {
        let in_unit = |unit| children.iter().filter(move |(_, vectors)| vectors.guarantee.get(kind).1 == unit);
        let amounts = |unit| in_unit(unit).map(|(_, vectors)| vectors.guarantee.get(kind).0);
        let QueueShare { guarantee, maximum, .. } = self[parent].shares[label];
        let promised: i64 = amounts(Unit::Absolute).map(|amount| amount as i64).sum();
        // A managed parent gives each leaf all of its template or nothing.
        let is_managed = self[parent].template.is_some();
        let is_short = guarantee.get(kind) < promised && !is_managed;
        let mut left = guarantee.get(kind) as f64;
        let mut division = Division {
            total: total.get(kind) as f64,
            guarantee: left,
            maximum: maximum.get(kind) as f64,
            left,
            shrinkage: if is_short { (guarantee.get(kind) as f32 / promised as f32).into() } else { 1.0 },
            weights: amounts(Unit::Weight).sum(),
        };
        for unit in [Unit::Absolute, Unit::Percent, Unit::Weight] {
            division.left = left;
            for (child, vectors) in in_unit(unit) {
                let share = &mut self[*child].shares[label];
                let has_memory = kind == ResourceType::Memory || share.guarantee.memory_mb() != 0;
                let most = division.maximum(vectors.maximum.get(kind));
                let mut least = if has_memory { division.guarantee(vectors.guarantee.get(kind)) } else { 0.0 };
                if least > most {
                    least = most;
                }
                if least > left {
                    least = if is_managed { 0.0 } else { left };
                }
                left -= least;
                share.guarantee = share.guarantee.with(kind, least as i64);
                share.maximum = share.maximum.with(kind, most as i64);
            }
        }
    }
}
