//! State kept per application.

use std::ops::{Index, IndexMut};

use crate::AppId;

/// A table indexed by application number. An application that has gone costs one pointer.
#[derive(Debug)]
pub struct AppMap<T> {
    slots: Vec<Option<Box<T>>>,
    /// Every slot before this one is empty.
    oldest: usize,
    len: usize,
}

impl<T> Default for AppMap<T> {
    fn default() -> Self {
        AppMap { slots: Vec::new(), oldest: 0, len: 0 }
    }
}

impl<T> AppMap<T> {
    /// How many applications have an entry.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no application has an entry.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The application's entry, if it has one. Indexing panics if it has none.
    #[inline]
    pub fn get(&self, app: AppId) -> Option<&T> {
        self.slots.get(app.index())?.as_deref()
    }

    /// Like [`AppMap::get`], to change the entry.
    #[inline]
    pub fn get_mut(&mut self, app: AppId) -> Option<&mut T> {
        self.slots.get_mut(app.index())?.as_deref_mut()
    }

    /// Replaces any entry that the application has. The table grows to the highest number that it has seen.
    pub fn insert(&mut self, app: AppId, value: T) {
        if self.slots.len() <= app.index() {
            self.slots.resize_with(app.index() + 1, || None);
        }
        self.oldest = if self.len == 0 { app.index() } else { self.oldest.min(app.index()) };
        self.len += usize::from(self.slots[app.index()].replace(Box::new(value)).is_none());
    }

    /// Takes out the application's entry, if it has one.
    pub fn remove(&mut self, app: AppId) -> Option<T> {
        let value = self.slots.get_mut(app.index())?.take()?;
        self.len -= 1;
        while self.len > 0 && self.slots[self.oldest].is_none() {
            self.oldest += 1;
        }
        Some(*value)
    }

    /// In order of application number.
    pub fn iter(&self) -> impl Iterator<Item = (AppId, &T)> {
        let slots = self.slots[self.oldest..].iter().zip(self.oldest as u32..);
        slots.filter_map(|(slot, number)| Some((AppId(number), slot.as_deref()?))).take(self.len)
    }

    /// In order of number, and copied so that the table can change during a walk over them.
    pub fn ids(&self) -> Vec<AppId> {
        self.iter().map(|(app, _)| app).collect()
    }
}

impl<T> Index<AppId> for AppMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, app: AppId) -> &T {
        self.get(app).expect("the application is live")
    }
}

impl<T> IndexMut<AppId> for AppMap<T> {
    #[inline]
    fn index_mut(&mut self, app: AppId) -> &mut T {
        self.get_mut(app).expect("the application is live")
    }
}
