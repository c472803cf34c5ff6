//! The arithmetic and the governing key behind the waits that a job causes itself.

use std::sync::Arc;

use yarnsim_model::{AllocationLimit, AppRecord, Cause, JobRecord, Reason, TaskUsage, Wait, in_seconds as seconds};

use crate::TaskKind::{Map, Reduce};
use crate::keys::*;
use crate::{Counter, JobPlan, causes};

impl JobPlan {
    /// Adds what the job knows to the ResourceManager's record of its waits.
    pub(crate) fn explain_waits(&self, app: &mut AppRecord, job_record: &JobRecord) {
        for wait in &mut app.waits {
            if let Some(reason) = self.reason(&wait.reason, job_record) {
                wait.reason = Arc::new(reason);
            }
        }
        let findings = job_record.findings.iter().cloned().chain(self.too_large(&app.allocation_limits));
        app.waits.extend(findings.chain(self.memory_exceeded()).map(Wait::finding));
    }

    fn memory_exceeded(&self) -> Option<Reason> {
        let replay = self.work.replay.as_ref().filter(|replay| !replay.uber && !self.uber.is_uber())?;
        [(Map, "a map", MAP_MEMORY), (Reduce, "a reduce", REDUCE_MEMORY)].into_iter().find_map(|(kind, who, key)| {
            Reason::memory_exceeded(who, replay.used_memory_mb(kind), self.conf.tasks[kind].size, key.name)
        })
    }

    fn too_large(&self, limits: &[AllocationLimit]) -> Option<Reason> {
        let kinds = [(Map, "a map", self.maps), (Reduce, "a reduce", self.reduces)];
        let mut with_containers = kinds.into_iter().filter(|&(.., count)| count > 0 && !self.uber.is_uber());
        with_containers.find_map(|(kind, who, _)| Reason::too_large(who, self.conf.tasks[kind].size, limits))
    }

    /// What its master's own preemption of reduces cost the job, if anything.
    pub(crate) fn reduce_preemption(&self, usage: &TaskUsage) -> Option<Reason> {
        let lost = seconds(Some(usage.self_preempted_ms).filter(|&ms| ms > 0)?);
        let detail = format!("its master killed reduces that had run for {lost} in all, to make room for maps");
        let reason = Reason::new(Cause::Preemption, detail);
        // Reduces that start only after the last map are in no map's way.
        let (slowstart, leads) = (self.conf.ramp.slowstart, usage.self_preempted_ms > usage.preempted_ms);
        Some(if leads && slowstart < 1.0 { reason.governed_by(SLOWSTART.name, slowstart) } else { reason })
    }

    /// The time that the job's masters spent trying to reach dead nodes, if any.
    pub(crate) fn dead_node_calls(&self, job_record: &JobRecord) -> Option<Reason> {
        let time = seconds(Some(job_record.dead_node_calls_ms).filter(|&ms| ms > 0)?);
        let detail = format!("its master kept calling dead nodes for {time}, as {} allows", NODE_MAX_WAIT.name);
        Some(Reason::new(Cause::NodeLoss, detail))
    }

    fn reason(&self, so_far: &Reason, job_record: &JobRecord) -> Option<Reason> {
        let (cause, conf, usage) = (so_far.cause, &self.conf, &job_record.usage);
        let count = |counter: Counter| job_record.counters.get(counter).unwrap_or(0);
        let threshold = conf.ramp.slowstart_threshold(self.maps);
        let (detail, key, value) = match cause {
            Cause::StartUp => {
                let (launch, init, setup) =
                    (seconds(conf.master.launch), seconds(conf.master.init), seconds(conf.master.setup));
                let detail = format!("its master takes {launch} to launch, {init} to register and {setup} to set up");
                (detail, AM_INIT_MS, conf.master.init.to_string())
            }
            causes::SLOWSTART => {
                let detail = format!("reduces are asked for only when {threshold} of {} maps are done", self.maps);
                (detail, SLOWSTART, conf.ramp.slowstart.to_string())
            }
            causes::REDUCERS_IDLING => {
                let reduces = match usage.awaiting_input_ms {
                    0 => "its reduces".to_owned(),
                    ms => format!("its reduces held containers for {} in all with nothing to copy: they", seconds(ms)),
                };
                let detail = format!(
                    "{reduces} start when {threshold} of {} maps are done ({} = {}) and take a growing share of the \
                     job's room",
                    self.maps, SLOWSTART.name, conf.ramp.slowstart,
                );
                (detail, RAMP_UP_LIMIT, conf.ramp.ramp_up_limit.to_string())
            }
            // No key makes attempts fail less: the limits on attempts only decide when the job gives up.
            Cause::Retries if count(Counter::NumFailedMaps) + count(Counter::NumFailedReduces) > 0 => {
                let (maps, reduces) = (count(Counter::NumFailedMaps), count(Counter::NumFailedReduces));
                let failed = seconds(usage.failed_ms);
                return Some(Reason::new(
                    cause,
                    format!("{maps} map and {reduces} reduce attempts failed, after {failed} in all"),
                ));
            }
            Cause::Blacklist if so_far.key.is_empty() => (so_far.detail.clone(), BLACKLISTING, true.to_string()),
            _ => return None,
        };
        Some(Reason::new(cause, detail).governed_by(key.name, value))
    }
}

#[cfg(test)]
mod tests {
    use yarnsim_model::Settings;

    use super::*;
    use crate::ClientConf;
    use crate::conf::tests::conf;

    #[test]
    fn idle_time_is_given_only_if_there_was_some() {
        let client = ClientConf::read(&Settings::new([])).unwrap();
        let plan = JobPlan::new(client.into(), conf(&[]).into(), Arc::default()).unwrap();
        let detail = |awaiting_input_ms| {
            let job_record =
                JobRecord { usage: TaskUsage { awaiting_input_ms, ..Default::default() }, ..Default::default() };
            plan.reason(&Reason::new(causes::REDUCERS_IDLING, ""), &job_record).unwrap().detail
        };
        assert!(detail(0).starts_with("its reduces start when"));
        assert!(detail(2000).contains("for 2 s in all"));
    }
}
