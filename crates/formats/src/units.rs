//! Sizes, durations and distributions as people write them. An error says what was expected.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use yarnsim_model::{Distribution, Millis, Rates, Time};

use crate::error::suggest;
use crate::limits;

const SIZE_PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];

/// Bytes. As in Hadoop, units are powers of 1024 however they are spelt: `64m`, `64 MB`, `64MiB`.
pub fn size(text: &str) -> Result<u64, String> {
    let text = unsigned(text)?.to_ascii_uppercase();
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let prefix = ["BYTES", "IB", "B", "I"].iter().find_map(|ending| unit.strip_suffix(ending)).unwrap_or(unit);
    let expected = "expected a size such as 64MiB or 1.5GiB";
    let scale = 1u64 << (10 * SIZE_PREFIXES.iter().position(|&known| known == prefix).ok_or(expected)?);
    let bytes = match number.trim().parse::<u64>() {
        Ok(whole) => whole.saturating_mul(scale),
        Err(_) => {
            let number = number.trim().parse::<f64>().map_err(|_| expected)?;
            if scale == 1 && number.fract() != 0.0 {
                return Err(format!("bytes come whole; {expected}"));
            }
            (number * scale as f64).round() as u64
        }
    };
    if bytes > limits::JOB_BYTES { Err("that is over the limit of 64PiB".into()) } else { Ok(bytes) }
}

/// Megabytes of memory. A bare number counts megabytes, as in Hadoop's keys.
pub fn memory(text: &str) -> Result<i64, String> {
    let megabytes = match text.trim().parse::<u64>() {
        Ok(megabytes) => megabytes,
        Err(_) => size(text)? >> 20,
    };
    let in_range = i64::try_from(megabytes).ok().filter(|megabytes| (1..=limits::MEMORY_MB).contains(megabytes));
    in_range.ok_or_else(|| "expected memory from 1MiB to 64TiB, such as 8GiB".into())
}

/// Milliseconds, from `250ms`, `1.5s` or `2h 30m`. Only 0 needs no unit.
pub fn duration(text: &str) -> Result<Millis, String> {
    // Lower case keeps `5M` from meaning five months.
    let text = unsigned(text)?.to_lowercase();
    match text.parse::<f64>() {
        Ok(0.0) => return Ok(0),
        Ok(number) if number.is_finite() => return Err(format!("a duration needs a unit, as in {text}s or {text}ms")),
        _ => {}
    }
    // A spreadsheet shows 90 minutes as 1:30:00.
    let text = match text.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => format!("{hours}h {minutes}m {seconds}s"),
        _ => text,
    };
    let span = humantime::parse_duration(&text).map_err(|_| "expected a duration such as 500ms, 10s or 2h 30m")?;
    let millis = Millis::try_from(span.as_millis()).ok().filter(|&millis| millis <= limits::TIME);
    millis.ok_or_else(|| "that is over the limit of 100 years".into())
}

/// The Unix time of a date that starts with its year: `2024-03-01 09:30`, `2024/03/01` or `2024-03-01T09:30:00+01:00`.
/// It is in UTC unless it gives an offset.
pub fn date(text: &str) -> Option<Time> {
    let text = text.trim().trim_end_matches("UTC").trim_end().replace('/', "-").replace(" +", "+").replace(" -", "-");
    // ISO 8601 also allows 20240301, which is a number.
    text.get(4..5).filter(|&separator| separator == "-")?;
    // A zone's name alone would be passed over.
    let civil = Some(&text).filter(|text| !text.contains('['));
    let in_utc = || civil?.parse::<jiff::civil::DateTime>().ok()?.to_zoned(jiff::tz::TimeZone::UTC).ok();
    let moment = text.parse::<jiff::Timestamp>().ok().or_else(|| Some(in_utc()?.timestamp()))?;
    moment.as_millisecond().try_into().ok().map(Time)
}

/// Thousandths of a core.
pub(crate) fn cores(text: &str) -> Result<u32, String> {
    number(0.01..=limits::VCORES as f64)(text).map(|cores| (cores * f64::from(Rates::CORE)).round() as u32)
}

/// KiB a second, from a number of disks or a rate.
pub(crate) fn disks(text: &str) -> Result<u32, String> {
    match text.trim().parse::<f64>() {
        Ok(_) => number(0.01..=10_000.0)(text).map(|disks| (disks * f64::from(Rates::DISK)) as u32),
        Err(_) => rate(text),
    }
}

