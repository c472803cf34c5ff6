//! Turns recorded attempts into tasks that can be replayed.
//!
//! Durations and genuine failures stay. Queueing, a reduce's wait for maps, kills and speculative copies came from the
//! old schedule, so they go.

use rand::seq::IndexedRandom;
use yarnsim_mapreduce::{Counter, RecordedFailure, RecordedTasks, RecordedWork, TaskKind};
use yarnsim_model::{FinalStatus, KeyedRng, Millis, Names, Time};

use super::{RecordedAttempt, RecordedJob, RecordedTask};

/// A reduce asks its master for finished maps this often.
const POLL_INTERVAL: Millis = 1000;
/// About what a task's process takes to start, which its counter of CPU time leaves out.
const STARTUP: Millis = 2000;
/// A straggler that had got less far was probably stuck, and its speed says little.
const LEAST_SHARE_DONE: f64 = 0.1;

/// The tasks, and the number of durations that had to be drawn.
pub fn replay(job: &RecordedJob) -> (RecordedTasks, u64) {
    let mut rules = Rules { job, map_ends: MapEnds::of(job), hosts: Names::default(), drawn: 0 };
    let (maps, reduces) = (rules.tasks(TaskKind::Map), rules.tasks(TaskKind::Reduce));
    (
        RecordedTasks { hosts: rules.hosts.into_list(), maps, reduces, uber: job.uber, ..RecordedTasks::default() },
        rules.drawn,
    )
}

/// When the job's maps succeeded, in order.
pub struct MapEnds(Vec<Time>);

impl MapEnds {
    pub fn of(job: &RecordedJob) -> MapEnds {
        let mut ends: Vec<_> = job.maps.iter().filter_map(|task| task.winner()?.finish).collect();
        ends.sort_unstable();
        MapEnds(ends)
    }

    /// When a reduce that ran from `start` had no more maps to wait for, judging by those that ended by `until`.
    pub fn wait_end(&self, start: Time, until: Time) -> Time {
        let ended = self.0.partition_point(|&end| end <= until);
        self.0[..ended].last().map_or(start, |&end| end.max(start))
    }
}

/// The parts of a successful attempt's time, as in [`RecordedWork`].
#[derive(Clone, Copy, Default)]
struct PhaseTimes {
    time: Millis,
    copy: Millis,
    copy_limit: Option<Millis>,
    tail: Millis,
}

struct Rules<'a> {
    job: &'a RecordedJob,
    map_ends: MapEnds,
    hosts: Names,
    drawn: u64,
}

