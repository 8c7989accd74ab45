//! Failures that do not stop the gateway. Each is logged once, and stays in the status until the
//! same operation succeeds.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Error, Result};
use log::warn;
use pqiot_database as database;

use crate::latest::Latest;

/// All clones refer to the same list.
#[derive(Clone)]
pub struct Problems {
    /// The cause of each current problem, by its summary.
    causes: Latest<BTreeMap<&'static str, String>>,
    queue: PathBuf,
}

impl Problems {
    /// `queue` is the database that is marked as damaged if an error shows corruption.
    pub fn new(queue: PathBuf) -> Self {
        Self { causes: Latest::default(), queue }
    }

    /// Raises the problem `summary` if `result` is an error, and clears it otherwise.
    pub fn track<T>(&self, summary: &'static str, result: Result<T>) -> Option<T> {
        result.inspect(|_| self.clear(summary)).map_err(|error| self.raise(summary, &error)).ok()
    }

    pub fn raise(&self, summary: &'static str, error: &Error) {
        self.check_for_damage(error);
        let cause = format!("{error:#}");
        let previous = self.causes.update(|causes| causes.insert(summary, cause.clone()));
        if previous.as_ref() != Some(&cause) {
            warn!("{summary}: {cause}");
        }
    }

    pub fn clear(&self, summary: &'static str) {
        self.causes.update(|causes| causes.remove(summary));
    }

    pub fn list(&self) -> Vec<String> {
        self.causes.get().iter().map(|(summary, cause)| format!("{summary}: {cause}")).collect()
    }

    /// Marks the queue as damaged if `error` shows that it is.
    pub fn check_for_damage(&self, error: &Error) {
        if database::is_damage(error) {
            if let Err(why) = database::mark_damaged(&self.queue, error) {
                warn!("cannot ask for a salvage of the queue: {why:#}");
            }
        }
    }
}
