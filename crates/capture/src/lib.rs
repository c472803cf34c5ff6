//! Reads a running cluster through its REST APIs into a folder that `yarnsim run` replays.
//!
//! It sends only GET requests, only to the URLs that it is given, and stores only what a simulation uses.

mod access;
mod answers;
mod applications;
mod cluster;
mod details;
mod error;
mod folder;
mod job_history;
mod names;
mod placement;
mod server;
mod settings;
mod spark_history;
mod summary;

use std::path::PathBuf;

pub use access::Access;
use applications::Applications;
use cluster::{Cluster, MAX_COMPLETED};
use details::Details;
pub use error::{Error, Result};
use folder::Folder;
use serde_json::{Value, json};
use server::Server;
pub use summary::Summary;
use yarnsim_formats::hadoop::Modelled;
use yarnsim_model::{Time, in_utc};

const MAPREDUCE: Details = Details {
    application_type: "MAPREDUCE",
    plural: "MapReduce jobs",
    option: "--history",
    info: job_history::INFO,
    place: job_history::file,
};
const SPARK: Details = Details {
    application_type: "SPARK",
    plural: "Spark applications",
    option: "--spark-history",
    info: spark_history::INFO,
    place: spark_history::folder,
};
const NO_LOCALITY: &str = "a history server does not say where maps' input lay, so they are replayed without locality";
const UNFINISHED: &str = "the capture was cut off, so jobs may lack their details; repeat its command to go on";

/// What `yarnsim capture` does.
pub struct Capture {
    pub resource_manager: Access,
    /// MapReduce's history server.
    pub history: Option<Access>,
    pub spark_history: Option<Access>,
    /// The certificate authorities to trust, in PEM form, instead of the system's.
    pub ca_cert: Option<PathBuf>,
    /// The most requests in a second to one server.
    pub rate: u32,
    /// A larger MapReduce job keeps only its totals.
    pub max_tasks: u32,
    pub anonymise: bool,
    /// A new or empty folder, or an earlier capture to add to.
    pub out: PathBuf,
}

/// How many of some things have been fetched.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub things: &'static str,
    pub done: usize,
    pub total: Option<usize>,
}

impl Capture {
    /// Whether a password or a header would cross the network without TLS.
    pub fn exposes_secrets(&self) -> Result<bool> {
        let (resource_manager, histories) = self.servers()?;
        Ok(histories.iter().flatten().chain([&resource_manager]).any(Server::exposes_headers))
    }

    fn servers(&self) -> Result<(Server, [Option<Server>; 2])> {
        let agent = server::agent(self.ca_cert.as_deref())?;
        let server = |access| Server::new(&agent, access, self.rate);
        let [history, spark] =
            [&self.history, &self.spark_history].map(|access| access.as_ref().map(server).transpose());
        Ok((server(&self.resource_manager)?, [history?, spark?]))
    }

    /// Nothing is written until every server has answered. After a later failure, the same call goes on from there.
    pub fn run(&self, progress: &dyn Fn(Progress)) -> Result<Summary> {
        Folder::check(&self.out, self.anonymise)?;
        let (mut resource_manager, mut histories) = self.servers()?;
        let mut cluster = Cluster::fetch(&mut resource_manager)?;
        for (details, server) in [MAPREDUCE, SPARK].iter().zip(&mut histories) {
            server.as_mut().map(|server| server.json(details.info, None)).transpose()?;
        }
        let listed = Applications::fetch(&mut resource_manager, |done| {
            progress(Progress { things: "applications", done, total: None })
        })?;

        let modelled = Modelled::new(&yarnsim_world::modelled_keys());
        let mut folder = Folder::open(&self.out, self.anonymise)?;
        let (applications, added) = store(&mut cluster, listed, &modelled, &mut folder)?;
        let (mut notes, mut failures, mut with_details) = (cluster.notes.clone(), Vec::new(), 0);
        notes.extend(folder.manifest.gaps.iter().map(gap_note));
        for (details, server) in [MAPREDUCE, SPARK].iter().zip(&mut histories) {
            if let Some(server) = server {
                let apps = details.lacking(&applications, &folder);
                let failure = details.fetch(server, &apps, progress, |server, app| match details.application_type {
                    "SPARK" => spark_history::save(server, answers::text(&app["id"]), &mut folder),
                    _ => job_history::save(server, app, self.max_tasks, &modelled, &mut folder),
                })?;
                failures.extend(
                    failure.map(|failure| format!("the first that {} did not give is {failure}", details.option)),
                );
            }
            let (Details { plural, option, place, .. }, lacking) =
                (details, details.lacking(&applications, &folder).len());
            if lacking > 0 {
                let remedy = if server.is_none() {
                    format!("; capture again with {option} for their tasks")
                } else {
                    String::new()
                };
                notes.push(format!("finished {plural} of which the capture has only the totals: {lacking}{remedy}"));
            }
            with_details += applications.iter().filter(|app| folder.has(&place(answers::text(&app["id"])))).count();
        }
        if applications.iter().any(|app| folder.has(&job_history::file(answers::text(&app["id"])))) {
            notes.push(NO_LOCALITY.to_owned());
        }
        folder.manifest.notes.clone_from(&notes);
        folder.write_manifest()?;
        // These name a server, so they are not stored.
        notes.extend(failures);
        Ok(Summary {
            folder: self.out.clone(),
            hadoop_version: cluster.version.clone(),
            nodes: cluster.node_count(),
            applications: applications.len(),
            added,
            with_details,
            names_file: self.anonymise.then(|| folder::names_file(&self.out)),
            notices: notes,
        })
    }
}

/// Stores what the ResourceManager said. Returns all the folder's applications, and how many are new.
fn store(
    cluster: &mut Cluster,
    mut listed: Applications,
    modelled: &Modelled,
    folder: &mut Folder,
) -> Result<(Applications, usize)> {
    let mut all = Applications::default();
    all.add(answers::items(&folder.read::<Value>(folder::APPS)?["apps"]["app"]));
    let (earlier, last_seen) = (all.len(), all.finishes().map(|(_, last)| last));
    // It forgets applications in the order in which they ended.
    if let Some((first, _)) = listed.finishes().filter(|_| listed.finished().count() >= cluster.max_completed())
        && last_seen.is_none_or(|last| last < first)
        && !folder.manifest.gaps.contains(&(last_seen, first))
    {
        folder.manifest.gaps.push((last_seen, first));
    }
    folder.manifest.hadoop_version.clone_from(&cluster.version);
    folder.manifest.notes = vec![UNFINISHED.to_owned()];
    folder.write_manifest()?;

    listed.rename(&mut folder.names);
    all.add_later(listed);
    let files = cluster.conf_files(modelled, &mut folder.names, &mut all)?;
    folder.write_json(folder::APPS, &json!({ "apps": { "app": Vec::from_iter(all.iter()) } }))?;
    cluster.write_nodes(folder)?;
    folder.write_conf(&files)?;
    let added = all.len() - earlier;
    Ok((all, added))
}

fn gap_note(&(from, until): &(Option<Time>, Time)) -> String {
    let (when, remedy) = match from {
        Some(from) => (format!("between {} and {}", in_utc(from), in_utc(until)), "capture more often"),
        None => (format!("before {}", in_utc(until)), "repeat the capture into this folder to gather a longer time"),
    };
    format!(
        "the ResourceManager held all that {MAX_COMPLETED} allows, so applications that ended {when} UTC may be missing; {remedy}"
    )
}
