//! The maps that wait for containers, oldest first overall, on each host and on each rack.
//!
//! This is `RMContainerAllocator.ScheduledRequests` together with the request table of `RMContainerRequestor`.

use std::collections::VecDeque;

use yarnsim_model::{LocationMap, NodeId, RackId, ResourceName, Time, Topology, prefetch};

use super::ContainerRequest;

const NONE: u32 = u32::MAX;

#[derive(Debug)]
struct Entry {
    request: ContainerRequest,
    /// Its links run from here to the next entry's.
    first_link: u32,
    is_retry: bool,
    is_open: bool,
}

/// A request's place in the list of one host or rack.
#[derive(Clone, Copy, Debug)]
struct Link {
    row: RowId,
    entry: u32,
    previous: u32,
    next: u32,
}

/// A host's or a rack's number, told apart by the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq)]
struct RowId(u32);

/// A row of the request table, and the list of the requests behind it.
#[derive(Debug)]
struct Row {
    count: u32,
    head: u32,
    tail: u32,
    /// A blacklisted host can still be matched, but is not asked for.
    is_blacklisted: bool,
    changed: bool,
}

#[derive(Debug, Default)]
pub struct MapRequests {
    /// Every request ever made, in order.
    entries: Vec<Entry>,
    /// No entry before this one is open.
    oldest: usize,
    retries: VecDeque<u32>,
    links: Vec<Link>,
    /// Hosts, then racks.
    rows: [LocationMap<Row>; 2],
    changed: Vec<RowId>,
    open: u32,
    open_retries: u32,
}

impl RowId {
    #[inline]
    fn host(node: NodeId) -> RowId {
        RowId(node.0 << 1)
    }

    #[inline]
    fn rack(rack: RackId) -> RowId {
        RowId(rack.0 << 1 | 1)
    }

    #[inline]
    fn resource_name(self) -> ResourceName {
        if self.table() == 0 {
            ResourceName::Host(NodeId(self.0 >> 1))
        } else {
            ResourceName::Rack(RackId(self.0 >> 1))
        }
    }

    #[inline]
    fn table(self) -> usize {
        (self.0 & 1) as usize
    }

    #[inline]
    fn number(self) -> usize {
        (self.0 >> 1) as usize
    }
}

impl Row {
    const EMPTY: Row = Row { count: 0, head: NONE, tail: NONE, is_blacklisted: false, changed: false };

    #[inline]
    fn set(&mut self, count: u32, id: RowId, changed: &mut Vec<RowId>) {
        self.count = count;
        if !self.changed {
            self.changed = true;
            changed.push(id);
        }
    }
}

impl MapRequests {
    pub fn reserve(&mut self, requests: usize, links_each: usize) {
        self.entries.reserve(requests);
        self.links.reserve(requests * links_each);
    }

    /// Retries included.
    #[inline]
    pub fn len(&self) -> u32 {
        self.open
    }

    #[inline]
    pub fn retries(&self) -> u32 {
        self.open_retries
    }

    #[inline]
    pub fn add(&mut self, request: ContainerRequest, hosts: &[NodeId], topology: &Topology) {
        let entry = self.push(request, false);
        for (index, &host) in hosts.iter().enumerate() {
            self.link(entry, RowId::host(host));
            let rack = topology.rack_of(host);
            if hosts[..index].iter().all(|&earlier| topology.rack_of(earlier) != rack) {
                self.link(entry, RowId::rack(rack));
            }
        }
    }

    pub fn add_retry(&mut self, request: ContainerRequest) {
        let entry = self.push(request, true);
        self.retries.push_back(entry);
        self.open_retries += 1;
    }

    /// Prefetches the request that each node would take. The first pass fetches the link that leads to it.
    #[inline]
    pub fn prefetch_requests(&self, nodes: impl Iterator<Item = NodeId> + Clone) {
        let heads = nodes.filter_map(|node| Some(self.rows[0].get(node.index())?.head)).filter(|&head| head != NONE);
        heads.clone().for_each(|head| prefetch(&self.links, head.saturating_sub(4) as usize, 9));
        heads.for_each(|head| prefetch(&self.entries, self.links[head as usize].entry as usize, 2));
    }

    #[inline]
    pub fn take_on_host(&mut self, node: NodeId) -> Option<ContainerRequest> {
        self.take_from(RowId::host(node))
    }

