//! Spark on YARN: the driver's schedulers and the ApplicationMaster's allocator, as one state machine.

mod application;
mod causes;
mod conf;
pub mod keys;
mod master;
mod resources;
mod values;

use std::sync::Arc;

pub use conf::SparkConf;
use yarnsim_dag::{Dag, DagWork, SKEW, counters};
use yarnsim_model::Framework;

yarnsim_model::framework! {
    /// Apache Spark.
    pub static FRAMEWORK = Framework {
        name: "spark",
        application_type: "SPARK",
        keys: keys::ALL,
        counters: counters::ALL,
        working_causes: &[causes::DRIVER_TIME, causes::IDLE_EXECUTORS, SKEW],
        default_work: || Arc::new(SparkWork::new(Dag::default())),
    };
}

/// The jobs of a Spark application. Its settings say what runs them.
pub type SparkWork = DagWork<Spark>;

/// Marks work as Spark's.
#[derive(Clone, Debug, PartialEq)]
pub struct Spark;
