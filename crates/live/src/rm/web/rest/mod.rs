//! Hadoop's `RMWebServices`: the read-only part of YARN's REST API, with Hadoop's field names. Its times are simulated,
//! counted from the wall time at which the cluster started.

mod app_info;
mod apps;
mod attempts;
mod cluster;
mod conf;
mod json;
mod nodes;
mod query;
mod queues;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use query::Filters;

use super::{Rm, render_off_thread, view};

/// The release whose behaviour yarnsim follows.
const HADOOP_VERSION: &str = "3.4.3";

pub fn routes() -> Router<Rm> {
    let services = [
        ("", view(cluster::info)),
        ("/info", view(cluster::info)),
        ("/metrics", view(cluster::metrics)),
        ("/scheduler", view(queues::scheduler)),
        ("/scheduler-conf", view(conf::of_scheduler)),
        ("/apps", filtered(apps::list)),
        ("/appstatistics", filtered(apps::statistics)),
        ("/apps/{id}", by_id(apps::one)),
        ("/apps/{id}/state", by_id(|rm, id, _| apps::field(rm, id, "state"))),
        ("/apps/{id}/queue", by_id(|rm, id, _| apps::field(rm, id, "queue"))),
        ("/apps/{id}/priority", by_id(|rm, id, _| apps::field(rm, id, "priority"))),
        ("/apps/{id}/appattempts", by_id(|rm, id, _| attempts::list(rm, id))),
        ("/nodes", filtered(nodes::list)),
        ("/nodes/{id}", by_id(|rm, id, _| nodes::one(rm, id))),
    ];
    let conf = get(|State(rm): State<Rm>, Query(query), headers: HeaderMap| {
        render_off_thread(move || conf::of_cluster(&rm, &Filters(query), &headers))
    });
    services.into_iter().fold(Router::new().route("/conf", conf), |router, (path, service)| {
        let path = format!("/ws/v1/cluster{path}");
        router.route(&path, service.clone()).route(&format!("{path}/"), service)
    })
}

fn filtered<R: IntoResponse + 'static>(render: fn(&Rm, &Filters) -> R) -> MethodRouter<Rm> {
    get(move |State(rm): State<Rm>, Query(query)| render_off_thread(move || render(&rm, &Filters(query))))
}

fn by_id<R: IntoResponse + 'static>(render: fn(&Rm, &str, &Filters) -> R) -> MethodRouter<Rm> {
    get(move |State(rm): State<Rm>, Path(id): Path<String>, Query(query)| {
        render_off_thread(move || render(&rm, &id, &Filters(query)))
    })
}
