//! A MapReduce job as a history or a Rumen trace tells it, and the one set of rules that make it a [`JobSpec`].

mod actual;
mod settings;
mod spans;
mod tasks;

use std::sync::Arc;

pub use settings::IMPLIED;
use yarnsim_mapreduce::{Counter, CounterGroup, CounterSet, MapReduceWork, TaskKind};
use yarnsim_model::{Conf, FinalStatus, JobSpec, Millis, Time};

use crate::recorded_run::RecordedRun;
use crate::workload::chains::WorkflowMarks;

/// Times are Unix milliseconds, and what the record does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedJob {
    pub id: String,
    pub name: String,
    pub user: String,
    pub queue: Option<String>,
    pub submit: Time,
    /// Of its first master. A job from before YARN has none.
    pub master_start: Option<Time>,
    pub master_host: Option<String>,
    pub master_port: i32,
    /// How many it had.
    pub masters: u32,
    /// The hosts that a master was told were lost, and when.
    pub lost_hosts: Vec<(String, Time)>,
    pub workflow: WorkflowMarks,
    pub launch: Option<Time>,
    pub finish: Option<Time>,
    pub outcome: Option<FinalStatus>,
    pub uber: bool,
    /// Every task, even those of which nothing is known.
    pub maps: Vec<RecordedTask>,
    pub reduces: Vec<RecordedTask>,
    /// The outcomes of attempts at tasks that the job does not have.
    pub stray_attempts: Vec<FinalStatus>,
    /// The job's totals. If empty, those of its successful attempts are summed.
    pub counters: CounterSet,
    pub inherited: Arc<Conf>,
    pub own: Arc<Conf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedTask {
    pub split_hosts: Vec<String>,
    /// It failed for good, as opposed to being killed.
    pub failed: bool,
    /// In any order.
    pub attempts: Vec<RecordedAttempt>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedAttempt {
    pub outcome: Option<FinalStatus>,
    pub start: Option<Time>,
    pub shuffle_finish: Option<Time>,
    pub finish: Option<Time>,
    pub host: Option<String>,
    /// Of its NodeManager.
    pub port: i32,
    pub rack: Option<String>,
    pub counters: CounterSet,
}

/// Where a replay had to depart from the record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// Durations that the record lacks, which were drawn from sibling tasks.
    pub drawn_durations: u64,
    /// Attempts at tasks that their job does not have, which were left out.
    pub stray_attempts: u64,
    /// Jobs that failed though no task did, which are killed at their recorded age instead.
    pub unexplained_failures: u64,
}

impl std::ops::AddAssign for Gaps {
    fn add_assign(&mut self, other: Gaps) {
        self.drawn_durations += other.drawn_durations;
        self.stray_attempts += other.stray_attempts;
        self.unexplained_failures += other.unexplained_failures;
    }
}

impl RecordedJob {
    /// The job to simulate. Its submission is still in Unix time, and its split hosts have their recorded names.
    pub fn to_spec(&self) -> (JobSpec, RecordedRun, Gaps) {
        let (replay, drawn_durations) = tasks::replay(self);
        let doomed = replay.maps.iter().chain(&replay.reduces).any(|task| task.doomed);
        let unexplained = self.outcome == Some(FinalStatus::Failed) && !doomed;
        let actual = actual::of(self);
        let (inherited, hadoop) = settings::completed(self, &replay);
        let run = spans::of(self, &replay);
        let work = MapReduceWork {
            maps: Some(self.maps.len() as u32),
            reduces: Some(self.reduces.len() as u32),
            input_bytes: self.input_bytes(),
            shuffle_bytes: actual.counters.get(Counter::ReduceShuffleBytes),
            output_bytes: actual.counters.get(Counter::HdfsBytesWritten),
            replay: Some(replay),
            ..MapReduceWork::default()
        };
        let spec = JobSpec {
            source_id: self.id.clone(),
            user: if self.user.is_empty() { JobSpec::DEFAULT_USER.to_owned() } else { self.user.clone() },
            queue: self.queue.clone(),
            submit: self.submit,
            kill_after: self.elapsed().filter(|_| unexplained || self.outcome == Some(FinalStatus::Killed)),
            inherited,
            hadoop,
            actual: Some(Box::new(actual)),
            ..JobSpec::new(&self.name, work)
        };
        let stray_attempts = self.stray_attempts.len() as u64;
        (spec, run, Gaps { drawn_durations, stray_attempts, unexplained_failures: unexplained.into() })
    }

