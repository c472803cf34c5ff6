//! Checks the capacities of one queue's children, as Hadoop's `AbstractParentQueue.setChildQueues` does.

use yarnsim_model::{ConfError, HadoopVersion, Resource};

use super::{QueueConfig, QueueScope, Quota, keys};

/// How a set of queues state their capacities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CapacityType {
    Percent,
    Weight,
    Absolute,
}

impl CapacityType {
    /// Judges by the labels that `parent` has settings for. Fails if the queues mix modes. As in Hadoop, an absolute
    /// capacity hides the percentages listed before it.
    pub fn of<'a>(
        queues: impl IntoIterator<Item = &'a QueueConfig>,
        parent: &QueueConfig,
    ) -> Result<CapacityType, CapacityType> {
        let mut percent = false;
        let mut weight = false;
        let mut absolute = false;
        let mut is_empty = true;
        for queue in queues {
            is_empty = false;
            for (quota, _) in queue.quotas.iter().zip(&parent.quotas).filter(|(_, above)| above.is_configured) {
                percent = (percent || quota.fraction > 0.0) && quota.guarantee == Resource::ZERO;
                weight |= quota.weight.is_some();
                absolute |= quota.guarantee != Resource::ZERO;
            }
        }
        let capacity_type = match (weight || is_empty, absolute) {
            (true, _) => CapacityType::Weight,
            (false, true) => CapacityType::Absolute,
            (false, false) => CapacityType::Percent,
        };
        if u8::from(percent) + u8::from(weight) + u8::from(absolute) > 1 {
            Err(capacity_type)
        } else {
            Ok(capacity_type)
        }
    }
}

/// `scope` is the parent's. An error blames the last child's capacity that is set, or else the parent's for the
/// label, or else the list of children.
pub fn check_children(
    scope: &QueueScope,
    parent: &QueueConfig,
    children: &[(&str, &QueueConfig)],
) -> Result<(), ConfError> {
    const PRECISION: f32 = 0.0005;
    let path = &scope.path;
    let configs = || children.iter().map(|&(_, child)| child);
    let refuse = |label: &str, problem: String| {
        let queues =
            (!label.is_empty()).then_some(path.as_str()).into_iter().chain(children.iter().map(|&(child, _)| child));
        let mut names = queues.map(|queue| Quota::guarantee_key(label).at(&[queue, label]));
        let set = names.rfind(|name| scope.settings.entry(name).is_some());
        Err(scope.settings.error(&set.unwrap_or_else(|| scope.name(&keys::CHILDREN)), problem))
    };
    let is_3_3 = scope.config.version == HadoopVersion::V3_3;
    let capacity_type = match CapacityType::of(configs(), parent) {
        _ if is_3_3 && !scope.is_root() && configs().any(|child| child.is_absolute != parent.is_absolute) => {
            return refuse("", format!("{path} and its children must all have absolute capacities, or none of them"));
        }
        _ if is_3_3 && configs().any(|child| child.is_absolute) => CapacityType::Absolute,
        Ok(capacity_type) => capacity_type,
        Err(_) => {
            let problem = format!("the children of {path} mix percentages, weights and absolute amounts; use one");
            return refuse("", problem);
        }
    };
    let own_type = match CapacityType::of([parent], parent) {
        Err(_) if !scope.is_root() => return refuse("", format!("{path} mixes modes of capacity among its labels")),
        Ok(capacity_type) | Err(capacity_type) => capacity_type,
    };
    if (capacity_type == CapacityType::Absolute) != (own_type == CapacityType::Absolute) && !scope.is_root() {
        return refuse("", format!("{path} and its children must all have absolute capacities, or none of them"));
    }
    let forbids_zero_sum = own_type == CapacityType::Percent && !scope.get::<bool>(&keys::ZERO_SUM)?;
    for (index, (label, own)) in scope.config.labels.iter().zip(&parent.quotas).enumerate() {
        let quotas = || configs().map(|child| &child.quotas[index]);
        let place = if label.is_empty() { String::new() } else { format!(" for the label {label}") };
        if !own.is_configured {
            if configs().any(|child| child.is_absolute && child.quotas[index].is_configured) && !is_3_3 {
                return refuse(label, format!("{path} has no capacity{place} to share among its children"));
            }
            continue;
        }
        let promised: Resource = quotas().map(|quota| quota.guarantee).sum();
        let scale = scope.config.calculator.scale(Resource::ZERO);
        if own.guarantee != Resource::ZERO && scale.less(own.guarantee, promised) {
            return refuse(
                label,
                format!("the children of {path} have {promised}{place}, above its {}", own.guarantee),
            );
        }
        let sum: f32 = quotas().map(|quota| quota.fraction).sum();
        let (is_whole, is_zero) = ((1.0 - sum).abs() <= PRECISION, sum <= PRECISION);
        if capacity_type == CapacityType::Percent
            && !is_whole
            && (!is_zero || forbids_zero_sum && own.fraction > PRECISION)
        {
            let keys: Vec<String> =
                children.iter().map(|&(child, _)| Quota::guarantee_key(label).at(&[child, label])).collect();
            if !label.is_empty() && keys.iter().all(|key| scope.settings.entry(key).is_none()) {
                let remedy = format!("set {} to 100, or remove every key that names the label", keys[0]);
                return refuse(label, format!("no child of {path} has a capacity{place}; {remedy}"));
            }
            let percent = (sum * 1e4).round() / 100.0 + 0.0;
            return refuse(label, format!("the capacities under {path}{place} add up to {percent}; make that 100"));
        }
        if capacity_type == CapacityType::Percent && is_whole && forbids_zero_sum && own.fraction <= 0.0 {
            return refuse(label, format!("{path} has no capacity{place}, so its children can have none"));
        }
    }
    Ok(())
}
