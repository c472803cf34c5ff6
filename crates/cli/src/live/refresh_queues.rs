//! `yarnsim refresh-queues`: changes the queues of a live cluster.

use std::path::PathBuf;

use yarnsim_formats::QueueEdit;
use yarnsim_formats::hadoop::Modelled;
use yarnsim_model::Conf;
use yarnsim_report::text;

use super::remote::Remote;
use crate::error::Result;
use crate::options::define;
use crate::output;

/// Change the queues of a live cluster, as `yarn rmadmin -refreshQueues` does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim refresh-queues -D yarn.scheduler.capacity.root.etl.user-limit-factor=3")]
pub struct Args {
    /// A configuration folder, a capacity-scheduler.xml or a Fair allocation file; may be repeated
    #[arg(long, value_name = "PATH", required_unless_present = "defines")]
    conf: Vec<PathBuf>,

    /// A setting of the scheduler, which outranks the files and whatever was set before
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = define)]
    defines: Vec<(String, String)>,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let mut hadoop = Conf::default();
    args.defines.iter().for_each(|(key, value)| hadoop.set(key, value, "-D"));
    let mut edit = QueueEdit::read(&args.conf, &hadoop)?;
    edit.trim(&Modelled::new(&yarnsim_world::modelled_keys()));
    let taken = args.remote.with_client(async |client| Ok(client.refresh_queues(edit).await?))?;
    output::notices(&taken.notices);
    output::print(format_args!("Refreshed the queues at {}\n", text::duration(taken.now_ms)))
}
