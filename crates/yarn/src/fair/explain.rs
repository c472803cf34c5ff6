//! Puts the scheduler's checks and figures into words. Nothing here changes anything.

use yarnsim_model::{
    AllocationLimit, AppId, Cause, ConfError, Locality, Reason, Resource, ResourceLimit, SchedulerRequestKey,
    SchedulingPolicy,
};

use super::config::PerHeartbeat;
use super::limits::LimitExceeded;
use super::queue_manager::QueueKind;
use super::request_buckets::BucketMerge;
use super::{DEFAULT_MASTER_SHARE, FairScheduler, keys, unallocated};
use crate::ledger::{KeyRequests, Ledger, QueueId};
use crate::scheduler::{in_scarce_unit, largest_share, usage_percentages};
use crate::{Diagnostics, Facts, RunLimit, Scheduler, facts};

impl Diagnostics for FairScheduler {
    fn obstacle(&self, ledger: &Ledger, id: AppId, key: SchedulerRequestKey) -> Option<Reason> {
        let app = ledger.app(id);
        let set = app.asks.get(key)?;
        if !app.activated {
            return self.queues.run_limits.reached(ledger, app).map(|limit| self.running_limit(ledger, limit));
        }
        let master =
            self.queues.check_am_share(ledger, id, unallocated(ledger)).err().map(|by| self.am_limit(ledger, by));
        master
            .or_else(|| {
                self.queues.check_maximums(ledger, app.queue, set.size()).err().map(|by| self.maximum(ledger, by))
            })
            .or_else(|| self.update_delay(ledger, id))
            .or_else(|| self.locality_delay(ledger, id, set))
            .or_else(|| self.heartbeat_cap(ledger))
    }

    fn allocation_limit(&self, ledger: &Ledger, queue: QueueId) -> Option<AllocationLimit> {
        let declares =
            |&queue: &QueueId| self.queues.declaration(ledger, queue).is_some_and(|own| own.max_container.is_some());
        let path = &ledger.queue(ledger.path_to_root(queue).find(declares)?).path;
        let element = format!("maxContainerAllocation of queue {path}");
        let (name, size) =
            (format!("the largest container allowed in queue {path}"), self.queues[queue].config.max_container);
        Some(AllocationLimit::new(name, size, ledger.resource_types(), |_| element.clone()))
    }

    fn first_in_line(&self, ledger: &Ledger) -> Option<AppId> {
        self.first_under(ledger, QueueId::ROOT)
    }

    fn queue_facts(&self, ledger: &Ledger, id: QueueId) -> Facts {
        let (queue, cluster) = (&self.queues[id], ledger.cluster_total());
        let (am_used, am_limit) = match queue.kind {
            QueueKind::Leaf => (queue.am_usage, self.queues.max_am_resource(id, unallocated(ledger)).min_each(cluster)),
            QueueKind::NotCreated => return Vec::new(),
            _ => (Resource::ZERO, Resource::ZERO),
        };
        facts! {
            "type": (queue.kind == QueueKind::Leaf).then_some("fairSchedulerLeafQueueInfo"),
            "maxApps": queue.config.max_apps,
            "minResources": queue.config.min,
            "maxResources": queue.max.min_each(cluster),
            "usedResources": ledger.queue(id).total.allocated,
            "amUsedResources": am_used,
            "amMaxResources": am_limit,
            "demandResources": queue.demand,
            "steadyFairResources": self.queues.steady_share(id),
            "fairResources": self.queues.queue_share(id),
            "clusterResources": cluster,
            "reservedResources": ledger.queue(id).total.reserved,
            "maxContainerAllocation": self.maximum_allocation(ledger, id),
            "schedulingPolicy": match queue.config.policy {
                SchedulingPolicy::Fair => "fair",
                SchedulingPolicy::Drf => "DRF",
                SchedulingPolicy::Fifo => "FIFO",
            },
            "preemptable": queue.config.preemptable,
        }
    }

