//! The `after`, `waits_for`, `deadline` and `workflow` of a scenario's jobs.

use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{JobSpec, Links, Time};

use super::table::Table;
use crate::error::closest;
use crate::{Error, Result, limits, units};

pub(super) const KEYS: [&str; 4] = ["after", "waits_for", "deadline", "workflow"];

pub(super) fn read(table: &Table) -> Result<Option<Box<Links>>> {
    let links = Links {
        workflow: table.get("workflow", units::name)?.unwrap_or_default(),
        after: table.list("after", units::name)?,
        waits_for: table.list("waits_for", units::name)?,
        deadline: table.get("deadline", units::duration)?.map(Time),
        ..Links::default()
    };
    Ok((links != Links::default()).then(|| links.into()))
}

/// The links of copy `number`, from 1, of a table with a `count`. It names the same copy of a table with as many, and
/// every copy of any other. `counts` has the tables with several copies, by name.
pub(super) fn for_copy(links: &mut Links, (number, count): (u32, u32), counts: &HashMap<String, u32>) {
    for names in [&mut links.after, &mut links.waits_for] {
        let copies = |name: String| match counts.get(&name) {
            Some(&theirs) if theirs == count => vec![format!("{name}-{number}")],
            Some(&theirs) => (1..=theirs).map(|number| format!("{name}-{number}")).collect(),
            None => vec![name],
        };
        *names = std::mem::take(names).into_iter().flat_map(copies).collect();
    }
    if count > 1 && !links.workflow.is_empty() {
        links.workflow += &format!("-{number}");
    }
}

/// Refuses links that name no job or that go round, and gives the jobs that are linked a workflow in common.
pub(super) fn resolve(jobs: &mut [Arc<JobSpec>]) -> Result<()> {
    let is_stated = |job: &JobSpec| job.links.as_ref().is_some_and(|links| links.recorded.is_none());
    if !jobs.iter().any(|job| is_stated(job)) {
        return Ok(());
    }
    let mut places = HashMap::<&str, Vec<usize>>::new();
    for (place, job) in jobs.iter().enumerate() {
        places.entry(&job.name).or_default().push(place);
        if job.link_name() != job.name {
            places.entry(job.link_name()).or_default().push(place);
        }
    }
    // For each job with links: the places of the jobs that it follows, and of those that it waits for.
    let (mut linked, mut count) = (Vec::new(), 0);
    for (place, job, links) in
        jobs.iter().enumerate().filter_map(|(place, job)| Some((place, job, job.links.as_ref()?)))
    {
        let mut named = [Vec::<usize>::new(), Vec::new()];
        for ((key, names), found) in
            [("after", &links.after), ("waits_for", &links.waits_for)].into_iter().zip(&mut named)
        {
            for name in names {
                match places.get(name.as_str()) {
                    Some(places) => found.extend(places),
                    // A filter has left it out.
                    None if links.recorded.is_some() => {}
                    None => return Err(unknown(job, key, name, jobs)),
                }
            }
            count += found.len();
            limits::at_most(count, limits::LINKS, "links between jobs")
                .map_err(|problem| Error::new("the workload", problem))?;
        }
        linked.push((place, named));
    }
    if let Some(place) = on_a_cycle(jobs.len(), &linked) {
        return Err(Error::new(
            format!("job {:?}", jobs[place].name),
            "its `after` and `waits_for` lead back to itself, so it could never run",
        ));
    }
    for (place, named) in &linked {
        let [after, waits_for] =
            named.each_ref().map(|places| places.iter().map(|&other| jobs[other].link_name().to_owned()).collect());
        let links = Arc::make_mut(&mut jobs[*place]).links.get_or_insert_default();
        (links.after, links.waits_for) = (after, waits_for);
    }
    name_workflows(jobs, &linked);
    Ok(())
}

type Linked = [(usize, [Vec<usize>; 2])];

fn unknown(job: &JobSpec, key: &str, name: &str, jobs: &[Arc<JobSpec>]) -> Error {
    let near = closest(name, jobs.iter().map(|job| job.name.as_str())).map(|near| format!("; did you mean {near:?}?"));
    Error::new(
        format!("job {:?}", job.name),
        format!("{key} names {name:?}, and no job has that name or id{}", near.unwrap_or_default()),
    )
}

/// Each job has two events: its start at twice its place, and its end after that.
fn on_a_cycle(jobs: usize, linked: &Linked) -> Option<usize> {
    let mut needs = vec![Vec::new(); 2 * jobs];
    (0..jobs).for_each(|job| needs[2 * job + 1].push(2 * job));
    for (job, [after, children]) in linked {
        needs[2 * job].extend(after.iter().map(|earlier| 2 * earlier + 1));
        needs[2 * job + 1].extend(children.iter().map(|child| 2 * child + 1));
        children.iter().for_each(|child| needs[2 * child].push(2 * job));
    }
    // A search in depth, which takes out each need as it follows it.
    let mut is_on_path = vec![false; needs.len()];
    for first in 0..needs.len() {
        let mut path = vec![first];
        while let Some(&event) = path.last() {
            is_on_path[event] = true;
            match needs[event].pop() {
                Some(needed) if is_on_path[needed] => return Some(needed / 2),
                Some(needed) => path.push(needed),
                None => is_on_path[path.pop()?] = false,
            }
        }
    }
    None
}

/// A job without a workflow gets that of a job it is linked with, or else the name of the first of those.
fn name_workflows(jobs: &mut [Arc<JobSpec>], linked: &Linked) {
    let mut neighbours = vec![Vec::new(); jobs.len()];
    for (job, other) in linked.iter().flat_map(|(job, named)| named.iter().flatten().map(move |other| (*job, *other))) {
        neighbours[job].push(other);
        neighbours[other].push(job);
    }
    for first in 0..jobs.len() {
        let (mut members, mut unvisited) = (Vec::new(), vec![first]);
        while let Some(job) = unvisited.pop() {
            members.extend((!neighbours[job].is_empty()).then_some(job));
            unvisited.append(&mut neighbours[job]);
        }
        let stated =
            members.iter().filter_map(|&job| jobs[job].links.as_ref()).find(|links| !links.workflow.is_empty());
        let name = stated.map_or(jobs[first].link_name(), |links| &links.workflow).to_owned();
        for job in members {
            let links = Arc::make_mut(&mut jobs[job]).links.get_or_insert_default();
            if links.workflow.is_empty() {
                links.workflow.clone_from(&name);
            }
        }
    }
}
