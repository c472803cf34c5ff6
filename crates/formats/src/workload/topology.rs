//! Lists of hosts: Rumen topologies (`LoggedNetworkTopology`), SLS nodes files, a saved `/ws/v1/cluster/nodes`
//! response (`NodesInfo`), and plain text.

use std::io::BufRead;
use std::path::Path;

use yarnsim_model::Label;

use super::detect::{Content, detect};
use super::hosts::Hosts;
use super::json::{self, Object};
use super::rows::Rows;
use super::sls::Defaults;
use super::{Context, Trace};
use crate::error::quoted;
use crate::{Error, Notice, Result, input, limits};

pub(super) fn read_file(path: &Path, context: &Context) -> Result<Trace> {
    let trace = match detect(path)? {
        Content::Hosts => read_json(input::open_text(path)?, path, context)?,
        Content::Other(_) => read_text(Rows::new(input::open_text(path)?, path)?)?,
        Content::Jobs(_) => return Err(Error::in_file(path, "is a workload, not a topology; give it to --workload")),
        Content::Configuration => {
            return Err(Error::in_file(path, "is a configuration, not a topology; give it to --conf"));
        }
    };
    limits::at_most(trace.listed_hosts.len(), limits::NODES as usize, "nodes")
        .map_err(|problem| Error::in_file(path, problem))?;
    Ok(trace)
}

/// A host a line, as in a `workers` file, or a host and its rack, as in a topology table.
fn read_text(mut rows: Rows) -> Result<Trace> {
    let mut trace = Trace::default();
    let is_host = |name: &str| {
        !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "-_.:/".contains(letter))
    };
    while let Some(row) = rows.next()? {
        let words: Vec<&str> = row
            .cells
            .iter()
            .flat_map(|cell| cell.split_whitespace())
            .take_while(|word| !word.starts_with('#'))
            .collect();
        match words.as_slice() {
            [] => {}
            [host, ..] if ["host", "hostname"].iter().any(|heading| heading.eq_ignore_ascii_case(host)) => {}
            [host] if is_host(host) => _ = trace.listed_hosts.add(host, None),
            [host, rack] if is_host(host) && is_host(rack) => _ = trace.listed_hosts.add(host, Some(rack)),
            _ => {
                return Err(
                    rows.error(&row, format!("expected a host and perhaps its rack, not {}", quoted(&words.join(" "))))
                );
            }
        }
    }
    Ok(trace)
}

fn read_json(text: impl BufRead, path: &Path, context: &Context) -> Result<Trace> {
    let defaults = Defaults::new(&context.settings)?;
    let (mut trace, mut unnamed, mut overlabelled) = (Trace::default(), 0, 0);
    let hosts = &mut trace.listed_hosts;
    json::for_each(text, path, &[], |_, object| {
        if object.value("children").is_some() {
            return add_tree(object, "", hosts);
        }
        if let Some(response) = object.object("nodes") {
            return response.objects("node")?.into_iter().try_for_each(|node| add_reported(node, hosts));
        }
        let rack = object.text("rack").ok_or_else(|| json::missing("rack"))?;
        for node in object.objects("nodes")? {
            let name = node.text("node").unwrap_or_else(|| {
                unnamed += 1;
                format!("unnamed-{unnamed}")
            });
            let Some(host) = defaults.add_host(hosts, &name, Some(&rack)) else { continue };
            host.memory_mb = node.amount("memory-mb", limits::MEMORY_MB)?.or(host.memory_mb);
            host.vcores = node.amount("vcores", limits::VCORES)?.or(host.vcores);
            let labels = node.text("labels").unwrap_or_default();
            host.label = labels.split(',').next().and_then(label);
            overlabelled += usize::from(labels.contains(','));
        }
        Ok(())
    })?;
    for (what, count) in
        [("without a name, called unnamed-N", unnamed), ("with several labels, given the first", overlabelled)]
    {
        if count > 0 {
            trace.notices.push(Notice::new("nodes in ").file(path.display()).text(format!(" {what}: {count}")));
        }
    }
    Ok(trace)
}

/// `name` or `name(exclusive=false)`.
fn label(text: &str) -> Option<Label> {
    let (name, options) = text.split_once('(').unwrap_or((text, ""));
    let exclusive = !options.to_lowercase().contains("false");
    (!name.trim().is_empty()).then(|| Label { name: name.trim().to_owned(), exclusive })
}

/// The leaves below a node of a Rumen topology are hosts, and the names above them their rack.
fn add_tree(parent: Object, rack: &str, hosts: &mut Hosts) -> Result<(), String> {
    for child in parent.objects("children")? {
        let name = child.text("name").ok_or_else(|| json::missing("name"))?;
        if !child.items("children")?.is_empty() {
            add_tree(child, &format!("{rack}/{name}"), hosts)?;
        } else if !rack.is_empty() || child.value("children").is_none() {
            hosts.add(&name, Some(rack));
        }
    }
    Ok(())
}

fn add_reported(node: Object, hosts: &mut Hosts) -> Result<(), String> {
    if node.text("state").is_some_and(|state| !state.eq_ignore_ascii_case("RUNNING")) {
        return Ok(());
    }
    let name = node.text("nodeHostName").or_else(|| node.text("id")).ok_or_else(|| json::missing("nodeHostName"))?;
    let Some(host) = hosts.add(&name, node.text("rack").as_deref()) else { return Ok(()) };
    let total = |used, free, limit: i64| -> Result<Option<i64>, String> {
        let total = node.integer(used)?.zip(node.integer(free)?).map(|(used, free)| used.saturating_add(free));
        Ok(total.filter(|total| (1..=limit).contains(total)))
    };
    host.memory_mb = total("usedMemoryMB", "availMemoryMB", limits::MEMORY_MB)?;
    host.vcores = total("usedVirtualCores", "availableVirtualCores", limits::VCORES)?;
    host.label = node.items("nodeLabels")?.first().and_then(json::scalar).as_deref().and_then(label);
    Ok(())
}
