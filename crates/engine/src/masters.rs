//! Drives the application masters.

use yarnsim_model::{
    Activity, AmContext, AppAttemptId, AppId, AppMap, ApplicationMaster, ContainerId, Contention, ExitStatus,
    MasterEffect, NodeId, NodeTaskId, TaskEnd, TimerId,
};
use yarnsim_world::{AmRmClient, Commands};

use crate::am_heartbeats::AmHeartbeats;
use crate::prefetch::prefetch_nodes;
use crate::replay::{Ending, Event, Replay};

/// An application master whose container is running.
pub(crate) struct RunningAm {
    pub client: AmRmClient,
    pub node: NodeId,
    /// Its share of [`Replay::open_tasks`].
    tasks: u64,
    /// Present from registration to unregistration.
    pub heartbeats: Option<AmHeartbeats>,
}

impl Replay {
    pub(crate) fn start_master(&mut self, container: ContainerId, node: NodeId) {
        let Some((job, _)) = self.history.job(container.app()) else { return };
        let tasks = match self.open_tasks.add(self.now, job) {
            Ok(tasks) => tasks,
            Err(problem) => return self.ending = Ending::OverLimit(problem),
        };
        if let Some(am) = self.history.master(container, node) {
            let client = AmRmClient::new(am, container, node);
            self.masters.insert(container.app(), RunningAm { client, node, tasks, heartbeats: None });
            self.add_watcher(node, container.attempt);
            self.call_master(container.app(), |am, context| am.on_start(context));
        }
    }

    pub(crate) fn end_master(&mut self, container: ContainerId, exit: ExitStatus) {
        if !self.every_heartbeat {
            self.record_skipped_am_heartbeat(container.app());
        }
        self.stop_am_heartbeats(container.app());
        let Some(mut master) = self.masters.remove(container.app()) else { return };
        self.open_tasks.remove(master.tasks);
        if !self.world.is_up(master.node) {
            self.rm.note_activity(self.now, container.attempt, Activity::RecoveringFromNodeLoss);
        }
        master.client.end(self.now, self.world.topology(), exit).for_each(|record| self.history.record(record));
    }

    #[inline]
    pub(crate) fn on_master_timer(&mut self, app: AppId, attempt: u16, id: TimerId) {
        if self.masters.get(app).is_some_and(|master| master.client.container.attempt.number as u16 == attempt) {
            self.call_master(app, |am, context| am.on_timer(context, id));
        }
    }

    #[inline]
    pub(crate) fn report_task(&mut self, end: TaskEnd) {
        if is_running(&self.masters, end.id.container.attempt) {
            self.call_master(end.id.container.app(), |am, context| am.on_task_end(context, end));
        }
    }

    pub(crate) fn report_contention(&mut self, task: NodeTaskId, contention: Contention) {
        if is_running(&self.masters, task.container.attempt) {
            self.call_master(task.container.app(), |am, context| am.on_contention(context, task, contention));
        }
    }

    /// Reaches only the running masters that have used the node, and their tasks.
    pub(crate) fn notify_condition_change(&mut self, node: NodeId) {
        for master in self.node_watchers.of(node, |master| is_running(&self.masters, master)) {
            self.apply_condition_to_tasks(node, master);
            self.call_master(master.app, |am, context| am.on_condition_change(context, node));
        }
    }

    #[inline]
    fn add_watcher(&mut self, node: NodeId, master: AppAttemptId) {
        self.node_watchers.add(node, master, |master| is_running(&self.masters, master));
    }

    #[inline]
    pub(crate) fn call_master(&mut self, app: AppId, call: impl FnOnce(&mut dyn ApplicationMaster, &mut AmContext)) {
        self.call_client(app, |client, context| call(&mut *client.master, context));
    }

    #[inline]
    fn call_client(&mut self, app: AppId, call: impl FnOnce(&mut AmRmClient, &mut AmContext)) {
        let Some(RunningAm { client, .. }) = self.masters.get_mut(app) else { return };
        call(
            client,
            &mut AmContext { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects },
        );
        let container = client.container;
        self.carry_out_master_effects(container);
    }

    pub(crate) fn heartbeat_master(&mut self, app: AppId) {
        let RunningAm { client, heartbeats: Some(heartbeats), .. } = &mut self.masters[app] else { return };
        let mut context =
            AmContext { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects };
        client.heartbeat(&mut context, &mut self.request);
        let response = self.rm.allocate(self.now, client.container.attempt, &self.request);
        response.iter().for_each(|response| prefetch_nodes(&self.nodes, &response.granted));
        client.on_allocation(&mut context, response.as_ref().copied());
        heartbeats.set_interval(client.master.heartbeat_interval(), app, &mut self.headroom_polls);
        let container = client.container;
        self.carry_out_master_effects(container);
    }

    #[inline]
    fn carry_out_master_effects(&mut self, am_container: ContainerId) {
        if !self.master_effects.is_empty() {
            let mut effects = std::mem::take(&mut self.master_effects);
            for effect in effects.drain(..) {
                self.carry_out(am_container, effect);
            }
            self.master_effects = effects;
        }
        let Some(RunningAm { client, .. }) = self.masters.get_mut(am_container.app()) else { return };
        if let Some(activity) = client.changed_activity() {
            self.note_activity(am_container.attempt, activity);
        }
        self.update_heartbeat_need(am_container.app());
    }

    #[inline]
    fn carry_out(&mut self, am_container: ContainerId, effect: MasterEffect) {
        let app = am_container.app();
        if let Some(node) = self.masters.get_mut(app).and_then(|master| master.client.note_effect(&effect)) {
            self.add_watcher(node, am_container.attempt);
        }
        match effect {
            MasterEffect::Node(node, command) => self.command(node, command),
            MasterEffect::Task(node, command) => self.command_task(node, command),
            MasterEffect::Watch(_) => {}
            MasterEffect::HeartbeatNow => self.bring_heartbeat_forward(app),
            MasterEffect::Timer { at, id } => {
                self.set_timer(at, Event::AmTimer { app, attempt: am_container.attempt.number as u16, id });
            }
            MasterEffect::Record(record) => self.history.record(record),
            MasterEffect::Register => self.register_master(am_container),
            MasterEffect::Unregister(status, diagnostics) => {
                // If the ResourceManager has just ended the attempt, it is about to stop this master too.
                self.rm.unregister_master(self.now, am_container.attempt, status, &diagnostics).ok();
                self.stop_am_heartbeats(app);
            }
        }
    }

    fn register_master(&mut self, am_container: ContainerId) {
        let Ok(registration) = self.rm.register_master(self.now, am_container.attempt) else { return };
        self.start_am_heartbeats(am_container.app());
        self.call_client(am_container.app(), |client, context| client.on_registered(context, &registration));
    }
}

#[inline]
fn is_running(masters: &AppMap<RunningAm>, attempt: AppAttemptId) -> bool {
    masters.get(attempt.app).is_some_and(|master| master.client.container.attempt == attempt)
}
