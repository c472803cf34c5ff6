//! Finds the jobs and the nodes that a fault or an action names.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{JobKey, JobSpec, NodeId, NodeSpec};

use super::table::Table;
use crate::error::closest;
use crate::{Error, Result, units};

/// The places of the things that have each name.
type Index<'a> = HashMap<&'a str, Vec<usize>>;

/// Each index is built when it is first needed, since most scenarios name nothing.
pub(super) struct Targets<'a> {
    nodes: &'a [NodeSpec],
    jobs: &'a [Arc<JobSpec>],
    by_host: OnceCell<Index<'a>>,
    by_rack: OnceCell<Index<'a>>,
    by_job: OnceCell<Index<'a>>,
}

impl<'a> Targets<'a> {
    pub fn new(nodes: &'a [NodeSpec], jobs: &'a [Arc<JobSpec>]) -> Targets<'a> {
        Targets { nodes, jobs, by_host: OnceCell::new(), by_rack: OnceCell::new(), by_job: OnceCell::new() }
    }

    /// By the table's `node` and `rack`. `what` is the table, for a message.
    pub fn nodes(&self, table: &Table, what: &str) -> Result<Vec<NodeId>> {
        let (first, last) = (&self.nodes[0], &self.nodes[self.nodes.len() - 1]);
        let named = table.list("node", |name| {
            let unknown = || format!("the cluster has no such node; its nodes are {} to {}", first.name, last.name);
            let hosts = self.by_host.get_or_init(|| index(self.nodes.iter().map(|node| [node.name.as_str()])));
            hosts.get(name.trim()).cloned().ok_or_else(unknown)
        })?;
        let on_racks = table.list("rack", |name| {
            let unknown = || format!("the cluster has no such rack; its first is {}", first.rack);
            let racks = self.by_rack.get_or_init(|| index(self.nodes.iter().map(|node| [node.rack.trim_matches('/')])));
            racks.get(name.trim_matches('/')).cloned().ok_or_else(unknown)
        })?;
        let nodes = Vec::from_iter(named.into_iter().chain(on_racks).flatten().map(|place| NodeId(place as u32)));
        if nodes.is_empty() {
            let problem = format!("this {what} needs a node or a rack, as in node = {:?}", first.name);
            return Err(Error::new(&table.origin, problem));
        }
        Ok(nodes)
    }

    /// By the table's `job_number`, or else its `job`. It may have no other keys than `others`.
    pub fn job(&self, table: &Table, others: &[&str]) -> Result<JobKey> {
        let numbered = self.numbered_job(table, "job_number")?;
        table.allow(&[others, &[if numbered.is_some() { "job_number" } else { "job" }]].concat())?;
        numbered.map_or_else(|| table.need("job", |name| self.named_job(name)), Ok)
    }

    /// By its place among the jobs, from 1.
    pub fn numbered_job(&self, table: &Table, key: &str) -> Result<Option<JobKey>> {
        Ok(table.get(key, units::whole(1..=self.jobs.len() as u32))?.map(|number| JobKey(number - 1)))
    }

    /// By its name or its id in the trace.
    fn named_job(&self, name: &str) -> Result<JobKey, String> {
        let places = self.by_job.get_or_init(|| index(self.jobs.iter().map(|job| [job.name.as_str(), &job.source_id])));
        match places.get(name).map(Vec::as_slice) {
            Some(&[place]) => Ok(JobKey(place as u32)),
            Some(_) => Err("several jobs have this name; give the one that you mean a name of its own".into()),
            None => Err(match closest(name, self.jobs.iter().map(|job| job.name.as_str())) {
                Some(name) => format!("no job has this name; did you mean {name:?}?"),
                None => "no job has this name or id".into(),
            }),
        }
    }
}

fn index<'a, const N: usize>(names: impl Iterator<Item = [&'a str; N]>) -> Index<'a> {
    let mut index = Index::new();
    for (place, name) in names.enumerate().flat_map(|(place, names)| names.map(|name| (place, name))) {
        let places = index.entry(name).or_default();
        places.extend((places.last() != Some(&place)).then_some(place));
    }
    index
}
