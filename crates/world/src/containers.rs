//! The master of an application that only holds containers for given times.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use yarnsim_mapreduce::BlockPlacement;
use yarnsim_model::{
    AllocateRequest, AllocateResponse, ApplicationMaster, Ask, AskKey, AttemptRecord, Bar, Container, ContainerCommand,
    ContainerId, ContainerWork, Dice, Exit, ExitStatus, FinalStatus, Health, JobRecord, MasterEffect, Millis, NodeId,
    Outcome, Outline, Place, Progress, Record, Refusal, Registration, Resource, Role, Stance, Time, Turn,
};

use crate::blocks::DataNodes;

const HEARTBEAT_INTERVAL: Millis = 1000;
/// Every other timer token is the number of a group whose delay has passed.
const END_OF_LIFETIME: u64 = u64::MAX;

pub struct ContainerMaster {
    work: ContainerWork,
    own: (ContainerId, NodeId),
    data_nodes: Arc<DataNodes>,
    dice: Dice,
    record_attempts: bool,
    started: Time,
    /// Registered, and not yet unregistered.
    active: bool,
    finished: bool,
    /// Groups of one priority and size share a key, so that a trace with a group per task stays a small ask table.
    classes: Vec<Class>,
    groups: Vec<Group>,
    delayed_groups: usize,
    changed_rows: BTreeSet<(usize, Place)>,
    surplus: Vec<ContainerId>,
    running: BTreeMap<ContainerId, Running>,
    outline: Outline,
    succeeded: u64,
    total: u64,
}

struct Class {
    key: AskKey,
    size: Resource,
    counts: BTreeMap<Place, u32>,
    /// The groups that asked at each place, oldest first. Those that want nothing more are dropped when met.
    askers: BTreeMap<Place, VecDeque<usize>>,
}

struct Group {
    class: usize,
    /// Its host, its rack and anywhere; or anywhere alone.
    places: Vec<Place>,
    wanted: u32,
    requested: Time,
    launched: u64,
}

struct Running {
    container: Container,
    group: usize,
    requested: Time,
    start: Time,
    /// Its node has gone down, so only the ResourceManager will ever report its end.
    lost: bool,
}

impl ContainerMaster {
    pub fn new(
        work: ContainerWork,
        own: ContainerId,
        node: NodeId,
        data_nodes: Arc<DataNodes>,
        dice: Dice,
        record_attempts: bool,
    ) -> Self {
        ContainerMaster {
            data_nodes,
            own: (own, node),
            dice,
            record_attempts,
            started: Time::ZERO,
            active: false,
            finished: false,
            classes: Vec::new(),
            groups: Vec::new(),
            delayed_groups: work.groups.len(),
            changed_rows: BTreeSet::new(),
            surplus: Vec::new(),
            running: BTreeMap::new(),
            outline: Outline::default(),
            succeeded: 0,
            total: work.groups.iter().map(|group| u64::from(group.count)).sum(),
            work,
        }
    }

    fn ask(&mut self, now: Time, index: usize, count: u32) {
        let group = &mut self.groups[index];
        (group.wanted, group.requested) = (group.wanted + count, now);
        let class = &mut self.classes[group.class];
        for &place in &group.places {
            *class.counts.entry(place).or_default() += count;
            class.askers.entry(place).or_default().push_back(index);
            self.changed_rows.insert((group.class, place));
        }
    }

    /// The oldest group that wanted this host, else this rack, else any.
    fn claim(&mut self, container: &Container) -> Option<usize> {
        let class = self.classes.get_mut(container.key.request_id as usize)?;
        let index =
            [Place::Host(container.node), Place::Rack(container.rack), Place::Any].iter().find_map(|place| {
                let askers = class.askers.get_mut(place)?;
                while askers.pop_front_if(|&mut group| self.groups[group].wanted == 0).is_some() {}
                askers.front().copied()
            })?;
        let group = &mut self.groups[index];
        group.wanted -= 1;
        for &place in &group.places {
            class.counts.entry(place).and_modify(|count| *count -= 1);
            self.changed_rows.insert((group.class, place));
        }
        Some(index)
    }

    fn launch(&mut self, turn: &mut Turn, container: Container) {
        let Some(index) = self.claim(&container) else { return self.surplus.push(container.id) };
        let group = &mut self.groups[index];
        let duration = self.work.groups[index].duration.draw(&mut self.dice.at(index as u64).at(group.launched));
        group.launched += 1;
        let running = Running { container, group: index, requested: group.requested, start: turn.now, lost: false };
        self.running.insert(container.id, running);
        let start = ContainerCommand::Start(container.id, Exit::success(turn.now + duration));
        turn.effects.push(MasterEffect::Node(container.node, start));
    }

    fn on_container_end(&mut self, turn: &mut Turn, id: ContainerId, state: Outcome) {
        let Some(running) = self.running.remove(&id) else { return };
        if self.record_attempts {
            turn.effects.push(MasterEffect::Record(Record::Attempt(Box::new(AttemptRecord {
                app: id.app(),
                role: Role::Container,
                container: Some((id, running.container.node)),
                size: running.container.size,
                requested: running.requested,
                start: Some(running.start),
                finish: turn.now,
                state,
                task: Default::default(),
            }))));
        }
        self.outline.offer(id.number, self.total as u32, false, || Bar {
            kind: None,
            task: id.number,
            requested: running.requested,
            start: running.start,
            shuffle_finish: None,
            finish: turn.now,
            state,
            speculative: false,
        });
        self.succeeded += u64::from(state == Outcome::Succeeded);
        if state != Outcome::Succeeded || self.work.lifetime.is_some() {
            self.ask(turn.now, running.group, 1);
        }
    }

