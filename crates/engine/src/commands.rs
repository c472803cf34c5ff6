//! Commands to a replay, and how they reach its nodes and masters.

use yarnsim_model::{ActionKind, ConfError, Container, ContainerCommand, FaultKind, JobKey, JobSpec, NodeId, Time};
use yarnsim_world::{Command, CommandError, Commands, Driver, RunParts};

use crate::Replay;

impl Replay {
    /// Checks a job that is not in the scenario, and gives it the next key. It waits for a [`Command::Submit`], whose
    /// time replaces its own.
    pub fn add_job(&mut self, spec: JobSpec) -> Result<JobKey, ConfError> {
        let job = self.agenda.prepare(&self.world, spec)?;
        Ok(self.agenda.add_job(job))
    }

    /// Schedules the command for [`Replay::now`], the next instant to be played.
    pub fn apply(&mut self, command: Command) -> Result<(), CommandError> {
        self.schedule(self.now, command)
    }

    /// Checks the command, which then takes its turn at that time as if the scenario had held it. A new node is in
    /// [`Replay::world`] at once, and is down until then.
    pub fn schedule(&mut self, at: Time, command: Command) -> Result<(), CommandError> {
        self.check_open()?;
        if let Command::Action(ActionKind::Drain { .. }) = command {
            self.track_applications();
        }
        self.plan_command(at, command)?;
        self.stall_watch.wait_until(self.agenda.last_planned());
        Ok(())
    }

    /// For a drain that the scenario did not foresee. The running masters know which nodes they have used so far.
    fn track_applications(&mut self) {
        if self.agenda.fleet.track_applications(&self.world) {
            for node in self.world.present_nodes() {
                for master in self.node_watchers.of(node, |_| true) {
                    self.agenda.fleet.note_application(self.rm.ledger(), node, master.app);
                }
            }
        }
    }
}

impl Driver for Replay {
    fn parts(&mut self) -> RunParts<'_> {
        let Replay { now, world, rm, history, agenda, .. } = self;
        RunParts { now: *now, world, rm, history, agenda }
    }

    fn carry_out_effects(&mut self) {
        self.drain_effects();
    }

    fn send_to_node(&mut self, node: NodeId, command: ContainerCommand) {
        self.command(node, command);
    }

    fn send_kill(&mut self, master: Container) -> bool {
        let app = master.id.app();
        let listens = self.masters.get(app).is_some_and(|master| master.client.is_registered());
        if listens {
            self.call_master(app, |am, context| am.on_kill(context));
        }
        listens
    }

    fn send_release(&mut self, master: Container) {
        self.call_master(master.id.app(), |am, context| am.on_launched_jobs_end(context));
    }

    fn on_planned(&mut self) {
        self.stall_watch.wait_until(self.agenda.last_planned());
    }

    fn on_action_taken(&mut self) {
        self.review_headroom_polls();
    }

    fn on_node_added(&mut self, node: NodeId) {
        self.nodes.push(self.world.node_manager(node));
        self.uplinks.add_node(node, self.world.topology().rack_of(node));
        self.nm_heartbeats.add_node();
    }

    fn on_node_fault(&mut self, node: NodeId, fault: FaultKind) {
        match fault {
            FaultKind::Crash(_) | FaultKind::Decommission(_) => {
                if self.nm_heartbeats.contains(node) {
                    self.stop_node(node);
                }
            }
            FaultKind::Join(_) => {
                self.notify_condition_change(node);
                self.register_node(node, self.phase);
                self.out_of_band.push_back(node);
            }
            _ => self.notify_condition_change(node),
        }
    }
}
