//! Why a capture stops.

use std::io;
use std::path::Path;

/// No message holds a password, a header's value or the text of a server's answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user can correct it, and the message says how.
    #[error("{0}")]
    Input(String),
    /// A server has no such thing, or will not show it.
    #[error("{0}")]
    Refused(String),
    /// A server, the network or the disk failed.
    #[error("{0}")]
    Failed(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Error {
        move |error| Error::Failed(format!("cannot write {}: {error}", path.display()))
    }
}

impl From<yarnsim_formats::Error> for Error {
    fn from(error: yarnsim_formats::Error) -> Error {
        Error::Input(error.to_string())
    }
}
