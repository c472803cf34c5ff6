//! The logs of Spark and Tez.

mod codecs;
mod folders;
mod mutations;
mod public_data;
mod spark;
mod tez;
mod trim;

use std::path::Path;

use yarnsim_formats::logs::{Damage, Found};
use yarnsim_formats::spark::SparkLog;
use yarnsim_formats::tez::TezHistory;

use crate::Files;

/// It stands wherever the samples have free text or an unused setting.
const SECRET: &str = "hunter2";

fn find(path: &Path) -> Found {
    yarnsim_formats::logs::find(&[path.to_owned()]).unwrap()
}

#[track_caller]
fn only<T: std::fmt::Debug>(items: Vec<T>) -> T {
    let [item] = <[T; 1]>::try_from(items).unwrap();
    item
}

#[track_caller]
fn spark_at(path: &Path) -> SparkLog {
    SparkLog { path: "log".into(), ..only(only(find(path).spark).read().attempts) }
}

#[track_caller]
fn tez_at(path: &Path) -> TezHistory {
    TezHistory { path: "log".into(), ..only(only(find(path).tez).read().attempts) }
}

#[track_caller]
fn read_spark(content: impl AsRef<[u8]>) -> SparkLog {
    spark_at(&Files::new().write("log", content))
}

#[track_caller]
fn read_tez(content: impl AsRef<[u8]>) -> TezHistory {
    tez_at(&Files::new().write("log", content))
}

fn problems(damage: &Damage) -> String {
    damage.problems.iter().map(|problem| format!("{problem}\n")).collect()
}

fn spark_sample() -> String {
    crate::sample("spark/events")
}

fn tez_sample() -> String {
    crate::sample("tez/history.txt")
}
