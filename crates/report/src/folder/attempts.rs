//! The rows of `attempts.csv`. There can be millions, so they are put together byte by byte.

use std::collections::HashMap;

use yarnsim_model::{AppId, AttemptRecord, AttemptUsage, ClusterStamp, Locality, Role, Time};

use crate::text;

pub(super) const COLUMNS: &str = "job_id,attempt_id,kind,container_id,node,memory_mb,vcores,requested_ms,start_ms,\
                                  finish_ms,state,speculative,locality,shuffle_finish_ms,cpu_ms,physical_memory_bytes,\
                                  hdfs_read_bytes,hdfs_written_bytes,local_read_bytes,local_written_bytes,shuffle_bytes";

pub(super) struct AttemptRows {
    stamp: ClusterStamp,
    /// Each node's name as a cell, by its id.
    nodes: Vec<String>,
    recorded_ids: HashMap<AppId, String>,
    text: Text,
}

impl AttemptRows {
    pub fn new(stamp: ClusterStamp) -> AttemptRows {
        AttemptRows { stamp, nodes: Vec::new(), recorded_ids: HashMap::new(), text: Text::default() }
    }

    /// In the order of their ids.
    pub fn add_nodes(&mut self, names: &[String]) {
        self.nodes.extend(names.iter().map(|name| quoted(name)));
    }

    pub fn add_recorded_ids(&mut self, ids: &[(AppId, String)]) {
        self.recorded_ids.extend(ids.iter().cloned());
    }

    pub fn text(&mut self, rows: &[AttemptRecord]) -> &[u8] {
        self.text.0.clear();
        let mut job_id = Text::default();
        for of_app in rows.chunk_by(|left, right| left.app == right.app) {
            let app = of_app[0].app;
            job_id.0.clear();
            match self.recorded_ids.get(&app) {
                Some(id) => job_id.put(id),
                None => job_id.put("job_").number(self.stamp.0).put("_").padded(app.0, 4),
            };
            let prefix = job_id.0.iter().take_while(|&&byte| byte != b'_').count();
            of_app.iter().for_each(|row| self.add(row, &job_id.0, &job_id.0[prefix..]));
        }
        &self.text.0
    }

    /// `app` is the `_<stamp>_<application>` that all of the row's ids share.
    fn add(&mut self, attempt: &AttemptRecord, job_id: &[u8], app: &[u8]) {
        let AttemptRows { nodes, text: line, .. } = self;
        line.put(job_id);
        match attempt.role {
            Role::Master(number) => line.put(",appattempt").put(app).put("_").padded(number, 6).put(",am,"),
            Role::Task(id) => {
                line.put(",attempt").put(app).put("_");
                match id.stage.number {
                    Some(number) => line.padded(number, 2),
                    None => line.put(id.stage.kind.get(..1).unwrap_or_default()),
                };
                line.put("_").padded(id.task, 6).put("_").number(id.number).put(",").put(id.stage.kind).put(",")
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
        line.put(",").number(attempt.size.memory_mb()).put(",").number(attempt.size.vcores());
        line.time(Some(attempt.requested)).time(attempt.start).time(Some(attempt.finish));
        line.put(",").put(attempt.state.name()).put(if attempt.task.speculative { ",true," } else { ",false," });
        line.put(attempt.task.locality.map_or("", locality_name)).time(attempt.task.shuffle_finish);
        let AttemptUsage { cpu_ms, physical_memory_bytes, shuffle_bytes, .. } = attempt.task.usage;
        let AttemptUsage { hdfs_read_bytes, hdfs_written_bytes, local_read_bytes, local_written_bytes, .. } =
            attempt.task.usage;
        line.cell(cpu_ms).cell(physical_memory_bytes).cell(hdfs_read_bytes).cell(hdfs_written_bytes);
        line.cell(local_read_bytes).cell(local_written_bytes).cell(shuffle_bytes).put("\n");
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
    let mut line = text::csv([[text::csv_cell(name)]]);
    line.pop();
    line
}

#[derive(Default)]
struct Text(Vec<u8>);

impl Text {
    #[inline]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Text {
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Text {
        self.put(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn padded(&mut self, number: u32, width: usize) -> &mut Text {
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        self.put(&b"000000"[..width.saturating_sub(digits)]).number(number)
    }

    /// A further cell, empty if there is no number.
    #[inline]
    fn cell(&mut self, number: Option<u64>) -> &mut Text {
        self.put(",");
        if let Some(number) = number { self.number(number) } else { self }
    }

    #[inline]
    fn time(&mut self, time: Option<Time>) -> &mut Text {
        self.cell(time.map(|time| time.0))
    }
}
