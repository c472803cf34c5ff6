//! The ResourceManager's HTTP side: a live page, Prometheus metrics and YARN's REST API. All of it only reads.

mod guard;
mod metrics;
mod page;
mod rest;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};
pub use metrics::Latencies;
use tokio::net::TcpListener;

use super::Rm;

pub async fn serve(listener: TcpListener, rm: Rm) {
    let daemon = rm.lock().daemon.clone();
    let router = Router::new()
        .route("/", view(page::whole))
        // Clients of Hadoop look for its page here, to find the active ResourceManager.
        .route("/cluster", view(page::whole))
        .route("/views", view(page::views))
        .route("/metrics", view(metrics::render))
        .nest("/ws/v1/cluster", rest::routes())
        .layer(middleware::from_fn_with_state(daemon.token.clone(), guard::guard))
        .with_state(rm);
    if let Err(error) =
        axum::serve(listener, router).with_graceful_shutdown(daemon.stop.clone().cancelled_owned()).await
    {
        tracing::error!(%error, "the web server has failed");
    }
}

fn view<R: IntoResponse + 'static>(render: fn(&Rm) -> R) -> MethodRouter<Rm> {
    get(move |State(rm): State<Rm>| aside(move || render(&rm)))
}

/// Renders on another thread, so that a large answer does not delay the daemons' calls.
async fn aside<R: IntoResponse>(render: impl FnOnce() -> R + Send + 'static) -> Response {
    tokio::task::spawn_blocking(|| render().into_response()).await.expect("rendering does not panic")
}
