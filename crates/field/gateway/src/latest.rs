//! A value that one thread updates and others read.

use std::sync::{Arc, Mutex, PoisonError};

/// All clones refer to the same value.
#[derive(Clone, Default)]
pub struct Latest<T>(Arc<Mutex<T>>);

impl<T: Clone + PartialEq> Latest<T> {
    pub fn get(&self) -> T {
        self.update(|value| value.clone())
    }

    /// Returns true if `new` differs from the previous value.
    pub fn set(&self, new: &T) -> bool {
        self.update(|value| std::mem::replace(value, new.clone()) != *new)
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
