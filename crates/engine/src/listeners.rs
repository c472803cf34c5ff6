//! The masters whose heartbeats matter only for the headroom, in the order of their turns.

use yarnsim_model::{AppId, Millis, Time};

/// An instant, and a master that heartbeats at it.
pub type Beat = (Time, AppId);

#[derive(Default)]
pub struct Listeners {
    /// One for each heartbeat interval in use. None is empty.
    rounds: Vec<Round>,
    /// The last answer of [`Listeners::next_after`], unless somebody has come or gone since.
    next: Option<Beat>,
}

struct Round {
    interval: Millis,
    /// Each master's phase, in order.
    turns: Vec<(Millis, AppId)>,
    /// The last turn found. The next is usually the one after it.
    cursor: usize,
}

impl Listeners {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rounds.is_empty()
    }

    pub fn add(&mut self, (at, app): Beat, interval: Millis) {
        let turn = (at.0 % interval, app);
        match self.rounds.iter_mut().find(|round| round.interval == interval) {
            Some(Round { turns, .. }) => turns.insert(turns.partition_point(|&other| other < turn), turn),
            None => self.rounds.push(Round { interval, turns: vec![turn], cursor: 0 }),
        }
        self.next = None;
    }

    pub fn remove(&mut self, (at, app): Beat, interval: Millis) {
        for Round { turns, .. } in self.rounds.iter_mut().filter(|round| round.interval == interval) {
            turns.remove(turns.binary_search(&(at.0 % interval, app)).expect("the master listens"));
        }
        self.rounds.retain(|round| !round.turns.is_empty());
        self.next = None;
    }

    /// `passed` must never go back.
    #[inline]
    pub fn next_after(&mut self, passed: Beat) -> Option<Beat> {
        if self.next.is_none_or(|next| next <= passed) {
            self.next = self.rounds.iter_mut().map(|round| round.next_after(passed)).min();
        }
        self.next
    }
}

impl Round {
    fn next_after(&mut self, (now, passed): Beat) -> Beat {
        let passed @ (phase, _) = (now.0 % self.interval, passed);
        let is_past = |index: usize| self.turns.get(index).is_some_and(|&turn| turn <= passed);
        self.cursor = match is_past(self.cursor) && !is_past(self.cursor + 1) {
            true => self.cursor + 1,
            false => self.turns.partition_point(|&turn| turn <= passed),
        };
        match self.turns.get(self.cursor) {
            Some(&(later, app)) => (now + (later - phase), app),
            None => (now + (self.interval - phase + self.turns[0].0), self.turns[0].1),
        }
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
