//! A request's query parameters, and errors as Hadoop's `RemoteExceptionData`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::wire;

/// A query, in which a name may come more than once.
pub struct Filters(pub Vec<(String, String)>);

impl Filters {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    pub fn one(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The comma-separated values of a parameter, in upper case.
    pub fn words(&self, name: &str) -> Vec<String> {
        self.all(name).flat_map(|list| list.split(',')).map(|word| word.trim().to_uppercase()).collect()
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>, RestError> {
        let bad =
            |text| RestError(StatusCode::BAD_REQUEST, format!("{name} is {}, not a whole number", wire::quoted(text)));
        self.one(name).map(|text| text.parse().map_err(|_| bad(text))).transpose()
    }
}

/// An error, in Hadoop's wrapper.
pub struct RestError(pub StatusCode, pub String);

impl From<tonic::Status> for RestError {
    fn from(status: tonic::Status) -> RestError {
        let code = if status.code() == tonic::Code::NotFound { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST };
        RestError(code, status.message().to_owned())
    }
}

impl IntoResponse for RestError {
    fn into_response(self) -> Response {
        let name = if self.0 == StatusCode::NOT_FOUND { "NotFoundException" } else { "BadRequestException" };
        let class = format!("org.apache.hadoop.yarn.webapp.{name}");
        let body = json!({ "RemoteException": { "exception": name, "message": self.1, "javaClassName": class } });
        (self.0, Json(body)).into_response()
    }
}

/// An empty filter lets everything through.
pub fn is_among(words: &[String], value: &str) -> bool {
    words.is_empty() || words.iter().any(|word| word == value)
}
