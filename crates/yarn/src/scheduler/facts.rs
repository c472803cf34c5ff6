//! Named values, in which a scheduler describes its queues, users and applications to YARN's REST API.

use yarnsim_model::Resource;

/// Values under the names that YARN's REST API gives them. [`facts!`](crate::facts) makes these.
pub type Facts = Vec<(&'static str, QueueMetric)>;

/// A value among [`Facts`].
#[derive(Clone, Debug, PartialEq)]
pub enum QueueMetric {
    Number(f32),
    Count(i64),
    Flag(bool),
    Text(&'static str),
    /// Text that is known only when the cluster runs.
    String(String),
    Resource(Resource),
    List(Vec<QueueMetric>),
    Group(Facts),
    /// It is left out of the answer, as an empty list is.
    Unset,
}

/// Makes [`Facts`] of anything that converts to a [`QueueMetric`].
///
/// ```
/// use yarnsim_yarn::{QueueMetric, facts};
///
/// assert_eq!(facts! { "state": "RUNNING" }, [("state", QueueMetric::Text("RUNNING"))]);
/// ```
#[macro_export]
macro_rules! facts {
    ($($name:literal: $value:expr),* $(,)?) => {
        vec![$(($name, $crate::QueueMetric::from($value))),*]
    };
}

macro_rules! convert {
    ($($source:ty => $variant:ident),*) => {
        $(impl From<$source> for QueueMetric {
            fn from(value: $source) -> QueueMetric {
                QueueMetric::$variant(value.into())
            }
        })*
    };
}

convert!(f32 => Number, i32 => Count, u32 => Count, i64 => Count, bool => Flag, &'static str => Text);
convert!(String => String, Resource => Resource, Facts => Group);

impl From<u64> for QueueMetric {
    fn from(count: u64) -> QueueMetric {
        QueueMetric::Count(count.try_into().unwrap_or(i64::MAX))
    }
}

impl<T: Into<QueueMetric>> From<Option<T>> for QueueMetric {
    fn from(value: Option<T>) -> QueueMetric {
        value.map_or(QueueMetric::Unset, T::into)
    }
}

impl QueueMetric {
    /// A [`QueueMetric::List`].
    pub fn list(items: impl IntoIterator<Item: Into<QueueMetric>>) -> QueueMetric {
        QueueMetric::List(items.into_iter().map(Into::into).collect())
    }

    /// A fraction as a percentage. A part of nothing is 0.
    pub fn percent(fraction: f32) -> QueueMetric {
        QueueMetric::Number(if fraction.is_finite() { fraction * 100.0 } else { 0.0 })
    }
}
