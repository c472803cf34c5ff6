//! Numbers, names and tables as people read them.

use std::borrow::Cow;
use std::fmt::Display;

use serde::Serialize;
use yarnsim_model::Millis;

mod table;

pub use table::Table;

/// As in `250ms`, `9.5s`, `9m 58s` and `26h 03m`.
pub fn duration(millis: Millis) -> String {
    let seconds = millis.saturating_add(500) / 1000;
    let minutes = (seconds + 30) / 60;
    match millis {
        0 => "0s".to_owned(),
        1..1000 => format!("{millis}ms"),
        1000..59_950 => format!("{:.1}s", millis as f64 / 1000.0),
        _ if seconds < 3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", count(minutes / 60), minutes % 60),
    }
}

/// As in `512 B` and `1.5 GiB`.
pub fn bytes(bytes: u64) -> String {
    match (bytes.checked_ilog2().unwrap_or(0) / 10) as usize {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / (1u64 << (10 * power)) as f64, &" KMGTPE"[power..=power]),
    }
}

/// As in `24,442`.
pub fn count(number: impl Display) -> String {
    let mut digits = number.to_string();
    for index in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(index, ',');
    }
    digits
}

/// Two decimals, or as many as show two digits, as in `1,234.50` and `0.0042`.
pub(crate) fn decimal(number: f64) -> String {
    let decimals = if number > 0.0 { (1.0 - number.log10().floor()).clamp(2.0, 6.0) as usize } else { 2 };
    let text = format!("{number:.decimals$}");
    text.split_once('.').map_or_else(|| text.clone(), |(whole, fraction)| format!("{}.{fraction}", count(whole)))
}

/// As in `1 job` and `2,000 jobs`.
pub fn counted(number: impl Display, noun: &str) -> String {
    let number = count(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// A sentence on an action that was refused.
pub fn refusal(action: &yarnsim_model::RefusedAction) -> String {
    format!("At {} the operator {}.", duration(action.at_ms.0), plain(action.refusal.trim_end_matches('.')))
}

/// As in `12.5%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A dash for what is unknown.
pub fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// The line `and 5 more, ...` under a list that was cut to `listed`. It is empty if the list is whole.
pub(crate) fn more_line(all: usize, listed: usize, where_to_find: &str) -> String {
    if all > listed { format!("  and {} more, {where_to_find}\n", count(all - listed)) } else { String::new() }
}

/// A name from a trace, made safe for one line of a terminal.
pub fn plain(name: &str) -> String {
    name.replace(char::is_control, " ")
}

/// A name from a trace, marked with `'` if a spreadsheet would take it for a formula.
pub(crate) fn csv_cell(name: &str) -> Cow<'_, str> {
    let is_formula = name.starts_with(['\t', '\r', '\n']) || name.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{name}").into() } else { name.into() }
}

/// CSV, under a header if the rows are structs. Names must have been through [`csv_cell`].
pub(crate) fn csv(rows: impl IntoIterator<Item = impl Serialize>) -> String {
    finish_csv(csv::Writer::from_writer(Vec::new()), rows)
}

/// The same, under these columns.
pub(crate) fn csv_under(columns: impl Iterator<Item = String>, rows: impl Iterator<Item = impl Serialize>) -> String {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(columns).expect("memory takes any write");
    finish_csv(writer, rows)
}

fn finish_csv(mut writer: csv::Writer<Vec<u8>>, rows: impl IntoIterator<Item = impl Serialize>) -> String {
    rows.into_iter().for_each(|row| writer.serialize(row).expect("the rows are flat and alike"));
    String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("the rows are text")
}

/// At most `width` characters, and `...` for the rest.
pub fn shortened(text: &str, width: usize) -> String {
    text.char_indices().nth(width).map_or_else(|| text.to_owned(), |(cut, _)| format!("{}...", &text[..cut]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_round_into_the_next_unit() {
        let shown = [0, 999, 9_540, 59_949, 59_950, 598_000, 3_599_600, 93_780_000].map(duration);
        assert_eq!(shown, ["0s", "999ms", "9.5s", "59.9s", "1m 00s", "9m 58s", "1h 00m", "26h 03m"]);
        assert_eq!([0, 1023, 1536, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 KiB", "16.0 EiB"]);
        assert_eq!([7, 999, 1000, 8_123_456].map(count), ["7", "999", "1,000", "8,123,456"]);
        assert_eq!([0.0, 0.004_24, 0.5, 1234.5].map(decimal), ["0.00", "0.0042", "0.50", "1,234.50"]);
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(["=1+1", " @x", "-2", "\tx", "a=b"].map(csv_cell), ["'=1+1", "' @x", "'-2", "'\tx", "a=b"]);
        assert_eq!(plain("a\x1b[2J\nb"), "a [2J b");
    }
}
