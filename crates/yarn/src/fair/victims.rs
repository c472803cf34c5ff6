//! Chooses the containers to kill for a starved application, and earmarks their space for it.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppId, Ask, AttemptId, ContainerId, NodeId, Place, RackId, Resource, Time};

use super::{FairScheduler, less};
use crate::ledger::{Held, Ledger, Stage};

#[derive(Default)]
pub(super) struct Victims {
    marked: FxHashSet<ContainerId>,
    /// Soonest first. There is no reprieve.
    kills: VecDeque<(Time, ContainerId)>,
    /// For a victim that ended before its master saw it, the asks that this restored.
    restored: FxHashMap<ContainerId, Vec<Ask>>,
    /// Each node's, oldest first.
    earmarks: FxHashMap<NodeId, Vec<Earmark>>,
    /// The nodes that have proved to hold nothing preemptable in this round. Marking others cannot change that.
    barren: Vec<bool>,
}

/// Space on a node that is being cleared for an attempt.
#[derive(Clone, Copy)]
pub(super) struct Earmark {
    pub attempt: AttemptId,
    pub amount: Resource,
}

impl Victims {
    #[inline]
    pub fn next_kill(&self) -> Time {
        self.kills.front().map_or(Time::NEVER, |&(at, _)| at)
    }

    fn awaits_kill(&self, container: ContainerId) -> bool {
        self.kills.iter().any(|&(_, victim)| victim == container)
    }

    pub fn begin_round(&mut self) {
        self.barren.clear();
    }

    #[inline]
    pub fn has_earmarks(&self) -> bool {
        !self.earmarks.is_empty()
    }

    #[inline]
    pub fn earmarks(&self, node: NodeId) -> &[Earmark] {
        self.earmarks.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The attempt has been granted `size` on the node.
    #[inline]
    pub fn redeem(&mut self, node: NodeId, attempt: AttemptId, size: Resource) {
        self.retain_earmarks(node, |earmark| {
            if earmark.attempt == attempt {
                earmark.amount = less(earmark.amount, size);
            }
            earmark.amount != Resource::ZERO
        });
    }

    pub fn forget_node(&mut self, node: NodeId) {
        self.earmarks.remove(&node);
    }

    #[inline]
    fn retain_earmarks(&mut self, node: NodeId, keep: impl FnMut(&mut Earmark) -> bool) {
        if let Some(earmarks) = self.earmarks.get_mut(&node) {
            earmarks.retain_mut(keep);
            if earmarks.is_empty() {
                self.forget_node(node);
            }
        }
    }

    fn earmark(&mut self, node: NodeId, attempt: AttemptId, amount: Resource) {
        let earmarks = self.earmarks.entry(node).or_default();
        match earmarks.iter_mut().find(|earmark| earmark.attempt == attempt) {
            Some(earmark) => earmark.amount += amount,
            None => earmarks.push(Earmark { attempt, amount }),
        }
    }
}

/// Containers of one kind that a starved application should have.
struct Want {
    place: Place,
    size: Resource,
    count: u32,
    relax_locality: bool,
}

/// The containers that would have to go for one wanted container to fit a node.
struct Clearing {
    node: NodeId,
    victims: Vec<Held>,
    masters: usize,
}

impl FairScheduler {
    /// The container has ended, whether or not it was marked.
    #[inline]
    pub(super) fn acquit(&mut self, ledger: &Ledger, node: NodeId, container: &Held) {
        if !self.victims.marked.is_empty() && self.victims.marked.remove(&container.id) {
            self.attempts[container.id.app()].starvation.doomed -= container.size;
            if container.stage == Stage::Allocated && self.victims.awaits_kill(container.id) {
                self.victims.restored.insert(container.id, ledger.restored_asks(node, container));
            }
        }
    }

    pub(super) fn kill_victims(&mut self, ledger: &mut Ledger) {
        while let Some((_, container)) = self.victims.kills.pop_front_if(|(at, _)| *at <= ledger.now()) {
            match self.victims.restored.remove(&container) {
                Some(asks) => self.restore_again(ledger, container.attempt, asks),
                None => ledger.preempt(container),
            }
        }
    }

