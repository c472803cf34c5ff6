//! The daemon of Hadoop's `ResourceManager`. It also owns the clock, the faults and the job history.

mod actions;
mod am_launcher;
mod app_manager;
mod application_master_service;
mod archive;
mod client_service;
mod driver;
mod faults;
mod host_service;
mod hosts;
mod jobs;
mod node_assignment;
mod node_table;
mod pacer;
mod redundant_faults;
mod reports;
mod resource_tracker;
mod stall;
mod state;
mod web;
mod workload_arrivals;

use std::any::Any;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

pub use archive::Archive;
use state::State;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};
use tonic::service::Routes;
use yarnsim_model::{ClusterStamp, Scenario, Time};

use crate::api::admin_service_server::{self, AdminServiceServer};
use crate::api::client_service_server::{self, ClientServiceServer};
use crate::api::host_service_server::{self, HostServiceServer};
use crate::api::master_service_server::{self, MasterServiceServer};
use crate::api::tracker_service_server::{self, TrackerServiceServer};
use crate::{Error, Host, NodeSelection, POLL, Token, api, limits, lock, net};

const SERVICES: &[&str] = &[
    admin_service_server::SERVICE_NAME,
    client_service_server::SERVICE_NAME,
    host_service_server::SERVICE_NAME,
    master_service_server::SERVICE_NAME,
    tracker_service_server::SERVICE_NAME,
];

/// How a cluster runs, beyond what its scenario says.
#[derive(Clone)]
pub struct Options {
    /// Where to serve the ResourceManager's gRPC services.
    pub listen: SocketAddr,
    /// Where to serve the live page, the metrics and the REST API.
    pub web: Option<SocketAddr>,
    /// What every caller must present. Any address but loopback needs one.
    pub token: Option<Token>,
    /// Simulated time per unit of wall time.
    pub speed: f64,
    /// Record every task attempt.
    pub attempts: bool,
    /// Run the scenario's NodeManagers in this process. Otherwise they wait for a [`Host`].
    pub with_nodes: bool,
    /// What happens to the calls between daemons.
    pub network: api::Network,
}

/// The whole cluster, at real speed, on a free port of loopback.
impl Default for Options {
    fn default() -> Options {
        Options {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            web: None,
            token: None,
            speed: 1.0,
            attempts: false,
            with_nodes: true,
            network: api::Network::default(),
        }
    }
}

/// The ResourceManager's state, as its services and tasks share it. Nothing waits while it holds the lock.
#[derive(Clone)]
struct Rm(Arc<Mutex<State>>);

impl Rm {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    /// Advances to the sender's time, if it gave one, runs `act` and applies the effects.
    fn act<R>(&self, sent_ms: Option<u64>, act: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.lock();
        if let Some(sent_ms) = sent_ms {
            state.advance(Time(sent_ms));
        }
        let result = act(&mut state);
        state.apply_effects();
        result
    }

    /// Returns once the archive has failed.
    async fn archive_failed(self) {
        let mut failure = self.lock().results.watch_failure();
        failure.wait_for(Option::is_some).await.expect("the state outlives its handle");
    }
}

/// A cluster whose settings are good and whose port is open, so that nothing can stop it from starting.
pub struct Bound {
    rm: Rm,
    listener: TcpListener,
    address: SocketAddr,
    web: Option<(TcpListener, SocketAddr)>,
    options: Options,
}

impl Bound {
    /// Checks the scenario and opens the ports.
    pub async fn new(scenario: Scenario, options: Options) -> Result<Bound, Error> {
        let since_epoch = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let mut state = State::new(scenario, ClusterStamp(since_epoch.as_millis() as u64), &options)?;
        let (listener, address) = net::listen(options.listen, options.token.as_ref()).await?;
        let web = match options.web {
            Some(web) => Some(net::listen(web, options.token.as_ref()).await?),
            None => None,
        };
        let rm = Rm(Arc::new_cyclic(|shared| {
            state.shared = shared.clone();
            Mutex::new(state)
        }));
        Ok(Bound { rm, listener, address, web, options })
    }

