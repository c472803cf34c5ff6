//! Says what a step changed in yarnsim, in the words and the order of the Java harness.

use std::collections::{BTreeMap, BTreeSet};

use yarnsim_model::{AllocateResponse, AppId, AppState, ContainerId, ContainerStatus, NodeId, Resource};
use yarnsim_yarn::ledger::{Decision, Reservation};

use crate::step::{Id, Size};
use crate::subject::Answer;
use crate::{Step, Subject};

pub struct Observer {
    subject: Subject,
    watch_headroom: bool,
    facts: Vec<String>,
    /// What the nodes have reported as started and not as ended.
    running: BTreeSet<ContainerId>,
    /// The rest is what was last said.
    reservations: BTreeMap<NodeId, Reservation>,
    apps: BTreeMap<AppId, Option<(bool, u32)>>,
    headrooms: BTreeMap<AppId, Resource>,
    /// Why the last step was refused, if it was.
    pub refusal: Option<String>,
}

impl Observer {
    pub fn new(subject: Subject, watch_headroom: bool) -> Observer {
        Observer {
            subject: subject.with_decisions(),
            watch_headroom,
            facts: Default::default(),
            running: Default::default(),
            reservations: Default::default(),
            apps: Default::default(),
            headrooms: Default::default(),
            refusal: None,
        }
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn play(&mut self, step: &mut Step) -> String {
        self.facts.clear();
        self.answer(step);
        self.decisions();
        self.applications();
        if self.watch_headroom {
            self.headrooms();
        }
        self.facts.join("; ")
    }

    fn answer(&mut self, step: &mut Step) {
        if let Step::Heartbeat(_, updates) = step {
            for update in updates {
                match update.exit {
                    None => self.running.insert(update.id),
                    Some(_) => self.running.remove(&update.id),
                };
            }
        }
        self.refusal = None;
        let facts = &mut self.facts;
        match self.subject.play(step) {
            Ok(Answer::Nothing) => {}
            Ok(Answer::Placed(app)) => {
                let ledger = self.subject.rm.ledger();
                facts.push(format!("queue {}", ledger.queue(ledger.app(app).queue).path));
                self.apps.entry(app).or_default();
            }
            Ok(Answer::Registered(registration)) => {
                facts.push(format!("maximum {}", Size(registration.maximum_allocation)));
            }
            Ok(Answer::Allocated(response)) => {
                facts.extend(list("got", response.granted.iter().map(|container| Id(container.id).to_string())));
                facts.extend(list("completed", statuses(response.completed.clone())));
                facts.push(format!("headroom {}", Size(response.headroom)));
                facts.push(format!("nodes {}", response.cluster_nodes));
                let AllocateResponse { updated_nodes, preemption, .. } = response.clone();
                let doomed = BTreeSet::from_iter(preemption.containers).into_iter().map(|id| Id(id).to_string());
                facts.extend(list(if preemption.is_strict { "strict-contract" } else { "contract" }, doomed));
                let update = |(node, update)| format!("{}:{update:?}", self.subject.topology.host_name(node));
                let updates = updated_nodes.into_iter().map(update).map(|text| text.to_lowercase());
                facts.extend(list("updated", BTreeSet::from_iter(updates).into_iter()));
            }
            Ok(Answer::Heartbeat(response)) => {
                let doomed: BTreeSet<_> = response.cleanup.iter().filter(|id| self.running.contains(id)).collect();
                facts.extend(list("stop", doomed.into_iter().map(|&id| Id(id).to_string())));
                if let Step::Heartbeat(node, _) = step {
                    facts.push(format!("free {}", Size(self.subject.rm.ledger().node(*node).free)));
                }
            }
            Err(refusal) => {
                facts.push("refused".to_owned());
                self.refusal = Some(refusal.to_string());
            }
        }
    }

    fn decisions(&mut self) {
        let (mut warned, mut ended, mut touched) = (BTreeSet::new(), Vec::new(), BTreeMap::new());
        let Subject { rm, topology, .. } = &mut self.subject;
        for decision in rm.take_decisions() {
            match decision {
                Decision::Granted(container, _) => {
                    let (id, host, size) = (Id(container.id), topology.host_name(container.node), Size(container.size));
                    let key = container.key;
                    self.facts.push(format!("grant {id} {host} {size} {}:{}", key.priority, key.request_id));
                }
                Decision::Warned(id) => _ = warned.insert(id),
                Decision::Ended(status) => ended.push(status),
                Decision::Reserved(node, _) | Decision::Unreserved(node, _) => {
                    touched.insert(topology.host_name(node), node);
                }
                _ => {}
            }
        }
        self.facts.extend(warned.into_iter().map(|id| format!("warned {}", Id(id))));
        self.facts.extend(statuses(ended).map(|status| format!("end {status}")));
        for (host, node) in touched {
            match rm.ledger().node(node).reservation.as_deref() {
                Some(&held) if self.reservations.insert(node, held) != Some(held) => {
                    self.facts.push(format!("reservation {host} {} {}", Id(held.id), Size(held.size)));
                }
                None if self.reservations.remove(&node).is_some() => self.facts.push(format!("reservation {host} -")),
                _ => {}
            }
        }
    }

    fn applications(&mut self) {
        let live = self.subject.rm.ledger().apps();
        self.apps.retain(|&id, said| {
            let Some(app) = live.get(id) else {
                self.facts.push(format!("app {} ended", id.0));
                return false;
            };
            let state = (app.activated, app.attempt.number);
            if said.replace(state) != Some(state) {
                let word = if app.activated { "active" } else { "pending" };
                self.facts.push(format!("app {} {word} attempt {}", id.0, app.attempt.number));
            }
            true
        });
    }

    fn headrooms(&mut self) {
        let rm = &mut self.subject.rm;
        for &app in self.apps.keys() {
            if rm.report(app).is_some_and(|report| report.state == AppState::Running) {
                let headroom = rm.headroom(rm.ledger().now(), app);
                if self.headrooms.insert(app, headroom) != Some(headroom) {
                    self.facts.push(format!("room {} {}", app.0, Size(headroom)));
                }
            }
        }
    }
}

fn statuses(mut statuses: Vec<ContainerStatus>) -> impl Iterator<Item = String> {
    statuses.sort_by_key(|status| status.id);
    statuses.into_iter().map(|status| format!("{}:{}", Id(status.id), status.exit.0))
}

fn list(name: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.collect();
    (!items.is_empty()).then(|| format!("{name} {}", items.join(" ")))
}
