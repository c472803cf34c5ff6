//! Finds the containers that would have to go for a starved application to get what it is owed.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, NodeId, RackId, Resource, ResourceName};

use super::FairScheduler;
use crate::calculator::surplus;
use crate::ledger::{Ledger, RmContainer, RmContainerState};

/// The nodes that have proved to hold nothing preemptable in this round. Marking others cannot change that.
#[derive(Default)]
pub(super) struct Barren(Vec<bool>);

impl Barren {
    fn of(&mut self, node: NodeId) -> &mut bool {
        if self.0.len() <= node.index() {
            self.0.resize(node.index() + 1, false);
        }
        &mut self.0[node.index()]
    }
}

/// Containers of one kind that a starved application should have.
struct Want {
    place: ResourceName,
    size: Resource,
    count: u32,
    relax_locality: bool,
}

/// The containers that would have to go for one wanted container to fit a node.
struct Clearing {
    node: NodeId,
    victims: Vec<RmContainer>,
    masters: usize,
}

impl FairScheduler {
    /// Whether the application is owed enough for any container.
    pub(super) fn is_owed_a_container(&self, id: AppId) -> bool {
        self.attempts[id].starvation.total().memory_mb >= self.queues.smallest_container.memory_mb
    }

    /// Returns whether it found any.
    pub(super) fn seek_victims(&mut self, ledger: &mut Ledger, id: AppId, barren: &mut Barren) -> bool {
        let mut has_found = false;
        for want in self.wants(ledger, id) {
            for _ in 0..want.count {
                // If nothing needs to go, or nothing can, the next search would end the same way.
                let clearing = self.best_clearing(ledger, &want, barren).filter(|best| !best.victims.is_empty());
                let Some(Clearing { node, victims, .. }) = clearing else { break };
                self.condemn(ledger, node, &victims, ledger.app(id).attempt);
                has_found = true;
            }
        }
        has_found
    }

    /// As many of the application's asks as its starvation covers, counting each container at one level of locality.
    fn wants(&self, ledger: &Ledger, id: AppId) -> Vec<Want> {
        let mut left = self.attempts[id].starvation.total();
        let (mut wants, mut counted) = (Vec::new(), FxHashMap::<_, Counted>::default());
        for set in ledger.app(id).asks.iter() {
            let mut rows: Vec<_> = set
                .iter()
                .filter(|(place, _)| *place == ResourceName::Any || !self.nodes.at(ledger, place).is_empty())
                .collect();
            rows.sort_unstable_by_key(|&(place, _)| match place {
                ResourceName::Any => (0, RackId::default(), ""),
                ResourceName::Rack(rack) => (1, rack, ""),
                ResourceName::Host(node) => (2, RackId::default(), &*ledger.node(node).name),
            });
            for (place, row) in rows {
                let size = set.size_of(row);
                if counted.entry((set.key.priority, size)).or_default().admits(ledger, place) {
                    let count = row.count.min((left.memory_mb as f32 / size.memory_mb as f32) as u32);
                    wants.push(Want { place, size, count, relax_locality: row.relax_locality });
                    left = surplus(left, size * count.into());
                }
            }
        }
        wants
    }

    /// Looks beyond the wanted place only to spare a master.
    fn best_clearing(&self, ledger: &Ledger, want: &Want, barren: &mut Barren) -> Option<Clearing> {
        let nearby = self.nodes.at(ledger, &want.place);
        let best = self.fewest_masters(ledger, nearby, want.size, barren)?;
        if best.masters == 0 || !want.relax_locality || want.place == ResourceName::Any {
            return Some(best);
        }
        let others: Vec<_> = self.nodes.all().iter().copied().filter(|node| !nearby.contains(node)).collect();
        let elsewhere = self.fewest_masters(ledger, &others, want.size, barren);
        elsewhere.filter(|elsewhere| elsewhere.masters < best.masters).or(Some(best))
    }

    /// The first of the nodes' clearings with the fewest masters.
    fn fewest_masters(
        &self,
        ledger: &Ledger,
        nodes: &[NodeId],
        size: Resource,
        barren: &mut Barren,
    ) -> Option<Clearing> {
        let mut best: Option<Clearing> = None;
        for &node in nodes {
            if *barren.of(node) && !size.fits_in(ledger.node(node).free) {
                continue;
            }
            match self.clear(ledger, node, size) {
                Ok(clearing) if clearing.masters == 0 => return Some(clearing),
                Ok(clearing) if best.as_ref().is_none_or(|best| clearing.masters < best.masters) => {
                    best = Some(clearing)
                }
                Ok(_) => {}
                Err(too_little) => *barren.of(node) = too_little.victims.is_empty(),
            }
        }
        best
    }

    /// Takes the node's containers, newest first and masters last, until `size` fits. Fails with all that it could take.
    fn clear(&self, ledger: &Ledger, id: NodeId, size: Resource) -> Result<Clearing, Clearing> {
        let node = ledger.node(id);
        let earmarked: Resource = self.earmarks.on(id).iter().map(|earmark| earmark.amount).sum();
        let mut room =
            surplus(node.free, earmarked + node.reservation.as_ref().map_or(Resource::ZERO, |claim| claim.size));
        let mut clearing = Clearing { node: id, victims: Vec::new(), masters: 0 };
        let tasks = node.containers.iter().rev().filter(|held| !held.is_master);
        for held in tasks.chain(node.containers.iter().filter(|held| held.is_master)) {
            if self.victims.is_marked(held.id) || self.attempts.get(held.id.app()).is_none() {
                continue;
            }
            if self.can_spare(ledger, held, &clearing.victims) {
                clearing.victims.push(*held);
                clearing.masters += usize::from(held.is_master);
                room += held.size;
            }
            if size.fits_in(room) {
                return Ok(clearing);
            }
        }
        Err(clearing)
    }

    /// Whether its application would keep its fair share without it, and without those already `chosen`.
    fn can_spare(&self, ledger: &Ledger, held: &RmContainer, chosen: &[RmContainer]) -> bool {
        let id = held.id.app();
        let app = ledger.app(id);
        let left = || {
            let chosen: Resource = chosen.iter().filter(|other| other.id.app() == id).map(|other| other.size).sum();
            app.allocated - self.attempts[id].starvation.doomed - chosen - held.size
        };
        held.state != RmContainerState::Stopping
            && self.queues[app.queue].terms.preemptable
            && !self.is_below(ledger, id, left(), self.app_share(ledger, id))
            && (!held.is_master || self.config.may_preempt_masters(&ledger.queue(app.queue).path))
    }
}

/// The rows of one priority and size that have been counted. The same containers appear at host, rack and ANY.
#[derive(Default)]
struct Counted {
    any: bool,
    /// Each rack that was counted, and whether that was by its hosts.
    racks: FxHashMap<RackId, bool>,
}

impl Counted {
    fn admits(&mut self, ledger: &Ledger, place: ResourceName) -> bool {
        let (rack, by_hosts) = match place {
            ResourceName::Any => {
                self.any |= self.racks.is_empty();
                return self.any;
            }
            ResourceName::Rack(rack) => (rack, false),
            ResourceName::Host(node) => (ledger.node(node).rack, true),
        };
        !self.any && *self.racks.entry(rack).or_insert(by_hosts) == by_hosts
    }
}
