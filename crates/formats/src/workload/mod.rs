//! Workload traces.

mod rows;
mod swim;

use std::path::Path;

use yarnsim_model::{JobSpec, Settings};

use crate::{Result, input};

pub(crate) fn read(path: &Path, settings: &Settings) -> Result<Vec<JobSpec>> {
    swim::read(rows::Rows::new(input::open_text(path)?, path)?, settings)
}
