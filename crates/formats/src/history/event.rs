//! The parts of each `HistoryEvent` that yarnsim uses. Any release may add fields or leave some out.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use yarnsim_mapreduce::CounterSet;

use crate::recorded::set_counter;

#[derive(Deserialize)]
pub struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: EventType,
    #[serde(rename = "event", borrow, deserialize_with = "branch")]
    pub fields: Fields<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(field_identifier, rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EventType {
    AmStarted,
    JobSubmitted,
    JobQueueChanged,
    JobInited,
    JobInfoChanged,
    JobFinished,
    #[serde(alias = "JOB_ERROR")]
    JobFailed,
    JobKilled,
    TaskStarted,
    TaskFailed,
    #[serde(rename = "MAP_ATTEMPT_STARTED", alias = "REDUCE_ATTEMPT_STARTED")]
    AttemptStarted,
    #[serde(rename = "MAP_ATTEMPT_FINISHED", alias = "REDUCE_ATTEMPT_FINISHED")]
    AttemptFinished,
    #[serde(rename = "MAP_ATTEMPT_FAILED", alias = "REDUCE_ATTEMPT_FAILED")]
    AttemptFailed,
    #[serde(rename = "MAP_ATTEMPT_KILLED", alias = "REDUCE_ATTEMPT_KILLED")]
    AttemptKilled,
    #[serde(other)]
    Other,
}

/// The fields of every kind of event together. A time of 0 or less is unknown.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields<'a> {
    #[serde(borrow)]
    pub jobid: Cow<'a, str>,
    #[serde(borrow)]
    pub taskid: Cow<'a, str>,
    #[serde(borrow)]
    pub attempt_id: Cow<'a, str>,
    pub job_name: String,
    pub user_name: String,
    pub job_queue_name: String,
    pub job_status: String,
    pub status: String,
    pub total_maps: u32,
    pub total_reduces: u32,
    pub uberized: bool,
    pub submit_time: i64,
    pub launch_time: i64,
    pub start_time: i64,
    pub shuffle_finish_time: i64,
    pub finish_time: i64,
    #[serde(borrow)]
    pub split_locations: Cow<'a, str>,
    #[serde(borrow, alias = "trackerName", alias = "nodeManagerHost")]
    pub hostname: Cow<'a, str>,
    #[serde(alias = "nodeManagerPort")]
    pub port: i32,
    #[serde(borrow)]
    pub error: Cow<'a, str>,
    #[serde(deserialize_with = "text")]
    pub workflow_id: String,
    #[serde(deserialize_with = "text")]
    pub workflow_node_name: String,
    #[serde(deserialize_with = "text")]
    pub workflow_adjacencies: String,
    #[serde(deserialize_with = "text")]
    pub workflow_tags: String,
    #[serde(borrow)]
    pub rackname: Cow<'a, str>,
    /// Whether the attempt ran on a host of its split.
    #[serde(rename = "locality", deserialize_with = "node_local")]
    pub node_local: bool,
    #[serde(alias = "totalCounters", deserialize_with = "counters")]
    pub counters: CounterSet,
}

/// Unwraps a union's `{"name of the branch": value}`.
fn branch<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Branch<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Branch<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an event under the name of its record")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
            let entry = map.next_entry::<IgnoredAny, T>()?;
            entry.map(|(_, value)| value).ok_or_else(|| de::Error::invalid_length(0, &self))
        }
    }

    deserializer.deserialize_map(Branch(PhantomData))
}

fn node_local<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    text(deserializer).map(|locality| locality == "NODE_LOCAL")
}

/// Reads a string that is bare, null or wrapped in a union.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Text {
        Bare(String),
        Wrapped { string: String },
        Null,
    }

    Ok(match Text::deserialize(deserializer)? {
        Text::Bare(string) | Text::Wrapped { string } => string,
        Text::Null => String::new(),
    })
}

/// Reads counters that are bare, null or wrapped in a union, as they are in different releases and events.
fn counters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<CounterSet, D::Error> {
    #[derive(Deserialize)]
    #[serde(field_identifier)]
    enum Field {
        #[serde(rename = "groups")]
        Groups,
        #[serde(rename = "org.apache.hadoop.mapreduce.jobhistory.JhCounters")]
        Wrapped,
        #[serde(other)]
        Other,
    }

    #[derive(Deserialize)]
    struct Group<'a> {
        #[serde(borrow)]
        name: Cow<'a, str>,
        #[serde(borrow)]
        counts: Vec<Count<'a>>,
    }

    #[derive(Deserialize)]
    struct Count<'a> {
        #[serde(borrow)]
        name: Cow<'a, str>,
        value: i64,
    }

    struct AnyShape;

    impl<'de> de::DeserializeSeed<'de> for AnyShape {
        type Value = CounterSet;

        fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<CounterSet, D::Error> {
            deserializer.deserialize_any(self)
        }
    }

    impl<'de> Visitor<'de> for AnyShape {
        type Value = CounterSet;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("counters")
        }

        fn visit_unit<E>(self) -> Result<CounterSet, E> {
            Ok(CounterSet::default())
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<CounterSet, A::Error> {
            let mut counters = CounterSet::default();
            while let Some(field) = map.next_key()? {
                match field {
                    Field::Wrapped => counters = map.next_value_seed(AnyShape)?,
                    Field::Other => _ = map.next_value::<IgnoredAny>()?,
                    Field::Groups => {
                        for group in map.next_value::<Vec<Group>>()? {
                            for count in group.counts {
                                set_counter(&mut counters, &group.name, &count.name, count.value);
                            }
                        }
                    }
                }
            }
            Ok(counters)
        }
    }

    deserializer.deserialize_any(AnyShape)
}
