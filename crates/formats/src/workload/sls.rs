//! Traces of Hadoop's Scheduler Load Simulator (`SLSRunner`), and the jobs that they and SYNTH specifications describe.

use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

use yarnsim_containers::{ContainerGroup, ContainerWork};
use yarnsim_mapreduce::{MapReduceWork, RecordedTasks, RecordedWork, TaskKind};
use yarnsim_model::{Conf, ConfError, Distribution, JobSpec, Key, KeyedRng, Millis, Names, Resource, Settings, Time};

use super::hosts::Hosts;
use super::{Context, Format, Remark, Trace};
use crate::json::{self, Object, missing};
use crate::limits::Declared;
use crate::{Result, keys, limits};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AmType {
    MapReduce,
    /// Asks again for each container that ends.
    Stream,
    /// Asks for each container after its delay.
    Dag,
}

pub(super) const AM_TYPES: [(&str, AmType); 3] =
    [("mapreduce", AmType::MapReduce), ("stream", AmType::Stream), ("dag", AmType::Dag)];

/// The sizes that apply where a file gives none.
#[derive(PartialEq)]
pub(super) struct Defaults {
    pub container: Resource,
    pub master: Resource,
    /// `None` where the NodeManager's own key is set and SLS's is not.
    node_memory_mb: Option<i64>,
    node_vcores: Option<i64>,
}

impl Defaults {
    pub fn new(settings: &Settings) -> Result<Defaults, ConfError> {
        let memory = |key: &Key| settings.get_within(key, 1..=limits::MEMORY_MB);
        let vcores = |key: &Key| settings.get_within(key, 1..=limits::VCORES);
        let applies = |ours: &Key, nodes: &Key| settings.entry(ours.name).is_some() || settings.get(nodes) == Ok(-1);
        Ok(Defaults {
            container: Resource::new(memory(&keys::SLS_CONTAINER_MEMORY)?, vcores(&keys::SLS_CONTAINER_VCORES)?),
            master: Resource::new(memory(&keys::SLS_MASTER_MEMORY)?, vcores(&keys::SLS_MASTER_VCORES)?),
            node_memory_mb: applies(&keys::SLS_NODE_MEMORY, &keys::NODE_MEMORY)
                .then_some(memory(&keys::SLS_NODE_MEMORY)?),
            node_vcores: applies(&keys::SLS_NODE_VCORES, &keys::NODE_VCORES).then_some(vcores(&keys::SLS_NODE_VCORES)?),
        })
    }

    pub fn add_host<'a>(
        &self,
        hosts: &'a mut Hosts,
        name: &str,
        rack: Option<&str>,
    ) -> Option<&'a mut super::hosts::Host> {
        let host = hosts.add(name, rack)?;
        (host.memory_mb, host.vcores) = (self.node_memory_mb, self.node_vcores);
        Some(host)
    }

    pub fn add_numbered_hosts(&self, hosts: &mut Hosts, nodes: u32, racks: u32) {
        for node in 0..nodes {
            self.add_host(hosts, &format!("node{node}"), Some(&format!("rack{}", node % racks.max(1))));
        }
    }
}

/// Containers that are alike.
pub(super) struct Tasks {
    pub kind: TaskKind,
    pub opportunistic: bool,
    pub group: ContainerGroup,
}

impl Tasks {
    /// Whether `key` of `object` asks for opportunistic containers.
    pub fn is_opportunistic(object: Object, key: &str) -> Result<bool, String> {
        Ok(object.word(key, &[("GUARANTEED", false), ("OPPORTUNISTIC", true)])?.unwrap_or(false))
    }

    pub fn kind(object: Object, key: &str) -> TaskKind {
        if object.text(key).is_some_and(|kind| kind.eq_ignore_ascii_case("reduce")) {
            TaskKind::Reduce
        } else {
            TaskKind::Map
        }
    }
}

pub(super) struct Application {
    pub master: AmType,
    pub master_size: Resource,
    /// How long a stream runs.
    pub lifetime: Millis,
    pub tasks: Vec<Tasks>,
}

