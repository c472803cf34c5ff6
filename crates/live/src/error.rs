//! Why a daemon cannot start, or a client's call failed.

use std::net::SocketAddr;

use tonic::{Code, Status};
use yarnsim_model::ConfError;

use crate::Address;

/// Each displays as a sentence for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A Hadoop setting of the scenario is bad.
    #[error(transparent)]
    Setting(#[from] ConfError),
    /// An option or a job that cannot be used, with the remedy.
    #[error("{0}")]
    Input(String),
    /// Something else listens on the address.
    #[error(
        "cannot listen on {0}: the port is in use. Stop what holds it, or choose another with --listen or --web; port 0 takes a free one"
    )]
    PortInUse(SocketAddr),
    /// The address cannot be listened on for another reason.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, std::io::Error),
    /// No cluster is at the address, and this is how that showed.
    #[error("no cluster answers at {0} ({1}). Start one with `yarnsim cluster`, or give its address with --rm")]
    Absent(Address, String),
    /// The cluster's own words.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn of_call(address: &Address, status: &Status) -> Error {
        let message = status.message().to_owned();
        match status.code() {
            Code::InvalidArgument | Code::OutOfRange => Error::Input(message),
            Code::Unimplemented => Error::Absent(address.clone(), "something else listens there".to_owned()),
            _ if is_transient(status) => Error::Absent(address.clone(), root_cause(status)),
            _ => Error::Refused(message),
        }
    }
}

/// Whether the call may never have arrived, so that repeating it could help.
pub(crate) fn is_transient(status: &Status) -> bool {
    let from_transport = std::error::Error::source(status).is_some();
    from_transport || matches!(status.code(), Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled)
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error);
    root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().to_owned())
}
