//! Warns of a cluster that is far too small for its workload, whose replay would be slow and would show only a backlog.

use yarnsim_model::{DAY, Millis, Scenario};
use yarnsim_report::text;
use yarnsim_world::World;

/// The work must be this many times what the cluster can do in the time, and leave a backlog of over a day.
const OVERLOADED: f64 = 3.0;
/// A larger workload is judged by so many of its jobs, evenly spaced.
const SAMPLE: usize = 30_000;

/// A sentence, if the jobs need many times the memory that all the nodes have while they arrive.
pub fn overload(scenario: &Scenario) -> Option<String> {
    let (first, last) = (scenario.jobs.first()?.submit, scenario.jobs.last()?.submit);
    let sample = scenario.jobs.iter().step_by(scenario.jobs.len().div_ceil(SAMPLE)).cloned().collect();
    let world = World::new(Scenario { jobs: sample, faults: Vec::new(), ..scenario.clone() }, false);
    // The run itself says what is wrong with a job.
    let jobs = world.prepare_all().ok()?;
    let estimates = world.demand_estimates(&jobs).ok()?;
    let ends = jobs.iter().zip(&estimates).map(|(job, its)| (job.spec.submit - first) as f64 + its.duration_ms);
    let span_ms = ends.fold((last - first).max(1) as f64, f64::max);
    let cluster_mb = scenario.nodes.iter().map(|node| node.capacity.memory_mb() as f64).sum::<f64>().max(1.0);
    let sampled_mb_ms: f64 = estimates.iter().map(|estimate| estimate.memory_mb_ms).sum();
    let needed_ms = sampled_mb_ms * (scenario.jobs.len() as f64 / jobs.len() as f64) / cluster_mb;
    (needed_ms >= OVERLOADED * span_ms && needed_ms - span_ms > DAY as f64).then(|| {
        format!(
            "This cluster is overloaded about {:.0} times: the jobs of {} would fill it for {}. Give --nodes and \
             --node-memory; `yarnsim inspect` names a cluster that fits.",
            needed_ms / span_ms,
            text::duration(span_ms as Millis),
            text::duration(needed_ms as Millis),
        )
    })
}
