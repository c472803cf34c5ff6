//! The masters whose heartbeats matter only for the headroom, in the order of their turns.

use std::collections::{BTreeMap, BTreeSet};

use yarnsim_model::{AppId, Millis, Time};

/// An instant, and a master that heartbeats at it.
pub type Beat = (Time, AppId);

#[derive(Default)]
pub struct Listeners {
    /// By heartbeat interval, then by phase.
    rounds: BTreeMap<Millis, BTreeSet<(Millis, AppId)>>,
    /// The last answer of [`Listeners::next_after`], unless somebody has come or gone since.
    next: Option<Beat>,
}

impl Listeners {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rounds.is_empty()
    }

    pub fn add(&mut self, (at, app): Beat, interval: Millis) {
        self.rounds.entry(interval).or_default().insert((at.0 % interval, app));
        self.next = None;
    }

    pub fn remove(&mut self, (at, app): Beat, interval: Millis) {
        if let Some(round) = self.rounds.get_mut(&interval) {
            round.remove(&(at.0 % interval, app));
            self.rounds.retain(|_, round| !round.is_empty());
        }
        self.next = None;
    }

    /// `passed` must never go back.
    #[inline]
    pub fn next_after(&mut self, passed: Beat) -> Option<Beat> {
        if self.next.is_none_or(|next| next <= passed) {
            self.next = self.rounds.iter().filter_map(|(&interval, round)| next_in(round, interval, passed)).min();
        }
        self.next
    }
}

fn next_in(round: &BTreeSet<(Millis, AppId)>, interval: Millis, (now, passed): Beat) -> Option<Beat> {
    use std::ops::Bound::{Excluded, Unbounded};
    let phase = now.0 % interval;
    match round.range((Excluded((phase, passed)), Unbounded)).next() {
        Some(&(later, app)) => Some((now + (later - phase), app)),
        None => round.first().map(|&(earlier, app)| (now + (interval - phase + earlier), app)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masters_of_different_intervals_take_turns_by_time_and_then_by_application() {
        let mut listeners = Listeners::default();
        for (at, app, interval) in [(1200, 2, 1000), (200, 1, 1000), (900, 3, 1300), (500, 4, 1000)] {
            listeners.add((Time(at), AppId(app)), interval);
        }
        listeners.remove((Time(2500), AppId(4)), 1000);
        let turns = std::iter::successors(Some((Time(1200), AppId(1))), |&passed| listeners.next_after(passed));
        let turns: Vec<_> = turns.skip(1).take(5).map(|(at, app)| (at.0, app.0)).collect();
        assert_eq!(turns, [(1200, 2), (2200, 1), (2200, 2), (2200, 3), (3200, 1)]);
    }
}
