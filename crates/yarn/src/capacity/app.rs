//! What the scheduler keeps of each application and attempt: Hadoop's `SchedulerApplication` and `FiCaSchedulerApp`.

use smallvec::SmallVec;
use yarnsim_model::{Resource, SchedulerRequestKey, Time};

use super::activation::AmResource;
use super::activities::SkipReason;
use super::ordering_policy::AppRank;
use super::users_manager::UserIndex;
use crate::ledger::QueueId;

/// What the scheduler keeps of an admitted application.
#[derive(Clone)]
pub(super) struct SchedulerApplication {
    pub queue: QueueId,
    pub user: UserIndex,
    /// The one that it was submitted with.
    pub priority: i32,
    /// Whether it counts among its user's applications with demand. This outlives an attempt.
    pub has_counted_demand: bool,
    pub attempt: FiCaSchedulerApp,
}

#[derive(Clone, Default)]
pub(super) struct FiCaSchedulerApp {
    pub am_resource: AmResource,
    pub rank: AppRank,
    /// The memory that it held and asked for when it was last sorted under `fair` ordering.
    pub sorted_load_mb: [i64; 2],
    pub is_unsorted: bool,
    pub headroom_provider: HeadroomProvider,
    counters: SmallVec<[(SchedulerRequestKey, KeyCounters); 3]>,
    /// What Hadoop has charged beyond its containers: a fulfilled reservation counts at the size last asked for.
    pub overcharge_mb: i64,
    /// How much of the ledger's [`RequestLog`](crate::ledger::RequestLog) has been acted on.
    pub demands_seen: u64,
    pub cancellations_seen: u64,
    /// When one of its keys last went from no demand to some.
    pub asked_at: Time,
    /// The last time that a key passed up a node with room for it.
    pub last_skip: Option<(SkipReason, SchedulerRequestKey, Time)>,
}

/// The usage from which an attempt's headroom is worked out.
#[derive(Clone, Default)]
pub(super) enum HeadroomProvider {
    /// No traversal has reached the attempt yet, and its headroom is zero until one does.
    #[default]
    None,
    Current,
    /// What its user held when they were removed, by partition. It is used until a traversal next reaches the attempt.
    Frozen(Vec<Resource>),
    /// That of its user in the queue that it was moved from, until a traversal reaches it in the new one.
    /// Once the user is removed there, what they hold stays as it was.
    Moved {
        queue: QueueId,
        user: UserIndex,
        removals: u32,
    },
}

/// The counters of one scheduler key.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct KeyCounters {
    /// Offers since its last local grant.
    pub opportunities: u32,
    /// Offers since its last grant on a node without a label.
    pub unlabelled_opportunities: u32,
    pub reservations: u32,
    /// Heartbeats of reserved nodes since it last gained or lost a reservation.
    pub re_reservations: u64,
}

impl KeyCounters {
    #[inline]
    pub fn add_reservation(&mut self) {
        self.reservations += 1;
        self.re_reservations = 0;
    }

    #[inline]
    pub fn remove_reservation(&mut self) {
        self.reservations -= 1;
        self.re_reservations = 0;
    }
}

impl SchedulerApplication {
    /// The queue, and the user in it, whose limits give its headroom.
    #[inline]
    pub fn headroom_source(&self) -> (QueueId, UserIndex) {
        match self.attempt.headroom_provider {
            HeadroomProvider::Moved { queue, user, .. } => (queue, user),
            _ => (self.queue, self.user),
        }
    }
}

impl FiCaSchedulerApp {
    pub fn new(am_resource: AmResource, rank: AppRank) -> FiCaSchedulerApp {
        FiCaSchedulerApp { am_resource, rank, ..FiCaSchedulerApp::default() }
    }

    #[inline]
    pub fn counters(&mut self, key: SchedulerRequestKey) -> &mut KeyCounters {
        let index = match self.counters.iter().rposition(|&(known, _)| known == key) {
            Some(index) => index,
            None => {
                self.counters.push((key, KeyCounters::default()));
                self.counters.len() - 1
            }
        };
        &mut self.counters[index].1
    }
}
