//! Sets up the `log` crate. `PQIOT_LOG` names the lowest level that is shown.

use std::{env, io::Write, os::fd::AsFd};

use env_logger::{Builder, Target};
use log::{Level, LevelFilter};

/// Logs to standard output, for a service whose log is all that it prints.
pub fn to_stdout() {
    init(Target::Stdout, is_journal(std::io::stdout()));
}

/// Logs to standard error, for a command that prints a result.
pub fn to_stderr() {
    init(Target::Stderr, is_journal(std::io::stderr()));
}

fn init(target: Target, is_journal: bool) {
    let setting = env::var("PQIOT_LOG").unwrap_or_default();
    let level = parse_level(&setting);
    let mut builder = Builder::new();
    builder.filter_module("pqiot", level.unwrap_or(LevelFilter::Info));
    builder.target(target).format(move |out, record| {
        // Information goes out as syslog's "notice", the lowest priority that the console shows.
        let (priority, label) = match record.level() {
            Level::Error => ("<3>", "error: "),
            Level::Warn => ("<4>", "warning: "),
            Level::Info => ("<5>", ""),
            Level::Debug | Level::Trace => ("<7>", "debug: "),
        };
        writeln!(out, "{}{label}{}", if is_journal { priority } else { "" }, record.args())
    });
    builder.init();
    if level.is_none() {
        log::warn!("PQIOT_LOG is {setting:?}, and must be error, warning, info or debug");
    }
}

fn parse_level(setting: &str) -> Option<LevelFilter> {
    match &*setting.trim().to_lowercase() {
        "" => Some(LevelFilter::Info),
        // As journalctl and the log itself spell it.
        "warning" => Some(LevelFilter::Warn),
        name => name.parse().ok(),
    }
}

/// Returns true if systemd reads `stream`, and so a priority before each line (systemd.exec(5)).
fn is_journal(stream: impl AsFd) -> bool {
    let id = rustix::fs::fstat(stream).map(|file| format!("{}:{}", file.st_dev, file.st_ino));
    id.is_ok_and(|id| env::var("JOURNAL_STREAM") == Ok(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_known_by_its_usual_names_and_a_typo_is_not() {
        use LevelFilter::{Info, Warn};
        let levels = ["", "warning", "WARN", "info", "wraning"].map(parse_level);
        assert_eq!(levels, [Some(Info), Some(Warn), Some(Warn), Some(Info), None]);
    }
}
