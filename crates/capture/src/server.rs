//! Sends GET requests to one server: at a limited rate, again after a failure, and only to the URLs that were given.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, StatusCode, Uri, header};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use yarnsim_formats::input;

use crate::access::BaseUrl;
use crate::{Access, Error, Result};

const JSON_BYTES: u64 = 128 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(15);
/// A history server parses a job's whole history before it sends the first byte.
const SILENCE: Duration = Duration::from_secs(120);
/// How often each URL is tried. The pause between two rounds doubles.
const ROUNDS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// That a server can ask for with `Retry-After`.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// It trusts the certificates in `ca_file`, or else the system's. It follows no redirect and uses no proxy.
pub(crate) fn agent(ca_file: Option<&Path>) -> Result<Agent> {
    let tls = TlsConfig::builder().root_certs(ca_file.map_or(Ok(RootCerts::PlatformVerifier), authorities)?);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_per_read(Some(SILENCE))
        .user_agent(concat!("yarnsim/", env!("CARGO_PKG_VERSION")))
        .accept("application/json, */*;q=0.1");
    Ok(config.build().new_agent())
}

fn authorities(file: &Path) -> Result<RootCerts> {
    let text = input::read_text(file)?;
    let certificates = Vec::from_iter(parse_pem(text.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    }));
    if certificates.is_empty() {
        let remedy = "`keytool -list -rfc -keystore FILE` prints those of a Java trust store";
        return Err(Error::Input(format!("{}: holds no certificate in PEM form; {remedy}", file.display())));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

pub(crate) struct Server {
    agent: Agent,
    urls: Vec<BaseUrl>,
    /// The place in `urls` of the one that answered last.
    current: usize,
    headers: HeaderMap,
    user_name: Option<String>,
    interval: Duration,
    next_request: Instant,
    /// Until it has, a failure more likely means a wrong URL than a busy server.
    has_answered: bool,
}

/// Of one request.
enum Failure {
    Lasting(Error),
    /// Another URL or a later request may succeed. With the pause that the server asks for.
    Passing(String, Option<Duration>),
}

impl Server {
    /// `rate` is the most requests in a second.
    pub fn new(agent: &Agent, access: &Access, rate: u32) -> Result<Server> {
        if access.urls.is_empty() {
            return Err(Error::Input("a server has no URL".into()));
        }
        Ok(Server {
            agent: agent.clone(),
            urls: access.urls.iter().map(|url| BaseUrl::parse(url)).collect::<Result<_>>()?,
            current: 0,
            headers: access.header_map()?,
            user_name: access.user.clone().filter(|_| access.password.is_none()),
            interval: Duration::from_secs(1) / rate.max(1),
            next_request: Instant::now(),
            has_answered: false,
        })
    }

    pub fn url(&self) -> &BaseUrl {
        &self.urls[self.current]
    }

    pub fn exposes_headers(&self) -> bool {
        !self.headers.is_empty() && self.urls.iter().any(BaseUrl::is_exposed)
    }

    /// The value under `key` in the answer. `None` is the whole answer.
    pub fn json(&mut self, path: &str, key: Option<&str>) -> Result<Value> {
        let body = self.get(path, JSON_BYTES)?;
        let mut answer: Value = serde_json::from_slice(&body).map_err(|_| self.unexpected(path))?;
        let Some(key) = key else { return Ok(answer) };
        answer.get_mut(key).map(Value::take).ok_or_else(|| self.unexpected(path))
    }

    pub fn unexpected(&self, path: &str) -> Error {
        let causes = "is this the right server and port, and not a login page?";
        Error::Refused(format!("{}{path}: the answer is not the JSON that this API gives; {causes}", self.url()))
    }

    /// The body of the answer, of at most `limit` bytes.
    pub fn get(&mut self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let (mut round, mut problems, mut asked_pause) = (1, Vec::new(), None);
        loop {
            match self.request(path, limit) {
                Ok(body) => {
                    self.has_answered = true;
                    return Ok(body);
                }
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(problem, pause)) => {
                    problems.push(format!("{}{path}: {problem}", self.url()));
                    asked_pause = asked_pause.max(pause);
                    self.current = (self.current + 1) % self.urls.len();
                }
            }
            if problems.len() == self.urls.len() {
                if round == if self.has_answered { ROUNDS } else { 2 } {
                    return Err(Error::Failed(problems.join("\n")));
                }
                sleep(asked_pause.take().unwrap_or(FIRST_PAUSE * (1 << (round - 1))).min(LONGEST_PAUSE));
                problems.clear();
                round += 1;
            }
        }
    }

    fn request(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, Failure> {
        sleep(self.next_request.saturating_duration_since(Instant::now()));
        self.next_request = Instant::now() + self.interval;
        let url = format!("{}{path}", self.url());
        let mut request = self.agent.get(&url).query_pairs(self.user_name.iter().map(|name| ("user.name", name)));
        request.headers_mut().into_iter().for_each(|headers| headers.extend(self.headers.clone()));
        let mut response = request.call().map_err(|error| of_transport(&url, error))?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status();
        // A standby ResourceManager of Hadoop 2 redirects with `Refresh: 3; url=...`.
        let refresh = header(header::REFRESH).and_then(|value| Some(value.split_once("url=")?.1));
        if status.is_redirection() || refresh.is_some() {
            return Err(Failure::Passing(redirected(header(header::LOCATION).or(refresh)), None));
        }
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            let pause = header(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
            return Err(Failure::Passing(status.to_string(), pause));
        }
        if !status.is_success() {
            let remedy = match (status, header(header::WWW_AUTHENTICATE)) {
                (StatusCode::UNAUTHORIZED, Some(scheme)) if scheme.starts_with("Negotiate") => {
                    "; it wants Kerberos, so give it a fresh hadoop.auth cookie, as `yarnsim capture --help` shows"
                }
                (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                    "; check --user, YARNSIM_PASSWORD and --header"
                }
                _ => "",
            };
            return Err(Failure::Lasting(Error::Refused(format!("{url}: {status}{remedy}"))));
        }
        response.body_mut().with_config().limit(limit).read_to_vec().map_err(|error| of_transport(&url, error))
    }
}

/// It names only the server, since the rest of a login page's URL can hold a token.
fn redirected(target: Option<&str>) -> String {
    let target = target.and_then(|target| target.parse::<Uri>().ok());
    let server = target.and_then(|uri| {
        let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{}://{}{port}", uri.scheme()?, uri.host()?))
    });
    let server = server.unwrap_or_else(|| "another page".to_owned());
    format!(
        "it redirects to {server}, and only the URLs that you give are called; if that is the active server, add it"
    )
}

fn of_transport(url: &str, error: ureq::Error) -> Failure {
    let of_tls = match &error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()),
        _ => None,
    };
    let remedy = match of_tls {
        Some(rustls::Error::InvalidCertificate(_)) => "use the host name in it, and give its authority with --ca-cert",
        Some(_) => "does this port speak TLS?",
        None => {
            let ureq::Error::BodyExceedsLimit(limit) = error else { return Failure::Passing(error.to_string(), None) };
            return Failure::Lasting(Error::Refused(format!(
                "{url}: the answer is over the limit of {} MiB",
                limit >> 20
            )));
        }
    };
    Failure::Lasting(Error::Input(format!("{url}: {error}; {remedy}")))
}