    fn finish(&mut self, turn: &mut Turn, status: FinalStatus, diagnostics: &str) {
        if !std::mem::take(&mut self.active) {
            return;
        }
        self.close(turn, Some(turn.now));
        turn.effects.push(MasterEffect::Unregister(status, diagnostics.into()));
        turn.effects.push(MasterEffect::Node(self.own.1, ContainerCommand::Amend(self.own.0, Exit::success(turn.now))));
    }

    /// Gives its account. The ResourceManager stops whatever still runs.
    fn close(&mut self, turn: &mut Turn, finish: Option<Time>) {
        if std::mem::replace(&mut self.finished, true) {
            return;
        }
        while let Some(&id) = self.running.keys().next() {
            self.on_container_end(turn, id, Outcome::Killed);
        }
        let (app, outline) = (self.own.0.app(), std::mem::take(&mut self.outline));
        let account = JobRecord { app, master_start: Some(self.started), finish, outline, ..Default::default() };
        turn.effects.push(MasterEffect::Record(Record::Job(Box::new(account))));
    }
}

impl ApplicationMaster for ContainerMaster {
    fn on_start(&mut self, turn: &mut Turn) {
        self.started = turn.now;
        let mut classes = BTreeMap::new();
        for group in &self.work.groups {
            let class =
                *classes.entry((group.priority, group.size.memory_mb, group.size.vcores)).or_insert_with(|| {
                    let key = AskKey { priority: group.priority, request_id: self.classes.len() as i32 };
                    self.classes.push(Class {
                        key,
                        size: group.size,
                        counts: BTreeMap::new(),
                        askers: BTreeMap::new(),
                    });
                    self.classes.len() - 1
                });
            let host = group
                .host
                .as_deref()
                .and_then(|name| turn.topology.host(name).or_else(|| self.data_nodes.stand_in(name)));
            let near = host.into_iter().flat_map(|host| [Place::Host(host), Place::Rack(turn.topology.rack_of(host))]);
            let places = near.chain([Place::Any]).collect();
            self.groups.push(Group { class, places, wanted: 0, requested: turn.now, launched: 0 });
        }
        turn.effects.push(MasterEffect::Register);
    }

    fn on_registered(&mut self, turn: &mut Turn, _: &Registration) {
        self.active = true;
        let delays = self.work.groups.iter().zip(0..).map(|(group, token)| (group.delay, token));
        for (delay, token) in delays.chain(self.work.lifetime.map(|lifetime| (lifetime, END_OF_LIFETIME))) {
            turn.effects.push(MasterEffect::Timer { at: turn.now + delay, token });
        }
    }

    fn on_timer(&mut self, turn: &mut Turn, token: u64) {
        if token == END_OF_LIFETIME {
            return self.finish(turn, FinalStatus::Succeeded, "");
        }
        self.delayed_groups -= 1;
        self.ask(turn.now, token as usize, self.work.groups[token as usize].count);
    }

    fn heartbeat(&mut self, _: &mut Turn, request: &mut AllocateRequest) {
        request.releases.append(&mut self.surplus);
        for (class, place) in std::mem::take(&mut self.changed_rows) {
            let class = &self.classes[class];
            request.asks.push(Ask::new(class.key, place, class.size, class.counts[&place]));
        }
    }

    fn on_allocation(&mut self, turn: &mut Turn, response: Result<&AllocateResponse, &Refusal>) {
        let response = match response {
            Ok(response) => response,
            Err(refusal) => return self.finish(turn, FinalStatus::Failed, &refusal.to_string()),
        };
        for status in &response.completed {
            let state = if status.exit == ExitStatus::SUCCESS { Outcome::Succeeded } else { Outcome::Killed };
            self.on_container_end(turn, status.id, state);
        }
        for &container in &response.granted {
            self.launch(turn, container);
        }
        if self.work.lifetime.is_none() && self.succeeded == self.total {
            self.finish(turn, FinalStatus::Succeeded, "");
        }
    }

    fn on_start_failed(&mut self, turn: &mut Turn, container: ContainerId) {
        self.surplus.push(container);
        self.on_container_end(turn, container, Outcome::Failed);
    }

    fn on_condition_change(&mut self, turn: &mut Turn, node: NodeId) {
        if turn.topology.condition(node).health == Health::Down {
            self.running.values_mut().for_each(|running| running.lost |= running.container.node == node);
        }
    }

    fn on_kill(&mut self, turn: &mut Turn) {
        self.finish(turn, FinalStatus::Killed, "Killed by its owner.");
    }

    fn on_end(&mut self, turn: &mut Turn) {
        self.close(turn, None);
    }

    fn heartbeat_interval(&self) -> Millis {
        HEARTBEAT_INTERVAL
    }

    fn stance(&self) -> Stance {
        let has_something_to_say = !self.changed_rows.is_empty() || !self.surplus.is_empty() || self.total == 0;
        if has_something_to_say { Stance::Busy } else { Stance::Idle }
    }

    fn working_since(&self) -> Option<Time> {
        if self.work.lifetime.is_some() || self.delayed_groups > 0 {
            return Some(self.started);
        }
        self.running.values().filter(|running| !running.lost).map(|running| running.start).min()
    }

    fn progress(&self, now: Time) -> Progress {
        let (done, all) = self.work.lifetime.map_or((self.succeeded, self.total), |all| (now - self.started, all));
        Progress { overall: (done as f32 / all.max(1) as f32).min(1.0), ..Progress::default() }
    }
}
