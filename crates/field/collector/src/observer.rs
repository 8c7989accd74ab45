//! Looks for the collector's own problems each second, and keeps them in a file for all who ask.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use pqiot_device::state_file;
use pqiot_fleet::Broker;
use pqiot_os::time::now;
use pqiot_problems::{Code, Inspector, Problem, SystemReport, Tracker};

use crate::fleet::Fleet;

/// The failures of the collector's own thread, each with its message.
#[derive(Default)]
pub struct Failures(Mutex<BTreeMap<Code, String>>);

impl Failures {
    pub fn set(&self, code: Code, message: Option<String>) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match message {
            Some(message) => all.insert(code, message),
            None => all.remove(&code),
        };
    }

    fn list(&self) -> Vec<Problem> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().map(|(&code, message)| Problem::new(code, message)).collect()
    }
}

pub struct Observer {
    fleet: Fleet,
    inspector: Inspector,
    tracker: Tracker,
    release: String,
    /// What the file has.
    written: Option<Broker>,
}

impl Observer {
    pub fn new(fleet: Fleet, inspector: Inspector) -> Self {
        let release = pqiot_os::release("/".as_ref());
        Self { fleet, inspector, tracker: Tracker::default(), release, written: None }
    }

    pub fn step(&mut self, failures: &Failures) {
        let SystemReport { mut problems, order } = self.inspector.inspect(now());
        problems.extend(failures.list());
        let problems = self.tracker.date(problems, Some(now()));
        let state = Some(Broker { release: Some(self.release.clone()), order, problems });
        // A failure is that of a full disk, which a reader sees for itself.
        if state != self.written && state_file::write(&self.fleet.state_file(), &state).is_ok() {
            self.written = state;
        }
    }
}
