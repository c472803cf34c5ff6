//! Gives the jobs of one record the settings and the cluster of another record of the same jobs.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use yarnsim_formats::under_settings_of;
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_mapreduce::keys::{MAPS, REDUCES};
use yarnsim_model::{JobSpec, Key, Resource, Scenario};
use yarnsim_world::modelled_keys;

use crate::error::Result;

/// The second record's scenario, with nothing of what its paired jobs' tasks did.
pub(crate) struct Pairing {
    pub scenario: Scenario,
    /// By each paired job's place in it: its counterpart in the first record.
    pub counterparts: BTreeMap<usize, Arc<JobSpec>>,
    pub changes: BTreeMap<String, [String; 2]>,
}

impl Pairing {
    pub fn new(before: &Scenario, mut after: Scenario) -> Result<Pairing> {
        let mut changes = BTreeMap::from_iter(changed_nodes(before, &after));
        let (counterparts, keys) = (pair(before, &after), modelled_keys());
        for (&place, job) in &counterparts {
            let twin = under_settings_of(job, &after.jobs[place], &after)?;
            let names = (job.name != twin.name)
                .then(|| ("name, paired by order".to_owned(), [&**job, &twin].map(|job| job.name.clone())));
            for (key, values) in changed_settings(&keys, [(before, job), (&after, &twin)]).into_iter().chain(names) {
                changes.entry(key).or_insert(values);
            }
            after.jobs[place] = twin.into();
        }
        // What its tasks got of the hardware is part of the second record's outcome.
        let hardware = HashMap::<_, _>::from_iter(before.nodes.iter().map(|node| (&node.name, node.hardware)));
        for node in &mut after.nodes {
            node.hardware = hardware.get(&node.name).copied().unwrap_or(before.nodes[0].hardware);
        }
        Ok(Pairing { scenario: after, counterparts, changes })
    }
}

/// By name, in order of submission. If both have as many jobs and the names do not settle it, by that order alone.
fn pair(before: &Scenario, after: &Scenario) -> BTreeMap<usize, Arc<JobSpec>> {
    let [ours, theirs] = [before, after].map(|scenario| {
        Vec::from_iter(scenario.jobs.iter().enumerate().filter(|(_, job)| job.actual.is_some() && !job.is_background))
    });
    let by = |name: fn(&JobSpec) -> &str| {
        let mut unpaired = HashMap::<_, VecDeque<_>>::new();
        let identity = |job: &JobSpec| (job.work.framework().name, name(job).to_owned());
        ours.iter().for_each(|&(_, job)| unpaired.entry(identity(job)).or_default().push_back(job));
        let counterpart = |&(place, job): &(usize, &Arc<JobSpec>)| {
            Some((place, unpaired.get_mut(&identity(job))?.pop_front()?.clone()))
        };
        BTreeMap::from_iter(theirs.iter().filter_map(counterpart))
    };
    let by_name = by(|job| &job.name);
    if by_name.len() < ours.len() && ours.len() == theirs.len() { by(|_| "") } else { by_name }
}

fn changed_nodes(before: &Scenario, after: &Scenario) -> Option<(String, [String; 2])> {
    let [from, to] = [before, after].map(|scenario| {
        let all: Resource = scenario.nodes.iter().map(|node| node.capacity).sum();
        format!("{}, with {} MB and {} vcores in all", scenario.nodes.len(), all.memory_mb(), all.vcores())
    });
    (from != to).then(|| ("nodes".to_owned(), [from, to]))
}

fn changed_settings(keys: &[Key], jobs: [(&Scenario, &JobSpec); 2]) -> Vec<(String, [String; 2])> {
    let value = |key: &Key, (scenario, job): (&Scenario, &JobSpec)| match job
        .work
        .downcast_ref::<MapReduceWork>()
        .and_then(|work| work.replay.as_ref())
    {
        Some(replay) if key.name == REDUCES.name => replay.reduces.len().to_string(),
        _ => scenario.job_settings(job).entry(key.name).map_or(key.default, |entry| entry.value.trim()).to_owned(),
    };
    // A client sets the number of maps from its splits.
    let values = keys.iter().filter(|key| key.name != MAPS.name).map(|key| (key, jobs.map(|job| value(key, job))));
    values.filter(|(_, [from, to])| from != to).map(|(key, values)| (key.name.to_owned(), values)).collect()
}
