//! Grants, reservations and releases. Hadoop's `RMContainerImpl`.

use yarnsim_model::{
    AppId, Container, ContainerId, Locality, NodeId, Partition, PreemptionMessage, Resource, SchedulerRequestKey, Time,
};

use super::scheduling_info::SatisfiedRequests;
use super::{App, Decision, Ledger, SchedulerNode};

/// A container on a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RmContainer {
    pub id: ContainerId,
    pub state: RmContainerState,
    pub is_master: bool,
    /// Whether it began as a reservation.
    pub was_reserved: bool,
    pub key: SchedulerRequestKey,
    pub size: Resource,
    pub granted: Time,
    /// When its master pulled it.
    pub(crate) acquired: Time,
    pub(super) satisfied: SatisfiedRequests,
}

impl RmContainer {
    /// The label that was asked for. It differs from the node's on a borrowed node.
    pub fn asked_partition(&self) -> Partition {
        self.satisfied.partition
    }
}

/// Where a container is in its life, as far as the ResourceManager knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmContainerState {
    /// Granted, and waiting for the master's next heartbeat.
    Allocated,
    /// Handed to the master.
    Acquired,
    /// Its node has reported it started.
    Running,
    /// Ended by the ResourceManager. It counts against nobody, but keeps its space until the node confirms.
    Stopping,
}

/// A claim on a node that has no room yet. A node holds at most one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reservation {
    /// The container that it will become.
    pub id: ContainerId,
    pub key: SchedulerRequestKey,
    pub size: Resource,
    /// As [`RmContainer::asked_partition`].
    pub asked_partition: Partition,
}

impl Ledger {
    /// Gives the application a container, which [`Ledger::wanted`] must allow. Whether it fits is for the caller to say.
    #[inline]
    pub fn grant(
        &mut self,
        app: AppId,
        key: SchedulerRequestKey,
        node: NodeId,
        locality: Locality,
        size: Resource,
    ) -> ContainerId {
        let id = self.apps[app].next_container();
        self.occupy(id, key, node, locality, size);
        id
    }

    /// Claims the node for the application. Panics if it is reserved already, or if the key has no asks.
    pub fn reserve(&mut self, app: AppId, key: SchedulerRequestKey, node: NodeId, size: Resource) {
        let claimant = &mut self.apps[app];
        let asked_partition = claimant.asks.get(key).expect("a reserved key has asks").partition;
        let reservation = Reservation { id: claimant.next_container(), key, size, asked_partition };
        let has_key =
            |other: &NodeId| self.nodes[other.index()].reservation.as_ref().is_some_and(|held| held.key == key);
        let place =
            claimant.reservations.iter().rposition(has_key).map_or(claimant.reservations.len(), |last| last + 1);
        claimant.reservations.insert(place, node);
        let previous = self.nodes[node.index()].reservation.replace(Box::new(reservation));
        assert!(previous.is_none(), "a node holds at most one reservation");
        self.change_reserved(app, node, size);
        self.last_reservation = Some((app, self.now));
        self.reserved_at.insert(reservation.id, self.now);
        self.note(Decision::Reserved(node, reservation));
    }

    /// Drops the node's reservation and returns it. Panics if there is none.
    pub fn unreserve(&mut self, node: NodeId) -> Reservation {
        let reservation = *self.nodes[node.index()].reservation.take().expect("the node is reserved");
        let app = reservation.id.app();
        self.reserved_at.remove(&reservation.id);
        self.apps[app].reservations.retain(|&reserved| reserved != node);
        self.change_reserved(app, node, Resource::ZERO - reservation.size);
        self.note(Decision::Unreserved(node, reservation));
        reservation
    }

    /// Turns the node's reservation into a grant that keeps its container number.
    pub fn fulfil(&mut self, node: NodeId, locality: Locality) -> ContainerId {
        let reserved_at = self.reserved_at[&self.node(node).reservation.as_ref().expect("the node is reserved").id];
        let Reservation { id, key, size, .. } = self.unreserve(node);
        self.reserved_at.insert(id, reserved_at);
        self.occupy(id, key, node, locality, size);
        self.container_mut(node, id).expect("it has just been granted").was_reserved = true;
        id
    }

    /// When the container, or the reservation that it began as, was made.
    pub fn creation_time(&self, container: &RmContainer) -> Time {
        self.reserved_at(container.id).unwrap_or(container.granted)
    }

    /// `None` unless the id is that of a reservation, or of a live container that began as one.
    pub fn reserved_at(&self, id: ContainerId) -> Option<Time> {
        self.reserved_at.get(&id).copied()
    }

    /// Tells its master, once, that a container has been chosen for preemption.
    pub fn warn(&mut self, container: ContainerId) {
        self.note(Decision::Warned(container));
        if self.locate(container).is_some() {
            let named = &mut self.apps[container.app()].preemption.containers;
            named.extend((!named.contains(&container)).then_some(container));
            self.warned.push(container.app());
        }
    }

    /// The same for a container that will be killed whatever its master does. Every response then names it.
    pub fn warn_strictly(&mut self, container: ContainerId) {
        self.warn(container);
        self.apps[container.app()].preemption.is_strict = true;
    }

    /// What the application's master is to hear now.
    #[inline]
    pub(crate) fn pull_preemption(&mut self, app: AppId, message: &mut PreemptionMessage) {
        message.containers.clear();
        let App { preemption, locations, .. } = &mut self.apps[app];
        if !preemption.containers.is_empty() {
            preemption.containers.retain(|id| locations.get(id.number).is_some());
            message.clone_from(preemption);
            if !preemption.is_strict {
                preemption.containers.clear();
            }
        }
    }

