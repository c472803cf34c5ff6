//! Hadoop's `IntraQueueCandidatesSelector`: chooses containers for applications of a higher priority, or for users
//! below their limit, in the same leaf.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, ConfError, Partition, Resource, Settings};

use super::candidates::{Candidate, Candidates};
use super::ideal_allocation::TempQueue;
use super::intra_queue_demand::{IntraQueueDemand, Rules, TempApp, TempUser};
use crate::calculator::multiply;
use crate::capacity::activation::activation_order;
use crate::capacity::config::AppOrdering;
use crate::capacity::{CapacityScheduler, LeafContext, keys};
use crate::ledger::{Ledger, QueueId};

#[derive(Clone, Copy)]
pub(super) struct IntraQueueConfig {
    threshold: f32,
    limit: f32,
    pub is_user_limit_first: bool,
    pub is_conservative: bool,
}

impl IntraQueueConfig {
    /// `None` if it is off.
    pub fn read(settings: &Settings) -> Result<Option<IntraQueueConfig>, ConfError> {
        let is_user_limit_first = match settings.get::<String>(&keys::INTRA_QUEUE_ORDER)?.to_lowercase().as_str() {
            "userlimit_first" => true,
            "priority_first" => false,
            _ => return Err(settings.error(keys::INTRA_QUEUE_ORDER.name, "expected userlimit_first or priority_first")),
        };
        let config = IntraQueueConfig {
            threshold: settings.get(&keys::INTRA_QUEUE_THRESHOLD)?,
            limit: settings.get(&keys::INTRA_QUEUE_LIMIT)?,
            is_user_limit_first,
            is_conservative: settings.get(&keys::INTRA_QUEUE_CONSERVATIVE)?,
        };
        Ok(settings.get::<bool>(&keys::INTRA_QUEUE)?.then_some(config))
    }
}

/// A leaf and a partition.
type Part = (QueueId, Partition);

impl CapacityScheduler {
    /// `underserved` are the leaves that want more, in order, with their figures. Returns false if Hadoop's round would
    /// fail here.
    pub(super) fn select_within_queues(
        &mut self,
        ledger: &Ledger,
        config: IntraQueueConfig,
        underserved: &[(Part, TempQueue)],
        candidates: &mut Candidates,
    ) -> bool {
        let mut apps = FxHashMap::<QueueId, Vec<AppId>>::default();
        for (id, app) in ledger.apps().iter().filter(|&(id, _)| !self.run_limits.is_held(id)) {
            apps.entry(app.queue).or_default().push(id);
        }
        let mut demands = FxHashMap::default();
        for &(part, temp_queue) in underserved {
            let apps = apps.get(&part.0).filter(|apps| apps.len() > 1);
            let demand = apps.and_then(|apps| self.demand(ledger, config, part, &temp_queue, apps, candidates));
            demands.extend(demand.map(|demand| (part, demand)));
        }
        let is_open =
            |leaf: QueueId| self.tree[leaf].config.is_preemptable && self.tree[leaf].config.is_preemptable_within;
        let mut parts =
            underserved.iter().map(|&(part, _)| part).filter(|part| is_open(part.0) && demands.contains_key(part));
        parts.all(|part| self.choose_within(ledger, config, part, &demands, candidates))
    }

    /// `None` if the leaf uses too little of its guarantee.
    fn demand(
        &mut self,
        ledger: &Ledger,
        config: IntraQueueConfig,
        (leaf, partition): Part,
        temp_queue: &TempQueue,
        apps: &[AppId],
        candidates: &Candidates,
    ) -> Option<IntraQueueDemand> {
        let (calculator, minimum, cluster) = (self.config.calculator, self.config.minimum, candidates.cluster);
        let scale = calculator.scale(ledger.partition_total(partition));
        if scale.divide(temp_queue.used, scale.max(self.tree[leaf].share(partition).guarantee, minimum))
            < config.threshold
        {
            return None;
        }
        let mut demand = self.figures(ledger, (leaf, partition), apps, candidates);
        let has_fair_ordering = self.leaf_config(leaf).ordering != AppOrdering::Fifo;
        let masters = demand.users.values().map(|user| user.masters).sum();
        let allowed = multiply(temp_queue.guarantee, config.limit);
        let allowed =
            if cluster.less(temp_queue.target, allowed) { allowed - temp_queue.target } else { Resource::ZERO };
        let one_of_each = ledger.resource_types().one_of_each();
        let rules = Rules { config, calculator, cluster, one_of_each, minimum, has_fair_ordering };
        demand.compute(rules, temp_queue.used - temp_queue.target - masters, cluster.min(allowed, candidates.budget));
        // Hadoop takes what is chosen already off every application, whichever it belongs to.
        for chosen in candidates.earlier().filter(|chosen| chosen.is_in(ledger, leaf, partition)) {
            for app in demand.apps.iter_mut().filter(|app| scale.less(chosen.size, app.shares.to_be_preempted)) {
                app.shares.to_be_preempted -= chosen.size;
            }
        }
        Some(demand)
    }

