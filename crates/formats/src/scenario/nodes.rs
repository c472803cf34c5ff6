//! The scenario's `[[nodes]]`.

use yarnsim_model::{Conf, Fault, FaultKind, Key, Label, NodeId, NodeSpec, Resource, Settings, Time};

use super::table::Table;
use crate::keys::{NODE_MEMORY, NODE_VCORES};
use crate::{Error, Result, limits, units};

const DEFAULT_COUNT: u32 = 20;
const DEFAULT_SIZE: Resource = Resource::new(8192, 8);
/// Hadoop's own idea of a rack, from its default locality delay.
const NODES_PER_RACK: u32 = 40;

/// The nodes, and the joining of those that come later.
pub(super) fn read(root: &Table, site: &Conf, overrides: &Conf) -> Result<(Vec<NodeSpec>, Vec<Fault>)> {
    let sizes = Sizes::new(site, overrides)?;
    let default_kind = Table::default();
    let mut kinds = root.tables("nodes")?;
    if kinds.is_empty() {
        kinds.push(&default_kind);
    }
    let (mut nodes, mut joins) = (Vec::new(), Vec::new());
    for kind in &kinds {
        add_kind(kind, &sizes, &mut nodes, &mut joins)?;
    }
    if nodes.is_empty() {
        return Err(Error::new(&kinds[0].origin, "a cluster needs at least one node"));
    }
    Ok((nodes, joins))
}

fn add_kind(kind: &Table, sizes: &Sizes, nodes: &mut Vec<NodeSpec>, joins: &mut Vec<Fault>) -> Result<()> {
    kind.allow(&["count", "racks", "rack", "memory", "vcores", "label", "exclusive", "speed", "join_at"])?;
    let count = kind.get("count", units::whole(0..=limits::NODES))?.unwrap_or(DEFAULT_COUNT);
    limits::at_most(nodes.len() as u32 + count, limits::NODES, "nodes")
        .map_err(|problem| Error::new(&kind.origin, problem))?;
    let rack = kind.get("rack", units::name)?.map(|rack| format!("/{}", rack.trim_start_matches('/')));
    let racks = kind.get("racks", units::whole(1..=limits::NODES))?;
    if rack.is_some() && racks.is_some() {
        return Err(Error::new(&kind.origin, "give `rack` (a name) or `racks` (a number), not both"));
    }
    let racks = racks.unwrap_or(count.div_ceil(NODES_PER_RACK).max(2));
    let capacity = sizes.of(kind.get("memory", units::memory)?, kind.get("vcores", units::whole(1..=limits::VCORES))?);
    let exclusive = kind.get("exclusive", units::boolean)?.unwrap_or(true);
    let label = kind.get("label", units::name)?.map(|name| Label { name, exclusive });
    let speed = kind.get("speed", speed)?.unwrap_or(1.0);
    let join_at = kind.get("join_at", units::duration)?;
    for place in 0..count {
        joins.extend(join_at.map(|at| Fault { at: Time(at), kind: FaultKind::Join(NodeId(nodes.len() as u32)) }));
        nodes.push(NodeSpec {
            name: format!("node-{}", nodes.len() + 1),
            rack: rack.clone().unwrap_or_else(|| format!("/rack-{}", place % racks + 1)),
            capacity,
            label: label.clone(),
            speed,
            present: join_at.is_none(),
        });
    }
    Ok(())
}

pub(super) fn speed(text: &str) -> Result<f64, String> {
    units::number(0.001..=1000.0)(text)
}

/// A node's own size outranks the site's keys, and the overrides outrank that.
struct Sizes {
    site: [Option<i64>; 2],
    forced: [Option<i64>; 2],
}

impl Sizes {
    fn new(site: &Conf, overrides: &Conf) -> Result<Sizes> {
        let settings = Settings::new([site, overrides]);
        let read =
            |key: &Key, limit| settings.get_within(key, -1..=limit).map(|amount| Some(amount).filter(|&n| n >= 0));
        let (memory, vcores) = (read(&NODE_MEMORY, limits::MEMORY_MB)?, read(&NODE_VCORES, limits::VCORES)?);
        let forced = |key: &Key, amount: Option<i64>| amount.filter(|_| overrides.entry(key.name).is_some());
        Ok(Sizes { site: [memory, vcores], forced: [forced(&NODE_MEMORY, memory), forced(&NODE_VCORES, vcores)] })
    }

    fn of(&self, memory_mb: Option<i64>, vcores: Option<i64>) -> Resource {
        Resource::new(
            self.forced[0].or(memory_mb).or(self.site[0]).unwrap_or(DEFAULT_SIZE.memory_mb),
            self.forced[1].or(vcores).or(self.site[1]).unwrap_or(DEFAULT_SIZE.vcores),
        )
    }
}
