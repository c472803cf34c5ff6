//! Between the messages of `proto/` and the model's types. What arrives is checked here, once.

mod ids;
mod job_record;
mod jobs;
mod nodes;
mod protocol;
mod records;
mod tasks;
mod work;

pub use ids::Ids;
pub use jobs::read_job;
pub use nodes::{read_fault, read_target, write_fault};
pub use protocol::{read_refusal, write_refusal};
use tonic::Status;
pub use work::{describe_tasks, kind_of, write_progress};
use yarnsim_model::{Conf, CounterName, Counters, Resource};

use crate::{api, limits};

/// Converts both ways between an enum of the model and one of `proto/` whose variants have the same names.
macro_rules! same_variants {
    ($model:ty, $sent:ty, [$($variant:ident),+]) => {
        impl From<$model> for $sent {
            fn from(value: $model) -> $sent {
                match value { $(<$model>::$variant => <$sent>::$variant),+ }
            }
        }

        impl From<$sent> for $model {
            fn from(value: $sent) -> $model {
                match value { $(<$sent>::$variant => <$model>::$variant),+ }
            }
        }
    };
}

/// The same for two structs whose fields have the same names and types.
macro_rules! same_fields {
    ($model:ty, $sent:ty, [$($field:ident),+]) => {
        impl From<$model> for $sent {
            fn from(value: $model) -> $sent {
                Self { $($field: value.$field),+ }
            }
        }

        impl From<$sent> for $model {
            fn from(value: $sent) -> $model {
                Self { $($field: value.$field),+ }
            }
        }
    };
}

use same_fields;
use same_variants;

pub fn invalid(problem: impl ToString) -> Status {
    Status::invalid_argument(problem.to_string())
}

/// A caller's text, fit to be quoted back in a status.
pub fn quoted(text: &str) -> String {
    format!("{:?}", yarnsim_report::text::shortened(text, 100))
}

pub fn check_length(what: &str, text: &str) -> Result<(), Status> {
    match text.len() {
        ..=limits::TEXT_BYTES => Ok(()),
        length => Err(invalid(format!("{what} has {length} bytes, over the limit of {}", limits::TEXT_BYTES))),
    }
}

/// Without the space around it. `None` if nothing else is there.
fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn write_conf(conf: &Conf) -> std::collections::BTreeMap<String, String> {
    conf.iter().map(|(key, entry)| (key.to_owned(), entry.value.clone())).collect()
}

pub fn read_conf(pairs: impl IntoIterator<Item = (String, String)>, origin: &str) -> std::sync::Arc<Conf> {
    let mut conf = Conf::default();
    pairs.into_iter().for_each(|(key, value)| conf.set(&key, value, origin));
    conf.into()
}

pub fn write_counters(counters: &Counters) -> Vec<api::Counter> {
    let write = |(name, value): (&str, u64)| api::Counter {
        group: CounterName::of(name).group.to_owned(),
        name: name.to_owned(),
        value,
    };
    counters.iter().map(write).collect()
}

fn read_counters(counters: &[api::Counter]) -> Counters {
    counters.iter().map(|counter| (CounterName::of(&counter.name).name, counter.value)).collect()
}

impl api::JobReport {
    /// In the order in which they are printed.
    pub fn counters(&self) -> Counters {
        read_counters(&self.counters)
    }

    /// Whether its state is final.
    pub fn has_ended(&self) -> bool {
        !matches!(self.state(), api::job_report::State::Accepted | api::job_report::State::Running)
    }
}

impl From<Resource> for api::Resource {
    fn from(size: Resource) -> api::Resource {
        let used = size.custom().iter().rposition(|&amount| amount != 0).map_or(0, |last| last + 1);
        api::Resource { memory_mb: size.memory_mb(), vcores: size.vcores(), custom: size.custom()[..used].to_vec() }
    }
}

pub fn resource(sent: Option<&api::Resource>) -> Resource {
    sent.map_or(Resource::ZERO, |sent| {
        let custom = std::array::from_fn(|place| sent.custom.get(place).copied().unwrap_or(0));
        Resource::new(sent.memory_mb, sent.vcores).with_custom(custom)
    })
}
