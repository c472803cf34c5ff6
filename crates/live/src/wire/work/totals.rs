//! An application that is known only by its totals.

use yarnsim_containers::totals::TotalsWork;

use crate::api::totals_work::Executors;
use crate::api::{self};
use crate::wire::resource;

pub fn write(work: &TotalsWork) -> api::TotalsWork {
    api::TotalsWork {
        master: Some(work.master.into()),
        executors: work.executors.iter().map(|&(size, count)| Executors { count, size: Some(size.into()) }).collect(),
        busy_ms: work.busy,
        tail_ms: work.tail,
    }
}

pub fn read(sent: api::TotalsWork) -> TotalsWork {
    TotalsWork {
        master: resource(sent.master.as_ref()),
        executors: sent.executors.into_iter().map(|group| (resource(group.size.as_ref()), group.count)).collect(),
        busy: sent.busy_ms,
        tail: sent.tail_ms,
    }
}
