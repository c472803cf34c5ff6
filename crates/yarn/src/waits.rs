//! Gives every instant of every application one cause. It only watches: no decision depends on it.
//!
//! Applications that want the same thing from the same queue for the same user form a cohort, and share one clock per
//! cause. So a change of cause costs the same whether ten are waiting or ten thousand. An application changes cohort
//! at the instant its own state changes; a cohort's cause is looked at again in each second in which the books change.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use yarnsim_model::{Activity, AppId, AppMap, Cause, Millis, Partition, Reason, Resource, Time, Wait};

use crate::ledger::{Ledger, QueueId, UserId};
use crate::{Scheduler, obstacle};

const LOOK_INTERVAL: Millis = 1000;
/// With more cohorts than this, looks are spaced out in proportion.
const COHORTS_PER_LOOK: usize = 16;
/// What holds back an application that has not been activated seldom changes, and a backlog has many of them.
const INACTIVE_LOOK_INTERVAL: Millis = 60_000;

pub(crate) struct Waits {
    watches: AppMap<Watch>,
    cohorts: FxHashMap<Want, Cohort>,
    first_in_line: Option<AppId>,
    /// The last change to the books, or the last look. A cause found at a look counts from then.
    settled_since: Time,
    next_look: Time,
    /// A scheduler can take a moment to act on a change, so each change earns two looks.
    looks_left: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Want {
    queue: QueueId,
    user: UserId,
    size: Resource,
    partition: Partition,
    activated: bool,
    for_master: bool,
    names_places: bool,
    several: bool,
    first_in_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    Plain(Cause),
    Wanting { want: Want, idle_reduces: bool },
}

struct Watch {
    activity: Activity,
    standing: Standing,
    since: Time,
    /// What its cohort's clocks showed when it joined.
    joined_at: Vec<Millis>,
    clocks: Clocks,
}

struct Cohort {
    members: BTreeSet<AppId>,
    reason: Arc<Reason>,
    /// When that was found.
    looked: Time,
    since: Time,
    clocks: Clocks,
}

/// The time per cause, in order of first appearance, with the latest reason for those that have one.
#[derive(Default)]
struct Clocks(Vec<(Cause, Millis, Option<Arc<Reason>>)>);

impl Clocks {
    fn add(&mut self, cause: Cause, ms: Millis, reason: Option<&Arc<Reason>>) {
        match self.0.iter_mut().find(|clock| clock.0 == cause) {
            _ if ms == 0 => {}
            Some(clock) => *clock = (cause, clock.1 + ms, reason.cloned()),
            None => self.0.push((cause, ms, reason.cloned())),
        }
    }
}

impl Cohort {
    fn run_until(&mut self, at: Time) {
        self.clocks.add(self.reason.cause, at - self.since, Some(&self.reason));
        self.since = at;
    }
}

impl Waits {
    pub fn new() -> Waits {
        Waits {
            watches: AppMap::default(),
            cohorts: FxHashMap::default(),
            first_in_line: None,
            settled_since: Time::ZERO,
            next_look: Time::NEVER,
            looks_left: 0,
        }
    }

    pub fn open(&mut self, now: Time, app: AppId) {
        let (activity, joined_at, clocks) = Default::default();
        self.watches
            .insert(app, Watch { activity, standing: Standing::Plain(Cause::StartUp), since: now, joined_at, clocks });
    }

    pub fn set_activity(&mut self, ledger: &mut Ledger, app: AppId, activity: Activity) {
        if let Some(watch) = self.watches.get_mut(app) {
            watch.activity = activity;
            ledger.touched.push(app);
        }
    }

    /// Stops the application's clocks, and reads them. It gives nothing the second time.
    pub fn close(&mut self, now: Time, app: AppId) -> Vec<Wait> {
        if let Some(watch) = self.watches.get(app) {
            // Its cohort's clocks run until now, so no look may date a cause from earlier.
            if matches!(watch.standing, Standing::Wanting { .. }) {
                self.settled_since = now;
            }
            self.leave(now, app);
        }
        let clocks = self.watches.remove(app).into_iter().flat_map(|watch| watch.clocks.0);
        let plain = |cause| Arc::new(Reason::new(cause, ""));
        clocks.map(|(cause, ms, reason)| Wait { ms, reason: reason.unwrap_or_else(|| plain(cause)) }).collect()
    }

