//! One queue's capacities.

use yarnsim_model::{ConfError, Key, Resource};

use super::amounts::Amount;
use super::{Config, QueueConfig, Scope, keys};

/// What a queue is given of the nodes with one label.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    /// Otherwise it may hold nothing there, and the rest is zero.
    pub is_configured: bool,
    /// Of its parent's guarantee.
    pub fraction: f32,
    pub weight: Option<f32>,
    /// Of its parent's maximum.
    pub maximum_fraction: f32,
    /// Zero if not given as an absolute amount.
    pub guarantee: Resource,
    pub maximum: Resource,
    pub master_share: f32,
}

impl Quota {
    /// The keys of the guarantee and the maximum.
    pub fn keys(label: &str) -> [&'static Key; 2] {
        if label.is_empty() { [&keys::CAPACITY, &keys::MAXIMUM] } else { [&keys::LABEL_CAPACITY, &keys::LABEL_MAXIMUM] }
    }

    /// Also says whether the guarantee is an absolute amount. The root's percentages are not even checked.
    pub fn read(scope: &Scope, label: &str) -> Result<(Quota, bool), ConfError> {
        let [guarantee_name, maximum_name] = Quota::keys(label).map(|key| scope.name_for(key, label));
        let refuse = |name: &str, problem: &str| Err(scope.settings.error(name, problem));
        let amount = |name: &str, is_ignored: bool| match scope.settings.text(name)?.as_deref().map(Amount::parse) {
            Some(Ok(Amount::Percent(_)) | Err(_)) if is_ignored => Ok(None),
            amount => amount.transpose().map_err(|problem| scope.settings.error(name, problem)),
        };
        let fraction = if scope.is_root() { 1.0 } else { 0.0 };
        let mut quota = Quota { is_configured: true, fraction, maximum_fraction: 1.0, ..Quota::default() };
        let guarantee = amount(&guarantee_name, scope.is_root())?;
        match guarantee {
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
    scope: &Scope,
    above: Option<&QueueConfig>,
    flexible_leaf: bool,
) -> Result<(Vec<Quota>, bool), ConfError> {
    let Config { labels, calculator, .. } = scope.config;
    let master_share = if flexible_leaf {
        scope.find_in_template(&keys::QUEUE_MASTER_SHARE)?.unwrap_or(1.0)
    } else {
        scope.get_or(&keys::QUEUE_MASTER_SHARE, &keys::MASTER_SHARE)?
    };
    // The cluster is still empty when Hadoop checks, so an amount is larger only if it is smaller in nothing.
    let exceeds = |amount, most| most != Resource::ZERO && calculator.scale(Resource::ZERO).less(most, amount);
    let mut quotas = vec![Quota::default(); labels.len()];
    let mut kind = None;
    for (index, _) in scope.configured_labels().into_iter().enumerate().filter(|&(_, is_configured)| is_configured) {
        let label = &labels[index];
        let refuse = |key: &Key, problem: String| Err(scope.settings.error(&scope.name_for(key, label), problem));
        let [guarantee_key, maximum_key] = Quota::keys(label);
        let (mut quota, is_absolute) = Quota::read(scope, label)?;
        if *kind.get_or_insert(is_absolute) != is_absolute && !scope.is_root() {
            return refuse(guarantee_key, "a queue's capacities must be absolute for every label or for none".into());
        }
        let ceiling = above.map_or(Resource::ZERO, |above| above.quotas[index].maximum);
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
        quotas[index] = Quota { master_share: own_share.unwrap_or(master_share), ..quota };
    }
    Ok((quotas, kind == Some(true)))
}
