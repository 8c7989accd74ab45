//! Makes the fleet's report from the collector's database and the files beside it. The page, the
//! metrics and `pqiot fleet` all come here.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pqiot_database::with_suffix;
use pqiot_device::state_file;
use pqiot_fleet::{Broker, Report, Roster};
use pqiot_os::{time::now, Presence};
use pqiot_problems::{disk, refresh, Code, Inspector, Problem};

use crate::store::Store;

/// A collector's database.
#[derive(Clone)]
pub struct Fleet(PathBuf);

impl Fleet {
    pub fn database(&self) -> &Path {
        &self.0
    }

    pub(crate) fn presence_file(&self) -> PathBuf {
        with_suffix(&self.0, ".lock")
    }

    /// The running collector keeps its release and its own problems there.
    pub(crate) fn state_file(&self) -> PathBuf {
        with_suffix(&self.0, ".state.json")
    }

    fn roster_file(&self) -> PathBuf {
        with_suffix(&self.0, ".roster.json")
    }

    pub fn is_collected(&self) -> bool {
        Presence::is_at(&self.presence_file())
    }

    /// Returns the last roster that the site has given. It is empty if there is none.
    pub fn roster(&self) -> Roster {
        state_file::read(&self.roster_file()).unwrap_or_default()
    }

    pub fn set_roster(&self, roster: &Roster) -> Result<()> {
        match self.roster() == *roster {
            true => Ok(()),
            false => state_file::write(&self.roster_file(), roster),
        }
    }

    /// Returns the collector's own state.
    pub fn broker(&self) -> Broker {
        if !self.is_collected() {
            return self.without_collector(Problem::new(
                Code::ServiceStopped,
                "the collector is not running",
            ));
        }
        let broker: Broker = state_file::read(&self.state_file()).unwrap_or_default();
        // On a full disk, the collector cannot write that the disk is full.
        let full =
            disk::check(&disk::folder_of(&self.0)).filter(|problem| problem.code == Code::DiskFull);
        let is_outdated = |problem: &Problem| {
            full.is_some() && matches!(problem.code, Code::DiskFilling | Code::CollectorCannotStore)
        };
        let problems = refresh(broker.problems, Vec::from_iter(full.clone()), is_outdated);
        Broker { problems, ..broker }
    }

    /// Returns what can be seen of the collector from outside, with `why` it does not answer.
    pub fn without_collector(&self, why: Problem) -> Broker {
        let found = self
            .0
            .exists()
            .then(|| Inspector::new(self.0.clone(), Vec::new()).inspect(now()).problems);
        Broker { problems: found.into_iter().flatten().chain([why]).collect(), ..Broker::default() }
    }

    pub fn report(&self, broker: Broker, roster: &Roster) -> Result<Report> {
        let store = self.0.exists().then(|| Store::open_to_read(&self.0)).transpose()?;
        let contacts = store.map(|store| store.contacts()).transpose()?;
        Ok(Report::of(broker, contacts.unwrap_or_default(), roster, now()))
    }
}

impl From<&Path> for Fleet {
    /// Every process must name the database alike, since problems quote its path.
    fn from(database: &Path) -> Self {
        let folder = disk::folder_of(database);
        Self(folder.canonicalize().unwrap_or(folder).join(database.file_name().unwrap_or_default()))
    }
}
