//! JSON as Hadoop's tools write it: objects one after another or in an array, with numbers that may be quoted.
//!
//! The long lists of a trace are handed over an item at a time, so memory does not follow the file's size.

use std::fmt;
use std::io::{BufReader, Read};
use std::path::Path;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use yarnsim_model::Time;

use crate::error::{bad_value, suggest, without_place};
use crate::{Error, Result, limits};

/// Calls `visit` with each top-level object. The objects under the keys in `lists` are taken out of it, and come
/// before it with their key.
pub(crate) fn for_each(
    text: impl Read,
    path: &Path,
    lists: &[&'static str],
    mut visit: impl FnMut(Option<&str>, Object) -> Result<(), String>,
) -> Result<()> {
    // It reads byte by byte, which is quick only straight from a `BufReader`.
    let mut reader = serde_json::Deserializer::from_reader(BufReader::new(text));
    // `end` consumes nothing but space, and fails if more follows.
    while let Err(more) = reader.end() {
        let read = if more.is_io() {
            Err(more)
        } else {
            Objects { list: None, lists, visit: &mut visit }.deserialize(&mut reader)
        };
        read.map_err(|error| {
            let problem = without_place(&error);
            let cause = match error.classify() {
                serde_json::error::Category::Io => {
                    return Error::in_file(path, format_args!("cannot be read: {problem}"));
                }
                serde_json::error::Category::Syntax => format!("not valid JSON at column {}: ", error.column()),
                serde_json::error::Category::Eof => "the file breaks off: ".to_owned(),
                serde_json::error::Category::Data => String::new(),
            };
            Error::at_line(path, error.line(), format!("{cause}{problem}"))
        })?;
    }
    Ok(())
}

type Visit<'a> = &'a mut dyn FnMut(Option<&str>, Object) -> Result<(), String>;

/// Reads an object, an array of them, or null.
struct Objects<'a> {
    list: Option<&'static str>,
    lists: &'a [&'static str],
    visit: Visit<'a>,
}

impl<'de> DeserializeSeed<'de> for Objects<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Objects<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Objects { list: self.list, lists: self.lists, visit: self.visit })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match self.lists.iter().find(|list| list.eq_ignore_ascii_case(&key)) {
                Some(&list) => {
                    entries.next_value_seed(Objects { list: Some(list), lists: self.lists, visit: self.visit })?
                }
                None => _ = fields.insert(key, entries.next_value()?),
            }
        }
        (self.visit)(self.list, Object(&fields)).map_err(de::Error::custom)
    }
}

/// Keys match in any letter case, and null counts as missing.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(pub &'a Map<String, Value>);

impl<'a> Object<'a> {
    pub fn value(self, key: &str) -> Option<&'a Value> {
        let any_case = || self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value);
        self.0.get(key).or_else(any_case).filter(|value| !value.is_null())
    }

    /// A string or a number, trimmed, unless it is empty.
    pub fn text(self, key: &str) -> Option<String> {
        self.value(key).and_then(scalar).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn number(self, key: &str) -> Result<Option<f64>, String> {
        self.value(key).map(|value| number(value).ok_or_else(|| wrong(key, value, "expected a number"))).transpose()
    }

    pub fn integer(self, key: &str) -> Result<Option<i64>, String> {
        let whole = |value: &Value| {
            let integer = value
                .as_i64()
                .or_else(|| number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64));
            integer.ok_or_else(|| wrong(key, value, "expected a whole number"))
        };
        self.value(key).map(whole).transpose()
    }

    /// A whole number from 0 to `max`.
    pub fn amount<T: TryFrom<i64> + PartialOrd + fmt::Display>(self, key: &str, max: T) -> Result<Option<T>, String> {
        let within = |number: i64| {
            let amount = T::try_from(number).ok().filter(|amount| number >= 0 && *amount <= max);
            amount.ok_or_else(|| bad_value(key, &number.to_string(), &format!("expected a number from 0 to {max}")))
        };
        self.integer(key)?.map(within).transpose()
    }

    /// A Unix time in milliseconds that must be there.
    pub fn instant(self, key: &str) -> Result<Time, String> {
        const RECENT_SECONDS: std::ops::Range<u64> = 1_000_000_000..4_000_000_000;
        match self.amount(key, limits::TIME)?.ok_or_else(|| missing(key))? {
            time if RECENT_SECONDS.contains(&time) => {
                Err(bad_value(key, &time.to_string(), "expected milliseconds since 1970, not seconds"))
            }
            time => Ok(Time(time)),
        }
    }

    /// The meaning of a word, which may be in any letter case.
    pub fn word<T: Copy>(self, key: &str, meanings: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(word) = self.text(key) else { return Ok(None) };
        let meaning = meanings.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word));
        let words = || meanings.iter().map(|(known, _)| *known).collect::<Vec<_>>();
        meaning.map(|&(_, meaning)| Some(meaning)).ok_or_else(|| bad_value(key, &word, &suggest(&word, &words())))
    }

    pub fn object(self, key: &str) -> Option<Object<'a>> {
        self.value(key)?.as_object().map(Object)
    }

    pub fn items(self, key: &str) -> Result<&'a [Value], String> {
        self.value(key).map_or(Ok(&[]), |value| {
            value.as_array().map(Vec::as_slice).ok_or_else(|| wrong(key, value, "expected a list"))
        })
    }

    /// The items of a list, or the one value that XML and Hadoop's older JSON have for a list of one.
    pub fn values(self, key: &str) -> &'a [Value] {
        self.value(key).map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
    }

    /// The objects among [`Object::values`].
    pub fn each(self, key: &str) -> Vec<Object<'a>> {
        self.values(key).iter().filter_map(Value::as_object).map(Object).collect()
    }

    pub fn is_true(self, key: &str) -> bool {
        self.text(key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn objects(self, key: &str) -> Result<Vec<Object<'a>>, String> {
        let object = |item: &'a Value| item.as_object().map(Object).ok_or_else(|| wrong(key, item, "expected objects"));
        self.items(key)?.iter().map(object).collect()
    }
}

pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

pub(crate) fn missing(key: &str) -> String {
    format!("the object that ends here lacks {key:?}")
}

fn wrong(key: &str, value: &Value, problem: &str) -> String {
    bad_value(key, &scalar(value).unwrap_or_else(|| value.to_string()), problem)
}
