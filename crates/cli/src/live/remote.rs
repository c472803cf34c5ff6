//! What the commands of a live cluster share: its address, its token and the runtime.

use std::path::PathBuf;

use yarnsim_live::{Address, Client, Token};

use crate::error::{Error, Result};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8032";

/// Where the cluster is.
#[derive(clap::Args)]
pub struct Remote {
    /// The ResourceManager's address
    #[arg(long, value_name = "ADDR", env = "YARNSIM_RM", default_value = DEFAULT_ADDRESS)]
    pub rm: Address,

    #[command(flatten)]
    pub token_args: TokenArgs,
}

impl Remote {
    /// Connects, and runs `work`.
    pub fn with_client<T>(&self, work: impl AsyncFnOnce(Client) -> Result<T>) -> Result<T> {
        let token = self.token_args.token()?;
        block_on(async { work(Client::connect(self.rm.clone(), token.as_ref()).await?).await })
    }
}

/// The token is never an argument itself, since other users of the machine can read those.
#[derive(clap::Args)]
pub struct TokenArgs {
    /// A file that holds the cluster's shared token [default: the variable YARNSIM_TOKEN, if set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl TokenArgs {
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
