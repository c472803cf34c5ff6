//! Finds the jobs that followed each other in a recorded workflow. See `docs/workflows.md`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use yarnsim_containers::totals::TotalsWork;
use yarnsim_model::{Conf, JobSpec, Key, Links, Millis, RecordedGaps, Time};

use super::Traced;
use crate::keys::{HIVE_QUERY_ID, JOB_TAGS, OOZIE_ACTION_ID, OOZIE_JOB_ID, PIG_SCRIPT_ID, WORKFLOW_ID};
use crate::{Notice, work};

/// A job that seems to end this long after the next was submitted may have come before it, on another clock.
const CLOCK_ERROR: Millis = 1000;
/// A job is compared with so many of those before it.
const LOOK_BACK: usize = 64;
const MARK_KEYS: [Key; 6] = [WORKFLOW_ID, HIVE_QUERY_ID, PIG_SCRIPT_ID, OOZIE_JOB_ID, OOZIE_ACTION_ID, JOB_TAGS];

/// What a record says of its job's workflow. Any of it may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkflowMarks {
    /// Of a Hive query, a Pig script or any other client that names one.
    pub id: String,
    /// The job's name in that, and the workflow's edges, as in `"Stage-1"="Stage-2,Stage-3" "Stage-2"="Stage-4"`.
    pub node: String,
    pub adjacencies: String,
    /// YARN's tags, between commas.
    pub tags: String,
    pub oozie_id: String,
    pub oozie_action: String,
}

impl WorkflowMarks {
    /// Adds what the job's name and settings say, and takes those settings out: they would set every job apart.
    /// `None` if nothing names a workflow.
    pub fn complete(mut self, job: &mut JobSpec) -> Option<Arc<WorkflowMarks>> {
        let setting =
            |key: Key| job.hadoop.entry(key.name).or(job.inherited.entry(key.name)).map(|it| it.value.as_str());
        // As in `oozie:launcher:T=hive:W=daily:A=load:ID=0000007-161002-oozie-W`.
        let in_name = |field| job.name.strip_prefix("oozie:")?.split(':').find_map(|part| part.strip_prefix(field));
        let action = setting(OOZIE_ACTION_ID).and_then(|id| id.rsplit('@').next()).or(in_name("A="));
        for (mark, found) in [
            (&mut self.id, [WORKFLOW_ID, HIVE_QUERY_ID, PIG_SCRIPT_ID].into_iter().find_map(setting)),
            (&mut self.tags, setting(JOB_TAGS)),
            (&mut self.oozie_id, setting(OOZIE_JOB_ID).or(in_name("ID="))),
            (&mut self.oozie_action, action),
        ] {
            if mark.is_empty() {
                found.unwrap_or_default().trim().clone_into(mark);
            }
        }
        job.actual.iter_mut().for_each(|actual| actual.tags = self.tags.as_str().into());
        let is_mark = |name: &str| MARK_KEYS.iter().any(|key| key.name == name);
        for layer in [&mut job.hadoop, &mut job.inherited]
            .into_iter()
            .filter(|layer| layer.iter().any(|(name, _)| is_mark(name)))
        {
            let mut rest = Conf::default();
            layer
                .iter()
                .filter(|(name, _)| !is_mark(name))
                .for_each(|(name, it)| rest.set(name, &it.value, &it.origin));
            *layer = rest.into();
        }
        self.workflow(&HashMap::new()).is_some().then(|| self.into())
    }

    fn tag(&self, start: &str) -> Option<&str> {
        self.tags.split(',').map(str::trim).find(|tag| tag.starts_with(start))
    }

