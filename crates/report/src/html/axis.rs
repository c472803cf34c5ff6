//! Axes whose ticks fall on round times and sizes.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use yarnsim_model::{Time, in_utc};

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Millis,
    /// Milliseconds from this Unix time, shown as dates.
    Dates(Time),
    /// Logarithmic.
    LogMillis,
    Megabytes,
    /// From 0 to 1, shown as a percentage.
    Share,
    Number,
    /// Ticks at these values only.
    Labels(Vec<(f64, String)>),
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) scale: Scale,
    pub(super) title: String,
    /// The least and greatest values. They grow to include whatever is drawn.
    span: Option<(f64, f64)>,
}

const ROUND_SECONDS: [f64; 14] =
    [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0, 7200.0, 10_800.0, 21_600.0];

impl Axis {
    pub fn new(scale: Scale, title: &str) -> Axis {
        Axis { scale, title: xml_text(title), span: None }
    }

    /// One label for each of the values 0, 1, 2 and so on.
    pub fn categories(labels: impl IntoIterator<Item = impl AsRef<str>>, title: &str) -> Axis {
        let label =
            |(index, label): (usize, _)| (index as f64, text::shortened(&text::plain(AsRef::as_ref(&label)), 26));
        let labels: Vec<_> = labels.into_iter().enumerate().map(label).collect();
        let end = labels.len() as f64 - 0.5;
        Axis::new(Scale::Labels(labels), title).including(-0.5).including(end)
    }

    #[must_use]
    pub fn including(mut self, value: f64) -> Axis {
        self.include(value);
        self
    }

    pub(super) fn include(&mut self, value: f64) {
        let (low, high) = self.span.unwrap_or((value, value));
        self.span = Some((low.min(value), high.max(value)));
    }

    /// The value on a linear scale.
    fn position(&self, value: f64) -> f64 {
        if self.scale == Scale::LogMillis { value.max(1.0).ln() } else { value }
    }

    pub(super) fn label(&self, value: f64) -> String {
        match &self.scale {
            Scale::Millis | Scale::LogMillis => {
                // `2m 00s` becomes `2m`.
                let label = text::duration(value as u64).replace(".0s", "s");
                label.trim_end_matches(" 00s").trim_end_matches(" 00m").to_owned()
            }
            Scale::Dates(start) => {
                let date = in_utc(*start + value as u64);
                let (day, time) = date.split_once(' ').unwrap_or_default();
                if time == "00:00:00" { day } else { time.strip_suffix(":00").unwrap_or(time) }.to_owned()
            }
            Scale::Megabytes => text::bytes((value * 1_048_576.0) as u64).replace(".0 ", " "),
            Scale::Share => text::percent(value).replace(".0%", "%"),
            Scale::Number => text::decimal(value).trim_end_matches('0').trim_end_matches('.').to_owned(),
            Scale::Labels(labels) => labels.iter().filter(|label| label.0 == value).map(|label| &*label.1).collect(),
        }
    }
}

/// Without the characters that XML cannot hold.
fn xml_text(text: &str) -> String {
    text::plain(text).replace(['\u{fffe}', '\u{ffff}'], " ")
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn range(&self) -> Range<f64> {
        let (low, high) = self.span.unwrap_or((0.0, 1.0));
        match self.scale {
            Scale::LogMillis => low.max(1.0) / 1.5..high.max(1.0) * 1.5,
            _ => low..if high > low { high } else { low + 1.0 },
        }
    }

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let [low, high, value] = [self.range().start, self.range().end, *value].map(|value| self.position(value));
        first + (f64::from(last - first) * (value - low) / (high - low)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (range, most) = (self.range(), hint.max_num_points());
        if most == 0 {
            return Vec::new();
        }
        let least_step = (range.end - range.start) / most as f64;
        let origin = if let Scale::Dates(start) = self.scale { start.0 as f64 } else { 0.0 };
        let multiples = |step: f64| {
            let indices = ((origin + range.start) / step).ceil() as u64..=((origin + range.end) / step) as u64;
            indices.map(|index| index as f64 * step - origin).collect()
        };
        let doubling = |first: f64| (0..64).map(move |power| first * 2f64.powi(power));
        let round_times = || ROUND_SECONDS.into_iter().chain(doubling(43_200.0)).map(|seconds| seconds * 1000.0);
        let decimal = || RangedCoordf64::from(range.clone()).key_points(most);
        match &self.scale {
            Scale::LogMillis if range.end > 8.0 * range.start => {
                let times = [1.0, 10.0, 100.0].into_iter().chain(round_times());
                let times: Vec<_> = times.filter(|time| range.contains(time)).collect();
                times.iter().copied().step_by(times.len().div_ceil(most).max(1)).collect()
            }
            Scale::Millis | Scale::LogMillis if least_step > 500.0 => {
                round_times().find(|&step| step >= least_step).map_or_else(decimal, multiples)
            }
            Scale::Dates(_) => round_times().find(|&step| step >= least_step).map_or_else(decimal, multiples),
            Scale::Megabytes => doubling(1.0).find(|&step| step >= least_step).map_or_else(decimal, multiples),
            Scale::Share | Scale::Number => decimal(),
            Scale::Millis | Scale::LogMillis => decimal().into_iter().filter(|value| value.fract() == 0.0).collect(),
            Scale::Labels(labels) => labels.iter().map(|label| label.0).collect(),
        }
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        xml_text(&self.label(*value))
    }
}
