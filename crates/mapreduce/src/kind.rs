//! State that exists once for maps and once for reduces.

use std::ops::{Index, IndexMut};

use yarnsim_model::TaskKind;

pub const KINDS: [TaskKind; 2] = [TaskKind::Map, TaskKind::Reduce];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PerKind<T>([T; 2]);

impl<T> PerKind<T> {
    pub fn new(map: T, reduce: T) -> PerKind<T> {
        PerKind([map, reduce])
    }

    pub fn from_fn(each: impl FnMut(TaskKind) -> T) -> PerKind<T> {
        PerKind(KINDS.map(each))
    }
}

impl<T> Index<TaskKind> for PerKind<T> {
    type Output = T;

    #[inline]
    fn index(&self, kind: TaskKind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<TaskKind> for PerKind<T> {
    #[inline]
    fn index_mut(&mut self, kind: TaskKind) -> &mut T {
        &mut self.0[kind as usize]
    }
}
