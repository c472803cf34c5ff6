//! Lets jobs with equal settings share one copy of them, which is then also parsed only once.

use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{Conf, JobSpec};

/// By their keys and values. A message names the first file and line that had them.
#[derive(Clone, Default)]
pub(crate) struct SharedConfs(HashMap<String, Arc<Conf>>);

impl SharedConfs {
    pub fn share(&mut self, job: &mut JobSpec) {
        for conf in [&mut job.inherited, &mut job.hadoop] {
            *conf = if conf.is_empty() {
                Conf::empty()
            } else {
                let content = conf.iter().flat_map(|(name, entry)| [name, "\0", &entry.value, "\0"]).collect();
                self.0.entry(content).or_insert_with(|| conf.clone()).clone()
            };
        }
    }
}

/// Changed copies of layers, so that jobs which shared one and get the same change still do. It keeps each original,
/// so that no other layer takes its address.
pub(crate) struct ChangedConfs<Change>(HashMap<(*const Conf, Change), [Arc<Conf>; 2]>);

impl<Change> Default for ChangedConfs<Change> {
    fn default() -> Self {
        ChangedConfs(HashMap::new())
    }
}

impl<Change: Eq + std::hash::Hash> ChangedConfs<Change> {
    pub fn get(&mut self, layer: &Arc<Conf>, change: Change, apply: impl FnOnce(&mut Conf)) -> Arc<Conf> {
        let make = || {
            let mut conf = Conf::clone(layer);
            apply(&mut conf);
            [layer.clone(), Arc::new(conf)]
        };
        self.0.entry((Arc::as_ptr(layer), change)).or_insert_with(make)[1].clone()
    }
}
