//! The masters whose heartbeats matter only for the headroom, in the order in which they heartbeat.

use yarnsim_model::{AppId, Millis, Time};

/// An instant, and a master that heartbeats at it.
pub type Poll = (Time, AppId);

#[derive(Default)]
pub struct HeadroomPolls {
    /// One for each heartbeat interval that some master uses.
    groups: Vec<IntervalGroup>,
    /// The last answer of [`HeadroomPolls::next_after`], unless a master was added or removed since.
    next: Option<Poll>,
}

struct IntervalGroup {
    interval: Millis,
    /// Each master's phase, in order.
    entries: Vec<(Millis, AppId)>,
    /// The index of the last entry found. The next is usually the one after it.
    cursor: usize,
}

impl HeadroomPolls {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn add(&mut self, (at, app): Poll, interval: Millis) {
        let entry = (at.0 % interval, app);
        match self.groups.iter_mut().find(|group| group.interval == interval) {
            Some(IntervalGroup { entries, .. }) => {
                entries.insert(entries.partition_point(|&other| other < entry), entry)
            }
            None => self.groups.push(IntervalGroup { interval, entries: vec![entry], cursor: 0 }),
        }
        self.next = None;
    }

    pub fn remove(&mut self, (at, app): Poll, interval: Millis) {
        for IntervalGroup { entries, .. } in self.groups.iter_mut().filter(|group| group.interval == interval) {
            entries.remove(entries.binary_search(&(at.0 % interval, app)).expect("the master polls"));
        }
        self.groups.retain(|group| !group.entries.is_empty());
        self.next = None;
    }

    /// The first poll after `passed`, which must never decrease from one call to the next.
    #[inline]
    pub fn next_after(&mut self, passed: Poll) -> Option<Poll> {
        if self.next.is_none_or(|next| next <= passed) {
            self.next = self.groups.iter_mut().map(|group| group.next_after(passed)).min();
        }
        self.next
    }
}

impl IntervalGroup {
    fn next_after(&mut self, (now, passed): Poll) -> Poll {
        let passed @ (phase, _) = (now.0 % self.interval, passed);
        let is_past = |index: usize| self.entries.get(index).is_some_and(|&entry| entry <= passed);
        self.cursor = match is_past(self.cursor) && !is_past(self.cursor + 1) {
            true => self.cursor + 1,
            false => self.entries.partition_point(|&entry| entry <= passed),
        };
        match self.entries.get(self.cursor) {
            Some(&(later, app)) => (now + (later - phase), app),
            None => (now + (self.interval - phase + self.entries[0].0), self.entries[0].1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masters_of_different_intervals_poll_by_time_and_then_by_application() {
        let mut headroom_polls = HeadroomPolls::default();
        for (at, app, interval) in [(1200, 2, 1000), (200, 1, 1000), (900, 3, 1300), (500, 4, 1000)] {
            headroom_polls.add((Time(at), AppId(app)), interval);
        }
        headroom_polls.remove((Time(2500), AppId(4)), 1000);
        let entries = std::iter::successors(Some((Time(1200), AppId(1))), |&passed| headroom_polls.next_after(passed));
        let entries: Vec<_> = entries.skip(1).take(5).map(|(at, app)| (at.0, app.0)).collect();
        assert_eq!(entries, [(1200, 2), (2200, 1), (2200, 2), (2200, 3), (3200, 1)]);
    }
}
