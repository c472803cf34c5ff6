//! The nodes of a saved `/ws/v1/cluster/nodes` response (`NodesInfo`), or of one about a single node.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use yarnsim_model::conf::FromSetting;
use yarnsim_model::{HadoopVersion, Settings};

use super::hosts::{Hosts, normal_name};
use super::topology::label;
use crate::json::{self, Object};
use crate::keys::NODE_MEMORY;
use crate::limits;

/// The name of a resource in `totalResource`, the fields that give what is used and what is free, and the limit.
type Fields = (&'static str, &'static str, &'static str, i64);

const MEMORY: Fields = ("memory", "usedMemoryMB", "availMemoryMB", limits::MEMORY_MB);
const VCORES: Fields = ("vCores", "usedVirtualCores", "availableVirtualCores", limits::VCORES);

#[derive(Default)]
pub(super) struct ReportedNodes {
    /// The ids of the NodeManagers on each host.
    ids: HashMap<String, HashSet<Option<String>>>,
    /// The memory of the nodes that give it.
    sizes_mb: BTreeSet<i64>,
    /// The nodes that give only what is free, with that.
    partly_known: Vec<(String, i64)>,
    /// How many nodes each remark is true of.
    remarks: BTreeMap<&'static str, usize>,
}

impl ReportedNodes {
    pub fn add(&mut self, node: Object, hosts: &mut Hosts) -> Result<(), String> {
        if node.text("state").is_some_and(|state| !state.eq_ignore_ascii_case("RUNNING")) {
            self.remark("that are not running, left out");
            return Ok(());
        }
        let name =
            node.text("nodeHostName").or_else(|| node.text("id")).ok_or_else(|| json::missing("nodeHostName"))?;
        let name = normal_name(&name);
        let on_host = self.ids.entry(name.clone()).or_default();
        if !on_host.insert(node.text("id")) {
            return Ok(());
        }
        // A test cluster runs several NodeManagers on one host.
        let name = if on_host.len() == 1 { name } else { format!("{name}-{}", on_host.len()) };
        let Some(host) = hosts.add(&name, node.text("rack").as_deref()) else { return Ok(()) };
        let ((memory_mb, is_exact), (vcores, knows_vcores)) = (total(node, MEMORY)?, total(node, VCORES)?);
        (host.memory_mb, host.vcores) = (memory_mb, vcores.filter(|_| knows_vcores));
        host.label = node.values("nodeLabels").first().and_then(json::scalar).as_deref().and_then(label);
        host.version = node.text("version").and_then(|text| HadoopVersion::from_setting(&text).ok()?);
        match memory_mb {
            None => self.remark("that do not give their memory, which have the configured size"),
            Some(free_mb) if !is_exact => self.partly_known.push((name, free_mb)),
            Some(size_mb) => _ = self.sizes_mb.insert(size_mb),
        }
        Ok(())
    }

    /// Sizes the nodes that do not say what they use, and returns how many nodes each remark is true of.
    pub fn finish(mut self, hosts: &mut Hosts, settings: &Settings) -> BTreeMap<&'static str, usize> {
        let configured_mb = settings.get::<i64>(&NODE_MEMORY).unwrap_or(0).min(limits::MEMORY_MB);
        for (name, free_mb) in std::mem::take(&mut self.partly_known) {
            let (size_mb, remark) = match self.sizes_mb.range(free_mb..).next() {
                Some(&size_mb) => (size_mb, "that give only their free memory, taken to be as large as others"),
                None if configured_mb >= free_mb => {
                    (configured_mb, "that give only their free memory, which have the configured size")
                }
                None => (free_mb, "that give only their free memory, which may have more"),
            };
            hosts.add(&name, None).into_iter().for_each(|host| host.memory_mb = Some(size_mb));
            self.remark(remark);
        }
        self.remarks
    }

    fn remark(&mut self, remark: &'static str) {
        *self.remarks.entry(remark).or_default() += 1;
    }
}

/// What the node has of a resource, and whether that is known to be all.
fn total(node: Object, (resource, used, free, limit): Fields) -> Result<(Option<i64>, bool), String> {
    let within = |field| node.object(field).map_or(Ok(None), |amounts| amounts.integer(resource));
    let used = node.integer(used)?.or(within("usedResource")?).or(node.integer("numContainers")?.filter(|&n| n == 0));
    let free = node.integer(free)?.or(within("availableResource")?);
    let stated = within("totalResource")?.filter(|&total| total > 0);
    let total = stated.or(free.map(|free| free.saturating_add(used.unwrap_or(0))));
    Ok((total.filter(|total| (1..=limit).contains(total)), stated.or(used).is_some()))
}
