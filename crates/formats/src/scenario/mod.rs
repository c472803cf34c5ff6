//! Reads a scenario file and the files that it names into a [`Scenario`].

mod actions;
mod appended;
mod changes;
mod conf_notices;
mod faults;
mod hardware;
mod inferred;
mod inputs;
mod job_notices;
pub(crate) mod jobs;
mod links;
mod moved;
mod nodes;
mod plan;
mod queue_edit;
mod recorded_load;
mod resolved;
mod scaling;
mod site;
pub(crate) mod table;
mod targets;
mod workloads_only;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use actions::Actions;
pub use appended::{appended_action, appended_fault, appended_job, appended_kill};
pub use changes::under_settings_of;
use hardware::HardwareRules;
use inputs::Inputs;
pub use plan::Plan;
pub use queue_edit::QueueEdit;
use site::Site;
use targets::Targets;
use yarnsim_model::{Conf, JobSpec, Key, Scenario};

use crate::hadoop::{self, Modelled, UsedSettings};
use crate::notice::{Notice, Wording};
use crate::work::{WorkFormat, format_of};
use crate::workload::{self, Context, Format};
use crate::{Error, Result, input, limits, units};

const KEYS: [&str; 16] = [
    "format",
    "release",
    "seed",
    "scheduler",
    "conf",
    "topology",
    "nodes",
    "hadoop",
    "overrides",
    "env",
    "workloads",
    "jobs",
    "changes",
    "faults",
    "actions",
    "inputs",
];

/// A scenario that is ready to run.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub scenario: Scenario,
    /// What was assumed, left out or not modelled, a sentence each.
    pub notices: Vec<String>,
    /// Those of the workloads.
    pub formats: BTreeSet<Format>,
    /// The jobs that came from workloads, as opposed to `[[jobs]]`.
    pub traced: Vec<Arc<JobSpec>>,
    /// Whether loading drew random numbers. If not, another seed would change only `scenario.seed`.
    pub depends_on_seed: bool,
    /// The release that wrote the scenario into a run folder, if one did.
    pub stored_by: Option<String>,
    /// Which of the notices are about the cluster.
    cluster_notices: Range<usize>,
    /// With absolute paths, and whatever else a repeat needs.
    pinned: Plan,
    inputs: Vec<PathBuf>,
    pinned_inputs: Inputs,
    /// What may be stored of the values given to [`Plan::vary`].
    stored_values: HashMap<(String, String), String>,
}

impl Loaded {
    /// The notices that still hold if the jobs are sent to another cluster.
    pub fn job_notices(&self) -> impl Iterator<Item = &String> {
        self.notices[..self.cluster_notices.start].iter().chain(&self.notices[self.cluster_notices.end..])
    }
}

impl Plan {
    /// Reads the files that the plan names. `simulated` lists the keys that the other crates read; if it is empty,
    /// every key is taken for one of them.
    pub fn load(&self, simulated: &[Key]) -> Result<Loaded> {
        let verified = self.verified_inputs()?;
        let mut loaded = self.preview(simulated)?;
        let mut conf_folders = loaded.pinned.root.paths("conf")?;
        for action in loaded.pinned.root.tables("actions")? {
            conf_folders.extend(action.paths("conf")?);
        }
        conf_folders.retain(|path| path.is_dir());
        conf_folders.iter().try_for_each(|folder| loaded.pinned_inputs.add_conf_folder(folder))?;
        loaded.pinned_inputs.add(&loaded.inputs, &verified, self.cache.as_deref())?;
        loaded.notices.extend(verified.new_file_notices(&conf_folders)?);
        Ok(loaded)
    }

    /// Refuses a stored scenario whose inputs have changed, as [`Plan::load`] does.
    pub fn check_inputs(&self) -> Result<()> {
        self.verified_inputs().map(drop)
    }

    fn verified_inputs(&self) -> Result<Inputs> {
        resolved::check_format(&self.root)?;
        Inputs::verify(&self.root, self.cache.as_deref())
    }

