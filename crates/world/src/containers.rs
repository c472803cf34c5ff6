//! The master of an application that only holds containers for given times.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use yarnsim_mapreduce::BlockPlacement;
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, ApplicationMaster, Ask, AskKey, AttemptRecord, Bar, Container,
    ContainerCommand, ContainerId, ContainerWork, Dice, Exit, ExitStatus, FinalStatus, Headway, Health, JobRecord,
    MasterEffect, Millis, NodeId, Outcome, Place, Progress, Record, Refusal, Registration, Repeat, Resource, Role,
    Setback, Setbacks, Stance, Time, Turn,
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
    /// Its predecessor's account, which it adds to.
    account: JobRecord,
    succeeded: u32,
    succeeded_ms: Millis,
    total: u32,
    /// Of all the containers that have yet to succeed.
    setbacks: Setbacks,
}

struct Class {
    key: AskKey,
    size: Resource,
    counts: BTreeMap<Place, u32>,
    /// The groups that want a container at each place, and since when.
    askers: BTreeMap<Place, BTreeSet<(Time, usize)>>,
}

#[derive(Default)]
struct Group {
    class: usize,
    /// Its host, its rack and anywhere; or anywhere alone.
    places: Vec<Place>,
    wanted: u32,
    /// Since when it has wanted any, and when it last asked.
    wanted_since: Time,
    requested: Time,
    launched: u64,
    succeeded: u32,
    /// Of those that have yet to be launched.
    repeats: Setbacks,
}

struct Running {
    container: Container,
    group: usize,
    requested: Time,
    start: Time,
    /// When it exits by itself, or did stop with its node.
    end: Time,
    /// Its node has gone down, so only the ResourceManager will ever report its end.
    lost: bool,
    /// Why it is, or will have to be, run again.
    setback: Setback,
}

