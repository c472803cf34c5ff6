//! Plays steps on yarnsim's ResourceManager.

use std::fs;

use anyhow::Result;
use yarnsim_formats::Plan;
use yarnsim_model::{
    AllocateResponse, AmRegistration, AppAttemptId, AppId, FinalStatus, NodeHeartbeat, NodeId, NodeRegistration,
    NodeResponse, NodeSpec, Refusal, Scenario, Time, Topology,
};
use yarnsim_world::World;
use yarnsim_yarn::{DynScheduler, ResourceManager};

use crate::{Machine, Script, Step};

/// yarnsim's side of a comparison.
pub struct Subject {
    pub rm: ResourceManager,
    pub topology: Topology,
    /// Without its lines, and with the files as the last refresh left them.
    site: Script,
    now: Time,
    /// By node: how it registers, and the id of its last response.
    nodes: Vec<(NodeRegistration, u32)>,
    /// By application: the id of its last response.
    masters: Vec<u32>,
}

/// What the caller of a step is told.
pub enum Answer<'a> {
    Nothing,
    Placed(AppId),
    Registered(AmRegistration),
    Allocated(&'a AllocateResponse),
    Heartbeat(&'a NodeResponse),
}

impl Subject {
    /// Reads the script's configuration folder as `--conf` does. `tamper` may swap the scheduler for another.
    pub fn new(
        script: &Script,
        tamper: impl FnOnce(Box<dyn DynScheduler>) -> Box<dyn DynScheduler>,
    ) -> Result<Subject> {
        let spec = |machine: &Machine| NodeSpec {
            label: script.labels.iter().find(|label| machine.label.as_ref() == Some(&label.name)).cloned(),
            ..NodeSpec::new(&machine.host, &machine.rack, machine.size)
        };
        let scenario = Scenario { nodes: script.machines.iter().map(spec).collect(), ..read_site(script)? };
        let world = World::new(scenario, false);
        let rm = world.resource_manager_with(|ledger| world.configured_scheduler(ledger).map(tamper))?;
        let nodes = world.present_nodes().map(|node| (world.registration(node), 0)).collect();
        let topology = world.topology().clone();
        Ok(Subject {
            rm,
            topology,
            site: Script { lines: Vec::new(), ..script.clone() },
            now: Time::ZERO,
            nodes,
            masters: vec![0],
        })
    }

    #[must_use]
    pub fn with_decisions(self) -> Subject {
        Subject { rm: self.rm.with_decisions(), ..self }
    }

    pub fn play(&mut self, step: &mut Step) -> Result<Answer<'_>, Refusal> {
        self.rm.effects().clear();
        let now = self.now;
        match step {
            Step::Time(until) => self.advance(*until),
            Step::Join(node) => self.join(*node)?,
            Step::Lose(node) => {
                self.rm.remove_node(now, *node);
                self.advance(now);
            }
            Step::Heartbeat(node, updates) => {
                let response_id = &mut self.nodes[node.index()].1;
                let heartbeat = NodeHeartbeat { node: *node, response_id: *response_id, updates };
                let response = self.rm.node_heartbeat(now, &heartbeat)?;
                *response_id = response.response_id;
                return Ok(Answer::Heartbeat(response));
            }
            Step::Submit(app, submission) => {
                assert_eq!(self.rm.new_application(), *app, "scripts number their applications from 1");
                self.masters.push(0);
                self.rm.submit(now, *app, submission)?;
                return Ok(Answer::Placed(*app));
            }
            // Hadoop remembers an application that has ended, and is content to kill it again.
            Step::Kill(app) => _ = self.rm.kill(now, *app, ""),
            Step::Register(attempt) => return self.register(*attempt),
            Step::Allocate(attempt, request) => {
                request.response_id = self.masters[attempt.app.index()];
                let response = self.rm.allocate(now, *attempt, request)?;
                self.masters[attempt.app.index()] = response.response_id;
                return Ok(Answer::Allocated(response));
            }
            Step::Finish(attempt) => self.rm.unregister_master(now, *attempt, FinalStatus::Succeeded, "")?,
            Step::Refresh(file) => self.refresh(file)?,
            Step::Move(app, queue) => return self.rm.move_application(now, *app, queue).map(|()| Answer::Placed(*app)),
            Step::Priority(app, priority) => self.rm.update_priority(now, *app, *priority)?,
            Step::Drain(node) => self.rm.start_decommissioning(now, *node),
            Step::Recommission(node) => self.rm.recommission(now, *node),
        }
        Ok(Answer::Nothing)
    }

    fn advance(&mut self, until: Time) {
        while self.rm.next_tick() <= until {
            self.now = self.now.max(self.rm.next_tick());
            self.rm.tick(self.now);
        }
        self.now = until;
    }

    fn refresh(&mut self, file: &str) -> Result<(), Refusal> {
        let (replaced, _) = file.rsplit_once('.').expect("the name ends in a number");
        self.site.files.insert(replaced.to_owned(), self.site.files[file].clone());
        let scenario = read_site(&self.site).map_err(|error| Refusal::Rejected(error.to_string()))?;
        self.rm.refresh_queues(self.now, &scenario.cluster_settings(), &scenario.allocations)?;
        self.advance(self.now);
        Ok(())
    }

    fn join(&mut self, node: NodeId) -> Result<(), Refusal> {
        let (registration, response_id) = &mut self.nodes[node.index()];
        *response_id = 0;
        self.rm.register_node(self.now, registration)?;
        self.advance(self.now);
        Ok(())
    }

    fn register(&mut self, attempt: AppAttemptId) -> Result<Answer<'_>, Refusal> {
        self.masters[attempt.app.index()] = 0;
        self.rm.register_master(self.now, attempt).map(Answer::Registered)
    }
}

fn read_site(script: &Script) -> Result<Scenario> {
    let folder = tempfile::tempdir()?;
    for (name, text) in script.files.iter().filter(|(name, _)| name.ends_with(".xml")) {
        fs::write(folder.path().join(name), text)?;
    }
    let mut plan = Plan::default();
    let plan = script.overrides.iter().fold(plan.conf(folder.path()), |plan, (key, value)| plan.define(key, value));
    Ok(plan.preview(&[])?.scenario)
}
