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
    /// For each application that is held back, its place in its queue's line and in its user's.
    tickets: FxHashMap<AppId, [u64; 2]>,
    next_ticket: u64,
}

/// Whose limit, and how many applications it allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunLimit {
    User(UserId, i64),
    Queue(QueueId, i64),
}

/// Where held applications wait.
#[derive(Clone, Copy)]
enum Line {
    Leaf(QueueId),
    User(UserId),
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
            self.count(ledger, app.user, app.queue, 1);
        } else {
            self.next_ticket += 1;
            self.tickets.insert(id, [self.next_ticket; 2]);
            self.queues[app.queue.index()].held.insert(self.next_ticket, id);
            self.users[app.user.0 as usize].held.insert(self.next_ticket, id);
        }
        runs
    }

    /// The first limit that leaves no place for an application that has entered.
    pub fn reached(&self, ledger: &Ledger, app: &App) -> Option<RunLimit> {
        self.reached_in(ledger, app.user, app.queue)
    }

    /// The same for an application of this user in this leaf.
    pub(crate) fn reached_in(&self, ledger: &Ledger, user: UserId, leaf: QueueId) -> Option<RunLimit> {
        let of_user = Some(&self.users[user.0 as usize]).filter(|count| !count.is_below_limit());
        of_user.map(|count| RunLimit::User(user, count.limit)).or_else(|| {
            let queue = ledger.path_to_root(leaf).find(|queue| !self.queues[queue.index()].is_below_limit())?;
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
        self.count(ledger, app.user, app.queue, -1);
        self.release_after(ledger, app.user, app.queue)
    }

    /// An attempt has moved here from another leaf. If it is held, it joins the end of its new leaf's line. Otherwise
    /// the two leaves are counted anew, and their parents only `with_parents`.
    pub(crate) fn moved(&mut self, ledger: &Ledger, id: AppId, from: QueueId, with_parents: bool) {
        let app = ledger.app(id);
        if let Some([ticket, _]) = self.tickets.get_mut(&id) {
            self.queues[from.index()].held.remove(ticket);
            self.next_ticket += 1;
            *ticket = self.next_ticket;
            self.queues[app.queue.index()].held.insert(self.next_ticket, id);
        } else if with_parents {
            self.count(ledger, app.user, from, -1);
            self.count(ledger, app.user, app.queue, 1);
        } else {
            self.queues[from.index()].running -= 1;
            self.queues[app.queue.index()].running += 1;
        }
    }

    /// Lets a held attempt run if every limit has a place for it. Returns whether it did.
    pub(crate) fn try_release(&mut self, ledger: &Ledger, id: AppId) -> bool {
        let app = ledger.app(id);
        let is_released = self.may_run(ledger, app) && self.stop_holding(app);
        if is_released {
            self.count(ledger, app.user, app.queue, 1);
        }
        is_released
    }

    /// The queues' limits have been set anew, and `user_limit` gives the users'. Returns those that may now run.
    pub(crate) fn reload(&mut self, ledger: &Ledger, user_limit: impl Fn(&str) -> i64) -> Vec<AppId> {
        AppCount::at(&mut self.queues, ledger.queues().len() - 1);
        for (user, count) in (0..).map(UserId).zip(&mut self.users) {
            count.limit = user_limit(ledger.user_name(user));
        }
        let mut lines = Vec::new();
        self.open_leaves(ledger, QueueId::ROOT, &mut lines);
        self.release(ledger, &lines, QueueId::ROOT, usize::MAX)
    }

    /// Returns those that may run now that the user has one application fewer in the leaf.
    pub(crate) fn release_after(&mut self, ledger: &Ledger, user: UserId, leaf: QueueId) -> Vec<AppId> {
        if self.tickets.is_empty() {
            return Vec::new();
        }
        AppCount::at(&mut self.queues, ledger.queues().len() - 1);
        let top = ledger.path_to_root(leaf).filter(|queue| self.queues[queue.index()].has_one_place()).last();
        let mut lines = Vec::new();
        if let Some(top) = top {
            self.open_leaves(ledger, top, &mut lines);
        }
        if self.users[user.0 as usize].has_one_place() {
            lines.push(Line::User(user));
        }
        self.release(ledger, &lines, top.unwrap_or(leaf), lines.len())
    }

    /// Goes through the lines in order of start time, until `most` are released. The leaves are all under `top`.
    fn release(&mut self, ledger: &Ledger, lines: &[Line], top: QueueId, most: usize) -> Vec<AppId> {
        let next_in = |limits: &RunLimits, line: Line, after: u64| {
            let count = match line {
                Line::Leaf(leaf) => &limits.queues[leaf.index()],
                Line::User(user) => &limits.users[user.0 as usize],
            };
            let next = count.held.range(after + 1..).next().map(|(&ticket, &id)| (ticket, id));
            (next.map_or(Time::NEVER, |(_, id)| ledger.app(id).started), (line, next))
        };
        let (mut fronts, by_start) = (Heap::default(), |a: &(Time, _), b: &(Time, _)| a.0.cmp(&b.0));
        for &line in lines {
            fronts.push(next_in(self, line, 0), by_start);
        }
        let mut released = Vec::new();
        while released.len() < most
            && let Some((_, (line, Some((ticket, id))))) = fronts.pop(by_start)
        {
            if self.try_release(ledger, id) {
                released.push(id);
            }
            if matches!(line, Line::User(_)) || self.queues[top.index()].is_below_limit() {
                fronts.push(next_in(self, line, ticket), by_start);
            }
        }
        released
    }

    fn open_leaves(&self, ledger: &Ledger, queue: QueueId, leaves: &mut Vec<Line>) {
        if self.queues[queue.index()].is_below_limit() {
            let children = &ledger.queue(queue).children;
            leaves
                .extend(self.queues[queue.index()].is_leaf.unwrap_or(children.is_empty()).then_some(Line::Leaf(queue)));
            children.iter().for_each(|&child| self.open_leaves(ledger, child, leaves));
        }
    }

    fn may_run(&self, ledger: &Ledger, app: &App) -> bool {
        self.reached(ledger, app).is_none()
    }

    fn count(&mut self, ledger: &Ledger, user: UserId, leaf: QueueId, change: i64) {
        self.users[user.0 as usize].running += change;
        ledger.path_to_root(leaf).for_each(|queue| self.queues[queue.index()].running += change);
    }

    /// Returns whether the application was held.
    fn stop_holding(&mut self, app: &App) -> bool {
        let Some([in_queue, of_user]) = self.tickets.remove(&app.attempt.app) else { return false };
        self.queues[app.queue.index()].held.remove(&in_queue);
        self.users[app.user.0 as usize].held.remove(&of_user);
        true
    }
}
