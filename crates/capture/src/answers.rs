//! Takes the wanted parts out of a server's JSON.

use serde_json::{Map, Value};

/// The items of a list. Hadoop leaves out an empty one, and some releases give a list of one as its item.
pub(crate) fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        Value::Null => &[],
        item => std::slice::from_ref(item),
    }
}

/// Those of the fields that hold a text, a number or a switch.
pub(crate) fn only(object: &Value, fields: &[&str]) -> Value {
    let is_plain = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    let kept =
        fields.iter().filter(|&field| is_plain(&object[field])).map(|&field| (field.to_owned(), object[field].clone()));
    Map::from_iter(kept).into()
}

/// Empty if it is no text.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// 0 if it is no whole number, which Hadoop also writes for what it does not know.
pub(crate) fn number(value: &Value) -> i64 {
    value.as_i64().or_else(|| text(value).parse().ok()).unwrap_or(0)
}

/// Some JSON writers give a name such as `1234` as a number, which becomes a text here.
pub(crate) fn change_text(object: &mut Value, field: &str, change: impl FnOnce(&str) -> String) {
    match object.get_mut(field) {
        Some(Value::String(text)) => *text = change(text),
        Some(value @ (Value::Number(_) | Value::Bool(_))) => *value = change(&value.to_string()).into(),
        _ => {}
    }
}
