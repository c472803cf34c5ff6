//! How Hadoop's typed getters read a value.

/// A type that a setting can be read as.
pub trait FromSetting: Sized {
    /// Reads a trimmed value. `Ok(None)` means that Hadoop would silently use the default; an error says what was
    /// expected.
    fn from_setting(text: &str) -> Result<Option<Self>, &'static str>;
}

impl FromSetting for String {
    fn from_setting(text: &str) -> Result<Option<String>, &'static str> {
        Ok(Some(text.to_owned()))
    }
}

/// A comma-separated list, with each item trimmed and empty ones dropped.
impl FromSetting for Vec<String> {
    fn from_setting(text: &str) -> Result<Option<Vec<String>>, &'static str> {
        Ok(Some(text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()))
    }
}

impl FromSetting for bool {
    fn from_setting(text: &str) -> Result<Option<bool>, &'static str> {
        Ok(text.to_ascii_lowercase().parse().ok())
    }
}

fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => i64::from_str_radix(hex, 16).ok()?.checked_mul(sign),
        None => text.parse().ok(),
    }
}

macro_rules! integers {
    ($($int:ty => $expected:literal;)*) => {$(
        impl FromSetting for $int {
            fn from_setting(text: &str) -> Result<Option<$int>, &'static str> {
                integer(text).and_then(|number| number.try_into().ok()).map(Some).ok_or($expected)
            }
        }
    )*};
}

integers! {
    i32 => "expected a whole number up to 2147483647, without a unit";
    i64 => "expected a whole number, without a unit";
    u32 => "expected a whole number from 0 to 4294967295, without a unit";
    u64 => "expected a whole number of 0 or more, without a unit";
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl FromSetting for $float {
            fn from_setting(text: &str) -> Result<Option<$float>, &'static str> {
                // Java accepts a type suffix, as in 0.5f.
                let number = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse::<$float>().ok();
                number.filter(|number| number.is_finite()).map(Some).ok_or("expected a number such as 0.5")
            }
        }
    )*};
}

floats!(f32, f64);

/// A number of bytes with an optional suffix from `k` to `e`, each a power of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl FromSetting for ByteSize {
    fn from_setting(text: &str) -> Result<Option<ByteSize>, &'static str> {
        let text = text.to_ascii_lowercase();
        let suffixed = "kmgtpe".chars().zip(1..).find_map(|(suffix, power)| Some((text.strip_suffix(suffix)?, power)));
        let (digits, power) = suffixed.unwrap_or((&text, 0));
        let bytes = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1024u64.pow(power)));
        bytes.map(|bytes| Some(ByteSize(bytes))).ok_or("expected a number of bytes such as 134217728 or 128m")
    }
}
