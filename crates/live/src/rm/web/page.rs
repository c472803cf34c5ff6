//! The live page, made of the same views as `report.html`. A script fetches them again every two seconds.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::Html;
use yarnsim_model::{QueueSample, Time};
use yarnsim_report::html::{self, Cell, Markup, Table, section};
use yarnsim_report::text::{self, count, duration};

use super::Rm;
use crate::api;
use crate::api::job_report::State as JobState;

/// The most rows in a table.
const LISTED: usize = 10_000;
const SCRIPT: &str = include_str!("refresh.js");

#[derive(Template)]
#[template(path = "cluster.html")]
struct Body {
    /// The script shows it when a fetch fails.
    no_answer: Markup,
    views: Markup,
}

pub fn render(rm: &Rm) -> Html<String> {
    let no_answer = html::warnings(["The cluster does not answer. This is how it last looked."]);
    Html(html::page("yarnsim cluster", Markup::render(&Body { no_answer, views: current_views(rm) })))
}

pub fn views(rm: &Rm) -> Html<String> {
    Html(current_views(rm).to_string())
}

fn current_views(rm: &Rm) -> Markup {
    let state = rm.lock();
    let (cluster, running) = (state.cluster_report(), state.jobs.count_in(JobState::Running));
    let jobs: Vec<_> = state.job_reports(|_| true).rev().take(LISTED).collect();
    let nodes: Vec<_> = state.node_reports().take(LISTED).collect();
    let (mut samples, now) = (state.results.timeline(), state.now);
    drop(state);

    // Extends each queue's last sample to the end of the chart.
    let latest: BTreeMap<_, _> = samples.iter().map(|sample| (sample.queue.clone(), sample.clone())).collect();
    let end = samples.last().map_or(now, |sample| sample.at.max(now));
    samples.extend(latest.into_values().map(|sample| QueueSample { at: end, ..sample }));
    let cut = |rows: usize, which: &str| {
        html::notes((rows == LISTED).then(|| format!("The {which} {} are listed.", count(rows))))
    };
    headline(&cluster, running)
        + section("Queues", html::queue_charts(&samples, None) + queue_table(&cluster))
        + section("Jobs", cut(jobs.len(), "newest") + job_table(&jobs, now))
        + section("Nodes", cut(nodes.len(), "first") + node_table(&nodes))
}

fn headline(cluster: &api::ClusterReport, running: u64) -> Markup {
    let clock = cluster.clock.unwrap_or_default();
    let speed = if clock.speed == 0.0 { "paused".to_owned() } else { format!("at speed {}", clock.speed) };
    let slowed = (clock.actual_speed < 0.95 * clock.speed)
        .then(|| format!("The machine cannot keep up, so the clock has slowed to speed {:.2}.", clock.actual_speed));
    let stall = Some(cluster.stall.clone()).filter(|cause| !cause.is_empty());
    html::warnings(slowed.into_iter().chain(stall))
        + html::tiles(&[
            (&speed, duration(clock.now_ms)),
            ("jobs running", count(running)),
            ("waiting for a master", count(u64::from(cluster.unfinished_jobs).saturating_sub(running))),
            ("ended", count(cluster.ended_jobs)),
            (&format!("nodes, under {}", cluster.scheduler), count(cluster.active_nodes)),
            ("of memory held", text::or_dash(share(cluster.allocated.as_ref(), cluster.total.as_ref()), text::percent)),
        ])
}

fn queue_table(cluster: &api::ClusterReport) -> Markup {
    let mut table = Table::new(["Queue", ">In use", ">Of the cluster", ">Pending", ">Reserved"]);
    for queue in &cluster.queues {
        let part = Cell::share(share(queue.allocated.as_ref(), cluster.total.as_ref()));
        table.row([
            Cell::text(&queue.path),
            memory(queue.allocated.as_ref()),
            part,
            memory(queue.pending.as_ref()),
            memory(queue.reserved.as_ref()),
        ]);
    }
    table.markup()
}

fn job_table(jobs: &[api::JobReport], now: Time) -> Markup {
    if jobs.is_empty() {
        return html::notes(["None yet. `yarnsim submit` sends one."]);
    }
    let numbers = [">Maps", ">Reduces", ">Progress", ">Memory", ">Submitted", ">Time"];
    let mut table = Table::new(["Job", "Name", "User", "Queue", "State"].into_iter().chain(numbers));
    for job in jobs {
        let state = format!("{}{}", job.state().as_str_name(), if job.uber { " uber" } else { "" });
        table.row([&job.job_id, &job.name, &job.user, &job.queue, &state].map(Cell::text).into_iter().chain([
            Cell::count(job.maps.into()),
            Cell::count(job.reduces.into()),
            Cell::share(job.progress.map(|progress| progress.overall.into())),
            memory(job.allocated.as_ref()),
            Cell::duration(Some(job.submit_ms)),
            Cell::duration(Some(job.finish_ms.map_or(now, Time) - Time(job.submit_ms))),
        ]));
    }
    table.markup()
}

fn node_table(nodes: &[api::NodeReport]) -> Markup {
    let mut table =
        Table::new(["Node", "Rack", "Label", "State", ">Containers", ">In use", ">Memory", ">Last heartbeat"]);
    for node in nodes {
        let names = [node.name.as_str(), &node.rack, &node.label, node.state().as_str_name()].map(Cell::text);
        let (containers, heard) = (Cell::count(node.containers.into()), Cell::duration(Some(node.last_heartbeat_ms)));
        table.row(names.into_iter().chain([
            containers,
            memory(node.allocated.as_ref()),
            memory(node.total.as_ref()),
            heard,
        ]));
    }
    table.markup()
}

fn memory(amount: Option<&api::Resource>) -> Cell {
    Cell::amount(amount.map(|amount| (amount.memory_mb as u64).saturating_mul(1 << 20)), text::bytes)
}

fn share(part: Option<&api::Resource>, whole: Option<&api::Resource>) -> Option<f64> {
    Some(part?.memory_mb as f64 / whole.filter(|whole| whole.memory_mb > 0)?.memory_mb as f64)
}