    /// Preempts a container within a scheduler's decision, which goes on with its room. Returns it as it was.
    pub(crate) fn preempt_now(&mut self, node: NodeId, id: ContainerId) -> Option<RmContainer> {
        let held = self.release(node, id, false)?;
        self.killed.push((node, held));
        Some(held)
    }

    /// Has the ResourceManager kill a container once the scheduler returns.
    pub fn preempt(&mut self, container: ContainerId) {
        self.preempted.push(container);
    }

    /// The node of a container that still counts against its application.
    #[inline]
    pub fn locate(&self, id: ContainerId) -> Option<NodeId> {
        let app = self.apps.get(id.app()).filter(|app| app.attempt == id.attempt)?;
        app.locations.get(id.number)
    }

    /// The container, if it occupies space on this node. It may be [`RmContainerState::Stopping`].
    #[inline]
    pub fn container(&self, node: NodeId, id: ContainerId) -> Option<&RmContainer> {
        self.node(node).containers.iter().find(|held| held.id == id)
    }

    /// For a container that is starting, and so is among the node's newest.
    #[inline]
    pub(crate) fn container_mut(&mut self, node: NodeId, id: ContainerId) -> Option<&mut RmContainer> {
        self.nodes[node.index()].containers.iter_mut().rfind(|held| held.id == id)
    }

    /// Marks a container as handed to its master.
    #[inline]
    pub(crate) fn acquire(&mut self, container: &Container) {
        let now = self.now;
        let held = self.container_mut(container.node, container.id).expect("an undelivered container is on its node");
        held.state = RmContainerState::Acquired;
        held.acquired = now;
    }

    #[inline]
    fn occupy(&mut self, id: ContainerId, key: SchedulerRequestKey, node: NodeId, locality: Locality, size: Resource) {
        let (rack, partition) = (self.node(node).rack, self.node(node).partition);
        let app = &mut self.apps[id.app()];
        let (met, satisfied) = app.asks.satisfy(key, node, rack, locality);
        let is_master = std::mem::take(&mut app.awaits_master);
        app.locations.insert(id.number, node);
        app.allocated += size;
        app.live_containers += 1;
        if is_master || app.asks.get(key).is_none_or(|asks| asks.count() == 0) {
            self.changed_apps.push(id.app());
        }
        if is_master {
            self.masters_memory_mb[partition.index()] += size.memory_mb();
        }
        let SchedulerNode { free, total, .. } = self.nodes[node.index()];
        if size.vcores() > free.vcores() {
            let now = (total.vcores() - free.vcores() + size.vcores(), total.vcores());
            let worst = app.usage.overcommitted_vcores.get_or_insert(now);
            *worst = std::cmp::max_by_key(*worst, now, |(used, total)| used - total);
        }
        if app.undelivered.is_empty() {
            self.newly_granted.push(id.app());
        }
        let container = Container { id, node, rack, key, size };
        app.undelivered.push(container);
        let queue = app.queue;
        self.change_pending(id.app(), met, -1);
        self.charge(queue, partition, |usage| usage.allocated += size);
        self.change_free(node, Resource::ZERO - size);
        let held = RmContainer {
            id,
            state: RmContainerState::Allocated,
            is_master,
            was_reserved: false,
            key,
            size,
            granted: self.now,
            acquired: Time::NEVER,
            satisfied,
        };
        self.nodes[node.index()].containers.push_back(held);
        self.last_grant = Some(self.now);
        self.note(Decision::Granted(container, locality));
    }

    /// Stops charging for a container, and returns it as it was unless that has been done before. A running one
    /// keeps its space until the node has `confirmed` its end.
    #[inline]
    pub(crate) fn release(&mut self, node: NodeId, id: ContainerId, confirmed: bool) -> Option<RmContainer> {
        let containers = &mut self.nodes[node.index()].containers;
        let index = containers.iter().position(|held| held.id == id)?;
        let held = containers[index];
        if confirmed || matches!(held.state, RmContainerState::Allocated | RmContainerState::Acquired) {
            containers.remove(index);
            self.change_free(node, held.size);
        } else {
            containers[index].state = RmContainerState::Stopping;
        }
        if held.state == RmContainerState::Stopping {
            return None;
        }
        if held.was_reserved {
            self.reserved_at.remove(&id);
        }
        let app = &mut self.apps[id.app()];
        app.locations.remove(id.number);
        app.allocated -= held.size;
        app.live_containers -= 1;
        let ran = confirmed || held.state == RmContainerState::Running;
        app.usage.containers += u64::from(ran);
        app.usage.unused_containers += u64::from(!ran);
        let held_for = self.now - held.granted;
        let accrue =
            |total: &mut u64, amount: i64| *total = total.saturating_add(held_for.saturating_mul(amount as u64));
        accrue(&mut app.usage.memory_mb_ms, held.size.memory_mb());
        accrue(&mut app.usage.vcore_ms, held.size.vcores());
        if held.size.has_custom() {
            app.usage
                .custom_ms
                .iter_mut()
                .zip(held.size.custom())
                .for_each(|(total, amount)| accrue(total, amount.into()));
        }
        accrue(&mut app.usage.rounding_mb_ms, held.satisfied.rounding_mb.into());
        if held.state == RmContainerState::Allocated {
            app.undelivered.retain(|container| container.id != id);
        }
        if held.is_master {
            self.masters_memory_mb[self.nodes[node.index()].partition.index()] -= held.size.memory_mb();
        }
        let queue = app.queue;
        self.charge(queue, self.node(node).partition, |usage| usage.allocated -= held.size);
        Some(held)
    }

    fn change_reserved(&mut self, app: AppId, node: NodeId, by: Resource) {
        self.apps[app].reserved += by;
        self.charge(self.app(app).queue, self.node(node).partition, |usage| usage.reserved += by);
    }
}
