//! The log of warnings on the data partition. It is small and seldom written, to spare the card.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result};
use pqiot_os::cannot_write;

/// journalctl's options for this boot's lines, in the form that [`WarningLog::add`] takes.
pub const JOURNAL_OPTIONS: [&str; 5] =
    ["--boot", "--quiet", "--utc", "--no-hostname", "--output=short-iso"];
/// A file of this size becomes the old one.
const MAX_BYTES: u64 = 64 << 10;
const MAX_LINE_CHARACTERS: usize = 400;
/// A warning that comes again within this time is left out.
const REPEAT_TIME: Duration = Duration::from_secs(3600);
/// So many lines may come at once, and then one in each `LINE_INTERVAL`.
const BURST_LINES: u32 = 200;
const LINE_INTERVAL: Duration = Duration::from_secs(300);

/// Times are counted from its start.
pub struct WarningLog {
    path: PathBuf,
    unwritten: String,
    logged_at: HashMap<String, Duration>,
    /// When the allowance for a burst is whole again.
    refilled_at: Duration,
    left_out: u64,
}

impl WarningLog {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            unwritten: String::new(),
            logged_at: HashMap::new(),
            refilled_at: Duration::ZERO,
            left_out: 0,
        }
    }

    /// `line` has a time, a program and its message, as journalctl prints them.
    pub fn add(&mut self, line: &str, now: Duration) {
        let line = format!("{line:.MAX_LINE_CHARACTERS$}").replace(char::is_control, " ");
        let message = line.split_once(": ").map_or(&*line, |(_, message)| message);
        self.logged_at.retain(|_, then| now - *then < REPEAT_TIME);
        if self.logged_at.contains_key(message) {
            return;
        }
        let refilled_at = self.refilled_at.max(now) + LINE_INTERVAL;
        if refilled_at > now + LINE_INTERVAL * BURST_LINES {
            self.left_out += 1;
            return;
        }
        self.refilled_at = refilled_at;
        self.logged_at.insert(message.to_owned(), now);
        if let count @ 1.. = std::mem::take(&mut self.left_out) {
            self.unwritten += &format!("({count} warnings are left out)\n");
        }
        self.unwritten += &(line + "\n");
    }

    /// Lines that cannot be written are dropped.
    pub fn flush(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.unwritten);
        if text.is_empty() {
            return Ok(());
        }
        let append = || {
            if self.path.metadata().is_ok_and(|file| file.len() >= MAX_BYTES) {
                fs::rename(&self.path, self.path.with_extension("old"))?;
            }
            let mut file =
                File::options().create(true).append(true).mode(0o600).open(&self.path)?;
            file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
        };
        append().with_context(|| cannot_write(&self.path))
    }
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;

    use super::*;

    #[test]
    fn repeats_and_floods_are_left_out_and_the_files_stay_small() {
        let (_root, layout) = scratch();
        let (mut log, read) =
            (WarningLog::new(layout.warnings()), || fs::read_to_string(layout.warnings()).unwrap());
        for second in [0, 1, 3599, 3600] {
            log.add(
                &format!("{second} pqiot[{second}]: no\x1bbridge"),
                Duration::from_secs(second),
            );
        }
        log.flush().unwrap();
        assert_eq!(read(), "0 pqiot[0]: no bridge\n3600 pqiot[3600]: no bridge\n");

        let flood = |log: &mut WarningLog, hour: u64| {
            for n in 0..300 {
                log.add(
                    &format!("t kernel: {hour} {n} {:999}", ""),
                    Duration::from_secs(hour * 3600),
                );
            }
            log.flush().unwrap();
        };
        flood(&mut log, 2);
        assert_eq!(read().lines().count(), 202);
        flood(&mut log, 3);
        assert!(read().starts_with("(100 warnings are left out)") && read().lines().count() == 13);
        (4..50).for_each(|hour| flood(&mut log, hour));
        for file in [layout.warnings(), layout.warnings().with_extension("old")] {
            assert!(file.metadata().unwrap().len() < MAX_BYTES + 6000);
        }
    }
}
