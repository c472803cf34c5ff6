//! A sweep's folder. Each run's scores are a file of their own, so any number of processes can fill it, in any order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use yarnsim_model::{RELEASE, RefusedAction};

use super::{Design, Results};
use crate::folder::{self, REPORT, SCENARIO, json, replace};
use crate::study::{ALL_QUEUES, MEASURES, Run, Scores};
use crate::{Error, Result};

const DESIGN: &str = "sweep.json";
const SCORES: &str = "scores";

/// One run's measures, by queue and then by name.
pub(super) type MeasuresByQueue = BTreeMap<String, BTreeMap<String, f64>>;

/// A file in `scores/`.
#[derive(Serialize, Deserialize)]
pub(super) struct ScoresFile {
    /// The numbers in the scenario, from 1, of the jobs that are not complete. No queue has this name.
    #[serde(rename = "(incomplete jobs)", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub incomplete: BTreeSet<u32>,
    /// The first action that was refused.
    #[serde(rename = "(refused action)", default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<RefusedAction>,
    #[serde(flatten)]
    pub measured: MeasuresByQueue,
}

/// `sweep.json`.
#[derive(PartialEq, Serialize, Deserialize)]
struct DesignFile {
    /// Runs of different releases are never mixed.
    yarnsim: String,
    #[serde(flatten)]
    design: Design,
}

/// A sweep on disk, finished or not.
pub struct SweepFolder {
    pub path: PathBuf,
    pub design: Design,
    /// Of the yarnsim that began it.
    pub release: String,
}

impl SweepFolder {
    /// Refuses a place in which a sweep could be neither begun nor resumed. It makes nothing.
    pub fn check(out: Option<&Path>) -> Result<()> {
        if out.is_some_and(|out| out.join(DESIGN).exists()) { Ok(()) } else { folder::check(out) }
    }

    /// Makes a folder as a run does, unless `out` holds this very sweep already.
    pub fn create_or_resume(out: Option<&Path>, design: Design, scenario: &str) -> Result<SweepFolder> {
        if let Some(out) = out.filter(|out| out.join(DESIGN).exists()) {
            let sweep = SweepFolder::open(out)?;
            if sweep.release != RELEASE {
                let problem =
                    format!("it holds a sweep of yarnsim {}; show that with --resume, or change --out", sweep.release);
                return Err(Error::input(out.display(), problem));
            }
            let is_same =
                sweep.design == design && fs::read_to_string(sweep.scenario()).is_ok_and(|stored| stored == scenario);
            let problem = "this folder holds another sweep, or its inputs have changed; change --out";
            return if is_same { Ok(sweep) } else { Err(Error::input(out.display(), problem)) };
        }
        let path = folder::create(out)?;
        fs::create_dir(path.join(SCORES)).map_err(Error::writing(&path))?;
        replace(&path.join(SCENARIO), scenario)?;
        replace(&path.join(DESIGN), json(&DesignFile { yarnsim: RELEASE.into(), design: design.clone() }))?;
        Ok(SweepFolder { path, design, release: RELEASE.into() })
    }

    /// Refuses a sweep that another release began and did not finish.
    pub fn open(path: &Path) -> Result<SweepFolder> {
        let DesignFile { yarnsim, design } = read(&path.join(DESIGN), "name the folder of a sweep")?;
        design.check().map_err(|problem| Error::input(path.join(DESIGN).display(), problem))?;
        let sweep = SweepFolder { path: path.to_owned(), design, release: yarnsim };
        if sweep.release != RELEASE && !(0..sweep.design.runs()).all(|run| sweep.is_done(run)) {
            let problem = format!(
                "yarnsim {} began this sweep, and the figures of {RELEASE} may differ; finish it with that release, \
                 or sweep {} into a new folder",
                sweep.release,
                sweep.scenario().display()
            );
            return Err(Error::input(path.display(), problem));
        }
        Ok(sweep)
    }

    /// The scenario that the factors change.
    pub fn scenario(&self) -> PathBuf {
        self.path.join(SCENARIO)
    }

    fn scores(&self, run: usize) -> PathBuf {
        self.path.join(SCORES).join(format!("{run}.json"))
    }

    /// Refuses a folder that would not take the runs' scores, or what is gathered from them.
    pub fn check_writable(&self) -> Result<()> {
        [self.path.join(SCORES), self.path.clone()].iter().try_for_each(|path| folder::check_writable(path))
    }

    /// Whether any process has saved this run.
    pub fn is_done(&self, run: usize) -> bool {
        self.scores(run).exists()
    }

    /// Keeps the measures of the run with this number.
    pub fn save(&self, number: usize, run: &Run) -> Result<()> {
        let available_mb_ms = run.available_mb_ms();
        let mut queues = run.jobs_by_queue();
        queues.insert(ALL_QUEUES, run.jobs.iter().collect());
        let measured = queues.into_iter().map(|(queue, jobs)| {
            let scores = Scores::of(jobs, available_mb_ms);
            let scores = if queue == ALL_QUEUES { scores.with_bill(run) } else { scores };
            let known = MEASURES.iter().filter_map(|measure| Some((measure.name.to_owned(), (measure.read)(&scores)?)));
            (queue.to_owned(), known.collect())
        });
        let incomplete = run.jobs.iter().filter(|job| !job.is_complete()).map(|job| job.key.0 + 1).collect();
        let refused = run.header.refused_actions.first().cloned();
        replace(&self.scores(number), json(&ScoresFile { incomplete, refused, measured: measured.collect() }))
    }

    /// Gathers the runs, which must all be done, and writes the tables and the plots.
    pub fn merge(&self) -> Result<Results<'_>> {
        let runs = (0..self.design.runs()).map(|run| read(&self.scores(run), "delete it, and resume the sweep"));
        let results = Results::gather(&self.design, runs)?;
        replace(&self.path.join("runs.csv"), results.runs_csv())?;
        replace(&self.path.join("sweep.csv"), results.estimates_csv())?;
        replace(&self.path.join(REPORT), results.page())?;
        Ok(results)
    }
}

fn read<T: DeserializeOwned>(path: &Path, remedy: &str) -> Result<T> {
    let read = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    read.map_err(|error| Error::input(path.display(), format!("{error}; {remedy}")))
}
