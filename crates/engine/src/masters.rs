//! Drives the application masters.

use std::cmp::Reverse;

use yarnsim_model::{
    Activity, AppId, ApplicationMaster, ContainerId, FaultKind, MasterEffect, Millis, NodeId, Time, Turn,
};

use crate::replay::{Event, Replay};

pub(crate) struct Master {
    pub machine: Box<dyn ApplicationMaster>,
    pub container: ContainerId,
    pub node: NodeId,
    /// As last told to the ResourceManager.
    activity: Activity,
    /// Present from registration to unregistration.
    pulse: Option<Pulse>,
}

/// A master heartbeats at whole intervals after it registered, whether or not some are skipped.
struct Pulse {
    interval: Millis,
    /// The registration or the last heartbeat that was not skipped.
    last: Time,
    /// The heartbeat that has been planned, if any.
    planned: Time,
    response_id: u32,
    skippable: bool,
}

impl Pulse {
    fn first_from(&self, earliest: Time) -> Time {
        self.last + (earliest - self.last).max(1).next_multiple_of(self.interval)
    }
}

impl Replay {
    pub(crate) fn start_master(&mut self, container: ContainerId, node: NodeId) {
        if let Some(machine) = self.history.master(container, node) {
            self.masters.insert(
                container.app(),
                Master { machine, container, node, activity: Activity::StartingUp, pulse: None },
            );
            self.call_master(container.app(), |machine, turn| machine.on_start(turn));
        }
    }

    pub(crate) fn end_master(&mut self, container: ContainerId) {
        if !self.every_heartbeat {
            self.vouch_for_master(container.app());
        }
        let Some(mut master) = self.masters.remove(container.app()) else { return };
        if !self.world.is_up(master.node) {
            self.rm.note_activity(self.now, container.attempt, Activity::RecoveringFromNodeLoss);
        }
        let mut effects = Vec::new();
        master.machine.on_end(&mut Turn { now: self.now, topology: self.world.topology(), effects: &mut effects });
        for effect in effects {
            if let MasterEffect::Record(record) = effect {
                self.history.record(record);
            }
        }
    }

    #[inline]
    pub(crate) fn on_master_timer(&mut self, app: AppId, attempt: u16, token: u64) {
        if self.masters.get(app).is_some_and(|master| master.container.attempt.number as u16 == attempt) {
            self.call_master(app, |machine, turn| machine.on_timer(turn, token));
        }
    }

    /// As Hadoop's client does: through the master if there is one to talk to, else through the ResourceManager.
    pub(crate) fn kill(&mut self, app: AppId) {
        if self.masters.get(app).is_some_and(|master| master.pulse.is_some()) {
            self.call_master(app, |machine, turn| machine.on_kill(turn));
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
            self.call_master(app, |machine, turn| machine.on_condition_change(turn, node));
        }
    }

    pub(crate) fn vouch_for_masters(&mut self) {
        for app in self.masters.ids() {
            self.vouch_for_master(app);
        }
    }

    /// The ResourceManager has something for this master, so its next heartbeat must not be skipped.
    #[inline]
    pub(crate) fn expect_master(&mut self, app: AppId) {
        self.plan_heartbeat(app, |_| Time::ZERO);
    }

    #[inline]
    pub(crate) fn heartbeat_masters(&mut self) {
        while let Some(&Reverse((at, app))) = self.master_heartbeats.peek()
            && at <= self.now
        {
            self.master_heartbeats.pop();
            self.masters_passed = app;
            self.heartbeat_master(app);
            self.settle();
        }
        self.masters_passed = AppId(u32::MAX);
    }

    #[inline]
    pub(crate) fn call_master(&mut self, app: AppId, call: impl FnOnce(&mut dyn ApplicationMaster, &mut Turn)) {
        let Some(master) = self.masters.get_mut(app) else { return };
        let mut turn = Turn { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects };
        call(&mut *master.machine, &mut turn);
        let container = master.container;
        self.carry_out_master_effects(container);
    }

    fn heartbeat_master(&mut self, app: AppId) {
        let Some(Master { machine, container, pulse: Some(pulse), .. }) = self.masters.get_mut(app) else { return };
        if pulse.planned != self.now {
            return;
        }
        (pulse.last, pulse.planned) = (self.now, Time::NEVER);
        let mut turn = Turn { now: self.now, topology: self.world.topology(), effects: &mut self.master_effects };
        self.request.clear();
        self.request.response_id = pulse.response_id;
        machine.heartbeat(&mut turn, &mut self.request);
        let response = self.rm.allocate(self.now, container.attempt, &self.request);
        if let Ok(response) = response {
            pulse.response_id = response.response_id;
        }
        machine.on_allocation(&mut turn, response.as_ref().copied());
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
        if let Some(Master { machine, activity, .. }) = self.masters.get_mut(own.app())
            && std::mem::replace(activity, machine.activity()) != *activity
        {
            self.rm.note_activity(self.now, own.attempt, *activity);
        }
        self.plan_heartbeat(own.app(), |machine| machine.idle_until());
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
                if let Some(master) = self.masters.get_mut(app) {
                    master.pulse = None;
                }
            }
        }
    }

    fn register_master(&mut self, own: ContainerId) {
        let Ok(registration) = self.rm.register_master(self.now, own.attempt) else { return };
        let master = &mut self.masters[own.app()];
        let interval = master.machine.heartbeat_interval();
        let skippable = !self.every_heartbeat && !self.rm.scheduler().hears_every_allocate(self.rm.ledger(), own.app());
        master.pulse = Some(Pulse { interval, last: self.now, planned: Time::NEVER, response_id: 0, skippable });
        // News may have come while it was starting up.
        self.expect_master(own.app());
        self.call_master(own.app(), |machine, turn| machine.on_registered(turn, &registration));
    }

    /// Plans the master's first heartbeat at or after the instant that `wanted` gives, unless one is planned sooner.
    #[inline]
    fn plan_heartbeat(&mut self, app: AppId, wanted: impl FnOnce(&dyn ApplicationMaster) -> Time) {
        let earliest = self.next_turn(app);
        let Some(Master { machine, pulse: Some(pulse), .. }) = self.masters.get_mut(app) else { return };
        if pulse.planned < earliest + pulse.interval {
            return;
        }
        let wanted = if pulse.skippable { wanted(&**machine) } else { Time::ZERO };
        if wanted < pulse.planned {
            let at = pulse.first_from(wanted.max(earliest));
            if at < pulse.planned {
                pulse.planned = at;
                self.master_heartbeats.push(Reverse((at, app)));
            }
        }
    }

    /// The earliest instant at which this master could still heartbeat.
    #[inline]
    fn next_turn(&self, app: AppId) -> Time {
        self.now + Millis::from(app <= self.masters_passed)
    }

    fn vouch_for_master(&mut self, app: AppId) {
        if let Some(Master { container, pulse: Some(pulse), .. }) = self.masters.get(app) {
            let last = Time(pulse.first_from(self.next_turn(app)).0 - pulse.interval);
            self.rm.vouch_for_master(container.attempt, last);
        }
    }
}
