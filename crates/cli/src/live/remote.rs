//! What the commands of a live cluster share: its address, its token, the runtime and the way that a job is shown.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use yarnsim_live::{Address, Client, Token, api};
use yarnsim_model::{Counters, Millis};
use yarnsim_report::text;

use crate::error::{Error, Result};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8032";

/// Where the cluster is.
#[derive(clap::Args)]
pub struct Remote {
    /// The ResourceManager's address
    #[arg(long, value_name = "ADDR", env = "YARNSIM_RM", default_value = DEFAULT_ADDRESS)]
    pub rm: Address,

    #[command(flatten)]
    pub secret: Secret,
}

impl Remote {
    /// Connects, and runs `work`.
    pub fn with_client<T>(&self, work: impl AsyncFnOnce(Client) -> Result<T>) -> Result<T> {
        let token = self.secret.token()?;
        block_on(async { work(Client::connect(self.rm.clone(), token.as_ref()).await?).await })
    }
}

/// The token is never an argument itself, since other users of the machine can read those.
#[derive(clap::Args)]
pub struct Secret {
    /// A file that holds the cluster's shared token [default: the variable YARNSIM_TOKEN, if set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Secret {
    pub fn token(&self) -> Result<Option<Token>> {
        let (origin, text) = match (&self.token_file, std::env::var("YARNSIM_TOKEN")) {
            (Some(path), _) => (path.display().to_string(), yarnsim_formats::input::read_text(path)?),
            (None, Ok(text)) if !text.is_empty() => ("YARNSIM_TOKEN".to_owned(), text),
            (None, _) => return Ok(None),
        };
        text.parse().map(Some).map_err(|problem| Error::Input(format!("{origin}: {problem}")))
    }
}

/// On one thread, where calls arrive in the order in which they were due.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::Failed(format!("cannot start the runtime: {error}")))?.block_on(work)
}

/// Ctrl-C or SIGTERM, from the moment that this is called.
#[cfg(unix)]
pub fn stop_signal() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let [mut interrupt, mut terminate] = [SignalKind::interrupt(), SignalKind::terminate()]
        .map(|kind| signal(kind).expect("these signals can be caught"));
    async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }
}

#[cfg(not(unix))]
pub async fn stop_signal() {
    tokio::signal::ctrl_c().await.ok();
}

pub fn speed(text: &str) -> Result<f64, String> {
    yarnsim_formats::units::number(0.0..=yarnsim_live::limits::SPEED)(text.trim().trim_end_matches(['x', 'X']))
}

impl From<yarnsim_live::Error> for Error {
    fn from(error: yarnsim_live::Error) -> Error {
        match error {
            yarnsim_live::Error::Setting(setting) => setting.into(),
            yarnsim_live::Error::Input(message) => Error::Input(message),
            _ => Error::Failed(error.to_string()),
        }
    }
}

/// A job, under the names of `jobs.csv`. It displays as `mapred job -status` does.
#[derive(Serialize)]
pub struct JobView {
    pub job_id: String,
    source_id: String,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: &'static str,
    pub diagnostics: String,
    pub uber: bool,
    pub not_uber: Vec<String>,
    pub maps: u32,
    pub reduces: u32,
    pub progress: f32,
    map_progress: f32,
    reduce_progress: f32,
    pub submit_ms: Millis,
    pub finish_ms: Option<Millis>,
    pub containers: u32,
    waiting_for: String,
    pub counters: Counters,
    modelled: bool,
}

impl From<api::JobReport> for JobView {
    fn from(job: api::JobReport) -> JobView {
        let progress = job.progress.unwrap_or_default();
        JobView {
            state: job.state().as_str_name(),
            counters: job.counters(),
            job_id: job.job_id,
            source_id: job.source_id,
            name: job.name,
            user: job.user,
            queue: job.queue,
            diagnostics: job.diagnostics,
            uber: job.uber,
            not_uber: job.not_uber,
            maps: job.maps,
            reduces: job.reduces,
            progress: progress.overall,
            map_progress: progress.map,
            reduce_progress: progress.reduce,
            submit_ms: job.submit_ms,
            finish_ms: job.finish_ms,
            containers: job.running_containers,
            waiting_for: job.waiting_for,
            modelled: job.counters_modelled,
        }
    }
}

impl JobView {
    pub fn time(&self) -> Option<Millis> {
        self.finish_ms.map(|finish| finish.saturating_sub(self.submit_ms))
    }

    /// Hadoop's block, and a line break. Empty if there are no counters.
    pub fn counters_block(&self) -> String {
        let origin = if self.modelled { "These counters are modelled, not recorded.\n" } else { "" };
        if self.counters.is_empty() { String::new() } else { format!("{}\n{origin}", self.counters) }
    }
}

impl Display for JobView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let lines = [
            ("Job: ", given(&self.job_id)),
            ("Job name: ", given(&self.name)),
            ("User: ", given(&self.user)),
            ("Queue: ", given(&self.queue)),
            ("Uber job : ", Some(self.uber.to_string())),
            ("Not uber because: ", given(&self.not_uber.join("; "))),
            ("Number of maps: ", Some(self.maps.to_string())),
            ("Number of reduces: ", Some(self.reduces.to_string())),
            ("map() completion: ", Some(format!("{:?}", self.map_progress))),
            ("reduce() completion: ", Some(format!("{:?}", self.reduce_progress))),
            ("Job state: ", given(self.state)),
            ("Waiting for a container: ", given(&self.waiting_for)),
            ("Job time: ", self.time().map(text::duration)),
            ("reason for failure: ", given(&self.diagnostics)),
        ];
        for (label, value) in lines {
            value.iter().try_for_each(|value| writeln!(f, "{label}{}", text::plain(value)))?;
        }
        f.write_str(&self.counters_block())
    }
}