    /// Where the live page will be, if one was asked for.
    pub fn web_address(&self) -> Option<SocketAddr> {
        self.web.as_ref().map(|&(_, address)| address)
    }

    /// The cluster before any node has registered.
    pub fn report(&self) -> api::ClusterReport {
        self.rm.lock().cluster_report()
    }

    /// Starts the clock, once the nodes of this process have registered.
    pub async fn start<A: Archive>(self, archive: A) -> Result<Cluster<A>, Error> {
        let Bound { rm, listener, address, web, options } = self;
        rm.lock().results.replace_archive(Box::new(archive));
        let daemon = rm.lock().daemon.clone();
        let (small, large) = (limits::MESSAGE_BYTES, limits::DAEMON_MESSAGE_BYTES);
        let routes = Routes::new(ClientServiceServer::new(rm.clone()).max_decoding_message_size(small))
            .add_service(AdminServiceServer::new(rm.clone()).max_decoding_message_size(small))
            .add_service(MasterServiceServer::new(rm.clone()).max_decoding_message_size(small))
            .add_service(TrackerServiceServer::new(rm.clone()).max_decoding_message_size(small))
            .add_service(HostServiceServer::new(rm.clone()).max_decoding_message_size(large));
        tokio::spawn(net::serve(listener, routes, SERVICES, options.token.clone(), daemon.stop.clone()));
        if let Some((listener, _)) = web {
            tokio::spawn(web::serve(listener, rm.clone()));
        }
        let clock_task = daemon.spawn(pacer::run_clock(rm.clone()));
        let _running = daemon.stop.clone().drop_guard();
        let mut cluster = Cluster { rm, address, host: None, clock_task, _running, archive: Default::default() };

        if options.with_nodes {
            let ip = if address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { address.ip() };
            let own = SocketAddr::new(ip, address.port());
            cluster.host = Some(Host::attach(own.into(), (ip, 0).into(), NodeSelection::Free(0), options.token).await?);
        }
        cluster.rm.lock().start(options.speed);
        Ok(cluster)
    }
}

/// A running ResourceManager, and perhaps its nodes. Dropping it ends them at once, as a crash would.
pub struct Cluster<A> {
    rm: Rm,
    address: SocketAddr,
    host: Option<Host>,
    clock_task: tokio::task::JoinHandle<Option<()>>,
    _running: tokio_util::sync::DropGuard,
    archive: std::marker::PhantomData<A>,
}

impl<A: Archive> Cluster<A> {
    /// Where clients call it.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Audits the ResourceManager's ledger, and compares its count of containers with the nodes'. The cluster must be
    /// idle.
    pub fn audit(&self) -> Result<(), String> {
        let state = self.rm.lock();
        state.rm.ledger().audit()?;
        let in_ledger = state.cluster_report().containers as usize;
        match self.host.as_ref().map(Host::containers) {
            Some(running) if running != in_ledger => {
                Err(format!("{running} containers run, and {in_ledger} are in the ledger"))
            }
            _ => Ok(()),
        }
    }

    /// Returns only if the ResourceManager has panicked.
    pub async fn broken(&mut self) {
        (&mut self.clock_task).await.ok();
    }

    /// Returns once the archive has a [failure](Archive::failure).
    pub fn archive_failed(&self) -> impl Future<Output = ()> + use<A> {
        self.rm.clone().archive_failed()
    }

    /// Kills the jobs that are left, waits a moment for their masters' records, and returns the archive.
    pub async fn stop(self) -> A {
        const GRACE: Duration = Duration::from_secs(5);
        self.rm.act(None, State::kill_everything);
        let deadline = Instant::now() + GRACE;
        while self.rm.lock().history.open_jobs() > 0 && Instant::now() < deadline {
            sleep(POLL).await;
        }
        let archive: Box<dyn Any> = self.rm.lock().finish_recording();
        // Those who watch a job get its last event before their connection goes.
        sleep(10 * POLL).await;
        *archive.downcast().expect("the archive is the one that the cluster started with")
    }
}
