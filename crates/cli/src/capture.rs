//! `yarnsim capture`: reads a running cluster into a folder that `run` replays.

use std::path::PathBuf;

use yarnsim_capture::{Access, Capture};

use crate::error::{Error, Result};
use crate::output::{self, Format};

const PASSWORD: &str = "YARNSIM_PASSWORD";

/// Read a running cluster's settings, queues, nodes and applications into a folder that `run` replays
///
/// It sends only GET requests, only to the URLs that you give, and stores only what a simulation uses.
/// Repeat the command to go on after a failure, or to add the applications that have run since.
///
/// With Kerberos, run kinit, and let curl fetch each server's cookie:
///   YARNSIM_HEADER=$(curl -s --negotiate -u : -o /dev/null -c - URL/ws/v1/cluster/info |
///     awk '$6 == "hadoop.auth" { sub(/.*hadoop.auth\t/, ""); print "Cookie: hadoop.auth=" $0 }') yarnsim capture ...
#[derive(clap::Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Example:\n  yarnsim capture http://rm:8088 --history http://jhs:19888 --out cluster"
)]
pub struct Args {
    /// The ResourceManager's web address; with high availability, that of each
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,

    /// A new or empty folder, or an earlier capture to add to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// MapReduce's job history server, for those jobs' tasks
    #[arg(long, value_name = "URL")]
    history: Option<String>,

    /// Spark's history server, for those applications' tasks
    #[arg(long, value_name = "URL")]
    spark_history: Option<String>,

    /// Replace the names of users, jobs and hosts, and keep the real ones in DIR.names.json
    #[arg(long, alias = "anonymize")]
    anonymise: bool,

    /// The most requests in a second to one server
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,

    /// Keep only the totals of a larger MapReduce job, since each task takes two requests
    #[arg(long, value_name = "N", default_value_t = 5000)]
    max_tasks: u32,

    #[command(flatten)]
    format: Format,

    /// Trust the certificate authorities in this PEM file, and not the system's
    #[arg(long, value_name = "FILE", help_heading = "Access")]
    ca_cert: Option<PathBuf>,

    /// Log in with this name: by basic authentication if YARNSIM_PASSWORD is set, or else as Hadoop's user.name
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    user: Option<String>,

    /// A header for every server, as 'Name: value'; may be repeated
    #[arg(long, value_name = "HEADER", env = "YARNSIM_HEADER", hide_env_values = true, help_heading = "Access")]
    header: Vec<String>,

    /// A header for --history, in place of --header
    #[arg(
        long,
        value_name = "HEADER",
        env = "YARNSIM_HISTORY_HEADER",
        hide_env_values = true,
        help_heading = "Access"
    )]
    history_header: Vec<String>,

    /// A header for --spark-history, in place of --header
    #[arg(long, value_name = "HEADER", env = "YARNSIM_SPARK_HEADER", hide_env_values = true, help_heading = "Access")]
    spark_header: Vec<String>,
}

pub fn execute(args: Args) -> Result<()> {
    if args.user.as_ref().is_some_and(|user| user.contains(':')) {
        return Err(Error::Input(format!("--user: give only the name, and the password in {PASSWORD}")));
    }
    let access = |urls, own: &[String]| Access {
        urls,
        headers: (if own.is_empty() { &args.header } else { own })
            .iter()
            .filter(|it| !it.is_empty())
            .cloned()
            .collect(),
        user: args.user.clone(),
        password: std::env::var(PASSWORD).ok(),
    };
    let capture = Capture {
        resource_manager: access(args.urls, &[]),
        history: args.history.map(|url| access(vec![url], &args.history_header)),
        spark_history: args.spark_history.map(|url| access(vec![url], &args.spark_header)),
        ca_cert: args.ca_cert,
        rate: args.rate,
        max_tasks: args.max_tasks,
        anonymise: args.anonymise,
        out: args.out,
    };
    if capture.exposes_secrets()? {
        output::notices(["the password or header crosses the network unencrypted; use https if the cluster has it"]);
    }
    let bar = output::progress(0, "applications");
    let summary = capture.run(&move |progress| {
        bar.set_prefix(progress.things);
        bar.set_length(progress.total.unwrap_or(progress.done) as u64);
        bar.set_position(progress.done as u64);
    })?;
    output::notices(summary.notices.iter().filter(|_| !args.format.json));
    args.format.print(&summary)
}
