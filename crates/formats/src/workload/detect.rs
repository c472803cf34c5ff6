//! Tells a file's format by its content.

use std::io::Read;
use std::path::Path;

use super::apps::Encoding;
use super::rows::Rows;
use super::{app_summary, batch_task, csv, swim};
use crate::{Result, history, input, logs, xml};

/// How much of a file is looked at.
const HEAD_BYTES: u64 = 32 << 10;

/// The formats of workloads. Of two records of one job, that of the earlier format says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    History,
    Rumen,
    Spark,
    Tez,
    Apps,
    Sls,
    Synth,
    Swim,
    Csv,
    BatchTask,
    Generator,
}

impl Format {
    /// `None` if the file is no workload, or cannot be read.
    pub fn of(path: &Path) -> Option<Format> {
        match (logs::Framework::of(path), detect(path)) {
            (Some(logs::Framework::Spark), _) => Some(Format::Spark),
            (Some(logs::Framework::Tez), _) => Some(Format::Tez),
            (None, Ok(Content::Jobs(format))) => Some(format),
            (None, Ok(Content::Apps(_))) => Some(Format::Apps),
            (None, Ok(Content::FetchedJob)) => Some(Format::History),
            (None, _) => None,
        }
    }

    /// As `inspect` shows it.
    pub fn name(self) -> &'static str {
        match self {
            Format::History => "job history",
            Format::Rumen => "Rumen",
            Format::Spark => "Spark event log",
            Format::Tez => "Tez history",
            Format::Apps => "YARN applications",
            Format::Sls => "SLS",
            Format::Synth => "SYNTH",
            Format::Swim => "SWIM",
            Format::Csv => "CSV",
            Format::BatchTask => "Alibaba's batch_task",
            Format::Generator => "generator",
        }
    }

    /// Whether its jobs really ran on some cluster.
    pub(crate) fn is_recorded(self) -> bool {
        self <= Format::Apps
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Jobs(Format),
    Apps(Encoding),
    /// A job that `yarnsim capture` fetched from a history server.
    FetchedJob,
    /// A topology in JSON.
    Hosts,
    HostsInXml,
    Configuration,
    /// What `yarnsim capture` says of the jobs beside it.
    Manifest,
    /// With what the file seems to be instead.
    Other(&'static str),
}

/// The keys that show a JSON file's format. The earliest in the file decides.
const JSON_KEYS: [(&str, Content); 23] = [
    ("fetchedjob", Content::FetchedJob),
    ("jobid", Content::Jobs(Format::Rumen)),
    ("maptasks", Content::Jobs(Format::Rumen)),
    ("apps", Content::Apps(Encoding::Json)),
    ("app", Content::Apps(Encoding::Json)),
    ("finalstatus", Content::Apps(Encoding::Json)),
    ("job.start.ms", Content::Jobs(Format::Sls)),
    ("job.tasks", Content::Jobs(Format::Sls)),
    ("num.nodes", Content::Jobs(Format::Sls)),
    ("num_jobs", Content::Jobs(Format::Synth)),
    ("job_classes", Content::Jobs(Format::Synth)),
    ("children", Content::Hosts),
    ("rack", Content::Hosts),
    ("nodes", Content::Hosts),
    ("node", Content::Hosts),
    ("schedulerinfo", Content::Configuration),
    ("property", Content::Configuration),
    ("properties", Content::Configuration),
    ("classification", Content::Configuration),
    ("configurations", Content::Configuration),
    ("servicetype", Content::Configuration),
    ("remoteexception", Content::Other("is a server's refusal, and not the answer that was asked for")),
    (
        "jobs",
        Content::Other("is a history server's list, which has no tasks; `yarnsim capture --history` fetches those"),
    ),
];

pub(super) fn detect(path: &Path) -> Result<Content> {
    let mut head = Vec::new();
    // A truncated file is still recognised by its start, and its reader says where it ends.
    let outcome = input::open(path)?.take(HEAD_BYTES).read_to_end(&mut head);
    if history::recognises(&head) {
        return Ok(Content::Jobs(Format::History));
    }
    if head.is_empty() {
        outcome.map_err(input::unreadable(path))?;
    }
    let mut text = Vec::new();
    input::decoded(head.as_slice()).read_to_end(&mut text).map_err(input::unreadable(path))?;
    let text = String::from_utf8_lossy(&text);
    Ok(match text.trim_start() {
        "" => Content::Other("is empty"),
        _ if text.contains('\0') => {
            Content::Other("is binary, and not a job history or a log of Spark or Tez; unpack an archive first")
        }
        log if app_summary::recognises(log) => Content::Apps(Encoding::Log),
        list if list.contains("Application-Id") && list.contains("Final-State") => Content::Other(
            "is the output of `yarn application -list`, which has no times or sizes; `yarnsim capture`, a saved \
             /ws/v1/cluster/apps response and the ResourceManager's log have those",
        ),
        // A stray line above the JSON is skipped here, so that the JSON reader reports it.
        json if json
            .split(['\n', '\r'])
            .filter(|line| !line.trim().is_empty())
            .take(3)
            .any(|line| line.trim_start_matches(['[', ' ', '\t']).starts_with('{')) =>
        {
            detect_json(json)
        }
        xml if xml.starts_with('<') && (xml.contains("<configuration") || xml.contains("<allocations")) => {
            Content::Configuration
        }
        text if text.starts_with('<') => match xml::root_name(text).map(str::to_lowercase).as_deref() {
            Some("apps" | "app") => Content::Apps(Encoding::Xml),
            Some("nodes" | "node" | "topology") => Content::HostsInXml,
            Some("scheduler") => Content::Configuration,
            _ => Content::Other("is XML or a web page, and not a /ws/v1/cluster/apps or /nodes response or a topology"),
        },
        old if old.starts_with("Meta VERSION=") => {
            Content::Other("is a job history from before Hadoop 0.21; convert it with Rumen's TraceBuilder")
        }
        _ => detect_rows(&text, path),
    })
}

fn detect_json(text: &str) -> Content {
    let text = text.to_ascii_lowercase();
    let position = |key: &str| {
        let quoted = format!("\"{key}\"");
        let mut starts = text.match_indices(&quoted).map(|(start, _)| start);
        starts.find(|start| text[start + quoted.len()..].trim_start().starts_with(':'))
    };
    let found = JSON_KEYS.iter().filter_map(|&(key, content)| Some((position(key)?, content)));
    let unknown = Content::Other("is JSON, but not a Rumen, SLS or SYNTH file or a /ws/v1/cluster/apps response");
    found.min_by_key(|&(position, _)| position).map_or(unknown, |(_, content)| content)
}

fn detect_rows(text: &str, path: &Path) -> Content {
    if let Ok(mut rows) = Rows::new(text.as_bytes(), path) {
        while let Ok(Some(row)) = rows.next() {
            if batch_task::recognises(&row) {
                return Content::Jobs(Format::BatchTask);
            }
            if csv::is_header(&row) {
                return Content::Jobs(Format::Csv);
            }
            if swim::looks_like_a_job(&row) {
                return Content::Jobs(Format::Swim);
            }
        }
    }
    Content::Other(
        "is not a known workload: expected a job history, a log of Spark or Tez, a Rumen, SLS, SYNTH or SWIM trace, a \
         /ws/v1/cluster/apps response, or CSV with a header such as name,submit,maps,reduces,input; --column names \
         the columns of any other table",
    )
}
