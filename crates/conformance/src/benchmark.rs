//! Times Hadoop and yarnsim on the same steps, in CPU time of the one thread that does the work.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rustix::time::{ClockId, clock_gettime};

use crate::{Hadoop, Script, ScriptEnd, Step, Subject, compare};

/// Grants per second in each side's best lap.
pub struct Timings {
    grants: usize,
    hadoop: f64,
    yarnsim: f64,
}

/// The steps up to a `stopwatch`.
#[derive(Default)]
struct Lap {
    steps: Vec<Step>,
    grants: usize,
    hadoop: Duration,
}

/// The steps before the script's first `stopwatch` warm both sides up. Fails unless both decide alike throughout.
pub fn race(hadoop: &mut Hadoop, script: Script) -> Result<Timings> {
    let mut recording = hadoop.record(script)?;
    ensure!(recording.ending() == ScriptEnd::Complete, "Hadoop did not finish: {:?}", recording.ending());

    let mut subject = Subject::new(&recording.0, |same| same)?;
    let (mut laps, mut lap) = (Vec::new(), Lap::default());
    for (step, facts) in recording.steps() {
        if let Some(nanos) = facts.strip_prefix("nanos ") {
            laps.push(Lap { hadoop: Duration::from_nanos(nanos.parse()?), ..std::mem::take(&mut lap) });
        } else {
            lap.steps.push(Step::parse(step, &subject.topology)?);
            lap.grants += facts.matches("grant ").count();
        }
    }
    recording.0.lines.retain(|line| !line.starts_with("stopwatch"));
    compare(&recording).map_err(|difference| anyhow!("the two sides differ at {difference}"))?;

    let mut race = Timings { grants: 0, hadoop: 0.0, yarnsim: 0.0 };
    for (index, lap) in laps.iter_mut().enumerate() {
        let start = cpu_time()?;
        lap.steps.iter_mut().try_for_each(|step| subject.play(step).map(drop))?;
        let yarnsim = cpu_time()? - start;
        if index > 0 {
            race.grants += lap.grants;
            race.hadoop = race.hadoop.max(lap.grants as f64 / lap.hadoop.as_secs_f64());
            race.yarnsim = race.yarnsim.max(lap.grants as f64 / yarnsim.as_secs_f64());
        }
    }
    Ok(race)
}

fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ThreadCPUTime).try_into()?)
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Timings { grants, hadoop, yarnsim } = self;
        let ratio = yarnsim / hadoop;
        write!(f, "{grants} grants timed; Hadoop {hadoop:.0} a second, yarnsim {yarnsim:.0}: {ratio:.1} times as many")
    }
}
