//! The limits on what application masters may hold, and the applications that wait for them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, AppMap, Partition, Resource};

use super::LeafContext;
use super::leaf::{Application, Leaf};
use super::order::AppRank;
use super::users::Slot;
use crate::ledger::App;

/// What an attempt's master is charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Master {
    pub size: Resource,
    pub partition: Partition,
}

type Turn = (Reverse<i32>, AppId);

/// The applications that wait for activation. Those of one user with equal masters stand in one line: if the first
/// cannot be activated neither can the rest, so only the fronts are ever looked at.
#[derive(Default)]
pub(super) struct Waiting {
    lines: FxHashMap<(Slot, Master), BTreeSet<Turn>>,
    fronts: BTreeMap<Turn, (Slot, Master)>,
    /// How many lines have each master.
    masters: FxHashMap<Master, u32>,
    /// The ranks of those that Hadoop leaves in line after their end.
    ghosts: FxHashMap<AppId, AppRank>,
}

impl Waiting {
    pub fn add(&mut self, app: &App, user: Slot, master: Master) {
        self.change_line(user, master, |line| line.insert(turn(app)));
    }

    pub fn remove(&mut self, turn: Turn, user: Slot, master: Master) {
        self.change_line(user, master, |line| line.remove(&turn));
    }

    /// Keeps the place of an attempt that has ended, if it is in line.
    pub fn haunt(&mut self, app: &App, user: Slot, master: Master, rank: AppRank) {
        let is_in_line = self.lines.get(&(user, master)).is_some_and(|line| line.contains(&turn(app)));
        self.ghosts.extend(is_in_line.then_some((rank.app, rank)));
    }

    fn change_line(&mut self, user: Slot, master: Master, change: impl FnOnce(&mut BTreeSet<Turn>) -> bool) {
        let line = self.lines.entry((user, master)).or_default();
        let lines = self.masters.entry(master).or_default();
        if let Some(front) = line.first() {
            self.fronts.remove(front);
            *lines -= 1;
        }
        change(line);
        if let Some(&front) = line.first() {
            self.fronts.insert(front, (user, master));
            *lines += 1;
        }
        if *lines == 0 {
            self.masters.remove(&master);
        }
    }
}

pub(super) fn turn(app: &App) -> Turn {
    (Reverse(app.priority), app.attempt.app)
}

impl Leaf {
    /// Activates, in order of priority and age, each waiting application whose master fits under the limits.
    pub fn activate(&mut self, terms: &LeafContext, apps: &AppMap<Application>, activated: &mut Vec<AppId>) {
        // Hadoop works out a user's limit once per pass, and applies it to every other user too.
        let mut user_limits: Vec<(Partition, Resource)> = Vec::new();
        let mut after = Bound::Unbounded;
        while let Some((&turn, &(slot, master))) = self.waiting.fronts.range((after, Bound::Unbounded)).next() {
            after = Bound::Excluded(turn);
            if !self.queue_takes(terms, master) {
                if self.waiting.masters.keys().any(|&master| self.queue_takes(terms, master)) {
                    continue;
                }
                break;
            }
            let (partition, index) = (master.partition, master.partition.index());
            let user_limit = user_limits.iter().find(|&&(known, _)| known == partition).map(|&(_, limit)| limit);
            let user_limit = user_limit.unwrap_or_else(|| {
                user_limits.push((partition, self.user_master_limit(terms, slot, partition)));
                user_limits[user_limits.len() - 1].1
            });
            let of_user = self.users.enrol(slot).holdings[index].masters + master.size;
            if terms.config.calculator.fits(of_user, user_limit) || self.lacks_a_master(terms, partition) {
                self.waiting.remove(turn, slot, master);
                self.masters[index] += master.size;
                self.users.enrol(slot).holdings[index].masters = of_user;
                self.users.count(slot, -1, 1);
                self.inactive -= 1;
                if let Some(rank) = self.waiting.ghosts.remove(&turn.1) {
                    self.active.insert(rank);
                    continue;
                }
                let attempt = &apps[turn.1].attempt;
                self.active.insert(attempt.rank);
                self.list(attempt);
                activated.push(turn.1);
            }
        }
    }

    /// One master is always let in, however low the limits.
    fn lacks_a_master(&self, terms: &LeafContext, partition: Partition) -> bool {
        self.active.is_empty() || !terms.cluster().is_positive(self.masters[partition.index()])
    }

    fn queue_takes(&self, terms: &LeafContext, Master { size, partition }: Master) -> bool {
        terms.config.calculator.fits(self.masters[partition.index()] + size, self.master_limit(terms, partition))
            || self.lacks_a_master(terms, partition)
    }

    /// `maximum-am-resource-percent` of [`Terms::master_base`].
    pub fn master_limit(&self, terms: &LeafContext, partition: Partition) -> Resource {
        let share = terms.queue.config.quota(partition).master_share;
        terms.config.calculator.multiply_and_round_up(terms.master_base(partition), share.into(), terms.config.minimum)
    }

    pub fn user_master_limit(&self, terms: &LeafContext, slot: Slot, partition: Partition) -> Resource {
        self.weighted_master_limit(terms, self.users[slot].weight, partition)
    }

    /// `maximum-am-resource-percent` of a user's part of the queue's guarantee, times `user-limit-factor`.
    pub fn weighted_master_limit(&self, terms: &LeafContext, weight: f32, partition: Partition) -> Resource {
        let part = (terms.rules.user_percent / 100.0).max(1.0 / self.users.competitors() as f32);
        let share = terms.queue.config.quota(partition).master_share;
        let share = terms.rules.user_factor.map_or(share, |factor| share * (part * weight).min(1.0) * factor);
        let guarantee = terms.queue.share(partition).guarantee;
        let limit = terms.config.calculator.multiply_and_round_up(guarantee, share.into(), terms.config.minimum);
        terms.cluster().min(limit, self.master_limit(terms, partition))
    }
}
