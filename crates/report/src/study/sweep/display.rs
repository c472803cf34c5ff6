//! A sweep's results, as a table and as plots.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::results::Estimate;
use super::{Results, UNSUCCESSFUL, View};
use crate::html::{self, Axis, Cell, Chart, Colour, Markup, Scale, Size};
use crate::study::measures::Unit;
use crate::study::{ALL_QUEUES, MEASURES, Measure};
use crate::text::{self, Table, counted, or_dash};

fn show_change(unit: Unit, change: Option<Estimate>) -> String {
    let margin = |margin| format!(" ± {}", unit.show_difference(margin));
    change.map(|it| unit.show_change(it.mean) + &it.margin.map(margin).unwrap_or_default()).unwrap_or_default()
}

impl View<'_> {
    fn notes(&self) -> Vec<String> {
        let (results, design) = (self.results, self.results.design);
        let loses_jobs =
            |&variant: &usize| results.mean_of(variant, self.queue, UNSUCCESSFUL).is_some_and(|it| it.mean > 0.0);
        let losing = (0..design.variants()).filter(loses_jobs).count();
        let warning = (losing > 0).then(|| {
            let variants = counted(design.variants(), "variant");
            format!("In {losing} of {variants} some jobs did not succeed.")
        });
        let disqualified = (!results.disqualified.is_empty()).then(|| {
            let variants = counted(results.disqualified.len(), "variant");
            format!(
                "No figures are given for {variants} that lost jobs which another finished; `yarnsim run` says why."
            )
        });
        let refused = results.refused.first().map(|example| {
            let runs = counted(design.runs(), "run");
            format!("In {} of {runs} an action was refused. {}", results.refused.len(), text::refusal(example))
        });
        let scope = if self.queue == ALL_QUEUES { String::new() } else { format!(" in {}", text::plain(self.queue)) };
        let changes = match design.seeds {
            1 => "A change is from the first row; more seeds would give it a confidence interval",
            _ => "A change is from the first row, paired by seed, with its 95% confidence interval",
        };
        warning
            .into_iter()
            .chain(disqualified)
            .chain(refused)
            .chain([format!("Means over {}{scope}. {changes}.", counted(design.seeds, "seed"))])
            .collect()
    }

    fn headings(&self) -> Vec<String> {
        let factors = self.results.design.factors.iter().map(|factor| text::plain(factor.key.trim_start_matches('>')));
        let measures = self.measures.iter().flat_map(|measure| [format!(">{}", measure.label), ">Change".to_owned()]);
        factors.chain([">Unsuccessful".to_owned()]).chain(measures).collect()
    }

    fn cells(&self, variant: usize) -> Vec<Cell> {
        let mean_cell = |measure: &Measure| {
            let mean = self.results.mean_of(variant, self.queue, measure).map(|estimate| estimate.mean);
            Cell::Number(or_dash(mean, |mean| measure.unit.show(mean)), mean)
        };
        let change = |measure: &Measure| {
            let change = self.results.change(variant, self.queue, measure);
            Cell::Number(show_change(measure.unit, change), Some(change.map_or(0.0, |change| change.mean)))
        };
        let settings = self.results.design.settings(variant).into_iter().map(|(_, value)| Cell::text(value));
        let measures = self.measures.iter().flat_map(|measure| [mean_cell(measure), change(measure)]);
        settings.chain([mean_cell(UNSUCCESSFUL)]).chain(measures).collect()
    }
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(self.headings());
        (0..self.results.design.variants()).for_each(|variant| table.row(self.cells(variant).iter().map(Cell::shown)));
        write!(f, "{}\n\n{table}", self.notes().join("\n"))
    }
}

impl Results<'_> {
    pub(super) fn page(&self) -> String {
        const QUEUES: usize = 8;
        let named = |names: &[&str]| names.iter().filter_map(|name| Measure::named(name)).collect::<Vec<_>>();
        let section = |queue: &str| {
            let view = View { results: self, queue, measures: named(&["job_time_mean_ms", "job_time_p95_ms"]) };
            let mut table = html::Table::new(view.headings());
            (0..self.design.variants()).for_each(|variant| table.row(view.cells(variant)));
            let (heading, plotted) = if queue == ALL_QUEUES {
                ("All queues", MEASURES.iter().collect())
            } else {
                (queue, view.measures.clone())
            };
            let plots = html::grid(plotted.into_iter().filter_map(|measure| self.plot(queue, measure)));
            html::section(heading, html::notes(view.notes()) + table.markup() + plots)
        };
        html::page("yarnsim sweep", self.queues().into_iter().take(1 + QUEUES).map(section).collect())
    }

    /// The factor with the most values runs along the bottom, and the others make a line each. A measure that is
    /// zero throughout gets no plot.
    fn plot(&self, queue: &str, measure: &Measure) -> Option<Markup> {
        let (along, factor) = self.design.factors.iter().enumerate().max_by_key(|(_, factor)| factor.values.len())?;
        let mut lines = BTreeMap::<String, Vec<(usize, usize, f64)>>::new();
        for variant in 0..self.design.variants() {
            let mut settings = self.design.settings(variant);
            let (_, value) = settings.remove(along);
            let name = settings.iter().map(|(key, value)| format!("{key} = {value}")).collect::<Vec<_>>().join(", ");
            let index = factor.values.iter().position(|known| known == value)?;
            let estimate = self.mean_of(variant, queue, measure);
            lines.entry(name).or_default().extend(estimate.map(|estimate| (variant, index, estimate.mean)));
        }
        lines.values().flatten().find(|(_, _, mean)| *mean != 0.0)?;

        let scale = match measure.unit {
            Unit::Millis => Scale::Millis,
            Unit::Share => Scale::Share,
            Unit::Count | Unit::Ratio => Scale::Number,
        };
        let (x, y) = (Axis::categories(&factor.values, &factor.key), Axis::new(scale, "").including(0.0));
        let mut chart = Chart::new(measure.label, Size::Half(220), x, y);
        for (number, (name, points)) in lines.iter().enumerate().take(4 * Colour::SERIES.len()) {
            let colour = Colour::of_series(number);
            chart.line(points.iter().map(|&(_, index, mean)| (index as f64, mean)).collect(), colour);
            for &(variant, index, mean) in points {
                let (x, change) = (index as f64, self.change(variant, queue, measure));
                if let Some(margin) = change.and_then(|change| change.margin) {
                    chart.line(vec![(x, (mean - margin).max(0.0)), (x, mean + margin)], colour);
                }
                let tip = format!("{} {}", measure.unit.show(mean), show_change(measure.unit, change));
                chart.dot((x, mean), colour).tip([(x, mean); 2], tip);
            }
            if lines.len() > 1 {
                chart.key(name, colour);
            }
        }
        let remark =
            if self.design.seeds > 1 { "Whiskers: the 95% interval of the change from the baseline" } else { "" };
        Some(chart.remark(remark).markup())
    }
}
