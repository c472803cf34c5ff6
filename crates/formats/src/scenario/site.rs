//! The cluster's settings: its files, the scenario's tables, the environment and the Fair allocation file.

use std::path::{Path, PathBuf};

use yarnsim_model::resource_types::TYPES;
use yarnsim_model::{Allocations, Conf, Key, Settings};

use super::plan::{DEFINE, Plan};
use super::table::Value;
use crate::hadoop::{self, Configuration, Modelled};
use crate::keys::{ALLOCATION_FILE, MAPPING_RULE_FILE, MAPPING_RULES, ROOT_QUEUES, SCHEDULER_CLASS, SchedulerKind};
use crate::xml::Xml;
use crate::{Error, Notice, Result, fair, input};

const ASSUMED: &str = "as assumed";
const MISSING: &str = "there is no such file; put a copy beside the other configuration files";

pub(super) struct Site {
    pub files: Configuration,
    /// The files' settings under the scenario's `[hadoop]`. What is inferred later fills its gaps.
    pub conf: Conf,
    pub overrides: Conf,
    /// The environment variables that the settings use, if they refer to any.
    pub environment: Option<Conf>,
}

impl Site {
    /// `jobs` are the settings of the scenario's own jobs, which may refer to the environment too.
    pub fn read(plan: &Plan, jobs: &[&Conf], modelled: &Modelled) -> Result<Site> {
        let root = &plan.root;
        let files = hadoop::read_conf(&root.paths("conf")?)?;
        let mut conf = files.conf.clone();
        if let Some(entry) = root.entry("scheduler") {
            conf.set(SCHEDULER_CLASS, entry.read(SchedulerKind::named)?.class(), &entry.origin);
        }
        conf.extend(&root.conf("hadoop")?);
        let overrides = root.conf("overrides")?;

        let variable = |name: &str, value: &str| (format!("env.{name}"), value.to_owned());
        let available: Conf = match root.entry("env") {
            Some(_) => root.conf("env")?.iter().map(|(name, entry)| variable(name, &entry.value)).collect(),
            None => std::env::vars_os()
                .filter_map(|(name, value)| Some(variable(name.to_str()?, value.to_str()?)))
                .collect(),
        };
        let mut environment = hadoop::variables_used(&[&conf, &overrides], &available, modelled);
        for job in jobs.iter().filter(|job| job.iter().any(|(_, entry)| entry.value.contains("${"))) {
            if let Some(used) = hadoop::variables_used(&[&conf, job, &overrides], &available, modelled) {
                environment.get_or_insert_default().extend(&used);
            }
        }
        environment.iter().for_each(|variables| conf.extend(variables));
        let mut site = Site { files, conf, overrides, environment };
        site.check_capacity_file()?;
        site.disable_capacity_monitors()?;
        Ok(site)
    }

    /// Hadoop does not start with Capacity's monitors under another scheduler. So when a user tries another one on a
    /// Capacity cluster's files or scenario, they are turned off.
    fn disable_capacity_monitors(&mut self) -> Result<()> {
        const MONITORS: &str = yarnsim_yarn::capacity::keys::MONITORS.name;
        let scheduler = SchedulerKind::of(&self.settings())?;
        let written_with = if self.is_set_by_scenario(MONITORS) { &self.conf } else { &self.files.conf };
        if scheduler != SchedulerKind::Capacity
            && SchedulerKind::of(&Settings::new([written_with]))? == SchedulerKind::Capacity
            && self.settings().find(MONITORS)? == Some(true)
            && self.overrides.entry(MONITORS).is_none()
        {
            self.conf.set(MONITORS, "false", ASSUMED);
            let notice =
                Notice::new(format!("assumed {MONITORS} = false, since Hadoop needs that for ")).scheduler(scheduler);
            self.files.notices.push(notice);
        }
        Ok(())
    }

