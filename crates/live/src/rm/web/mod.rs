//! The ResourceManager's HTTP side: a live page, Prometheus metrics and YARN's REST API. All of it only reads.

mod access;
mod budget;
mod metrics;
mod page;
mod rest;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};
use budget::Budget;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::server::conn::auto;
pub use metrics::CallMetrics;
use tokio::net::TcpListener;

use super::Rm;
use crate::connections::Server;
use crate::limits;

pub async fn serve(listener: TcpListener, rm: Rm) {
    let daemon = rm.lock().daemon.clone();
    let routes = Router::new()
        .route("/", view(page::render))
        // Clients of Hadoop look for its page here, to find the active ResourceManager.
        .route("/cluster", view(page::render))
        .route("/views", view(page::views))
        .route("/metrics", view(metrics::render))
        .merge(rest::routes())
        .layer(middleware::from_fn_with_state(Budget::new(), budget::within))
        .layer(middleware::from_fn_with_state(daemon.token.clone(), access::guard))
        .with_state(rm);
    let mut protocol = auto::Builder::new(TokioExecutor::new()).http1_only();
    protocol
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::DEADLINE)
        .max_buf_size(limits::HTTP_REQUEST_BYTES)
        // Otherwise hyper may copy an answer, and the budget would not count the copy.
        .writev(true);
    let server = Server { protocol, routes, max_connections: limits::HTTP_CONNECTIONS, refusal: unavailable };
    server.serve(listener, daemon.stop.clone()).await;
}

fn unavailable(cause: String) -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], cause + "\n").into_response()
}

fn view<R: IntoResponse + 'static>(render: fn(&Rm) -> R) -> MethodRouter<Rm> {
    get(move |State(rm): State<Rm>| render_off_thread(move || render(&rm)))
}

/// Renders on another thread, so that a large answer does not delay the daemons' calls.
async fn render_off_thread<R: IntoResponse>(render: impl FnOnce() -> R + Send + 'static) -> Response {
    tokio::task::spawn_blocking(|| render().into_response()).await.expect("rendering does not panic")
}
