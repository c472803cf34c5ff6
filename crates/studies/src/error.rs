//! How a study fails.

use std::fmt::Display;

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input. The message has the file, the line, the value and the remedy.
    #[error("{0}")]
    Input(String),
    /// The cluster stalled, for this reason, where the study needs every job to end.
    #[error("the cluster can make no further progress. {0}")]
    Stalled(String),
    /// Anything else, such as a full disk.
    #[error("{0}")]
    Failed(String),
}

/// With this crate's [`enum@Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Says in which of several variants the input was bad.
    pub(crate) fn within(self, variant: impl Display) -> Error {
        if let Error::Input(message) = self { Error::Input(format!("{variant}: {message}")) } else { self }
    }
}

impl From<yarnsim_formats::Error> for Error {
    fn from(error: yarnsim_formats::Error) -> Error {
        Error::Input(error.to_string())
    }
}

impl From<yarnsim_model::ConfError> for Error {
    fn from(error: yarnsim_model::ConfError) -> Error {
        yarnsim_formats::Error::from(error).into()
    }
}

impl From<yarnsim_report::Error> for Error {
    fn from(error: yarnsim_report::Error) -> Error {
        match error {
            yarnsim_report::Error::Input { .. } => Error::Input(error.to_string()),
            yarnsim_report::Error::Write { .. } => Error::Failed(error.to_string()),
        }
    }
}