pub(super) fn read(text: impl BufRead, path: &Path, context: &Context) -> Result<Trace> {
    let defaults = Defaults::new(&context.settings)?;
    let (mut trace, mut tasks, mut declared) = (Trace::default(), Vec::new(), Declared::default());
    let mut has_numbered_hosts = false;
    json::for_each(text, path, &["job.tasks"], |list, object| {
        if list.is_some() {
            object.text("container.host").map(|host| defaults.add_host(&mut trace.seen_hosts, &host, None));
            tasks.push(read_tasks(object, &defaults)?);
            return Ok(());
        }
        if let Some(nodes) = object.amount("num.nodes", limits::NODES)? {
            if std::mem::replace(&mut has_numbered_hosts, true) {
                return Err("num.nodes is given a second time".into());
            }
            defaults.add_numbered_hosts(
                &mut trace.seen_hosts,
                nodes,
                object.amount("num.racks", limits::NODES)?.unwrap_or(1),
            );
            if tasks.is_empty() && object.value("job.start.ms").is_none() {
                return Ok(());
            }
        }
        add_job(object, std::mem::take(&mut tasks), &defaults, &mut declared, &mut trace)
    })?;
    Ok(trace)
}

fn size(object: Object, prefix: &str, default: Resource) -> Result<Resource, String> {
    Ok(Resource::new(
        object.amount(&format!("{prefix}.memory-mb"), limits::MEMORY_MB)?.unwrap_or(default.memory_mb()),
        object.amount(&format!("{prefix}.vcores"), limits::VCORES)?.unwrap_or(default.vcores()),
    ))
}

fn read_tasks(object: Object, defaults: &Defaults) -> Result<Tasks, String> {
    let time = |key| object.amount(key, limits::TIME);
    let span = time("container.end.ms")?.zip(time("container.start.ms")?).map(|(end, start)| end.saturating_sub(start));
    let duration = time("container.duration.ms")?.or(time("duration.ms")?).or(span).filter(|&duration| duration > 0);
    let duration = duration.ok_or("a task needs a positive container.duration.ms, or an end after its start")?;
    Ok(Tasks {
        kind: Tasks::kind(object, "container.type"),
        opportunistic: Tasks::is_opportunistic(object, "container.execution.type")?,
        group: ContainerGroup {
            count: object.amount("count", limits::TASKS)?.unwrap_or(1).max(1),
            size: size(object, "container", defaults.container)?,
            priority: object.amount("container.priority", i32::MAX)?.unwrap_or(20),
            duration: Distribution::Fixed(duration),
            delay: time("container.request.delay")?.unwrap_or(0),
            host: object.text("container.host"),
        },
    })
}

fn add_job(
    object: Object,
    tasks: Vec<Tasks>,
    defaults: &Defaults,
    declared: &mut Declared,
    trace: &mut Trace,
) -> Result<(), String> {
    if tasks.is_empty() {
        return Err(missing("job.tasks"));
    }
    let start = object.amount("job.start.ms", limits::TIME)?.ok_or_else(|| missing("job.start.ms"))?;
    let copies = object.amount("job.count", limits::JOBS)?.unwrap_or(1).max(1);
    let application = Application {
        // SLS documents the short key and reads the long one.
        master: object
            .word("yarn.sls.am.type", &AM_TYPES)?
            .or(object.word("am.type", &AM_TYPES)?)
            .unwrap_or(AmType::MapReduce),
        master_size: size(object, "am", defaults.master)?,
        lifetime: object.amount("job.end.ms", limits::TIME)?.unwrap_or(0).saturating_sub(start),
        tasks,
    };
    let remarks = application.remarks();
    let mut job = application.into_job(KeyedRng::new(0), declared)?;
    job.submit = Time(start);
    job.queue = object.text("job.queue.name");
    job.user = object.text("job.user").unwrap_or_else(|| "default".to_owned());
    if let Some(label) = object.text("job.label.expression") {
        Arc::make_mut(&mut job.hadoop).set("mapreduce.job.node-label-expression", label, "job.label.expression");
    }
    job.source_id = object.text("job.id").unwrap_or_default();
    declared.add_copies(&job, copies - 1)?;
    let id = &job.source_id;
    (1..=copies).try_for_each(|copy| {
        let source_id = if copies > 1 && !id.is_empty() { format!("{id}-{copy}") } else { id.clone() };
        let name = if id.is_empty() { "job".to_owned() } else { source_id.clone() };
        trace.add(JobSpec { source_id, name, ..job.clone() }, Format::Sls, &remarks)
    })
}

impl Application {
    fn of_kind(&self, kind: TaskKind) -> impl Iterator<Item = &ContainerGroup> {
        self.tasks.iter().filter(move |tasks| tasks.kind == kind).map(|tasks| &tasks.group)
    }

