//! What is known of the application before and after its master runs.

use std::sync::Arc;

use yarnsim_mapreduce::ClientConf;
use yarnsim_model::{
    AmResourceRequest, AppRecord, Application, ApplicationMaster, ConfError, DemandEstimate, Framework, JobRecord,
    JobSettings, JobSpec, KeyedRng, MasterSetup, Millis, Resource, ResourceTypes, Submission, Work,
};

use crate::ContainerWork;
use crate::master::ContainerMaster;

struct ContainerApplication {
    work: Arc<ContainerWork>,
    client: Arc<ClientConf>,
}

/// What each container needs beside memory and vcores.
struct CustomSize(Resource);

impl Work for ContainerWork {
    fn framework(&self) -> &'static Framework {
        &crate::FRAMEWORK
    }

    fn prepare(self: Arc<Self>, settings: &mut JobSettings) -> Result<Arc<dyn Application>, ConfError> {
        let custom = settings.parse(|settings| {
            ResourceTypes::read(settings)?.read_amounts(settings, &crate::RESOURCE, &[]).map(CustomSize)
        })?;
        let mut work = self;
        if custom.0.has_custom() {
            Arc::make_mut(&mut work).groups.iter_mut().for_each(|group| group.size += custom.0);
        }
        Ok(Arc::new(ContainerApplication { work, client: ClientConf::of(settings)? }))
    }

    fn lifetime(&self) -> Option<Millis> {
        self.lifetime
    }
}

impl Application for ContainerApplication {
    fn submission(&self, job: &JobSpec) -> Submission {
        let master = AmResourceRequest { size: self.work.master, label: None };
        Submission { master: Some(master), ..self.client.submission(job) }
    }

    fn master(&self, setup: MasterSetup) -> Box<dyn ApplicationMaster> {
        Box::new(ContainerMaster::new(self.work.clone(), setup))
    }

    fn planned_record(&self) -> JobRecord {
        JobRecord::default()
    }

    fn task_count(&self) -> u64 {
        self.work.container_count()
    }

    fn tasks_in_memory(&self) -> u64 {
        0
    }

    fn estimate(&self, job: &JobSpec, mut rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate {
        let lifetime = self.work.lifetime.map(|lifetime| lifetime.min(job.kill_after.unwrap_or(lifetime)));
        let mut all = DemandEstimate { duration_ms: lifetime.unwrap_or(0) as f64, ..DemandEstimate::default() };
        for group in &self.work.groups {
            let megabytes = granted(group.size).memory_mb() as f64;
            for _ in 0..group.count {
                let held = match lifetime {
                    Some(lifetime) => lifetime.saturating_sub(group.delay),
                    None => group.duration.draw(&mut rng),
                };
                all.containers += 1;
                all.memory_mb_ms += held as f64 * megabytes;
                all.duration_ms = all.duration_ms.max(held as f64 + group.delay as f64);
            }
        }
        all
    }

    fn task_times(&self, mut rng: KeyedRng) -> Vec<(i32, yarnsim_model::Millis)> {
        let mut sums = std::collections::BTreeMap::<i32, (f64, f64)>::new();
        for group in &self.work.groups {
            let (total_ms, count) = sums.entry(group.priority).or_default();
            *total_ms += (0..group.count).map(|_| group.duration.draw(&mut rng) as f64).sum::<f64>();
            *count += f64::from(group.count);
        }
        sums.into_iter().map(|(priority, (total_ms, count))| (priority, (total_ms / count) as u64)).collect()
    }

    /// Without tasks it has no usage to show, so its wasted time goes with what its containers held.
    fn explain(&self, app: &mut AppRecord, job: &mut JobRecord) {
        app.usage.wasted_ms = Some(job.usage.wasted_ms());
    }
}
