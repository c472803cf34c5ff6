//! Which jobs wait for which, and so when they can be submitted. See `docs/workflows.md`.

use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{JobKey, JobSpec, Outcome, RecordedGaps, Time};

/// The jobs that have [`Links`](yarnsim_model::Links) or are named in some. A name that no job has is ignored.
#[derive(Default)]
pub struct Workflows(HashMap<JobKey, Member>);

/// What follows from a job's start or end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consequence {
    Submit(Time, JobKey),
    /// The jobs that this launcher waits for have ended.
    Release(Time, JobKey),
}

#[derive(Default)]
struct Member {
    name: String,
    submit: Time,
    recorded: Option<RecordedGaps>,
    /// The jobs that have yet to end, and the launchers that have yet to run, before it is submitted.
    awaited: u32,
    /// Why it must not run.
    objection: Option<String>,
    /// These two are emptied when their jobs have been told.
    followers: Vec<JobKey>,
    children: Vec<JobKey>,
    launchers: Vec<JobKey>,
    open_children: u32,
    /// The name of a job that it launched and that did not succeed.
    failed_child: Option<String>,
    has_ended: bool,
}

impl Workflows {
    pub fn new(jobs: &[Arc<JobSpec>]) -> Workflows {
        let mut workflows = Workflows::default();
        let linked = || jobs.iter().zip((0..).map(JobKey)).filter_map(|(job, key)| Some((key, job.links.as_ref()?)));
        let mut named: HashMap<&str, Vec<JobKey>> = linked()
            .flat_map(|(_, links)| links.after.iter().chain(&links.waits_for))
            .map(|name| (name.as_str(), Vec::new()))
            .collect();
        if named.is_empty() {
            return workflows;
        }
        for (job, key) in jobs.iter().zip((0..).map(JobKey)) {
            named.entry(job.link_name()).and_modify(|keys| keys.push(key));
        }
        for (key, links) in linked() {
            for &earlier in links.after.iter().flat_map(|name| &named[name.as_str()]) {
                workflows.member(jobs, earlier).followers.push(key);
                workflows.member(jobs, key).awaited += 1;
            }
            for &child in links.waits_for.iter().flat_map(|name| &named[name.as_str()]) {
                workflows.member(jobs, key).children.push(child);
                workflows.member(jobs, key).open_children += 1;
                workflows.member(jobs, child).launchers.push(key);
                workflows.member(jobs, child).awaited += 1;
            }
        }
        workflows
    }

    fn member(&mut self, jobs: &[Arc<JobSpec>], key: JobKey) -> &mut Member {
        let job = &jobs[key.index()];
        let recorded = job.links.as_ref().and_then(|links| links.recorded);
        let new = || Member { name: job.name.clone(), submit: job.submit, recorded, ..Member::default() };
        self.0.entry(key).or_insert_with(new)
    }

    /// Whether only another job's start or end can bring about its submission.
    pub fn is_waiting(&self, job: JobKey) -> bool {
        self.0.get(&job).is_some_and(|member| member.awaited > 0)
    }

    /// Why the job is to be rejected, if one that it needs did not succeed.
    pub fn objection(&self, job: JobKey) -> Option<String> {
        self.0.get(&job)?.objection.clone()
    }

    /// A master of the launcher has begun its work. That may be its second, with no job left to wait for.
    pub fn on_launcher_running(&mut self, now: Time, key: JobKey) -> Vec<Consequence> {
        let Some(launcher) = self.0.get_mut(&key).filter(|launcher| launcher.open_children > 0) else {
            return vec![Consequence::Release(now, key)];
        };
        let children = std::mem::take(&mut launcher.children);
        children.into_iter().filter_map(|child| self.stop_awaiting(now, child, None)).collect()
    }

    /// Only the first call about a job counts.
    pub fn on_end(&mut self, now: Time, key: JobKey, outcome: Outcome) -> Vec<Consequence> {
        let Some(member) = self.0.get_mut(&key).filter(|member| !member.has_ended) else { return Vec::new() };
        member.has_ended = true;
        let Member { name, followers, children, launchers, objection, failed_child, .. } = member;
        let [followers, unlaunched, launchers] = [followers, children, launchers].map(std::mem::take);
        let failed = (outcome != Outcome::Succeeded).then(|| name.clone()).or(failed_child.take());
        let failure = failed.as_ref().map(|name| format!("Not run, because {name:?} did not succeed."));
        // A recorded job did run however the one before it ended, so only a stall keeps it from running.
        let never_ran = outcome == Outcome::Stalled || objection.is_some();
        let mut consequences = Vec::new();
        for next in followers.into_iter().chain(unlaunched) {
            let objection = failure.as_ref().filter(|_| never_ran || self.0[&next].recorded.is_none());
            consequences.extend(self.stop_awaiting(now, next, objection));
        }
        for key in launchers {
            let launcher = self.0.get_mut(&key).expect("a launcher is a member");
            launcher.failed_child = launcher.failed_child.take().or(failed.clone());
            launcher.open_children -= 1;
            let at = now + launcher.recorded.map_or(0, |gaps| gaps.linger);
            consequences.extend((launcher.open_children == 0).then_some(Consequence::Release(at, key)));
        }
        consequences
    }

    fn stop_awaiting(&mut self, now: Time, key: JobKey, objection: Option<&String>) -> Option<Consequence> {
        let member = self.0.get_mut(&key).expect("a job that waits is a member");
        member.objection = member.objection.take().or(objection.cloned());
        member.awaited -= 1;
        let at = match member.recorded {
            _ if member.objection.is_some() => now,
            Some(gaps) => now + gaps.before,
            None => now.max(member.submit),
        };
        (member.awaited == 0).then_some(Consequence::Submit(at, key))
    }
}