    /// Killing a container that has already ended unseen makes Hadoop restore its asks a second time, to whichever
    /// attempt is running by then. A row that is absent comes back with the count that it was left with.
    fn restore_again(&mut self, ledger: &mut Ledger, owner: AttemptId, mut asks: Vec<Ask>) {
        let Some(app) = ledger.apps().get(owner.app) else { return };
        for ask in &mut asks {
            let left_with = if app.attempt == owner { 0 } else { ask.count };
            ask.count = app.asks.get(ask.key).and_then(|set| set.row(ask.place)).map_or(left_with, |row| row.count + 1);
        }
        ledger.set_asks(owner.app, &asks, |_, size| size);
        self.on_change(ledger, owner.app);
    }

    /// Drops the node's earmarks for attempts that have ended or are no longer starved. Returns whether there were any.
    pub(super) fn drop_lapsed_earmarks(&mut self, ledger: &Ledger, node: NodeId) -> bool {
        let lapsed = |&attempt: &AttemptId| {
            ledger.apps().get(attempt.app).is_none_or(|app| app.attempt != attempt)
                || self.attempts[attempt.app].starvation.total() == Resource::ZERO
                || !self.is_starved(ledger, attempt.app)
        };
        let lapsed: Vec<_> = self.victims.earmarks(node).iter().map(|earmark| earmark.attempt).filter(lapsed).collect();
        self.victims.retain_earmarks(node, |earmark| !lapsed.contains(&earmark.attempt));
        !lapsed.is_empty()
    }

    /// Returns whether it found any.
    pub(super) fn seek_victims(&mut self, ledger: &mut Ledger, id: AppId) -> bool {
        let marked_before = self.victims.marked.len();
        for want in self.wants(ledger, id) {
            for _ in 0..want.count {
                // If nothing needs to go, or nothing can, the next search would end the same way.
                let clearing = self.best_clearing(ledger, &want).filter(|clearing| !clearing.victims.is_empty());
                let Some(clearing) = clearing else { break };
                self.condemn(ledger, clearing, ledger.app(id).attempt);
            }
        }
        self.victims.marked.len() > marked_before
    }

    /// As many of the application's asks as its starvation covers, counting each container at one level of locality.
    fn wants(&self, ledger: &Ledger, id: AppId) -> Vec<Want> {
        let mut left = self.attempts[id].starvation.total();
        if left.memory_mb < self.queues.smallest_container.memory_mb {
            return Vec::new();
        }
        let (mut wants, mut counted) = (Vec::new(), FxHashMap::<_, Counted>::default());
        for set in ledger.app(id).asks.iter() {
            let mut rows: Vec<_> = set.iter().filter(|&(place, _)| self.exists(ledger, place)).collect();
            rows.sort_unstable_by_key(|&(place, _)| match place {
                Place::Any => (0, RackId::default(), ""),
                Place::Rack(rack) => (1, rack, ""),
                Place::Host(node) => (2, RackId::default(), &*ledger.node(node).name),
            });
            for (place, row) in rows {
                let size = set.size_of(row);
                if counted.entry((set.key.priority, size)).or_default().admits(ledger, place) {
                    let count = row.count.min((left.memory_mb as f32 / size.memory_mb as f32) as u32);
                    wants.push(Want { place, size, count, relax_locality: row.relax_locality });
                    left = less(left, size * count.into());
                }
            }
        }
        wants
    }

    fn exists(&self, ledger: &Ledger, place: Place) -> bool {
        match place {
            Place::Any => true,
            Place::Rack(rack) => !self.nodes.on(rack).is_empty(),
            Place::Host(node) => ledger.is_active(node),
        }
    }

