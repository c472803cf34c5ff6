//! Decides which of the masters' heartbeats to play.
//!
//! A heartbeat that carries something either way is planned, and played in full. A master that only watches its
//! headroom, or whose reading of it changes the scheduler, polls instead: at each heartbeat only the headroom is read,
//! and the full heartbeat follows if the master would react to it.

use std::cmp::Reverse;

use yarnsim_model::{AppId, AppState, HeartbeatNeed, Millis, Resource, Time};

use crate::headroom_polls::{HeadroomPolls, Poll};
use crate::masters::RunningAm;
use crate::replay::{Event, Replay};

/// A master heartbeats at whole intervals after its last heartbeat that was played, whether or not some are skipped.
pub(crate) struct AmHeartbeats {
    interval: Millis,
    /// The registration or the last heartbeat that was played.
    last: Time,
    /// The next heartbeat that must be played, or [`Time::NEVER`].
    planned: Time,
    /// The master's need is [`HeartbeatNeed::OnHeadroom`].
    watches_headroom: bool,
    /// The last headroom polled. The master is not asked about the same one again until its state changes.
    polled_headroom: Option<Resource>,
    /// See [`HeartbeatHints::hears_every_allocate`](yarnsim_yarn::HeartbeatHints::hears_every_allocate).
    scheduler_needs_polls: bool,
    /// It has an entry in [`Replay::headroom_polls`].
    is_polling: bool,
}

impl AmHeartbeats {
    #[inline]
    fn first_from(&self, earliest: Time) -> Time {
        self.last + (earliest - self.last).max(1).next_multiple_of(self.interval)
    }

    /// Call this after each heartbeat that is played.
    #[inline]
    pub fn set_interval(&mut self, interval: Millis, app: AppId, polls: &mut HeadroomPolls) {
        if interval != self.interval {
            self.stop_polling(app, polls);
            self.interval = interval;
        }
    }

    fn stop_polling(&mut self, app: AppId, polls: &mut HeadroomPolls) {
        if std::mem::take(&mut self.is_polling) {
            polls.remove((self.last, app), self.interval);
        }
    }
}

impl Replay {
    pub(crate) fn start_am_heartbeats(&mut self, app: AppId) {
        let master = &mut self.masters[app];
        master.heartbeats = Some(AmHeartbeats {
            interval: master.client.master.heartbeat_interval(),
            last: self.now,
            planned: Time::NEVER,
            watches_headroom: false,
            polled_headroom: None,
            scheduler_needs_polls: self.rm.scheduler().heartbeat_hints().hears_every_allocate(self.rm.ledger(), app),
            is_polling: false,
        });
        // The ResourceManager may have had updates for it while it was starting up.
        self.plan_heartbeat(app);
    }

    /// Asks the scheduler again which masters it must hear from, since their queues may have changed.
    pub(crate) fn review_headroom_polls(&mut self) {
        for app in self.masters.ids() {
            let is_running = self.rm.report(app).is_some_and(|report| report.state == AppState::Running);
            if let Some(heartbeats) = self.masters[app].heartbeats.as_mut().filter(|_| is_running) {
                let hints = self.rm.scheduler().heartbeat_hints();
                heartbeats.scheduler_needs_polls = hints.hears_every_allocate(self.rm.ledger(), app);
                self.update_heartbeat_need(app);
            }
        }
    }

    pub(crate) fn stop_am_heartbeats(&mut self, app: AppId) {
        if let Some(mut heartbeats) = self.masters.get_mut(app).and_then(|master| master.heartbeats.take()) {
            heartbeats.stop_polling(app, &mut self.headroom_polls);
        }
    }

    /// See [`MasterEffect::HeartbeatNow`](yarnsim_model::MasterEffect::HeartbeatNow).
    pub(crate) fn bring_heartbeat_forward(&mut self, app: AppId) {
        let Some(RunningAm { heartbeats: Some(heartbeats), .. }) = self.masters.get_mut(app) else { return };
        heartbeats.stop_polling(app, &mut self.headroom_polls);
        heartbeats.planned = self.now + 1;
        self.timers.add(heartbeats.planned, Event::AmHeartbeat(app));
    }

    /// The master's next heartbeat must be played.
    #[inline]
    pub(crate) fn plan_heartbeat(&mut self, app: AppId) {
        let earliest = self.earliest_heartbeat(app);
        let Some(heartbeats) = self.masters.get_mut(app).and_then(RunningAm::unplanned_heartbeats) else { return };
        heartbeats.planned = heartbeats.first_from(earliest);
        if heartbeats.planned == self.now {
            self.masters_due.push(Reverse(app));
        } else {
            self.timers.add(heartbeats.planned, Event::AmHeartbeat(app));
        }
    }

