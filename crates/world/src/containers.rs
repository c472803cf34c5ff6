//! The master of an application that only holds containers for given times.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use yarnsim_mapreduce::BlockPlacement;
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, AttemptRecord,
    Container, ContainerCommand, ContainerId, ContainerWork, Exit, ExitStatus, FinalStatus, GanttBar, Health,
    HeartbeatNeed, JobRecord, KeyedRng, MasterEffect, Millis, NodeId, Outcome, Progress, Record, Refusal, Rerun,
    RerunCause, RerunCounts, Resource, ResourceName, ResourceRequest, Role, SchedulerRequestKey, Time, WorkStatus,
};

use crate::blocks::DataNodes;

const HEARTBEAT_INTERVAL: Millis = 1000;
/// Every other timer token is the number of a group whose delay has passed.
const END_OF_LIFETIME: u64 = u64::MAX;

pub struct ContainerMaster {
    work: ContainerWork,
    own: (ContainerId, NodeId),
    data_nodes: Arc<DataNodes>,
    rng: KeyedRng,
    record_attempts: bool,
    started: Time,
    /// Registered, and not yet unregistered.
    active: bool,
    finished: bool,
    /// Groups of one priority and size share a key, so that a trace with a group per task stays a small ask table.
    classes: Vec<Class>,
    groups: Vec<Group>,
    delayed_groups: usize,
    changed_rows: BTreeSet<(usize, ResourceName)>,
    surplus: Vec<ContainerId>,
    running: BTreeMap<ContainerId, Running>,
    /// Its predecessor's account, which it adds to.
    account: JobRecord,
    succeeded: u32,
    succeeded_ms: Millis,
    total: u32,
    /// Of all the containers that have yet to succeed.
    rerun_counts: RerunCounts,
}

struct Class {
    key: SchedulerRequestKey,
    size: Resource,
    counts: BTreeMap<ResourceName, u32>,
    /// The groups that want a container at each place, and since when.
    askers: BTreeMap<ResourceName, BTreeSet<(Time, usize)>>,
}

#[derive(Default)]
struct Group {
    class: usize,
    /// Its host, its rack and anywhere; or anywhere alone.
    places: Vec<ResourceName>,
    wanted: u32,
    /// Since when it has wanted any, and when it last asked.
    wanted_since: Time,
    requested: Time,
    launched: u64,
    succeeded: u32,
    /// Of those that have yet to be launched.
    repeats: RerunCounts,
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
    rerun_cause: RerunCause,
}