    /// Oozie's workflow outranks a query inside it. `tagged` has Oozie's ids by the tags of their actions.
    fn workflow<'a>(&'a self, tagged: &HashMap<&str, &'a str>) -> Option<&'a str> {
        let given = |mark: &'a String| Some(mark.as_str()).filter(|mark| !mark.is_empty());
        let by_tag = self.tag("oozie-").map(|tag| tagged.get(tag).copied().unwrap_or(tag));
        // Hive's workflow id, and its tag, are its query id after `hive_`.
        let query = given(&self.id).or(self.tag("hive_")).map(|id| id.trim_start_matches("hive_"));
        given(&self.oozie_id).or(by_tag).or(query)
    }

    /// Whether the edges lead from the other job to this one. `None` if they do not say.
    fn depends_on(&self, other: &WorkflowMarks) -> Option<bool> {
        if self.id != other.id || [&self.node, &other.node, &self.adjacencies].iter().any(|mark| mark.is_empty()) {
            return None;
        }
        let texts = Vec::from_iter(self.adjacencies.split('"').skip(1).step_by(2));
        let edges: HashMap<&str, &str> = texts.chunks_exact(2).map(|edge| (edge[0], edge[1])).collect();
        let (mut reached, mut unvisited) = (HashSet::new(), vec![other.node.as_str()]);
        while let Some(node) = unvisited.pop() {
            unvisited.extend(
                edges.get(node).into_iter().flat_map(|next| next.split(',')).filter(|&next| reached.insert(next)),
            );
        }
        Some(reached.contains(self.node.as_str()))
    }
}

/// A recorded job in a workflow. Times are by the ResourceManager's clock.
struct Member {
    place: usize,
    id: String,
    marks: Arc<WorkflowMarks>,
    is_launcher: bool,
    submit: Time,
    /// When its first task started, or else its master.
    running: Time,
    end: Time,
}

/// Links the jobs of each workflow. `jobs` are in order of submission.
pub(super) fn infer(jobs: &mut [Traced]) {
    let marks = Vec::from_iter(jobs.iter().filter_map(|job| job.marks.clone()));
    let with_id = marks.iter().filter(|marks| !marks.oozie_id.is_empty());
    let tagged = with_id.filter_map(|marks| Some((marks.tag("oozie-")?, marks.oozie_id.as_str()))).collect();
    let mut workflows = BTreeMap::<String, Vec<Member>>::new();
    for member in jobs.iter().enumerate().filter_map(|(place, job)| Member::of(place, job)) {
        let name = member.marks.workflow(&tagged).unwrap_or_default().to_owned();
        workflows.entry(name).or_default().push(member);
    }
    for (workflow, members) in &workflows {
        for (member, links) in members.iter().zip(link(members)) {
            jobs[member.place].spec.links = Some(Box::new(Links { workflow: workflow.clone(), ..links }));
        }
    }
}

/// Call this on the jobs that the filters have left. A launcher that has lost all its jobs keeps its recorded time.
pub(super) fn keep_links(jobs: &mut [Traced]) -> Option<Notice> {
    let linked = jobs.iter().filter(|job| job.spec.links.is_some());
    let ids = HashSet::<String>::from_iter(linked.map(|job| job.spec.source_id.clone()));
    let mut followers = HashSet::new();
    for job in jobs.iter_mut().map(|job| &mut job.spec) {
        let Some(links) = job.links.as_mut().filter(|links| links.recorded.is_some()) else { continue };
        links.after.retain(|id| ids.contains(id));
        links.waits_for.retain(|id| ids.contains(id));
        followers.extend(links.after.first().map(|_| &job.source_id).into_iter().chain(&links.waits_for).cloned());
        if !links.waits_for.is_empty() {
            drop_waiting(job);
        }
    }
    let notice = "jobs that follow others in their recorded workflows, submitted after the recorded gap";
    (!followers.is_empty()).then(|| Notice::new(format!("{notice}: {}", followers.len())))
}

