//! Measures at the interval, keeps the readings, and knows the node's problems.

use alloc::{format, string::String, vec::Vec};

use m4_board::{clock::uptime_ms, fault::Fault, flash::Storage, IS_EMULATED};
use m4_client::wall_clock;
use m4_delivery::{Now, Problem, Queue};

/// A restart or a loss is a problem for this long.
const NOTICE_MS: u64 = 24 * 3_600_000;
/// An error of the flash restarts the node, which reports it as a fault.
pub const FLASH_FAILED: &str = "the flash has failed";

pub struct Recorder {
    pub queue: Queue<Storage>,
    interval_ms: u64,
    next_ms: u64,
    is_sensor_silent: bool,
    dropped_at_ms: Option<u64>,
    fault: Option<Fault>,
}

pub fn now() -> Now {
    Now { uptime_ms: uptime_ms(), boot_ms: wall_clock::boot_ms() }
}

impl Recorder {
    pub fn open(interval_s: u32, fault: Option<Fault>) -> Self {
        let key_id = getrandom::u64().expect("the generator is seeded");
        let queue = Queue::open(Storage, key_id).expect(FLASH_FAILED);
        let interval_ms = 1000 * u64::from(interval_s.max(1));
        Self { queue, interval_ms, next_ms: 0, is_sensor_silent: false, dropped_at_ms: None, fault }
    }

    pub fn measure_if_due(&mut self) {
        let now = now();
        if now.uptime_ms < self.next_ms {
            return;
        }
        self.next_ms = (now.uptime_ms + 1).next_multiple_of(self.interval_ms);
        let (temperature, dropped) = (m4_board::temperature_quarters(), self.queue.dropped());
        self.queue.push(now, temperature).expect(FLASH_FAILED);
        self.is_sensor_silent = temperature.is_none();
        if self.queue.dropped() != dropped {
            self.dropped_at_ms = Some(now.uptime_ms);
        }
    }

    /// `refusal` is why the collector has refused a reading.
    pub fn problems(&self, refusal: Option<&str>) -> Vec<Problem> {
        let is_recent = |then_ms| uptime_ms() < then_ms + NOTICE_MS;
        let when = |is_so: bool, message: &str| is_so.then(|| String::from(message));
        let restart = self.fault.as_ref().filter(|_| is_recent(0));
        let all = [
            ("m4-node-emulated", when(IS_EMULATED, "it runs the emulator's firmware")),
            ("m4-node-restarted", restart.map(|fault| format!("it has restarted after {fault}"))),
            ("node-fault", when(self.is_sensor_silent, "its temperature sensor does not answer")),
            (
                "m4-node-queue-full",
                when(
                    self.dropped_at_ms.is_some_and(is_recent),
                    "it has dropped its oldest readings",
                ),
            ),
            (
                "readings-set-aside",
                refusal.map(|why| format!("the collector refuses a reading: {why}")),
            ),
        ];
        all.into_iter()
            .filter_map(|(code, message)| Some(Problem { code, message: message? }))
            .collect()
    }
}
