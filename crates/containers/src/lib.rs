//! Applications without tasks: one that holds containers for given times, and one that is known by its [`totals`].

mod application;
mod master;
pub mod totals;

use std::sync::Arc;

use yarnsim_model::{Distribution, Framework, Millis, Resource};

yarnsim_model::keys! {
    /// How much each of a job's `containers` needs of a type in `yarn.resource-types`.
    RESOURCE = "yarnsim.containers.resource.<resource>", "";
}

yarnsim_model::framework! {
    /// A job's queue, priority and label come from MapReduce's.
    pub static FRAMEWORK = Framework {
        name: "containers",
        application_type: "YARN",
        keys: ALL,
        counters: &[],
        working_causes: &[],
        default_work: || Arc::new(ContainerWork::default()),
    };
}

/// The containers of an application.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerWork {
    /// The size of the master's container.
    pub master: Resource,
    pub groups: Vec<ContainerGroup>,
    /// If set, each container that ends is asked for again, until the master has run this long.
    pub lifetime: Option<Millis>,
}

/// Containers that are alike and are asked for together.
#[derive(Clone, Debug, PartialEq)]
pub struct ContainerGroup {
    pub count: u32,
    pub size: Resource,
    pub priority: i32,
    pub duration: Distribution,
    /// How long after the master registers these are asked for.
    pub delay: Millis,
    /// The host that they would like to run on.
    pub host: Option<String>,
}

impl ContainerWork {
    /// Over all groups.
    pub fn container_count(&self) -> u64 {
        self.groups.iter().map(|group| u64::from(group.count)).sum()
    }
}
