//! `yarnsim cluster`: runs a live cluster until it is stopped, and writes its run folder.

use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use yarnsim_formats::units;
use yarnsim_live::{Bound, api, limits};
use yarnsim_model::{ClusterStamp, Millis};
use yarnsim_report::folder::{self, Durability};
use yarnsim_report::{Header, RunWriter, text};

use super::archive::RunFolderArchive;
use super::remote::{self, TokenArgs};
use super::signals::stop_signal;
use crate::error::{Error, Result};
use crate::options::{self, Options};
use crate::output::{self, Format};
use crate::runs;

const DEFAULT_WEB: &str = "127.0.0.1:8088";

/// Start a live cluster: a ResourceManager, NodeManagers and a master per job, talking gRPC
///
/// It starts without jobs, unless the scenario has some. Ctrl-C kills those that are left and completes the run folder.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim cluster --nodes 50 --speed 10")]
pub struct Args {
    #[command(flatten)]
    daemon: DaemonArgs,
}

/// The options of a ResourceManager, with or without its nodes.
#[derive(clap::Args)]
pub struct DaemonArgs {
    /// The ResourceManager's address; port 0 takes a free one [default: 127.0.0.1:8032]
    #[arg(long, value_name = "ADDR", value_parser = socket_address)]
    listen: Option<SocketAddr>,

    /// The address of the live page, the metrics and the REST API [default: 127.0.0.1:8088; none if --listen is given]
    #[arg(long, value_name = "ADDR", value_parser = socket_address, num_args = 0..=1, default_missing_value = DEFAULT_WEB)]
    web: Option<SocketAddr>,

    /// Simulated time per unit of wall time; 0 starts paused
    #[arg(long, value_name = "X", default_value = "1", value_parser = remote::speed, allow_negative_numbers = true)]
    speed: f64,

    /// The run folder, which must be new or empty [default: the next number under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write attempts.csv, with a row for every task attempt
    #[arg(long)]
    attempts: bool,

    #[command(flatten)]
    token_args: TokenArgs,

    #[command(flatten)]
    format: Format,

    /// Delay each call between daemons by up to this much simulated time
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = units::duration, help_heading = "Bad network")]
    delay: Millis,

    /// The chance that a call or its answer is lost, up to 0.5
    #[arg(long, value_name = "CHANCE", default_value = "0", value_parser = loss, help_heading = "Bad network")]
    loss: f64,

    /// The chance that a call arrives a second time
    #[arg(long, value_name = "CHANCE", default_value = "0", value_parser = chance, help_heading = "Bad network")]
    duplication: f64,

    #[command(flatten)]
    options: Options,
}

pub fn execute(args: Args) -> Result<()> {
    remote::block_on(serve(args.daemon, true))
}

pub async fn serve(args: DaemonArgs, with_nodes: bool) -> Result<()> {
    folder::check(args.out.as_deref())?;
    let loaded = options::load(args.options.plan(None)?.without_warm_up())?;
    let [listen, web] =
        [remote::DEFAULT_ADDRESS, DEFAULT_WEB].map(|text| text.parse().expect("a default is an address"));
    let options = yarnsim_live::Options {
        listen: args.listen.unwrap_or(listen),
        // A second cluster, on a port of its own, must not trip over the first one's page.
        web: args.web.or(args.listen.is_none().then_some(web)),
        token: args.token_args.token()?,
        speed: args.speed,
        attempts: args.attempts,
        with_nodes,
        network: api::Network { delay_ms: args.delay, loss: args.loss, duplication: args.duplication },
    };
    let (stop, prints_to_terminal) = (stop_signal(), io::stdout().is_terminal());
    let bound = Bound::new(loaded.scenario.clone(), options).await?;
    let api::ClusterReport { stamp, scheduler, .. } = bound.report();
    let header = Header::new(&loaded.scenario, &scheduler, ClusterStamp(stamp), loaded.notices.clone());
    let nodes = text::counted(header.nodes, "node");
    let writer =
        RunWriter::create(args.out.as_deref(), header, &loaded.resolved(), args.attempts, Durability::EachJob)?;
    let folder = writer.folder().to_owned();
    output::notices(&loaded.notices);

    let web = bound.web_address();
    let mut cluster = bound.start(RunFolderArchive::new(writer)).await?;
    let address = cluster.address();
    output::note(format_args!(
        "ResourceManager at {address}: {nodes}, the {scheduler} scheduler, speed {}",
        args.speed
    ));
    web.inspect(|web| output::note(format_args!("Live page at http://{web}/")));
    output::note(format_args!("The run goes to {}", folder.display()));
    let next = if with_nodes { "submit --maps 4" } else { "nodemanager" };
    let rm = args.listen.map(|_| format!(" --rm {address}")).unwrap_or_default();
    output::note(format_args!("Try `yarnsim {next}{rm}`. Ctrl-C stops the cluster."));
    tokio::select! {
        () = stop => {}
        () = cluster.archive_failed() => {}
        () = cluster.broken() => return Err(Error::Failed(format!("the cluster has broken; see {}", folder.display()))),
    }

    let summary = cluster.stop().await.finish()?;
    let printed = args.format.print(&summary);
    runs::announce(&folder);
    // The terminal may be what has hung up.
    if prints_to_terminal { Ok(()) } else { printed }
}

pub fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let first = text.trim().to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    first.ok_or_else(|| format!("expected HOST:PORT, as in {}", remote::DEFAULT_ADDRESS))
}

fn chance(text: &str) -> Result<f64, String> {
    units::number(0.0..=1.0)(text)
}

fn loss(text: &str) -> Result<f64, String> {
    units::number(0.0..=limits::LOSS)(text)
}