impl Member {
    fn of(place: usize, job: &Traced) -> Option<Member> {
        let (spec, actual) = (&job.spec, job.spec.actual.as_ref()?);
        let corrected = |time: Time| Time(time.0.saturating_add_signed(-actual.clock_offset_ms)).max(spec.submit);
        let first_task = job.run.iter().flat_map(|run| &run.spans).map(|span| Time(span.start)).min();
        Some(Member {
            place,
            id: Some(spec.source_id.clone()).filter(|id| !id.is_empty())?,
            marks: job.marks.clone()?,
            is_launcher: spec.name.starts_with("oozie:launcher"),
            submit: spec.submit,
            running: corrected(first_task.unwrap_or(spec.submit + actual.master_start.unwrap_or(0))),
            end: corrected(spec.submit + actual.finish?),
        })
    }

    fn ended_before(&self, later: &Member) -> bool {
        self.id != later.id && self.submit + CLOCK_ERROR < later.submit && self.end <= later.submit + CLOCK_ERROR
    }

    fn launched(&self, other: &Member) -> bool {
        let (own, its) = (&self.marks, &other.marks);
        let agree = |own: Option<&str>, its: Option<&str>| own.zip(its).is_none_or(|(own, its)| own == its);
        let action = |marks: &'_ WorkflowMarks| Some(marks.oozie_action.clone()).filter(|action| !action.is_empty());
        self.is_launcher
            && !other.is_launcher
            && other.end <= self.end + CLOCK_ERROR
            && agree(action(own).as_deref(), action(its).as_deref())
            && agree(own.tag("oozie-"), its.tag("oozie-"))
    }
}

/// A job follows those beside it that had ended when it came. If any ran side by side, it follows only those that the
/// edges say it needs: otherwise its client ran one at a time, whatever the edges allow.
fn link(members: &[Member]) -> Vec<Links> {
    let before = |index: usize| (index.saturating_sub(LOOK_BACK)..index).rev();
    let launchers = Vec::from_iter(
        (0..members.len()).map(|index| before(index).find(|&other| members[other].launched(&members[index]))),
    );
    let siblings =
        |index: usize| before(index).filter(|&other| launchers[other] == launchers[index]).collect::<Vec<_>>();
    let is_parallel = (0..members.len())
        .any(|index| siblings(index).iter().any(|&other| !members[other].ended_before(&members[index])));
    let follows = |later: &Member, earlier: &Member| {
        earlier.ended_before(later) && (!is_parallel || later.marks.depends_on(&earlier.marks) != Some(false))
    };
    let mut all = vec![Links::default(); members.len()];
    for (index, member) in members.iter().enumerate() {
        let mut after = Vec::<&Member>::new();
        for earlier in siblings(index).into_iter().map(|other| &members[other]) {
            if follows(member, earlier) && !after.iter().any(|later| follows(later, earlier)) {
                after.push(earlier);
            }
        }
        let ready = after.iter().map(|earlier| earlier.end).chain(launchers[index].map(|it| members[it].running)).max();
        all[index].after = after.iter().map(|earlier| earlier.id.clone()).collect();
        let children = (index + 1..members.len()).take(LOOK_BACK).filter(|&other| launchers[other] == Some(index));
        let children = Vec::from_iter(children.map(|child| &members[child]));
        all[index].waits_for = children.iter().map(|child| child.id.clone()).collect();
        let linger = children.iter().map(|child| member.end - child.end).min().unwrap_or(0);
        all[index].recorded = Some(RecordedGaps { before: ready.map_or(0, |ready| member.submit - ready), linger });
    }
    all
}

/// What a launcher did in its record was to wait, which is simulated afresh.
fn drop_waiting(launcher: &mut JobSpec) {
    if let Some(replay) = work::replay_mut(&mut launcher.work) {
        replay.maps.iter_mut().for_each(|map| map.time = 0);
    } else if let Some(totals) =
        work::downcast_mut::<TotalsWork>(&mut launcher.work).filter(|_| launcher.kill_after.is_none())
    {
        (totals.busy, totals.tail) = (Some(1), 0);
    }
}
