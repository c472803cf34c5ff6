//! Builds the cluster that a scenario describes.

use std::sync::Arc;

use rand::Rng;
use yarnsim_model::{
    ConfError, FaultKind, Health, KeyedRng, Millis, NodeId, NodeRegistration, NodeSpec, Partition, Scenario, Settings,
    Topology,
};
use yarnsim_yarn::capacity::keys::{MONITOR_POLICIES, MONITORS};
use yarnsim_yarn::{
    CapacityScheduler, DynScheduler, FairScheduler, FifoScheduler, Ledger, NodeManager, ResourceManager,
    keys as yarn_keys,
};

use crate::blocks::DataNodes;

/// A scenario and the physical state of its machines. It makes the ResourceManager and prepares the jobs.
pub struct World {
    pub(crate) scenario: Scenario,
    pub(crate) topology: Topology,
    pub(crate) rng: KeyedRng,
    pub(crate) data_nodes: Arc<DataNodes>,
    /// Whether masters record each task attempt.
    pub(crate) record_attempts: bool,
}

impl World {
    /// Numbers the scenario's nodes in order. `record_attempts` is whether each task attempt gets a record.
    pub fn new(scenario: Scenario, record_attempts: bool) -> World {
        let mut topology = Topology::default();
        for spec in &scenario.nodes {
            install(&mut topology, spec);
        }
        let rng = KeyedRng::new(scenario.seed);
        let present = scenario.nodes.iter().zip(0..).filter(|(spec, _)| spec.present).map(|(_, node)| NodeId(node));
        let data_nodes = Arc::new(DataNodes::new(present, &topology, rng.named("hosts")));
        World { rng, data_nodes, scenario, topology, record_attempts }
    }

    /// Adds a machine that the scenario did not foresee. Its name must be new, and it is down until it joins.
    pub fn add_node(&mut self, spec: NodeSpec) -> NodeId {
        let spec = NodeSpec { present: false, ..spec };
        let node = install(&mut self.topology, &spec);
        self.scenario.nodes.push(spec);
        node
    }

    /// Its nodes include those from [`World::add_node`].
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Every machine, up or not.
    #[inline]
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// A ResourceManager with the configured scheduler, and no nodes yet.
    pub fn resource_manager(&self) -> Result<ResourceManager, ConfError> {
        self.resource_manager_with(|ledger| self.configured_scheduler(ledger))
    }

    /// The same with a scheduler of your own.
    pub fn resource_manager_with(
        &self,
        scheduler: impl FnOnce(&mut Ledger) -> Result<Box<dyn DynScheduler>, ConfError>,
    ) -> Result<ResourceManager, ConfError> {
        let settings = self.scenario.cluster_settings();
        let mut ledger = Ledger::new(&settings, self.topology.labels())?;
        let minimum = ledger.minimum_allocation();
        if let Some(node) = self.scenario.nodes.iter().find(|node| !minimum.fits_in(node.capacity)) {
            let short_of_memory = minimum.memory_mb() > node.capacity.memory_mb();
            let key = if short_of_memory { yarn_keys::MINIMUM_MB } else { yarn_keys::MINIMUM_VCORES };
            let problem = format!(
                "{} has {}, less than the minimum allocation {minimum}; enlarge the node or lower the minimum",
                node.name, node.capacity
            );
            return Err(settings.error(key.name, problem));
        }
        let scheduler = scheduler(&mut ledger)?;
        let step = self.timeline_step(&settings, ledger.queues().len())?;
        Ok(ResourceManager::new(&settings, ledger, scheduler)?.with_timeline_step(step))
    }

    /// The nodes that are up.
    pub fn present_nodes(&self) -> impl Iterator<Item = NodeId> {
        (0..self.scenario.nodes.len() as u32).map(NodeId).filter(|&node| self.is_up(node))
    }

    /// Whether the machine runs, whatever YARN believes. One on which every task fails is still up.
    #[inline]
    pub fn is_up(&self, node: NodeId) -> bool {
        self.topology.condition(node).health != Health::Down
    }

    /// What the node's NodeManager sends when it registers.
    pub fn registration(&self, node: NodeId) -> NodeRegistration {
        let spec = &self.scenario.nodes[node.index()];
        NodeRegistration {
            node,
            name: spec.name.clone(),
            rack: self.topology.rack_of(node),
            capacity: spec.capacity,
            partition: self.partition(node),
        }
    }

    pub(crate) fn partition(&self, node: NodeId) -> Partition {
        let label = self.scenario.nodes[node.index()].label.as_ref();
        label.and_then(|label| self.topology.partition(&label.name)).unwrap_or(Partition::DEFAULT)
    }