    fn app_facts(&self, ledger: &Ledger, app: AppId) -> Facts {
        usage_percentages(ledger, app, self.queues.queue_share(ledger.app(app).queue).memory_mb())
    }

    fn guaranteed_mb(&self, _: &Ledger, queue: QueueId) -> Option<i64> {
        Some(self.queues.steady_share(queue).memory_mb())
    }

    fn setting(&self, ledger: &Ledger, leaf: QueueId, cause: Cause) -> Option<(String, String)> {
        let (minimum, increment) = (ledger.minimum_allocation().memory_mb(), self.config.increment.memory_mb());
        let (key, value) = match cause {
            Cause::AmsHoldCluster => return Some(self.am_share_setting(ledger, leaf)),
            Cause::Preemption => (keys::WAIT_BEFORE_KILL, self.config.wait_before_kill.to_string()),
            Cause::Rounding if minimum > increment => (crate::keys::MINIMUM_MB, minimum.to_string()),
            Cause::Rounding => (keys::INCREMENT_MB, increment.to_string()),
            _ => return None,
        };
        Some((key.name.to_owned(), value))
    }

    fn largest_am_share(&self) -> Result<f32, ConfError> {
        let file = &self.queues.allocations;
        let own = file.queues.iter().filter_map(|queue| queue.settings.max_am_share);
        Ok(largest_share(own.chain([file.defaults.max_am_share.unwrap_or(DEFAULT_MASTER_SHARE)])))
    }

    fn audit(&self, ledger: &Ledger) -> Result<(), String> {
        self.audit_caches(ledger)
    }
}

impl FairScheduler {
    fn running_limit(&self, ledger: &Ledger, limit: RunLimit) -> Reason {
        let (kind, name, limit, is_own, default) = match limit {
            RunLimit::User(user, limit) => {
                let name = ledger.user_name(user);
                ("user", name, limit, self.queues.allocations.user_max_apps.contains_key(name), "userMaxAppsDefault")
            }
            RunLimit::Queue(queue, limit) => {
                let is_own = self.queues.declaration(ledger, queue).is_some_and(|own| own.max_running_apps.is_some());
                ("queue", &*ledger.queue(queue).path, limit, is_own, "queueMaxAppsDefault")
            }
        };
        let detail = format!("{kind} {name} had reached its limit of {limit} running applications");
        let element = if is_own { format!("maxRunningApps of {kind} {name}") } else { default.to_owned() };
        Reason::new(Cause::RunningAppLimit, detail).governed_by(element, limit)
    }

    fn am_limit(&self, ledger: &Ledger, excess: LimitExceeded) -> Reason {
        let path = &ledger.queue(excess.queue).path;
        let (element, share) = self.am_share_setting(ledger, excess.queue);
        Reason::new(Cause::AmLimit, describe_excess(ledger, path, " of AMs", excess)).governed_by(element, share)
    }

    fn am_share_setting(&self, ledger: &Ledger, leaf: QueueId) -> (String, String) {
        let element = match self.queues.declaration(ledger, leaf).and_then(|own| own.max_am_share) {
            Some(_) => format!("maxAMShare of queue {}", ledger.queue(leaf).path),
            None => "queueMaxAMShareDefault".to_owned(),
        };
        (element, self.queues[leaf].config.max_am_share.unwrap_or(-1.0).to_string())
    }

    fn maximum(&self, ledger: &Ledger, excess: LimitExceeded) -> Reason {
        let (path, queue) = (&ledger.queue(excess.queue).path, &self.queues[excess.queue]);
        let element = match (self.queues.declaration(ledger, excess.queue), queue.parent) {
            (Some(own), _) if own.max_resources.is_some() => format!("maxResources of queue {path}"),
            (None, Some(parent)) if self.queues[parent].config.child_limit.is_some() => {
                format!("maxChildResources of queue {}", ledger.queue(parent).path)
            }
            _ => "queueMaxResourcesDefault".to_owned(),
        };
        Reason::new(Cause::QueueMaximum, describe_excess(ledger, path, "", excess))
            .governed_by(element, format_limit(queue.config.limit))
    }

