//! The entry point of a worker process.

use anyhow::Result;

use crate::{
    cpu, energy, handshake,
    job::Job,
    link, memory,
    worker::{reply_with_error, reply_with_label},
};

/// Does the job that `json` describes. An error is sent to the main process in place of a reply.
pub fn run_worker(json: &str) -> Result<()> {
    let outcome = match serde_json::from_str(json)? {
        Job::Cpu(case, task) => reply_with_label(case).and_then(|()| cpu::serve(case, task)),
        Job::Energy(case, cpu) => reply_with_label(case).and_then(|()| energy::serve(case, cpu)),
        Job::Echo => link::probe::echo(),
        Job::Probe(link) => link::probe::serve(&link),
        Job::Memory => memory::probe::serve(),
        Job::Connect(case, task) => {
            reply_with_label(case).and_then(|()| handshake::serve(case.algorithm(), *task))
        }
    };
    outcome.or_else(|error| reply_with_error(&error))
}
