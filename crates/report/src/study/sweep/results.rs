//! A finished sweep's figures. A variant is compared with the baseline seed by seed, to cancel random variation.

use std::collections::{BTreeMap, BTreeSet};

use distrs::StudentsT;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use yarnsim_model::RefusedAction;

use super::folder::{MeasuresByQueue, ScoresFile};
use super::{Design, UNSUCCESSFUL};
use crate::queues::is_within;
use crate::study::{ALL_QUEUES, MEASURES, Measure};
use crate::{Error, Result, text};

/// The measures of every run of a sweep.
pub struct Results<'a> {
    pub(super) design: &'a Design,
    pub(super) runs: Vec<MeasuresByQueue>,
    /// The variants that lost a job which another variant completed. They did less work, and so have no measures.
    pub(super) disqualified: BTreeSet<usize>,
    /// For each run in which actions were refused, the first of them.
    pub(super) refused: Vec<RefusedAction>,
}

/// A mean over seeds, and half the width of its 95% confidence interval if there were several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Estimate {
    pub mean: f64,
    pub margin: Option<f64>,
}

impl Estimate {
    fn of(samples: &[f64]) -> Option<Estimate> {
        let count = samples.len() as f64;
        let mean = (count > 0.0).then(|| samples.iter().sum::<f64>() / count)?;
        let variance = samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum::<f64>() / (count - 1.0);
        let margin = (count > 1.0).then(|| StudentsT::ppf(0.975, count - 1.0) * (variance / count).sqrt());
        Some(Estimate { mean, margin })
    }

    /// The mean, and the ends of the interval.
    fn cells(estimate: Option<Estimate>) -> [Value; 3] {
        let end = |side: f64| estimate.and_then(|estimate| Some(estimate.mean + side * estimate.margin?));
        [estimate.map(|estimate| estimate.mean), end(-1.0), end(1.0)].map(number)
    }
}

/// Rounded, so that the last bits of a platform's arithmetic do not show.
fn number(amount: Option<f64>) -> Value {
    match amount.map(|amount| (amount * 1e4).round() / 1e4) {
        Some(whole) if whole.fract() == 0.0 => json!(whole as i64),
        amount => json!(amount),
    }
}

