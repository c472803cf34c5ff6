#![doc = include_str!("../docs/library.md")]

pub use yarnsim_capture as capture;
pub use yarnsim_cli::main as command_line;
pub use yarnsim_engine as engine;
pub use yarnsim_formats as formats;
pub use yarnsim_formats::Plan;
pub use yarnsim_model as model;
pub use yarnsim_report as report;
pub use yarnsim_studies::*;