    /// Without a file of its own the Capacity scheduler has one queue, but a file must declare its queues.
    fn check_capacity_file(&self) -> Result<()> {
        let settings = self.settings();
        let lacks_queues =
            SchedulerKind::of(&settings)? == SchedulerKind::Capacity && settings.entry(ROOT_QUEUES).is_none();
        let Some(file) = self.files.capacity_file.as_ref().filter(|_| lacks_queues) else { return Ok(()) };
        let old_key =
            settings.names_under("mapred.capacity-scheduler.").pop_first().and_then(|name| settings.entry(name));
        Err(match old_key {
            Some(entry) => Error::new(
                &entry.origin,
                format!("these are Hadoop 1's keys, which declare no YARN queue; set {ROOT_QUEUES}"),
            ),
            None => Error::at_line(file, 1, format!("declares no queue, so Hadoop would not start; set {ROOT_QUEUES}")),
        })
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings::new([&self.conf, &self.overrides])
    }

    /// Sets a key that nothing has set, and says whether it did.
    pub fn assume(&mut self, key: &str, value: impl ToString) -> bool {
        let unset = self.settings().entry(key).is_none_or(|entry| entry.value.trim() == "-1");
        if unset {
            self.conf.set(key, value.to_string(), ASSUMED);
        }
        unset
    }

    /// Raises a number that was assumed or is at its `default` to `least`, and says whether it did.
    pub fn assume_at_least(&mut self, key: &str, least: i64, default: i64) -> bool {
        let Some(assumed) = self.settings().entry(key).filter(|entry| entry.origin == ASSUMED) else {
            return least > default && self.assume(key, least);
        };
        let is_too_small = assumed.value.parse().is_ok_and(|value: i64| value < least);
        if is_too_small {
            self.conf.set(key, least.to_string(), ASSUMED);
        }
        is_too_small
    }

    /// Reads the allocation file, if there is one, and adds it to the plan so that a repeat finds the same.
    pub fn allocations(&mut self, plan: &mut Plan, notices: &mut Vec<Notice>) -> Result<Allocations> {
        if SchedulerKind::of(&self.settings())? == SchedulerKind::Fair {
            let found = match self.files.allocation_file {
                None => self.find_allocation_file(plan, notices)?,
                Some(_) => self.overriding_allocation_file(plan)?,
            };
            if let Some(path) = found.filter(|path| Some(path) != self.files.allocation_file.as_ref()) {
                plan.conf(&path);
                self.files.allocation_file = Some(path);
            }
        }
        let Some(path) = self.files.allocation_file.clone() else { return Ok(Allocations::default()) };
        let (name, settings) = (path.display(), self.settings());
        let scheduler = SchedulerKind::of(&settings)?;
        if settings.entry(SCHEDULER_CLASS).is_none() && settings.names_under("yarn.scheduler.capacity.").is_empty() {
            self.assume(SCHEDULER_CLASS, SchedulerKind::Fair.class());
            notices.push(Notice::new("assumed the Fair scheduler, since ").file(name).text(" is its allocation file"));
        } else if scheduler != SchedulerKind::Fair {
            let notice = Notice::about(name).text(" has no effect under ").scheduler(scheduler);
            notices.push(notice.text("; add --scheduler fair to use it"));
        }
        let text = self.files.allocations_text(&path)?;
        let allocations = fair::read(&Xml::parse(&text, &path.display().to_string())?, &self.settings(), notices)?;
        self.files.files.push(path);
        Ok(allocations)
    }

    /// Puts the content of the mapping rules' file under the key that holds rules, here and in the plan.
    pub fn inline_mapping_rules(&mut self, plan: &mut Plan) -> Result<()> {
        let settings = self.settings();
        let is_json = settings
            .find::<String>("yarn.scheduler.capacity.mapping-rule-format")?
            .is_some_and(|format| format == "json");
        // A stored scenario holds the rules of its own file, which must not outrank another that is named now.
        let is_replaced = plan.root.entry("format").is_some()
            && settings.entry(MAPPING_RULE_FILE.name).is_some_and(|file| file.origin == DEFINE)
            && self.is_set_by_scenario(MAPPING_RULES)
            && self.overrides.entry(MAPPING_RULES).is_none();
        if !is_json
            || (settings.entry(MAPPING_RULES).is_some() && !is_replaced)
            || settings.entry(MAPPING_RULE_FILE.name).is_none()
            || SchedulerKind::of(&settings)? != SchedulerKind::Capacity
        {
            return Ok(());
        }
        let path =
            self.find_file(&MAPPING_RULE_FILE, plan)?.ok_or_else(|| settings.error(MAPPING_RULE_FILE.name, MISSING))?;
        let rules = input::read_text(&path)?;
        plan.root.set_in("hadoop", MAPPING_RULES, Value::text(&rules), "");
        self.conf.set(MAPPING_RULES, rules, path.display().to_string());
        Ok(())
    }