    /// Takes in the instant that has just ended, before anything happens at the later `now`.
    #[inline]
    pub fn observe(&mut self, ledger: &mut Ledger, scheduler: &dyn Scheduler, now: Time) {
        if std::mem::take(&mut ledger.changed) || !ledger.touched.is_empty() {
            (self.settled_since, self.looks_left) = (ledger.now, 2);
            if self.next_look == Time::NEVER {
                self.next_look = ledger.now.next_tick(self.look_interval());
            }
            while let Some(app) = ledger.touched.pop() {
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

    fn look(&mut self, ledger: &Ledger, scheduler: &dyn Scheduler) {
        let from = std::mem::replace(&mut self.settled_since, self.next_look);
        for (want, cohort) in &mut self.cohorts {
            if !want.activated && from - cohort.looked < INACTIVE_LOOK_INTERVAL {
                continue;
            }
            cohort.looked = from;
            cohort.run_until(from);
            let member = *cohort.members.first().expect("an empty cohort is removed");
            cohort.reason = Arc::new(obstacle::find(ledger, scheduler, member, want.first_in_line));
        }
        let first = if self.cohorts.is_empty() { None } else { scheduler.first_in_line(ledger) };
        if first != self.first_in_line {
            for app in [std::mem::replace(&mut self.first_in_line, first), first].into_iter().flatten() {
                self.reconsider(ledger, scheduler, from, app);
            }
        }
        self.looks_left -= 1;
        self.next_look = if self.looks_left == 0 { Time::NEVER } else { self.next_look + self.look_interval() };
    }

    fn reconsider(&mut self, ledger: &Ledger, scheduler: &dyn Scheduler, at: Time, app: AppId) {
        let Some(watch) = self.watches.get(app) else { return };
        let standing = standing(ledger, app, watch.activity, self.first_in_line == Some(app));
        if standing == watch.standing {
            return;
        }
        self.leave(at, app);
        let watch = &mut self.watches[app];
        (watch.standing, watch.since) = (standing, at);
        if let Standing::Wanting { want, .. } = standing {
            let cohort = self.cohorts.entry(want).or_insert_with(|| {
                let reason = Arc::new(obstacle::find(ledger, scheduler, app, want.first_in_line));
                Cohort { members: BTreeSet::new(), reason, looked: at, since: at, clocks: Clocks::default() }
            });
            cohort.members.insert(app);
            cohort.run_until(at);
            watch.joined_at.clear();
            watch.joined_at.extend(cohort.clocks.0.iter().map(|clock| clock.1));
        }
    }

    /// Books the time of the application's present standing.
    fn leave(&mut self, at: Time, app: AppId) {
        let watch = &mut self.watches[app];
        let (want, idle_reduces) = match watch.standing {
            Standing::Plain(cause) => return watch.clocks.add(cause, at - watch.since, None),
            Standing::Wanting { want, idle_reduces } => (want, idle_reduces),
        };
        let cohort = self.cohorts.get_mut(&want).expect("a member's cohort exists");
        cohort.run_until(at);
        for (index, (cause, ms, reason)) in cohort.clocks.0.iter().enumerate() {
            let ms = ms - watch.joined_at.get(index).unwrap_or(&0);
            if idle_reduces && is_lack_of_room(*cause) {
                watch.clocks.add(Cause::ReducersIdling, ms, None);
            } else {
                watch.clocks.add(*cause, ms, reason.as_ref());
            }
        }
        cohort.members.remove(&app);
        if cohort.members.is_empty() {
            self.cohorts.remove(&want);
        }
    }
}

/// Whether the containers of the job's own idle reduces would have ended the wait.
fn is_lack_of_room(cause: Cause) -> bool {
    !matches!(cause, Cause::Heartbeats | Cause::LocalityDelay | Cause::HeartbeatCap)
}

fn standing(ledger: &Ledger, id: AppId, activity: Activity, first_in_line: bool) -> Standing {
    let app = ledger.app(id);
    Standing::Plain(match (activity, app.asks.wanted().next()) {
        (Activity::RecoveringFromNodeLoss, _) => Cause::NodeLoss,
        (Activity::RepeatingPreemptedWork, _) => Cause::Preemption,
        (Activity::Retrying, _) => Cause::Retries,
        (_, Some(asks)) => {
            let want = Want {
                queue: app.queue,
                user: app.user,
                size: asks.size(),
                partition: asks.partition,
                activated: app.activated,
                for_master: app.awaits_master,
                names_places: asks.rows() > 1,
                several: asks.count() > 1,
                first_in_line,
            };
            return Standing::Wanting { want, idle_reduces: activity == Activity::HoldingIdleReduces };
        }
        (Activity::StartingReducesLate, None) => Cause::Slowstart,
        _ if !app.undelivered.is_empty() => Cause::Heartbeats,
        (Activity::StartingUp, None) => Cause::StartUp,
        (Activity::Working | Activity::HoldingIdleReduces, None) => Cause::Running,
    })
}
