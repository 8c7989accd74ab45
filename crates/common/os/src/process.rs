//! Finds other programs, and runs them so that none outlives us.

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Context, Result};
use rustix::process::{kill_process, set_parent_process_death_signal, Pid, Signal};

/// Finds a program on PATH or in sbin. Mosquitto and ethtool are in sbin, which a user's PATH often
/// lacks.
pub fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|file| file.is_file())
}

pub fn command(name: &str) -> Command {
    supervised(find(name).as_deref().unwrap_or(name.as_ref()))
}

/// Prepares a child that cannot outlive this process. Ctrl-C does not reach it, so that the caller
/// can stop it cleanly.
#[allow(unsafe_code)]
pub fn supervised(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.process_group(0).stdin(Stdio::null());
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    command
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot start {}", name_of(command)))
}

fn name_of(command: &Command) -> String {
    let path = Path::new(command.get_program());
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Runs a command to its end, and returns its standard output.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output =
        spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?.wait_with_output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed: {}", name_of(command), log_tail(&stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Returns the last lines of a program's log, joined into one, for an error message.
pub fn log_tail(log: &str) -> String {
    // When valgrind itself fails, its reason comes before pages of advice.
    let log = log.split("host stacktrace:").next().unwrap_or(log);
    let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(6)..].join(" ")
}

/// A background program, which is killed when this is dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts the program, and waits for `ready` on its standard error, which goes to `log`.
    pub fn start(command: &mut Command, log: PathBuf, ready: &str) -> Result<Self> {
        File::create(&log)?;
        let child = spawn(command.stderr(File::options().append(true).open(&log)?))?;
        let mut daemon = Self { child, log };
        let deadline = Instant::now() + Duration::from_secs(120);
        while !daemon.log().contains(ready) {
            if !daemon.is_running() || Instant::now() > deadline {
                bail!("{} did not start: {}", name_of(command), log_tail(&daemon.log()));
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(daemon)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Once the log is over 8 MiB, copies it to NAME.log.1 and empties it. On a full disk the copy
    /// fails, and the log is still emptied.
    pub fn rotate_log(&self) {
        if self.log.metadata().is_ok_and(|metadata| metadata.len() > 8 << 20) {
            let _ = fs::copy(&self.log, self.log.with_extension("log.1"));
            let _ = File::create(&self.log);
        }
    }

    /// Sends SIGTERM and waits. Returns true if the program exited successfully.
    pub fn stop(&mut self) -> io::Result<bool> {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        }
        Ok(self.child.wait()?.success())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