    /// The node's NodeManager, with nothing running.
    pub fn node_manager(&self, node: NodeId) -> NodeManager {
        NodeManager::new(node, self.scenario.nodes[node.index()].hardware)
    }

    /// When a node that is there from the start first heartbeats. Real nodes start at unrelated times.
    pub fn first_heartbeat(&self, node: NodeId, interval: Millis) -> Millis {
        self.rng.named("heartbeat").at(node.0.into()).random_range(0..interval)
    }

    /// Makes a fault's physical change, and returns the node that it changed. The driver then starts or ends that
    /// node's NodeManager, and tells every master.
    pub fn apply(&mut self, fault: FaultKind) -> Option<NodeId> {
        let (node, health) = match fault {
            FaultKind::Crash(node) | FaultKind::Decommission(node) => (node, Health::Down),
            FaultKind::Join(node) => (node, Health::Up),
            FaultKind::Bad(node) if self.is_up(node) => (node, Health::Bad),
            FaultKind::Slow(node, fraction) => {
                self.topology.condition_mut(node).speed = self.scenario.nodes[node.index()].speed * fraction;
                return Some(node);
            }
            FaultKind::Bad(_) | FaultKind::KillMaster(_) => return None,
        };
        let condition = self.topology.condition_mut(node);
        if (condition.health, health) != (Health::Down, Health::Down) {
            condition.decommissioned = matches!(fault, FaultKind::Decommission(_));
        }
        condition.health = health;
        Some(node)
    }

    /// The scheduler that `yarn.resourcemanager.scheduler.class` names. It adds its queues to the empty ledger.
    pub fn configured_scheduler(&self, ledger: &mut Ledger) -> Result<Box<dyn DynScheduler>, ConfError> {
        let settings = self.scenario.cluster_settings();
        let class: String = settings.get(&yarn_keys::SCHEDULER)?;
        let class = class.rsplit('.').next();
        if let Some(other @ ("FairScheduler" | "FifoScheduler")) = class {
            refuse_capacity_monitors(&settings, other)?;
        }
        match class {
            Some("CapacityScheduler") => Ok(Box::new(CapacityScheduler::new(ledger, &settings)?)),
            Some("FairScheduler") => Ok(Box::new(FairScheduler::new(ledger, &settings, &self.scenario.allocations)?)),
            Some("FifoScheduler") => Ok(Box::new(FifoScheduler::new(ledger))),
            _ => Err(settings.error(yarn_keys::SCHEDULER.name, "expected Hadoop's Capacity, Fair or FIFO scheduler")),
        }
    }

    /// Unless one is set, the shortest round step that covers the arrivals in 10,000 samples, and in 400,000 over all
    /// queues. A chart has 400 steps, so no queue needs fewer.
    fn timeline_step(&self, settings: &Settings, queues: usize) -> Result<Millis, ConfError> {
        let span = self.scenario.jobs.iter().map(|job| job.submit.0).max().unwrap_or(0);
        let samples = (400_000 / queues as u64).clamp(400, 10_000);
        let mut round_steps = [1, 2, 5, 10, 30, 60, 300, 600].into_iter().map(|seconds| seconds * 1000);
        Ok(match settings.get(&yarn_keys::TIMELINE_STEP)? {
            0 => round_steps.find(|step| span / step <= samples).unwrap_or(3_600_000),
            step => step,
        })
    }
}

/// Hadoop's ResourceManager does not start if one of the Capacity scheduler's monitors meets another scheduler.
fn refuse_capacity_monitors(settings: &Settings, scheduler: &str) -> Result<(), ConfError> {
    const CAPACITY_POLICIES: [&str; 4] = [
        "ProportionalCapacityPreemptionPolicy",
        "QueueManagementDynamicEditPolicy",
        "AutoCreatedQueueDeletionPolicy",
        "QueueConfigurationAutoRefreshPolicy",
    ];
    let policies: Vec<String> = settings.get(&MONITOR_POLICIES)?;
    let mut names = policies.iter().filter_map(|class| class.rsplit('.').next());
    match names.find(|name| CAPACITY_POLICIES.contains(name)) {
        Some(policy) if settings.get(&MONITORS)? => Err(settings.error(
            MONITORS.name,
            format!(
                "this starts {policy}, which needs the Capacity scheduler, so Hadoop would not start with \
                 {scheduler}; set it to false"
            ),
        )),
        _ => Ok(()),
    }
}

fn install(topology: &mut Topology, spec: &NodeSpec) -> NodeId {
    let node = topology.add_host(&spec.name, &spec.rack);
    let condition = topology.condition_mut(node);
    condition.speed = spec.speed;
    condition.health = if spec.present { Health::Up } else { Health::Down };
    if let Some(label) = &spec.label {
        topology.add_label(label);
    }
    node
}
