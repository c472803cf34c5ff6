//! What an operator would do with the key that a cause names.

use yarnsim_model::{Cause, Reason};

use super::crowded::{CAPACITY, Crowded, LABEL, TREE};

/// Panics on a key that it does not know, so that no new one goes untried.
pub fn relax(crowded: &Crowded, reason: &Reason) -> Crowded {
    let mut relaxed = crowded.clone();
    let key = reason.key.as_str();
    let times = |factor: f64| (reason.value.parse::<f64>().unwrap() * factor).to_string();
    let value = match key.split(' ').next().unwrap().rsplit('.').next().unwrap() {
        "capacity" => return give_capacity(relaxed, reason),
        _ if reason.cause == Cause::AmsHoldCluster => (reason.value.parse::<f64>().unwrap().abs() / 2.0).to_string(),
        "maximum-am-resource-percent" => "1".into(),
        "maxAMShare" | "queueMaxAMShareDefault" => "-1".into(),
        "user-limit-factor" | "max_wait_before_kill" | "waitTimeBeforeKill" => times(100.0),
        "max-parallel-apps" | "maxRunningApps" | "userMaxAppsDefault" => "1000".into(),
        "minimum-user-limit-percent" | "maximum-capacity" => "100".into(),
        "maximum-container-assignments" | "maximum-offswitch-assignments" => "100".into(),
        "maxResources" => "100% memory, 100% cpu".into(),
        "completedmaps" if reason.cause == Cause::Preemption => "1".into(),
        "weight" => "1".into(),
        "ordering-policy" => "fair".into(),
        "default-node-label-expression" => LABEL.into(),
        "memory-mb" | "cpu-vcores" => times(4.0),
        "minimum-allocation-mb" | "increment-allocation-mb" => "128".into(),
        "expiry-interval-ms" => times(0.25),
        "node-locality-delay" | "rack-locality-additional-delay" | "node" | "rack" | "limit" | "completedmaps" => {
            "0".into()
        }
        _ => match reason.value.as_str() {
            "true" => "false".into(),
            "false" => "true".into(),
            _ => panic!("seed {}: no remedy is known for {reason}", crowded.seed),
        },
    };
    let is_hadoop_key = key.starts_with("yarn") || key.starts_with("mapreduce");
    (if is_hadoop_key { &mut relaxed.settings } else { &mut relaxed.elements }).insert(key.to_owned(), value);
    relaxed
}

/// Siblings' capacities must add up to 100, and a parent with a capacity must pass it on.
fn give_capacity(mut crowded: Crowded, reason: &Reason) -> Crowded {
    let suffix = reason.key.find(".accessible-node-labels").map_or(".capacity", |start| &reason.key[start..]);
    for (parent, children) in TREE {
        let named = children.iter().position(|queue| reason.detail.contains(queue));
        if named.is_some() || crowded.settings.contains_key(&format!("{CAPACITY}{parent}{suffix}")) {
            for (index, child) in children.iter().enumerate() {
                crowded.set(format!("{CAPACITY}{child}{suffix}"), if index == named.unwrap_or(0) { 90 } else { 10 });
            }
        }
    }
    crowded
}
