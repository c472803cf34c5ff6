//! Gives every instant of every application one cause. It only watches: no decision depends on it.
//!
//! Applications that want the same thing from the same queue for the same user form a cohort, and share one clock per
//! cause. So a change of cause costs the same whether ten are waiting or ten thousand. An application changes cohort
//! at the instant its own state changes; a cohort's cause is looked at again in each second in which anything changes.

mod clocks;
mod intervals;
mod obstacle;
mod room;

use std::collections::BTreeSet;
use std::sync::Arc;

use clocks::Clocks;
use intervals::Intervals;
use obstacle::{AwaitedNodes, Waiter};
pub(crate) use room::Room;
use rustc_hash::FxHashMap;
use yarnsim_model::{Activity, AppId, AppMap, AppRecord, Cause, Interval, Millis, Partition, Reason, Resource, Time};

use crate::Scheduler;
use crate::ledger::{Ledger, QueueId, UserId};

const LOOK_INTERVAL: Millis = 1000;
/// With more cohorts than this, looks are spaced out in proportion.
const COHORTS_PER_LOOK: usize = 16;
/// What holds back an application that has not been activated seldom changes, and a backlog has many of them.
const INACTIVE_LOOK_INTERVAL: Millis = 60_000;

pub(crate) struct Waits {
    apps: AppMap<AppWaits>,
    cohorts: FxHashMap<CohortKey, Cohort>,
    /// At most one for each partition.
    first_in_line: Vec<AppId>,
    awaited_nodes: AwaitedNodes,
    /// The last change to the ledger or in the scheduler.
    last_change: Time,
    /// That or the last look. A cause found at a look counts from then.
    settled_since: Time,
    next_look: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct CohortKey {
    queue: QueueId,
    user: UserId,
    size: Resource,
    partition: Partition,
    activated: bool,
    for_master: bool,
    names_places: bool,
    first_in_line: bool,
    /// An application that shuns some nodes has a cohort to itself.
    alone: Option<AppId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum WaitState {
    Known(Cause),
    /// With the cause that a lack of room has, if the application holds idle containers.
    Asking {
        key: CohortKey,
        own_idle: Option<Cause>,
    },
}

struct AppWaits {
    activity: Activity,
    /// Why the last node that it lost went, unless that was a fault.
    node_loss: Option<Arc<Reason>>,
    state: WaitState,
    since: Time,
    /// From when it has asked without a break, or from its activation. It may have changed cohort since.
    asking_since: Time,
    /// What its cohort's clocks showed when it joined.
    joined_at: Vec<Millis>,
    clocks: Clocks,
    intervals: Intervals,
}

struct Cohort {
    members: BTreeSet<AppId>,
    reason: Arc<Reason>,
    /// When that was found.
    looked: Time,
    /// The first of the latest looks that all found room, and no word from the scheduler.
    unexplained_since: Option<Time>,
    since: Time,
    clocks: Clocks,
    intervals: Intervals,
}

impl Cohort {
    fn run_until(&mut self, at: Time) {
        self.clocks.add(self.reason.cause, at - self.since, Some(&self.reason));
        self.intervals.add(self.since, at, self.reason.cause);
        self.since = at;
    }
}

impl Waits {
    pub fn new() -> Waits {
        Waits {
            apps: AppMap::default(),
            cohorts: FxHashMap::default(),
            first_in_line: Vec::new(),
            awaited_nodes: AwaitedNodes::default(),
            last_change: Time::ZERO,
            settled_since: Time::ZERO,
            next_look: Time::NEVER,
        }
    }

    pub fn open(&mut self, now: Time, app: AppId) {
        let waits = AppWaits {
            activity: Activity::StartingUp,
            node_loss: None,
            state: WaitState::Known(Cause::StartUp),
            since: now,
            asking_since: now,
            joined_at: Vec::new(),
            clocks: Clocks::default(),
            intervals: Intervals::default(),
        };
        self.apps.insert(app, waits);
    }

    pub fn set_activity(&mut self, ledger: &mut Ledger, app: AppId, activity: Activity) {
        if let Some(waits) = self.apps.get_mut(app) {
            waits.activity = activity;
            ledger.changed_apps.push(app);
        }
    }

    pub fn set_node_loss(&mut self, app: AppId, reason: Option<Arc<Reason>>) {
        if let Some(waits) = self.apps.get_mut(app) {
            waits.node_loss = reason;
        }
    }

    pub fn set_awaited_nodes(&mut self, ledger: &mut Ledger, partition: Partition, reason: Option<Reason>) {
        self.awaited_nodes.insert(partition, reason);
        ledger.changed = true;
    }

    /// Stops the application's clocks, and enters them in its record. It does nothing the second time.
    pub fn close(&mut self, now: Time, record: &mut AppRecord) {
        let app = record.app;
        if let Some(waits) = self.apps.get(app) {
            // Its cohort's clocks run until now, so no look may date a cause from earlier.
            if matches!(waits.state, WaitState::Asking { .. }) {
                self.settled_since = now;
            }
            self.leave(now, app);
        }
        if let Some(waits) = self.apps.remove(app) {
            record.waits.splice(..0, waits.clocks.into_waits());
            record.intervals = waits.intervals.into_list();
        }
    }

    /// What keeps an application that has demand from its next container now.
    pub fn obstacle(&self, ledger: &Ledger, scheduler: &dyn Scheduler, app: AppId) -> Reason {
        let partition = ledger.app(app).asks.wanted().next().map(|asks| asks.partition);
        let is_first_in_line = partition.and_then(|partition| first_in_line(ledger, scheduler, partition)) == Some(app);
        let waiter = Waiter { is_first_in_line, ..self.waiter(ledger, app, ledger.now) };
        obstacle::find(ledger, scheduler, &self.awaited_nodes, waiter).unwrap_or_else(|| {
            match ledger.now > self.all_offered_at(ledger) {
                true => passed_over(),
                false => Reason::new(Cause::Heartbeats, ""),
            }
        })
    }

    /// Takes in the instant that has just ended, before anything happens at the later `now`.
    #[inline]
    pub fn observe(&mut self, ledger: &mut Ledger, scheduler: &dyn Scheduler, now: Time) {
        if std::mem::take(&mut ledger.changed) || !ledger.changed_apps.is_empty() || ledger.last_change == ledger.now {
            self.last_change = ledger.now;
            self.settled_since = ledger.now;
            if self.next_look > ledger.now + LOOK_INTERVAL {
                self.next_look = self.next_look.min(ledger.now.next_tick(self.look_interval()));
            }
            while let Some(app) = ledger.changed_apps.pop() {
                self.reconsider(ledger, scheduler, ledger.now, app);
            }
        }
        while self.next_look <= now {
            self.look(ledger, scheduler);
        }
    }

    fn look_interval(&self) -> Millis {
        LOOK_INTERVAL * (1 + self.cohorts.len() / COHORTS_PER_LOOK) as Millis
    }

    /// By then the scheduler has surely been offered every node, if nothing changes any more.
    fn all_offered_at(&self, ledger: &Ledger) -> Time {
        self.last_change + ledger.two_rounds()
    }

    fn waiter(&self, ledger: &Ledger, app: AppId, at: Time) -> Waiter {
        let asking_since = self.apps.get(app).map_or(at, |waits| waits.asking_since);
        Waiter {
            app,
            is_first_in_line: self.first_in_line.contains(&app),
            has_waited_a_round: at - asking_since > ledger.heartbeat_interval,
        }
    }

    fn look(&mut self, ledger: &Ledger, scheduler: &dyn Scheduler) {
        let at = self.next_look;
        let from = std::mem::replace(&mut self.settled_since, at);
        let is_last = at > self.all_offered_at(ledger);
        let mut cohorts = std::mem::take(&mut self.cohorts);
        for (key, cohort) in &mut cohorts {
            let is_held = !key.activated && matches!(cohort.reason.cause, Cause::AmLimit | Cause::RunningAppLimit);
            if is_held && from - cohort.looked < INACTIVE_LOOK_INTERVAL {
                continue;
            }
            cohort.looked = from;
            let member = *cohort.members.first().expect("an empty cohort is removed");
            let found = obstacle::find(ledger, scheduler, &self.awaited_nodes, self.waiter(ledger, member, at));
            cohort.unexplained_since = cohort.unexplained_since.or(Some(at)).filter(|_| found.is_none());
            // Until the scheduler has been offered new room, what it last did stands.
            let was_offered = is_last || cohort.unexplained_since.is_some_and(|since| at - since > ledger.two_rounds());
            let Some(reason) = found.or_else(|| was_offered.then(passed_over)) else { continue };
            // Time counts as heartbeats only if a container follows. Otherwise it goes to the cause that has shown.
            if cohort.reason.cause != Cause::Heartbeats {
                cohort.run_until(from);
            }
            cohort.reason = Arc::new(reason);
        }
        self.cohorts = cohorts;
        self.follow_first_in_line(ledger, scheduler, from);
        self.next_look = match is_last {
            true => Time::NEVER,
            false => at.max(self.all_offered_at(ledger)).next_tick(self.look_interval()),
        };
    }

    fn follow_first_in_line(&mut self, ledger: &Ledger, scheduler: &dyn Scheduler, at: Time) {
        let partitions: BTreeSet<Partition> = self.cohorts.keys().map(|key| key.partition).collect();
        let firsts = partitions.into_iter().filter_map(|partition| first_in_line(ledger, scheduler, partition));
        let earlier = std::mem::replace(&mut self.first_in_line, firsts.collect());
        if earlier != self.first_in_line {
            for app in earlier.into_iter().chain(self.first_in_line.clone()) {
                self.reconsider(ledger, scheduler, at, app);
            }
        }
    }

    fn reconsider(&mut self, ledger: &Ledger, scheduler: &dyn Scheduler, at: Time, app: AppId) {
        let Some(waits) = self.apps.get(app) else { return };
        let state = wait_state(ledger, app, waits.activity, self.first_in_line.contains(&app));
        if state == waits.state {
            return;
        }
        self.leave(at, app);
        let waits = &mut self.apps[app];
        let before = std::mem::replace(&mut waits.state, state);
        waits.since = at;
        let WaitState::Asking { key, .. } = state else { return };
        if !matches!(before, WaitState::Asking { key: earlier, .. } if earlier.activated == key.activated) {
            waits.asking_since = at;
        }
        let waiter = self.waiter(ledger, app, at);
        let cohort = self.cohorts.entry(key).or_insert_with(|| {
            let reason = obstacle::find(ledger, scheduler, &self.awaited_nodes, waiter)
                .unwrap_or_else(|| Reason::new(Cause::Heartbeats, ""));
            Cohort {
                members: BTreeSet::new(),
                reason: reason.into(),
                looked: at,
                unexplained_since: None,
                since: at,
                clocks: Clocks::default(),
                intervals: Intervals::default(),
            }
        });
        cohort.members.insert(app);
        cohort.run_until(at);
        let joined_at = &mut self.apps[app].joined_at;
        joined_at.clear();
        joined_at.extend(cohort.clocks.iter().map(|clock| clock.ms));
    }

    /// Adds the time of the application's present state to its clocks.
    fn leave(&mut self, at: Time, app: AppId) {
        let waits = &mut self.apps[app];
        let (key, own_idle) = match waits.state {
            WaitState::Known(cause) => {
                waits.intervals.add(waits.since, at, cause);
                let reason = waits.node_loss.as_ref().filter(|_| cause == Cause::NodeLoss);
                return waits.clocks.add(cause, at - waits.since, reason);
            }
            WaitState::Asking { key, own_idle } => (key, own_idle),
        };
        let cohort = self.cohorts.get_mut(&key).expect("a member's cohort exists");
        cohort.run_until(at);
        for (index, clock) in cohort.clocks.iter().enumerate() {
            let ms = clock.ms - waits.joined_at.get(index).unwrap_or(&0);
            if let Some(cause) = own_idle.filter(|_| is_lack_of_room(clock.cause)) {
                waits.clocks.add(cause, ms, None);
            } else {
                waits.clocks.add(clock.cause, ms, clock.reason.as_ref());
            }
        }
        for Interval { start, end, cause } in cohort.intervals.since(waits.since) {
            waits.intervals.add(start, end, own_idle.filter(|_| is_lack_of_room(cause)).unwrap_or(cause));
        }
        cohort.members.remove(&app);
        if cohort.members.is_empty() {
            self.cohorts.remove(&key);
        }
    }
}

fn first_in_line(ledger: &Ledger, scheduler: &dyn Scheduler, partition: Partition) -> Option<AppId> {
    match partition {
        Partition::DEFAULT => scheduler.diagnostics().first_in_line(ledger),
        label => scheduler.diagnostics().first_in_line_for_label(ledger, label),
    }
}

fn passed_over() -> Reason {
    Reason::new(Cause::PassedOver, "the scheduler was offered nodes with room for it, and left that room free")
}

/// Whether the room of the application's own idle containers would have ended the wait.
fn is_lack_of_room(cause: Cause) -> bool {
    obstacle::is_shortage(cause) || matches!(cause, Cause::UserLimit | Cause::QueueMaximum | Cause::WaitingForNodes)
}

fn wait_state(ledger: &Ledger, id: AppId, activity: Activity, first_in_line: bool) -> WaitState {
    let app = ledger.app(id);
    WaitState::Known(match (activity, app.asks.wanted().next()) {
        (Activity::RecoveringFromNodeLoss, _) => Cause::NodeLoss,
        (Activity::RepeatingPreemptedWork, _) => Cause::Preemption,
        (Activity::Retrying, _) => Cause::Retries,
        (Activity::Busy(cause), _) => cause,
        (_, Some(asks)) => {
            let key = CohortKey {
                queue: app.queue,
                user: app.user,
                size: asks.size(),
                partition: asks.partition,
                activated: app.activated,
                for_master: app.awaits_master,
                names_places: asks.rows() > 1,
                first_in_line,
                alone: (!app.blacklist.is_empty() || !asks.goes_anywhere()).then_some(id),
            };
            let own_idle = if let Activity::HoldingIdleContainers(cause) = activity { Some(cause) } else { None };
            return WaitState::Asking { key, own_idle };
        }
        (Activity::Delayed(cause), None) => cause,
        _ if !app.undelivered.is_empty() => Cause::Heartbeats,
        (Activity::StartingUp, None) => Cause::StartUp,
        (Activity::Working | Activity::HoldingIdleContainers(_), None) => Cause::Running,
    })
}
