//! Chooses a new application's queue, and accepts or rejects it: Hadoop's `CapacityScheduler.addApplication` and
//! `AbstractLeafQueue.validateSubmitApplication`.

use yarnsim_model::{HadoopVersion, Partition, Submission};

use super::activation::AmResource;
use super::config::{CapacityConfig, CreationMethod, QueueConfig};
use super::users_manager::UserIndex;
use super::{CapacityScheduler, keys};
use crate::ledger::QueueId;
use crate::{Ledger, Placement, Scheduler};

impl CapacityScheduler {
    pub(super) fn choose_queue(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        if self.apps.len() as i64 >= self.config.applications.into() {
            let most = self.config.applications;
            return Err(format!("The cluster already has {most} applications ({}).", keys::APPLICATIONS.name));
        }
        self.config.parallel_limit(&submission.user).map_err(|error| error.to_string())?;
        let mapped = self.mappings.apply(&self.tree, ledger, submission)?;
        let name = mapped.as_deref().unwrap_or(&submission.queue);
        let found = self.tree.find(ledger, name);
        // Where a mapping agrees with the short name that was asked for, Hadoop looks that name up instead.
        let agrees = name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case(&submission.queue));
        let named = if agrees { self.tree.find(ledger, &submission.queue) } else { found };
        let validating_queue = named.filter(|&queue| self.tree[queue].is_leaf());
        let queue = match found {
            Some(queue) => self.check_acls(ledger, queue, submission).map(|()| queue).map_err(|why| sentence(&why))?,
            // The ResourceManager will refuse this master, for which no queue must be created.
            None if submission.master.as_ref().is_some_and(|ask| !ask.size.fits_in(ledger.maximum_allocation())) => {
                return Ok(Placement { validating_queue: None, ..Placement::new(QueueId::ROOT) });
            }
            None => self.create_for(ledger, name, mapped.is_some(), submission)?,
        };
        let (own, path) = (&self.tree[queue].config, &ledger.queue(queue).path);
        if own.leaf.is_none() {
            return Err(format!("Queue {path} is not a leaf queue."));
        }
        if own.creation == CreationMethod::Managed && mapped.is_none() {
            return Err(format!("Only a queue mapping can send an application to {path}."));
        }
        self.check_running(ledger, queue)?;
        let label = own.default_label.as_deref().unwrap_or_default();
        let default_partition = ledger.partition(label).or(submission.label.as_ref().map(|_| Partition::DEFAULT));
        let default_partition = default_partition.ok_or_else(|| format!("The cluster has no label {label}."))?;
        let priority =
            submission.priority.or_else(|| Some(self.leaf_config(validating_queue?).default_priority)).unwrap_or(0);
        Ok(Placement { queue, priority: priority.min(self.config.max_priority), default_partition, validating_queue })
    }

    pub(super) fn check_running(&self, ledger: &Ledger, leaf: QueueId) -> Result<(), String> {
        match ledger.path_to_root(leaf).find(|&queue| self.tree[queue].config.is_stopped) {
            Some(stopped) => Err(format!("Queue {} is STOPPED.", ledger.queue(stopped).path)),
            None => Ok(()),
        }
    }

    fn create_for(
        &mut self,
        ledger: &mut Ledger,
        name: &str,
        is_mapped: bool,
        submission: &Submission,
    ) -> Result<QueueId, String> {
        if self.tree.is_ambiguous(name) {
            return Err(format!("Several queues are called {name}; use a full path."));
        }
        if !is_mapped && self.config.version == HadoopVersion::V3_3 {
            return Err(format!("There is no queue {name}, and in Hadoop 3.3 only a queue mapping creates one."));
        }
        let path = name.rsplit_once('.').filter(|_| !name.split('.').any(|part| part.trim().is_empty()));
        let (parent, leaf) = path.ok_or_else(|| format!("There is no queue {name}."))?;
        let created = self.create_leaf(ledger, parent.trim(), leaf.trim(), submission);
        created.map_err(|why| format!("There is no queue {name}, and it cannot be created: {why}."))
    }

    pub(super) fn check_acls(&self, ledger: &Ledger, queue: QueueId, submission: &Submission) -> Result<(), String> {
        let Submission { user, groups, .. } = submission;
        // A template's ACLs count only for the submission that creates the queue.
        let admits = |own: &QueueConfig| own.creation == CreationMethod::Configured && own.admits(user, groups);
        if !self.config.checks_acls || ledger.path_to_root(queue).any(|queue| admits(&self.tree[queue].config)) {
            return Ok(());
        }
        Err(format!("user {user} may not submit to {} (acl_submit_applications)", ledger.queue(queue).path))
    }

    /// Checks the limits on how many applications a queue and a user in it may have. This also registers the user, as
    /// in Hadoop.
    pub(super) fn check_counts(
        &mut self,
        ledger: &mut Ledger,
        queue: QueueId,
        user: &str,
    ) -> Result<UserIndex, String> {
        let (most, most_per_user) = self.application_limits(ledger, queue);
        let user_id = ledger.user(user);
        self.mark_dirty(ledger, queue);
        let (own, leaf, path) = (&self.tree[queue].config, &mut self.leaves[queue.index()], &ledger.queue(queue).path);
        let is_limited = own.creation != CreationMethod::Managed || self.config.version == HadoopVersion::V3_3;
        if is_limited && leaf.applications() >= most {
            return Err(format!(
                "Queue {path} already has {} applications (maximum-applications).",
                leaf.applications()
            ));
        }
        let user_index = leaf.users.index_of(user_id, || own.user_weights.get(user).copied().unwrap_or(1.0));
        let count = leaf.users.register(user_index).applications();
        if is_limited && count >= most_per_user {
            return Err(format!(
                "Queue {path} already has {count} applications of user {user} (maximum-applications)."
            ));
        }
        Ok(user_index)
    }

    /// What the first attempt's master is charged. Hadoop settles that before it rounds the request for the last time
    /// and, in a queue that has just been created, before it applies the queue's label.
    pub(super) fn first_am_resource(&self, ledger: &Ledger, submission: &Submission, to: &Placement) -> AmResource {
        let CapacityConfig { calculator, minimum, .. } = self.config;
        let Some(ask) = &submission.master else { return AmResource { size: minimum, partition: Partition::DEFAULT } };
        let (maximum, fallback) = match to.validating_queue {
            None => (ledger.maximum_allocation(), Partition::DEFAULT),
            Some(queue) => (self.maximum_allocation(ledger, queue), to.default_partition),
        };
        let named = ask.label.as_ref().or(submission.label.as_ref()).and_then(|label| ledger.partition(label));
        AmResource {
            size: calculator.normalize(ask.size, minimum, maximum, minimum),
            partition: named.unwrap_or(fallback),
        }
    }

    /// The most applications that the queue may have, and the most that each of its users may.
    pub(super) fn application_limits(&self, ledger: &Ledger, queue: QueueId) -> (i32, i32) {
        let queue = &self.tree[queue];
        let leaf = queue.config.leaf.expect("applications go to leaves");
        let (in_cluster, per_queue) = (self.config.applications, self.config.applications_per_queue);
        let is_3_3 = self.config.version == HadoopVersion::V3_3;
        let base = per_queue.map_or(in_cluster, |per_queue| if is_3_3 { per_queue } else { per_queue.min(in_cluster) });
        let has_no_share = self.config.has_vectors && ledger.node_count() == 0;
        let is_flat = per_queue.is_some() && !queue.config.is_absolute || has_no_share;
        let most = leaf.applications.or(is_flat.then_some(base));
        let most = most.unwrap_or_else(|| {
            if is_3_3 {
                let fraction =
                    if queue.config.is_absolute { queue.shares[0].fraction } else { queue.config.quotas[0].of_all.0 };
                return (base as f32 * fraction) as i32;
            }
            let configured = queue.shares.iter().zip(&queue.config.quotas).filter(|(_, quota)| quota.is_configured);
            configured.map(|(share, _)| (base as f32 * share.fraction) as i32).fold(-1, i32::max)
        });
        let per_user =
            leaf.user_factor.map_or(most, |factor| (most as f32 * (leaf.user_percent / 100.0) * factor) as i32);
        (most, per_user.min(most))
    }
}

fn sentence(clause: &str) -> String {
    format!("{}{}.", clause[..1].to_uppercase(), &clause[1..])
}
