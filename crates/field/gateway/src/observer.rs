//! Keeps status.json and the web page up to date, and notices new keys and a set clock.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_config::Web;
use pqiot_os::replace_file;

use crate::{
    clock::{is_leap, Clock},
    node_keys::NodeKeys,
    page,
    problems::Problems,
    reporter::Reporter,
    shutdown::Shutdown,
    status,
    store::Store,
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
        // None until the queue has been told this boot's time, or that it is unknown.
        let mut boot_time = None;
        while !self.shutdown.is_requested() {
            self.keys.reload();
            let now = self.clock.now();
            let is_saved = boot_time.is_some_and(|last| !is_correction(last, now.booted_unix_ms))
                || self
                    .problems
                    .track("cannot store the time", store.save_boot_time(now))
                    .is_some();
            boot_time = is_saved.then_some(now.booted_unix_ms);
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

/// Returns true if the boot's earlier readings need a new time. Drift does not apply to them.
fn is_correction(from_ms: Option<i64>, to_ms: Option<i64>) -> bool {
    from_ms.zip(to_ms).map_or(from_ms != to_ms, |(from_ms, to_ms)| is_leap(from_ms, to_ms))
}