    /// The applications come as Hadoop lists them: the pending ones in their order, then the active.
    fn figures(
        &mut self,
        ledger: &Ledger,
        (leaf, partition): Part,
        apps: &[AppId],
        candidates: &Candidates,
    ) -> IntraQueueDemand {
        let mut apps = Vec::from_iter(apps.iter().map(|&id| (ledger.app(id), &self.apps[id])));
        apps.sort_by_key(|(app, application)| {
            (app.activated.then_some(application.attempt.rank), activation_order(app))
        });
        let mut chosen = FxHashMap::<AppId, Resource>::default();
        for candidate in candidates.earlier().filter(|candidate| candidate.asked_partition == partition) {
            *chosen.entry(candidate.id.app()).or_default() += candidate.size;
        }
        let context = LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, leaf);
        let (users, mut demand) = (&mut self.leaves[leaf.index()].users, IntraQueueDemand::default());
        for (app, application) in apps {
            let (id, am_resource) = (app.attempt.app, application.attempt.am_resource);
            let master = if am_resource.partition == partition { am_resource.size } else { Resource::ZERO };
            let user = demand.users.entry(application.user).or_insert_with(|| {
                let used = users.register(application.user).usage[partition.index()].used;
                let limit = users.read_limit_among_all(&context, partition);
                TempUser { used, limit: users.weighted(&context, application.user, limit), ..TempUser::default() }
            });
            if app.activated {
                (user.masters, user.used, user.limit) =
                    (user.masters + master, user.used - master, user.limit - master);
            }
            let usage = ledger.count_usage(app)[partition.index()];
            demand.apps.push(TempApp {
                id,
                user: application.user,
                priority: app.priority,
                rank: application.attempt.rank,
                used: usage.allocated,
                master: if app.awaits_master { Resource::ZERO } else { master },
                pending: usage.pending,
                chosen: chosen.get(&id).copied().unwrap_or_default(),
                shares: Default::default(),
            });
        }
        demand
    }

    /// The least deserving application loses its newest containers first. Masters are spared.
    fn choose_within(
        &self,
        ledger: &Ledger,
        config: IntraQueueConfig,
        (leaf, partition): Part,
        demands: &FxHashMap<Part, IntraQueueDemand>,
        candidates: &mut Candidates,
    ) -> bool {
        let demand = &demands[&(leaf, partition)];
        let total = demand.apps.iter().map(|app| app.shares.to_be_preempted).sum();
        candidates.to_obtain = ledger.partitions().map(|other| (other == partition).then_some(total)).collect();
        let mut held =
            FxHashMap::from_iter(demand.users.iter().map(|(&index, user)| (index, user.used + user.masters)));
        for app in demand.apps.iter().filter(|app| app.shares.to_be_preempted != Resource::ZERO) {
            let held = held.entry(app.user).or_default();
            for container in Candidate::containers(ledger, app.id) {
                if candidates.has_enough() || container.is_master || candidates.contains(container.id) {
                    continue;
                }
                if self.killable.contains(ledger, container.node, container.id) {
                    continue;
                }
                // Hadoop looks the queue up by its short name.
                if self.tree.is_ambiguous(ledger.queue(leaf).name()) {
                    return false;
                }
                let user = demands.get(&(leaf, ledger.node(container.node).partition)).map(|it| &it.users[&app.user]);
                let stays_over_limit =
                    |user: &TempUser| candidates.cluster.less(user.limit + user.masters, *held - container.size);
                if config.is_user_limit_first && !user.is_none_or(stays_over_limit) {
                    break;
                }
                if candidates.choose(ledger, &container) {
                    *held -= container.size;
                }
            }
        }
        true
    }
}
