//! Streams a run into its folder.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use yarnsim_model::{
    AppId, AttemptRecord, JobHistory, JobSpec, NodeId, NodeSample, QueueSample, Recorder, RefusedAction, Topology,
};

use super::files::{Batch, Files};
use crate::job::recorded_id;
use crate::{Error, Header, Job, Result, Summary};

/// A batch is written once it has this many records of a kind.
const BATCH_JOBS: usize = 256;
const BATCH_ROWS: usize = 2048;
/// A replay waits for its writer when it is this many batches ahead.
const BATCHES_AHEAD: usize = 16;

/// When what has been recorded reaches the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// For a replay: another thread writes the results, in large blocks.
    AtEnd,
    /// For a live cluster: a job outlives the process as soon as it has ended.
    EachJob,
}

/// A [`Recorder`] that writes a run folder. The folder can be read from the moment that this is made.
pub struct RunWriter {
    folder: PathBuf,
    header: Header,
    ended_jobs: u64,
    named_nodes: usize,
    batch: Batch,
    output: Output,
}

/// Which thread writes the files. A [`Recorder`] cannot return an error, so the first one is kept until the end.
enum Output {
    Caller(Result<Box<Files>>),
    /// Batches come back to be emptied, since freeing another thread's memory would contend for its allocator.
    Thread {
        full: SyncSender<Batch>,
        written: Receiver<Batch>,
        thread: JoinHandle<Result<Box<Files>>>,
    },
}

impl Output {
    fn spawn(mut files: Box<Files>) -> Output {
        let (full, to_write) = mpsc::sync_channel(BATCHES_AHEAD);
        let (give_back, written) = mpsc::channel();
        let thread = thread::spawn(move || {
            for batch in to_write {
                files.write(&batch)?;
                give_back.send(batch).ok();
            }
            Ok(files)
        });
        Output::Thread { full, written, thread }
    }
}

impl RunWriter {
    /// `out` must be new or empty. `None` is a new folder under `runs/`. `scenario` is `scenario.toml`'s text.
    pub fn create(
        out: Option<&Path>,
        header: Header,
        scenario: &str,
        with_attempts: bool,
        durability: Durability,
    ) -> Result<RunWriter> {
        let folder = super::create(out)?;
        let files = Box::new(Files::create(&folder, header.clone(), scenario, with_attempts)?);
        let output = match durability {
            Durability::EachJob => Output::Caller(Ok(files)),
            Durability::AtEnd => Output::spawn(files),
        };
        Ok(RunWriter { folder, header, ended_jobs: 0, named_nodes: 0, batch: Batch::default(), output })
    }

    /// Where the run goes.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// How many have been recorded so far.
    pub fn ended_jobs(&self) -> u64 {
        self.ended_jobs
    }

    /// Whether a write has failed, so that there is no point in going on. [`RunWriter::finish`] says why.
    pub fn has_failed(&self) -> bool {
        match &self.output {
            Output::Caller(files) => files.is_err(),
            Output::Thread { thread, .. } => thread.is_finished(),
        }
    }

    /// Why a write has failed. With [`Durability::AtEnd`], only [`RunWriter::finish`] knows.
    pub fn failure(&self) -> Option<&Error> {
        match &self.output {
            Output::Caller(files) => files.as_ref().err(),
            Output::Thread { .. } => None,
        }
    }

    /// Completes the folder. `stall` is the cause, if the run stalled.
    pub fn finish(self, stall: Option<String>) -> Result<Summary> {
        self.close()?.finish(stall)
    }

    /// Writes what has been recorded, and leaves the run unfinished.
    pub fn abandon(self) -> Result<()> {
        self.close().map(drop)
    }

    fn close(mut self) -> Result<Box<Files>> {
        self.flush_batch();
        match self.output {
            Output::Caller(files) => files,
            Output::Thread { full, thread, .. } => {
                drop(full);
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        }
    }

    fn flush_batch(&mut self) {
        match &mut self.output {
            Output::Caller(Ok(files)) => {
                if let Err(error) = files.write(&self.batch) {
                    self.output = Output::Caller(Err(error));
                }
            }
            Output::Caller(Err(_)) => {}
            Output::Thread { full, written, .. } => {
                // A thread that has stopped listening has failed, and says why when it is joined.
                full.send(mem::replace(&mut self.batch, written.try_recv().unwrap_or_default())).ok();
            }
        }
        self.batch.clear();
    }
}

impl Recorder for RunWriter {
    fn recorded_job_submitted(&mut self, app: AppId, job: &JobSpec) {
        self.batch.recorded_ids.extend(recorded_id(job, self.header.cluster_timestamp).map(|id| (app, id.to_owned())));
    }

    fn job(&mut self, mut history: JobHistory) {
        self.ended_jobs += 1;
        let (bars, intervals) = (mem::take(&mut history.job.gantt.bars), mem::take(&mut history.app.intervals));
        self.batch.jobs.push((Job::new(history, &self.header), bars, intervals));
        if matches!(self.output, Output::Caller(_)) || self.batch.jobs.len() == BATCH_JOBS {
            self.flush_batch();
        }
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        let unnamed = mem::replace(&mut self.named_nodes, topology.host_count())..topology.host_count();
        self.batch.nodes.extend(unnamed.map(|node| topology.host_name(NodeId(node as u32)).to_owned()));
        self.batch.attempts.push(attempt.clone());
        if self.batch.attempts.len() == BATCH_ROWS {
            self.flush_batch();
        }
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.batch.samples.push(sample.clone());
        if self.batch.samples.len() == BATCH_ROWS {
            self.flush_batch();
        }
    }

    fn nodes(&mut self, sample: &NodeSample) {
        self.batch.node_samples.push(*sample);
        if self.batch.node_samples.len() == BATCH_ROWS {
            self.flush_batch();
        }
    }

    fn refused(&mut self, action: &RefusedAction) {
        self.batch.refused.push(action.clone());
    }
}
