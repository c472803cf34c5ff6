//! The rows of `attempts.csv`. There can be millions, so they are put together byte by byte.

use yarnsim_model::{AttemptRecord, ClusterStamp, Counter, Locality, NodeId, Role, TaskKind, Time, Topology};

use crate::text;

pub(super) const COLUMNS: &str = "job_id,attempt_id,kind,container_id,node,memory_mb,vcores,requested_ms,start_ms,\
                                  finish_ms,state,speculative,locality,shuffle_finish_ms,cpu_ms,physical_memory_bytes,\
                                  hdfs_read_bytes,hdfs_written_bytes,local_read_bytes,local_written_bytes,shuffle_bytes";

/// Those of the last columns.
const COUNTERS: [Counter; 7] = [
    Counter::CpuMilliseconds,
    Counter::PhysicalMemoryBytes,
    Counter::HdfsBytesRead,
    Counter::HdfsBytesWritten,
    Counter::FileBytesRead,
    Counter::FileBytesWritten,
    Counter::ReduceShuffleBytes,
];

pub(super) struct AttemptRows {
    stamp: ClusterStamp,
    /// Each node's name as a cell, by [`NodeId`].
    nodes: Vec<String>,
    /// The `_<stamp>_<application>` that all of a row's ids share.
    app: Line,
    line: Line,
}

impl AttemptRows {
    pub fn new(stamp: ClusterStamp) -> AttemptRows {
        AttemptRows { stamp, nodes: Vec::new(), app: Line::default(), line: Line::default() }
    }

    pub fn row(&mut self, attempt: &AttemptRecord, topology: &Topology) -> &[u8] {
        let AttemptRows { stamp, nodes, app, line } = self;
        let unseen = nodes.len() as u32..topology.host_count() as u32;
        nodes.extend(unseen.map(|node| quoted(topology.host_name(NodeId(node)))));
        let app = &app.clear().put("_").number(stamp.0).put("_").padded(attempt.app.0, 4).0;

        line.clear().put("job").put(app);
        match attempt.role {
            Role::Master(number) => line.put(",appattempt").put(app).put("_").padded(number, 6).put(",am,"),
            Role::Task(id) => {
                let (letter, kind) = if id.kind == TaskKind::Map { ("_m_", ",map,") } else { ("_r_", ",reduce,") };
                line.put(",attempt").put(app).put(letter).padded(id.task, 6).put("_").number(id.number).put(kind)
            }
            Role::Container => line.put(",,container,"),
        };
        match attempt.container {
            Some((id, node)) => {
                line.put("container").put(app).put("_").padded(id.attempt.number, 2).put("_").padded(id.number, 6);
                line.put(",").put(&nodes[node.index()])
            }
            None => line.put(","),
        };
        line.put(",").number(attempt.size.memory_mb).put(",").number(attempt.size.vcores);
        line.time(Some(attempt.requested)).time(attempt.start).time(Some(attempt.finish));
        line.put(",").put(attempt.state.name()).put(if attempt.task.speculative { ",true," } else { ",false," });
        line.put(attempt.task.locality.map_or("", locality_name)).time(attempt.task.shuffle_finish);
        &COUNTERS.into_iter().fold(line, |line, counter| line.cell(attempt.task.counters.get(counter))).put("\n").0
    }
}

fn locality_name(locality: Locality) -> &'static str {
    match locality {
        Locality::NodeLocal => "NODE_LOCAL",
        Locality::RackLocal => "RACK_LOCAL",
        Locality::OffSwitch => "OFF_SWITCH",
    }
}

fn quoted(name: &str) -> String {
    let mut line = text::csv([[text::cell(name)]]);
    line.pop();
    line
}

#[derive(Default)]
struct Line(Vec<u8>);

impl Line {
    fn clear(&mut self) -> &mut Line {
        self.0.clear();
        self
    }

    #[inline]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Line {
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Line {
        self.put(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn padded(&mut self, number: u32, width: usize) -> &mut Line {
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        self.put(&b"000000"[..width.saturating_sub(digits)]).number(number)
    }

    /// A further cell, empty if there is no number.
    #[inline]
    fn cell(&mut self, number: Option<u64>) -> &mut Line {
        self.put(",");
        if let Some(number) = number { self.number(number) } else { self }
    }

    #[inline]
    fn time(&mut self, time: Option<Time>) -> &mut Line {
        self.cell(time.map(|time| time.0))
    }
}