    /// Call this after every call to the master. One whose heartbeat is planned is asked again after that.
    #[inline]
    pub(crate) fn update_heartbeat_need(&mut self, app: AppId) {
        let RunningAm { client, heartbeats: Some(heartbeats @ AmHeartbeats { planned: Time::NEVER, .. }), .. } =
            &mut self.masters[app]
        else {
            return;
        };
        let heartbeat_need = if self.every_heartbeat { HeartbeatNeed::Always } else { client.master.heartbeat_need() };
        heartbeats.watches_headroom = heartbeat_need == HeartbeatNeed::OnHeadroom;
        heartbeats.polled_headroom = None;
        if (heartbeats.watches_headroom || heartbeats.scheduler_needs_polls) && !heartbeats.is_polling {
            heartbeats.is_polling = true;
            self.headroom_polls.add((heartbeats.last, app), heartbeats.interval);
        }
        if heartbeat_need == HeartbeatNeed::Always {
            self.plan_heartbeat(app);
        }
    }

    /// Plays the masters' heartbeats that are due now, except those that could change nothing.
    #[inline]
    pub(crate) fn heartbeat_masters(&mut self) {
        loop {
            let poll = self.next_headroom_poll().filter(|&(at, _)| at == self.now).map(|(_, app)| app);
            let planned = self.masters_due.peek().map(|&Reverse(app)| app);
            let Some(app) = poll.into_iter().chain(planned).min() else { break };
            self.last_am_played = app;
            if planned == Some(app) {
                self.masters_due.pop();
            }
            if poll == Some(app) {
                self.poll_headroom(app);
            }
            if let Some(RunningAm { heartbeats: Some(heartbeats), .. }) = self.masters.get_mut(app)
                && heartbeats.planned == self.now
            {
                heartbeats.last = self.now;
                heartbeats.planned = Time::NEVER;
                self.heartbeat_master(app);
            }
            self.drain_effects();
        }
        self.last_am_played = AppId(u32::MAX);
    }

    #[inline]
    pub(crate) fn next_headroom_poll(&mut self) -> Option<Poll> {
        if self.headroom_polls.is_empty() || !self.rm.headroom_matters() {
            return None;
        }
        self.headroom_polls.next_after((self.now, self.last_am_played))
    }

    pub(crate) fn record_skipped_am_heartbeats(&mut self) {
        for app in self.masters.ids() {
            self.record_skipped_am_heartbeat(app);
        }
    }

    /// Tells the ResourceManager when the master last heartbeated, so that a skipped heartbeat does not expire it.
    pub(crate) fn record_skipped_am_heartbeat(&mut self, app: AppId) {
        if let Some(RunningAm { client, heartbeats: Some(heartbeats), .. }) = self.masters.get(app) {
            let last = Time(heartbeats.first_from(self.earliest_heartbeat(app)).0 - heartbeats.interval);
            self.rm.record_skipped_am_heartbeat(client.container.attempt, last);
        }
    }

    /// Plans the full heartbeat for now if the master would react to its headroom.
    fn poll_headroom(&mut self, app: AppId) {
        let RunningAm { client, heartbeats: Some(heartbeats @ AmHeartbeats { planned: Time::NEVER, .. }), .. } =
            &mut self.masters[app]
        else {
            return;
        };
        if !heartbeats.watches_headroom && !heartbeats.scheduler_needs_polls {
            return heartbeats.stop_polling(app, &mut self.headroom_polls);
        }
        let headroom = self.rm.headroom(self.now, app);
        if !heartbeats.watches_headroom || heartbeats.polled_headroom == Some(headroom) {
            return;
        }
        heartbeats.polled_headroom = Some(headroom);
        if client.master.reacts_to_headroom(headroom) {
            heartbeats.planned = self.now;
        }
    }

    /// The earliest instant at which this master could still heartbeat.
    #[inline]
    fn earliest_heartbeat(&self, app: AppId) -> Time {
        self.now + Millis::from(app <= self.last_am_played)
    }
}

impl RunningAm {
    #[inline]
    fn unplanned_heartbeats(&mut self) -> Option<&mut AmHeartbeats> {
        self.heartbeats.as_mut().filter(|heartbeats| heartbeats.planned == Time::NEVER)
    }
}