    fn largest(&self, kind: TaskKind) -> Option<Resource> {
        self.of_kind(kind).map(|group| group.size).reduce(Resource::max_each)
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let uneven = |kind| {
            let largest = self.largest(kind);
            self.master == AmType::MapReduce && self.of_kind(kind).any(|group| Some(group.size) != largest)
        };
        let opportunistic =
            self.tasks.iter().filter(|tasks| tasks.opportunistic).map(|tasks| u64::from(tasks.group.count));
        vec![
            ("opportunistic containers, run as guaranteed ones", opportunistic.sum()),
            (
                "MapReduce jobs whose maps or reduces differ in size, run with the largest",
                (uneven(TaskKind::Map) || uneven(TaskKind::Reduce)).into(),
            ),
        ]
    }

    /// A job without name, owner or arrival.
    pub fn into_job(self, rng: KeyedRng, declared: &mut Declared) -> Result<JobSpec, String> {
        let total: u64 = self.tasks.iter().map(|tasks| u64::from(tasks.group.count)).sum();
        limits::at_most(total, limits::TASKS.into(), "tasks")?;
        let is_uniform = |kind| self.of_kind(kind).enumerate().all(|(place, group)| place == 0 && group.host.is_none());
        let lists_tasks =
            self.master == AmType::MapReduce && !(is_uniform(TaskKind::Map) && is_uniform(TaskKind::Reduce));
        if lists_tasks {
            declared.add(total.saturating_sub(self.tasks.len() as u64))?;
        }
        if self.master != AmType::MapReduce {
            let delay = |group: &ContainerGroup| if self.master == AmType::Dag { group.delay } else { 0 };
            let groups =
                self.tasks.iter().map(|tasks| ContainerGroup { delay: delay(&tasks.group), ..tasks.group.clone() });
            let lifetime = (self.master == AmType::Stream).then_some(self.lifetime);
            let work = ContainerWork { master: self.master_size, groups: groups.collect(), lifetime };
            return Ok(JobSpec::new("", work));
        }
        let count = |kind| Some(self.of_kind(kind).map(|group| group.count).sum());
        let time = |kind| self.of_kind(kind).next().map(|group| group.duration).filter(|_| !lists_tasks);
        let work = MapReduceWork {
            maps: count(TaskKind::Map),
            reduces: count(TaskKind::Reduce),
            map_time: time(TaskKind::Map),
            reduce_time: time(TaskKind::Reduce),
            replay: lists_tasks.then(|| self.replay(rng)),
            ..MapReduceWork::default()
        };
        // SLS starts reducers after the last map and never speculates, and its durations assume as much.
        let habits = [
            ("mapreduce.job.reduce.slowstart.completedmaps", "1.0"),
            ("mapreduce.map.speculative", "false"),
            ("mapreduce.reduce.speculative", "false"),
        ];
        let inherited = Arc::new(habits.into_iter().collect());
        Ok(JobSpec { inherited, hadoop: Arc::new(self.sizes()), ..JobSpec::new("", work) })
    }

    fn sizes(&self) -> Conf {
        let sizes = [
            (Some(self.master_size), "yarn.app.mapreduce.am.resource.mb", "yarn.app.mapreduce.am.resource.cpu-vcores"),
            (self.largest(TaskKind::Map), "mapreduce.map.memory.mb", "mapreduce.map.cpu.vcores"),
            (self.largest(TaskKind::Reduce), "mapreduce.reduce.memory.mb", "mapreduce.reduce.cpu.vcores"),
        ];
        let given = sizes
            .into_iter()
            .filter_map(|(size, memory, vcores)| Some([(memory, size?.memory_mb()), (vcores, size?.vcores())]));
        given.flatten().map(|(key, amount)| (key, amount.max(1))).collect()
    }

    fn replay(&self, mut rng: KeyedRng) -> RecordedTasks {
        let mut hosts = Names::default();
        let mut tasks = |kind| {
            let each = self.of_kind(kind).flat_map(|group| std::iter::repeat_n(group, group.count as usize));
            let task = |group: &ContainerGroup| RecordedWork {
                time: group.duration.draw(&mut rng),
                split_hosts: group.host.iter().filter(|_| kind == TaskKind::Map).map(|host| hosts.add(host)).collect(),
                ..RecordedWork::default()
            };
            each.map(task).collect()
        };
        let (maps, reduces) = (tasks(TaskKind::Map), tasks(TaskKind::Reduce));
        RecordedTasks { hosts: hosts.into_list(), maps, reduces, ..RecordedTasks::default() }
    }
}