/// KiB a second, from bytes as in `600MiB/s`, or from bits, in powers of 1000, as in `10Gbit/s` and `10Gbps`.
pub(crate) fn rate(text: &str) -> Result<u32, String> {
    const EXPECTED: &str = "expected a rate such as 10Gbit/s or 600MiB/s, from 1KiB/s to 1TiB/s";
    let lower = text.trim().to_lowercase();
    let amount = ["/s", "/sec", "ps"].iter().find_map(|ending| lower.strip_suffix(ending)).unwrap_or(&lower).trim_end();
    // `Gb` are bits and `GB` bytes. Of `gb` only `gbps` is clear.
    let is_bits = ["Kb", "Mb", "Gb", "Tb"].iter().any(|unit| text.contains(unit)) || text.trim_end().ends_with("bps");
    let bits = ["bits", "bit"]
        .iter()
        .find_map(|unit| amount.strip_suffix(unit))
        .or(amount.strip_suffix('b').filter(|_| is_bits));
    let bytes = match bits {
        Some(bits) => {
            let power = ['k', 'm', 'g', 't'].iter().position(|&prefix| bits.ends_with(prefix)).ok_or(EXPECTED)?;
            bits[..bits.len() - 1].trim().parse::<f64>().map_err(|_| EXPECTED)? * 1000_f64.powi(power as i32 + 1) / 8.0
        }
        None if text.contains('B') || amount.ends_with("ib") => size(amount).map_err(|_| EXPECTED)? as f64,
        None => return Err(EXPECTED.into()),
    };
    Some(bytes / 1024.0)
        .filter(|kib| (1.0..=f64::from(1 << 30)).contains(kib))
        .map(|kib| kib as u32)
        .ok_or(EXPECTED.into())
}

/// A duration, or a distribution of them such as `uniform(5s, 10s)`.
pub fn durations(text: &str) -> Result<Distribution, String> {
    distribution(text, duration)
}

/// One amount, or a distribution whose parameters `amount` reads.
pub fn distribution(text: &str, amount: impl Fn(&str) -> Result<u64, String>) -> Result<Distribution, String> {
    const FORMS: [(&str, &str); 4] =
        [("uniform", "MIN, MAX"), ("exponential", "MEAN"), ("normal", "MEAN, STDDEV"), ("lognormal", "MEAN, STDDEV")];
    let Some((name, rest)) = text.split_once('(') else { return amount(text).map(Distribution::Fixed) };
    let name = name.trim().to_lowercase();
    let Some((_, form)) = FORMS.iter().find(|(known, _)| *known == name) else {
        return Err(format!("unknown distribution; {}", suggest(&name, &FORMS.map(|(known, _)| known))));
    };
    let expected = || format!("expected {name}({form})");
    let parameters = rest.trim_end().strip_suffix(')').ok_or_else(expected)?;
    match (name.as_str(), parameters.split(',').map(amount).collect::<Result<Vec<_>, _>>()?.as_slice()) {
        ("uniform", &[min, max]) if min <= max => Ok(Distribution::Uniform { min, max }),
        ("exponential", &[mean]) => Ok(Distribution::Exponential { mean }),
        ("normal", &[mean, stddev]) => Ok(Distribution::Normal { mean, stddev }),
        ("lognormal", &[mean, stddev]) => Ok(Distribution::LogNormal { mean, stddev }),
        _ => Err(expected()),
    }
}

/// A reader of whole numbers within `range`.
pub fn whole<T: FromStr + PartialOrd + Display>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let number = without_zero_fraction(text.trim()).parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
    }
}

/// Spreadsheets write 4 as `4.0` or `4E+00`. `4.000` stays, since it may mean thousands.
pub(crate) fn without_zero_fraction(text: &str) -> Cow<'_, str> {
    let is_spelt_long = text.ends_with(".0") || text.ends_with(".00") || text.contains(['e', 'E']);
    match text.parse::<f64>() {
        Ok(number) if is_spelt_long && number.fract() == 0.0 && number.abs() < 1e15 => format!("{number}").into(),
        _ => text.into(),
    }
}

/// A reader of numbers within `range`.
pub fn number(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

/// A factor on a workload's number of jobs.
pub(crate) fn load(text: &str) -> Result<f64, String> {
    number(0.001..=1000.0)(text)
}

pub(crate) fn boolean(text: &str) -> Result<bool, String> {
    text.trim().to_lowercase().parse().map_err(|_| "expected true or false".into())
}

pub(crate) fn name(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or_else(|| "expected a name".into())
}

/// A reader of one of the `known` words, in any case and with `_` for `-`. `what` is such a word, for a message.
pub(crate) fn one_of(what: &str, known: &'static [&'static str]) -> impl Fn(&str) -> Result<&'static str, String> {
    move |text| {
        let word = text.trim().to_lowercase().replace('_', "-");
        let unknown = || format!("unknown {what}; {}", crate::error::suggest(&word, known));
        known.iter().copied().find(|&known| known == word).ok_or_else(unknown)
    }
}

