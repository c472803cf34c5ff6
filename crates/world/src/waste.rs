//! Says how much work a job lost, and to what.

use std::sync::Arc;

use yarnsim_model::{Application, Cause, Device, JobRecord, Reason, Wait, in_seconds};

/// Adds each loss to the wait with the same cause, or as a finding if there is no such wait.
pub fn explain(waits: &mut Vec<Wait>, job_record: &JobRecord, application: &dyn Application) {
    let usage = &job_record.usage;
    let losses = [
        (Cause::Preemption, usage.preempted_ms, "to the scheduler's preemption"),
        (Cause::NodeLoss, usage.lost_ms, "with nodes that went down"),
        (Cause::Retries, usage.master_failure_ms, "with masters that failed"),
    ];
    for (cause, ms, how) in losses.into_iter().filter(|&(_, ms, _)| ms > 0) {
        add(waits, Reason::new(cause, format!("{} of work was lost {how}", in_seconds(ms))));
    }
    for (device, ms) in Device::ALL.into_iter().zip(job_record.slowed_ms).filter(|&(_, ms)| ms > 0) {
        let shared = ["their nodes' cores", "their nodes' disks", "their nodes' links", "their racks' uplinks"];
        let detail = format!("its tasks took {} longer in all, sharing {}", in_seconds(ms), shared[device as usize]);
        add(waits, Reason::new(device.cause(), detail).governed_by(device.key().name, ""));
    }
    for reason in application.losses(job_record) {
        add(waits, reason);
    }
}

/// A key that `reason` names replaces any that was there.
fn add(waits: &mut Vec<Wait>, reason: Reason) {
    let Some(wait) = waits.iter_mut().find(|wait| wait.reason.cause == reason.cause) else {
        return waits.push(Wait::finding(reason));
    };
    let existing = Arc::make_mut(&mut wait.reason);
    existing.detail =
        if existing.detail.is_empty() { reason.detail } else { format!("{}; {}", existing.detail, reason.detail) };
    if !reason.key.is_empty() {
        existing.key = reason.key;
        existing.value = reason.value;
    }
}
