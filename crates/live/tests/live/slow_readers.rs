//! Clients that ask for long answers and do not read them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};

use tonic::Code;
use tonic::transport::Endpoint;
use yarnsim_live::api::client_service_client::ClientServiceClient;
use yarnsim_live::{Bound, Client, Cluster, Options, api, limits};
use yarnsim_model::Recording;

use crate::support::{paused, scenario};

const JOBS: usize = 3000;
const APPS: &str = "apps?deSelects=resourceRequests,resourceInfo";

/// A list of its jobs is larger than any socket's buffers. The address is that of its web side.
async fn crowded_cluster() -> (Cluster<Recording>, SocketAddr) {
    let text = format!("nodes = [{{ count = 1 }}]\njobs = [{{ count = {JOBS}, name = {:?} }}]", "n".repeat(4000));
    let options = Options { web: Some((Ipv4Addr::LOCALHOST, 0).into()), ..paused() };
    let bound = Bound::new(scenario(&text), options).await.unwrap();
    let web = bound.web_address().unwrap();
    (bound.start(Recording::default()).await.unwrap(), web)
}

/// The status, and the connection with the rest of the answer unread.
fn get(web: SocketAddr, path: &str) -> (u16, BufReader<TcpStream>) {
    let (mut connection, mut status) = (BufReader::new(TcpStream::connect(web).unwrap()), String::new());
    write!(connection.get_mut(), "GET /ws/v1/cluster/{path} HTTP/1.0\r\nHost: {web}\r\n\r\n").unwrap();
    connection.read_line(&mut status).unwrap();
    (status[9..12].parse().unwrap(), connection)
}

fn body(mut connection: BufReader<TcpStream>) -> String {
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[tokio::test]
async fn unread_http_answers_stay_within_their_limit_and_small_ones_go_on() {
    let (_cluster, web) = crowded_cluster().await;
    let clients = move || {
        let whole = body(get(web, APPS).1);
        assert_eq!(whole.matches("\"id\":").count(), JOBS);
        let (statuses, mut unread): (Vec<_>, Vec<_>) =
            (0..limits::UNREAD_ANSWER_BYTES / whole.len()).map(|_| get(web, APPS)).unzip();
        assert_eq!(statuses, [200; 4]);

        let (status, refusal) = get(web, APPS);
        assert!(status == 503 && body(refusal).contains("limit of 64 MiB"));
        assert_eq!(["metrics", "apps?limit=10"].map(|path| get(web, path).0), [200; 2]);

        assert!(body(unread.pop().unwrap()) == whole);
        assert_eq!(get(web, APPS).0, 200);
    };
    tokio::task::spawn_blocking(clients).await.unwrap();
}

#[tokio::test]
async fn unread_listings_are_limited_in_number() {
    let (cluster, _) = crowded_cluster().await;
    let endpoint =
        Endpoint::try_from(format!("http://{}", cluster.address())).unwrap().initial_stream_window_size(8192);
    let mut slow = ClientServiceClient::new(endpoint.connect().await.unwrap());
    let (request, mut unread) = (api::ListJobsRequest { include_ended: true }, Vec::new());
    for _ in 0..limits::LISTINGS {
        unread.push(slow.list_jobs(request).await.unwrap().into_inner());
    }
    assert_eq!(slow.list_jobs(request).await.unwrap_err().code(), Code::ResourceExhausted);

    let mut listed = 0;
    while unread[0].message().await.unwrap().is_some() {
        listed += 1;
    }
    let client = Client::connect(cluster.address().into(), None).await.unwrap();
    assert_eq!((listed, client.jobs(false).await.unwrap().len()), (JOBS, JOBS));
}
