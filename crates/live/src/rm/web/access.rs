//! Keeps out callers without the token, and pages from other origins.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::Token;

const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub async fn guard(State(token): State<Option<Token>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let response = match token {
        _ if is_from_another_origin(headers) => {
            (StatusCode::FORBIDDEN, "Pages from other origins may not use this cluster.\n").into_response()
        }
        // Another site can point its own name at loopback, and so become the same origin.
        None if !names_loopback(text(headers, HOST.as_str())) => {
            (StatusCode::FORBIDDEN, "Without a token, the cluster answers only as localhost.\n").into_response()
        }
        Some(token) if !carries(&token, text(headers, AUTHORIZATION.as_str())) => {
            let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"yarnsim\"")];
            (StatusCode::UNAUTHORIZED, challenge, "Give the cluster's token, as a bearer or as the password.\n")
                .into_response()
        }
        _ => next.run(request).await,
    };
    (SECURITY_HEADERS, response).into_response()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Following a link here is allowed, since the other page sees nothing of that.
fn is_from_another_origin(headers: &HeaderMap) -> bool {
    let own = |origin: &str| origin.split_once("://").is_some_and(|(_, host)| host == text(headers, HOST.as_str()));
    let embedded = text(headers, "sec-fetch-site").ends_with("-site") && text(headers, "sec-fetch-dest") != "document";
    embedded || (headers.contains_key(ORIGIN) && !own(text(headers, ORIGIN.as_str())))
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}

/// A browser can send the token only as a password, with any user name.
fn carries(token: &Token, authorization: &str) -> bool {
    let Some(encoded) = authorization.strip_prefix("Basic ") else { return token.admits(authorization.as_bytes()) };
    let pair = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    pair.splitn(2, |&byte| byte == b':').nth(1).is_some_and(|password| token.is(password))
}
