//! One queue's configured capacities: Hadoop's `QueueCapacities` and `QueueResourceQuotas`.

use yarnsim_model::{ConfError, HadoopVersion, Key, Resource};

use super::amounts::Amount;
use super::{CapacityConfig, QueueConfig, QueueScope, keys};

/// What a queue is given of the nodes with one label.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    /// If false, the queue may hold nothing there, and the other fields are zero.
    pub is_configured: bool,
    /// The guarantee as a fraction of its parent's.
    pub fraction: f32,
    pub weight: Option<f32>,
    /// The maximum as a fraction of its parent's.
    pub maximum_fraction: f32,
    /// Zero if not given as an absolute amount.
    pub guarantee: Resource,
    pub maximum: Resource,
    pub am_share: f32,
}

impl Quota {
    pub fn guarantee_key(label: &str) -> &'static Key {
        if label.is_empty() { &keys::CAPACITY } else { &keys::LABEL_CAPACITY }
    }

    pub fn maximum_key(label: &str) -> &'static Key {
        if label.is_empty() { &keys::MAXIMUM } else { &keys::LABEL_MAXIMUM }
    }

    /// Also says whether the guarantee is an absolute amount. The root's percentages are not even checked.
    pub fn read(scope: &QueueScope, label: &str) -> Result<(Quota, bool), ConfError> {
        let guarantee_name = scope.name_for(Quota::guarantee_key(label), label);
        let maximum_name = scope.name_for(Quota::maximum_key(label), label);
        let types = &scope.config.resource_types;
        let refuse = |name: &str, problem: &str| Err(scope.settings.error(name, problem));
        let amount =
            |name: &str, is_ignored: bool| match scope.settings.text(name)?.map(|text| Amount::parse(&text, types)) {
                Some(Ok(Amount::Percent(_)) | Err(_)) if is_ignored => Ok(None),
                amount => amount.transpose().map_err(|problem| scope.settings.error(name, problem)),
            };
        let fraction = if scope.is_root() { 1.0 } else { 0.0 };
        let mut quota = Quota { is_configured: true, fraction, maximum_fraction: 1.0, ..Quota::default() };
        let guarantee = amount(&guarantee_name, scope.is_root())?;
        match guarantee {
            Some(Amount::Weight(_) | Amount::Mixed) if scope.config.version == HadoopVersion::V3_3 => {
                return refuse(&guarantee_name, "Hadoop 3.3 takes only a percentage or an absolute amount");
            }
            None | Some(Amount::Mixed | Amount::Weight(-1.0)) => {}
            Some(Amount::Percent(percent @ 0.0..=100.0)) => quota.fraction = percent / 100.0,
            Some(Amount::Percent(_)) => return refuse(&guarantee_name, "expected a percentage from 0 to 100"),
            Some(Amount::Weight(weight @ 0.0..=10000.0)) => quota.weight = Some(weight),
            Some(Amount::Weight(_)) => return refuse(&guarantee_name, "expected a weight from 0w to 10000w"),
            Some(Amount::Absolute(amount)) => quota.guarantee = amount,
        }
        match (amount(&maximum_name, scope.is_root() && !label.is_empty())?, label) {
            (None | Some(Amount::Mixed), _) | (Some(Amount::Percent(-1.0)), "") => {}
            (Some(Amount::Percent(percent)), "") | (Some(Amount::Percent(percent @ 0.0..=100.0)), _) => {
                quota.maximum_fraction = percent / 100.0;
            }
            (Some(Amount::Percent(_)), _) | (Some(Amount::Weight(_)), "") => {
                return refuse(&maximum_name, "expected a percentage from 0 to 100, or [memory=10240,vcores=12]");
            }
            (Some(Amount::Weight(_)), _) => {}
            (Some(Amount::Absolute(amount)), _) => quota.maximum = amount,
        }
        Ok((quota, matches!(guarantee, Some(Amount::Absolute(_)))))
    }
}

/// The quota for each label, and whether they are absolute.
pub fn quotas(
    scope: &QueueScope,
    parent_config: Option<&QueueConfig>,
    flexible_leaf: bool,
) -> Result<(Vec<Quota>, bool), ConfError> {
    let CapacityConfig { labels, calculator, .. } = scope.config;
    let am_share = if flexible_leaf {
        scope.find_in_template(&keys::QUEUE_MASTER_SHARE)?.unwrap_or(1.0)
    } else {
        scope.get_or(&keys::QUEUE_MASTER_SHARE, &keys::MASTER_SHARE)?
    };
    // The cluster is still empty when Hadoop checks, so an amount is larger only if it is smaller in nothing.
    let exceeds = |amount, most| most != Resource::ZERO && calculator.scale(Resource::ZERO).less(most, amount);
    let mut quotas = vec![Quota::default(); labels.len()];
    let mut is_queue_absolute = None;
    for (index, _) in scope.configured_labels().into_iter().enumerate().filter(|&(_, is_configured)| is_configured) {
        let label = &labels[index];
        let refuse = |key: &Key, problem: String| Err(scope.settings.error(&scope.name_for(key, label), problem));
        let guarantee_key = Quota::guarantee_key(label);
        let maximum_key = Quota::maximum_key(label);
        let (mut quota, is_absolute) = Quota::read(scope, label)?;
        let is_first_absolute = *is_queue_absolute.get_or_insert(is_absolute);
        if is_first_absolute != is_absolute && !scope.is_root() && !scope.config.has_vectors {
            return refuse(guarantee_key, "a queue's capacities must be absolute for every label or for none".into());
        }
        let ceiling = parent_config.map_or(Resource::ZERO, |parent_config| parent_config.quotas[index].maximum);
        if exceeds(quota.maximum, ceiling) {
            return refuse(maximum_key, format!("it exceeds the parent's maximum, {ceiling}"));
        }
        if quota.maximum == Resource::ZERO && quota.guarantee != Resource::ZERO {
            quota.maximum = ceiling;
        }
        if exceeds(quota.guarantee, quota.maximum) {
            return refuse(guarantee_key, format!("it exceeds the queue's maximum, {}", quota.maximum));
        }
        let own_share = scope.settings.find(&scope.name_for(&keys::LABEL_MASTER_SHARE, label))?;
        quotas[index] = Quota { am_share: own_share.unwrap_or(am_share), ..quota };
    }
    Ok((quotas, is_queue_absolute == Some(true)))
}
