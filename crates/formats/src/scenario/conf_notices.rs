//! Notices about what a cluster's configuration lacks, or holds in vain.

use std::path::PathBuf;

use super::site::Site;
use crate::keys::{ALLOCATION_FILE, NODE_MEMORY, ROOT_QUEUES, SchedulerKind};
use crate::{Notice, Result, input};

/// A client's copy of the configuration, which is the one that most people can reach, describes no cluster.
/// Call this before anything is assumed. `nodes_are_sized` is whether every node has a size of its own.
pub(super) fn undescribed_cluster(site: &Site, nodes_are_sized: bool) -> Result<Option<Notice>> {
    let settings = site.settings();
    let lacks_size = !nodes_are_sized && settings.get::<i64>(&NODE_MEMORY)? < 0;
    let scheduler = SchedulerKind::of(&settings)?;
    let (lacks_queues, file) = match scheduler {
        SchedulerKind::Capacity => (settings.entry(ROOT_QUEUES).is_none(), "capacity-scheduler.xml"),
        SchedulerKind::Fair => (site.files.allocation_file.is_none(), "allocation file"),
        SchedulerKind::Fifo => (false, ""),
    };
    let size = "give --node-memory, or --topology with a saved /ws/v1/cluster/nodes response";
    let queues = format!("give --conf the ResourceManager's {file}");
    let text = match (lacks_size, lacks_queues) {
        (true, true) => {
            format!("has neither a node size nor queues, as is usual for a client's copy; {size}, and {queues}")
        }
        (true, false) => format!("has no node size; {size}"),
        // The Capacity scheduler's queues get a notice when they are assumed.
        (false, true) if scheduler == SchedulerKind::Fair => {
            format!("has no queues, so jobs create their own; {queues}")
        }
        (false, _) => return Ok(None),
    };
    Ok(site.files.has_yarn_site.then(|| Notice::new(format!("the configuration {text}"))))
}

/// The allocation files in these configuration folders that declare queues, if another scheduler is in use.
pub(super) fn unused_allocation_files(site: &Site, conf: &[PathBuf]) -> Result<Vec<Notice>> {
    let scheduler = SchedulerKind::of(&site.settings())?;
    if scheduler == SchedulerKind::Fair || site.files.allocation_file.is_some() {
        return Ok(Vec::new());
    }
    let named = PathBuf::from(site.settings().get::<String>(&ALLOCATION_FILE)?);
    let files = conf.iter().filter_map(|folder| Some(folder.join(named.file_name()?)));
    let with_queues = files.filter(|file| input::read_text(file).is_ok_and(|text| text.contains("<queue")));
    let notice = |file: PathBuf| {
        let notice = Notice::about(file.display()).text(" has no effect under ").scheduler(scheduler);
        notice.text("; add --scheduler fair to use it")
    };
    Ok(with_queues.map(notice).collect())
}
