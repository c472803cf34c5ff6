//! Has the Java harness play scripts, and remembers its transcripts.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use yarnsim_model::HadoopVersion;
use yarnsim_model::resource_types::TYPES;

use crate::{HARNESSES, Script, Transcript};

/// A JVM that runs the harness.
struct Jvm {
    process: Child,
    output: Receiver<String>,
}

impl Jvm {
    /// Far longer than a script takes. Hadoop's Capacity scheduler can loop for ever within one heartbeat.
    const PATIENCE: Duration = Duration::from_secs(120);

    /// Builds the harness if its sources have changed.
    fn start(release: &str, options: &[String]) -> Result<Jvm> {
        let target = Path::new(HARNESSES).join("scheduler/target").join(release);
        let (built, fingerprint) = (target.join("fingerprint"), fingerprint()?);
        if !fs::read_to_string(&built).is_ok_and(|last| last == fingerprint) {
            let mut maven = Command::new("mvn");
            maven.args(["--quiet", "--batch-mode", "--projects", "scheduler", "compile"]).current_dir(HARNESSES);
            maven.arg(format!("-Dhadoop.version={release}"));
            let build = maven.output().context("cannot run mvn; install Maven and a JDK")?;
            ensure!(build.status.success(), "mvn compile failed:\n{}", String::from_utf8_lossy(&build.stdout));
            fs::write(built, fingerprint)?;
        }
        let class_path =
            format!("{}:{}", target.join("classes").display(), fs::read_to_string(target.join("classpath"))?);
        let mut process = Command::new("java")
            // With a hosts file of its own, the JVM never asks DNS about the made-up nodes.
            .arg(format!("-Djdk.net.hosts.file={HARNESSES}/scheduler/hosts"))
            .args(["-XX:+UseSerialGC", "-XX:-UsePerfData"])
            .args(options)
            .args(["-cp", &class_path, "yarnsim.Main"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run java; install a JDK")?;
        let lines = BufReader::new(process.stdout.take().expect("the output is piped")).lines();
        let (sender, output) = channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Jvm { process, output })
    }

    /// The lines of the script's transcript.
    fn play(&mut self, script: &Script) -> Result<Vec<String>> {
        self.process.stdin.as_mut().expect("the input is piped").write_all(format!("{script}end\n").as_bytes())?;
        let mut transcript = Vec::new();
        loop {
            match self.output.recv_timeout(Self::PATIENCE) {
                Ok(line) if line == "end" => return Ok(transcript),
                Ok(line) => transcript.push(line),
                Err(RecvTimeoutError::Timeout) => {
                    self.process.kill()?;
                    self.process.wait()?;
                    let unplayed = script.lines.len().saturating_sub(transcript.len());
                    transcript.push(format!("crash {unplayed} a step that never ends"));
                    return Ok(transcript);
                }
                Err(RecvTimeoutError::Disconnected) => bail!("the Java harness ended early"),
            }
        }
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // Waiting closes its input, which tells it to exit.
        let _ = self.process.wait();
    }
}

/// Hadoop's answers: from the cache if this harness has played the script before, else from a JVM started on demand.
pub struct Hadoop {
    cache: PathBuf,
    options: Vec<String>,
    fingerprint: String,
    /// By release and by `yarn.resource-types`, since Hadoop keeps those types for the life of its process.
    jvms: HashMap<(&'static str, Option<String>), Jvm>,
}

impl Hadoop {
    /// For many short scripts, which never repay the optimising compiler.
    pub fn new(cache: &Path, options: &[String]) -> Result<Hadoop> {
        Hadoop::with(cache, ["-XX:TieredStopAtLevel=1", "-Xmn128m"], options)
    }

    /// For timing: with its own hash tables, the optimising compiler and a heap that it never has to grow.
    pub fn at_full_speed(cache: &Path, options: &[String]) -> Result<Hadoop> {
        Hadoop::with(cache, ["-Dhash.order=true", "-Xms3g"], options)
    }

    fn with(cache: &Path, tuning: [&str; 2], options: &[String]) -> Result<Hadoop> {
        fs::create_dir_all(cache)?;
        let options = tuning.map(str::to_owned).into_iter().chain(options.to_vec()).collect();
        Ok(Hadoop { cache: cache.to_owned(), options, fingerprint: fingerprint()?, jvms: HashMap::new() })
    }

    /// What Hadoop makes of the script. Unless that is in the cache, this needs Maven and a JDK.
    pub fn record(&mut self, script: Script) -> Result<Transcript> {
        let release = release(script.version());
        let key = Sha256::digest(format!("{release} {} {:?} {script}", self.fingerprint, self.options));
        let path = self.cache.join(format!("{key:x}"));
        if let Ok(transcript) = fs::read_to_string(&path) {
            return Ok(Transcript(Script { lines: transcript.lines().map(str::to_owned).collect(), ..script }));
        }
        let kind = (release, script.overrides.get(TYPES.name).cloned());
        let jvm = match self.jvms.entry(kind.clone()) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(place) => place.insert(Jvm::start(release, &self.options)?),
        };
        let lines = jvm.play(&script)?;
        if jvm.process.try_wait()?.is_some() {
            self.jvms.remove(&kind);
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.cache)?;
        file.write_all(lines.join("\n").as_bytes())?;
        file.persist(path)?;
        Ok(Transcript(Script { lines, ..script }))
    }
}

/// The release that stands for its line.
fn release(version: HadoopVersion) -> &'static str {
    match version {
        HadoopVersion::V3_3 => "3.3.6",
        HadoopVersion::V3_4 => "3.4.3",
        HadoopVersion::V3_5 => "3.5.0",
    }
}

/// Changes with the harness's code.
fn fingerprint() -> Result<String> {
    let sources = fs::read_dir(Path::new(HARNESSES).join("scheduler/src/main/java/yarnsim"))?;
    let mut paths = sources.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut hash = Sha256::new();
    for path in paths {
        hash.update(fs::read(path)?);
    }
    Ok(format!("{:x}", hash.finalize()))
}
