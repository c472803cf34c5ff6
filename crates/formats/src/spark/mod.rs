//! Reads the event logs of Spark 1.5 to 4, from any master, as `JsonProtocol` writes them.
//!
//! [`crate::logs::find`] gives the [`SparkFiles`] of each application, and reading those gives a [`SparkLog`] for each
//! attempt. A log holds what was recorded and corrects nothing. Free text, such as an error or a query, is not kept.
//! `application` then makes a job of the logs.

mod application;
mod assembly;
mod event;
mod files;
mod log;
mod properties;
mod settings;
mod slot_times;
mod stage_tasks;
mod start_up;
mod task_event;
mod trim;
mod work;

pub(crate) use application::application;
pub use files::SparkFiles;
pub(crate) use files::{LogFile, group, is_companion, recognises};
pub use log::{
    Executor, Job, Rdd, Removal, RemovalReason, ResourceProfile, SparkLog, Stage, StageAttempt, Task, TaskEnd,
    TaskLocality, TaskMetrics,
};
pub use trim::{Name, trim};
