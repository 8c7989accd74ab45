//! Root's watch over an image. It keeps the log of warnings, reports the problems that only root can
//! see, gives an update its next trial, and keeps the console's status and the name in mDNS current.
//! While nothing happens it starts no program, so that it does not disturb a benchmark.

use std::{
    fs::File,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use log::warn;
use pqiot_device::{keys::Device, state_file, Layout};
use pqiot_os::time::{now, rfc3339};
use pqiot_problems::SystemReport;
use pqiot_update::Retry;

use crate::{console::Console, journal::Follower, mdns::NameKeeper, warning_log::WarningLog};

const STEP: Duration = Duration::from_secs(2);
/// A flood of warnings causes no more reports than one in this time.
const MIN_REPORT_INTERVAL: Duration = Duration::from_secs(6);
/// While there are problems, it looks this often whether they have ended.
const PROBLEM_INTERVAL: Duration = Duration::from_secs(60);

pub fn monitor(layout: &Layout, stop: &AtomicBool) -> Result<()> {
    let (started, mut log, mut retry) =
        (Instant::now(), WarningLog::new(layout.warnings()), Retry::default());
    let is_first_run = File::create_new(layout.runtime.join("monitored")).is_ok();
    if is_first_run {
        log.add(
            &format!(
                "{} -- release {} has booted --",
                rfc3339(now()),
                pqiot_os::release(&layout.root)
            ),
            Duration::ZERO,
        );
    }
    let backlog = if is_first_run { "--lines=all" } else { "--lines=0" };
    let mut warnings = Follower::start(&["--priority=warning", backlog])?;
    let has_mdns = layout.device()? == Device::Gateway;
    let mut name_keeper = has_mdns.then(NameKeeper::start).transpose()?;

    let (mut reporter, mut console, mut last_error) =
        (Reporter::new(layout)?, Console::default(), None);
    loop {
        let is_last = stop.load(Relaxed);
        for line in warnings.new_lines() {
            log.add(&line, started.elapsed());
            reporter.is_stale = true;
        }
        if is_last {
            return log.flush();
        }
        let retried = retry.step(layout, started.elapsed()).and_then(|is_due| {
            if is_due {
                pqiot_update::reboot()
            } else {
                Ok(())
            }
        });
        let error =
            log.flush().and(reporter.step()).and(retried).err().map(|error| format!("{error:#}"));
        // The warning comes back through the journal, so the same one must not be raised again.
        if let Some(error) = error.filter(|error| last_error.as_ref() != Some(error)) {
            warn!("{error}");
            last_error = Some(error);
        }
        console.step(layout, started.elapsed());
        name_keeper.iter_mut().try_for_each(|keeper| keeper.step(started.elapsed()))?;
        warnings.check_running()?;
        thread::sleep(STEP);
    }
}

/// Keeps the [`SystemReport`] current.
struct Reporter<'a> {
    layout: &'a Layout,
    device: Device,
    written: Option<(Instant, SystemReport)>,
    folder_times: [Option<SystemTime>; 2],
    is_stale: bool,
}

impl<'a> Reporter<'a> {
    fn new(layout: &'a Layout) -> Result<Self> {
        Ok(Self {
            layout,
            device: layout.device()?,
            written: None,
            folder_times: [None; 2],
            is_stale: true,
        })
    }

    fn step(&mut self) -> Result<()> {
        // Settings, orders and updates all replace files in these.
        let times = [&self.layout.runtime, &self.layout.identity]
            .map(|dir| dir.metadata().and_then(|dir| dir.modified()).ok());
        self.is_stale |= std::mem::replace(&mut self.folder_times, times) != times;
        let is_due = self.written.as_ref().is_none_or(|(then, report)| {
            (self.is_stale && then.elapsed() >= MIN_REPORT_INTERVAL)
                || (!report.problems.is_empty() && then.elapsed() >= PROBLEM_INTERVAL)
        });
        if !is_due {
            return Ok(());
        }
        let report = pqiot_doctor::system_report(self.layout, self.device);
        if self.written.as_ref().is_none_or(|(_, written)| *written != report) {
            state_file::write(&self.layout.runtime.join(SystemReport::FILE), &report)?;
        }
        (self.written, self.is_stale) = (Some((Instant::now(), report)), false);
        Ok(())
    }
}
