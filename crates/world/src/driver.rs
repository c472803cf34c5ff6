//! Applies commands, and plays the agenda, in the same way for a replay and for a live cluster.

use yarnsim_model::{
    Action, Activity, AppAttemptId, AppId, AppState, Cause, Container, ContainerCommand, ExitStatus, FaultKind, JobKey,
    Millis, NodeId, NodeSpec, Outcome, RefusedAction, Submission, Time,
};
use yarnsim_yarn::ResourceManager;

use crate::command::check_time;
use crate::fleet::Step;
use crate::history::Note;
use crate::workflows::{Consequence, Workflows};
use crate::{Agenda, Command, CommandError, History, Job, World, actions};

/// What every driver has.
pub struct RunParts<'a> {
    pub now: Time,
    pub world: &'a mut World,
    pub rm: &'a mut ResourceManager,
    pub history: &'a mut History,
    pub agenda: &'a mut Agenda,
}

/// What differs between the drivers: how they reach a node or a master. [`Commands`] does the rest.
pub trait Driver {
    /// Lends out what commands act on.
    fn parts(&mut self) -> RunParts<'_>;

    /// Carries out what the ResourceManager has asked for.
    fn carry_out_effects(&mut self);

    /// Calls the node's NodeManager on the ResourceManager's behalf.
    fn send_to_node(&mut self, node: NodeId, command: ContainerCommand);

    /// Asks a master that has registered to kill its job. Returns false if it is known not to listen.
    fn send_kill(&mut self, master: Container) -> bool;

    /// Tells a launcher's master that the jobs which it waits for have ended.
    fn send_release(&mut self, master: Container);

    /// A job's start or end has put something on the agenda.
    fn on_planned(&mut self) {}

    /// The world has a new machine, which is down until it joins.
    fn on_node_added(&mut self, node: NodeId);

    /// The fault has changed the machine. The driver ends or starts its NodeManager, and tells the masters. A node that
    /// joins was down, but one that crashes or is decommissioned may have been down already.
    fn on_node_fault(&mut self, node: NodeId, fault: FaultKind);

    /// Called in its turn at each instant, to submit the jobs that are due and are not on the agenda.
    fn submit_client_jobs(&mut self) {}

    /// The ResourceManager has accepted or rejected the job, whose records have yet to be carried out.
    fn on_submitted(&mut self, _app: AppId, _submission: Submission) {}

    /// An operator has moved the job to another queue, or changed its priority.
    fn on_job_changed(&mut self, _app: AppId) {}

    /// An operator's action has been taken, which may have changed any queue.
    fn on_action_taken(&mut self) {}
}

/// What any [`Driver`] can do.
pub trait Commands: Driver + Sized {
    /// Does what is due now. A tie can decide who gets a container, so the order is fixed: the ResourceManager's periodic
    /// work, faults, nodes that come and go, actions, arrivals, the release of launchers, kills.
    fn play_agenda(&mut self) {
        let RunParts { now, rm, .. } = self.parts();
        if rm.next_tick() <= now {
            rm.tick(now);
            self.carry_out_effects();
        }
        while let Some(fault) = self.parts().agenda.pop_fault(now) {
            apply_fault(self, fault);
            self.carry_out_effects();
        }
        play_fleet(self);
        play_actions(self);
        while let Some(job) = self.parts().agenda.pop_arrival(now) {
            self.submit_as(job, Job::submission);
            self.carry_out_effects();
            play_actions(self);
        }
        self.submit_client_jobs();
        while let Some(job) = self.parts().agenda.pop_release(now) {
            let RunParts { rm, agenda, .. } = self.parts();
            if let Some(master) = agenda.app(job).and_then(|app| registered_master(rm, app)) {
                self.send_release(master);
                self.carry_out_effects();
            }
        }
        while let Some(job) = self.parts().agenda.pop_kill(now) {
            kill(self, job);
            self.carry_out_effects();
        }
        self.parts().agenda.update_next_time();
    }

    /// Call this after each instant, or more often. Autoscalers, drains and the record of the nodes follow from it.
    #[inline]
    fn watch_cluster(&mut self) {
        let RunParts { now, world, rm, history, agenda } = self.parts();
        if agenda.fleet.wants_a_look(rm.ledger()) {
            agenda.fleet.look(now, world, rm).into_iter().for_each(|sample| history.note(Note::Nodes(sample)));
            agenda.update_next_time();
        }
    }

