//! Lists of hosts: Rumen topologies (`LoggedNetworkTopology`), SLS nodes files, a saved `/ws/v1/cluster/nodes`
//! response, Cloudera Manager's `topology.map`, and plain text.

use std::io::BufRead;
use std::net::IpAddr;
use std::path::Path;

use yarnsim_model::Label;

use super::detect::{Content, detect};
use super::hosts::Hosts;
use super::reported_nodes::ReportedNodes;
use super::rows::Rows;
use super::sls::Defaults;
use super::{Context, Trace};
use crate::error::quoted;
use crate::json::{self, Object};
use crate::{Error, Notice, Result, input, limits, xml};

pub(super) fn read_file(path: &Path, context: &Context) -> Result<Trace> {
    let trace = match detect(path)? {
        Content::Hosts => read_json(input::open_text(path)?, path, context)?,
        Content::HostsInXml => read_xml(path, context)?,
        Content::Other(_) => read_text(Rows::new(input::open_text(path)?, path)?)?,
        Content::Jobs(_) | Content::Apps(_) | Content::FetchedJob | Content::Manifest => {
            return Err(Error::in_file(path, "is a workload, not a topology; give it to --workload"));
        }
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
    let (hosts, mut reported) = (&mut trace.listed_hosts, ReportedNodes::default());
    json::for_each(text, path, &[], |_, object| {
        if object.value("children").is_some() {
            return add_tree(object, "", hosts);
        }
        if let Some(response) = object.object("nodes").or(object.value("node").map(|_| object)) {
            return response.each("node").into_iter().try_for_each(|node| reported.add(node, hosts));
        }
        if object.value("nodeHostName").is_some() {
            return reported.add(object, hosts);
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
    let remarks =
        [("without a name, called unnamed-N", unnamed), ("with several labels, given the first", overlabelled)];
    trace.notices.extend(notices(path, remarks.into_iter().chain(reported.finish(hosts, &context.settings))));
    Ok(trace)
}

/// `name` or `name(exclusive=false)`.
pub(super) fn label(text: &str) -> Option<Label> {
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

/// A `/ws/v1/cluster/nodes` response, or Cloudera Manager's `topology.map`.
fn read_xml(path: &Path, context: &Context) -> Result<Trace> {
    let (mut trace, mut reported, mut unpaired_rack) = (Trace::default(), ReportedNodes::default(), None);
    xml::for_each(path, "node", |node| {
        let Some(name) = node.text("name") else { return reported.add(node, &mut trace.listed_hosts) };
        // Cloudera Manager lists each host by its name, and then by its address.
        let (rack, is_address) = (node.text("rack"), name.parse::<IpAddr>().is_ok());
        if !(is_address && unpaired_rack.take() == Some(rack.clone())) {
            trace.listed_hosts.add(&name, rack.as_deref());
            unpaired_rack = (!is_address).then_some(rack);
        }
        Ok(())
    })?;
    trace.notices.extend(notices(path, reported.finish(&mut trace.listed_hosts, &context.settings)));
    Ok(trace)
}

fn notices(path: &Path, remarks: impl IntoIterator<Item = (&'static str, usize)>) -> impl Iterator<Item = Notice> {
    let notice = |(what, count)| Notice::new("nodes in ").file(path.display()).text(format!(" {what}: {count}"));
    remarks.into_iter().filter(|&(_, count)| count > 0).map(notice)
}
