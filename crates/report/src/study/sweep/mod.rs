//! A sweep: every combination of some settings, each run over the same seeds.

mod display;
mod folder;
mod results;

pub use folder::SweepFolder;
pub use results::{Results, View};
use serde::{Deserialize, Serialize};

use crate::study::{MEASURES, Measure};
use crate::text;

/// Comes first in every table, and is the one measure that every variant has.
static UNSUCCESSFUL: &Measure = &MEASURES[0];

/// Which runs a sweep has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The last changes fastest. Their first values together are the baseline.
    pub factors: Vec<Factor>,
    pub first_seed: u64,
    pub seeds: usize,
}

/// A setting, and the values that it takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub key: String,
    pub values: Vec<String>,
}

impl Design {
    const MOST_RUNS: usize = 1_000_000;

    /// Refuses a design with no runs, or too many.
    pub fn check(&self) -> Result<(), String> {
        let (runs, limit) = (self.runs(), text::count(Design::MOST_RUNS));
        let problem = || format!("a sweep has 1 to {limit} runs, and this has {}", text::count(runs));
        if (1..=Design::MOST_RUNS).contains(&runs) { Ok(()) } else { Err(problem()) }
    }

    /// How many combinations of values there are.
    pub fn variants(&self) -> usize {
        self.factors.iter().map(|factor| factor.values.len()).fold(1, usize::saturating_mul)
    }

    /// Runs are numbered from 0, through the seeds of one variant after another.
    pub fn runs(&self) -> usize {
        self.variants().saturating_mul(self.seeds)
    }

    /// Variant 0 is the baseline.
    pub fn variant_of(&self, run: usize) -> usize {
        run / self.seeds
    }

    /// Every variant has the same seeds.
    pub fn seed_of(&self, run: usize) -> u64 {
        self.first_seed.wrapping_add((run % self.seeds) as u64)
    }

    /// Each factor's key with its value in a variant.
    pub fn settings(&self, variant: usize) -> Vec<(&str, &str)> {
        let mut period = self.variants();
        let setting = self.factors.iter().map(|factor| {
            period /= factor.values.len();
            (factor.key.as_str(), factor.values[variant / period % factor.values.len()].as_str())
        });
        setting.collect()
    }
}