impl Rules<'_> {
    fn tasks(&mut self, kind: TaskKind) -> Vec<RecordedWork> {
        let tasks = self.job.tasks(kind);
        let rate = self.copy_rate();
        let phases = |task: &RecordedTask| match kind {
            TaskKind::Map => task.winner()?.duration().map(|time| PhaseTimes { time, ..PhaseTimes::default() }),
            TaskKind::Reduce => self.reduce_phases(task.winner()?, rate),
        };
        let recorded_phases: Vec<_> = tasks.iter().map(phases).collect();
        let known: Vec<_> = recorded_phases.iter().flatten().copied().collect();
        let rng = KeyedRng::new(0).named(&self.job.id).at(kind as u64);
        let replay = |(index, (task, phases)): (usize, (&RecordedTask, Option<PhaseTimes>))| {
            let phases = phases.unwrap_or_else(|| self.draw(kind, task, &known, rng.at(index as u64)));
            self.task(kind, task, phases)
        };
        tasks.iter().zip(recorded_phases).enumerate().map(replay).collect()
    }

    fn task(&mut self, kind: TaskKind, task: &RecordedTask, phases: PhaseTimes) -> RecordedWork {
        let winner = task.winner();
        let before_winner = |attempt: &&RecordedAttempt| match winner.and_then(|winner| winner.start) {
            Some(start) => attempt.start < Some(start),
            None => true,
        };
        let mut failed: Vec<_> = task.ended(FinalStatus::Failed).filter(before_winner).collect();
        failed.sort_by_key(|attempt| attempt.start);
        let mut failures: Vec<_> = failed.iter().map(|attempt| self.failure(kind, attempt, phases)).collect();
        let doomed = task.failed && winner.is_none();
        if doomed && failures.is_empty() {
            failures.push(self.failure(kind, &RecordedAttempt::default(), phases));
        }
        let in_full = |attempt| {
            Some((self.work_seen(kind, attempt, phases)? as f64 / share_done(kind, attempt, winner?)) as Millis)
        };
        let overtaken = task.overtaken().filter(before_winner).filter_map(in_full);
        RecordedWork {
            straggler_time: overtaken.max().filter(|&time| time > phases.time),
            failures,
            doomed,
            time: phases.time,
            copy: phases.copy,
            copy_limit: phases.copy_limit,
            tail: phases.tail,
            split_hosts: task.split_hosts.iter().map(|host| self.hosts.add(host)).collect(),
            counters: winner.map(|winner| winner.counters.clone()).unwrap_or_default(),
        }
    }

    /// A task that was cut short takes as long as a sibling, and no less than it was seen to run. With no sibling to
    /// go by, it takes as long as its job did.
    fn draw(&mut self, kind: TaskKind, task: &RecordedTask, known: &[PhaseTimes], mut rng: KeyedRng) -> PhaseTimes {
        self.drawn += u64::from(!task.failed);
        let whole_job = PhaseTimes { time: self.job.elapsed().unwrap_or(POLL_INTERVAL), ..PhaseTimes::default() };
        let phases = known.choose(&mut rng).copied().unwrap_or(whole_job);
        let seen = task.ended(FinalStatus::Killed).filter_map(|attempt| self.work_seen(kind, attempt, phases));
        PhaseTimes { time: seen.fold(phases.time, Millis::max), ..phases }
    }

    /// The part of [`PhaseTimes::time`] that an unfinished attempt got through.
    fn work_seen(&self, kind: TaskKind, attempt: &RecordedAttempt, phases: PhaseTimes) -> Option<Millis> {
        let (start, finish) = attempt.span()?;
        Some(match kind {
            TaskKind::Map => finish - start,
            TaskKind::Reduce => finish - (start + phases.copy).max(self.last_map_end() + phases.tail),
        })
    }

    fn failure(&mut self, kind: TaskKind, attempt: &RecordedAttempt, phases: PhaseTimes) -> RecordedFailure {
        let Some((start, finish)) = attempt.span() else {
            self.drawn += 1;
            return RecordedFailure { time: phases.time, after_maps: kind == TaskKind::Reduce };
        };
        let after_maps = kind == TaskKind::Reduce && finish >= self.last_map_end();
        RecordedFailure { time: finish - if after_maps { start.max(self.last_map_end()) } else { start }, after_maps }
    }

    /// Never, if no map succeeded.
    fn last_map_end(&self) -> Time {
        self.map_ends.0.last().copied().unwrap_or(Time::NEVER)
    }

    fn reduce_phases(&self, attempt: &RecordedAttempt, rate: Option<CopyRate>) -> Option<PhaseTimes> {
        let (start, finish) = attempt.span()?;
        let shuffled =
            attempt.shuffle_finish.map_or(self.map_ends.wait_end(start, finish), |end| end.clamp(start, finish));
        let wait_end = self.map_ends.wait_end(start, shuffled);
        let (time, tail) = (finish - shuffled, shuffled - wait_end);
        if wait_end == start {
            // It found every map done, so its tail is unseen: a poll, and the copying of one output.
            let one_output = tail / self.job.maps.len().max(1) as u64;
            return Some(PhaseTimes { time, copy: tail, copy_limit: None, tail: tail.min(POLL_INTERVAL + one_output) });
        }
        // Its copying overlapped its waiting, so that is unseen.
        let (bytes, longest) = (attempt.count(Counter::ReduceShuffleBytes), shuffled - start);
        Some(match rate {
            Some(rate) => PhaseTimes { time, copy: rate.time_for(bytes).clamp(tail, longest), copy_limit: None, tail },
            None => {
                // It cannot have spent more CPU time after the shuffle than it had time.
                let copy = attempt.count(Counter::CpuMilliseconds).checked_sub(time).map_or(0, |ms| ms + STARTUP);
                PhaseTimes { time, copy: copy.clamp(tail, longest), copy_limit: Some(longest), tail }
            }
        })
    }

    /// That of the reduces that had no map to wait for.
    fn copy_rate(&self) -> Option<CopyRate> {
        let unhindered = self.job.reduces.iter().filter_map(|task| {
            let winner = task.winner()?;
            let start = winner.start.filter(|&start| start >= self.last_map_end())?;
            Some(((winner.shuffle_finish? - start) as f64, winner.count(Counter::ReduceShuffleBytes) as f64 + 1.0))
        });
        let (time, bytes) = unhindered.reduce(|total, one| (total.0 + one.0, total.1 + one.1))?;
        Some(CopyRate { ms_per_byte: time / bytes })
    }
}

/// Every shuffle counts one byte more than it had, so that empty ones give their mean time.
#[derive(Clone, Copy)]
struct CopyRate {
    ms_per_byte: f64,
}

impl CopyRate {
    fn time_for(self, bytes: u64) -> Millis {
        (self.ms_per_byte * (bytes as f64 + 1.0)).round() as Millis
    }
}

/// How far a killed attempt had got, by the records that it and the winner read. All the way, if they do not tell.
fn share_done(kind: TaskKind, attempt: &RecordedAttempt, winner: &RecordedAttempt) -> f64 {
    let records = match kind {
        TaskKind::Map => Counter::MapInputRecords,
        TaskKind::Reduce => Counter::ReduceInputRecords,
    };
    match (attempt.count(records), winner.count(records)) {
        (0, _) | (_, 0) => 1.0,
        (read, all) => (read as f64 / all as f64).clamp(LEAST_SHARE_DONE, 1.0),
    }
}