    /// Looks beyond the wanted place only to spare a master.
    fn best_clearing(&mut self, ledger: &Ledger, want: &Want) -> Option<Clearing> {
        let mut barren = std::mem::take(&mut self.victims.barren);
        let mut search = |nodes: &[NodeId]| self.fewest_masters(ledger, nodes, want.size, &mut barren);
        let nearby = match &want.place {
            Place::Any => self.nodes.all(),
            Place::Rack(rack) => self.nodes.on(*rack),
            Place::Host(node) => std::slice::from_ref(node),
        };
        let best = search(nearby).map(|best| {
            if best.masters == 0 || !want.relax_locality || want.place == Place::Any {
                return best;
            }
            let others: Vec<_> = self.nodes.all().iter().copied().filter(|node| !nearby.contains(node)).collect();
            search(&others).filter(|elsewhere| elsewhere.masters < best.masters).unwrap_or(best)
        });
        self.victims.barren = barren;
        best
    }

    /// The first of the nodes' clearings with the fewest masters.
    fn fewest_masters(
        &self,
        ledger: &Ledger,
        nodes: &[NodeId],
        size: Resource,
        barren: &mut Vec<bool>,
    ) -> Option<Clearing> {
        let mut best: Option<Clearing> = None;
        for &node in nodes {
            if barren.len() <= node.index() {
                barren.resize(node.index() + 1, false);
            }
            if barren[node.index()] && !size.fits_in(ledger.node(node).free) {
                continue;
            }
            match self.clear(ledger, node, size) {
                Ok(clearing) if clearing.masters == 0 => return Some(clearing),
                Ok(clearing) if best.as_ref().is_none_or(|best| clearing.masters < best.masters) => {
                    best = Some(clearing)
                }
                Ok(_) => {}
                Err(too_little) => barren[node.index()] = too_little.victims.is_empty(),
            }
        }
        best
    }

    /// Takes the node's containers, newest first and masters last, until `size` fits. Fails with all that it could take.
    fn clear(&self, ledger: &Ledger, id: NodeId, size: Resource) -> Result<Clearing, Clearing> {
        let node = ledger.node(id);
        let earmarked: Resource = self.victims.earmarks(id).iter().map(|earmark| earmark.amount).sum();
        let mut room =
            less(node.free, earmarked + node.reservation.as_ref().map_or(Resource::ZERO, |claim| claim.size));
        let mut clearing = Clearing { node: id, victims: Vec::new(), masters: 0 };
        let tasks = node.containers.iter().rev().filter(|held| !held.is_master);
        for held in tasks.chain(node.containers.iter().filter(|held| held.is_master)) {
            if self.victims.marked.contains(&held.id) || self.attempts.get(held.id.app()).is_none() {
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
    fn can_spare(&self, ledger: &Ledger, held: &Held, chosen: &[Held]) -> bool {
        let id = held.id.app();
        let app = ledger.app(id);
        let chosen: Resource = chosen.iter().filter(|other| other.id.app() == id).map(|other| other.size).sum();
        let left = app.allocated - self.attempts[id].starvation.doomed - chosen - held.size;
        held.stage != Stage::Stopping
            && self.queues[app.queue].terms.preemptable
            && !self.is_below(ledger, id, left, self.app_share(ledger, id))
            && (!held.is_master || self.config.may_preempt_masters(&ledger.queue(app.queue).path))
    }

    fn condemn(&mut self, ledger: &mut Ledger, clearing: Clearing, beneficiary: AttemptId) {
        let first_of_its_app = |held: &Held| clearing.victims.iter().position(|other| other.id.app() == held.id.app());
        let mut by_app = clearing.victims.clone();
        by_app.sort_by_key(first_of_its_app);
        for held in by_app {
            ledger.warn(held.id);
            self.victims.marked.insert(held.id);
            self.victims.kills.push_back((ledger.now() + self.config.wait_before_kill, held.id));
            self.victims.earmark(clearing.node, beneficiary, held.size);
            self.attempts[held.id.app()].starvation.doomed += held.size;
        }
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
    fn admits(&mut self, ledger: &Ledger, place: Place) -> bool {
        let (rack, by_hosts) = match place {
            Place::Any => {
                self.any |= self.racks.is_empty();
                return self.any;
            }
            Place::Rack(rack) => (rack, false),
            Place::Host(node) => (ledger.node(node).rack, true),
        };
        !self.any && *self.racks.entry(rack).or_insert(by_hosts) == by_hosts
    }
}