impl<'a> Results<'a> {
    /// `files` are the runs in order.
    pub(super) fn gather(design: &'a Design, files: impl Iterator<Item = Result<ScoresFile>>) -> Result<Results<'a>> {
        let (mut runs, mut incomplete_counts, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        // By seed: the jobs that no variant completed.
        let mut never_complete = BTreeMap::<u64, BTreeSet<u32>>::new();
        for (run, file) in files.enumerate() {
            let ScoresFile { incomplete, refused, measured } = file?;
            refusals.extend(refused);
            runs.push(measured);
            incomplete_counts.push(incomplete.len());
            let common = never_complete.entry(design.seed_of(run));
            common.and_modify(|common| common.retain(|job| incomplete.contains(job))).or_insert(incomplete);
        }
        let lost_more = |&run: &usize| incomplete_counts[run] > never_complete[&design.seed_of(run)].len();
        let disqualified: BTreeSet<usize> =
            (0..runs.len()).filter(lost_more).map(|run| design.variant_of(run)).collect();
        for (run, measured) in runs.iter_mut().enumerate() {
            if disqualified.contains(&design.variant_of(run)) {
                measured.values_mut().for_each(|measures| measures.retain(|name, _| name == UNSUCCESSFUL.name));
            }
        }
        Ok(Results { design, runs, disqualified, refused: refusals })
    }
}

impl Results<'_> {
    /// [`ALL_QUEUES`], and then each queue if there are several.
    pub(super) fn queues(&self) -> Vec<&str> {
        let queues: BTreeSet<&str> = self.queues_seen().collect();
        [ALL_QUEUES].into_iter().chain(queues.iter().copied().filter(|_| queues.len() > 1)).collect()
    }

    fn queues_seen(&self) -> impl Iterator<Item = &str> {
        self.runs.iter().flat_map(|run| run.keys()).map(String::as_str).filter(|&queue| queue != ALL_QUEUES)
    }

    fn by_seed(&self, variant: usize, queue: &str, measure: &Measure) -> impl Iterator<Item = Option<f64>> {
        let runs = &self.runs[variant * self.design.seeds..][..self.design.seeds];
        runs.iter().map(move |run| run.get(queue)?.get(measure.name).copied())
    }

    pub(super) fn mean_of(&self, variant: usize, queue: &str, measure: &Measure) -> Option<Estimate> {
        Estimate::of(&self.by_seed(variant, queue, measure).flatten().collect::<Vec<_>>())
    }

    /// From the baseline, which itself has none.
    pub(super) fn change(&self, variant: usize, queue: &str, measure: &Measure) -> Option<Estimate> {
        let pairs = self.by_seed(variant, queue, measure).zip(self.by_seed(0, queue, measure));
        Estimate::of(&pairs.filter_map(|(value, base)| Some(value? - base?)).collect::<Vec<_>>())
            .filter(|_| variant > 0)
    }

    fn row<'a>(&self, variant: usize, rest: impl IntoIterator<Item = (&'a str, Value)>) -> Map<String, Value> {
        let settings = self.design.settings(variant).into_iter().map(|(key, value)| (key.to_owned(), json!(value)));
        settings.chain(rest.into_iter().map(|(column, value)| (column.to_owned(), value))).collect()
    }

    /// A row for each run and queue.
    pub(super) fn runs_csv(&self) -> String {
        let queues = self.queues();
        let row = |number_of_run: usize, queue: &str| {
            let measured = self.runs[number_of_run].get(queue)?;
            let amounts = MEASURES.iter().map(|measure| (measure.name, number(measured.get(measure.name).copied())));
            let labels = [("seed", json!(self.design.seed_of(number_of_run))), ("queue", json!(queue))];
            Some(self.row(self.design.variant_of(number_of_run), labels.into_iter().chain(amounts)))
        };
        csv((0..self.runs.len()).flat_map(|run| queues.iter().filter_map(move |queue| row(run, queue))))
    }

    /// A row for each variant, queue and measure.
    fn estimates(&self) -> Vec<Map<String, Value>> {
        const COLUMNS: [&str; 8] = ["queue", "measure", "mean", "low", "high", "change", "change_low", "change_high"];
        let (mut rows, queues) = (Vec::new(), self.queues());
        for variant in 0..self.design.variants() {
            for (queue, measure) in queues.iter().flat_map(|queue| MEASURES.iter().map(move |measure| (queue, measure)))
            {
                let estimates = [self.mean_of(variant, queue, measure), self.change(variant, queue, measure)];
                let cells = [json!(queue), json!(measure.name)]
                    .into_iter()
                    .chain(estimates.into_iter().flat_map(Estimate::cells));
                rows.push(self.row(variant, COLUMNS.into_iter().zip(cells)));
            }
        }
        rows
    }

    pub(super) fn estimates_csv(&self) -> String {
        csv(self.estimates())
    }

    /// The table of these measures, for one leaf queue or for all.
    pub fn view<'a>(&'a self, queue: Option<&str>, measures: Vec<&'static Measure>) -> Result<View<'a>> {
        let Some(wanted) = queue else { return Ok(View { results: self, queue: ALL_QUEUES, measures }) };
        let seen: BTreeSet<&str> = self.queues_seen().collect();
        match seen.iter().copied().filter(|queue| is_within(queue, wanted)).collect::<Vec<_>>().as_slice() {
            [queue] => Ok(View { results: self, queue, measures }),
            _ => Err(Error::input("--queue", format!("expected one of {}", Vec::from_iter(seen).join(", ")))),
        }
    }
}

/// It displays as a short table, and serialises as the whole of `sweep.csv`.
pub struct View<'a> {
    pub(super) results: &'a Results<'a>,
    pub(super) queue: &'a str,
    pub(super) measures: Vec<&'static Measure>,
}

impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.results.estimates().serialize(serializer)
    }
}

fn csv(rows: impl IntoIterator<Item = Map<String, Value>>) -> String {
    let as_text =
        |text: &str| if text.parse::<f64>().is_ok() { text.to_owned() } else { text::csv_cell(text).into_owned() };
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => as_text(text),
        number => number.to_string(),
    };
    let mut rows = rows.into_iter().peekable();
    let header = rows.peek().map(|row| row.keys().map(|column| as_text(column)).collect::<Vec<_>>());
    text::csv(header.into_iter().chain(rows.map(|row| row.values().map(cell).collect())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::sweep::Factor;

    #[test]
    fn pairing_finds_a_small_change_beneath_a_wide_spread() {
        let measure = &MEASURES[1];
        let run = |amount| MeasuresByQueue::from([(ALL_QUEUES.to_owned(), [(measure.name.to_owned(), amount)].into())]);
        let factors = vec![Factor { key: "k".into(), values: vec!["a".into(), "b".into()] }];
        let design = Design { factors, first_seed: 1, seeds: 3 };
        let runs = [100.0, 200.0, 300.0, 109.0, 210.0, 311.0].map(run).into();
        let results = Results { design: &design, runs, disqualified: BTreeSet::new(), refused: Vec::new() };
        // Student's t at 97.5% with 2 degrees of freedom is 4.3027; the deviations are 101 and 1, over the root of 3.
        let row =
            results.estimates_csv().lines().find(|row| row.starts_with("b,(all),job_time_mean")).map(str::to_owned);
        assert_eq!(row.unwrap(), "b,(all),job_time_mean_ms,210,-40.8979,460.8979,10,7.5159,12.4841");
        assert_eq!(results.change(0, ALL_QUEUES, measure), None);
        assert_eq!(Estimate::of(&[5.0]), Some(Estimate { mean: 5.0, margin: None }));
    }
}
