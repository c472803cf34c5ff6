//! Which queues would take a job, found by submitting it to an idle cluster.

use yarnsim_model::{ConfError, Submission, Time};
use yarnsim_yarn::ResourceManager;

use crate::{Job, World};

impl World {
    /// The first of `jobs` whose queue would not take it even on an idle cluster, with the reason.
    pub fn first_without_queue<'a>(&self, jobs: &'a [Job]) -> Result<Option<(&'a Job, String)>, ConfError> {
        let mut rm = self.idle_cluster()?;
        Ok(jobs.iter().find_map(|job| Some((job, queue_refusal(&mut rm, job.submission())?))))
    }

    /// The paths of the configured leaf queues that would take `job`.
    pub fn queues_for(&self, job: &Job) -> Result<Vec<String>, ConfError> {
        let mut rm = self.idle_cluster()?;
        let leaves = rm.ledger().queues().iter().filter(|queue| queue.children.is_empty());
        let mut paths: Vec<String> = leaves.map(|queue| queue.path.to_string()).collect();
        paths.retain(|path| queue_refusal(&mut rm, Submission { queue: path.clone(), ..job.submission() }).is_none());
        Ok(paths)
    }

    fn idle_cluster(&self) -> Result<ResourceManager, ConfError> {
        let mut rm = self.resource_manager()?;
        for node in self.present_nodes() {
            rm.register_node(Time::ZERO, &self.registration(node)).ok();
        }
        Ok(rm)
    }
}

fn queue_refusal(rm: &mut ResourceManager, submission: Submission) -> Option<String> {
    // Without a master or a label, only the queue can be at fault.
    let submission = Submission { master: None, label: None, ..submission };
    let app = rm.new_application();
    let outcome = rm.submit(Time::ZERO, app, &submission).and_then(|()| rm.kill(Time::ZERO, app, ""));
    outcome.err().map(|refusal| refusal.to_string())
}
