//! Asks for containers and matches them to attempts, as Hadoop's `RMContainerAllocator` does.
//!
//! In each heartbeat the master calls [`ContainerAllocator::send`], [`ContainerAllocator::on_response`],
//! [`ContainerAllocator::release`] for each finished container, [`ContainerAllocator::assign`] and
//! [`ContainerAllocator::schedule_reduces`].

mod maps;
mod ramp;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use maps::MapRequests;
pub use ramp::RampRules;
use ramp::{ContainerCounts, JobResources};
use yarnsim_model::{
    AllocateRequest, AllocateResponse, Blacklist, Container, ContainerId, HeartbeatNeed, Locality, NodeId, Partition,
    Resource, ResourceName, ResourceRequest, SchedulerRequestKey, Time, Topology,
};

use crate::TaskKind::{Map, Reduce};
use crate::kind::PerKind;
use crate::{JobConf, TaskKind};

pub(crate) const RETRY_KEY: SchedulerRequestKey = SchedulerRequestKey::priority(5);
pub(crate) const REDUCE_KEY: SchedulerRequestKey = SchedulerRequestKey::priority(10);
pub(crate) const MAP_KEY: SchedulerRequestKey = SchedulerRequestKey::priority(20);

/// An attempt in Hadoop's state UNASSIGNED.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContainerRequest {
    pub task: u32,
    pub attempt: u32,
    /// For a reduce, when it was last asked for.
    pub requested: Time,
    pub speculative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assignment {
    /// The container's index in its batch.
    pub grant: usize,
    pub kind: TaskKind,
    pub request: ContainerRequest,
    /// The pass that matched a map, which is what Hadoop counts. A retry can be closer than this says.
    pub matched: Locality,
}

/// What the allocator keeps for maps, and again for reduces.
#[derive(Debug, Default)]
struct KindState {
    size: Resource,
    label: Option<Partition>,
    running_limit: Option<u32>,
    assigned: u32,
}

#[derive(Debug)]
pub struct ContainerAllocator {
    rules: RampRules,
    kinds: PerKind<KindState>,
    maps: MapRequests,
    /// Reduces that are asked for, and those that are held back.
    scheduled_reduces: VecDeque<ContainerRequest>,
    pending_reduces: VecDeque<ContainerRequest>,
    /// Which of the rows for [`ResourceName::Any`] must be sent.
    changed: Changed,
    total_maps: u32,
    /// How many complete maps slowstart still asks for: 0 once it has been passed.
    threshold: u32,
    started_reduces_early: bool,
    headroom: Resource,
    counts_cpu: bool,
    blacklist: Blacklist,
    releases: Vec<ContainerId>,
    unmatched: Vec<usize>,
}

#[derive(Debug, Default, PartialEq)]
struct Changed {
    retries: bool,
    reduces: bool,
    maps: bool,
}

impl KindState {
    /// How many more may run.
    fn remaining_limit(&self) -> u32 {
        self.running_limit.map_or(u32::MAX, |limit| limit.saturating_sub(self.assigned))
    }
}

impl ContainerAllocator {
    pub fn new(conf: &JobConf, maps: u32) -> ContainerAllocator {
        let kind_state = |kind| {
            let task = &conf.tasks[kind];
            KindState { size: task.size, running_limit: task.running_limit, ..KindState::default() }
        };
        let mut requests = MapRequests::default();
        requests.reserve(maps as usize, conf.splits.replication.min(3) + 2);
        ContainerAllocator {
            rules: conf.ramp.clone(),
            kinds: PerKind::from_fn(kind_state),
            maps: requests,
            scheduled_reduces: VecDeque::new(),
            pending_reduces: VecDeque::new(),
            changed: Changed::default(),
            total_maps: maps,
            threshold: conf.ramp.slowstart_threshold(maps),
            started_reduces_early: false,
            headroom: Resource::ZERO,
            counts_cpu: false,
            blacklist: Blacklist::new(conf.blacklist),
            releases: Vec::new(),
            unmatched: Vec::new(),
        }
    }

    pub fn count_cpu(&mut self, counts_cpu: bool) {
        self.counts_cpu = counts_cpu;
    }

    pub fn set_label(&mut self, kind: TaskKind, label: Partition) {
        self.kinds[kind].label = Some(label);
    }

    /// Whether slowstart let reduces go before the last map was complete.
    pub fn started_reduces_early(&self) -> bool {
        self.started_reduces_early
    }

    /// Attempts without a container.
    #[inline]
    pub fn waiting(&self, kind: TaskKind) -> u32 {
        match kind {
            Map => self.maps.len(),
            Reduce => (self.scheduled_reduces.len() + self.pending_reduces.len()) as u32,
        }
    }

    #[inline]
    pub fn request_map(&mut self, request: ContainerRequest, hosts: &[NodeId], topology: &Topology) {
        self.maps.add(request, hosts, topology);
        self.changed.maps = true;
    }

    /// A retry gives up locality and goes first.
    pub fn request_retry(&mut self, kind: TaskKind, request: ContainerRequest) {
        match kind {
            Map => {
                self.maps.add_retry(request);
                self.changed.retries = true;
            }
            Reduce => self.pending_reduces.push_front(request),
        }
    }

