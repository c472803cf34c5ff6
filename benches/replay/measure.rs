//! Runs a program and notes what it cost.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Cost {
    pub wall_s: f64,
    pub cpu_s: f64,
    pub peak_mb: u64,
    output: String,
}

impl Cost {
    pub fn of(command: &mut Command) -> Result<Cost> {
        let started = Instant::now();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = std::io::read_to_string(child.stdout.take().expect("the output is piped"))?;
        let used = child.wait4()?;
        let wall_s = started.elapsed().as_secs_f64();
        if !used.status.success() {
            return Err(format!("{command:?}: {}", used.status).into());
        }
        let cpu_s = (used.rusage.utime + used.rusage.stime).as_secs_f64();
        Ok(Cost { wall_s, cpu_s, peak_mb: used.rusage.maxrss / 1_000_000, output })
    }

    /// Noise only ever adds time, so the faster of two rounds counts.
    pub fn faster(self, other: Cost) -> Cost {
        if self.wall_s <= other.wall_s { self } else { other }
    }

    /// A count from the JSON object that the program printed.
    pub fn count(&self, name: &str) -> Result<f64> {
        let summary: serde_json::Value = serde_json::from_str(&self.output)?;
        Ok(summary[name].as_f64().ok_or_else(|| format!("the output has no count of {name}"))?)
    }
}
