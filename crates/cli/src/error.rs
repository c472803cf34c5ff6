//! How a command fails, and the exit code that says so.

use std::fmt::Display;
use std::process::ExitCode;

use crate::output;

#[derive(Debug)]
pub enum Error {
    /// Exit 1: anything that is neither of the next two.
    Failed(String),
    /// Exit 2: bad input. The message has the file, the line, the value and the remedy.
    Input(String),
    /// Exit 3: the cluster can make no further progress, for this reason.
    Stalled(String),
    /// Whoever read the results has stopped, as `head` does. That is no failure.
    ClosedPipe,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Says in which of several trials the input was bad.
    pub fn within(self, trial: impl Display) -> Error {
        if let Error::Input(message) = self { Error::Input(format!("{trial}: {message}")) } else { self }
    }

    pub fn report(self) -> ExitCode {
        let (code, message) = match self {
            Error::Failed(message) => (1, message),
            Error::Input(message) => (2, message),
            Error::Stalled(cause) => (3, format!("the cluster can make no further progress. {cause}")),
            Error::ClosedPipe => return ExitCode::SUCCESS,
        };
        output::note(format_args!("error: {message}"));
        ExitCode::from(code)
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
