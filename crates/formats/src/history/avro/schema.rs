//! Avro schemas, reduced to what decoding needs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

/// Hadoop's events nest 7 deep.
const MAX_DEPTH: usize = 32;

/// Every type but [`Type::Null`], which only a union may hold, takes at least a byte, and none holds itself.
/// So decoding takes time in proportion to the input, whatever the schema.
#[derive(Debug)]
pub enum Type {
    Null,
    Boolean,
    Integer,
    /// Floats and `fixed`, which no event uses and which are only stepped over.
    Opaque(usize),
    Bytes,
    String,
    Enum(Vec<String>),
    Array(Rc<Type>),
    Map(Rc<Type>),
    Record(Vec<Named>),
    Union(Vec<Named>),
}

/// A record's field, or a union's branch under the name that Avro's JSON encoding gives it.
pub type Named = (String, Rc<Type>);

pub fn parse(text: &[u8]) -> Result<Rc<Type>, String> {
    thread_local! {
        /// A cluster's histories share one schema, and parsing it costs more than reading a small job.
        static LAST: RefCell<Option<(Vec<u8>, Rc<Type>)>> = const { RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| match last {
        Some((last_text, schema)) if last_text == text => Ok(schema.clone()),
        _ => {
            let json = serde_json::from_slice(text).map_err(|error| error.to_string())?;
            let schema = Parser::default().value(&json, "")?.node;
            *last = Some((text.to_owned(), schema.clone()));
            Ok(schema)
        }
    })
}

#[derive(Clone)]
struct Parsed {
    name: String,
    node: Rc<Type>,
    depth: usize,
}

#[derive(Default)]
struct Parser {
    defined: HashMap<String, Parsed>,
}

impl Parser {
    fn value(&mut self, json: &Value, namespace: &str) -> Result<Parsed, String> {
        let parsed = self.branch(json, namespace)?;
        match *parsed.node {
            Type::Null => Err("null stands outside a union".into()),
            _ => Ok(parsed),
        }
    }

    fn branch(&mut self, json: &Value, namespace: &str) -> Result<Parsed, String> {
        if let Value::Array(branches) = json {
            let branches = branches.iter().map(|branch| self.branch(branch, namespace));
            return compound("union", Type::Union, branches.collect::<Result<_, _>>()?);
        }
        let kind = json.as_str().map_or_else(|| text(json, "type"), Ok)?;
        let leaf = |node| Ok(Parsed { name: kind.to_owned(), node: Rc::new(node), depth: 0 });
        match kind {
            "null" => leaf(Type::Null),
            "boolean" => leaf(Type::Boolean),
            "int" | "long" => leaf(Type::Integer),
            "float" => leaf(Type::Opaque(4)),
            "double" => leaf(Type::Opaque(8)),
            "bytes" => leaf(Type::Bytes),
            "string" => leaf(Type::String),
            "array" => compound(kind, |of| Type::Array(of[0].1.clone()), vec![self.value(&json["items"], namespace)?]),
            "map" => compound(kind, |of| Type::Map(of[0].1.clone()), vec![self.value(&json["values"], namespace)?]),
            "record" | "enum" | "fixed" => self.define(kind, json, namespace),
            name => {
                let known = self.defined.get(&full_name(name, namespace));
                known.cloned().ok_or_else(|| format!("the type {name:?} is not defined before its use"))
            }
        }
    }

    fn define(&mut self, kind: &str, json: &Value, namespace: &str) -> Result<Parsed, String> {
        let name = full_name(text(json, "name")?, json["namespace"].as_str().unwrap_or(namespace));
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let parsed = match kind {
            "record" => {
                let field = |field| {
                    Ok(Parsed { name: text(field, "name")?.to_owned(), ..self.value(&field["type"], namespace)? })
                };
                compound(&name, Type::Record, list(json, "fields")?.iter().map(field).collect::<Result<_, String>>()?)
            }
            "enum" => {
                let symbols = list(json, "symbols")?.iter().map(|symbol| symbol.as_str().map(str::to_owned));
                let symbols = symbols.collect::<Option<_>>().ok_or("an enum's symbols are not all strings")?;
                compound(&name, |_| Type::Enum(symbols), Vec::new())
            }
            _ => {
                let size = json["size"].as_u64().filter(|&size| size > 0).ok_or("a fixed type has no size")?;
                compound(&name, |_| Type::Opaque(size as usize), Vec::new())
            }
        }?;
        self.defined.insert(name, parsed.clone());
        Ok(parsed)
    }
}

fn compound(name: &str, build: impl FnOnce(Vec<Named>) -> Type, parts: Vec<Parsed>) -> Result<Parsed, String> {
    let depth = 1 + parts.iter().map(|part| part.depth).max().unwrap_or(0);
    if depth > MAX_DEPTH {
        return Err(format!("its types nest more than {MAX_DEPTH} deep"));
    }
    let node = Rc::new(build(parts.into_iter().map(|part| (part.name, part.node)).collect()));
    Ok(Parsed { name: name.to_owned(), node, depth })
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

fn text<'a>(json: &'a Value, key: &str) -> Result<&'a str, String> {
    json[key].as_str().ok_or_else(|| format!("a type lacks its {key:?}"))
}

fn list<'a>(json: &'a Value, key: &str) -> Result<&'a Vec<Value>, String> {
    json[key].as_array().filter(|items| !items.is_empty()).ok_or_else(|| format!("a type has no {key:?}"))
}
