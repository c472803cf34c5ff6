//! The scenario's `[[jobs]]`, read and written.

use std::sync::Arc;

use yarnsim_model::{Conf, JobSpec, Time};

use super::links;
use super::table::{Table, Value};
use crate::limits::Declared;
use crate::shared_confs::SharedConfs;
use crate::units::{self, write_duration};
use crate::workload::Jobs;
use crate::{Error, Result, limits, work};

const COMMON: [&str; 10] =
    ["name", "id", "submit", "user", "queue", "kill_after", "count", "every", "hadoop", "inherited"];

/// The jobs of a scenario's own tables.
pub(super) fn read_all(tables: &[&Table]) -> Result<Jobs> {
    let (mut jobs, mut declared, mut shared) = (Vec::new(), Declared::default(), SharedConfs::default());
    let copies = |table: &&Table| {
        let count = table.get("count", units::whole(2..=limits::JOBS)).ok()??;
        Some((table.get("name", units::name).ok()??, count))
    };
    let (counts, mut link_count) = (tables.iter().filter_map(copies).collect(), 0);
    for table in tables {
        let (own_links, first) = (links::read(table)?, jobs.len());
        let count = table.get("count", units::whole(0..=limits::JOBS))?.unwrap_or(1);
        let submit = Time(table.get("submit", units::duration)?.unwrap_or(0));
        read(table, &links::KEYS, &mut declared, |mut job| {
            job.links.clone_from(&own_links);
            if let Some(links) = &mut job.links {
                links::for_copy(links, ((jobs.len() - first) as u32 + 1, count), &counts);
                links.deadline = links.deadline.map(|deadline| deadline + (job.submit - submit));
                link_count += links.after.len() + links.waits_for.len();
                limits::at_most(link_count, limits::LINKS, "links between jobs")?;
            }
            limits::check_job(&job)?;
            shared.share(&mut job);
            jobs.push(Box::new(job));
            Ok(())
        })?;
    }
    Ok(jobs)
}

/// Gives `add` the job that a table describes, or its `count` copies. It may refuse one, with a reason.
pub(crate) fn read(
    table: &Table,
    other_keys: &[&'static str],
    declared: &mut Declared,
    mut add: impl FnMut(JobSpec) -> Result<(), String>,
) -> Result<()> {
    let job = read_one(table, other_keys)?;
    let count = table.get("count", units::whole(0..=limits::JOBS))?.unwrap_or(1);
    let every = table.get("every", units::duration)?.unwrap_or(0);
    let copy = |copy: u32| JobSpec {
        name: if count > 1 { format!("{}-{}", job.name, copy + 1) } else { job.name.clone() },
        submit: job.submit + every.saturating_mul(copy.into()),
        ..job.clone()
    };
    let declared = declared.add_jobs(count).and_then(|()| declared.add_copies(&job, count.saturating_sub(1)));
    declared
        .and_then(|()| (0..count).map(copy).try_for_each(&mut add))
        .map_err(|problem| Error::new(&table.origin, problem))
}

/// `other_keys` are those that the caller reads.
pub(crate) fn read_one(table: &Table, other_keys: &[&'static str]) -> Result<JobSpec> {
    table.allow(&COMMON.into_iter().chain(work::keys()).chain(other_keys.iter().copied()).collect::<Vec<_>>())?;
    let text = |text: &str| Ok(text.to_owned());
    let layer = |key| table.conf(key).map(Arc::new);
    Ok(JobSpec {
        source_id: table.get("id", text)?.unwrap_or_default(),
        name: table.get("name", text)?.unwrap_or_else(|| "job".to_owned()),
        user: table.get("user", units::name)?.unwrap_or_else(|| JobSpec::DEFAULT_USER.to_owned()),
        queue: table.get("queue", units::name)?,
        submit: Time(table.get("submit", units::duration)?.unwrap_or(0)),
        kill_after: table.get("kill_after", units::duration)?,
        inherited: layer("inherited")?,
        hadoop: layer("hadoop")?,
        links: None,
        is_background: false,
        actual: None,
        work: work::read(table)?,
    })
}

/// The table that [`read`] turns back into `job`.
pub(super) fn write(job: &JobSpec) -> Table {
    let layer = |conf: &Conf| (!conf.is_empty()).then(|| conf.into());
    let fields = [
        ("name", Some(Value::text(&job.name))),
        ("id", (!job.source_id.is_empty()).then(|| Value::text(&job.source_id))),
        ("submit", Some(Value::text(write_duration(job.submit.0)))),
        ("user", Some(Value::text(&job.user))),
        ("queue", job.queue.as_ref().map(Value::text)),
        ("kill_after", job.kill_after.map(write_duration).map(Value::Text)),
        ("hadoop", layer(&job.hadoop)),
        ("inherited", layer(&job.inherited)),
    ];
    Table::of_fields(fields.into_iter().chain(work::write(&*job.work)))
}
