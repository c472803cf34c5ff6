//! Takes on a new configuration while applications run: `reinitialize` of Hadoop's `CapacityScheduler` and its queues,
//! and `CapacitySchedulerConfigValidator`.
//!
//! The new tree is built beside the old, in a ledger of its own, so that a refusal changes no queue.

use yarnsim_model::{ConfError, Settings};

use super::app::HeadroomProvider;
use super::config::{CapacityConfig, CreationMethod, QueueConfig, QueueScope};
use super::mapping::Mappings;
use super::preemption::PreemptionPolicy;
use super::queue_tree::QueueTree;
use super::{CapacityScheduler, keys};
use crate::ledger::{Ledger, QueueId};

/// A configuration that has been read, with the queues that it gives.
struct NewQueues {
    config: CapacityConfig,
    tree: QueueTree,
    ledger: Ledger,
    mappings: Mappings,
    preemption: Option<PreemptionPolicy>,
}

impl NewQueues {
    fn read(settings: &Settings, running: &Ledger, old: &CapacityConfig) -> Result<NewQueues, ConfError> {
        let mut ledger = Ledger::new(settings, running.labels())?;
        let config = CapacityConfig::read(settings, &ledger)?.after(old);
        ledger.copy_totals(running);
        let tree = QueueTree::read(&config, &mut ledger)?;
        let (mappings, preemption) = (Mappings::read(settings, &tree, &ledger)?, PreemptionPolicy::read(settings)?);
        Ok(NewQueues { config, tree, ledger, mappings, preemption })
    }
}

impl CapacityScheduler {
    pub(super) fn reinitialize(&mut self, ledger: &mut Ledger, settings: &Settings) -> Result<(), String> {
        self.update_outdated_shares(ledger);
        let new = NewQueues::read(settings, ledger, &self.config).map_err(|error| error.to_string());
        let result = new.and_then(|mut new| {
            self.carry_over(ledger, &mut new)?;
            self.switch_to(ledger, new);
            Ok(())
        });
        // After a refusal Hadoop sets its queues up again from the old configuration.
        self.restart_leaves(ledger);
        if result.is_ok() {
            let user_limit = |user: &str| self.config.parallel_limit(user).unwrap_or(i32::MAX).into();
            for released in self.run_limits.reload(ledger, user_limit) {
                self.add_pending(ledger, released);
            }
        }
        result
    }

    /// Checks what becomes of each queue, and gives the new tree their states and the queues that were created.
    fn carry_over(&self, ledger: &Ledger, new: &mut NewQueues) -> Result<(), String> {
        let mut applications = vec![0; ledger.queues().len()];
        for (_, app) in ledger.apps().iter() {
            ledger.path_to_root(app.queue).for_each(|queue| applications[queue.index()] += 1);
        }
        for (id, old) in self.tree.iter().filter(|&(id, _)| ledger.has_queue(id)) {
            let (path, applications) = (&*ledger.queue(id).path, applications[id.index()]);
            match new.ledger.find_queue(path) {
                Some(twin) => check_change(path, &old.config, &new.tree[twin].config, applications)?,
                None if old.config.creation == CreationMethod::Configured => {
                    let state = new.config.settings().find::<String>(&keys::STATE.at(&[path])).ok().flatten();
                    let is_stopped =
                        old.config.is_stopped || state.is_some_and(|it| it.eq_ignore_ascii_case("STOPPED"));
                    check_idle(path, "be deleted", is_stopped, applications)?;
                }
                None => self.create_again(ledger, id, new, applications)?,
            }
        }
        self.carry_over_states(ledger, new)
    }

    /// A queue that an application created stays while its parent does, with the parent's new template.
    fn create_again(&self, ledger: &Ledger, id: QueueId, new: &mut NewQueues, applications: u32) -> Result<(), String> {
        let (old, place) = (&self.tree[id], ledger.queue(id));
        let parent_path = &*ledger.queue(place.parent.expect("the root is configured")).path;
        let Some(parent) = new.ledger.find_queue(parent_path).filter(|&parent| !new.tree[parent].is_leaf()) else {
            return check_idle(&place.path, "lose its parent", true, applications);
        };
        let NewQueues { config, tree, ledger: new_ledger, .. } = new;
        let depth = tree[parent].config.parent.map_or(0, |parent| parent.depth);
        let scope = match old.config.creation {
            CreationMethod::Managed => QueueScope::managed(config, parent_path, place.name()),
            _ => QueueScope::flexible(config, parent_path, place.name(), old.is_leaf(), depth),
        };
        let own = QueueConfig::read(&scope, Some(&tree[parent].config), old.config.creation, old.is_leaf());
        let mut own = own.map_err(|error| error.to_string())?;
        if old.config.creation == CreationMethod::Managed {
            tree.update_shares(config, new_ledger, QueueId::ROOT);
            tree.apply_template(config, new_ledger, parent, &mut own)?;
        } else if !config.has_vectors {
            tree.set_default_weights(new_ledger, parent, &mut own)?;
        }
        tree.add(config, new_ledger, parent, place.name(), own);
        Ok(())
    }