impl ContainerMaster {
    pub fn new(
        work: ContainerWork,
        own: ContainerId,
        node: NodeId,
        data_nodes: Arc<DataNodes>,
        rng: KeyedRng,
        record_attempts: bool,
        previous: JobRecord,
    ) -> Self {
        ContainerMaster {
            data_nodes,
            own: (own, node),
            rng,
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
            rerun_counts: RerunCounts::default(),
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
        let places = [ResourceName::Host(container.node), ResourceName::Rack(container.rack), ResourceName::Any];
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

    fn launch(&mut self, context: &mut AmContext, container: Container) {
        let Some(index) = self.claim(&container) else { return self.surplus.push(container.id) };
        let group = &mut self.groups[index];
        let end =
            context.now + self.work.groups[index].duration.draw(&mut self.rng.at(index as u64).at(group.launched));
        group.launched += 1;
        // A group's containers are alike, so the repeats count as its last.
        let rerun_cause = group.repeats.common_to(group.wanted + 1);
        group.repeats.remove(rerun_cause);
        let (requested, start) = (group.requested, context.now);
        let running = Running { container, group: index, requested, start, end, lost: false, rerun_cause };
        self.running.insert(container.id, running);
        let start = ContainerCommand::Start(container.id, Exit::success(end));
        context.effects.push(MasterEffect::Node(container.node, start));
    }

    /// It had ended by `latest`. Unless it succeeded, `loss` is what took its work.
    fn on_container_end(
        &mut self,
        context: &mut AmContext,
        id: ContainerId,
        latest: Time,
        state: Outcome,
        loss: RerunCause,
    ) {
        let Some(running) = self.running.remove(&id) else { return };
        let finish = running.end.min(latest).max(running.start);
        self.record(context, &running, finish, state);
        self.rerun_counts.remove(running.rerun_cause);
        let group = &mut self.groups[running.group];
        if state == Outcome::Succeeded {
            (self.succeeded, group.succeeded) = (self.succeeded.saturating_add(1), group.succeeded.saturating_add(1));
            self.succeeded_ms = self.succeeded_ms.saturating_add(finish - running.start);
        } else {
            let loss = if running.lost && running.end <= latest { RerunCause::NodeLoss } else { loss };
            self.account.usage.lose(loss, finish - running.start);
            group.repeats.add(loss.max(running.rerun_cause), 1);
            self.rerun_counts.add(loss.max(running.rerun_cause), 1);
        }
        if state != Outcome::Succeeded || self.work.lifetime.is_some() {
            self.ask(context.now, running.group, 1);
        }
    }

    fn record(&mut self, context: &mut AmContext, running: &Running, finish: Time, state: Outcome) {
        let Running { container: Container { id, node, size, .. }, requested, start, .. } = *running;
        if self.record_attempts {
            context.effects.push(MasterEffect::Record(Record::Attempt(Box::new(AttemptRecord {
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
        self.account.outline.offer(id.number, self.total, false, || GanttBar {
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

    fn finish(&mut self, context: &mut AmContext, status: FinalStatus, diagnostics: &str) {
        if !std::mem::take(&mut self.active) {
            return;
        }
        self.close(context, None);
        context.effects.push(MasterEffect::Unregister(status, diagnostics.into()));
        context
            .effects
            .push(MasterEffect::Node(self.own.1, ContainerCommand::Amend(self.own.0, Exit::success(context.now))));
    }

    /// Gives its account. `death` is what it died of, unless its work ended first. Its containers end with it.
    fn close(&mut self, context: &mut AmContext, death: Option<RerunCause>) {
        if std::mem::replace(&mut self.finished, true) {
            return;
        }
        let rerun_cause = death.unwrap_or_default();
        while let Some((&id, running)) = self.running.first_key_value() {
            let state = if running.end < context.now && !running.lost { Outcome::Succeeded } else { Outcome::Killed };
            self.on_container_end(context, id, context.now, state, rerun_cause);
        }
        let mut account = std::mem::take(&mut self.account);
        if death.is_some() {
            // The next master recovers nothing.
            account.usage.lose(rerun_cause, self.succeeded_ms);
            account.repeats = self.repeats_for_successor(rerun_cause);
        }
        let (app, finish) = (self.own.0.app(), death.is_none().then_some(context.now));
        let account =
            JobRecord { app, master_start: Some(self.started), finish, master_rerun_cause: rerun_cause, ..account };
        context.effects.push(MasterEffect::Record(Record::Job(Box::new(account))));
    }

    fn repeats_for_successor(&mut self, rerun_cause: RerunCause) -> Vec<Rerun> {
        if self.work.lifetime.is_some() {
            return Vec::new();
        }
        self.groups.iter_mut().for_each(|group| group.repeats.add(rerun_cause, group.succeeded));
        let repeated = self.groups.iter().enumerate().filter(|(_, group)| group.repeats.total() > 0);
        repeated.map(|(index, group)| Rerun::Group(index, group.repeats)).collect()
    }
}

impl ApplicationMaster for ContainerMaster {
    fn on_start(&mut self, context: &mut AmContext) {
        self.started = context.now;
        let mut classes = BTreeMap::new();
        for group in &self.work.groups {
            let class =
                *classes.entry((group.priority, group.size.memory_mb, group.size.vcores)).or_insert_with(|| {
                    let key = SchedulerRequestKey { priority: group.priority, request_id: self.classes.len() as i32 };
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
                .and_then(|name| context.topology.host(name).or_else(|| self.data_nodes.stand_in(name)));
            let near = host
                .into_iter()
                .flat_map(|host| [ResourceName::Host(host), ResourceName::Rack(context.topology.rack_of(host))]);
            let places = near.chain([ResourceName::Any]).collect();
            self.groups.push(Group { class, places, ..Group::default() });
        }
        for repeat in std::mem::take(&mut self.account.repeats) {
            if let Rerun::Group(index, repeats) = repeat {
                self.groups[index].repeats = repeats;
                repeats.iter().for_each(|(rerun_cause, count)| self.rerun_counts.add(rerun_cause, count));
            }
        }
        context.effects.push(MasterEffect::Register);
    }

    fn on_registered(&mut self, context: &mut AmContext, _: &AmRegistration) {
        self.active = true;
        let delays = self.work.groups.iter().zip(0..).map(|(group, token)| (group.delay, token));
        for (delay, token) in delays.chain(self.work.lifetime.map(|lifetime| (lifetime, END_OF_LIFETIME))) {
            context.effects.push(MasterEffect::Timer { at: context.now + delay, token });
        }
    }

    fn on_timer(&mut self, context: &mut AmContext, token: u64) {
        if token == END_OF_LIFETIME {
            return self.finish(context, FinalStatus::Succeeded, "");
        }
        self.delayed_groups -= 1;
        self.ask(context.now, token as usize, self.work.groups[token as usize].count);
    }

    fn heartbeat(&mut self, _: &mut AmContext, request: &mut AllocateRequest) {
        request.releases.append(&mut self.surplus);
        for (class, place) in std::mem::take(&mut self.changed_rows) {
            let class = &self.classes[class];
            request.asks.push(ResourceRequest::new(class.key, place, class.size, class.counts[&place]));
        }
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        let response = match response {
            Ok(response) => response,
            Err(refusal) => return self.finish(context, FinalStatus::Failed, &refusal.to_string()),
        };
        for status in &response.completed {
            let state = if status.exit == ExitStatus::SUCCESS { Outcome::Succeeded } else { Outcome::Killed };
            self.on_container_end(context, status.id, status.at, state, RerunCause::of_exit(status.exit));
        }
        for &container in &response.granted {
            self.launch(context, container);
        }
        if self.work.lifetime.is_none() && self.succeeded == self.total {
            self.finish(context, FinalStatus::Succeeded, "");
        }
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        self.surplus.push(container);
        self.on_container_end(context, container, Time::ZERO, Outcome::Failed, RerunCause::NodeLoss);
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        if context.topology.condition(node).health != Health::Down {
            return;
        }
        for running in self.running.values_mut().filter(|it| it.container.node == node && it.end >= context.now) {
            (running.end, running.lost) = (context.now, true);
            self.rerun_counts.remove(std::mem::replace(&mut running.rerun_cause, RerunCause::NodeLoss));
            self.rerun_counts.add(RerunCause::NodeLoss, 1);
        }
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        self.finish(context, FinalStatus::Killed, "Killed by its owner.");
    }

    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        self.close(context, Some(RerunCause::of_exit(exit)));
    }

    fn heartbeat_interval(&self) -> Millis {
        HEARTBEAT_INTERVAL
    }

    fn heartbeat_need(&self) -> HeartbeatNeed {
        let has_something_to_say = !self.changed_rows.is_empty() || !self.surplus.is_empty() || self.total == 0;
        if has_something_to_say { HeartbeatNeed::Always } else { HeartbeatNeed::Never }
    }

    fn work_status(&self, _: Time) -> WorkStatus {
        let working_since = if self.work.lifetime.is_some() || self.delayed_groups > 0 {
            Some(self.started)
        } else {
            self.running.values().filter(|running| !running.lost).map(|running| running.start).min()
        };
        WorkStatus { completed: self.succeeded, working_since }
    }

    fn activity(&self) -> Activity {
        // No loss makes a lifetime longer.
        if self.work.lifetime.is_some() {
            return Activity::Working;
        }
        self.rerun_counts.common_to(self.total - self.succeeded).activity()
    }

    fn progress(&self, now: Time) -> Progress {
        let (done, all) =
            self.work.lifetime.map_or((self.succeeded.into(), self.total.into()), |all| (now - self.started, all));
        Progress { overall: (done as f32 / all.max(1) as f32).min(1.0), ..Progress::default() }
    }
}
