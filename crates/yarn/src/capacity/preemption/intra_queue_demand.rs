//! Hadoop's `FifoIntraQueuePreemptionPlugin`: what each application of a leaf should give up for the others in it.

use std::cmp::{Ordering, Reverse};

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, Resource};

use super::intra_queue_selector::IntraQueueConfig;
use crate::calculator::{Calculator, Scale, surplus};
use crate::capacity::ordering_policy::AppRank;
use crate::capacity::users_manager::UserIndex;
use crate::heap::Heap;

/// Hadoop's `TempAppPerPartition`: one application's figures for one round.
pub(super) struct TempApp {
    pub id: AppId,
    pub user: UserIndex,
    pub priority: i32,
    pub rank: AppRank,
    pub used: Resource,
    pub master: Resource,
    pub pending: Resource,
    /// What the round has already chosen of it.
    pub chosen: Resource,
    pub shares: AppShares,
}

#[derive(Default)]
pub(super) struct AppShares {
    /// What it should hold beside its master.
    ideal: Resource,
    /// What it still lacks of that.
    wanted: Resource,
    /// The most that it could give up, and what it should.
    spare: Resource,
    pub to_be_preempted: Resource,
}

/// Hadoop's `TempUserPerPartition`. Its amounts leave out the user's masters.
#[derive(Default)]
pub(super) struct TempUser {
    pub used: Resource,
    pub limit: Resource,
    pub masters: Resource,
    pub ideal: Resource,
    pub chosen: Resource,
    /// Whether all that they hold beyond their limit has been given to applications of equal priority.
    pub has_given_excess: bool,
}

/// One leaf's part of one partition.
#[derive(Default)]
pub(super) struct IntraQueueDemand {
    /// After [`IntraQueueDemand::compute`], the first to lose containers comes first.
    pub apps: Vec<TempApp>,
    pub users: FxHashMap<UserIndex, TempUser>,
}

/// What the division goes by.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub config: IntraQueueConfig,
    pub calculator: Calculator,
    pub cluster: Scale,
    pub one_of_each: Resource,
    pub minimum: Resource,
    pub has_fair_ordering: bool,
}

impl IntraQueueDemand {
    /// `reassignable` is what the applications share, and `most` the most that they may lose in this round.
    pub fn compute(&mut self, rules: Rules, reassignable: Resource, most: Resource) {
        self.sort(rules);
        self.assign_ideals(rules, reassignable);
        self.apps.reverse();
        self.find_spare(rules, most);
        let givers =
            Vec::from_iter((0..self.apps.len()).filter(|&it| rules.cluster.is_positive(self.apps[it].shares.spare)));
        for taker in (0..self.apps.len()).rev() {
            if rules.cluster.is_positive(self.apps[taker].shares.wanted) {
                givers.iter().for_each(|&giver| self.hand_over(rules, giver, taker));
            }
        }
    }

    /// The most deserving first: by priority, or under `fair` ordering by what each user holds.
    fn sort(&mut self, rules: Rules) {
        let by_users = rules.has_fair_ordering && rules.config.is_user_limit_first;
        let compare = |a: &TempApp, b: &TempApp| {
            let [of_a, of_b] = [a, b].map(|app| self.users[&app.user].used);
            match by_users {
                false => (Reverse(a.priority), a.id).cmp(&(Reverse(b.priority), b.id)),
                true if a.user == b.user => a.rank.cmp(&b.rank),
                true if of_a == of_b => a.id.cmp(&b.id),
                true if rules.cluster.less(of_a, of_b) => Ordering::Less,
                true => Ordering::Greater,
            }
        };
        let mut heap = Heap::default();
        std::mem::take(&mut self.apps).into_iter().for_each(|app| heap.push(app, compare));
        self.apps = std::iter::from_fn(|| heap.pop(compare)).collect();
    }

    /// Each in turn gets what it holds and asks for, within its user's limit, while the queue has any left.
    fn assign_ideals(&mut self, Rules { config, calculator, cluster, one_of_each, .. }: Rules, mut left: Resource) {
        for app in &mut self.apps {
            if !cluster.is_positive(left) || config.is_conservative && !calculator.fits(one_of_each, left) {
                app.chosen = Resource::ZERO;
                continue;
            }
            let user = self.users.get_mut(&app.user).expect("each application's user is listed");
            user.chosen += app.chosen;
            if cluster.less(user.ideal, user.limit) {
                let kept = app.used - app.master - app.chosen;
                let ideal = cluster.min(left, cluster.min(kept + app.pending, user.limit - user.ideal));
                app.shares.ideal = ideal;
                app.shares.wanted = if cluster.less(kept, ideal) { ideal - kept } else { Resource::ZERO };
                user.ideal += ideal;
                left = surplus(left, ideal);
            }
        }
    }

    fn find_spare(&mut self, Rules { config, cluster, minimum, .. }: Rules, mut most: Resource) {
        let margin = if config.is_user_limit_first { minimum } else { Resource::ZERO };
        for app in self.apps.iter_mut().filter(|app| cluster.is_positive(app.used)) {
            if cluster.is_positive(most) {
                let excess = surplus(app.used - app.shares.ideal, app.chosen + app.master + margin);
                app.shares.spare = cluster.min(excess, most);
                most = surplus(most, app.shares.spare);
            }
        }
    }

    /// A user's own applications give way only to a higher priority. Another user's give way if that user is over
    /// their limit, or under `priority_first`.
    fn hand_over(&mut self, Rules { config, cluster, .. }: Rules, giver: usize, taker: usize) {
        let (low, high) = (&self.apps[giver], &self.apps[taker]);
        let user = self.users.get_mut(&low.user).expect("each application's user is listed");
        let (is_other_user, is_over_limit) = (low.user != high.user, cluster.less(user.limit, user.used));
        let may_take =
            if is_other_user { is_over_limit || !config.is_user_limit_first } else { low.priority < high.priority };
        if !may_take
            || !cluster.less(low.shares.to_be_preempted, low.shares.spare)
            || high.shares.wanted == Resource::ZERO
        {
            return;
        }
        let mut available = low.shares.spare - low.shares.to_be_preempted;
        if is_other_user && is_over_limit && low.priority == high.priority {
            let excess = if user.has_given_excess { Resource::ZERO } else { user.used - user.chosen - user.limit };
            if cluster.less(excess, available) {
                (user.has_given_excess, available) = (true, excess);
            }
        }
        if cluster.is_positive(available) {
            let amount = cluster.min(high.shares.wanted, available);
            self.apps[taker].shares.wanted -= amount;
            self.apps[giver].shares.to_be_preempted += amount;
        }
    }
}