    #[inline]
    pub fn take_on_rack(&mut self, rack: RackId) -> Option<ContainerRequest> {
        self.take_from(RowId::rack(rack))
    }

    pub fn take_retry(&mut self) -> Option<ContainerRequest> {
        let entry =
            std::iter::from_fn(|| self.retries.pop_front()).find(|&entry| self.entries[entry as usize].is_open)?;
        Some(self.close(entry as usize))
    }

    pub fn take_oldest(&mut self) -> Option<ContainerRequest> {
        self.skip_closed();
        (self.open > 0).then(|| self.close(self.oldest))
    }

    pub fn take_for(&mut self, task: u32) -> Option<ContainerRequest> {
        let newest_first =
            self.entries[self.oldest..].iter().rposition(|each| each.is_open && each.request.task == task);
        Some(self.close(self.oldest + newest_first?))
    }

    /// Brings the search for the oldest request up to date.
    pub fn skip_closed(&mut self) {
        self.oldest += self.entries[self.oldest..].iter().take_while(|entry| !entry.is_open).count();
    }

    /// When each open request was made, oldest first.
    pub fn request_times(&self) -> impl Iterator<Item = Time> {
        self.entries[self.oldest..].iter().filter(|entry| entry.is_open).map(|entry| entry.request.requested)
    }

    pub fn stop_asking_for(&mut self, node: NodeId) {
        let row = self.rows[0].get_or_insert_with(node.index(), || Row::EMPTY);
        row.is_blacklisted = true;
        row.set(row.count, RowId::host(node), &mut self.changed);
    }

    /// Sends a rack's row again, to undo what a grant took from the ResourceManager's copy.
    pub fn resend_requests(&mut self, rack: RackId) {
        if let Some(row) = self.rows[1].get_mut(rack.index()) {
            row.set(row.count, RowId::rack(rack), &mut self.changed);
        }
    }

    #[inline]
    pub fn has_changed_rows(&self) -> bool {
        !self.changed.is_empty()
    }

    #[inline]
    pub fn drain_changed_rows(&mut self) -> impl Iterator<Item = (ResourceName, u32)> {
        self.changed.drain(..).map(|id| {
            let row = self.rows[id.table()].get_mut(id.number()).expect("rows are never removed");
            row.changed = false;
            (id.resource_name(), if row.is_blacklisted { 0 } else { row.count })
        })
    }

    #[inline]
    fn push(&mut self, request: ContainerRequest, is_retry: bool) -> u32 {
        self.entries.push(Entry { request, first_link: self.links.len() as u32, is_retry, is_open: true });
        self.open += 1;
        self.entries.len() as u32 - 1
    }

    #[inline(always)]
    fn link(&mut self, entry: u32, id: RowId) {
        let link = self.links.len() as u32;
        let row = self.rows[id.table()].get_or_insert_with(id.number(), || Row::EMPTY);
        self.links.push(Link { row: id, entry, previous: row.tail, next: NONE });
        *self.links.get_mut(row.tail as usize).map_or(&mut row.head, |tail| &mut tail.next) = link;
        row.tail = link;
        row.set(row.count + 1, id, &mut self.changed);
    }

    #[inline]
    fn take_from(&mut self, id: RowId) -> Option<ContainerRequest> {
        let head = self.links.get(self.rows[id.table()].get(id.number())?.head as usize)?;
        Some(self.close(head.entry as usize))
    }

    /// Takes a request off all of its own rows, wherever its container landed.
    #[inline]
    fn close(&mut self, index: usize) -> ContainerRequest {
        let end = self.entries.get(index + 1).map_or(self.links.len(), |next| next.first_link as usize);
        let entry = &mut self.entries[index];
        entry.is_open = false;
        self.open -= 1;
        self.open_retries -= u32::from(entry.is_retry);
        for link in entry.first_link as usize..end {
            let Link { row: id, previous, next, .. } = self.links[link];
            let row = self.rows[id.table()].get_mut(id.number()).expect("rows are never removed");
            *self.links.get_mut(previous as usize).map_or(&mut row.head, |link| &mut link.next) = next;
            *self.links.get_mut(next as usize).map_or(&mut row.tail, |link| &mut link.previous) = previous;
            row.set(row.count - 1, id, &mut self.changed);
        }
        entry.request
    }
}
