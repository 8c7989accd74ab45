//! Keeps status.json and the web page up to date, and notices new keys and a set clock.

use std::time::{Duration, Instant};

use anyhow::Result;
use pqiot_os::replace_file;

use crate::{page, service::Shared, status, store::Store};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const DRAW_EVERY: Duration = Duration::from_secs(10);

pub fn run(shared: &Shared, store: Store) {
    let write =
        |name: &str, content: &[u8]| replace_file(&shared.home.runtime.join(name), content, 0o644);
    let (mut written, mut page_is_stale, mut draw_at) = (Vec::new(), true, Instant::now());
    let mut clock_is_noted = false;
    while !shared.is_stopping() {
        shared.reload_nodes();
        let now = shared.clock.now();
        if !clock_is_noted && now.booted_unix_ms.is_some() {
            clock_is_noted = shared.note("cannot store the time", store.note_clock(now)).is_some();
        }

        let mut update = || -> Result<()> {
            let status = status::gather(shared, &store)?;
            let json = serde_json::to_vec(&status)?;
            if json != written {
                write(status::FILE, &json)?;
                (written, page_is_stale) = (json, true);
            }
            if page_is_stale && Instant::now() >= draw_at {
                write(
                    page::FILE,
                    page::render(&shared.settings.web, &status, &store, now)?.as_bytes(),
                )?;
                (page_is_stale, draw_at) = (false, Instant::now() + DRAW_EVERY);
            }
            Ok(())
        };
        shared.note("cannot write the status", update());
        shared.rest(LOOK_EVERY);
    }
}
