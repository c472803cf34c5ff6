//! What happens to attempts and map outputs when a machine changes, and what the master does once it finds out.

use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{AmContext, ContainerCommand, Health, NodeId, RerunCause, TaskAttemptId, Time};

use super::MapReduceMaster;
use super::tasks::Occasion;
use crate::accounts::Ending;
use crate::attempt::{AttemptState, Next, Slot};
use crate::kind::KINDS;
use crate::progress_curve::stretched;

impl MapReduceMaster {
    /// The physical effect. The master is told nothing.
    pub(super) fn follow_condition(&mut self, context: &mut AmContext, node: NodeId) {
        let condition = context.topology.condition(node);
        for kind in KINDS {
            for slot in self.attempts.running_on(kind, node) {
                if self.attempts[slot].course.silent_from > context.now {
                    self.change_speed(context.now, slot, 1.0 / condition.speed);
                    self.afflict(context.now, slot, condition.health);
                    self.speculator.stir(kind);
                    self.announce(context, slot, ContainerCommand::Amend);
                }
            }
        }
        if condition.health == Health::Down {
            self.cut_off_outputs(context, node);
        }
    }

    fn change_speed(&mut self, now: Time, slot: Slot, node_slowdown: f64) {
        let attempt = &mut self.attempts[slot];
        let factor = node_slowdown / std::mem::replace(&mut attempt.node_slowdown, node_slowdown);
        attempt.course.stretch(now, factor);
        if let AttemptState::Running(Next::Done | Next::Failure | Next::ShuffleEnd) = attempt.state {
            attempt.due = stretched(attempt.due, now, factor);
        }
    }

    /// On a bad node an attempt fails as soon as it is up; on a dead one it falls silent.
    pub(super) fn afflict(&mut self, now: Time, slot: Slot, health: Health) {
        let attempt = &mut self.attempts[slot];
        let (next, due) = match health {
            Health::Up => return,
            Health::Bad => (Next::Failure, attempt.course.up),
            Health::Down => {
                attempt.course.silent_from = now;
                self.tasks[attempt.id.kind].set_back(attempt.id.task, RerunCause::NodeLoss);
                (Next::Timeout, self.plan.conf.reports.timeout(&attempt.course, self.times.registered))
            }
        };
        (attempt.state, attempt.due) = (AttemptState::Running(next), due.max(now));
    }

    /// The outputs on a dead node can no longer be fetched.
    pub(super) fn cut_off_outputs(&mut self, context: &mut AmContext, node: NodeId) {
        let positions = self.needed_outputs(node);
        let lost = self.lose_outputs(context.now, &positions);
        if lost > 0 {
            self.shuffle.add_unreachable(node, lost);
            self.review_shuffles(context);
        }
    }

    /// The ResourceManager says that a node is lost, decommissioned or restarted.
    pub(super) fn on_unusable_node(&mut self, context: &mut AmContext, node: NodeId) {
        self.write_off_outputs(context, node, Ending::Lost);
        for (kind, occasion) in [(Map, Occasion::NodeLoss), (Reduce, Occasion::Ordinary)] {
            for slot in self.attempts.running_on(kind, node) {
                self.stop(context, slot, Ending::Lost, occasion);
            }
        }
    }

    /// Runs a node's finished maps again, even if every reduce has copied them.
    pub(super) fn write_off_outputs(&mut self, context: &mut AmContext, node: NodeId, ending: Ending) {
        let positions = self.needed_outputs(node);
        self.shuffle.write_off(node);
        self.redo_maps(context, &positions, ending, Occasion::NodeLoss);
    }

    /// Runs a finished map again because its container was taken away before it could exit.
    pub(super) fn discard_output(&mut self, context: &mut AmContext, id: TaskAttemptId, node: NodeId, ending: Ending) {
        let mut positions = self.needed_outputs(node);
        let successes = &self.tasks[Map].successes;
        positions.retain(|&position| (successes[position].task, successes[position].attempt) == (id.task, id.number));
        self.redo_maps(context, &positions, ending, Occasion::Ordinary);
    }

    fn redo_maps(&mut self, context: &mut AmContext, positions: &[usize], ending: Ending, occasion: Occasion) {
        if !positions.is_empty() {
            self.lose_outputs(context.now, positions);
            positions.iter().for_each(|&position| self.undo_success(context, position, ending, occasion));
            self.review_shuffles(context);
        }
    }

    /// Places in the list of the maps' successes.
    fn needed_outputs(&mut self, node: NodeId) -> Vec<usize> {
        if self.needs_map_outputs() { self.tasks[Map].standing_on(node) } else { Vec::new() }
    }

    /// Returns how many of these outputs had been there until now.
    fn lose_outputs(&mut self, now: Time, positions: &[usize]) -> u32 {
        let maps = &mut self.tasks[Map];
        let mut lose = |&position: &usize| self.shuffle.lose(&mut maps.get_mut(maps.successes[position].task).output);
        let lost: Vec<usize> = positions.iter().copied().filter(&mut lose).collect();
        if let Some(&newest) = lost.last() {
            self.deprive_reduces(now, newest);
        }
        lost.len() as u32
    }
}
