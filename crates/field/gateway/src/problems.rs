//! Failures that do not stop the gateway. Each is logged once, and stays in the status until the
//! same operation succeeds.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Error, Result};
use log::warn;
use pqiot_database as database;
use pqiot_problems::{Code, Problem};

use crate::latest::Latest;

/// All clones refer to the same list.
#[derive(Clone)]
pub struct Problems {
    /// The code and the cause of each current problem, by its summary.
    causes: Latest<BTreeMap<&'static str, (Code, String)>>,
    queue: PathBuf,
}

impl Problems {
    /// `queue` is the database that is marked as damaged if an error shows corruption.
    pub fn new(queue: PathBuf) -> Self {
        Self { causes: Latest::default(), queue }
    }

    /// Raises the problem `summary` if `result` is an error, and clears it otherwise.
    pub fn track<T>(&self, code: Code, summary: &'static str, result: Result<T>) -> Option<T> {
        result
            .inspect(|_| self.clear(summary))
            .map_err(|error| self.raise(code, summary, &error))
            .ok()
    }

    pub fn raise(&self, code: Code, summary: &'static str, error: &Error) {
        self.check_for_damage(error);
        self.set(code, summary, Some(&format!("{error:#}")));
    }

    /// Raises the problem `summary` if there is a cause, and clears it otherwise.
    pub fn set(&self, code: Code, summary: &'static str, cause: Option<&str>) {
        let Some(cause) = cause else { return self.clear(summary) };
        let previous =
            self.causes.update(|causes| causes.insert(summary, (code, cause.to_owned())));
        if previous.is_none_or(|(_, previous)| previous != cause) {
            warn!("{summary}: {cause}");
        }
    }

    pub fn clear(&self, summary: &'static str) {
        self.causes.update(|causes| causes.remove(summary));
    }

    pub fn list(&self) -> Vec<Problem> {
        let causes = self.causes.get().into_iter();
        causes
            .map(|(summary, (code, cause))| Problem::new(code, format_args!("{summary}: {cause}")))
            .collect()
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
