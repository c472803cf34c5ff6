//! Accepts the connections of one port, HTTP or gRPC, and keeps their number within a limit.
//!
//! A new connection never waits. When the port is full, it takes the place of the one that has been idle longest.
//! There always is one, since only three quarters of them may have a call under way.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use axum::serve::Listener;
use http_body_util::BodyExt;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use crate::{limits, lock};

/// A process has up to three ports, and needs descriptors for its own calls and its run folder too.
const SHARES_OF_DESCRIPTORS: usize = 4;

pub struct Server {
    pub protocol: auto::Builder<TokioExecutor>,
    pub routes: Router,
    /// Fewer are kept if the process may not open enough files.
    pub max_connections: usize,
    /// The answer to a call that is one too many, given the cause.
    pub refusal: fn(String) -> Response,
}

struct Port {
    server: Server,
    /// A permit for each connection that has a call under way.
    busy: Arc<Semaphore>,
    max_busy: usize,
}

struct Connection {
    activity: Arc<Mutex<Activity>>,
    task: JoinHandle<Option<()>>,
}

struct Activity {
    /// When it was accepted, or its last call began.
    latest: Instant,
    /// Shared by its calls that are under way.
    permit: Weak<OwnedSemaphorePermit>,
}

impl Server {
    pub async fn serve(self, mut listener: TcpListener, stop: CancellationToken) {
        let limit = self.max_connections.min(descriptors() / SHARES_OF_DESCRIPTORS);
        let max_busy = limit * 3 / 4;
        let port = Arc::new(Port { server: self, busy: Arc::new(Semaphore::new(max_busy)), max_busy });
        let mut open = Vec::new();
        while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
            if open.len() >= limit {
                open.retain(|connection: &Connection| !connection.task.is_finished());
            }
            if open.len() >= limit {
                close_longest_idle(&mut open).await;
            }
            let activity = Arc::new(Mutex::new(Activity { latest: Instant::now(), permit: Weak::new() }));
            let task = stop.clone().run_until_cancelled_owned(port.clone().answer_calls(stream, activity.clone()));
            open.push(Connection { activity, task: tokio::spawn(task) });
        }
    }
}

/// How many files the process may open, after asking for all that the ports could use.
fn descriptors() -> usize {
    const USUAL: usize = 1024;
    let wanted = SHARES_OF_DESCRIPTORS * limits::GRPC_CONNECTIONS;
    rlimit::increase_nofile_limit(wanted as u64).map_or(USUAL, |allowed| allowed.try_into().unwrap_or(wanted))
}

async fn close_longest_idle(open: &mut Vec<Connection>) {
    let idle_since = |(place, connection): (usize, &Connection)| {
        let activity = lock(&connection.activity);
        (activity.permit.strong_count() == 0).then_some((activity.latest, place))
    };
    if let Some((_, place)) = open.iter().enumerate().filter_map(idle_since).min() {
        let task = open.swap_remove(place).task;
        task.abort();
        // Its descriptor is free only once its task has gone.
        task.await.ok();
    }
}

impl Port {
    async fn answer_calls(self: Arc<Self>, stream: TcpStream, activity: Arc<Mutex<Activity>>) {
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(limits::DEADLINE));
        let (routes, port) = (TowerToHyperService::new(self.server.routes.clone()), self.clone());
        let service = service_fn(move |request| {
            let call = port.begin_call(&mut lock(&activity)).map(|permit| (routes.call(request), permit));
            let (refusal, limit) = (port.server.refusal, port.max_busy);
            async move {
                let Some((response, permit)) = call else {
                    return Ok(refusal(format!("the cluster is serving its limit of {limit} connections; try later")));
                };
                Ok::<_, Infallible>(response.await?.map(|body| holding(body, permit)))
            }
        });
        if let Err(error) = self.server.protocol.serve_connection(TokioIo::new(Box::pin(stream)), service).await {
            tracing::debug!(%error, "a connection has broken");
        }
    }

    fn begin_call(&self, activity: &mut Activity) -> Option<Arc<OwnedSemaphorePermit>> {
        let permit = activity.permit.upgrade().or_else(|| self.busy.clone().try_acquire_owned().ok().map(Arc::new))?;
        *activity = Activity { latest: Instant::now(), permit: Arc::downgrade(&permit) };
        Some(permit)
    }
}

/// The same body, which keeps `permit` until it has been sent or given up.
fn holding(body: Body, permit: Arc<OwnedSemaphorePermit>) -> Body {
    Body::new(body.map_err(move |error| {
        let _held = &permit;
        error
    }))
}