    /// Whether the command would be accepted.
    fn check_command(&mut self, command: &Command) -> Result<(), CommandError> {
        let RunParts { world, rm, agenda, .. } = self.parts();
        command.check(world, agenda, rm.ledger().minimum_allocation())
    }

    /// Checks the command, and puts it on the agenda. A new node gets its id at once, and joins at that time.
    fn plan_command(&mut self, at: Time, command: Command) -> Result<(), CommandError> {
        check_time(at, self.parts().now)?;
        self.check_command(&command)?;
        match command {
            Command::Submit(job) => self.parts().agenda.plan_arrival(at, job),
            Command::Kill(job) => self.parts().agenda.plan_kill(at, job),
            Command::Fault(fault) => self.parts().agenda.plan_fault(at, fault),
            Command::AddNode(spec) => {
                let node = add_node(self, spec);
                self.parts().agenda.plan_fault(at, FaultKind::Join(node));
            }
            Command::Action(kind) => {
                let RunParts { world, agenda, .. } = self.parts();
                agenda.plan_action(world, Action { at, kind, after: None });
            }
        }
        Ok(())
    }

    /// Checks the command, and applies it at once. The caller then carries out the effects.
    fn apply_command(&mut self, command: Command) -> Result<(), CommandError> {
        self.check_command(&command)?;
        match command {
            Command::Submit(job) => self.submit_as(job, Job::submission),
            Command::Kill(job) => kill(self, job),
            Command::Fault(fault) => command_fault(self, fault),
            Command::AddNode(spec) => {
                let node = add_node(self, spec);
                self.apply_command(Command::Fault(FaultKind::Join(node)))?;
            }
            Command::Action(action) => actions::take(self, &action).map_err(CommandError::Refused)?,
        }
        Ok(())
    }

    /// [`Command::Submit`], for a client that may send something other than [`Job::submission`].
    fn submit_as(&mut self, key: JobKey, submission: impl FnOnce(&Job) -> Submission) {
        let RunParts { now, rm, history, agenda, .. } = self.parts();
        if agenda.app(key).is_some() {
            return;
        }
        let app = rm.new_application();
        let job = agenda.take_job(now, key, app);
        if let Some(age) = job.spec.kill_after {
            // Like any timer, it is at least a millisecond away.
            agenda.plan_kill(now + age.max(1), key);
        }
        let mut submission = submission(&job);
        submission.objection = agenda.workflows.objection(key).or(submission.objection);
        history.open(app, job);
        // A rejection reaches the results as a record.
        rm.submit(now, app, &submission).ok();
        self.on_submitted(app, submission);
    }

    /// Call this for [`Effect::Finished`](yarnsim_yarn::Effect::Finished).
    #[inline]
    fn on_finished(&mut self, app: AppId, outcome: Outcome) {
        follow_workflow(self, app, |workflows, now, job| workflows.on_end(now, job, outcome));
    }

    /// A master has something else to say of its time. That is also how a launcher says that it runs.
    #[inline]
    fn note_activity(&mut self, master: AppAttemptId, activity: Activity) {
        let RunParts { now, rm, .. } = self.parts();
        rm.note_activity(now, master, activity);
        if activity == Activity::Busy(Cause::LaunchedJobs) {
            follow_workflow(self, master.app, Workflows::on_launcher_running);
        }
    }

    /// Kills a job through the ResourceManager, because its master cannot be reached.
    fn force_kill(&mut self, app: AppId) {
        let RunParts { now, rm, .. } = self.parts();
        // It may have ended already.
        rm.kill(now, app, "Killed by its owner.").ok();
    }
}

impl<D: Driver> Commands for D {}

/// The container of the job's master, if that has registered.
pub fn registered_master(rm: &ResourceManager, app: AppId) -> Option<Container> {
    rm.report(app).filter(|report| report.state == AppState::Running)?.master
}

/// As Hadoop's client does: through the master if there is one to talk to, else through the ResourceManager.
fn kill(driver: &mut impl Driver, job: JobKey) {
    let RunParts { rm, agenda, .. } = driver.parts();
    let Some(app) = agenda.app(job) else { return };
    let was_sent = registered_master(rm, app).is_some_and(|master| driver.send_kill(master));
    if !was_sent {
        driver.force_kill(app);
    }
}

