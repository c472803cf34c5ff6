//! Writes facts as Hadoop's JSON, which has no member for an empty list or an unset value.

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Serialize, Serializer};
use yarnsim_model::Resource;
use yarnsim_yarn::{Facts, QueueMetric};

pub fn answer(facts: Facts) -> Response {
    Json(AsJson(&QueueMetric::Group(facts))).into_response()
}

/// Hadoop's wrappers around a list. Each item becomes text before the next is made, as a tree of them all is large.
pub fn listing(outer: &str, inner: &str, items: impl Iterator<Item = Facts>) -> Response {
    let (mut text, mut is_empty) = (format!("{{\"{outer}\":{{").into_bytes(), true);
    for item in items {
        match std::mem::take(&mut is_empty) {
            true => text.extend(format!("\"{inner}\":[").bytes()),
            false => text.push(b','),
        }
        serde_json::to_writer(&mut text, &AsJson(&item.into())).expect("memory takes any write");
    }
    text.extend(if is_empty { "}}" } else { "]}}" }.bytes());
    ([(CONTENT_TYPE, "application/json")], text).into_response()
}

struct AsJson<'a>(&'a QueueMetric);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            QueueMetric::Number(number) => out.serialize_f32(*number),
            QueueMetric::Count(count) => out.serialize_i64(*count),
            QueueMetric::Flag(flag) => out.serialize_bool(*flag),
            QueueMetric::Text(text) => out.serialize_str(text),
            QueueMetric::String(text) => out.serialize_str(text),
            QueueMetric::Resource(resource) => ResourceInfo::from(*resource).serialize(out),
            QueueMetric::List(items) => out.collect_seq(items.iter().map(AsJson)),
            QueueMetric::Group(facts) => {
                out.collect_map(facts.iter().filter(|(_, it)| is_shown(it)).map(|(name, it)| (name, AsJson(it))))
            }
            QueueMetric::Unset => out.serialize_none(),
        }
    }
}

fn is_shown(value: &QueueMetric) -> bool {
    match value {
        QueueMetric::List(items) => !items.is_empty(),
        value => *value != QueueMetric::Unset,
    }
}

/// These are most of a long answer, so they are written without allocating.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceInfo {
    memory: i64,
    v_cores: i64,
    resource_informations: ResourceInformations,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceInformations {
    resource_information: [ResourceInformation; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceInformation {
    attributes: Attributes,
    maximum_allocation: i64,
    minimum_allocation: i64,
    name: &'static str,
    resource_type: &'static str,
    units: &'static str,
    value: i64,
}

#[derive(Serialize)]
struct Attributes {}

impl From<Resource> for ResourceInfo {
    fn from(resource: Resource) -> ResourceInfo {
        let information = |name, units, value| ResourceInformation {
            attributes: Attributes {},
            maximum_allocation: i64::MAX,
            minimum_allocation: 0,
            name,
            resource_type: "COUNTABLE",
            units,
            value,
        };
        let (memory, v_cores) = (resource.memory_mb(), resource.vcores());
        let resource_information = [information("memory-mb", "Mi", memory), information("vcores", "", v_cores)];
        ResourceInfo { memory, v_cores, resource_informations: ResourceInformations { resource_information } }
    }
}
