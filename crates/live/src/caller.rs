//! How daemons call each other: with deadlines, retries and, if asked for, a seeded bad network.

use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use rand::Rng;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};
use yarnsim_model::{KeyedRng, Millis, Time};

use crate::api::container_service_client::ContainerServiceClient;
use crate::clock::{Clock, ClockGuard, WakeOrder};
use crate::error::is_transient;
use crate::net::Channel;
use crate::{Address, Token, api, limits};

const LONGEST_BACK_OFF: Millis = 3200;
/// How often, in wall time, a call that has no answer yet is checked for a peer that has been given up.
const PEER_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How often a NodeManager that seems to be up is tried.
pub const NODE_TRIES: u32 = 40;

/// The pause before a retry, given how many came before it.
pub fn back_off(retries: u32) -> Millis {
    LONGEST_BACK_OFF.min(100 << retries.min(16))
}

/// What the tasks of one daemon share.
pub struct Daemon {
    pub clock: Arc<Clock>,
    /// Ends them all.
    pub stop: CancellationToken,
    pub network: api::Network,
    rng: KeyedRng,
    pub token: Option<Token>,
    channels: DashMap<Address, Channel>,
}

impl Daemon {
    pub fn new(now: Time, network: api::Network, seed: u64, token: Option<Token>) -> Arc<Daemon> {
        let rng = KeyedRng::new(seed).named("network");
        Arc::new(Daemon {
            clock: Clock::new(now),
            stop: CancellationToken::new(),
            network,
            rng,
            token,
            channels: DashMap::new(),
        })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> tokio::task::JoinHandle<Option<()>> {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task))
    }

    pub fn channel(&self, address: &Address) -> Channel {
        self.channels.entry(address.clone()).or_insert_with(|| address.channel(self.token.as_ref())).clone()
    }

    pub fn forget(&self, address: &Address) {
        self.channels.remove(address);
    }

    pub fn containers(&self, address: &Address) -> ContainerServiceClient<Channel> {
        ContainerServiceClient::new(self.channel(address)).max_decoding_message_size(limits::DAEMON_MESSAGE_BYTES)
    }

    /// A caller at `now`, whose random delays and losses are keyed by `name`.
    pub fn caller(self: &Arc<Self>, now: Time, name: &str) -> Caller {
        Caller { now, guard: Some(self.clock.guard(now)), rng: self.rng.named(name).at(now.0), daemon: self.clone() }
    }
}

/// One task's own time. It acts at the instant that its work was due, however late the machine gets to it, and holds
/// the clock there until it releases it.
pub struct Caller {
    daemon: Arc<Daemon>,
    rng: KeyedRng,
    now: Time,
    guard: Option<ClockGuard>,
}

impl Caller {
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn release_clock(&mut self) {
        self.guard = None;
    }

    /// Takes up work that arose at `at`.
    pub fn resume(&mut self, at: Time) {
        self.now = self.now.max(at);
        self.guard = Some(self.daemon.clock.guard(self.now));
    }

    /// Releases the clock until `at`. If the wait is dropped, call [`Caller::resume`].
    pub async fn wait_until(&mut self, at: Time, order: WakeOrder) {
        let at = at.max(self.now);
        let due = self.daemon.clock.until(at, order);
        self.release_clock();
        self.guard = Some(due.await);
        self.now = at;
    }

    /// Calls the ResourceManager until it answers. The call must be safe to repeat; `send` is given each try's time.
    pub async fn call<R, F>(&mut self, send: impl FnMut(Option<u64>) -> F) -> Result<R, Status>
    where
        F: Future<Output = Result<Response<R>, Status>> + Send + 'static,
    {
        self.call_while(u32::MAX, || true, send).await
    }

    /// The same for a peer that may be gone for good: at most `tries` times, and only while `is_peer_up`.
    pub async fn call_while<R, F>(
        &mut self,
        tries: u32,
        is_peer_up: impl Fn() -> bool,
        mut send: impl FnMut(Option<u64>) -> F,
    ) -> Result<R, Status>
    where
        F: Future<Output = Result<Response<R>, Status>> + Send + 'static,
    {
        let mut retries = 0;
        loop {
            // Boxed, or each task would keep room for a call while it sleeps.
            match Box::pin(self.try_once(&is_peer_up, &mut send)).await {
                Err(status) if retries + 1 < tries && is_transient(&status) && is_peer_up() => {
                    tracing::debug!(cause = status.message(), retries, "retrying a call");
                }
                answer => return answer.map(Response::into_inner),
            }
            // The jitter keeps callers that failed together from returning together.
            let pause = self.rng.random_range(back_off(retries) / 2..=back_off(retries));
            self.wait_until(self.now + pause, WakeOrder::Urgent).await;
            retries += 1;
        }
    }

    async fn try_once<R, F>(
        &mut self,
        is_peer_up: &impl Fn() -> bool,
        send: &mut impl FnMut(Option<u64>) -> F,
    ) -> Result<Response<R>, Status>
    where
        F: Future<Output = Result<Response<R>, Status>> + Send + 'static,
    {
        let api::Network { delay_ms, loss, duplication } = self.daemon.network;
        if delay_ms > 0 {
            let delay = self.rng.random_range(0..=delay_ms);
            self.wait_until(self.now + delay, WakeOrder::Urgent).await;
        }
        if self.rng.random::<f64>() < duplication {
            // Late enough, at times, to be overtaken by the next call or two.
            let at = self.now + self.rng.random_range(0..=delay_ms + LONGEST_BACK_OFF);
            let (due, copy) = (self.daemon.clock.until(at, WakeOrder::Urgent), send(Some(at.0)));
            self.daemon.spawn(async move {
                let _guard = due.await;
                copy.await.ok();
            });
        }
        let draw = self.rng.random::<f64>();
        if draw < loss / 2.0 {
            return Err(Status::unavailable("the network lost the call"));
        }
        let peer_gone = async {
            sleep(PEER_CHECK_INTERVAL).await;
            while is_peer_up() {
                sleep(PEER_CHECK_INTERVAL).await;
            }
        };
        let answer = tokio::select! {
            biased;
            answer = send(Some(self.now.0)) => answer,
            () = peer_gone => Err(Status::unavailable("the peer is gone")),
        };
        if draw < loss { Err(Status::unavailable("the network lost the answer")) } else { answer }
    }
}

/// The `send` of [`Caller::call`] for one method of a generated client: it stamps a copy of the request with the time.
macro_rules! stamped {
    ($client:expr, $method:ident, $request:expr) => {
        |sent_ms| {
            let (mut client, mut request) = ($client.clone(), $request.clone());
            request.sent_ms = sent_ms;
            async move { client.$method(request).await }
        }
    };
}
pub(crate) use stamped;
