//! The scenario's `[[actions]]`.

use std::path::PathBuf;
use std::sync::Arc;

use yarnsim_model::{Action, ActionKind, Conf, Time};

use super::queue_edit::QueueEdit;
use super::site::Site;
use super::table::Table;
use super::targets::Targets;
use crate::hadoop::{Modelled, UsedSettings};
use crate::{Error, Notice, Result, input, limits, units};

const KINDS: [&str; 4] = ["refresh-queues", "move", "priority", "drain"];
const COMMON_KEYS: [&str; 3] = ["at", "kind", "after_job_number"];

/// The tables in order of time, with the files that they name read. Jobs and nodes are not known yet.
pub(super) struct Actions {
    tables: Vec<PlannedAction>,
}

struct PlannedAction {
    at: u64,
    kind: &'static str,
    table: Table,
    edit: Option<QueueEdit>,
}

impl Actions {
    pub fn read(root: &Table) -> Result<Actions> {
        let read_one = |table: &Table| {
            let kind = table.need("kind", units::one_of("action", &KINDS))?;
            let edit = (kind == "refresh-queues").then(|| read_edit(table)).transpose()?;
            Ok(PlannedAction { at: table.need("at", units::duration)?, kind, table: table.clone(), edit })
        };
        let mut tables: Vec<_> = root.tables("actions")?.into_iter().map(read_one).collect::<Result<_>>()?;
        tables.sort_by_key(|action| action.at);
        Ok(Actions { tables })
    }

    fn edits(&self) -> impl Iterator<Item = &QueueEdit> {
        self.tables.iter().filter_map(|action| action.edit.as_ref())
    }

    /// What each refresh sets.
    pub fn settings(&self) -> impl Iterator<Item = &Conf> {
        self.edits().map(|edit| &edit.hadoop)
    }

    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.edits().flat_map(|edit| edit.inputs.clone())
    }

    pub fn resolve(
        &self,
        targets: &Targets,
        start: Time,
        (site, used, modelled): (&Site, &UsedSettings, &Modelled),
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Action>> {
        let mut settings = site.conf.under(&site.overrides);
        let mut actions = Vec::new();
        for PlannedAction { at, kind, table, edit } in &self.tables {
            let keys = |own: &[&'static str]| [&COMMON_KEYS, own].concat();
            let kinds = match (*kind, edit) {
                (_, Some(edit)) => {
                    let mut changes = edit.changes(&settings, modelled, notices)?;
                    changes.hadoop = used.trim(&changes.hadoop);
                    settings = changes.applied_to(&settings);
                    vec![ActionKind::RefreshQueues(Arc::new(changes))]
                }
                ("move", _) => {
                    let job = targets.job(table, &keys(&["queue"]))?;
                    vec![ActionKind::Move { job, queue: table.need("queue", units::name)? }]
                }
                ("priority", _) => {
                    let job = targets.job(table, &keys(&["priority"]))?;
                    vec![ActionKind::Priority {
                        job,
                        priority: table.need("priority", units::whole(i32::MIN..=i32::MAX))?,
                    }]
                }
                _ => {
                    table.allow(&keys(&["node", "rack", "timeout"]))?;
                    let timeout = table.get("timeout", units::duration)?;
                    targets
                        .nodes(table, "action")?
                        .into_iter()
                        .map(|node| ActionKind::Drain { node, timeout })
                        .collect()
                }
            };
            let after = targets.numbered_job(table, "after_job_number")?;
            actions.extend(kinds.into_iter().map(|kind| Action { at: start + *at, kind, after }));
            limits::at_most(actions.len(), limits::FAULTS, "actions")
                .map_err(|problem| Error::new(&table.origin, problem))?;
        }
        Ok(actions)
    }
}

fn read_edit(table: &Table) -> Result<QueueEdit> {
    table.allow(&[&COMMON_KEYS[..], &["hadoop", "conf", "replace", "allocations"]].concat())?;
    if ["hadoop", "conf", "allocations"].iter().all(|key| table.entry(key).is_none()) {
        return Err(Error::new(&table.origin, "a refresh needs `hadoop` or `conf`, to say what has changed"));
    }
    let paths = Vec::from_iter(table.paths("conf")?.iter().map(|path| input::absolute(path)));
    let mut edit = QueueEdit::read(&paths, &table.conf("hadoop")?)?;
    edit.replace = table.get("replace", units::boolean)?.unwrap_or(edit.replace);
    if let Some(entry) = table.entry("allocations") {
        edit.allocations = Some((entry.origin.clone(), entry.read(|text| Ok(text.to_owned()))?));
    }
    Ok(edit)
}