    /// New asks wait for the next update, which matters if updates are rarer than heartbeats.
    fn update_delay(&self, ledger: &Ledger, app: AppId) -> Option<Reason> {
        let interval = self.config.update_interval;
        (self.attempts[app].bucket.is_none() && interval > ledger.heartbeat_interval).then(|| {
            Reason::new(Cause::Heartbeats, "an ask counts only from the scheduler's next update")
                .governed_by(keys::UPDATE_INTERVAL.name, interval)
        })
    }

    fn locality_delay(&self, ledger: &Ledger, app: AppId, set: &KeyRequests) -> Option<Reason> {
        self.attempts[app].last_skip.filter(|&(key, at)| key == set.key && ledger.is_recent(at))?;
        let thresholds = self.config.locality.as_ref()?;
        let (wanted, key, threshold) = match self.attempts[app].delays.allowed_locality(set.key) {
            Locality::NodeLocal => ("one of its hosts", keys::NODE_THRESHOLD, thresholds.node),
            Locality::RackLocal => ("a node on one of its racks", keys::RACK_THRESHOLD, thresholds.rack),
            Locality::OffSwitch => return None,
        };
        let detail = format!("it passed up nodes with room to wait for {wanted}");
        Some(Reason::new(Cause::LocalityDelay, detail).governed_by(key.name, threshold as f32))
    }

    fn heartbeat_cap(&self, ledger: &Ledger) -> Option<Reason> {
        self.last_cap.filter(|&at| ledger.is_recent(at))?;
        let reason = |each: &str| Reason::new(Cause::HeartbeatCap, format!("a node's heartbeat was given {each}"));
        Some(match self.config.per_heartbeat {
            PerHeartbeat::One => reason("only one container").governed_by(keys::ASSIGN_MULTIPLE.name, false),
            PerHeartbeat::Containers(most) => {
                reason(&format!("at most {most} containers")).governed_by(keys::MAX_ASSIGN.name, most)
            }
            PerHeartbeat::HalfOfFreeSpace => {
                reason("containers for half of its free space").governed_by(keys::DYNAMIC_MAX_ASSIGN.name, true)
            }
        })
    }

    /// The first application under the queue that no limit holds back.
    fn first_under(&self, ledger: &Ledger, id: QueueId) -> Option<AppId> {
        let queue = &self.queues[id];
        if queue.kind != QueueKind::Leaf {
            return queue.ordered_children.iter().find_map(|child| self.first_under(ledger, child));
        }
        let mut merge = BucketMerge::default();
        merge.start(&queue.buckets, |bucket| {
            self.queues.am_share_admits(id, bucket.key, unallocated(ledger))
                && self.queues.check_maximums(ledger, id, bucket.key.smallest).is_ok()
        });
        merge.next(&queue.buckets).map(|(entry, _)| entry.app)
    }
}

fn describe_excess(
    ledger: &Ledger,
    path: &str,
    of_what: &str,
    LimitExceeded { limit, used, ask, .. }: LimitExceeded,
) -> String {
    let (unit, [limit, used, ask]) = in_scarce_unit(ledger, used + ask, limit, [limit, used, ask]);
    format!("queue {path} allowed {limit} {unit}{of_what}, {used} were in use, and it needed {ask} more")
}

/// As the allocation file could have it.
fn format_limit(limit: ResourceLimit) -> String {
    match limit {
        ResourceLimit::Absolute(size) if size.memory_mb() == i64::MAX => format!("vcores={}", size.vcores()),
        ResourceLimit::Absolute(size) if size.vcores() < 0 => format!("memory-mb={}", size.memory_mb()),
        ResourceLimit::Absolute(size) => format!("{} mb, {} vcores", size.memory_mb(), size.vcores()),
        ResourceLimit::Relative { memory, vcores, .. } => {
            format!("{}% memory, {}% cpu", (memory * 100.0) as f32, (vcores * 100.0) as f32)
        }
    }
}