    pub fn tasks(&self, kind: TaskKind) -> &[RecordedTask] {
        match kind {
            TaskKind::Map => &self.maps,
            TaskKind::Reduce => &self.reduces,
        }
    }

    pub fn tasks_mut(&mut self, kind: TaskKind) -> &mut Vec<RecordedTask> {
        match kind {
            TaskKind::Map => &mut self.maps,
            TaskKind::Reduce => &mut self.reduces,
        }
    }

    pub fn attempts(&self) -> impl Iterator<Item = &RecordedAttempt> {
        self.maps.iter().chain(&self.reduces).flat_map(|task| &task.attempts)
    }

    fn succeeded(&self) -> bool {
        self.outcome == Some(FinalStatus::Succeeded)
    }

    fn elapsed(&self) -> Option<Millis> {
        self.finish.filter(|&finish| finish >= self.submit).map(|finish| finish - self.submit)
    }

    /// Split lengths are not recorded, so this is what the maps read.
    fn input_bytes(&self) -> u64 {
        let read = |attempt: &RecordedAttempt| match attempt.count(Counter::BytesRead) {
            // Some input formats count nothing. An uber subtask's HDFS bytes include its master's.
            0 if !self.uber => {
                attempt.count(Counter::HdfsBytesRead).saturating_sub(attempt.count(Counter::SplitRawBytes))
            }
            bytes => bytes,
        };
        self.maps.iter().filter_map(RecordedTask::winner).map(read).fold(0, u64::saturating_add)
    }
}

impl RecordedTask {
    /// The attempt whose result the job used.
    fn winner(&self) -> Option<&RecordedAttempt> {
        self.ended(FinalStatus::Succeeded).max_by_key(|attempt| attempt.finish)
    }

    fn ended(&self, outcome: FinalStatus) -> impl Iterator<Item = &RecordedAttempt> {
        self.attempts.iter().filter(move |attempt| attempt.outcome == Some(outcome))
    }

    /// Killed attempts that were still running when the winner finished.
    fn overtaken(&self) -> impl Iterator<Item = &RecordedAttempt> {
        let won = self.winner().and_then(|winner| winner.finish);
        self.ended(FinalStatus::Killed).filter(move |attempt| won.is_some() && attempt.finish >= won)
    }
}

impl RecordedAttempt {
    fn span(&self) -> Option<(Time, Time)> {
        self.start.zip(self.finish).filter(|(start, finish)| start <= finish)
    }

    fn duration(&self) -> Option<Millis> {
        self.span().map(|(start, finish)| finish - start)
    }

    fn count(&self, counter: Counter) -> u64 {
        self.counters.get(counter).unwrap_or(0)
    }
}

/// Hadoop writes an unknown time as 0 or -1.
pub fn recorded_time(unix_ms: i64) -> Option<Time> {
    (unix_ms > 0).then_some(Time(unix_ms as u64))
}

/// Keeps a value if it is one of Hadoop's default counters, under its group's present or former name.
pub fn set_counter(counters: &mut CounterSet, group: &str, name: &str, value: i64) {
    let (Some(counter), Ok(value)) = (Counter::from_name(name), u64::try_from(value)) else { return };
    let former_name = match counter.group() {
        CounterGroup::FileSystem => "FileSystemCounters",
        CounterGroup::Job => "org.apache.hadoop.mapred.JobInProgress$Counter",
        CounterGroup::Task => "org.apache.hadoop.mapred.Task$Counter",
        CounterGroup::InputFormat => "org.apache.hadoop.mapred.FileInputFormat$Counter",
        CounterGroup::OutputFormat => "org.apache.hadoop.mapred.FileOutputFormat$Counter",
        CounterGroup::ShuffleErrors => "Shuffle Errors",
    };
    if group == counter.group().name() || group == former_name {
        counters.set(counter, value);
    }
}

#[cfg(test)]
mod tests;
