//! Spreads a sweep over a Slurm job array. Its tasks share the sweep's folder, and each does its share of the runs.

use std::path::Path;
use std::str::FromStr;

use yarnsim_report::new_file;
use yarnsim_report::study::sweep::SweepFolder;

use crate::error::{Error, Result};
use crate::output;

/// Every `of`th run, so that each share gets slow and quick variants alike.
#[derive(Clone, Copy)]
pub struct Share {
    /// From 1.
    place: usize,
    of: usize,
}

impl Share {
    pub fn has(self, run: usize) -> bool {
        run % self.of + 1 == self.place
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Share, Self::Err> {
        let read = |(place, of): (&str, &str)| Some(Share { place: place.parse().ok()?, of: of.parse().ok()? });
        let share = text.split_once('/').and_then(read).filter(|share| (1..=share.of).contains(&share.place));
        share.ok_or("expected a share from 1/N to N/N")
    }
}

/// Prints the commands that run the array and gather its results.
pub fn write_script(sweep: &SweepFolder, tasks: u32) -> Result<()> {
    let tasks = sweep.design.runs().min(tasks as usize);
    let located = std::env::current_exe().and_then(|yarnsim| Ok((yarnsim, sweep.path.canonicalize()?)));
    let (yarnsim, folder) = located.map_err(|error| Error::Failed(format!("cannot find my own paths: {error}")))?;
    let resume = format!("{} sweep --resume {}", quoted(&yarnsim)?, quoted(&folder)?);
    let script = format!(
        r#"#!/bin/sh
#SBATCH --job-name=yarnsim-sweep
#SBATCH --array=1-{tasks}
#SBATCH --ntasks=1
# Give sbatch your partition, time, memory and --cpus-per-task. A second submission does only what is left.
exec {resume} --share "$SLURM_ARRAY_TASK_ID/{tasks}" --threads "${{SLURM_CPUS_PER_TASK:-1}}"
"#
    );
    let path = folder.join("sweep.sbatch");
    // People edit the script.
    if !std::fs::read_to_string(&path).is_ok_and(|existing| existing == script) {
        new_file::write(&path, script)?;
    }
    output::note("Submit the array, and then gather its results:");
    output::print(format_args!("sbatch --wait {}\n{resume}\n", quoted(&path)?))
}

fn quoted(path: &Path) -> Result<String> {
    let word = path.to_str().and_then(|path| shlex::try_quote(path).ok());
    word.map(String::from).ok_or_else(|| Error::Input(format!("{}: a script cannot name this path", path.display())))
}
