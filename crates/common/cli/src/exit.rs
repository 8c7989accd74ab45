//! How a command ends.

use std::{
    io,
    process::ExitCode,
    sync::{atomic::AtomicBool, Arc},
};

use anyhow::{Error, Result};
use pqiot_os::BadInput;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

pub const EXIT_STATUS_HELP: &str =
    "Exit status: 0 success, 1 failure, 2 bad input, 130 interrupted.";

/// Prints `error`, and returns its exit status. `is_bad_input` is true for the program's own kinds
/// of bad input, beyond [`BadInput`].
pub fn report_error(error: &Error, is_bad_input: bool) -> ExitCode {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS; // `pqiot algorithms | head`
    }
    eprintln!("error: {error:#}");
    ExitCode::from(if is_bad_input || error.is::<BadInput>() { 2 } else { 1 })
}

/// Returns a flag that is set by SIGINT or SIGTERM. A second signal ends the program at once.
pub fn stop_flag() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 130, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}
