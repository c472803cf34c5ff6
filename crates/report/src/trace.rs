//! A run's attempts in the Trace Event Format, which Perfetto opens: a process for each job, and in it a track for the
//! master and as many for each kind of task, and for containers that run many, as ever ran at once.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yarnsim_model::{Millis, Time, in_utc};

use crate::folder::{self, ATTEMPTS};
use crate::{Error, Job, Result, RunFolder, new_file, text};

/// Perfetto slows to a halt on many more.
const MOST_ATTEMPTS: u64 = 1_000_000;

/// The columns of `attempts.csv` that a slice shows.
#[derive(Serialize, Deserialize)]
struct AttemptRow {
    attempt_id: String,
    kind: String,
    container_id: String,
    node: String,
    memory_mb: i64,
    requested_ms: Millis,
    start_ms: Option<Millis>,
    finish_ms: Millis,
    state: String,
    speculative: bool,
    locality: Option<String>,
    shuffle_finish_ms: Option<Millis>,
}

/// What a job's process shows of it.
struct Process {
    job_id: String,
    name: String,
    uber: bool,
    /// The date of its submission, if the run has dates.
    submitted: Option<Time>,
}

/// Writes the attempts of the `chosen` jobs, or of all if there are none, to the new file `out`.
pub fn write_trace(run: &RunFolder, chosen: &[Job], out: &Path) -> Result<()> {
    let folder = run.path();
    let path = folder.join(ATTEMPTS);
    if !path.exists() {
        let again = folder.join(folder::SCENARIO);
        let problem =
            format!("this run has no {ATTEMPTS}; repeat it with `yarnsim run {} --attempts`", again.display());
        return Err(Error::input(folder.display(), problem));
    }
    let (mut jobs, mut attempts) = (BTreeMap::new(), 0);
    let add = |job: &Job| {
        let submitted = run.header().start_date_ms.map(|start| job.date(job.submit_ms, start));
        jobs.insert(
            job.number,
            Process { job_id: job.job_id.clone(), name: job.name.clone(), uber: job.uber, submitted },
        );
        attempts += job.reserved.containers.max(job.tasks());
    };
    if chosen.is_empty() {
        run.for_each_job(add)?;
    } else {
        chosen.iter().for_each(add);
    }
    if attempts > MOST_ATTEMPTS {
        let [attempts, limit] = [attempts, MOST_ATTEMPTS].map(text::count);
        let problem = format!("{attempts} attempts are over the limit of {limit} for a trace; choose jobs with --job");
        return Err(Error::input(folder.display(), problem));
    }
    let mut attempts = read_attempts(&path, jobs.values()).map_err(|error| folder::damaged(&path, error))?;
    let events = jobs
        .iter()
        .flat_map(|(&number, job)| job_events(number, job, attempts.remove(job.job_id.as_bytes()).unwrap_or_default()));
    new_file::write_with(out, |file| write_events(file, events))
}

fn read_attempts<'a>(
    path: &Path,
    jobs: impl Iterator<Item = &'a Process>,
) -> csv::Result<BTreeMap<&'a [u8], Vec<AttemptRow>>> {
    let mut attempts: BTreeMap<_, _> = jobs.map(|job| (job.job_id.as_bytes(), Vec::new())).collect();
    folder::read_rows(path, |columns, row| {
        attempts.get_mut(&row[0]).map_or(Ok(()), |of_job| row.deserialize(Some(columns)).map(|one| of_job.push(one)))
    })?;
    Ok(attempts)
}

fn write_events(file: &mut impl Write, events: impl Iterator<Item = Value>) -> io::Result<()> {
    file.write_all(b"{\"traceEvents\":[")?;
    for (place, event) in events.enumerate() {
        write!(file, "{}\n{event}", if place == 0 { "" } else { "," })?;
    }
    file.write_all(b"\n]}\n")
}

fn job_events(pid: u32, job: &Process, mut attempts: Vec<AttemptRow>) -> Vec<Value> {
    let naming =
        |what, tid, name: String| json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
    let slice = |name: &str, tid: usize, start: Millis, finish: Millis| {
        let [ts, dur] = [start, finish.saturating_sub(start)].map(|millis| millis.saturating_mul(1000));
        json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur})
    };
    let date = job.submitted.map(|date| format!(", submitted {} UTC", in_utc(date))).unwrap_or_default();
    let mut events = vec![naming("process_name", 0, format!("{} {}{date}", job.job_id, job.name))];
    // Masters sort first, so that an uber job's tasks nest inside theirs.
    attempts.sort_by(|left, right| (&left.kind, left.start_ms).cmp(&(&right.kind, right.start_ms)));
    let mut tracks = 0;
    for kind in attempts.chunk_by(|left, right| left.kind == right.kind) {
        let mut free_from = BinaryHeap::<Reverse<(Millis, usize)>>::new();
        for (attempt, start) in kind.iter().filter_map(|attempt| Some((attempt, attempt.start_ms?))) {
            let free_track = free_from.peek_mut().filter(|top| top.0.0 <= start).map(PeekMut::pop);
            let tid = match free_track {
                _ if job.uber && tracks > 0 => 1,
                Some(Reverse((_, tid))) => tid,
                None => {
                    tracks += 1;
                    events.push(naming("thread_name", tracks, attempt.kind.clone()));
                    tracks
                }
            };
            free_from.push(Reverse((attempt.finish_ms, tid)));
            let mut event = slice(&attempt.name(), tid, start, attempt.finish_ms);
            event["args"] = json!(attempt);
            events.push(event);
            events
                .extend(attempt.shuffle_finish_ms.map(|end| slice("shuffle", tid, start, end.min(attempt.finish_ms))));
        }
    }
    events
}

impl AttemptRow {
    /// Perfetto colours slices by name.
    fn name(&self) -> String {
        let copy = if self.speculative { "speculative " } else { "" };
        let fate = if self.state == "SUCCEEDED" { String::new() } else { format!(" ({})", self.state) };
        // The id of an attempt in a numbered stage has that number where MapReduce has `m` or `r`.
        let stage = self.attempt_id.rsplit('_').nth(2).and_then(|part| part.parse::<u32>().ok());
        let number =
            stage.filter(|_| self.attempt_id.starts_with("attempt_")).map_or(String::new(), |it| format!(" {it}"));
        format!("{copy}{}{number}{fate}", self.kind)
    }
}
