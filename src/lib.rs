#![doc = include_str!("../docs/library.md")]

pub use yarnsim_formats::Plan;
pub use yarnsim_studies::*;
pub use {yarnsim_engine as engine, yarnsim_formats as formats, yarnsim_model as model, yarnsim_report as report};
