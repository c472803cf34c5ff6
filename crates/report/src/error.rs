//! What can go wrong with results.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Bad input, or a disk that fails.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user named cannot be used.
    #[error("{origin}: {problem}")]
    Input { origin: String, problem: String },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

/// With this crate's [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn input(origin: impl Display, problem: impl Display) -> Error {
        Error::Input { origin: origin.to_string(), problem: problem.to_string() }
    }

    /// For `map_err`.
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Write { path: path.to_owned(), source }
    }
}