impl ContainerMaster {
    pub fn new(
        work: ContainerWork,
        own: ContainerId,
        node: NodeId,
        data_nodes: Arc<DataNodes>,
        dice: Dice,
        record_attempts: bool,
        previous: JobRecord,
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
            account: previous,
            succeeded: 0,
            succeeded_ms: 0,
            setbacks: Setbacks::default(),
            total: work.groups.iter().map(|group| group.count).sum(),
            work,
        }
    }

    fn ask(&mut self, now: Time, index: usize, count: u32) {
        let group = &mut self.groups[index];
        let begins = group.wanted == 0 && count > 0;
        (group.wanted, group.requested) = (group.wanted + count, now);
        let class = &mut self.classes[group.class];
        for &place in &group.places {
            *class.counts.entry(place).or_default() += count;
            if begins {
                group.wanted_since = now;
                class.askers.entry(place).or_default().insert((now, index));
            }
            self.changed_rows.insert((group.class, place));
        }
    }

    /// The group that has longest wanted this host, else this rack, else any.
    fn claim(&mut self, container: &Container) -> Option<usize> {
        let class = self.classes.get_mut(container.key.request_id as usize)?;
        let places = [Place::Host(container.node), Place::Rack(container.rack), Place::Any];
        let &(_, index) = places.iter().find_map(|place| class.askers.get(place)?.first())?;
        let group = &mut self.groups[index];
        group.wanted -= 1;
        for &place in &group.places {
            class.counts.entry(place).and_modify(|count| *count -= 1);
            if group.wanted == 0 {
                class.askers.entry(place).and_modify(|askers| _ = askers.remove(&(group.wanted_since, index)));
            }
            self.changed_rows.insert((group.class, place));
        }
        Some(index)
    }

    fn launch(&mut self, turn: &mut Turn, container: Container) {
        let Some(index) = self.claim(&container) else { return self.surplus.push(container.id) };
        let group = &mut self.groups[index];
        let end = turn.now + self.work.groups[index].duration.draw(&mut self.dice.at(index as u64).at(group.launched));
        group.launched += 1;
        // A group's containers are alike, so the repeats count as its last.
        let setback = group.repeats.common_to(group.wanted + 1);
        group.repeats.remove(setback);
        let (requested, start) = (group.requested, turn.now);
        let running = Running { container, group: index, requested, start, end, lost: false, setback };
        self.running.insert(container.id, running);
        let start = ContainerCommand::Start(container.id, Exit::success(end));
        turn.effects.push(MasterEffect::Node(container.node, start));
    }

    /// It had ended by `latest`. Unless it succeeded, `loss` is what took its work.
    fn on_container_end(&mut self, turn: &mut Turn, id: ContainerId, latest: Time, state: Outcome, loss: Setback) {
        let Some(running) = self.running.remove(&id) else { return };
        let finish = running.end.min(latest).max(running.start);
        self.record(turn, &running, finish, state);
        self.setbacks.remove(running.setback);
        let group = &mut self.groups[running.group];
        if state == Outcome::Succeeded {
            (self.succeeded, group.succeeded) = (self.succeeded.saturating_add(1), group.succeeded.saturating_add(1));
            self.succeeded_ms = self.succeeded_ms.saturating_add(finish - running.start);
        } else {
            let loss = if running.lost && running.end <= latest { Setback::NodeLoss } else { loss };
            self.account.usage.lose(loss, finish - running.start);
            group.repeats.add(loss.max(running.setback), 1);
            self.setbacks.add(loss.max(running.setback), 1);
        }
        if state != Outcome::Succeeded || self.work.lifetime.is_some() {
            self.ask(turn.now, running.group, 1);
        }
    }

    fn record(&mut self, turn: &mut Turn, running: &Running, finish: Time, state: Outcome) {
        let Running { container: Container { id, node, size, .. }, requested, start, .. } = *running;
        if self.record_attempts {
            turn.effects.push(MasterEffect::Record(Record::Attempt(Box::new(AttemptRecord {
                app: id.app(),
                role: Role::Container,
                container: Some((id, node)),
                size,
                requested,
                start: Some(start),
                finish,
                state,
                task: Default::default(),
            }))));
        }
        self.account.outline.offer(id.number, self.total, false, || Bar {
            kind: None,
            task: id.number,
            requested,
            start,
            shuffle_finish: None,
            finish,
            state,
            speculative: false,
        });
    }

    fn finish(&mut self, turn: &mut Turn, status: FinalStatus, diagnostics: &str) {
        if !std::mem::take(&mut self.active) {
            return;
        }
        self.close(turn, None);
        turn.effects.push(MasterEffect::Unregister(status, diagnostics.into()));
        turn.effects.push(MasterEffect::Node(self.own.1, ContainerCommand::Amend(self.own.0, Exit::success(turn.now))));
    }

    /// Gives its account. `death` is what it died of, unless its work ended first. Its containers end with it.
    fn close(&mut self, turn: &mut Turn, death: Option<Setback>) {
        if std::mem::replace(&mut self.finished, true) {
            return;
        }
        let setback = death.unwrap_or_default();
        while let Some((&id, running)) = self.running.first_key_value() {
            let state = if running.end < turn.now && !running.lost { Outcome::Succeeded } else { Outcome::Killed };
            self.on_container_end(turn, id, turn.now, state, setback);
        }
        let mut account = std::mem::take(&mut self.account);
        if death.is_some() {
            // The next master recovers nothing.
            account.usage.lose(setback, self.succeeded_ms);
            account.repeats = self.repeats_for_successor(setback);
        }
        let (app, finish) = (self.own.0.app(), death.is_none().then_some(turn.now));
        let account = JobRecord { app, master_start: Some(self.started), finish, master_setback: setback, ..account };
        turn.effects.push(MasterEffect::Record(Record::Job(Box::new(account))));
    }

    fn repeats_for_successor(&mut self, setback: Setback) -> Vec<Repeat> {
        if self.work.lifetime.is_some() {
            return Vec::new();
        }
        self.groups.iter_mut().for_each(|group| group.repeats.add(setback, group.succeeded));
        let repeated = self.groups.iter().enumerate().filter(|(_, group)| group.repeats.total() > 0);
        repeated.map(|(index, group)| Repeat::Group(index, group.repeats)).collect()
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
            self.groups.push(Group { class, places, ..Group::default() });
        }
        for repeat in std::mem::take(&mut self.account.repeats) {
            if let Repeat::Group(index, repeats) = repeat {
                self.groups[index].repeats = repeats;
                repeats.iter().for_each(|(setback, count)| self.setbacks.add(setback, count));
            }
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
            self.on_container_end(turn, status.id, status.at, state, Setback::of_exit(status.exit));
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
        self.on_container_end(turn, container, Time::ZERO, Outcome::Failed, Setback::NodeLoss);
    }

    fn on_condition_change(&mut self, turn: &mut Turn, node: NodeId) {
        if turn.topology.condition(node).health != Health::Down {
            return;
        }
        for running in self.running.values_mut().filter(|it| it.container.node == node && it.end >= turn.now) {
            (running.end, running.lost) = (turn.now, true);
            self.setbacks.remove(std::mem::replace(&mut running.setback, Setback::NodeLoss));
            self.setbacks.add(Setback::NodeLoss, 1);
        }
    }

    fn on_kill(&mut self, turn: &mut Turn) {
        self.finish(turn, FinalStatus::Killed, "Killed by its owner.");
    }

    fn on_end(&mut self, turn: &mut Turn, exit: ExitStatus) {
        self.close(turn, Some(Setback::of_exit(exit)));
    }

    fn heartbeat_interval(&self) -> Millis {
        HEARTBEAT_INTERVAL
    }

    fn stance(&self) -> Stance {
        let has_something_to_say = !self.changed_rows.is_empty() || !self.surplus.is_empty() || self.total == 0;
        if has_something_to_say { Stance::Busy } else { Stance::Idle }
    }

    fn headway(&self, _: Time) -> Headway {
        let working_since = if self.work.lifetime.is_some() || self.delayed_groups > 0 {
            Some(self.started)
        } else {
            self.running.values().filter(|running| !running.lost).map(|running| running.start).min()
        };
        Headway { completed: self.succeeded, working_since }
    }

    fn activity(&self) -> Activity {
        // No loss makes a lifetime longer.
        if self.work.lifetime.is_some() {
            return Activity::Working;
        }
        self.setbacks.common_to(self.total - self.succeeded).activity()
    }

    fn progress(&self, now: Time) -> Progress {
        let (done, all) =
            self.work.lifetime.map_or((self.succeeded.into(), self.total.into()), |all| (now - self.started, all));
        Progress { overall: (done as f32 / all.max(1) as f32).min(1.0), ..Progress::default() }
    }
}
