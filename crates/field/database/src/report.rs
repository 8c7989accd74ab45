//! What a salvage has lost, for the log, the status, the fleet page and the doctor.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::files::{damaged_copy, damaged_numbers, with_suffix, Space, POSTPONED_MARKER, REPORT};

/// A number of rows that were lost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub at_least: u64,
    pub is_exact: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub readings_lost: Count,
    /// Of all tables.
    pub rows_copied: u64,
    /// The tables that may have lost rows, whether or not those were readings.
    pub tables: Vec<String>,
}

impl Report {
    /// Returns None if that damaged copy was not salvaged.
    pub fn of(copy: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(with_suffix(copy, REPORT)).ok()?).ok()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.readings_lost {
            Count { at_least: 0, is_exact: true } => write!(f, "no reading was lost"),
            Count { at_least: 0, .. } => write!(f, "it is unknown whether readings were lost"),
            Count { at_least: 1, is_exact: true } => write!(f, "1 reading was lost"),
            Count { at_least, is_exact: true } => write!(f, "{at_least} readings were lost"),
            Count { at_least, .. } => write!(f, "{at_least} or more readings were lost"),
        }?;
        match self.tables.is_empty() {
            true => Ok(()),
            false => write!(f, " (damaged tables: {})", self.tables.join(", ")),
        }
    }
}

/// Returns a sentence for each damaged copy that is still there, and for a salvage that lacks room.
pub fn notices(database: &Path) -> Vec<String> {
    let mut notices = Vec::from_iter(copies(database).filter(|copy| copy.exists()).map(|copy| {
        let set_aside = format!("a damaged database was set aside as {}", copy.display());
        match Report::of(&copy) {
            Some(report) => {
                format!("{set_aside}, and salvaged: {report}; deleting that file ends this warning")
            }
            None => format!(
                "{set_aside}, and not salvaged; `pqiot export FILE` gives what is readable in it, \
                 and moving it elsewhere ends this warning"
            ),
        }
    }));
    if with_suffix(database, POSTPONED_MARKER).exists() {
        let mebibytes = Space::used_by(database).div_ceil(1 << 20);
        notices.push(format!(
            "{} is damaged, and its salvage starts once there are {mebibytes} MiB of free space",
            database.display()
        ));
    }
    notices
}

/// Returns how many readings all of the database's salvages are known to have lost.
pub fn readings_lost(database: &Path) -> u64 {
    let reports = copies(database).filter_map(|copy| Report::of(&copy));
    reports.fold(0, |sum, report| sum.saturating_add(report.readings_lost.at_least))
}

/// Returns the damaged copies that have been salvaged, and so can be deleted.
pub fn salvaged_copies(database: &Path) -> impl Iterator<Item = PathBuf> + '_ {
    copies(database).filter(|copy| Report::of(copy).is_some())
}

fn copies(database: &Path) -> impl Iterator<Item = PathBuf> + '_ {
    damaged_numbers(database).into_iter().map(|number| damaged_copy(database, number))
}
