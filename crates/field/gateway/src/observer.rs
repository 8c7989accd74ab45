//! Keeps status.json and the web page up to date, and notices new keys and a set clock.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_config::Web;
use pqiot_os::replace_file;

use crate::{
    clock::Clock, node_keys::NodeKeys, page, problems::Problems, reporter::Reporter,
    shutdown::Shutdown, status, store::Store,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_PAGE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Observer {
    /// The folder that gets the two files.
    pub folder: PathBuf,
    pub web: Web,
    pub reporter: Reporter,
    pub keys: NodeKeys,
    pub clock: Clock,
    pub problems: Problems,
    pub shutdown: Shutdown,
}

impl Observer {
    /// Runs until the shutdown.
    pub fn run(self, store: Store) {
        let write =
            |name: &str, content: &[u8]| replace_file(&self.folder.join(name), content, 0o644);
        let (mut written, mut page_is_stale, mut render_at) = (Vec::new(), true, Instant::now());
        let mut boot_time_is_saved = false;
        while !self.shutdown.is_requested() {
            self.keys.reload();
            let now = self.clock.now();
            if !boot_time_is_saved && now.booted_unix_ms.is_some() {
                let saved = store.save_boot_time(now);
                boot_time_is_saved = self.problems.track("cannot store the time", saved).is_some();
            }
            let mut update = || -> Result<()> {
                let status = self.reporter.status(&store)?;
                let json = serde_json::to_vec(&status)?;
                if json != written {
                    write(status::FILE, &json)?;
                    (written, page_is_stale) = (json, true);
                }
                if page_is_stale && Instant::now() >= render_at {
                    write(page::FILE, page::render(&self.web, &status, &store, now)?.as_bytes())?;
                    (page_is_stale, render_at) = (false, Instant::now() + MIN_PAGE_INTERVAL);
                }
                Ok(())
            };
            self.problems.track("cannot write the status", update());
            self.shutdown.sleep(POLL_INTERVAL);
        }
    }
}
