//! Passes the lab's commands to `pqiot-lab`, as git does with its own.

use std::{env, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use pqiot_cli::LAB_COMMANDS;

/// The lab's commands, for `pqiot --help` and for suggestions after a typing mistake.
pub fn subcommands() -> impl Iterator<Item = clap::Command> {
    LAB_COMMANDS.into_iter().map(|(name, about)| clap::Command::new(name).about(about))
}

/// Replaces this process with `pqiot-lab` if the command line is one of its commands, or asks for
/// help on one. Otherwise it returns.
pub fn exec_if_asked_for() -> Result<()> {
    let command = env::args_os().skip(1).take(2).find(|word| word != "help");
    if !command.is_some_and(|command| LAB_COMMANDS.iter().any(|(name, _)| command == *name)) {
        return Ok(());
    }
    let lab = env::current_exe()?.with_file_name("pqiot-lab");
    let error = Command::new(&lab).args(env::args_os().skip(1)).exec();
    Err(error).with_context(|| format!("cannot start {}, which has this command", lab.display()))
}
