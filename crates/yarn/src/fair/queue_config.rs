//! One queue's settings from the allocation file, as Hadoop's `AllocationConfiguration` resolves them.

use yarnsim_model::{Acl, Millis, QueueSettings, Resource, ResourceLimit, SchedulingPolicy};

/// A queue's settings, with defaults and inheritance resolved.
pub(super) struct QueueConfig {
    pub policy: SchedulingPolicy,
    pub weight: f32,
    pub min: Resource,
    pub limit: ResourceLimit,
    pub child_limit: Option<ResourceLimit>,
    pub max_container: Resource,
    pub max_apps: i32,
    /// `None` if there is no limit.
    pub max_am_share: Option<f32>,
    pub min_share_timeout: Millis,
    pub fair_share_timeout: Millis,
    pub fair_share_threshold: f32,
    pub preemptable: bool,
    pub reservable: bool,
    /// Who may submit and who may administer; either suffices.
    pub acls: [Acl; 2],
}

impl Default for QueueConfig {
    fn default() -> QueueConfig {
        QueueConfig {
            policy: SchedulingPolicy::Fair,
            weight: 1.0,
            min: Resource::ZERO,
            limit: ResourceLimit::Absolute(ResourceLimit::UNLIMITED),
            child_limit: None,
            max_container: ResourceLimit::UNLIMITED,
            max_apps: i32::MAX,
            max_am_share: None,
            min_share_timeout: Millis::MAX,
            fair_share_timeout: Millis::MAX,
            fair_share_threshold: 0.5,
            preemptable: true,
            reservable: false,
            acls: [Acl::NOBODY; 2],
        }
    }
}

impl QueueConfig {
    /// `declared` is `None` for a queue that a submission creates, and `parent` for the root.
    pub fn new(
        declared: Option<&QueueSettings>,
        defaults: &QueueSettings,
        parent: Option<&QueueConfig>,
    ) -> QueueConfig {
        let (unset, built_in) = (QueueSettings::default(), QueueConfig::default());
        let own = declared.unwrap_or(&unset);
        let inherited = parent.unwrap_or(&built_in);
        let (root_defaults, default_acl) =
            if parent.is_none() { (defaults, Acl::EVERYBODY) } else { (&unset, Acl::NOBODY) };
        let limit = if declared.is_some() { own.max_resources } else { inherited.child_limit };
        let max_am_share = own.max_am_share.or(defaults.max_am_share).unwrap_or(super::DEFAULT_MASTER_SHARE);
        let threshold = own.fair_share_threshold.or(root_defaults.fair_share_threshold);
        QueueConfig {
            policy: own.policy.or(defaults.policy).unwrap_or(built_in.policy),
            weight: own.weight.unwrap_or(built_in.weight),
            min: own.min_resources,
            limit: limit.or(defaults.max_resources).unwrap_or(built_in.limit),
            child_limit: own.max_child_resources,
            max_container: own.max_container.unwrap_or(inherited.max_container),
            max_apps: own.max_running_apps.or(defaults.max_running_apps).unwrap_or(built_in.max_apps),
            max_am_share: Some(max_am_share).filter(|share| f64::from((share + 1.0).abs()) >= 0.0001),
            min_share_timeout: own
                .min_share_timeout
                .or(root_defaults.min_share_timeout)
                .unwrap_or(inherited.min_share_timeout),
            fair_share_timeout: own
                .fair_share_timeout
                .or(root_defaults.fair_share_timeout)
                .unwrap_or(inherited.fair_share_timeout),
            fair_share_threshold: threshold.unwrap_or(inherited.fair_share_threshold),
            preemptable: inherited.preemptable && !own.protected,
            reservable: own.reservable,
            acls: [&own.submitters, &own.administrators].map(|acl| acl.as_ref().unwrap_or(&default_acl).clone()),
        }
    }

    /// A maximum below the minimum is raised to it.
    pub fn max_on(&self, cluster: Resource) -> Resource {
        self.limit.of(cluster).max_each(self.min)
    }
}