    /// A queue that exists stops or starts only if the new configuration says so, or stops with its parent.
    fn carry_over_states(&self, ledger: &Ledger, new: &mut NewQueues) -> Result<(), String> {
        let mut stops_now = vec![false; new.ledger.queues().len()];
        for (id, place) in (0..).map(QueueId).zip(new.ledger.queues()) {
            let Some(old) = ledger.find_queue(&place.path).map(|old| &self.tree[old]) else { continue };
            let QueueConfig { is_stopped, names_state, .. } = new.tree[id].config;
            let stops_with_parent = place.parent.is_some_and(|parent| stops_now[parent.index()]);
            if old.is_leaf() != new.tree[id].is_leaf() {
                continue;
            }
            let starts = old.config.is_stopped && names_state && !is_stopped;
            if let Some(parent) = place.parent.filter(|&parent| starts && new.tree[parent].config.is_stopped) {
                return Err(format!("{} cannot run until {} does.", place.path, new.ledger.queue(parent).path));
            }
            stops_now[id.index()] = stops_with_parent || !old.config.is_stopped && names_state && is_stopped;
            new.tree[id].config.is_stopped = stops_now[id.index()] || old.config.is_stopped && !starts;
        }
        Ok(())
    }

    fn switch_to(&mut self, ledger: &mut Ledger, new: NewQueues) {
        self.tree.replace(ledger, new.tree, &new.ledger);
        (self.config, self.mappings) = (new.config, new.mappings);
        self.preemption = new.preemption.map(|policy| policy.after(self.preemption.take(), ledger));
        self.killable.known_queues = ledger.queues().len();
        for id in (0..ledger.queues().len() as u32).map(QueueId) {
            if id.index() == self.leaves.len() {
                self.init_queue(ledger, id);
            }
            let config = &self.tree[id].config;
            self.run_limits.set_queue_limit(id, config.parallel_limit.into());
            let weight = |user| config.user_weights.get(ledger.user_name(user)).copied().unwrap_or(1.0);
            self.leaves[id.index()].users.update_weights(weight);
        }
    }

    /// Every leaf gets a new ordering policy, and every queue its share.
    fn restart_leaves(&mut self, ledger: &mut Ledger) {
        for (id, app) in ledger.apps().iter() {
            let ordering = self.leaf_config(app.queue).ordering;
            let has_lost_source = !self.tree[self.apps[id].headroom_source().0].is_leaf();
            let attempt = &mut self.apps[id].attempt;
            self.leaves[app.queue.index()].rerank(ordering, app, attempt);
            if has_lost_source {
                attempt.headroom_provider = HeadroomProvider::None;
            }
        }
        self.stale_user_limits.clear();
        self.update_cluster_resource(ledger, QueueId::ROOT);
    }
}

/// For a queue that both configurations have.
fn check_change(path: &str, old: &QueueConfig, new: &QueueConfig, applications: u32) -> Result<(), String> {
    let is_managed = |config: &QueueConfig| config.parent.is_some_and(|parent| parent.is_managed);
    match (old.leaf, new.leaf) {
        (Some(_), None) => check_idle(path, "become a parent", old.is_stopped || new.is_stopped, applications),
        (Some(_), Some(_)) if !old.largest_container.fits_in(new.largest_container) => Err(format!(
            "The maximum allocation of {path} cannot be decreased, from {} to {}.",
            old.largest_container, new.largest_container
        )),
        (None, _) if is_managed(old) != is_managed(new) => {
            Err(format!("The parent queue {path} cannot have auto-create-child-queue switched on or off."))
        }
        _ => Ok(()),
    }
}

/// Hadoop lets one refresh stop a queue and drop it with its applications, which then never get another container.
/// That is refused here.
fn check_idle(path: &str, change: &str, is_stopped: bool, applications: u32) -> Result<(), String> {
    match (is_stopped, applications) {
        (true, 0) => Ok(()),
        (true, _) => Err(format!("Queue {path} cannot {change} while it drains; it has {applications} applications.")),
        (false, _) => Err(format!("Queue {path} cannot {change} until its state is STOPPED.")),
    }
}