    /// Hadoop starts without an allocation file that is missing from its class path, but not without one named in full.
    fn find_allocation_file(&mut self, plan: &Plan, notices: &mut Vec<Notice>) -> Result<Option<PathBuf>> {
        let (settings, found) = (self.settings(), self.find_file(&ALLOCATION_FILE, plan)?);
        if let Some(name) = settings.find::<String>(ALLOCATION_FILE.name)?.filter(|_| found.is_none()) {
            if name.contains('/') || self.is_set_by_scenario(ALLOCATION_FILE.name) {
                return Err(settings.error(ALLOCATION_FILE.name, MISSING).into());
            }
            notices.push(Notice::new(format!("the allocation file {name} was not found, so no queue is declared")));
        }
        if found.is_none() {
            let candidates = self.candidates(&ALLOCATION_FILE, plan)?;
            self.files.missing.extend(candidates.into_iter().filter(|path| !path.exists()));
        }
        Ok(found)
    }

    /// The file that `-D` names outranks one among the configuration files, where a stored scenario has its own.
    fn overriding_allocation_file(&self, plan: &Plan) -> Result<Option<PathBuf>> {
        if self.overrides.entry(ALLOCATION_FILE.name).is_none() {
            return Ok(None);
        }
        let named = self.candidates(&ALLOCATION_FILE, plan)?.into_iter().next();
        Ok(named.filter(|path| path.is_file()).map(|path| input::absolute(&path)))
    }

    fn find_file(&self, key: &Key, plan: &Plan) -> Result<Option<PathBuf>> {
        Ok(self.candidates(key, plan)?.into_iter().find(|path| path.is_file()).map(|path| input::absolute(&path)))
    }

    /// A key often holds a path on the real cluster, so a file of that name beside the configuration comes first.
    fn candidates(&self, key: &Key, plan: &Plan) -> Result<Vec<PathBuf>> {
        let named: String = self.settings().get(key)?;
        let named = Path::new(input::local_path(&named));
        let folders = || self.files.files.iter().rev().filter_map(|file| file.parent());
        let candidates = (self.is_set_by_scenario(key.name).then(|| plan.folder.join(named)).into_iter())
            .chain(folders().filter(|_| named.is_relative()).map(|folder| folder.join(named)))
            .chain(folders().filter_map(|folder| Some(folder.join(named.file_name()?))))
            .chain(named.is_absolute().then(|| named.to_owned()));
        Ok(candidates.collect())
    }

    /// Whether the scenario or the command line sets the key.
    fn is_set_by_scenario(&self, key: &str) -> bool {
        self.settings().entry(key) != self.files.conf.entry(key)
    }

    /// The site's layer and the overrides. A final key outranks what a job sets, as it does in a real job's master.
    /// So do the cluster's types of resource, since amounts go by their order.
    pub fn into_layers(mut self) -> (Conf, Conf) {
        if self.settings().entry(TYPES.name).is_none() {
            self.overrides.set(TYPES.name, "", ASSUMED);
        }
        let is_final = |key: &str| self.files.finals.contains(key) || key.starts_with(TYPES.name);
        for (key, entry) in self.conf.iter().filter(|(key, _)| is_final(key)) {
            if self.overrides.entry(key).is_none() {
                self.overrides.set(key, &entry.value, &entry.origin);
            }
        }
        (self.conf, self.overrides)
    }
}
