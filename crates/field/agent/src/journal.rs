//! Follows systemd's journal.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use anyhow::{ensure, Context, Result};
use pqiot_os::process::{command, spawn};

use crate::warning_log::JOURNAL_OPTIONS;

const MAX_UNREAD_LINES: usize = 1000;

pub struct Follower {
    journalctl: Child,
    lines: Receiver<Vec<u8>>,
}

impl Follower {
    /// `options` tell journalctl which lines are wanted.
    pub fn start(options: &[&str]) -> Result<Self> {
        let mut journalctl = spawn(
            command("journalctl")
                .arg("--follow")
                .args(options)
                .args(JOURNAL_OPTIONS)
                .stdout(Stdio::piped()),
        )?;
        let output = journalctl.stdout.take().context("journalctl has no output")?;
        let (sender, lines) = mpsc::sync_channel(MAX_UNREAD_LINES);
        thread::spawn(move || {
            BufReader::new(output)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self { journalctl, lines })
    }

    pub fn new_lines(&self) -> impl Iterator<Item = String> + '_ {
        let lines = self.lines.try_iter().take(MAX_UNREAD_LINES);
        lines.map(|line| String::from_utf8_lossy(&line).into_owned())
    }

    pub fn check_running(&mut self) -> Result<()> {
        ensure!(self.journalctl.try_wait()?.is_none(), "journalctl has ended");
        Ok(())
    }
}
