//! The tasks of one kind, as `TaskImpl` sees them.

use yarnsim_model::{LocationMap, Millis, NodeId, RerunCause, RerunCounts, Time};

/// Hadoop's task states, without those that pass in no time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TaskState {
    #[default]
    New,
    Scheduled,
    Running,
    Succeeded,
    Failed,
    Killed,
}

/// Whether reduces can have what a map produced.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MapOutput {
    #[default]
    Awaited,
    /// Also for a map that failed for good, since reduces go on without it.
    Available,
    Lost,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Task {
    pub state: TaskState,
    pub output: MapOutput,
    /// Attempts that are running or waiting for a container.
    pub live: u8,
    rerun_cause: RerunCause,
    pub has_overrun: bool,
    pub failures: u16,
    pub attempts: u16,
}

/// An attempt that succeeded.
#[derive(Clone, Copy, Debug)]
pub struct Success {
    pub at: Time,
    pub task: u32,
    pub attempt: u32,
    pub node: NodeId,
    pub ran_ms: Millis,
    /// False once a map has to run again.
    pub is_valid: bool,
}

#[derive(Debug, Default)]
pub struct Tasks {
    tasks: Vec<Task>,
    /// How many tasks are in each [`TaskState`].
    counts: [u32; 6],
    rerun_counts: RerunCounts,
    /// In order of time.
    pub successes: Vec<Success>,
    /// By node, the index of its last success; and for each success, that of the one before it there. Both are brought
    /// up to date only when asked, so that a run without faults never pays for them.
    last_on_node: LocationMap<Option<u32>>,
    earlier_on_node: Vec<Option<u32>>,
}

impl TaskState {
    #[inline]
    pub fn is_final(self) -> bool {
        matches!(self, TaskState::Succeeded | TaskState::Failed | TaskState::Killed)
    }
}

impl Tasks {
    #[inline]
    pub fn prefetch(&self, task: u32) {
        yarnsim_model::prefetch(&self.tasks, task as usize, 1);
    }

    pub fn new(count: u32) -> Tasks {
        Tasks {
            tasks: vec![Task::default(); count as usize],
            counts: [count, 0, 0, 0, 0, 0],
            successes: Vec::with_capacity(count as usize),
            ..Tasks::default()
        }
    }

    #[inline]
    pub fn total(&self) -> u32 {
        self.tasks.len() as u32
    }

    #[inline]
    pub fn count(&self, state: TaskState) -> u32 {
        self.counts[state as usize]
    }

    #[inline]
    pub fn completed(&self) -> u32 {
        self.count(TaskState::Succeeded) + self.count(TaskState::Failed) + self.count(TaskState::Killed)
    }

    #[inline]
    pub fn are_complete(&self) -> bool {
        self.completed() == self.total()
    }

    #[inline]
    pub fn get(&self, task: u32) -> &Task {
        &self.tasks[task as usize]
    }

    /// For everything but the state, which [`Tasks::enter`] changes.
    #[inline]
    pub fn get_mut(&mut self, task: u32) -> &mut Task {
        &mut self.tasks[task as usize]
    }

    #[inline]
    pub fn enter(&mut self, task: u32, state: TaskState) -> &mut Task {
        let task = &mut self.tasks[task as usize];
        self.counts[task.state as usize] -= 1;
        self.counts[state as usize] += 1;
        task.state = state;
        if state.is_final() {
            self.rerun_counts.remove(std::mem::take(&mut task.rerun_cause));
        }
        task
    }

    pub fn mark_rerun(&mut self, task: u32, rerun_cause: RerunCause) {
        let task = &mut self.tasks[task as usize];
        if rerun_cause > task.rerun_cause && !task.state.is_final() {
            self.rerun_counts.remove(task.rerun_cause);
            task.rerun_cause = rerun_cause;
            self.rerun_counts.add(rerun_cause, 1);
        }
    }

    /// The highest [`RerunCause`], if every unfinished task is a rerun.
    #[inline]
    pub fn common_rerun_cause(&self) -> RerunCause {
        self.rerun_counts.common_to(self.total() - self.completed())
    }

    /// Why the task is taking another try, if it is.
    pub fn rerun_cause(&self, task: u32) -> RerunCause {
        self.get(task).rerun_cause
    }

    /// The indices in [`Tasks::successes`] of the valid ones on a node, oldest first.
    pub fn valid_successes_on(&mut self, node: NodeId) -> Vec<usize> {
        for (index, success) in self.successes.iter().enumerate().skip(self.earlier_on_node.len()) {
            let last = self.last_on_node.get_or_insert_with(success.node.index(), || None);
            self.earlier_on_node.push(last.replace(index as u32));
        }
        let last = self.last_on_node.get(node.index()).copied().flatten();
        let indices = std::iter::successors(last, |&index| self.earlier_on_node[index as usize]);
        let mut indices: Vec<usize> = indices.map(|index| index as usize).collect();
        indices.retain(|&index| self.successes[index].is_valid);
        indices.reverse();
        indices
    }

    pub fn valid_successes(&self) -> impl Iterator<Item = &Success> {
        self.successes.iter().filter(|success| success.is_valid)
    }
}
