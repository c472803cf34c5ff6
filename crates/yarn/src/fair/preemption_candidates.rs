//! Chooses the containers to preempt for a starved application: Hadoop's `FSPreemptionThread`.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppAttemptId, AppId, AppMap, NodeId, RackId, Resource, ResourceName};

use super::app_attempt::FsAppAttempt;
use super::config::SiteConfig;
use super::node_tracker::NodeTracker;
use super::preempted_for_app::PreemptedForApps;
use super::queue_manager::QueueManager;
use super::victims::Victims;
use crate::calculator::surplus;
use crate::ledger::{Ledger, RmContainer, RmContainerState};

/// The nodes that have proved to hold nothing preemptable in this round. Marking others cannot change that.
#[derive(Default)]
struct ExhaustedNodes(Vec<bool>);

impl ExhaustedNodes {
    fn of(&mut self, node: NodeId) -> &mut bool {
        if self.0.len() <= node.index() {
            self.0.resize(node.index() + 1, false);
        }
        &mut self.0[node.index()]
    }
}

/// Containers of one kind that a starved application should have.
struct StarvedRequest {
    place: ResourceName,
    size: Resource,
    count: u32,
    relax_locality: bool,
}

/// The containers to preempt so that one requested container fits a node.
struct PreemptableContainers {
    node: NodeId,
    victims: Vec<RmContainer>,
    masters: usize,
}

/// What the search for victims reads, and what it may change.
pub(super) struct VictimSearch<'a> {
    pub config: &'a SiteConfig,
    pub queues: &'a QueueManager,
    pub nodes: &'a NodeTracker,
    pub attempts: &'a mut AppMap<FsAppAttempt>,
    pub victims: &'a mut Victims,
    pub preempted_for: &'a mut PreemptedForApps,
}

