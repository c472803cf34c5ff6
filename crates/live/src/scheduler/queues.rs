//! Gives each application the queue that it asked for, so that results by queue can be set beside another scheduler's.

use std::collections::HashMap;

use yarnsim_formats::limits::NESTING;
use yarnsim_model::Settings;
use yarnsim_yarn::ledger::{Ledger, QueueId};

const CAPACITY: &str = "yarn.scheduler.capacity.";

pub(super) struct Queues {
    /// The path of each declared Capacity queue by its last name, unless several have that name.
    declared: HashMap<String, Option<String>>,
}

impl Queues {
    pub fn new(settings: &Settings) -> Queues {
        let mut declared = HashMap::<_, Option<String>>::new();
        for key in settings.names_under(CAPACITY) {
            let Some(parent) = key[CAPACITY.len()..].strip_suffix(".queues") else { continue };
            for name in settings.text(key).ok().flatten().unwrap_or_default().split(',').map(str::trim) {
                declared
                    .entry(name.to_owned())
                    .and_modify(|path| *path = None)
                    .or_insert(Some(format!("{parent}.{name}")));
            }
        }
        Queues { declared }
    }

    /// A leaf, which is created if need be. As a queue cannot have both jobs and children, `a` becomes `a.default`
    /// after `a.b`, and `a.b` becomes `a_b` after `a`.
    pub fn leaf(&self, ledger: &mut Ledger, asked: &str) -> QueueId {
        let path = self.declared.get(asked).and_then(Option::as_deref).unwrap_or(asked);
        let mut names =
            path.splitn(NESTING, '.').filter(|name| !name.is_empty()).skip_while(|&name| name == "root").peekable();
        let (mut parent, mut name) = (QueueId::ROOT, String::new());
        loop {
            name += &names.next().unwrap_or("default").replace('.', "_");
            let found = ledger.find_queue(&format!("{}.{name}", ledger.queue(parent).path));
            let is_parent = |queue: QueueId| !ledger.queue(queue).children.is_empty();
            match (found, names.peek()) {
                (Some(leaf), None) if !is_parent(leaf) => return leaf,
                (Some(leaf), Some(_)) if !is_parent(leaf) => name.push('_'),
                (Some(queue), _) => (parent, name) = (queue, String::new()),
                (None, None) => return ledger.add_queue(parent, &name),
                (None, Some(_)) => (parent, name) = (ledger.add_queue(parent, &name), String::new()),
            }
        }
    }
}