fn unsigned(text: &str) -> Result<&str, String> {
    Some(text.trim()).filter(|text| !text.starts_with('-')).ok_or_else(|| "it cannot be negative".into())
}

/// Exactly `bytes`, in the largest unit that divides them.
pub(crate) fn write_size(bytes: u64) -> String {
    match bytes.trailing_zeros() / 10 {
        power if power > 0 && bytes > 0 => format!("{}{}iB", bytes >> (10 * power), SIZE_PREFIXES[power as usize]),
        _ => format!("{bytes}B"),
    }
}

pub(crate) fn write_duration(millis: Millis) -> String {
    if millis.is_multiple_of(1000) { format!("{}s", millis / 1000) } else { format!("{millis}ms") }
}

/// The text that [`durations`] reads back.
pub fn write_durations(times: Distribution) -> String {
    let call = |name: &str, parameters: &[Millis]| {
        format!("{name}({})", parameters.iter().copied().map(write_duration).collect::<Vec<_>>().join(", "))
    };
    match times {
        Distribution::Fixed(millis) => write_duration(millis),
        Distribution::Uniform { min, max } => call("uniform", &[min, max.max(min)]),
        Distribution::Exponential { mean } => call("exponential", &[mean]),
        Distribution::Normal { mean, stddev } => call("normal", &[mean, stddev]),
        Distribution::LogNormal { mean, stddev } => call("lognormal", &[mean, stddev]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_powers_of_1024_in_every_spelling() {
        for text in ["64MiB", "64m", " 64 MB ", "64Mi", "67108864", "0.0625g", "6.7108864E7", "67108864 bytes"] {
            assert_eq!(size(text), Ok(64 << 20), "{text}");
        }
        for text in ["", "MiB", "-1GiB", "64 MX", "1,5GiB", "1.234", "inf", "NaN", "1e99", "99999999999999999999E"] {
            assert!(size(text).is_err(), "{text}");
        }
        assert_eq!((memory("8192"), memory("8GB")), (Ok(8192), Ok(8192)));
        assert!(memory("0").is_err() && memory("1KiB").is_err());
    }

    #[test]
    fn durations_need_a_unit() {
        for text in ["90s", "1.5m", "1m 30s", "90000ms", "90 S", "1M30S", "0:01:30"] {
            assert_eq!(duration(text), Ok(90_000), "{text}");
        }
        assert_eq!(duration("0"), Ok(0));
        assert_eq!(duration("20").unwrap_err(), "a duration needs a unit, as in 20s or 20ms");
        assert_eq!(duration("-1s").unwrap_err(), "it cannot be negative");
        assert!(duration("200years").is_err());
    }

    #[test]
    fn a_rate_says_whether_it_is_bits_or_bytes() {
        for text in ["1Gbit/s", "1 Gbps", "1gbps", "1Gb/s", "1000 Mbit", "1GBIT/S", "0.001 Tbits/sec"] {
            assert_eq!(rate(text), Ok(Rates::GIGABIT), "{text}");
        }
        for text in ["200MiB/s", "200 MB/s", "200mib/s", "200MBps", "2"] {
            assert_eq!(disks(text), Ok(2 * Rates::DISK), "{text}");
        }
        for text in ["", "10", "10G", "10gb/s", "0Gbit", "-1Gbit", "Gbit", "9999TiB/s"] {
            assert!(rate(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_date_is_in_utc_unless_it_gives_an_offset() {
        for text in ["2024-03-01 09:30", "2024/03/01 09:30:00", "2024-03-01T10:30+01:00", " 2024-03-01 09:30:00 UTC"] {
            assert_eq!(date(text), Some(Time(1_709_285_400_000)), "{text}");
        }
        assert_eq!(["20240301", "9h", "01/03/2024", "1969-01-01"].map(date), [None; 4]);
    }

    #[test]
    fn what_is_written_reads_back() {
        for text in ["1500ms", "uniform(1s, 2s)", "exponential(3s)", "normal(4s, 1ms)", "lognormal(5s, 0s)"] {
            assert_eq!(write_durations(durations(text).unwrap()), text);
        }
        for bytes in [0, 1, 1024, 1025, 3 << 30, limits::JOB_BYTES] {
            assert_eq!(size(&write_size(bytes)), Ok(bytes));
        }
    }

    #[test]
    fn a_wrong_distribution_shows_the_right_form() {
        assert_eq!(durations("uniform(2s, 1s)").unwrap_err(), "expected uniform(MIN, MAX)");
        assert_eq!(durations("norml(2s, 1s)").unwrap_err(), "unknown distribution; did you mean \"normal\"?");
    }
}
