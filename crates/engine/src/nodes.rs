//! Drives the NodeManagers.

use yarnsim_model::{AppAttemptId, ContainerCommand, NodeId, RackId, TaskCommand, Time};
use yarnsim_world::{NewShare, Uplinks};
use yarnsim_yarn::{NodeEffect, TaskKey};

use crate::replay::{Event, Replay};

impl Replay {
    pub(crate) fn register_node(&mut self, node: NodeId, phase: u32) {
        let registration = self.world.registration(node);
        self.rm.register_node(self.now, &registration).expect("the nodes were checked against the minimum allocation");
        self.nm_heartbeats.set_phase(node, phase);
    }

    /// Ends everything on the node. The ResourceManager is left to find out.
    pub(crate) fn stop_node(&mut self, node: NodeId) {
        if !self.every_heartbeat {
            self.rm.record_skipped_node_heartbeat(node, self.nm_heartbeats.last_heartbeat(node, self.now));
        }
        self.nm_heartbeats.remove(node);
        self.nodes[node.index()].reset(self.now, &mut self.node_effects);
        // Its own masters must end as lost with it, before the other masters are told.
        self.carry_out_node_effects(node);
        self.notify_condition_change(node);
    }

    /// Tells the ResourceManager when each node last heartbeated, so that skipped heartbeats do not expire it.
    pub(crate) fn record_skipped_node_heartbeats(&mut self) {
        for node in self.world.present_nodes() {
            self.rm.record_skipped_node_heartbeat(node, self.nm_heartbeats.last_heartbeat(node, self.now));
        }
    }

    #[inline]
    pub(crate) fn command(&mut self, node: NodeId, command: ContainerCommand) {
        if self.world.is_up(node) {
            self.nodes[node.index()].command(self.now, command, &mut self.node_effects);
            self.carry_out_node_effects(node);
        } else if let ContainerCommand::Start(container, _) = command {
            self.call_master(container.app(), |am, context| am.on_start_failed(context, container));
        }
    }

    #[inline]
    pub(crate) fn command_task(&mut self, node: NodeId, command: TaskCommand) {
        if self.world.is_up(node) {
            let condition = self.world.topology().condition(node);
            self.nodes[node.index()].command_task(self.now, condition, command, &mut self.node_effects);
            self.carry_out_node_effects(node);
        }
    }

    pub(crate) fn apply_condition_to_tasks(&mut self, node: NodeId, master: AppAttemptId) {
        let condition = self.world.topology().condition(node);
        self.nodes[node.index()].apply_condition(self.now, condition, master, &mut self.node_effects);
        self.carry_out_node_effects(node);
    }

    #[inline]
    pub(crate) fn on_task_timer(&mut self, node: NodeId, key: TaskKey) {
        let end = self.nodes[node.index()].on_task_timer(self.now, key, &mut self.node_effects);
        if !self.node_effects.is_empty() {
            self.carry_out_node_effects(node);
        }
        if let Some(end) = end {
            self.report_task(end);
        }
    }

    #[inline]
    pub(crate) fn on_node_timer(&mut self, node: NodeId) {
        self.nodes[node.index()].on_timer(self.now, &mut self.node_effects);
        if !self.node_effects.is_empty() {
            self.carry_out_node_effects(node);
        }
    }

    /// Plays the nodes' heartbeats that are due now, except those that could change nothing.
    #[inline]
    pub(crate) fn heartbeat_nodes(&mut self) {
        let mut all_nodes = self.all_nodes_until() >= Some(self.now);
        if !all_nodes && !self.nm_heartbeats.is_required_at(self.phase) {
            return;
        }
        // A copy, because a node that heartbeats out of band joins this phase.
        let mut due = std::mem::take(&mut self.nodes_due);
        due.extend_from_slice(self.nm_heartbeats.nodes_at(self.phase));
        for node in due.drain(..) {
            let matters = || all_nodes && (self.every_heartbeat || self.rm.heartbeat_matters(node));
            if !self.nm_heartbeats.has_heartbeated(node, self.now)
                && (self.nm_heartbeats.is_required(node) || matters())
            {
                self.heartbeat_node(node);
                self.drain_effects();
                all_nodes = self.all_nodes_until() >= Some(self.now);
            }
        }
        self.nodes_due = due;
        self.nm_heartbeats.close_phase(self.phase);
    }

