//! The cluster's settings, as Hadoop's `ConfServlet` and `ConfInfo` give them.
//!
//! Only what the simulation uses is shown, since any other value may be a secret.

use std::collections::BTreeMap;
use std::path::Path;

use askama::Template;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use yarnsim_formats::hadoop::shown_value;
use yarnsim_model::Settings;
use yarnsim_model::conf::{current_name, hadoop_default};
use yarnsim_world::modelled_keys;
use yarnsim_yarn::{QueueMetric, facts, keys};

use super::json;
use super::query::Filters;
use crate::rm::app_manager::MODELLED;
use crate::rm::{Rm, State};
use crate::wire;

struct Property {
    value: String,
    source: String,
}

#[derive(Template)]
#[template(
    ext = "xml",
    source = r#"<?xml version="1.0" encoding="UTF-8"?>
{% if is_whole %}<configuration>
{% endif %}{% for (name, it) in properties -%}
<property><name>{{ name }}</name><value>{{ it.value }}</value>
  <final>false</final><source>{{ it.source }}</source></property>
{% endfor %}{% if is_whole %}</configuration>
{% endif %}"#,
    whitespace = "preserve"
)]
struct Xml {
    properties: BTreeMap<String, Property>,
    is_whole: bool,
}

pub fn of_cluster(rm: &Rm, filters: &Filters, headers: &HeaderMap) -> Response {
    let (mut properties, wanted) = (in_force(&rm.lock()), filters.one("name"));
    if let Some(wanted) = wanted {
        properties.retain(|name, _| name == current_name(wanted));
        if properties.is_empty() {
            return (StatusCode::NOT_FOUND, format!("The cluster uses no {}.\n", wire::quoted(wanted))).into_response();
        }
    }
    if !headers.get(ACCEPT).and_then(|types| types.to_str().ok()).is_some_and(|types| types.contains("json")) {
        let xml = Xml { properties, is_whole: wanted.is_none() };
        return ([(CONTENT_TYPE, "text/xml; charset=utf-8")], xml.to_string()).into_response();
    }
    let mut listed = properties
        .into_iter()
        .map(|(name, it)| facts! { "key": name, "value": it.value, "isFinal": false, "resource": it.source });
    json::answer(match wanted {
        Some(_) => facts! { "property": listed.next() },
        None => facts! { "properties": QueueMetric::list(listed) },
    })
}

pub fn of_scheduler(rm: &Rm) -> Response {
    let Some(properties) = rm.lock().rm.scheduler().diagnostics().queue_settings().map(|settings| shown(&settings))
    else {
        return (StatusCode::BAD_REQUEST, "Only the Capacity scheduler has these settings.\n").into_response();
    };
    let listed = properties.into_iter().map(|(name, it)| facts! { "name": name, "value": it.value });
    json::answer(facts! { "property": QueueMetric::list(listed) })
}

/// What is set, over Hadoop's defaults.
fn in_force(state: &State) -> BTreeMap<String, Property> {
    let default =
        |name: &str, value: &str| (name.to_owned(), Property { value: value.into(), source: "default".into() });
    let defaults = modelled_keys().into_iter().filter_map(|key| Some(default(key.name, hadoop_default(key.name)?)));
    let mut properties = BTreeMap::from_iter(defaults.chain([default(keys::SCHEDULER.name, "")]));
    properties.extend(shown(&state.world.scenario().cluster_settings()));
    // A scenario may name the scheduler by one word, and Hadoop's tools expect the class.
    let class = match state.rm.scheduler().name() {
        "capacity" => "capacity.CapacityScheduler",
        "fair" => "fair.FairScheduler",
        _ => "fifo.FifoScheduler",
    };
    let class = format!("org.apache.hadoop.yarn.server.resourcemanager.scheduler.{class}");
    properties.entry(keys::SCHEDULER.name.into()).and_modify(|property| property.value = class);
    properties
}

fn shown(settings: &Settings) -> BTreeMap<String, Property> {
    let property = |name: &str| {
        let value = shown_value(name, &settings.text(name).ok()??, &MODELLED)?;
        Some((name.to_owned(), Property { value, source: file_name(&settings.entry(name)?.origin) }))
    };
    settings.names_under("").into_iter().filter_map(property).collect()
}

/// Of an origin such as `/etc/hadoop/yarn-site.xml:12`. A client has no need of the server's folders.
fn file_name(origin: &str) -> String {
    let name = Path::new(origin).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split(':').next().unwrap_or_default().to_owned()
}
