//! The Cortex-M4 node (see docs/field/m4.md). One loop measures, connects and delivers.
#![no_std]
#![no_main]

extern crate alloc;

mod recorder;
mod uplink;

use alloc::{format, string::ToString};

use m4_board::{clock::uptime_ms, flash, random, serial, IS_EMULATED, RELEASE};
use m4_client::{Algorithms, Config, Serial, Transport};
use m4_crypto::{
    group::X25519MLKEM768,
    signature::{ML_DSA_44, ML_DSA_65},
};
use pqiot_m4::identity::Identity;
use rustls::{crypto::WebPkiSupportedAlgorithms, SignatureScheme};

use crate::{recorder::Recorder, uplink::Uplink};

const COMPLAINT_INTERVAL_MS: u64 = 10_000;

/// `pqiot_m4::identity::SIGNATURES` names the same signatures.
static ALGORITHMS: Algorithms = Algorithms {
    group: &X25519MLKEM768,
    signs: &[&ML_DSA_65, &ML_DSA_44],
    verifies: WebPkiSupportedAlgorithms {
        all: &[&ML_DSA_65, &ML_DSA_44],
        mapping: &[
            (SignatureScheme::ML_DSA_65, &[&ML_DSA_65]),
            (SignatureScheme::ML_DSA_44, &[&ML_DSA_44]),
        ],
    },
};

#[cortex_m_rt::entry]
fn main() -> ! {
    let fault = m4_board::init();
    serial::log(&format!("pqiot {RELEASE} on {}", m4_board::NAME));
    if IS_EMULATED {
        serial::log("this build is for tests: its random numbers and its readings are not real");
    }
    if let Some(fault) = &fault {
        serial::log(&format!("it has restarted after {fault}"));
        // A fault that recurs must not flood the line.
        sleep(1000);
    }
    random::reseed();
    let identity = Identity::from_bytes(flash::identity());
    let identity = identity.unwrap_or_else(|error| complain_for_ever(&error.to_string()));
    let config = Config::new(&identity.credentials, &ALGORITHMS);
    let config = config.unwrap_or_else(|error| complain_for_ever(&error.to_string()));

    let mut uplink = Uplink::new(identity.name, config, fault.is_some());
    let mut recorder = Recorder::open(identity.interval_s, fault);
    let mut transport = Serial::default();
    loop {
        m4_board::feed_watchdog();
        recorder.measure_if_due();
        uplink.poll(&mut recorder, &mut transport);
        transport.wait();
    }
}

fn sleep(duration_ms: u64) {
    let end_ms = uptime_ms() + duration_ms;
    while uptime_ms() < end_ms {
        m4_board::feed_watchdog();
        serial::wait();
    }
}

/// The gateway may start to listen at any time.
fn complain_for_ever(complaint: &str) -> ! {
    loop {
        serial::log(complaint);
        sleep(COMPLAINT_INTERVAL_MS);
    }
}
