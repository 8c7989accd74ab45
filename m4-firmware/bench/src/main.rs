//! The firmware of the m4 suite (see docs/lab/m4.md). It asks the host for a job, does it, reports,
//! and restarts, so that each job begins with the same memory.
#![no_std]
#![no_main]

extern crate alloc;

mod algorithms;
mod measure;

use alloc::{format, vec, vec::Vec};

use m4_board::{clock::uptime_ms, random};
use m4_client::{Error, Serial, Transport};
use pqiot_m4_jobs::{Firmware, Job, Outcome, Report, VERSION};

/// The host may not be listening yet, or may have gone.
const EXCHANGE_TIMEOUT_MS: u64 = 10_000;
const MAX_JOB_BYTES: usize = 32 * 1024;

#[cortex_m_rt::entry]
fn main() -> ! {
    let fault = m4_board::init();
    random::reseed();
    let mut transport = Serial::default();
    let job = exchange(&mut transport, Outcome::Started { fault }).leak();
    let measured = match postcard::from_bytes(job) {
        _ if !measure::counter_works() => {
            Err("the counter of cycles or instructions does not work".into())
        }
        Ok(Job::Operations { algorithm }) => measure::operations(algorithm),
        Ok(Job::Connections { group, signatures, credentials }) => {
            measure::connections(&mut transport, group, &signatures, &credentials)
        }
        Err(error) => Err(format!("the firmware cannot read the job: {error}")),
    };
    exchange(&mut transport, measured.map_or_else(Outcome::Failed, Outcome::Measured));
    m4_board::restart()
}

/// Sends a report until the host answers, and returns that answer.
fn exchange(transport: &mut Serial, outcome: Outcome) -> Vec<u8> {
    let firmware = Firmware {
        release: m4_board::RELEASE.into(),
        board: m4_board::NAME.into(),
        is_emulated: m4_board::IS_EMULATED,
        libraries: env!("LIBRARIES").into(),
        compilers: env!("COMPILERS").into(),
    };
    let report = postcard::to_allocvec(&Report { version: VERSION, firmware, outcome });
    let report = report.expect("it has only text and numbers");
    let message = [&(report.len() as u32).to_be_bytes()[..], &report].concat();
    loop {
        m4_board::feed_watchdog();
        transport.open();
        let answer = try_exchange(transport, &message);
        transport.close();
        match answer {
            Ok(answer) => return answer,
            Err(_) => transport.wait(),
        }
    }
}

fn try_exchange(transport: &mut Serial, mut message: &[u8]) -> Result<Vec<u8>, Error> {
    let deadline_ms = uptime_ms() + EXCHANGE_TIMEOUT_MS;
    let mut read_exact = |mut buffer: &mut [u8]| loop {
        message = &message[transport.write(message)..];
        let length = transport.read(buffer)?;
        buffer = &mut buffer[length..];
        match buffer {
            [] => return Ok(()),
            _ if uptime_ms() > deadline_ms => return Err(Error::Timeout),
            _ => transport.wait(),
        }
    };
    let mut length = [0; 4];
    read_exact(&mut length)?;
    let mut answer = match u32::from_be_bytes(length) as usize {
        0 => return Ok(Vec::new()),
        length @ ..=MAX_JOB_BYTES => vec![0; length],
        _ => return Err(Error::TooLarge),
    };
    read_exact(&mut answer).map(|()| answer)
}