impl VictimSearch<'_> {
    /// Serves the applications in the order given. Returns whether it marked any victim.
    pub fn mark_victims_for_all(&mut self, ledger: &mut Ledger, starved: &[AppId]) -> bool {
        let mut exhausted = ExhaustedNodes::default();
        let mut has_marked = false;
        for &id in starved {
            has_marked |= self.mark_victims_for(ledger, id, &mut exhausted);
        }
        has_marked
    }

    fn mark_victims_for(&mut self, ledger: &mut Ledger, id: AppId, exhausted: &mut ExhaustedNodes) -> bool {
        let mut has_found = false;
        for request in self.starved_requests(ledger, id) {
            for _ in 0..request.count {
                // If nothing needs to go, or nothing can, the next search would end the same way.
                let candidates =
                    self.best_candidates(ledger, &request, exhausted).filter(|best| !best.victims.is_empty());
                let Some(PreemptableContainers { node, victims, .. }) = candidates else { break };
                self.mark_victims(ledger, node, &victims, ledger.app(id).attempt);
                has_found = true;
            }
        }
        has_found
    }

    /// Marks the containers, and keeps their space on the node for the starved attempt.
    fn mark_victims(&mut self, ledger: &mut Ledger, node: NodeId, victims: &[RmContainer], starved: AppAttemptId) {
        let mut by_app = victims.to_vec();
        by_app.sort_by_key(|container| victims.iter().position(|other| other.id.app() == container.id.app()));
        for container in by_app {
            ledger.warn_strictly(container.id);
            self.victims.mark(container.id, ledger.now() + self.config.wait_before_kill);
            self.preempted_for.add(node, starved, container.size);
            self.attempts[container.id.app()].to_be_preempted += container.size;
        }
    }

    /// As many of the application's asks as its starvation covers, counting each container at one level of locality.
    fn starved_requests(&self, ledger: &Ledger, id: AppId) -> Vec<StarvedRequest> {
        let mut left = self.attempts[id].starvation.total();
        let (mut starved_requests, mut visited) = (Vec::new(), FxHashMap::<_, VisitedRequests>::default());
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
                if visited.entry((set.key.priority, size)).or_default().visit(ledger, place) {
                    let count = row.count.min((left.memory_mb() as f32 / size.memory_mb() as f32) as u32);
                    starved_requests.push(StarvedRequest { place, size, count, relax_locality: row.relax_locality });
                    left = surplus(left, size * count.into());
                }
            }
        }
        starved_requests
    }

    /// Looks beyond the requested host or rack only to avoid preempting a master.
    fn best_candidates(
        &self,
        ledger: &Ledger,
        request: &StarvedRequest,
        exhausted: &mut ExhaustedNodes,
    ) -> Option<PreemptableContainers> {
        let nearby = self.nodes.at(ledger, &request.place);
        let best = self.fewest_masters(ledger, nearby, request.size, exhausted)?;
        if best.masters == 0 || !request.relax_locality || request.place == ResourceName::Any {
            return Some(best);
        }
        let others: Vec<_> = self.nodes.all().iter().copied().filter(|node| !nearby.contains(node)).collect();
        let elsewhere = self.fewest_masters(ledger, &others, request.size, exhausted);
        elsewhere.filter(|elsewhere| elsewhere.masters < best.masters).or(Some(best))
    }

    /// The candidates of the first node that would lose the fewest masters.
    fn fewest_masters(
        &self,
        ledger: &Ledger,
        nodes: &[NodeId],
        size: Resource,
        exhausted: &mut ExhaustedNodes,
    ) -> Option<PreemptableContainers> {
        let mut best: Option<PreemptableContainers> = None;
        for &node in nodes {
            if *exhausted.of(node) && !size.fits_in(ledger.node(node).free) {
                continue;
            }
            match self.candidates_on_node(ledger, node, size) {
                Ok(candidates) if candidates.masters == 0 => return Some(candidates),
                Ok(candidates) if best.as_ref().is_none_or(|best| candidates.masters < best.masters) => {
                    best = Some(candidates)
                }
                Ok(_) => {}
                Err(too_little) => *exhausted.of(node) = too_little.victims.is_empty(),
            }
        }
        best
    }

    /// Takes the node's containers, newest first and masters last, until `size` fits. Fails with all that it could take.
    fn candidates_on_node(
        &self,
        ledger: &Ledger,
        id: NodeId,
        size: Resource,
    ) -> Result<PreemptableContainers, PreemptableContainers> {
        let node = ledger.node(id);
        let promised: Resource = self.preempted_for.on(id).iter().map(|space| space.amount).sum();
        let mut room =
            surplus(node.free, promised + node.reservation.as_ref().map_or(Resource::ZERO, |claim| claim.size));
        let mut candidates = PreemptableContainers { node: id, victims: Vec::new(), masters: 0 };
        let tasks = node.containers.iter().rev().filter(|container| !container.is_master);
        for container in tasks.chain(node.containers.iter().filter(|container| container.is_master)) {
            if self.victims.is_marked(container.id) || self.attempts.get(container.id.app()).is_none() {
                continue;
            }
            if self.can_be_preempted(ledger, container, &candidates.victims) {
                candidates.victims.push(*container);
                candidates.masters += usize::from(container.is_master);
                room += container.size;
            }
            if size.fits_in(room) {
                return Ok(candidates);
            }
        }
        Err(candidates)
    }

    /// Whether its application would keep its fair share without it, and without those already `chosen`.
    fn can_be_preempted(&self, ledger: &Ledger, container: &RmContainer, chosen: &[RmContainer]) -> bool {
        let id = container.id.app();
        let app = ledger.app(id);
        let left = || {
            let chosen: Resource = chosen.iter().filter(|other| other.id.app() == id).map(|other| other.size).sum();
            app.allocated - self.attempts[id].to_be_preempted - chosen - container.size
        };
        container.state != RmContainerState::Stopping
            && self.queues[app.queue].config.preemptable
            && !self.attempts[id].is_below_fair_share(ledger, app, self.queues, left())
            && (!container.is_master || self.config.may_preempt_masters(&ledger.queue(app.queue).path))
    }
}

/// The rows of one priority and size that have been counted: Hadoop's `VisitedResourceRequestTracker`. The same
/// containers appear at host, rack and ANY.
#[derive(Default)]
struct VisitedRequests {
    any: bool,
    /// Each rack that was counted, and whether that was by its hosts.
    racks: FxHashMap<RackId, bool>,
}

impl VisitedRequests {
    fn visit(&mut self, ledger: &Ledger, place: ResourceName) -> bool {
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
