//! What an operator has edited before refreshing the queues, in a scenario or on a live cluster.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use yarnsim_model::{Conf, Key, QueueChanges, Settings};

use crate::hadoop::{self, Configuration, Modelled, UsedSettings};
use crate::keys::{ALLOCATION_FILE, MAPPING_RULE_FILE, MAPPING_RULES, ROOT_QUEUES, SCHEDULER_CLASS, SchedulerKind};
use crate::xml::Xml;
use crate::{Error, Notice, Result, fair, input};

/// The edit as text, which names no file.
#[derive(Clone, Debug, Default)]
pub struct QueueEdit {
    pub hadoop: Conf,
    /// See [`QueueChanges::replace`].
    pub replace: bool,
    /// Where an allocation file is from, for messages, and its XML.
    pub allocations: Option<(String, String)>,
    /// The files that were read, or would have been if they were there.
    pub inputs: Vec<PathBuf>,
}

impl QueueEdit {
    /// From configuration folders and files, and settings that outrank those.
    pub fn read(conf: &[PathBuf], hadoop: &Conf) -> Result<QueueEdit> {
        for (name, entry) in hadoop.iter() {
            if let Some(problem) = why_not_refreshed(name) {
                return Err(Error::new(&entry.origin, format!("{name} cannot be refreshed: {problem}")));
            }
        }
        let files = hadoop::read_conf(conf)?;
        let mut edit = QueueEdit { hadoop: files.conf.clone(), ..QueueEdit::default() };
        // A whole folder has such keys without any mistake.
        edit.hadoop.retain(|name| why_not_refreshed(name).is_none());
        edit.hadoop.extend(hadoop);
        edit.replace = files.conf.entry(ROOT_QUEUES).is_some();
        edit.inputs = [files.files.clone(), files.missing.clone()].concat();
        if let Some(path) = files.allocation_file.clone().or(beside(&files, &ALLOCATION_FILE)?) {
            edit.allocations = Some((path.display().to_string(), input::read_text(&path)?));
            edit.inputs.push(path);
        }
        if let Some(path) = beside(&files, &MAPPING_RULE_FILE)?.filter(|_| edit.hadoop.entry(MAPPING_RULES).is_none()) {
            edit.hadoop.set(MAPPING_RULES, input::read_text(&path)?, path.display().to_string());
            edit.inputs.push(path);
        }
        Ok(edit)
    }

    /// Drops the settings that the simulation does not use, which may be secrets.
    pub fn trim(&mut self, modelled: &Modelled) {
        let mut used = UsedSettings::new(modelled);
        used.follow(&[&self.hadoop]);
        self.hadoop = used.trim_for_storage(&self.hadoop);
    }

    /// Expands its references, as [`hadoop::trim_job`] does those of a client's job.
    pub fn expand(&mut self, before: &Conf) -> Result<()> {
        self.hadoop = hadoop::with_references_expanded(&self.hadoop, &[before, &self.hadoop], "the refresh")?;
        Ok(())
    }

    /// Checks the edit against the settings `before` it, and gives notice of what in it has no effect.
    pub fn changes(&self, before: &Conf, modelled: &Modelled, notices: &mut Vec<Notice>) -> Result<QueueChanges> {
        let mut changes = QueueChanges { hadoop: self.hadoop.clone(), replace: self.replace, allocations: None };
        let mut after = changes.applied_to(before);
        let scheduler = SchedulerKind::of(&Settings::new([before]))?;
        if let Some((origin, text)) = self.allocations.as_ref().filter(|_| scheduler == SchedulerKind::Fair) {
            let allocations = fair::read(&Xml::parse(text, origin)?, &Settings::new([&after]), notices)?;
            changes.allocations = Some(Arc::new(allocations));
        }
        let prefix = if scheduler == SchedulerKind::Capacity { "yarn." } else { "yarn.scheduler.fair." };
        if changes.allocations.is_none() && !self.hadoop.iter().any(|(name, _)| name.starts_with(prefix)) {
            notices.push(Notice::new("a refresh of the queues changes no setting of ").scheduler(scheduler));
        }
        // The earlier settings have had their notices, and only say here which scheduler and queues there are.
        after.retain(|name| self.hadoop.entry(name).is_some() || name == SCHEDULER_CLASS || name.ends_with(".queues"));
        let (settings, no_files) = (Settings::new([&after]), Configuration::default());
        notices.extend(hadoop::ineffective::notices(&settings, &no_files, std::iter::empty(), modelled)?);
        Ok(changes)
    }
}

/// Says so if the key could only be a mistake in a refresh.
fn why_not_refreshed(name: &str) -> Option<&'static str> {
    let is_of_jobs = ["yarnsim.", "mapreduce.", "spark.", "tez."].iter().any(|start| name.starts_with(start));
    match name {
        _ if name == ALLOCATION_FILE.name => Some("give the new file as `conf`"),
        _ if name == MAPPING_RULE_FILE.name => Some("give the new rules in `conf`, or as mapping-rule-json"),
        SCHEDULER_CLASS => Some("the scheduler cannot change during a run"),
        _ => is_of_jobs.then_some("a refresh reads only the scheduler's settings"),
    }
}

/// The file that the key names, if one of that name lies beside the configuration files.
fn beside(files: &Configuration, key: &Key) -> Result<Option<PathBuf>> {
    let named: String = Settings::new([&files.conf]).get(key)?;
    let name = Path::new(&named).file_name();
    Ok(files.files.iter().rev().filter_map(|file| Some(file.with_file_name(name?))).find(|path| path.is_file()))
}
