//! The applications of a leaf that ask for something, in lanes of like asks, so that a heartbeat can pass over a whole
//! lane that the node is no use to.

use yarnsim_model::{AppId, Resource, Time};

use super::policy::Standing;
use super::ranking::Ranking;

/// An application in its lane. The lower is served first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub standing: Standing,
    started: Time,
    name_order: u64,
    pub app: AppId,
}

impl Candidate {
    pub fn new(app: AppId, started: Time) -> Candidate {
        // Hadoop compares names, among which 10000 comes before 9999.
        let name_order = u64::from(app.0) * 10u64.pow(u32::MAX.ilog10() - app.0.max(1000).ilog10());
        Candidate { standing: Standing::default(), started, name_order, app }
    }
}

/// What the applications of a lane have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    /// No ask is smaller in either resource.
    pub smallest: Resource,
    pub awaits_master: bool,
    pub interest: Interest,
}

/// When an application has any use for a node that its asks do not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    Never,
    /// It may reserve the node.
    BelowFairShare,
    Always,
}

/// Never empty.
pub(super) struct Lane {
    pub shape: Shape,
    pub candidates: Ranking<Candidate>,
}

#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    /// The buffer of the last lane to empty.
    spare: Ranking<Candidate>,
    /// The leaf's AM share admits none of the masters that wait here.
    pub masters_blocked: bool,
    /// Nobody who stands this high is below their fair share. Left out until a heartbeat has needed to know.
    pub plenty: Option<Standing>,
}

impl Lanes {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    #[inline]
    pub fn is_open(&self, lane: &Lane) -> bool {
        !(self.masters_blocked && lane.shape.awaits_master)
    }

    /// Whether anybody in the lane may have a use for a node that their asks do not fit.
    #[inline]
    pub fn is_eager(&self, lane: &Lane) -> bool {
        match lane.shape.interest {
            Interest::Never => false,
            Interest::BelowFairShare => self.plenty.is_none_or(|plenty| lane.candidates[0].standing < plenty),
            Interest::Always => true,
        }
    }

    /// Returns whether that began a new lane.
    pub fn insert(&mut self, shape: Shape, candidate: Candidate) -> bool {
        let existing = self.position(shape);
        let index = existing.unwrap_or_else(|| {
            self.lanes.push(Lane { shape, candidates: std::mem::take(&mut self.spare) });
            self.lanes.len() - 1
        });
        self.lanes[index].candidates.insert(candidate);
        existing.is_none()
    }

    pub fn remove(&mut self, shape: Shape, candidate: &Candidate) {
        let index = self.position(shape).expect("a listed application has a lane");
        self.lanes[index].candidates.remove(candidate);
        if self.lanes[index].candidates.is_empty() {
            self.spare = self.lanes.swap_remove(index).candidates;
        }
    }

    #[inline(always)]
    pub fn shift(&mut self, shape: Shape, old: &Candidate, new: Candidate) {
        let index = self.position(shape).expect("a listed application has a lane");
        self.lanes[index].candidates.shift(old, new);
    }

    #[inline]
    fn position(&self, shape: Shape) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.shape == shape)
    }
}

/// Reads the lanes of one leaf as a single sequence, in order.
#[derive(Default)]
pub(super) struct Merge {
    /// Each lane that is still being read, and the place reached in it.
    cursors: Vec<(usize, usize)>,
    /// The cursor that gave the last candidate.
    last: usize,
}

impl Merge {
    #[inline]
    pub fn start(&mut self, lanes: &Lanes, mut wanted: impl FnMut(&Lane) -> bool) {
        self.cursors.clear();
        for (index, lane) in lanes.iter().enumerate() {
            if wanted(lane) {
                self.cursors.push((index, 0));
            }
        }
    }

    #[inline]
    pub fn next<'a>(&mut self, lanes: &'a Lanes) -> Option<(&'a Candidate, &'a Shape)> {
        let mut first: Option<(&Candidate, &Shape)> = None;
        for (cursor, &(lane, place)) in self.cursors.iter().enumerate() {
            let Lane { shape, candidates } = &lanes.lanes[lane];
            if let Some(head) = candidates.get(place).filter(|&head| first.is_none_or(|(first, _)| head < first)) {
                (first, self.last) = (Some((head, shape)), cursor);
            }
        }
        first.inspect(|_| self.cursors[self.last].1 += 1)
    }

    /// The next that is not to be passed over. Thousands may be.
    #[inline]
    pub fn next_except(&mut self, lanes: &Lanes, passed_over: impl Fn(AppId) -> bool) -> Option<AppId> {
        for (lane, place) in &mut self.cursors {
            let mut rest = lanes.lanes[*lane].candidates.range(*place..);
            let all = rest.len();
            *place += rest.position(|candidate| !passed_over(candidate.app)).unwrap_or(all);
        }
        self.next(lanes).map(|(candidate, _)| candidate.app)
    }

    /// Skips the rest of the last candidate's lane.
    pub fn leave_lane(&mut self) {
        self.cursors.swap_remove(self.last);
    }
}
