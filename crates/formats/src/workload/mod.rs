//! Workloads: traces, job histories and generators, which all produce the one job model.

mod app_summary;
mod apps;
mod batch_task;
mod cached;
pub(crate) mod chains;
mod clocks;
pub(crate) mod crowding;
mod csv;
mod detect;
mod files;
pub(crate) mod filter;
mod generator;
mod histories;
pub(crate) mod hosts;
mod incidents;
mod listed;
mod locality;
mod logs;
mod merge;
mod neighbours;
mod node_memory;
mod reported_nodes;
mod rows;
mod rumen;
mod shape;
mod skipped;
mod sls;
mod staged;
mod swim;
mod synth;
mod topology;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use cached::ParsedFiles;
use chains::WorkflowMarks;
use crowding::KnownHardware;
use detect::Content;
pub use detect::Format;
use hosts::Hosts;
use shape::Shape;
use yarnsim_model::{ClusterStamp, JobSpec, KeyedRng, Settings, Time};

use crate::hadoop::Modelled;
use crate::keys::INFER_WORKFLOWS;
use crate::logs::HeldContainers;
use crate::recorded::RecordedJob;
use crate::recorded_run::{MasterRun, RecordedRun};
use crate::scenario::table::Table;
use crate::shared_confs::SharedConfs;
use crate::{Error, InputCache, Notice, Result, limits};

/// A trace whose times start later than this, in 1973, counts them from 1970 and not from its own start.
const UNIX_TIMES: Time = Time(100_000_000_000);

/// Boxed, because millions of them are sorted and moved from list to list, and each list would hold them all again.
#[allow(clippy::vec_box)]
pub(crate) type Jobs = Vec<Box<JobSpec>>;

/// What every reader may need.
pub(crate) struct Context<'a> {
    pub settings: Settings<'a>,
    pub modelled: &'a Modelled,
    pub seed: u64,
    pub cache: Option<&'a InputCache>,
    /// What the scenario says of its machines. `None` leaves recorded tasks' times as they are.
    pub hardware: Option<KnownHardware>,
}

impl Context<'_> {
    /// Whatever draws from this must set [`Workload::depends_on_seed`].
    fn rng(&self) -> KeyedRng {
        KeyedRng::new(self.seed)
    }
}

/// What some files hold.
#[derive(Clone, Default)]
struct Trace {
    /// The kinds of file that were met, each once.
    contents: Vec<Content>,
    jobs: Vec<Traced>,
    /// The hosts that ran something.
    seen_hosts: Hosts,
    /// The hosts of topology and `workers` files.
    listed_hosts: Hosts,
    /// The configurations that were looked for beside histories that were named one by one.
    sought_confs: Vec<PathBuf>,
    notices: Vec<Notice>,
    shared: SharedConfs,
    /// See [`RecordedLoad::came_in_bulk`].
    came_in_bulk: bool,
}

#[derive(Clone)]
struct Traced {
    spec: Box<JobSpec>,
    format: Format,
    /// Its file's place among those read together.
    file: usize,
    remarks: Vec<Remark>,
    held: Box<[HeldContainers]>,
    run: Option<Arc<RecordedRun>>,
    marks: Option<Arc<WorkflowMarks>>,
    /// When it arrives, from the run's start, once it has been shaped.
    offset: Option<i64>,
}

