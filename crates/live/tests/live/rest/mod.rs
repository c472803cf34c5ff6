//! YARN's REST API and `/conf`.

mod apps;
mod conf;
mod recorded;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};

use serde_json::Value;
use yarnsim_live::{Bound, Client, Cluster, Options, limits};
use yarnsim_model::{Millis, Recording, Scenario};

use crate::support::{paused, wait_for};

/// A cluster whose clock stands still between calls.
struct Served {
    _cluster: Cluster<Recording>,
    client: Client,
    web: SocketAddr,
    /// As in an id: `_1700000000000_`.
    stamp: String,
}

impl Served {
    async fn start(scenario: Scenario) -> Served {
        let options = Options { web: Some((Ipv4Addr::LOCALHOST, 0).into()), ..paused() };
        let bound = Bound::new(scenario, options).await.unwrap();
        let web = bound.web_address().unwrap();
        let cluster = bound.start(Recording::default()).await.unwrap();
        let client = Client::connect(cluster.address().into(), None).await.unwrap();
        let stamp = format!("_{}_", client.cluster().await.unwrap().stamp);
        Served { _cluster: cluster, client, web, stamp }
    }

    /// The clock stops some time after this.
    async fn run_past(&self, at: Millis) {
        self.client.set_speed(limits::SPEED).await.unwrap();
        wait_for(&self.client, at + 1, |cluster| cluster.clock.unwrap().now_ms > at).await;
        self.client.set_speed(0.0).await.unwrap();
    }

    /// The status and the body. In the path and in the body, ids have `STAMP` for the cluster's.
    async fn get(&self, path: &str, accept: &str) -> (u16, String) {
        let (web, path) = (self.web, path.replace("_STAMP_", &self.stamp));
        let exchange = format!("GET {path} HTTP/1.0\r\nHost: {web}\r\nAccept: {accept}\r\n\r\n");
        let answer = tokio::task::spawn_blocking(move || {
            let (mut connection, mut answer) = (TcpStream::connect(web).unwrap(), String::new());
            connection.write_all(exchange.as_bytes()).unwrap();
            connection.read_to_string(&mut answer).unwrap();
            answer
        });
        let answer = answer.await.unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.replace(&self.stamp, "_STAMP_"))
    }

    async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path, "application/json").await.1).unwrap()
    }
}
