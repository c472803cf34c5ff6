//! Listeners, channels and the shared token.

use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::server::conn::auto;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::interceptor::InterceptedService;
use tonic::service::{Interceptor, InterceptorLayer, Routes};
use tonic::transport::Endpoint;
use tonic::{Request, Status};

use crate::connections::Server;
use crate::{Error, limits};

const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
/// How often an idle connection is pinged, so that a peer that has vanished is let go.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The bytes that a connection may have unread. Half of this is also h2's allowance for small frames that are unread,
/// past which it hangs up; its default does not cover a stream that sends a frame for each job.
const CONNECTION_WINDOW: u32 = 64 << 20;

pub(crate) type Channel = InterceptedService<tonic::transport::Channel, Credentials>;

/// Where a server is: `HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address(tonic::transport::Uri);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Address, String> {
        let bare = text.trim().trim_start_matches("http://").trim_end_matches('/');
        let uri = format!("http://{bare}").parse::<tonic::transport::Uri>().ok();
        let whole = uri.filter(|uri| uri.port().is_some() && uri.path() == "/" && uri.host() != Some(""));
        whole.map(Address).ok_or_else(|| "expected HOST:PORT, as in 127.0.0.1:8032".to_owned())
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Address {
        SocketAddr::new(address.ip(), address.port()).to_string().parse().expect("an IP address and a port")
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.authority().expect("an address has a host").fmt(f)
    }
}

impl Address {
    /// Connects at the first call, and again whenever the connection has broken.
    pub(crate) fn channel(&self, token: Option<&Token>) -> Channel {
        let credentials = Credentials(token.map(|token| token.header.clone()));
        InterceptedService::new(self.endpoint(limits::DEADLINE).connect_lazy(), credentials)
    }

    pub(crate) fn endpoint(&self, deadline: Duration) -> Endpoint {
        let endpoint = Endpoint::from(self.0.clone()).connect_timeout(deadline).timeout(deadline);
        let endpoint = endpoint.initial_connection_window_size(CONNECTION_WINDOW);
        endpoint.http2_keep_alive_interval(KEEP_ALIVE).keep_alive_timeout(deadline)
    }
}

/// The secret that a cluster and everything that talks to it share.
#[derive(Clone)]
pub struct Token {
    header: AsciiMetadataValue,
}

impl Token {
    const SCHEME: &str = "Bearer ";
    const SHORTEST: usize = 16;

    /// In constant time.
    pub(crate) fn is(&self, secret: &[u8]) -> bool {
        self.header.as_bytes()[Token::SCHEME.len()..].ct_eq(secret).into()
    }

    /// Whether an `authorization` header carries this token.
    pub(crate) fn admits(&self, header: &[u8]) -> bool {
        let parts = header.split_at_checked(Token::SCHEME.len());
        parts.is_some_and(|(scheme, secret)| scheme.eq_ignore_ascii_case(Token::SCHEME.as_bytes()) && self.is(secret))
    }
}

impl FromStr for Token {
    type Err = String;

    fn from_str(text: &str) -> Result<Token, String> {
        let secret = text.trim_start_matches('\u{feff}').trim();
        if secret.len() < Token::SHORTEST || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let least = Token::SHORTEST;
            return Err(format!(
                "a token is at least {least} ASCII characters without spaces; try `openssl rand -hex 16`"
            ));
        }
        let mut header: AsciiMetadataValue = format!("{}{secret}", Token::SCHEME).parse().expect("printable ASCII");
        header.set_sensitive(true);
        Ok(Token { header })
    }
}

#[derive(Clone)]
pub(crate) struct Credentials(Option<AsciiMetadataValue>);

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

/// Only loopback may go without a token.
pub(crate) fn check_exposure(address: SocketAddr, token: Option<&Token>) -> Result<(), Error> {
    if address.ip().to_canonical().is_loopback() || token.is_some() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "{address} is not a loopback address, so it needs a shared token: set YARNSIM_TOKEN or give --token-file"
    )))
}

pub(crate) async fn listen(address: SocketAddr, token: Option<&Token>) -> Result<(TcpListener, SocketAddr), Error> {
    check_exposure(address, token)?;
    let failure = |error: std::io::Error| match error.kind() {
        ErrorKind::AddrInUse => Error::PortInUse(address),
        _ => Error::Listen(address, error),
    };
    let listener = TcpListener::bind(address).await.map_err(failure)?;
    let bound = listener.local_addr().map_err(failure)?;
    Ok((listener, bound))
}

/// Serves `routes`, whose services are `names`, with health and reflection, until `stop`.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Routes,
    names: &'static [&'static str],
    token: Option<Token>,
    stop: CancellationToken,
) {
    let (reporter, health) = tonic_health::server::health_reporter();
    for name in names {
        reporter.set_service_status(name, tonic_health::ServingStatus::Serving).await;
    }
    let reflection = || {
        let described = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        names.iter().chain(&["grpc.health.v1.Health"]).fold(described, |builder, name| builder.with_service_name(*name))
    };
    let routes = routes
        .add_service(health)
        .add_service(reflection().build_v1().expect("the descriptors were compiled with the crate"))
        .add_service(reflection().build_v1alpha().expect("the descriptors were compiled with the crate"));
    let guard = move |request: Request<()>| {
        let header = request.metadata().get("authorization").map_or(&[][..], |header| header.as_bytes());
        if token.as_ref().is_none_or(|token| token.admits(header)) {
            return Ok(request);
        }
        Err(Status::unauthenticated("the cluster wants its shared token: set YARNSIM_TOKEN or give --token-file"))
    };
    let mut protocol = auto::Builder::new(TokioExecutor::new()).http2_only();
    protocol
        .http2()
        .timer(TokioTimer::new())
        // A client may watch every job on one connection.
        .max_concurrent_streams(limits::WATCHES as u32)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .keep_alive_interval(KEEP_ALIVE);
    let server = Server {
        protocol,
        routes: routes.into_axum_router().layer(InterceptorLayer::new(guard)),
        max_connections: limits::GRPC_CONNECTIONS,
        refusal: |cause| Status::resource_exhausted(cause).into_http(),
    };
    server.serve(listener, stop).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_a_token() {
        let token: Token = "0123456789abcdef\r\n".parse().unwrap();
        let allowed = |address: &str, token| check_exposure(address.parse().unwrap(), token).is_ok();
        assert!(["127.0.0.1:1", "[::1]:1"].iter().all(|address| allowed(address, None)));
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(!allowed(address, None) && allowed(address, Some(&token)), "{address}");
        }
    }

    #[test]
    fn a_token_admits_only_itself() {
        let token: Token = "0123456789abcdef".parse().unwrap();
        assert!(token.admits(b"Bearer 0123456789abcdef") && token.admits(b"bearer 0123456789abcdef"));
        for header in ["", "Bearer ", "Bearer 0123456789abcde", "Bearer 0123456789abcdef0", "0123456789abcdef"] {
            assert!(!token.admits(header.as_bytes()), "{header}");
        }
        assert!("short".parse::<Token>().is_err());
    }

    #[test]
    fn an_address_needs_a_host_and_a_port() {
        for text in ["localhost:8032", " http://localhost:8032/ "] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), "localhost:8032");
        }
        assert!(["localhost", ":8032", "a b:1", "localhost:1/x"].iter().all(|text| text.parse::<Address>().is_err()));
    }
}
