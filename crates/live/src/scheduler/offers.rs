//! What an outside scheduler is told: every application that wants a container, or only what has changed.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use yarnsim_model::{AppId, Millis, NodeId, NodeSpec, Resource, ResourceName, Submission};
use yarnsim_yarn::ledger::Ledger;

use super::STAMP;
use crate::api;

pub(super) struct Offers {
    run_id: u64,
    /// Indexed by [`NodeId`].
    racks: Vec<String>,
    submitted: HashMap<AppId, Submitted>,
    with_demand: BTreeSet<AppId>,
    /// Once the scheduler wants only changes.
    changes: Option<Changes>,
}

struct Submitted {
    name: String,
    queue: String,
    /// By priority.
    task_ms: Vec<(i32, Millis)>,
}

struct Changes {
    /// The applications that the scheduler takes to want a container.
    told: BTreeSet<AppId>,
    /// Since the last offer.
    changed: BTreeSet<AppId>,
}

impl Offers {
    pub fn new(nodes: &[NodeSpec]) -> Offers {
        Offers {
            // Other processes may call the same scheduler.
            run_id: RandomState::new().hash_one(std::process::id()),
            racks: nodes.iter().map(|node| node.rack.clone()).collect(),
            submitted: HashMap::new(),
            with_demand: BTreeSet::new(),
            changes: None,
        }
    }

    pub fn add(&mut self, app: AppId, submission: &Submission, task_ms: Vec<(i32, Millis)>) {
        self.submitted
            .insert(app, Submitted { name: submission.name.clone(), queue: submission.queue.clone(), task_ms });
    }

    pub fn remove(&mut self, app: AppId) {
        self.submitted.remove(&app);
    }

    pub fn set_demand(&mut self, app: AppId, has_demand: bool) {
        _ = if has_demand { self.with_demand.insert(app) } else { self.with_demand.remove(&app) };
        self.note_change(app);
    }

    pub fn note_change(&mut self, app: AppId) {
        self.changes.iter_mut().for_each(|changes| _ = changes.changed.insert(app));
    }

    pub fn has_demand(&self) -> bool {
        !self.with_demand.is_empty()
    }

    pub fn is_candidate(&self, ledger: &Ledger, app: AppId, node: NodeId) -> bool {
        self.with_demand.contains(&app) && !ledger.avoids(app, node)
    }

    pub fn tell_only_changes(&mut self) {
        self.changes.get_or_insert_with(|| Changes { told: BTreeSet::new(), changed: self.with_demand.clone() });
    }

    /// `None` if no application would take the node.
    pub fn next(&mut self, ledger: &Ledger, id: NodeId) -> Option<api::Offer> {
        self.with_demand.iter().find(|&&app| !ledger.avoids(app, id))?;
        let node = ledger.node(id);
        let masters = ledger.apps().iter().filter(|(_, app)| !app.awaits_master).filter_map(|(_, app)| app.master);
        let mut offer = api::Offer {
            run_id: self.run_id,
            now_ms: ledger.now().0,
            node: node.name.to_string(),
            rack: self.racks[id.index()].clone(),
            free: Some(node.free.into()),
            cluster_total: Some(ledger.cluster_total().into()),
            masters: Some(masters.map(|(size, _)| size).sum::<Resource>().into()),
            ..api::Offer::default()
        };
        let Some(Changes { told, changed }) = &mut self.changes else {
            let candidates = self.with_demand.iter().filter(|&&app| !ledger.avoids(app, id));
            offer.candidates = candidates.map(|&app| self.candidate(ledger, app, Some(id))).collect();
            return Some(offer);
        };
        let (changed, satisfied): (Vec<_>, Vec<_>) =
            std::mem::take(changed).into_iter().partition(|app| self.with_demand.contains(app));
        told.extend(&changed);
        offer.changes_only = true;
        offer.removed = satisfied.into_iter().filter(|app| told.remove(app)).map(application_id).collect();
        offer.candidates = changed.into_iter().map(|app| self.candidate(ledger, app, None)).collect();
        for &app in &self.with_demand {
            if ledger.avoids(app, id) {
                offer.avoiding.push(application_id(app));
            } else {
                offer.nearby.extend(nearby(ledger, app, id));
            }
        }
        Some(offer)
    }

    /// With what it wants on a node and its rack, if one is given.
    fn candidate(&self, ledger: &Ledger, app: AppId, node: Option<NodeId>) -> api::Candidate {
        let (in_ledger, submitted) = (ledger.app(app), &self.submitted[&app]);
        let task_ms = |priority| submitted.task_ms.iter().find(|(of, _)| *of == priority).map(|&(_, ms)| ms);
        let demands = in_ledger.asks.wanted().map(|set| api::Demand {
            priority: set.key.priority,
            request_id: set.key.request_id,
            size: Some(set.size().into()),
            count: set.count(),
            node_count: node.map_or(0, |node| set.count_at(ResourceName::Host(node))),
            rack_count: node.map_or(0, |node| set.count_at(ResourceName::Rack(ledger.node(node).rack))),
            expected_ms: task_ms(set.key.priority).filter(|_| !in_ledger.awaits_master),
        });
        api::Candidate {
            application_id: application_id(app),
            name: submitted.name.clone(),
            user: ledger.user_name(in_ledger.user).to_owned(),
            queue: submitted.queue.clone(),
            started_ms: in_ledger.started.0,
            awaits_master: in_ledger.awaits_master,
            allocated: Some(in_ledger.allocated.into()),
            pending: Some(in_ledger.pending.into()),
            demands: demands.collect(),
        }
    }
}

fn nearby(ledger: &Ledger, app: AppId, node: NodeId) -> impl Iterator<Item = api::Nearby> {
    ledger.app(app).asks.wanted().filter_map(move |set| {
        let node_count = set.count_at(ResourceName::Host(node));
        let rack_count = set.count_at(ResourceName::Rack(ledger.node(node).rack));
        (node_count > 0 || rack_count > 0).then(|| api::Nearby {
            application_id: application_id(app),
            priority: set.key.priority,
            request_id: set.key.request_id,
            node_count,
            rack_count,
        })
    })
}

fn application_id(app: AppId) -> String {
    STAMP.application(app).to_string()
}