    pub fn request_reduce(&mut self, request: ContainerRequest) {
        self.pending_reduces.push_back(request);
    }

    /// Takes back a request of `task`, or the oldest of any task.
    pub fn withdraw(&mut self, kind: TaskKind, task: Option<u32>) -> Option<ContainerRequest> {
        if kind == Map {
            return self.take_map(|maps| match task {
                Some(task) => maps.take_for(task),
                None => maps.take_oldest(),
            });
        }
        let take = |queue: &mut VecDeque<ContainerRequest>| {
            queue.remove(queue.iter().position(|request| task.is_none_or(|task| task == request.task))?)
        };
        let scheduled = take(&mut self.scheduled_reduces);
        self.changed.reduces |= scheduled.is_some();
        scheduled.or_else(|| take(&mut self.pending_reduces))
    }

    pub fn count_failure(&mut self, node: NodeId) {
        if self.blacklist.count_failure(node) {
            self.maps.stop_asking_for(node);
        }
    }

    /// Gives back a container that could not be started.
    pub fn release_unstarted(&mut self, kind: TaskKind, container: ContainerId) {
        self.release(kind);
        self.releases.push(container);
    }

    /// An assigned container is gone.
    #[inline]
    pub fn release(&mut self, kind: TaskKind) {
        self.kinds[kind].assigned -= 1;
        if self.kinds[kind].running_limit.is_some() && self.waiting(kind) > 0 {
            self.resend_requests(kind);
        }
    }

    #[inline]
    pub fn heartbeat_need(&self, completed_maps: u32) -> HeartbeatNeed {
        if self.changed != Changed::default() || self.maps.has_changed_rows() || !self.releases.is_empty() {
            return HeartbeatNeed::Always;
        }
        // The ramp rises with the headroom, so these two settle it for any number of vcores.
        let ramps_without_memory =
            || [0, i32::MAX.into()].iter().any(|&vcores| self.would_ramp(Resource::new(0, vcores), completed_maps));
        if self.may_preempt() || !self.blacklist.is_up_to_date() {
            HeartbeatNeed::Always
        } else if !self.may_ramp(completed_maps) {
            HeartbeatNeed::Never
        } else if ramps_without_memory() {
            HeartbeatNeed::Always
        } else {
            HeartbeatNeed::OnHeadroom
        }
    }

    /// Whether maps are starved, and reduces may yet be killed for them when a delay is over.
    pub fn waits_to_preempt(&self, now: Time) -> bool {
        self.may_preempt() && self.maps.request_times().next().is_some_and(|at| now - at <= self.rules.longest_delay())
    }

    #[inline]
    fn may_preempt(&self) -> bool {
        let holds_reduces = self.kinds[Reduce].assigned > 0 || !self.scheduled_reduces.is_empty();
        holds_reduces && self.maps.len() > 0 && self.kinds[Map].assigned == 0
    }

    /// Whether [`Self::schedule_reduces`] could change anything under this headroom, if no map is starved.
    pub fn would_ramp(&self, headroom: Resource, completed_maps: u32) -> bool {
        let passes_slowstart = self.threshold > 0 || !self.started_reduces_early && completed_maps < self.total_maps;
        let more = self.rules.ramp(&self.resources(headroom), completed_maps, self.total_maps);
        passes_slowstart || more > 0 || more < 0 && !self.scheduled_reduces.is_empty()
    }

    pub fn send(&mut self, request: &mut AllocateRequest) {
        let (map, reduce) = (&self.kinds[Map], &self.kinds[Reduce]);
        let changed = std::mem::take(&mut self.changed);
        let retries = self.maps.retries().min(map.remaining_limit());
        let rows = [
            (changed.retries, RETRY_KEY, map, retries),
            (changed.reduces, REDUCE_KEY, reduce, reduce.remaining_limit().min(self.scheduled_reduces.len() as u32)),
            (changed.maps, MAP_KEY, map, (self.maps.len() - self.maps.retries()).min(map.remaining_limit() - retries)),
        ];
        for (_, key, kind_state, count) in rows.into_iter().filter(|&(changed, ..)| changed) {
            request.asks.push(ResourceRequest {
                label: kind_state.label,
                ..ResourceRequest::new(key, ResourceName::Any, kind_state.size, count)
            });
        }
        request.asks.extend(
            self.maps
                .drain_changed_rows()
                .map(|(resource_name, count)| ResourceRequest::new(MAP_KEY, resource_name, map.size, count)),
        );
        request.releases.append(&mut self.releases);
        self.blacklist.send(request);
    }

    #[inline]
    pub fn on_response(&mut self, response: &AllocateResponse) {
        self.headroom = response.headroom;
        self.blacklist.update_ignored(response.cluster_nodes);
    }