    /// Like [`Plan::load`] without the checksums of the inputs, for when no run folder will be written.
    pub fn preview(&self, simulated: &[Key]) -> Result<Loaded> {
        resolved::check_format(&self.root)?;
        self.root.allow(&KEYS)?;
        let mut plan = self.clone();
        plan.change_paths(input::absolute);
        let seed = plan.root.get("seed", units::whole(0..=u64::MAX))?.unwrap_or(1);
        let modelled = Modelled::new(simulated);

        let mut own_jobs = jobs::read_all(&plan.root.tables("jobs")?)?;
        let changes = changes::read(&plan.root)?;
        let mut classes = plan.class_settings()?;
        classes.extend(changes.iter().map(|change| change.hadoop.clone()));
        let actions = Actions::read(&plan.root)?;
        classes.extend(actions.settings().cloned());
        let variants: Vec<Conf> = self.varied.iter().map(|(key, value)| Conf::from_iter([(key, value)])).collect();
        let own_layers = own_jobs.iter().map(|job| &*job.hadoop).chain(&classes).chain(&variants);
        let mut site = Site::read(&plan, &own_layers.collect::<Vec<&Conf>>(), &modelled)?;
        let mut notices = std::mem::take(&mut site.files.notices);
        site.inline_mapping_rules(&mut plan)?;
        let allocations = Arc::new(site.allocations(&mut plan, &mut notices)?);
        notices.extend(conf_notices::unused_allocation_files(&site, &plan.root.paths("conf")?)?);

        // The jobs from before a window would take the numbers that faults go by.
        if plan.numbers_jobs()? {
            plan.without_warm_up();
        }
        let mut hardware = HardwareRules::read(&site)?;
        let described = hardware.described(&plan.root.tables("nodes")?)?;
        let (settings, cache) = (site.settings(), self.cache.as_deref());
        let context = Context { settings, modelled: &modelled, seed, cache, hardware: described };
        let workloads = plan.root.tables("workloads")?;
        let mut workload = workload::read(&workloads, &context)?;
        for job in &mut own_jobs {
            job.submit = workload.start + job.submit.0;
            job.links.iter_mut().flat_map(|links| &mut links.deadline).for_each(|at| *at = workload.start + at.0);
        }
        let job_confs =
            own_jobs.iter().chain(&workload.jobs).filter(|job| job.actual.is_none()).map(|job| &*job.hadoop);
        notices.extend(hadoop::ineffective::notices(
            &context.settings,
            &site.files,
            job_confs.chain(changes.iter().map(|change| &change.hadoop)),
            &modelled,
        )?);
        let recorded_memory = job_notices::RecordedMemory::of(&workload.jobs, workload.node_memory_mb);
        notices.extend(changes::apply(
            &changes,
            &site,
            workload.start,
            own_jobs.iter_mut().chain(&mut workload.jobs).map(Box::as_mut),
        )?);
        notices.append(&mut workload.notices);
        // An input that is named twice would give its notices twice.
        let mut seen = HashSet::new();
        notices.retain(|notice| seen.insert(notice.clone()));
        let before_cluster = notices.len();

        let mut used = UsedSettings::new(&modelled);
        used.follow_jobs(&site.conf, &site.overrides, own_jobs.iter().chain(&workload.jobs).map(Box::as_ref));
        classes.iter().for_each(|class| used.follow(&[&site.conf, class, &site.overrides]));
        variants.iter().for_each(|variant| used.follow(&[&site.conf, &site.overrides, variant]));
        used.trim_jobs(own_jobs.iter_mut().chain(&mut workload.jobs).map(Box::as_mut));

        let mut cluster =
            nodes::Cluster::read(&plan.root, site.files.workers.as_deref(), workload.hosts, &context, &mut notices)?;

        cluster.version().into_iter().for_each(|reported| inferred::version(&mut site, reported, &mut notices));
        notices.extend(conf_notices::undescribed_cluster(&site, cluster.is_sized())?);
        inferred::sizes(&mut site, &workload.jobs, cluster.is_sized(), &mut notices)?;
        if !cluster.is_sized() {
            inferred::node_memory(&mut site, workload.node_memory_mb, &mut notices);
        }
        let load = recorded_load::Load::new(workload.load, &site, &workload.jobs)?;
        let has_other_jobs = !own_jobs.is_empty()
            || workload.formats.iter().any(|format| !matches!(format, Format::Spark | Format::Tez));
        let is_sized_by_logs = !cluster.is_sized() && recorded_load::assume_node_size(&load, &mut site, has_other_jobs);
        if workload.formats.iter().any(|&format| format <= Format::Synth) {
            inferred::room(&mut site, &workload.jobs, load.largest, cluster.is_sized(), &mut notices)?;
        }
        if let Some(hosts) = cluster.hosts_of_workload().filter(|_| !workload.lists_hosts) {
            load.fit(hosts, is_sized_by_logs && !has_other_jobs, &mut site, &mut notices)?;
        }
        inferred::queues(&mut site, &mut workload.jobs, &mut notices)?;
        if workload.shows_no_locality_delay {
            inferred::no_locality_delay(&mut site, &mut notices)?;
        }
        hardware.shown = workload.hardware;
        let nodes::Machines { mut nodes, joins, autoscaling } = cluster.build(&mut site, &hardware, &mut notices)?;
        hardware::share_uplinks(&mut nodes);
        notices.extend(described.and_then(|described| hardware.notice(described)));
        notices.extend(recorded_memory.and_then(|recorded| recorded.exceeded(&nodes)).map(Notice::new));
        inferred::labels(&mut workload.jobs, &nodes, &mut notices);
        inferred::master_label(&site, &nodes, &mut notices)?;
        inferred::name_hosts(&mut workload.jobs, &nodes, &mut notices);
        let cluster_notices = before_cluster..notices.len();

        let traced: Vec<Arc<JobSpec>> = workload.jobs.into_iter().map(Arc::from).collect();
        let mut jobs: Vec<Arc<JobSpec>> = traced.iter().cloned().chain(own_jobs.into_iter().map(Arc::from)).collect();
        check_totals(&jobs)?;
        jobs.sort_by_key(|job| job.submit);
        links::resolve(&mut jobs)?;
        notices.extend(job_notices::reduces_unchanged(&site, &jobs).map(Notice::new));
        notices.extend(job_notices::long_gap_between_jobs(&jobs, workload.start).map(Notice::new));
        let faults = faults::read(&plan.root, &nodes, &mut jobs, joins, workload.start)?;
        let (targets, mut of_actions) = (Targets::new(&nodes, &jobs), Vec::new());
        let planned = actions.resolve(&targets, workload.start, (&site, &used, &modelled), &mut of_actions)?;
        notices.extend(of_actions.into_iter().filter(|notice| seen.insert(notice.clone())));
        drop(targets);

        let mut inputs = [plan.root.paths("topology")?, site.files.files.clone(), workload.inputs].concat();
        inputs.extend(site.files.workers.iter().chain(&site.files.missing).cloned());
        inputs.extend(actions.inputs());
        let wording = Wording::new(&inputs, self.outside_scheduler);
        let stored_by = resolved::stored_by(&self.root)?;
        plan.pin(seed, site.environment.as_ref(), &used)?;
        let (site, overrides) = site.into_layers();
        let [site, overrides] = [site, overrides].map(|layer| Arc::new(used.trim(&layer)));
        Ok(Loaded {
            scenario: Scenario {
                seed,
                nodes,
                autoscaling,
                site,
                overrides,
                allocations,
                jobs,
                faults,
                actions: planned,
                start: workload.start,
                start_date: workload.start_date,
            },
            notices: notices.iter().map(|notice| wording.sentence(notice)).collect(),
            formats: workload.formats,
            traced,
            depends_on_seed: workload.depends_on_seed,
            stored_by,
            cluster_notices,
            pinned: plan,
            inputs,
            pinned_inputs: Inputs::default(),
            stored_values: self.stored_values(&used),
        })
    }
}

fn check_totals(jobs: &[Arc<JobSpec>]) -> Result<()> {
    let bytes = jobs.iter().filter_map(|job| format_of(&*job.work)).map(WorkFormat::bytes);
    limits::at_most(bytes.fold(0, u64::saturating_add), limits::TOTAL_BYTES, "bytes in all")
        .and(limits::at_most(jobs.len(), limits::JOBS as usize, "jobs"))
        .map_err(|problem| Error::new("the workload", problem))
}
