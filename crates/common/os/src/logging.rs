//! Sets up the `log` crate. `PQIOT_LOG` chooses the level, in env_logger's syntax.

use std::{env, io::Write, os::fd::AsFd};

use env_logger::{Builder, Env, Target};
use log::Level;

/// Logs to standard output, for a service whose log is all that it prints.
pub fn to_stdout() {
    init(Target::Stdout, is_journal(std::io::stdout()));
}

/// Logs to standard error, for a command that prints a result.
pub fn to_stderr() {
    init(Target::Stderr, is_journal(std::io::stderr()));
}

fn init(target: Target, is_journal: bool) {
    let mut builder = Builder::from_env(Env::new().filter_or("PQIOT_LOG", "pqiot=info"));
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
}

/// Returns true if systemd reads `stream`, and so a priority before each line (systemd.exec(5)).
fn is_journal(stream: impl AsFd) -> bool {
    let id = rustix::fs::fstat(stream).map(|file| format!("{}:{}", file.st_dev, file.st_ino));
    id.is_ok_and(|id| env::var("JOURNAL_STREAM") == Ok(id))
}
