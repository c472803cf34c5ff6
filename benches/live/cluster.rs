//! A `yarnsim cluster` in a process of its own, and what it has cost so far.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use yarnsim_live::Client;

const YARNSIM: &str = env!("CARGO_BIN_EXE_yarnsim");
/// Linux counts a process's time in hundredths of a second.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Cluster {
    process: Child,
    rm: String,
    web: String,
    _folder: TempDir,
}

impl Cluster {
    /// Returns once the nodes have registered.
    pub fn start(scenario: &str, speed: f64) -> Cluster {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("bench.toml"), scenario).unwrap();
        let mut command = Command::new(YARNSIM);
        command.args([
            "cluster",
            "bench.toml",
            "--listen=127.0.0.1:0",
            "--web=127.0.0.1:0",
            &format!("--speed={speed}"),
        ]);
        command.current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut said = |before: &str, after: &str| {
            let found = log.find_map(|line| Some(line.strip_prefix(before)?.split_once(after)?.0.to_owned()));
            found.expect("the cluster starts")
        };
        let (rm, web) = (said("ResourceManager at ", ": "), said("Live page at http://", "/"));
        std::thread::spawn(|| log.for_each(drop));
        Cluster { process, rm, web, _folder: folder }
    }

    pub async fn client(&self) -> Client {
        Client::connect(self.rm.parse().unwrap(), None).await.unwrap()
    }

    /// Runs one of the binary's client commands, which must succeed.
    pub fn command(&self, line: &str) {
        let output = Command::new(YARNSIM).args(line.split(' ')).env("YARNSIM_RM", &self.rm).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn get(&self, path: &str) -> String {
        let (mut connection, mut answer) = (TcpStream::connect(&self.web).unwrap(), String::new());
        connection.write_all(format!("GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.web).as_bytes()).unwrap();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 200"), "{path}: {answer}");
        answer
    }

    pub fn cpu_seconds(&self) -> f64 {
        let user_and_system =
            self.read("stat").split(' ').skip(13).take(2).map(|it| it.parse::<f64>().unwrap()).sum::<f64>();
        user_and_system / TICKS_PER_SECOND
    }

    pub fn peak_mb(&self) -> u64 {
        let kibibytes = |line: &str| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok();
        self.read("status").lines().find_map(kibibytes).unwrap() * 1024 / 1_000_000
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.process.id())).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).expect("the cluster can be ended");
    }
}
