//! A two-level timing wheel. Events of one millisecond come out in the order in which they went in.

use yarnsim_model::Time;

use crate::circular_bit_set::CircularBitSet;

/// The milliseconds in a page. Only the open page is sorted by millisecond.
const PAGE: u64 = 1024;
/// An event more than this many pages away waits in its page's slot while the wheel goes round.
const PAGES: u64 = 4096;

pub struct TimerWheel<E> {
    open_page: u64,
    by_millisecond: Vec<Vec<E>>,
    busy_milliseconds: CircularBitSet,
    by_page: Vec<Vec<(Time, E)>>,
    busy_pages: CircularBitSet,
    /// Emptied slots of `by_page`. Reusing them keeps memory in proportion to the events that are pending.
    spare: Vec<Vec<(Time, E)>>,
    opened: Vec<(Time, E)>,
}

impl<E: Copy> TimerWheel<E> {
    pub fn new() -> TimerWheel<E> {
        TimerWheel {
            open_page: 0,
            by_millisecond: vec![Vec::new(); PAGE as usize],
            busy_milliseconds: CircularBitSet::new(PAGE as usize),
            by_page: vec![Vec::new(); PAGES as usize],
            busy_pages: CircularBitSet::new(PAGES as usize),
            spare: Vec::new(),
            opened: Vec::new(),
        }
    }

    /// `at` must be later than the last instant taken.
    #[inline(always)]
    pub fn add(&mut self, at: Time, event: E) {
        if at.0 / PAGE == self.open_page {
            let slot = (at.0 % PAGE) as usize;
            self.by_millisecond[slot].push(event);
            self.busy_milliseconds.set(slot, true);
        } else {
            let slot = (at.0 / PAGE % PAGES) as usize;
            if !self.busy_pages.contains(slot) {
                self.busy_pages.set(slot, true);
                self.by_page[slot] = self.spare.pop().unwrap_or_default();
            }
            self.by_page[slot].push((at, event));
        }
    }

    /// An instant after `now` and no later than the next event. There may turn out to be nothing at it.
    #[inline]
    pub fn next_time(&self, now: Time) -> Time {
        if let Some(slot) = self.busy_milliseconds.first_from((now.0 % PAGE) as usize) {
            return Time(self.open_page * PAGE + slot as u64);
        }
        let pages = self.busy_pages.distance_after((self.open_page % PAGES) as usize);
        pages.map_or(Time::NEVER, |pages| Time((self.open_page + pages as u64) * PAGE))
    }

    /// Moves on to `now`, which must not be past [`TimerWheel::next_time`], and swaps its events into the empty `due`.
    /// Returns whether [`TimerWheel::near_events`] are new.
    #[inline]
    pub fn take(&mut self, now: Time, due: &mut Vec<E>) -> bool {
        let has_new_events = now.0 / PAGE != self.open_page && self.open(now.0 / PAGE);
        let slot = (now.0 % PAGE) as usize;
        if self.busy_milliseconds.contains(slot) {
            self.busy_milliseconds.set(slot, false);
            std::mem::swap(&mut self.by_millisecond[slot], due);
        }
        has_new_events
    }

    /// The events that were waiting for the open page when it was opened.
    pub fn near_events(&self) -> impl Iterator<Item = E> + Clone {
        self.opened.iter().map(|&(_, event)| event)
    }

    fn open(&mut self, page: u64) -> bool {
        self.open_page = page;
        let slot = (page % PAGES) as usize;
        if !self.busy_pages.contains(slot) {
            return false;
        }
        self.busy_pages.set(slot, false);
        let events = std::mem::take(&mut self.by_page[slot]);
        events.iter().for_each(|&(at, event)| self.add(at, event));
        self.opened.clear();
        self.spare.push(std::mem::replace(&mut self.opened, events));
        true
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use yarnsim_model::KeyedRng;

    use super::*;

    #[test]
    fn events_come_out_by_time_and_then_in_the_order_added() {
        let mut rng = KeyedRng::new(1);
        let (mut wheel, mut now) = (TimerWheel::new(), Time::ZERO);
        let (mut added, mut taken, mut due) = (Vec::new(), Vec::new(), Vec::new());
        while now != Time::NEVER {
            wheel.take(now, &mut due);
            taken.extend(due.drain(..).map(|event| (now, event)));
            for _ in 0..rng.random_range(1..4).min(20_000 - added.len()) {
                let reach = [3, PAGE * 2, PAGE * PAGES * 3][rng.random_range(0..3)];
                let at = now + rng.random_range(1..=reach);
                wheel.add(at, added.len());
                added.push((at, added.len()));
            }
            now = wheel.next_time(now);
        }
        added.sort();
        assert_eq!(taken, added);
    }
}
