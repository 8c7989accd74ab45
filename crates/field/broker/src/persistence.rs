//! Sets Mosquitto's persistence file aside if it is damaged, so that the broker can start.
//!
//! The file has no checksum, and its format is Mosquitto's own. So Mosquitto is asked: a trial
//! process loads the file, and nothing else of the broker's. A wrong key or a taken port can
//! therefore never cost the file.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::Stdio,
};

use anyhow::{ensure, Context, Result};
use log::{error, warn};
use pqiot_device::broker_data::{damage_report, DAMAGED_FILE, PERSISTENCE_FILE};
use pqiot_os::process::{command, log_tail, spawn};
use rustix::{
    fs::{memfd_create, MemfdFlags},
    process::Signal,
};

use crate::chunks;

/// No socket can have the listener's path, so the trial ends after loading, and saves nothing.
const TRIAL_CONFIGURATION: &str = "user root\nlog_dest stderr\nlog_timestamp false\n\
                                   listener 0 /dev/null/trial\n";
const LOADING_HAS_ENDED: &str = "Opening unix listen socket";
/// Mosquitto goes on after all but the first of these, without some of its messages or sessions.
const SIGNS_OF_DAMAGE: [&str; 5] = [
    "Couldn't open database",
    "Persistence file is empty",
    "Unsupported chunk",
    "may be corrupt",
    "Persistence found a subscription with no",
];
const CRASHES: [Signal; 3] = [Signal::SEGV, Signal::BUS, Signal::ABORT];

/// `dir` is the `persistence_location` of a Mosquitto that is not running. Only the newest damaged
/// file is kept.
pub fn set_aside_if_damaged(dir: &Path) -> Result<()> {
    let file = dir.join(PERSISTENCE_FILE);
    if file.exists() {
        let damage =
            find_damage(dir).with_context(|| format!("cannot check {}", file.display()))?;
        if let Some(damage) = damage {
            error!("{} is damaged: {damage}", file.display());
            fs::rename(&file, dir.join(DAMAGED_FILE))
                .with_context(|| format!("cannot set {} aside", file.display()))?;
        }
    }
    damage_report(dir).inspect(|report| warn!("{report}"));
    Ok(())
}

/// Returns what shows the damage, or None if Mosquitto loads the whole file.
fn find_damage(dir: &Path) -> Result<Option<String>> {
    match run_trial(dir, true)? {
        Trial::Started => {
            let file = fs::read(dir.join(PERSISTENCE_FILE))?;
            Ok(chunks::check(&file).err().map(|error| error.to_string()))
        }
        Trial::Complained(line) => Ok(Some(format!("Mosquitto says {line:?}"))),
        Trial::Crashed => {
            let starts_without = matches!(run_trial(dir, false)?, Trial::Started);
            ensure!(starts_without, "mosquitto crashes without that file too");
            Ok(Some("Mosquitto crashes as it loads it".to_owned()))
        }
    }
}

enum Trial {
    Started,
    /// With the line of its log.
    Complained(String),
    Crashed,
}

fn run_trial(dir: &Path, loads_file: bool) -> Result<Trial> {
    // The configuration is in memory, since the disk may be full. Mosquitto refuses a pipe.
    let mut configuration = File::from(memfd_create("mosquitto.conf", MemfdFlags::CLOEXEC)?);
    writeln!(configuration, "{TRIAL_CONFIGURATION}persistence {loads_file}")?;
    let mut mosquitto = command("mosquitto");
    mosquitto.args(["-c", "/dev/stdin"]).current_dir(dir).env_remove("OPENSSL_CONF");
    let mut process = spawn(mosquitto.stdin(configuration).stderr(Stdio::piped()))?;

    let mut log = String::new();
    for line in BufReader::new(process.stderr.take().context("it has no log")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        log += &line;
        // A damaged file can cause a warning for every eight bytes, so the first ends the trial.
        if SIGNS_OF_DAMAGE.iter().any(|sign| line.contains(sign)) {
            process.kill()?;
            process.wait()?;
            return Ok(Trial::Complained(line.trim().to_owned()));
        }
    }
    let status = process.wait()?;
    if log.contains(LOADING_HAS_ENDED) {
        return Ok(Trial::Started);
    }
    let has_crashed = CRASHES.iter().any(|crash| status.signal() == Some(crash.as_raw()));
    ensure!(has_crashed, "mosquitto ended with {status}: {}", log_tail(&log));
    Ok(Trial::Crashed)
}