/// A way in which a job departs from its record, and how often.
type Remark = (&'static str, u64);

impl Trace {
    fn add(&mut self, mut spec: JobSpec, format: Format, remarks: &[Remark]) -> Result<(), String> {
        limits::check_job(&spec)?;
        limits::at_most(self.jobs.len() + 1, limits::JOBS as usize, "jobs")?;
        self.shared.share(&mut spec);
        let remarks = remarks.iter().copied().filter(|&(_, count)| count > 0).collect();
        self.jobs.push(Traced {
            spec: Box::new(spec),
            format,
            file: 0,
            remarks,
            held: Box::default(),
            run: None,
            marks: None,
            offset: None,
        });
        Ok(())
    }

    fn add_recorded(&mut self, job: &RecordedJob, format: Format, remark: Option<&'static str>) -> Result<(), String> {
        let attempts = job.attempts().filter_map(|attempt| Some((attempt.host.as_deref()?, attempt.rack.as_deref())));
        let places: BTreeSet<_> = attempts.chain(job.master_host.as_deref().map(|host| (host, None))).collect();
        places.into_iter().for_each(|(host, rack)| _ = self.seen_hosts.add(host, rack));
        let (mut spec, run, gaps) = job.to_spec();
        // A test cluster runs several NodeManagers on one host. Their ports change when it restarts.
        for number in 2..=run.nodes.list().iter().filter(|name| name.starts_with("localhost:")).count() {
            self.seen_hosts.add(&format!("localhost-{number}"), None);
        }
        let marks = job.workflow.clone().complete(&mut spec);
        let mut remarks = vec![
            ("task durations that the record lacks, drawn from sibling tasks", gaps.drawn_durations),
            ("attempts at tasks that their job does not have, left out", gaps.stray_attempts),
            ("jobs that failed though no task did, killed at their recorded age", gaps.unexplained_failures),
        ];
        remarks.extend(remark.map(|remark| (remark, 1)));
        self.add(spec, format, &remarks)?;
        let added = self.jobs.last_mut().expect("it has just been added");
        (added.run, added.marks) = (Some(RecordedRun { has_conf: remark.is_none(), ..run }.into()), marks);
        Ok(())
    }
}

impl Traced {
    fn has_unix_time(&self) -> bool {
        self.format.is_recorded() || self.spec.submit >= UNIX_TIMES
    }

    fn master(&self) -> Option<&MasterRun> {
        self.run.as_ref()?.master.as_ref()
    }

    fn clock_offset_ms(&self) -> i64 {
        self.spec.actual.as_ref().map_or(0, |actual| actual.clock_offset_ms)
    }
}

/// What logs and saved lists show of the cluster that their applications ran on.
#[derive(Default)]
pub(crate) struct RecordedLoad {
    pub held: Vec<HeldContainers>,
    /// Whether it gave a node several containers at one heartbeat.
    pub came_in_bulk: bool,
}

/// All of a scenario's `[[workloads]]`.
#[derive(Default)]
pub(crate) struct Workload {
    /// In order of submission.
    pub jobs: Jobs,
    /// The cluster that the files show.
    pub hosts: Hosts,
    /// Whether a file lists those, as opposed to their having run something.
    pub lists_hosts: bool,
    pub load: RecordedLoad,
    /// The machine that the records show.
    pub hardware: KnownHardware,
    /// See [`node_memory::most_held`].
    pub node_memory_mb: i64,
    /// See [`locality::shows_no_delay`].
    pub shows_no_locality_delay: bool,
    /// See [`Scenario::start`](yarnsim_model::Scenario::start), and the date of that.
    pub start: Time,
    pub start_date: Option<Time>,
    pub formats: BTreeSet<Format>,
    /// Whether another seed may give other jobs.
    pub depends_on_seed: bool,
    /// The files and folders that were read, and the files that would have been if they were there.
    pub inputs: Vec<PathBuf>,
    pub notices: Vec<Notice>,
}

/// Workloads that are shaped alike are read as one, so that a job which several of them record counts once.
pub(crate) fn read(tables: &[&Table], context: &Context) -> Result<Workload> {
    let mut workload = Workload::default();
    let mut groups: Vec<(Shape, Vec<PathBuf>, Vec<Traced>)> = Vec::new();
    for (table, place) in tables.iter().zip(0..) {
        let shape = Shape::read(table)?;
        let group = groups.iter().position(|(other, ..)| *other == shape).unwrap_or(groups.len());
        if group == groups.len() {
            groups.push((shape, Vec::new(), Vec::new()));
        }
        if table.entry("path").is_some() {
            table.allow(&[&["path"], &shape::KEYS[..]].concat())?;
            groups[group].1.extend(table.paths("path")?);
        } else {
            table.allow(&[&["path"], &generator::KEYS[..], &shape::KEYS].concat())?;
            workload.depends_on_seed = true;
            groups[group].2.extend(generator::generate(table, context.rng().named("generator").at(place))?);
        }
    }

    let mut listed_hosts = Hosts::default();
    let mut shaped = Vec::new();
    for (shape, paths, generated) in groups {
        let mut trace = cached::read(&paths, &shape.columns, context)?;
        workload.depends_on_seed |= shape.is_random() || trace.contents.contains(&Content::Jobs(Format::Synth));
        merge::count_each_job_once(&mut trace);
        trace.jobs.extend(generated);
        if let (Some(path), []) = (paths.first(), trace.jobs.as_slice()) {
            let why = match trace.notices.first() {
                _ if !trace.listed_hosts.is_empty() => ", only hosts; give it to --topology".to_owned(),
                Some(notice) => format!("; {notice}"),
                None => String::new(),
            };
            return Err(Error::in_file(path, format_args!("holds no jobs{why}")));
        }
        // Ids break ties, so that the order of a file's rows does not matter.
        trace.jobs.sort_by(|a, b| arrival(&a.spec).cmp(&arrival(&b.spec)));
        workload.learn_from_records(&mut trace, context)?;
        workload.hosts.extend(trace.seen_hosts);
        workload.load.held.extend(trace.jobs.iter_mut().flat_map(|job| std::mem::take(&mut job.held)));
        workload.load.came_in_bulk |= trace.came_in_bulk;
        listed_hosts.extend(trace.listed_hosts);
        workload.inputs.extend(paths.into_iter().chain(trace.sought_confs));
        workload.notices.extend(trace.notices);
        shaped.push((shape, trace.jobs));
    }
    if !listed_hosts.is_empty() {
        workload.hosts = listed_hosts.with_racks_of(&workload.hosts);
        workload.lists_hosts = true;
    }

    workload.add_shaped(shaped, context)?;
    Ok(workload)
}

impl Workload {
    /// This comes before any job is left out, since each says something about the others.
    fn learn_from_records(&mut self, trace: &mut Trace, context: &Context) -> Result<()> {
        let jobs = &mut trace.jobs;
        if jobs.iter().all(|job| job.spec.actual.is_none()) {
            return Ok(());
        }
        neighbours::inherit_site_settings(jobs);
        trace.notices.extend(clocks::find_offsets(jobs));
        neighbours::learn_overheads(jobs, trace.seen_hosts.len());
        self.node_memory_mb = self.node_memory_mb.max(node_memory::most_held(jobs, &context.settings)?);
        self.shows_no_locality_delay |= locality::shows_no_delay(jobs);
        if let Some(described) = context.hardware {
            let shown = crowding::remove(jobs, described);
            self.hardware = std::array::from_fn(|device| self.hardware[device].max(shown[device]));
        }
        if context.settings.get(&INFER_WORKFLOWS)? {
            chains::infer(jobs);
        }
        Ok(())
    }

    fn add_shaped(&mut self, groups: Vec<(Shape, Vec<Traced>)>, context: &Context) -> Result<()> {
        let dated = groups.iter().flat_map(|(_, jobs)| jobs).filter(|job| job.has_unix_time());
        let epoch = window::time_zero(dated, groups.iter().all(|(shape, _)| shape.window.warm_up > 0));
        let (mut all, mut start_dates) = (Vec::new(), BTreeSet::new());
        for ((shape, jobs), place) in groups.into_iter().zip(0..) {
            let has_dates = jobs.iter().any(Traced::has_unix_time);
            let mut jobs = shape.apply(jobs, epoch, &context.settings, context.rng().named("shape").at(place))?;
            self.notices.extend(chains::keep_links(&mut jobs));
            if has_dates {
                let start_date = Time(shape.window.bounds(epoch)?.from - Time(shape.start));
                self.notices.extend(incidents::notices(&jobs, start_date));
                start_dates.insert(start_date);
            }
            all.push(jobs);
        }
        self.start_date = start_dates.first().copied().filter(|_| start_dates.len() == 1);
        let earliest = all.iter().flatten().filter_map(|job| job.offset).min().unwrap_or(0).min(0);
        self.start = Time(earliest.unsigned_abs());
        let mut remarks = BTreeMap::<&str, u64>::new();
        for mut job in all.into_iter().flatten() {
            let offset = job.offset.unwrap_or(0);
            job.spec.submit = Time(offset.abs_diff(earliest));
            let early = match job.spec.is_background {
                true => Some("jobs from before the window, which load the cluster and are left out of the results"),
                false => {
                    (offset < 0).then_some("applications that began long before the rest, and so before time zero")
                }
            };
            for (remark, count) in job.remarks.into_iter().chain(early.map(|remark| (remark, 1))) {
                *remarks.entry(remark).or_default() += count;
            }
            self.formats.insert(job.format);
            self.jobs.push(job.spec);
        }
        self.jobs.sort_by_key(|job| job.submit);
        mark_distinct_ids(&mut self.jobs);
        self.notices.extend(remarks.into_iter().map(|(remark, count)| Notice::new(format!("{remark}: {count}"))));
        Ok(())
    }
}

/// See [`RecordedResult::keeps_id`](yarnsim_model::RecordedResult::keeps_id). A replay's own ids must stay free.
fn mark_distinct_ids(jobs: &mut Jobs) {
    let id = |job: &JobSpec| ClusterStamp::parse_app(&job.source_id).filter(|_| job.actual.is_some());
    let mut counts = HashMap::<_, u32>::new();
    jobs.iter().filter_map(|job| id(job)).for_each(|id| *counts.entry(id).or_default() += 1);
    let all_have_ids = counts.len() == jobs.len();
    for job in jobs {
        let keeps_id = id(job).is_some_and(|id| counts[&id] == 1 && (all_have_ids || id.0 != ClusterStamp::REPLAY));
        job.actual.iter_mut().for_each(|actual| actual.keeps_id = keeps_id);
    }
}

fn arrival(job: &JobSpec) -> (Time, usize, &str) {
    (job.submit, job.source_id.len(), &job.source_id)
}

/// The hosts of a topology file, and notices about them.
pub(crate) fn read_topology(path: &Path, context: &Context) -> Result<(Hosts, Vec<Notice>)> {
    let trace = topology::read_file(path, context)?;
    if trace.listed_hosts.is_empty() {
        return Err(Error::in_file(path, "lists no hosts"));
    }
    Ok((trace.listed_hosts, trace.notices))
}