    /// Retries and reduces first, then three passes for maps. What is left goes back: the master never waits for a
    /// better container.
    pub fn assign(&mut self, granted: &[Container], assignments: &mut Vec<Assignment>) {
        let mut unmatched = std::mem::take(&mut self.unmatched);
        for (grant, container) in granted.iter().enumerate() {
            let kind = if container.key == REDUCE_KEY { Reduce } else { Map };
            if self.blacklist.is_blacklisted(container.node) {
                self.resend_requests(kind);
                self.maps.resend_requests(container.rack);
                self.releases.push(container.id);
                continue;
            }
            let request = match container.key {
                _ if self.kinds[kind].remaining_limit() == 0 => None,
                REDUCE_KEY => self.scheduled_reduces.pop_front().inspect(|_| self.changed.reduces = true),
                RETRY_KEY => self.take_map(MapRequests::take_retry),
                _ => None,
            };
            match (request, kind) {
                (Some(request), _) => {
                    self.kinds[kind].assigned += 1;
                    assignments.push(Assignment { grant, kind, request, matched: Locality::OffSwitch });
                }
                (None, Map) => unmatched.push(grant),
                (None, Reduce) => self.releases.push(container.id),
            }
        }
        self.maps.prefetch_requests(unmatched.iter().map(|&grant| granted[grant].node));
        for matched in [Locality::NodeLocal, Locality::RackLocal, Locality::OffSwitch] {
            unmatched.retain(|&grant| {
                let request = self.match_map(&granted[grant], matched);
                assignments.extend(request.map(|request| Assignment { grant, kind: Map, request, matched }));
                request.is_none()
            });
        }
        self.releases.extend(unmatched.drain(..).map(|grant| granted[grant].id));
        self.unmatched = unmatched;
    }

    /// Asks for more reduces or fewer. Returns how many running ones must die to make room for maps.
    pub fn schedule_reduces(&mut self, now: Time, completed_maps: u32) -> usize {
        let resources @ JobResources { maps, reduces, .. } = self.resources(self.headroom);
        if maps.assigned == 0 {
            self.maps.skip_closed();
        }
        // With no reduce to kill, it only matters whether any request is that old.
        let enough = if reduces.assigned == 0 { 1 } else { usize::MAX };
        let older_than = |age| self.maps.request_times().take_while(|&at| now - at > age).take(enough).count() as u32;
        if let Some(victims) = self.rules.preemption(&resources, older_than) {
            self.ramp_down(usize::MAX);
            return victims.min(reduces.assigned as usize);
        }
        if self.may_ramp(completed_maps) {
            self.threshold = 0;
            self.started_reduces_early |= completed_maps < self.total_maps;
            match self.rules.ramp(&resources, completed_maps, self.total_maps) {
                more @ 0.. => self.ramp_up(more as usize, now),
                fewer => self.ramp_down(fewer.unsigned_abs() as usize),
            }
        }
        0
    }

    #[inline]
    fn may_ramp(&self, completed_maps: u32) -> bool {
        !self.pending_reduces.is_empty() && completed_maps >= self.threshold
    }

    fn resources(&self, headroom: Resource) -> JobResources {
        let counts_of = |kind, scheduled| ContainerCounts {
            size: self.kinds[kind].size,
            scheduled,
            assigned: self.kinds[kind].assigned,
        };
        let (maps, reduces) = (counts_of(Map, self.maps.len()), counts_of(Reduce, self.scheduled_reduces.len() as u32));
        JobResources { maps, reduces, headroom, counts_cpu: self.counts_cpu }
    }

    fn ramp_up(&mut self, count: usize, now: Time) {
        let count = count.min(self.pending_reduces.len());
        let asked = self.pending_reduces.drain(..count).map(|request| ContainerRequest { requested: now, ..request });
        self.scheduled_reduces.extend(asked);
        self.changed.reduces |= count > 0;
    }

    fn ramp_down(&mut self, count: usize) {
        let count = count.min(self.scheduled_reduces.len());
        self.pending_reduces.extend(self.scheduled_reduces.drain(..count));
        self.changed.reduces |= count > 0;
    }

    #[inline]
    fn match_map(&mut self, container: &Container, within: Locality) -> Option<ContainerRequest> {
        if self.kinds[Map].remaining_limit() == 0 {
            return None;
        }
        let request = self.take_map(|maps| match within {
            Locality::NodeLocal => maps.take_on_host(container.node),
            Locality::RackLocal => maps.take_on_rack(container.rack),
            Locality::OffSwitch => maps.take_oldest(),
        })?;
        self.kinds[Map].assigned += 1;
        Some(request)
    }

    /// Closes a map request, and notes which row it was on.
    #[inline]
    fn take_map(
        &mut self,
        take: impl FnOnce(&mut MapRequests) -> Option<ContainerRequest>,
    ) -> Option<ContainerRequest> {
        let retries = self.maps.retries();
        let request = take(&mut self.maps)?;
        if self.maps.retries() < retries {
            self.changed.retries = true;
        } else {
            self.changed.maps = true;
        }
        Some(request)
    }

    /// Sends a kind's demand again.
    fn resend_requests(&mut self, kind: TaskKind) {
        match kind {
            Map => {
                self.changed.retries |= self.maps.retries() > 0;
                self.changed.maps |= self.maps.len() > self.maps.retries();
            }
            Reduce => self.changed.reduces |= !self.scheduled_reduces.is_empty(),
        }
    }
}
