//! Limits on how many applications may run at once, per queue and per user. Capacity calls them `max-parallel-apps`
//! and Fair `maxRunningApps`. Hadoop's `CSMaxRunningAppsEnforcer` and `MaxRunningAppsEnforcer`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, Time};

use crate::heap::Heap;
use crate::ledger::{App, Ledger, QueueId, UserId};

/// Counts the running applications of each queue and user, and holds back those over a limit.
#[derive(Debug, Default)]
pub struct RunLimits {
    queues: Vec<AppCount>,
    users: Vec<AppCount>,
    /// For each application that is held back, a number that rises in order of arrival.
    tickets: FxHashMap<AppId, u64>,
    next_ticket: u64,
}

/// Whose limit, and how many applications it allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunLimit {
    User(UserId, i64),
    Queue(QueueId, i64),
}

/// The applications of one queue or user.
#[derive(Clone, Debug)]
struct AppCount {
    limit: i64,
    running: i64,
    /// If `None`, a queue is a leaf if the ledger knows no child of it.
    is_leaf: Option<bool>,
    /// By ticket. Only users and leaf queues hold any.
    held: BTreeMap<u64, AppId>,
}

impl AppCount {
    const UNLIMITED: AppCount = AppCount { limit: i64::MAX, running: 0, is_leaf: None, held: BTreeMap::new() };

    fn at(counts: &mut Vec<AppCount>, index: usize) -> &mut AppCount {
        if counts.len() <= index {
            counts.resize(index + 1, AppCount::UNLIMITED);
        }
        &mut counts[index]
    }

    fn is_below_limit(&self) -> bool {
        self.running < self.limit
    }

    fn has_one_place(&self) -> bool {
        self.running + 1 == self.limit
    }
}

impl RunLimits {
    /// A queue has no limit until one is set.
    pub fn set_queue_limit(&mut self, queue: QueueId, limit: i64) {
        AppCount::at(&mut self.queues, queue.index()).limit = limit;
    }

    /// For a scheduler whose leaves are not simply the queues without children.
    pub fn set_leaf(&mut self, queue: QueueId, is_leaf: bool) {
        AppCount::at(&mut self.queues, queue.index()).is_leaf = Some(is_leaf);
    }

    /// Takes in a new attempt, and says whether it may run. If not, [`RunLimits::leave`] will release it.
    pub fn enter(&mut self, ledger: &Ledger, id: AppId, user_limit: i64) -> bool {
        let app = ledger.app(id);
        AppCount::at(&mut self.queues, ledger.queues().len() - 1);
        AppCount::at(&mut self.users, app.user.0 as usize).limit = user_limit;
        let runs = self.may_run(ledger, app);
        if runs {
            self.count(ledger, app, 1);
        } else {
            self.next_ticket += 1;
            self.tickets.insert(id, self.next_ticket);
            self.queues[app.queue.index()].held.insert(self.next_ticket, id);
            self.users[app.user.0 as usize].held.insert(self.next_ticket, id);
        }
        runs
    }

    /// The first limit that leaves no place for an application that has entered.
    pub fn reached(&self, ledger: &Ledger, app: &App) -> Option<RunLimit> {
        let user = Some(&self.users[app.user.0 as usize]).filter(|count| !count.is_below_limit());
        user.map(|count| RunLimit::User(app.user, count.limit)).or_else(|| {
            let queue = ledger.path_to_root(app.queue).find(|queue| !self.queues[queue.index()].is_below_limit())?;
            Some(RunLimit::Queue(queue, self.queues[queue.index()].limit))
        })
    }

    /// How many applications run in the queue, descendants included.
    #[inline]
    pub fn running(&self, queue: QueueId) -> i64 {
        self.queues.get(queue.index()).map_or(0, |count| count.running)
    }

    /// Whether the application has entered, and still waits for a place.
    pub fn is_held(&self, id: AppId) -> bool {
        self.tickets.contains_key(&id)
    }

    /// Takes out an attempt that is still in the ledger. Returns those that may now run, oldest first.
    pub fn leave(&mut self, ledger: &Ledger, id: AppId) -> Vec<AppId> {
        let app = ledger.app(id);
        if self.stop_holding(app) {
            return Vec::new();
        }
        self.count(ledger, app, -1);
        if self.tickets.is_empty() { Vec::new() } else { self.release(ledger, app) }
    }

    /// Goes through the lines that the places freed by `gone` could shorten, in order of start time.
    fn release(&mut self, ledger: &Ledger, gone: &App) -> Vec<AppId> {
        AppCount::at(&mut self.queues, ledger.queues().len() - 1);
        let top = ledger.path_to_root(gone.queue).filter(|queue| self.queues[queue.index()].has_one_place()).last();
        // A line is a leaf's, or else the user's.
        let mut lines = Vec::new();
        if let Some(top) = top {
            self.open_leaves(ledger, top, &mut lines);
        }
        let user = gone.user.0 as usize;
        if self.users[user].has_one_place() {
            lines.push(None);
        }
        let next_in = |limits: &RunLimits, line: Option<QueueId>, after: u64| {
            let count = line.map_or(&limits.users[user], |leaf| &limits.queues[leaf.index()]);
            let next = count.held.range(after + 1..).next().map(|(&ticket, &id)| (ticket, id));
            (next.map_or(Time::NEVER, |(_, id)| ledger.app(id).started), (line, next))
        };
        let (mut fronts, by_start) = (Heap::default(), |a: &(Time, _), b: &(Time, _)| a.0.cmp(&b.0));
        for &line in &lines {
            fronts.push(next_in(self, line, 0), by_start);
        }
        let mut released = Vec::new();
        while released.len() < lines.len()
            && let Some((_, (line, Some((ticket, id))))) = fronts.pop(by_start)
        {
            if self.may_run(ledger, ledger.app(id)) && self.stop_holding(ledger.app(id)) {
                self.count(ledger, ledger.app(id), 1);
                released.push(id);
            }
            if line.is_none() || top.is_some_and(|top| self.queues[top.index()].is_below_limit()) {
                fronts.push(next_in(self, line, ticket), by_start);
            }
        }
        released
    }

    fn open_leaves(&self, ledger: &Ledger, queue: QueueId, leaves: &mut Vec<Option<QueueId>>) {
        if self.queues[queue.index()].is_below_limit() {
            let children = &ledger.queue(queue).children;
            leaves.extend(self.queues[queue.index()].is_leaf.unwrap_or(children.is_empty()).then_some(Some(queue)));
            children.iter().for_each(|&child| self.open_leaves(ledger, child, leaves));
        }
    }

    fn may_run(&self, ledger: &Ledger, app: &App) -> bool {
        self.reached(ledger, app).is_none()
    }

    fn count(&mut self, ledger: &Ledger, app: &App, change: i64) {
        self.users[app.user.0 as usize].running += change;
        ledger.path_to_root(app.queue).for_each(|queue| self.queues[queue.index()].running += change);
    }

    /// Returns whether the application was held.
    fn stop_holding(&mut self, app: &App) -> bool {
        let Some(ticket) = self.tickets.remove(&app.attempt.app) else { return false };
        self.queues[app.queue.index()].held.remove(&ticket);
        self.users[app.user.0 as usize].held.remove(&ticket);
        true
    }
}
