//! An application that only holds containers.

use tonic::Status;
use yarnsim_containers::{ContainerGroup, ContainerWork};

use super::{read_time, write_time};
use crate::api;
use crate::wire::{given, invalid, resource};

pub fn write(work: &ContainerWork) -> api::ContainerWork {
    let group = |group: &ContainerGroup| api::ContainerGroup {
        count: group.count,
        size: Some(group.size.into()),
        priority: group.priority,
        time: write_time(Some(group.duration)),
        delay_ms: group.delay,
        host: group.host.clone().unwrap_or_default(),
    };
    api::ContainerWork {
        master: Some(work.master.into()),
        groups: work.groups.iter().map(group).collect(),
        lifetime_ms: work.lifetime,
    }
}

pub fn read(sent: api::ContainerWork) -> Result<ContainerWork, Status> {
    Ok(ContainerWork {
        master: resource(sent.master.as_ref()),
        groups: sent.groups.into_iter().map(read_group).collect::<Result<_, _>>()?,
        lifetime: sent.lifetime_ms,
    })
}

fn read_group(group: api::ContainerGroup) -> Result<ContainerGroup, Status> {
    Ok(ContainerGroup {
        count: group.count,
        size: resource(group.size.as_ref()),
        priority: group.priority,
        duration: read_time("time", &group.time)?.ok_or_else(|| invalid("a group of containers needs a time"))?,
        delay: group.delay_ms,
        host: given(&group.host),
    })
}
