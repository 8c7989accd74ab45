//! Carries out the jobs, and measures them.

use alloc::{
    string::{String, ToString},
    vec,
    vec::Vec,
};

use m4_board::{clock::awake_count, memory};
use m4_client::{Algorithms, Config, Connection, Error, Login, Serial, Transport};
use m4_crypto::{kem::Kem, signature::Signature};
use pqiot_m4::identity::Credentials;
use pqiot_m4_jobs::{Measurement, Traffic};
use rustls::{crypto::WebPkiSupportedAlgorithms, pki_types::SignatureVerificationAlgorithm};

use crate::algorithms::{self, flash_bytes, KEMS, SIGNATURES};

/// It has the length that pqm4 signs.
const MESSAGE: [u8; 59] = [0x5a; 59];

struct Meter {
    flash_bytes: u32,
    measurements: Vec<Measurement>,
}

impl Meter {
    fn new(flash_bytes: u32) -> Self {
        Self { flash_bytes, measurements: Vec::new() }
    }

    fn measure<T>(&mut self, operation: &str, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        fn in_a_frame_of_its_own<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        m4_board::feed_watchdog();
        let (before, start) = (memory::reset_peaks(), awake_count());
        let result = in_a_frame_of_its_own(work);
        let (count, peaks) = (awake_count() - start, memory::peaks());
        self.measurements.push(Measurement {
            operation: operation.into(),
            count,
            stack_bytes: (peaks.stack - before.stack) as u32,
            heap_bytes: (peaks.heap - before.heap) as u32,
            flash_bytes: self.flash_bytes,
            traffic: None,
        });
        result
    }
}

/// Counts a loop of known length. It fails in a QEMU without `-icount shift=0`, and on a core with no cycle counter.
pub fn counter_works() -> bool {
    const TURNS: u32 = 100_000;
    let start = awake_count();
    m4_board::clock::spin(TURNS);
    // A turn is two instructions, or up to five cycles. An interrupt may add a little.
    let most = if m4_board::IS_EMULATED { 202 } else { 502 };
    (199..=most).contains(&((awake_count() - start) * 100 / u64::from(TURNS)))
}

pub fn operations(algorithm: &str) -> Result<Vec<Measurement>, String> {
    let mut meter = Meter::new(flash_bytes(|name| name == algorithm));
    let is_right = match KEMS.iter().find(|kem| kem.name == algorithm) {
        Some(kem) => exchange(&mut meter, kem),
        None => sign(&mut meter, algorithms::signature(algorithm)?),
    };
    is_right.then_some(meter.measurements).ok_or_else(|| "its result is wrong".into())
}

fn exchange(meter: &mut Meter, kem: &Kem) -> bool {
    let (public, secret) = meter.measure("keygen", || kem.generate());
    meter.measure("encaps", || kem.encapsulate(&public)).is_some_and(|(ciphertext, shared)| {
        meter.measure("decaps", || kem.decapsulate(&secret, &ciphertext)) == Some(shared)
    })
}

fn sign(meter: &mut Meter, scheme: &Signature) -> bool {
    let (public, secret) = meter.measure("keygen", || scheme.generate());
    meter.measure("sign", || scheme.sign(&secret, &MESSAGE)).is_some_and(|signature| {
        meter.measure("verify", || scheme.verifies(&public, &MESSAGE, &signature))
            && !scheme.verifies(&public, &MESSAGE[1..], &signature)
    })
}

/// What it leaks is freed by the restart after the job.
pub fn connections(
    transport: &mut Serial,
    group: &str,
    signatures: &[&str],
    credentials: &Credentials<'static>,
) -> Result<Vec<Measurement>, String> {
    let (group, mut all, mut mapping) = (algorithms::group(group)?, Vec::new(), Vec::new());
    for name in signatures {
        let scheme = algorithms::signature(name)?;
        all.push(scheme as &dyn SignatureVerificationAlgorithm);
        mapping.push((scheme.scheme, &*vec![scheme as &dyn SignatureVerificationAlgorithm].leak()));
    }
    let verifies = WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() };
    let config = Config::new(credentials, &Algorithms { group, signs: &SIGNATURES, verifies });
    let config = config.map_err(|error| error.to_string())?;

    let mut meter = Meter::new(flash_bytes(|name| {
        [group.kem.name, credentials.algorithm].contains(&name) || signatures.contains(&name)
    }));
    for (operation, must_resume) in [("connect", false), ("resume", true)] {
        (transport.stream_bytes, transport.line_bytes) = (0, 0);
        let is_resumed = meter.measure(operation, || connect(&config, transport));
        let traffic =
            Traffic { tls_bytes: transport.stream_bytes, link_bytes: transport.line_bytes };
        meter.measurements.last_mut().expect("it was just added").traffic = Some(traffic);
        transport.close();
        if is_resumed.map_err(|error| error.to_string())? != must_resume {
            return Err("the broker did not resume the session".into());
        }
    }
    Ok(meter.measurements)
}

/// Connects up to the CONNACK. Returns true if the session was resumed.
fn connect(config: &Config, transport: &mut Serial) -> Result<bool, Error> {
    let mut connection =
        Connection::open(config, &Login { client_id: "m4", will: None }, transport)?;
    while connection.poll(transport)?.is_none() {
        transport.wait();
    }
    Ok(connection.is_resumed())
}
