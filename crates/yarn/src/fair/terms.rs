//! What a queue is entitled to.

use yarnsim_model::{Acl, Millis, QueueSettings, Resource, ResourceLimit, SchedulingPolicy};

/// A queue's settings, with defaults and inheritance resolved.
pub(super) struct Terms {
    pub policy: SchedulingPolicy,
    pub weight: f32,
    pub min: Resource,
    pub limit: ResourceLimit,
    pub child_limit: Option<ResourceLimit>,
    pub max_container: Resource,
    pub max_apps: i32,
    /// Left out if masters may take everything.
    pub master_share: Option<f32>,
    pub min_share_timeout: Millis,
    pub fair_share_timeout: Millis,
    pub fair_share_threshold: f32,
    pub preemptable: bool,
    pub reservable: bool,
    /// Who may submit and who may administer; either suffices.
    pub acls: [Acl; 2],
}

impl Default for Terms {
    fn default() -> Terms {
        Terms {
            policy: SchedulingPolicy::Fair,
            weight: 1.0,
            min: Resource::ZERO,
            limit: ResourceLimit::Absolute(ResourceLimit::UNLIMITED),
            child_limit: None,
            max_container: ResourceLimit::UNLIMITED,
            max_apps: i32::MAX,
            master_share: None,
            min_share_timeout: Millis::MAX,
            fair_share_timeout: Millis::MAX,
            fair_share_threshold: 0.5,
            preemptable: true,
            reservable: false,
            acls: [Acl::NOBODY; 2],
        }
    }
}

impl Terms {
    /// `declared` is left out for a queue that a submission creates, and `parent` for the root.
    pub fn new(declared: Option<&QueueSettings>, defaults: &QueueSettings, parent: Option<&Terms>) -> Terms {
        let (unset, built_in) = (QueueSettings::default(), Terms::default());
        let own = declared.unwrap_or(&unset);
        let above = parent.unwrap_or(&built_in);
        let (top, open) = if parent.is_none() { (defaults, Acl::EVERYBODY) } else { (&unset, Acl::NOBODY) };
        let limit = if declared.is_some() { own.max_resources } else { above.child_limit };
        let master_share = own.max_am_share.or(defaults.max_am_share).unwrap_or(super::DEFAULT_MASTER_SHARE);
        let threshold = own.fair_share_threshold.or(top.fair_share_threshold);
        Terms {
            policy: own.policy.or(defaults.policy).unwrap_or(built_in.policy),
            weight: own.weight.unwrap_or(built_in.weight),
            min: own.min_resources,
            limit: limit.or(defaults.max_resources).unwrap_or(built_in.limit),
            child_limit: own.max_child_resources,
            max_container: own.max_container.unwrap_or(above.max_container),
            max_apps: own.max_running_apps.or(defaults.max_running_apps).unwrap_or(built_in.max_apps),
            master_share: Some(master_share).filter(|share| f64::from((share + 1.0).abs()) >= 0.0001),
            min_share_timeout: own.min_share_timeout.or(top.min_share_timeout).unwrap_or(above.min_share_timeout),
            fair_share_timeout: own.fair_share_timeout.or(top.fair_share_timeout).unwrap_or(above.fair_share_timeout),
            fair_share_threshold: threshold.unwrap_or(above.fair_share_threshold),
            preemptable: above.preemptable && !own.protected,
            reservable: own.reservable,
            acls: [&own.submitters, &own.administrators].map(|acl| acl.as_ref().unwrap_or(&open).clone()),
        }
    }

    /// A maximum below the minimum is raised to it.
    pub fn max_on(&self, cluster: Resource) -> Resource {
        self.limit.of(cluster).max_each(self.min)
    }
}
