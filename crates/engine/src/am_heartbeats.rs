//! Decides which of the masters' heartbeats to play.
//!
//! One that carries something either way is planned, and played whole. A master that only watches the headroom, or
//! whose reading of it changes the scheduler, is a listener: at its turns the headroom is read, as long as that can
//! matter, and the rest follows only if the master heeds it.

use std::cmp::Reverse;

use yarnsim_model::{AppId, HeartbeatNeed, Millis, Resource, Time};

use crate::listeners::Beat;
use crate::masters::Master;
use crate::replay::{Event, Replay};

/// A master heartbeats at whole intervals after it registered, whether or not some are skipped.
pub(crate) struct AmHeartbeats {
    interval: Millis,
    /// The registration or the last heartbeat that was played.
    last: Time,
    /// The next that must be played, if any.
    planned: Time,
    pub response_id: u32,
    is_watching: bool,
    /// A headroom that the master, as it now stands, does not heed.
    unheeded: Option<Resource>,
    /// See [`Scheduler::hears_every_allocate`](yarnsim_yarn::Scheduler::hears_every_allocate).
    is_heard: bool,
    is_listening: bool,
}

impl AmHeartbeats {
    #[inline]
    fn first_from(&self, earliest: Time) -> Time {
        self.last + (earliest - self.last).max(1).next_multiple_of(self.interval)
    }
}

impl Replay {
    pub(crate) fn start_pulse(&mut self, app: AppId) {
        let master = &mut self.masters[app];
        master.pulse = Some(AmHeartbeats {
            interval: master.machine.heartbeat_interval(),
            last: self.now,
            planned: Time::NEVER,
            response_id: 0,
            is_watching: false,
            unheeded: None,
            is_heard: self.rm.scheduler().hears_every_allocate(self.rm.ledger(), app),
            is_listening: false,
        });
        // News may have come while it was starting up.
        self.plan_heartbeat(app);
    }

    pub(crate) fn stop_pulse(&mut self, app: AppId) {
        let pulse = self.masters.get_mut(app).and_then(|master| master.pulse.take());
        if let Some(AmHeartbeats { last, interval, is_listening: true, .. }) = pulse {
            self.listeners.remove((last, app), interval);
        }
    }

    /// The master's next heartbeat must be played.
    #[inline]
    pub(crate) fn plan_heartbeat(&mut self, app: AppId) {
        let earliest = self.next_turn(app);
        let Some(pulse) = self.masters.get_mut(app).and_then(Master::unplanned_pulse) else { return };
        pulse.planned = pulse.first_from(earliest);
        if pulse.planned == self.now {
            self.masters_due.push(Reverse(app));
        } else {
            self.timers.add(pulse.planned, Event::Heartbeat(app));
        }
    }

    /// Call this after every call to the master. One whose heartbeat is planned is asked again after that.
    #[inline]
    pub(crate) fn review_pulse(&mut self, app: AppId) {
        let Master { machine, pulse: Some(pulse @ AmHeartbeats { planned: Time::NEVER, .. }), .. } =
            &mut self.masters[app]
        else {
            return;
        };
        let heartbeat_need = if self.every_heartbeat { HeartbeatNeed::Always } else { machine.heartbeat_need() };
        (pulse.is_watching, pulse.unheeded) = (heartbeat_need == HeartbeatNeed::OnHeadroom, None);
        if (pulse.is_watching || pulse.is_heard) && !std::mem::replace(&mut pulse.is_listening, true) {
            self.listeners.add((pulse.last, app), pulse.interval);
        }
        if heartbeat_need == HeartbeatNeed::Always {
            self.plan_heartbeat(app);
        }
    }

    /// Gives each master whose turn it is its heartbeat, unless that could change nothing.
    #[inline]
    pub(crate) fn heartbeat_masters(&mut self) {
        loop {
            let listener = self.next_listener().filter(|&(at, _)| at == self.now).map(|(_, app)| app);
            let planned = self.masters_due.peek().map(|&Reverse(app)| app);
            let Some(app) = listener.into_iter().chain(planned).min() else { break };
            self.masters_passed = app;
            if planned == Some(app) {
                self.masters_due.pop();
            }
            if listener == Some(app) {
                self.listen(app);
            }
            if let Some(Master { pulse: Some(pulse), .. }) = self.masters.get_mut(app)
                && pulse.planned == self.now
            {
                (pulse.last, pulse.planned) = (self.now, Time::NEVER);
                self.heartbeat_master(app);
            }
            self.settle();
        }
        self.masters_passed = AppId(u32::MAX);
    }

    #[inline]
    pub(crate) fn next_listener(&mut self) -> Option<Beat> {
        if self.listeners.is_empty() || !self.rm.headroom_matters() {
            return None;
        }
        self.listeners.next_after((self.now, self.masters_passed))
    }

    pub(crate) fn vouch_for_masters(&mut self) {
        for app in self.masters.ids() {
            self.vouch_for_master(app);
        }
    }

    pub(crate) fn vouch_for_master(&mut self, app: AppId) {
        if let Some(Master { container, pulse: Some(pulse), .. }) = self.masters.get(app) {
            let last = Time(pulse.first_from(self.next_turn(app)).0 - pulse.interval);
            self.rm.record_skipped_am_heartbeat(container.attempt, last);
        }
    }

    /// Plans the whole heartbeat for now if the master heeds its headroom.
    fn listen(&mut self, app: AppId) {
        let Master { machine, pulse: Some(pulse @ AmHeartbeats { planned: Time::NEVER, .. }), .. } =
            &mut self.masters[app]
        else {
            return;
        };
        if !pulse.is_watching && !pulse.is_heard {
            pulse.is_listening = false;
            return self.listeners.remove((pulse.last, app), pulse.interval);
        }
        let headroom = self.rm.headroom(self.now, app);
        if pulse.is_watching
            && pulse.unheeded.replace(headroom) != Some(headroom)
            && machine.reacts_to_headroom(headroom)
        {
            pulse.planned = self.now;
        }
    }

    /// The earliest instant at which this master could still heartbeat.
    #[inline]
    fn next_turn(&self, app: AppId) -> Time {
        self.now + Millis::from(app <= self.masters_passed)
    }
}

impl Master {
    #[inline]
    fn unplanned_pulse(&mut self) -> Option<&mut AmHeartbeats> {
        self.pulse.as_mut().filter(|pulse| pulse.planned == Time::NEVER)
    }
}
