//! The headline of a run: `summary.json`, and what `yarnsim run` prints.

mod display;

use std::collections::BTreeMap;

use serde::Serialize;
use yarnsim_model::{Millis, Outcome, ResourceType};

use crate::causes::{CauseTotal, Causes};
use crate::figures::{FiguresBuilder, ratio};
use crate::job::Slowness;
use crate::timeline::Timeline;
use crate::top_n::TopN;
use crate::{Bill, Figures, Header, Job};

/// How many jobs a list in the summary holds, and how many queues its table.
const LISTED: usize = 12;

/// It serialises as `summary.json`, and displays as what `yarnsim run` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub header: Header,
    #[serde(flatten)]
    pub figures: Figures,
    /// The share of the cluster that containers held, from the first submission on.
    pub memory_utilisation: Option<f64>,
    pub vcore_utilisation: Option<f64>,
    /// The same for each custom type of resource.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_utilisation: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub bill: Bill,
    /// The fewest nodes and the most, until the last job ended.
    #[serde(skip)]
    node_range: Option<(u32, u32)>,
    /// Where the jobs' time went, the largest part first.
    pub causes: Vec<CauseTotal>,
    pub queues: Vec<QueueSummary>,
    /// The first few.
    pub unsuccessful_jobs: Vec<ListedJob>,
    /// Of those that succeeded.
    pub slowest_jobs: Vec<ListedJob>,
}

/// The figures of the jobs in one queue.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QueueSummary {
    pub queue: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// The share of the whole cluster's memory that this queue held.
    pub memory_utilisation: Option<f64>,
}

/// A job in one of the summary's lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ListedJob {
    pub job_id: String,
    pub name: String,
    pub queue: String,
    pub state: Outcome,
    pub uber: bool,
    pub maps: u32,
    pub reduces: u32,
    pub am_wait_ms: Option<Millis>,
    pub time_ms: Option<Millis>,
    pub diagnostics: String,
}

/// Adds jobs up, in any order, for a [`Summary`].
pub(crate) struct Summariser {
    all: FiguresBuilder,
    pub queues: BTreeMap<String, FiguresBuilder>,
    first_submit: Option<Millis>,
    resource_ms: BTreeMap<String, u64>,
    causes: Causes,
    unsuccessful: TopN<u32, ListedJob>,
    slowest: TopN<Slowness, ListedJob>,
}

impl Summariser {
    pub fn new() -> Summariser {
        let (all, queues, first_submit, resource_ms, causes) = Default::default();
        let (unsuccessful, slowest) = (TopN::new(LISTED), TopN::new(LISTED));
        Summariser { all, queues, first_submit, resource_ms, causes, unsuccessful, slowest }
    }

    pub fn add(&mut self, job: &Job) {
        let figures = job.figures();
        self.all.add(&figures);
        self.queues.entry(job.queue.clone()).or_default().add(&figures);
        self.first_submit = self.first_submit.into_iter().chain([job.submit_ms]).min();
        for (name, &held) in &job.resource_ms {
            *self.resource_ms.entry(name.clone()).or_default() += figures.part_in_run(held);
        }
        self.causes.add(job);
        if job.succeeded() {
            self.slowest.offer(job.slowness(), || ListedJob::of(job));
        } else {
            self.unsuccessful.offer(job.number, || ListedJob::of(job));
        }
    }

    pub fn summary(&self, header: Header, timeline: &Timeline) -> Summary {
        let figures = self.all.figures();
        let (start, end) = (self.first_submit.unwrap_or(0), timeline.end(figures.makespan_ms));
        let available = |kind| timeline.available(&header, kind, start, end);
        let (memory_mb_ms, vcore_ms) = (available(ResourceType::Memory), available(ResourceType::Vcores));
        let utilisation = |(kind, name): (ResourceType, &str)| {
            Some((name.to_owned(), ratio(*self.resource_ms.get(name)? as f64, available(kind))?))
        };
        let resource_utilisation = header.custom_types().filter_map(utilisation).collect();
        // Of several samples at one time, only the last held.
        let held = timeline.nodes.chunk_by(|a, b| a.at == b.at).filter_map(<[_]>::last);
        let node_counts = held.take_while(|it| it.at.0 <= figures.makespan_ms).map(|it| it.nodes);
        let queue = |(queue, builder): (&String, &FiguresBuilder)| {
            let figures = builder.figures();
            let memory_utilisation = ratio(figures.held_in_run[0] as f64, memory_mb_ms);
            QueueSummary { queue: queue.clone(), figures, memory_utilisation }
        };
        Summary {
            header,
            memory_utilisation: ratio(figures.held_in_run[0] as f64, memory_mb_ms),
            vcore_utilisation: ratio(figures.held_in_run[1] as f64, vcore_ms),
            resource_utilisation,
            bill: timeline.bill(&figures),
            node_range: node_counts.clone().min().zip(node_counts.max()),
            figures,
            causes: self.causes.ranked(),
            queues: self.queues.iter().map(queue).collect(),
            unsuccessful_jobs: self.unsuccessful.iter().cloned().collect(),
            slowest_jobs: self.slowest.iter().cloned().collect(),
        }
    }
}

impl ListedJob {
    fn of(job: &Job) -> ListedJob {
        ListedJob {
            job_id: job.job_id.clone(),
            name: job.name.clone(),
            queue: job.queue.clone(),
            state: job.state,
            uber: job.uber,
            maps: job.maps,
            reduces: job.reduces,
            am_wait_ms: job.am_wait(),
            time_ms: job.time(),
            diagnostics: job.diagnostics.clone(),
        }
    }
}
