//! `yarnsim speed`: shows or sets a live cluster's clock.

use std::fmt::{self, Display};

use serde::Serialize;
use yarnsim_report::text;

use super::remote::{self, Remote};
use crate::error::Result;
use crate::output::Format;

/// Show or change the speed of a live cluster's clock
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim speed 60")]
pub struct Args {
    /// Simulated time per unit of wall time; 0 pauses the clock
    #[arg(value_parser = remote::speed, allow_negative_numbers = true)]
    speed: Option<f64>,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let clock = args.remote.with_client(async |client| match args.speed {
        Some(speed) => Ok(client.set_speed(speed).await?),
        None => Ok(client.cluster().await?.clock.unwrap_or_default()),
    })?;
    args.format.print(&Clock { now_ms: clock.now_ms, speed: clock.speed, actual_speed: clock.actual_speed })
}

#[derive(Serialize)]
struct Clock {
    now_ms: u64,
    speed: f64,
    actual_speed: f64,
}

impl Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The clock is at {}, with speed {}", text::duration(self.now_ms), self.speed)?;
        if self.actual_speed < self.speed {
            write!(f, ", of which the machine manages {:.2}", self.actual_speed)?;
        }
        writeln!(f)
    }
}
