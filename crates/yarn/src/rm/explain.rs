//! What the ResourceManager can say about why an application waits.

use yarnsim_model::{Activity, AppId, AttemptId, Reason, Time};

use super::ResourceManager;
use crate::obstacle;

impl ResourceManager {
    /// Notes what a master is now doing. This changes no decision.
    pub fn note_activity(&mut self, now: Time, id: AttemptId, activity: Activity) {
        self.advance(now);
        if self.attempt(id).is_ok() {
            self.waits.set_activity(&mut self.ledger, id.app, activity);
        }
    }

    /// What keeps a live application from its next container now, if it wants one.
    pub fn obstacle(&self, app: AppId) -> Option<Reason> {
        let first_in_line = self.scheduler.first_in_line(&self.ledger) == Some(app);
        let wants = self.ledger.app(app).asks.has_demand();
        wants.then(|| obstacle::find(&self.ledger, &*self.scheduler, app, first_in_line))
    }
}
