//! The room that the nodes have for an application's next container, and why there is none.

use yarnsim_model::{AppId, Cause, NodeId, Partition, Reason, Resource, ResourceType, resource_types};

use crate::ledger::{App, KeyRequests, Ledger, QueueId, Reservation, SchedulerNode};
use crate::scheduler::{first_exceeded, in_scarce_unit};
use crate::{Scheduler, keys};

/// Free memory below this share of the nodes explains no wait: the cluster is simply full.
const NOTABLE_PERCENT: i64 = 5;

pub(crate) struct Room<'a> {
    ledger: &'a Ledger,
    scheduler: &'a dyn Scheduler,
    app: &'a App,
    /// The key that is served first.
    pub asks: &'a KeyRequests,
    /// Its size, in the resources that the scheduler counts.
    needed: Resource,
}

/// Why a node that has room for the container cannot be given to it.
#[derive(Clone, Copy, PartialEq)]
enum Closed {
    Blacklisted,
    /// It has gone down, and the ResourceManager still counts on it.
    Silent,
    Reserved(Reservation),
    /// The ask insists on other hosts or racks.
    Unwanted,
}

impl<'a> Room<'a> {
    /// The application must have demand.
    pub fn new(ledger: &'a Ledger, scheduler: &'a dyn Scheduler, id: AppId) -> Room<'a> {
        let app = ledger.app(id);
        let asks = app.asks.wanted().next().expect("the application has demand");
        let needed = if scheduler.counts_cpu() {
            asks.size()
        } else {
            Resource::uniform(i64::MIN).with_memory_mb(asks.size().memory_mb())
        };
        Room { ledger, scheduler, app, asks, needed }
    }

    /// The nodes that could take the container now.
    pub fn open_nodes(&self) -> impl Iterator<Item = &'a SchedulerNode> {
        self.nodes_with_room().filter(|&(id, node)| self.closed(id, node).is_none()).map(|(_, node)| node)
    }

    /// Whether the open nodes have a notable share of the memory, or enough for all that is asked of them.
    pub(super) fn is_ample(&self) -> bool {
        let pending = self.ledger.queue(QueueId::ROOT).usage(self.asks.partition).pending.memory_mb();
        let enough = pending.min(self.notable_mb());
        let mut free = 0;
        self.open_nodes().any(|node| {
            free += node.free.memory_mb();
            free >= enough
        })
    }

    /// Says so if the container could run on no node, even in an empty cluster.
    pub(super) fn why_no_node_is_suitable(&self) -> Option<Reason> {
        if self.nodes().any(|(_, node)| self.needed.fits_in(node.total)) {
            return None;
        }
        if let Some(largest) = self.nodes().map(|(_, node)| node.total).max_by_key(|total| total.memory_mb()) {
            let [size, most] = [self.asks.size(), largest].map(|size| self.ledger.resource_types().show(size));
            let detail = format!("it needs {size}, and the largest node that it may use has {most}");
            return Some(self.blame_node_size(detail, largest, largest));
        }
        if self.ledger.node_count() == 0 {
            return Some(Reason::new(Cause::NoNodeFits, "no node was up"));
        }
        if self.asks.partition != Partition::DEFAULT {
            return Some(Reason::new(Cause::NodeLabel, format!("no node with the label {} was up", self.label())));
        }
        let labels = (0..).map(Partition).zip(self.ledger.labels());
        let mut labels = labels.filter(|&(partition, _)| self.ledger.partition_node_count(partition) > 0);
        let (_, example) = labels.next().expect("some node is up");
        let lent_to = if example.exclusive { "is exclusive" } else { "is not lent to masters" };
        let detail = format!("it asks for no label, and every node that was up has one: {} {lent_to}", example.name);
        Some(Reason::new(Cause::NodeLabel, detail).or_governed_by(self.setting(Cause::NodeLabel)))
    }

    /// Why no node is open.
    pub(super) fn why_closed(&self, is_first_in_line: bool) -> Reason {
        let mut closed: Vec<(Closed, &SchedulerNode, i64)> = Vec::new();
        for (id, node) in self.nodes_with_room() {
            let why = self.closed(id, node).expect("no node is open");
            match closed.iter_mut().find(|(known, ..)| std::mem::discriminant(known) == std::mem::discriminant(&why)) {
                Some((.., free)) => *free += node.free.memory_mb(),
                None => closed.push((why, node, node.free.memory_mb())),
            }
        }
        let demand = self.asks.size().memory_mb() * i64::from(self.asks.count());
        let would_end_the_wait = |&(why, _, free): &(Closed, &SchedulerNode, i64)| {
            let would_be_its_own = is_first_in_line || matches!(why, Closed::Blacklisted | Closed::Unwanted);
            free >= self.notable_mb() || would_be_its_own && free >= demand
        };
        match closed.into_iter().filter(would_end_the_wait).max_by_key(|&(.., free)| free) {
            Some((why, example, free)) => self.describe(why, &example.name, free),
            None => self.shortage(is_first_in_line),
        }
    }

    /// Why the nodes have too little free memory, or have it in the wrong places.
    pub(super) fn shortage(&self, is_first_in_line: bool) -> Reason {
        let ledger = self.ledger;
        let total = self.total_mb();
        let used = self.sum_mb(|partition| ledger.queue(QueueId::ROOT).usage(partition).allocated.memory_mb());
        let masters = self.sum_mb(|partition| ledger.masters_memory_mb(partition));
        if masters * 2 >= total {
            let detail = format!("application masters held {masters} of {}", self.name_total());
            let own_master =
                self.app.master.filter(|_| !self.app.awaits_master).map_or(0, |(size, _)| size.memory_mb());
            // No limit keeps out a job's own master.
            let setting = self.setting(Cause::AmsHoldCluster).filter(|_| masters > own_master);
            return Reason::new(Cause::AmsHoldCluster, detail).or_governed_by(setting);
        }
        if let Some(reason) = self.fragmentation(total - used) {
            return reason;
        }
        let in_use = format!("{used} of {} were in use", self.name_total());
        match is_first_in_line {
            true => Reason::new(Cause::ClusterFull, in_use),
            false => Reason::new(Cause::BehindOtherJobs, in_use + ", and other jobs came first"),
        }
    }

    /// Says so if notable memory is free in gaps that are too small, or if masters keep it from the roomiest node.
    fn fragmentation(&self, free_mb: i64) -> Option<Reason> {
        let is_too_small = |node: &&SchedulerNode| !node.is_silent && !self.needed.fits_in(node.free);
        let gaps = || self.nodes().map(|(_, node)| node).filter(is_too_small);
        let stranded = if free_mb < self.notable_mb() { 0 } else { gaps().map(|node| node.free.memory_mb()).sum() };
        let masters = |node: &SchedulerNode| -> i64 {
            node.containers.iter().filter(|held| held.is_master).map(|held| held.size.memory_mb()).sum()
        };
        let is_spoiled = |node: &SchedulerNode| self.needed.memory_mb() > node.total.memory_mb() - masters(node);
        let roomiest = if stranded >= self.notable_mb() {
            gaps().max_by_key(|node| node.free.memory_mb())?
        } else {
            let roomy =
                self.ledger.nodes_that_have_room().map(|(_, node)| node).filter(|node| self.may_use(node.partition));
            roomy.filter(is_too_small).max_by_key(|node| node.free.memory_mb()).filter(|node| is_spoiled(node))?
        };

        let size = self.asks.size();
        let (memory_mb, largest) = (size.memory_mb(), roomiest.free.memory_mb());
        let stranded = stranded.max(largest);
        if largest >= memory_mb {
            let (unit, [amount]) = in_scarce_unit(self.ledger, size, roomiest.free, [size]);
            let detail =
                format!("{stranded} MB were free, but no node with {memory_mb} MB also had {amount} {unit} free");
            return Some(self.blame_node_size(detail, roomiest.free, roomiest.total));
        }
        let mut detail = format!(
            "of {}, {stranded} MB were stranded in gaps of up to {largest} MB, and it needs {memory_mb} MB",
            self.name_total()
        );
        if is_spoiled(roomiest) && masters(roomiest) > 0 {
            let (held, total) = (masters(roomiest), roomiest.total.memory_mb());
            detail += &format!("; masters held {held} of the {total} MB of {}", roomiest.name);
        }
        let unrounded = memory_mb - self.asks.rounding_mb();
        if unrounded <= largest {
            let detail = format!("{detail}, rounded up from {unrounded}");
            return Some(Reason::new(Cause::NoNodeFits, detail).or_governed_by(self.setting(Cause::Rounding)));
        }
        Some(self.blame_node_size(detail, roomiest.free, roomiest.total))
    }

    /// Names the key of the resource in which `available` is too small, on a node of size `total`.
    fn blame_node_size(&self, detail: String, available: Resource, total: Resource) -> Reason {
        let kind = first_exceeded(self.needed, available).unwrap_or(ResourceType::Vcores);
        let key = match kind {
            ResourceType::Memory => keys::NODE_MEMORY.to_owned(),
            ResourceType::Vcores => keys::NODE_VCORES.to_owned(),
            ResourceType::Custom(_) => resource_types::OF_NODE.at(&[self.ledger.resource_types().name(kind)]),
        };
        Reason::new(Cause::NoNodeFits, detail).governed_by(key, total.get(kind))
    }

    fn describe(&self, why: Closed, example: &str, free_mb: i64) -> Reason {
        let only_room = format!("the only room for it, {free_mb} MB, was on nodes such as {example}");
        match why {
            Closed::Blacklisted if self.app.awaits_master => {
                Reason::new(Cause::Blacklist, format!("{only_room}, which are on its master's blacklist"))
                    .governed_by(keys::MASTER_BLACKLISTING.name, true)
            }
            Closed::Blacklisted => Reason::new(Cause::Blacklist, format!("{only_room}, which are on its blacklist")),
            Closed::Silent => Reason::new(Cause::NoNodeFits, format!("{only_room}, which were down")),
            Closed::Unwanted => Reason::new(Cause::NoNodeFits, format!("{only_room}, and its ask insists on others")),
            Closed::Reserved(Reservation { id, size, .. }) => {
                let detail =
                    format!("{only_room}, reserved for {} of {}", self.amount(size), self.ledger.app(id.app()));
                Reason::new(Cause::BehindLargerAsk, detail)
            }
        }
    }

    fn amount(&self, size: Resource) -> String {
        match self.scheduler.counts_cpu() {
            _ if size.has_custom() => self.ledger.resource_types().show(size),
            true => format!("{} MB and {} vcores", size.memory_mb(), size.vcores()),
            false => format!("{} MB", size.memory_mb()),
        }
    }

    fn closed(&self, id: NodeId, node: &SchedulerNode) -> Option<Closed> {
        let own = self.app.attempt.app;
        let is_for_this_ask =
            |reservation: &&Reservation| reservation.id.app() == own && reservation.key == self.asks.key;
        if node.is_silent {
            Some(Closed::Silent)
        } else if self.ledger.avoids(own, id) {
            Some(Closed::Blacklisted)
        } else if !self.asks.allows(id, node.rack) {
            Some(Closed::Unwanted)
        } else {
            node.reservation.as_deref().filter(|held| !is_for_this_ask(held)).map(|&held| Closed::Reserved(held))
        }
    }

    /// Those of the partitions that it may use.
    fn nodes(&self) -> impl Iterator<Item = (NodeId, &'a SchedulerNode)> {
        self.ledger.nodes().filter(|(_, node)| self.may_use(node.partition))
    }

    fn nodes_with_room(&self) -> impl Iterator<Item = (NodeId, &'a SchedulerNode)> {
        self.ledger
            .nodes_that_have_room()
            .filter(|(_, node)| self.needed.fits_in(node.free) && self.may_use(node.partition))
    }

    fn may_use(&self, partition: Partition) -> bool {
        partition == self.asks.partition
            || self.scheduler.diagnostics().lends(self.ledger, partition, self.app.attempt.app, self.asks.partition)
    }

    fn sum_mb(&self, of_partition: impl Fn(Partition) -> i64) -> i64 {
        self.ledger.partitions().filter(|&partition| self.may_use(partition)).map(of_partition).sum()
    }

    fn total_mb(&self) -> i64 {
        self.sum_mb(|partition| self.ledger.partition_total(partition).memory_mb())
    }

    fn notable_mb(&self) -> i64 {
        (self.total_mb() * NOTABLE_PERCENT / 100).max(1)
    }

    fn name_total(&self) -> String {
        match self.total_mb() {
            total if total == self.ledger.cluster_total().memory_mb() => format!("the cluster's {total} MB"),
            total if self.asks.partition != Partition::DEFAULT => {
                format!("the {total} MB of the label {}", self.label())
            }
            total => format!("the {total} MB that an ask without a label may use"),
        }
    }

    fn label(&self) -> &str {
        &self.ledger.labels()[self.asks.partition.index()].name
    }

    fn setting(&self, cause: Cause) -> Option<(String, String)> {
        self.scheduler.diagnostics().setting(self.ledger, self.app.queue, cause)
    }
}
