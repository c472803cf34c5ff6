//! Drives the application masters.

use yarnsim_model::{
    Activity, AmContext, AppId, ApplicationMaster, ContainerId, ExitStatus, FaultKind, MasterEffect, NodeId,
};

use crate::am_heartbeats::AmHeartbeats;
use crate::replay::{Ending, Event, Replay};

pub(crate) struct Master {
    pub machine: Box<dyn ApplicationMaster>,
    pub container: ContainerId,
    pub node: NodeId,
    tasks: u32,
    /// As last told to the ResourceManager.
    activity: Activity,
    /// Present from registration to unregistration.
    pub pulse: Option<AmHeartbeats>,
}

impl Replay {
    pub(crate) fn start_master(&mut self, container: ContainerId, node: NodeId) {
        let Some((job, _)) = self.history.job(container.app()) else { return };
        let tasks = match self.open_tasks.add(self.now, job) {
            Ok(tasks) => tasks,
            Err(problem) => return self.ending = Ending::OverLimit(problem),
        };
        if let Some(machine) = self.history.master(container, node) {
            self.masters.insert(
                container.app(),
                Master { machine, container, node, tasks, activity: Activity::StartingUp, pulse: None },
            );
            self.call_master(container.app(), |machine, context| machine.on_start(context));
        }
    }

    pub(crate) fn end_master(&mut self, container: ContainerId, exit: ExitStatus) {
        if !self.every_heartbeat {
            self.vouch_for_master(container.app());
        }
        self.stop_pulse(container.app());
        let Some(mut master) = self.masters.remove(container.app()) else { return };
        self.open_tasks.remove(master.tasks);
        if !self.world.is_up(master.node) {
            self.rm.note_activity(self.now, container.attempt, Activity::RecoveringFromNodeLoss);
        }
        let mut effects = Vec::new();
        let mut context = AmContext { now: self.now, topology: self.world.topology(), effects: &mut effects };
        master.machine.on_end(&mut context, exit);
        for effect in effects {
            if let MasterEffect::Record(record) = effect {
                self.history.record(record);
            }
        }
    }

    #[inline]
    pub(crate) fn on_master_timer(&mut self, app: AppId, attempt: u16, token: u64) {
        if self.masters.get(app).is_some_and(|master| master.container.attempt.number as u16 == attempt) {
            self.call_master(app, |machine, context| machine.on_timer(context, token));
        }
    }

    /// As Hadoop's client does: through the master if there is one to talk to, else through the ResourceManager.
    pub(crate) fn kill(&mut self, app: AppId) {
        if self.masters.get(app).is_some_and(|master| master.pulse.is_some()) {
            self.call_master(app, |machine, context| machine.on_kill(context));
        } else {
            // It may have ended in time.
            self.rm.kill(self.now, app, "Killed by its owner.").ok();
        }
    }

    pub(crate) fn change_condition(&mut self, fault: FaultKind) {
        if let Some(node) = self.world.apply(fault) {
            self.tell_masters_of(node);
        }
    }

    pub(crate) fn tell_masters_of(&mut self, node: NodeId) {
        for app in self.masters.ids() {
            self.call_master(app, |machine, context| machine.on_condition_change(context, node));
        }
    }

    #[inline]
    pub(crate) fn call_master(&mut self, app: AppId, call: impl FnOnce(&mut dyn ApplicationMaster, &mut AmContext)) {
        let Some(master) = self.masters.get_mut(app) else { return };
        let mut context =
            AmContext { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects };
        call(&mut *master.machine, &mut context);
        let container = master.container;
        self.carry_out_master_effects(container);
    }

    pub(crate) fn heartbeat_master(&mut self, app: AppId) {
        let Master { machine, container, pulse: Some(pulse), .. } = &mut self.masters[app] else { return };
        let mut context =
            AmContext { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects };
        self.request.clear();
        self.request.response_id = pulse.response_id;
        machine.heartbeat(&mut context, &mut self.request);
        let response = self.rm.allocate(self.now, container.attempt, &self.request);
        if let Ok(response) = response {
            pulse.response_id = response.response_id;
        }
        machine.on_allocation(&mut context, response.as_ref().copied());
        let container = *container;
        self.carry_out_master_effects(container);
    }

    #[inline]
    fn carry_out_master_effects(&mut self, own: ContainerId) {
        if !self.master_effects.is_empty() {
            let mut effects = std::mem::take(&mut self.master_effects);
            for effect in effects.drain(..) {
                self.carry_out(own, effect);
            }
            self.master_effects = effects;
        }
        let Some(Master { machine, activity, .. }) = self.masters.get_mut(own.app()) else { return };
        if std::mem::replace(activity, machine.activity()) != *activity {
            self.rm.note_activity(self.now, own.attempt, *activity);
        }
        self.review_pulse(own.app());
    }

    #[inline]
    fn carry_out(&mut self, own: ContainerId, effect: MasterEffect) {
        let app = own.app();
        match effect {
            MasterEffect::Node(node, command) => self.command(node, command),
            MasterEffect::Timer { at, token } => {
                self.set_timer(at, Event::Master { app, attempt: own.attempt.number as u16, token });
            }
            MasterEffect::Record(record) => self.history.record(record),
            MasterEffect::Register => self.register_master(own),
            MasterEffect::Unregister(status, diagnostics) => {
                // If the ResourceManager has just ended the attempt, it is about to stop this master too.
                self.rm.unregister_master(self.now, own.attempt, status, &diagnostics).ok();
                self.stop_pulse(app);
            }
        }
    }

    fn register_master(&mut self, own: ContainerId) {
        let Ok(registration) = self.rm.register_master(self.now, own.attempt) else { return };
        self.start_pulse(own.app());
        self.call_master(own.app(), |machine, context| machine.on_registered(context, &registration));
    }
}
