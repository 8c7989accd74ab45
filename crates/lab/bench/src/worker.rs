//! Worker processes: this same program, started with [`ARGUMENT`] and a job.
//!
//! A worker answers its job, and then each request, with one line of JSON.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail, ensure, Result};
use pqiot_os::process as programs;
use pqiot_tls::cpu::PORTABLE_ENVIRONMENT;
use serde::{de::DeserializeOwned, Deserialize, Serialize};

use crate::{
    cpu, energy, handshake, link, memory,
    session::{Session, Stop},
    subject::Subject,
};

pub const ARGUMENT: &str = "--internal-worker";

/// Generous, because valgrind inside an emulator is slow. It is there to end a hang.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Cpu(Subject, cpu::Task),
    /// On this CPU.
    Energy(Subject, usize),
    Memory,
    Connect(Subject, Box<handshake::Task>),
    Echo,
    Probe(pqiot_runs::Link),
}

/// The worker's `main`. An error goes to the director, in place of the answer that it awaits.
pub fn serve(job: &str) -> Result<()> {
    let outcome = match serde_json::from_str(job)? {
        Job::Cpu(subject, task) => introduce(subject).and_then(|()| cpu::serve(subject, task)),
        Job::Energy(subject, cpu) => introduce(subject).and_then(|()| energy::serve(subject, cpu)),
        Job::Echo => link::probe::echo(),
        Job::Probe(link) => link::probe::serve(&link),
        Job::Memory => memory::probe::serve(),
        Job::Connect(subject, task) => {
            introduce(subject).and_then(|()| handshake::serve(subject.algorithm(), *task))
        }
    };
    outcome.or_else(|error| send(io::stdout(), &Err::<(), _>(format!("{error:#}"))))
}

/// Only the worker can say which code path it takes.
pub(crate) fn introduce(subject: Subject) -> Result<()> {
    reply(&pqiot_algorithms::label(subject.implementation()))
}

pub(crate) fn reply(answer: &impl Serialize) -> Result<()> {
    send(io::stdout(), &Ok::<_, String>(answer))
}

/// Ends when the director goes away.
pub(crate) fn requests<T: DeserializeOwned>() -> impl Iterator<Item = T> {
    io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

fn send(mut to: impl Write, message: &impl Serialize) -> Result<()> {
    Ok(to.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

/// The director's end of a worker.
pub(crate) struct Worker {
    /// For each answer.
    pub patience: Duration,
    child: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
    complaints: File,
    stop: Stop,
}

impl Worker {
    /// This program, to be given to [`Worker::start`] as it is or inside another.
    pub fn command() -> Result<Command> {
        Ok(programs::supervised(&env::current_exe()?))
    }

    pub fn start(mut command: Command, job: &Job, session: &Session) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.arg(ARGUMENT).arg(serde_json::to_string(job)?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        set_code_paths(&mut command, session.plan.portable);
        let mut child = programs::spawn(&mut command)?;
        let (sender, replies) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        thread::spawn(move || {
            output.lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            patience: PATIENCE,
            requests: child.stdin.take().expect("it is piped"),
            child,
            replies,
            complaints,
            stop: session.stop.clone(),
        })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        // If it has died, receiving says how.
        let _ = send(&self.requests, request);
        self.receive()
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let deadline = Instant::now() + self.patience;
        loop {
            match self.replies.recv_timeout(Duration::from_millis(500)) {
                Ok(line) => {
                    return serde_json::from_str::<Result<T, String>>(&line)?
                        .map_err(|reason| anyhow!(reason))
                }
                Err(RecvTimeoutError::Timeout) => {
                    ensure!(!self.stop.requested(), "interrupted");
                    ensure!(Instant::now() < deadline, "it gave no answer in {:?}", self.patience);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.child.wait()?;
                    self.complaints.rewind()?;
                    let mut said = Vec::new();
                    self.complaints.read_to_end(&mut said)?;
                    let said = programs::log_tail(&String::from_utf8_lossy(&said));
                    bail!("{}", format!("its process ended ({status}) {said}").trim_end());
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The plan alone decides, so that a variable left in the owner's shell cannot belie a label.
pub(crate) fn set_code_paths(command: &mut Command, portable: bool) {
    for (name, value) in PORTABLE_ENVIRONMENT {
        match portable {
            true => command.env(name, value),
            false => command.env_remove(name),
        };
    }
}
