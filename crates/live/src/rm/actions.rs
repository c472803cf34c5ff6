//! The actions that an operator's calls ask for. One that is taken is archived, so that a replay takes it too.

use std::sync::Arc;

use tonic::Status;
use yarnsim_formats::QueueEdit;
use yarnsim_model::{Action, ActionKind, AppId, Conf, JobKey};
use yarnsim_world::{Command, Commands};

use super::State;
use super::app_manager::MODELLED;
use crate::api;
use crate::wire::{self, invalid};

const ORIGIN: &str = "the refresh";

type Taken = Result<api::ActionResponse, Status>;

impl State {
    pub fn refresh_queues(&mut self, sent: api::RefreshQueuesRequest) -> Taken {
        let api::RefreshQueuesRequest { hadoop, replace, allocations } = sent;
        let hadoop: Conf = Arc::unwrap_or_clone(wire::read_conf(hadoop, ORIGIN));
        let edit = QueueEdit::read(&[], &hadoop).map_err(invalid)?;
        let mut edit = QueueEdit { replace, allocations: allocations.map(|xml| (ORIGIN.to_owned(), xml)), ..edit };
        let (before, mut notices) = (self.agenda.queue_settings(&self.world), Vec::new());
        edit.trim(&MODELLED);
        edit.expand(&before).map_err(invalid)?;
        let changes = edit.changes(&before, &MODELLED, &mut notices).map_err(invalid)?;
        let allocations = edit.allocations.filter(|_| changes.allocations.is_some()).map(|(_, xml)| xml);
        let action = ActionKind::RefreshQueues(Arc::new(changes));
        let taken = self.take(action.clone(), Some(action), allocations.as_deref())?;
        Ok(api::ActionResponse { notices: notices.iter().map(ToString::to_string).collect(), ..taken })
    }

    pub fn move_job(&mut self, app: AppId, queue: &str) -> Taken {
        wire::check_length("queue", queue)?;
        if queue.trim().is_empty() {
            return Err(invalid("a move needs a queue"));
        }
        self.change_job(app, |job| ActionKind::Move { job, queue: queue.trim().to_owned() })
    }

    pub fn set_job_priority(&mut self, app: AppId, priority: i32) -> Taken {
        self.change_job(app, |job| ActionKind::Priority { job, priority })
    }

    pub fn drain_node(&mut self, sent: &api::DrainNodeRequest) -> Taken {
        let (node, timeout) = (wire::read_target(&sent.node, self.world.topology())?, sent.timeout_ms);
        if timeout > Some(yarnsim_formats::limits::TIME) {
            return Err(invalid("a drain's timeout is at most 100 years"));
        }
        let action = ActionKind::Drain { node, timeout };
        self.take(action.clone(), (node.index() < self.scenario_nodes).then_some(action), None)
    }

    fn change_job(&mut self, app: AppId, action: impl Fn(JobKey) -> ActionKind) -> Taken {
        self.jobs.follow(app)?;
        let taken = self.take(action(self.jobs.key(app)), self.jobs.replay_key(app).map(action), None)?;
        let (queue, priority) = self.placement(app).unwrap_or_default();
        Ok(api::ActionResponse { queue, priority, ..taken })
    }

    /// The queue and the priority of a job that has not ended.
    pub fn placement(&self, app: AppId) -> Option<(String, i32)> {
        let ledger = self.rm.ledger();
        ledger.apps().get(app).map(|app| (ledger.queue(app.queue).path.to_string(), app.priority))
    }

    /// `in_replay` is the same action as a replay must take it, if that has its job or node.
    fn take(&mut self, action: ActionKind, in_replay: Option<ActionKind>, allocations: Option<&str>) -> Taken {
        self.check_archive()?;
        self.apply_command(Command::Action(action)).map_err(|error| Status::failed_precondition(error.to_string()))?;
        if let Some(kind) = in_replay {
            let action = Action { at: self.now, kind, after: self.jobs.last_arrival_at(self.now) };
            self.results.archive().action_taken(&action, allocations, self.world.topology());
        }
        self.check_archive()?;
        Ok(api::ActionResponse { now_ms: self.now.0, ..Default::default() })
    }
}
