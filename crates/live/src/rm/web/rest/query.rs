//! A request's query parameters, and errors as Hadoop's `RemoteExceptionData`.

use std::ops::RangeInclusive;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use yarnsim_yarn::facts;

use super::json;
use crate::wire;

/// A query, in which a name may come more than once.
pub struct Filters(pub Vec<(String, String)>);

impl Filters {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// For the few parameters that count even if they are empty.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    /// The comma-separated values of a parameter.
    pub fn words(&self, name: &str) -> Vec<&str> {
        self.all(name).flat_map(|list| list.split(',')).map(str::trim).filter(|word| !word.is_empty()).collect()
    }

    /// The same, each of which must be one of `known` in either case.
    pub fn choices(&self, name: &str, known: &[&'static str]) -> Result<Vec<&'static str>, RestError> {
        self.words(name).into_iter().map(|word| choose(word, known).map_err(RestError::BadRequest)).collect()
    }

    pub fn number(&self, name: &str, least: i64) -> Result<Option<u64>, RestError> {
        let read = |text: &str| match text.parse::<i64>() {
            Ok(number) if number >= least => Ok(number as u64),
            _ => {
                Err(RestError::BadRequest(format!("{name} is {}, not a whole number from {least}", wire::quoted(text))))
            }
        };
        self.one(name).map(read).transpose()
    }

    /// From `{name}Begin` to `{name}End`.
    pub fn window(&self, name: &str) -> Result<RangeInclusive<u64>, RestError> {
        let (begin, end) = (self.number(&format!("{name}Begin"), 0)?, self.number(&format!("{name}End"), 0)?);
        let window = Some(begin.unwrap_or(0)..=end.unwrap_or(u64::MAX)).filter(|window| !window.is_empty());
        window.ok_or_else(|| RestError::BadRequest(format!("{name}Begin is after {name}End")))
    }
}

/// The one of `known` that `word` spells in either case, or else a sentence that lists them.
pub fn choose(word: &str, known: &[&'static str]) -> Result<&'static str, String> {
    let found = known.iter().copied().find(|known| known.eq_ignore_ascii_case(word));
    found.ok_or_else(|| format!("{} is not one of {}", wire::quoted(word), known.join(", ")))
}

/// An empty filter lets everything through.
pub fn is_among(words: &[&str], value: &str) -> bool {
    words.is_empty() || words.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// The exception that Hadoop would throw, with a message of yarnsim's own.
#[derive(Clone)]
pub enum RestError {
    BadRequest(String),
    IllegalArgument(String),
    NotFound(String),
}

impl From<tonic::Status> for RestError {
    fn from(status: tonic::Status) -> RestError {
        let error = if status.code() == tonic::Code::NotFound { RestError::NotFound } else { RestError::BadRequest };
        error(status.message().to_owned())
    }
}

impl IntoResponse for RestError {
    fn into_response(self) -> Response {
        const YARN: &str = "org.apache.hadoop.yarn.webapp";
        let (status, package, name, message) = match self {
            RestError::BadRequest(text) => (StatusCode::BAD_REQUEST, YARN, "BadRequestException", text),
            RestError::IllegalArgument(text) => {
                (StatusCode::BAD_REQUEST, "java.lang", "IllegalArgumentException", text)
            }
            RestError::NotFound(text) => (StatusCode::NOT_FOUND, YARN, "NotFoundException", text),
        };
        let exception = facts! { "exception": name, "message": message, "javaClassName": format!("{package}.{name}") };
        (status, json::answer(facts! { "RemoteException": exception })).into_response()
    }
}