fn follow_workflow(
    driver: &mut impl Driver,
    app: AppId,
    event: impl FnOnce(&mut Workflows, Time, JobKey) -> Vec<Consequence>,
) {
    let RunParts { now, history, agenda, .. } = driver.parts();
    let Some((job, _)) = history.job(app) else { return };
    let consequences = event(&mut agenda.workflows, now, job.key);
    if !consequences.is_empty() {
        agenda.plan_consequences(now, consequences);
        driver.on_planned();
    }
}

fn add_node(driver: &mut impl Driver, spec: NodeSpec) -> NodeId {
    let RunParts { now, world, agenda, .. } = driver.parts();
    let node = world.add_node(spec);
    agenda.add_node(now, world);
    driver.on_node_added(node);
    node
}

fn play_fleet(driver: &mut impl Driver) {
    loop {
        let RunParts { now, world, rm, agenda, .. } = driver.parts();
        match agenda.fleet.pop(now, world, rm.ledger()) {
            Some(Step::Fault(fault)) => command_fault(driver, fault),
            Some(Step::Drain(node, timeout)) => drain(driver, node, timeout),
            None => return,
        }
        driver.carry_out_effects();
    }
}

fn play_actions(driver: &mut impl Driver) {
    let now = driver.parts().now;
    while let Some(action) = driver.parts().agenda.pop_action(now) {
        if let Err(refusal) = actions::take(driver, &action) {
            driver.parts().history.note(Note::Refused(RefusedAction { at_ms: now, refusal }));
        }
        driver.carry_out_effects();
    }
}

/// Starts a graceful decommission.
pub(crate) fn drain(driver: &mut impl Driver, node: NodeId, timeout: Millis) {
    let RunParts { now, world, rm, agenda, .. } = driver.parts();
    if rm.ledger().is_active(node) && !agenda.fleet.is_draining(node) {
        rm.start_decommissioning(now, node);
    }
    // No random repair may bring it back.
    agenda.note_commanded(FaultKind::Decommission(node));
    agenda.fleet.on_drain(now, world, node, timeout);
}

fn command_fault(driver: &mut impl Driver, fault: FaultKind) {
    driver.parts().agenda.note_commanded(fault);
    apply_fault(driver, fault);
}

fn apply_fault(driver: &mut impl Driver, fault: FaultKind) {
    let RunParts { now, world, rm, agenda, .. } = driver.parts();
    match fault {
        FaultKind::Join(node) if world.is_up(node) && agenda.fleet.is_draining(node) => {
            rm.recommission(now, node);
            return agenda.fleet.on_recommission(now, node);
        }
        FaultKind::KillMaster(job) => kill_master(driver, job),
        FaultKind::Crash(node) => take_down(driver, node, fault),
        FaultKind::Decommission(node) => {
            take_down(driver, node, fault);
            let RunParts { now, rm, .. } = driver.parts();
            rm.remove_node(now, node);
        }
        FaultKind::Join(node) => {
            // One that is up restarts, and loses what it ran.
            if driver.parts().world.is_up(node) {
                take_down(driver, node, FaultKind::Crash(node));
            }
            change_machine(driver, fault);
        }
        FaultKind::Slow(..) | FaultKind::Bad(_) => change_machine(driver, fault),
    }
    let RunParts { world, agenda, .. } = driver.parts();
    agenda.fleet.on_fault(now, world, &agenda.faults, fault);
}

fn take_down(driver: &mut impl Driver, node: NodeId, fault: FaultKind) {
    let RunParts { now, world, rm, agenda, .. } = driver.parts();
    if world.is_up(node) {
        agenda.fleet.explain_loss(now, rm, node, fault);
        rm.note_silence(now, node);
    }
    change_machine(driver, fault);
}

fn change_machine(driver: &mut impl Driver, fault: FaultKind) {
    if let Some(node) = driver.parts().world.apply(fault) {
        driver.on_node_fault(node, fault);
    }
}

fn kill_master(driver: &mut impl Driver, job: JobKey) {
    let RunParts { rm, agenda, .. } = driver.parts();
    if let Some(master) = agenda.app(job).and_then(|app| rm.report(app)?.master) {
        driver.send_to_node(master.node, ContainerCommand::Stop(master.id, ExitStatus::ERROR));
    }
}
