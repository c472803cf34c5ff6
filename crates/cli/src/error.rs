//! How a command fails, and the exit code that says so.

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
    pub fn report(self) -> ExitCode {
        let (code, message) = match self {
            Error::Failed(message) => (1, message),
            Error::Input(message) => (2, message),
            Error::Stalled(cause) => (3, yarnsim_studies::Error::Stalled(cause).to_string()),
            Error::ClosedPipe => return ExitCode::SUCCESS,
        };
        output::note(format_args!("error: {message}"));
        ExitCode::from(code)
    }
}

impl From<yarnsim_studies::Error> for Error {
    fn from(error: yarnsim_studies::Error) -> Error {
        match error {
            yarnsim_studies::Error::Failed(message) => Error::Failed(message),
            yarnsim_studies::Error::Input(message) => Error::Input(message),
            yarnsim_studies::Error::Stalled(cause) => Error::Stalled(cause),
        }
    }
}

impl From<yarnsim_capture::Error> for Error {
    fn from(error: yarnsim_capture::Error) -> Error {
        match error {
            yarnsim_capture::Error::Input(message) => Error::Input(message),
            error => Error::Failed(error.to_string()),
        }
    }
}

impl From<yarnsim_formats::Error> for Error {
    fn from(error: yarnsim_formats::Error) -> Error {
        yarnsim_studies::Error::from(error).into()
    }
}

impl From<yarnsim_model::ConfError> for Error {
    fn from(error: yarnsim_model::ConfError) -> Error {
        yarnsim_studies::Error::from(error).into()
    }
}

impl From<yarnsim_report::Error> for Error {
    fn from(error: yarnsim_report::Error) -> Error {
        yarnsim_studies::Error::from(error).into()
    }
}
