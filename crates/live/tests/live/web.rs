//! Who may use the HTTP side. What it says is tested in `rest`, and with real clients in `tests/clients`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use yarnsim_live::{Bound, Options, Token};
use yarnsim_model::Recording;

use crate::support::{paused, scenario};

/// The status of each request, given as its path and its headers, in which `OWN` is the server's own address.
async fn statuses<const N: usize>(token: Option<Token>, requests: [(&'static str, &'static str); N]) -> [u16; N] {
    let options = Options { web: Some((Ipv4Addr::LOCALHOST, 0).into()), token, ..paused() };
    let bound = Bound::new(scenario("nodes = [{ count = 1 }]"), options).await.unwrap();
    let web = bound.web_address().unwrap();
    let _cluster = bound.start(Recording::default()).await.unwrap();
    let status = move |(path, headers): (&str, &str)| {
        let (mut connection, mut answer) = (TcpStream::connect(web).unwrap(), String::new());
        let headers = headers.replace("OWN", &web.to_string()).replace('\n', "\r\n");
        connection.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.contains("x-frame-options: DENY") && !answer.contains("access-control"), "{answer}");
        answer[9..12].parse().unwrap()
    };
    tokio::task::spawn_blocking(move || requests.map(status)).await.unwrap()
}

#[tokio::test]
async fn other_origins_and_other_names_are_refused() {
    let allowed = [
        ("/", "Host: OWN"),
        ("/ws/v1/cluster", "Host: localhost:8088"),
        ("/views", "Host: OWN\nOrigin: http://OWN\nSec-Fetch-Site: same-origin"),
        ("/", "Host: OWN\nSec-Fetch-Site: cross-site\nSec-Fetch-Dest: document"),
    ];
    assert_eq!(statuses(None, allowed).await, [200; 4]);
    let refused = [
        ("/metrics", "Host: other.invalid:8088"),
        ("/metrics", "Host: localhost.other.invalid"),
        ("/metrics", "Host: OWN\nOrigin: http://other.invalid"),
        ("/metrics", "Host: OWN\nOrigin: null"),
        ("/metrics", "Host: OWN\nSec-Fetch-Site: same-site\nSec-Fetch-Dest: script"),
    ];
    assert_eq!(statuses(None, refused).await, [403; 5]);
}

#[tokio::test]
async fn the_token_is_wanted_as_a_bearer_or_as_a_password() {
    let requests = [
        ("/metrics", "Host: OWN"),
        ("/metrics", "Host: OWN\nAuthorization: Bearer 0123456789abcdeX"),
        ("/metrics", "Host: OWN\nAuthorization: Basic MDEyMzQ1Njc4OWFiY2RlZjo="),
        ("/metrics", "Host: cluster.invalid\nAuthorization: Bearer 0123456789abcdef"),
        ("/", "Host: OWN\nAuthorization: Basic YW5uOjAxMjM0NTY3ODlhYmNkZWY="),
    ];
    assert_eq!(statuses(Some("0123456789abcdef".parse().unwrap()), requests).await, [401, 401, 401, 200, 200]);
}