    #[inline]
    pub(crate) fn heartbeat_out_of_band(&mut self, node: NodeId) {
        if self.world.is_up(node) {
            self.nm_heartbeats.set_phase(node, self.phase);
            self.heartbeat_node(node);
        }
    }

    #[inline]
    pub(crate) fn next_node_heartbeat(&self) -> Time {
        self.nm_heartbeats.next_time(self.now, self.phase, self.all_nodes_until().unwrap_or(Time::ZERO))
    }

    /// Whether no node has anything left to tell the ResourceManager or to hear from it.
    pub(crate) fn nodes_are_quiet(&self) -> bool {
        self.nm_heartbeats.next_time(self.now, self.phase, Time::ZERO) == Time::NEVER
    }

    /// Until when the scheduler could act on the heartbeat of a node that has nothing to report.
    #[inline]
    fn all_nodes_until(&self) -> Option<Time> {
        if self.every_heartbeat { Some(Time::NEVER) } else { self.rm.heartbeats_matter_until() }
    }

    #[inline]
    fn heartbeat_node(&mut self, node: NodeId) {
        self.nm_heartbeats.mark_heartbeat(node, self.now);
        let manager = &mut self.nodes[node.index()];
        let heartbeat = manager.heartbeat();
        self.agenda.fleet.note_heartbeat(self.rm.ledger(), &heartbeat);
        let response = self.rm.node_heartbeat(self.now, &heartbeat);
        manager.on_response(
            self.now,
            response.expect("a node that is up has registered and cannot expire"),
            &mut self.node_effects,
        );
        if !self.node_effects.is_empty() {
            self.carry_out_node_effects(node);
        }
    }

    fn change_uplink(&mut self, node: NodeId, rate: u32, change: fn(&mut Uplinks, RackId, u32) -> Option<NewShare>) {
        let Some((share, nodes)) = change(&mut self.uplinks, self.world.topology().rack_of(node), rate) else { return };
        for node in nodes {
            self.nodes[node.index()].set_uplink_share(self.now, share, &mut self.node_effects);
            if !self.node_effects.is_empty() {
                self.carry_out_node_effects(node);
            }
        }
    }

    #[inline]
    fn carry_out_node_effects(&mut self, node: NodeId) {
        if self.nodes[node.index()].has_news() {
            self.nm_heartbeats.require(node);
        }
        // An effect can lead to a call to another node, whose effects then follow these in the same list.
        let own = self.node_effects_taken..self.node_effects.len();
        self.node_effects_taken = own.end;
        for index in own.clone() {
            match self.node_effects[index] {
                NodeEffect::Timer(at) => self.set_timer(at, Event::NmTimer(node)),
                NodeEffect::TaskTimer(at, key) => self.set_timer(at, Event::TaskTimer(node, key)),
                NodeEffect::TaskKilled(end) => self.report_task(end),
                NodeEffect::Contention(task, contention) => self.report_contention(task, contention),
                NodeEffect::UplinkTaken(rate) => self.change_uplink(node, rate, Uplinks::take),
                NodeEffect::UplinkLeft(rate) => self.change_uplink(node, rate, Uplinks::leave),
                NodeEffect::MasterStarted(container) => self.start_master(container, node),
                NodeEffect::MasterEnded(container, exit) => self.end_master(container, exit),
                NodeEffect::HeartbeatNow => self.out_of_band.push_back(node),
            }
        }
        self.node_effects.truncate(own.start);
        self.node_effects_taken = own.start;
    }
}
