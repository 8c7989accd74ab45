//! Bounds how long input has waited in a serial port's buffer. The line carries no times.

/// Input whose arrival is known less well than this has no usable time.
const MAX_UNCERTAINTY_MS: i64 = 1000;
/// After a stall the kernel refills the buffer in parts, so for this long a short read does not
/// show that all has been read.
const REFILL_MS: i64 = 100;

/// The uptimes between which something happened.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Window {
    pub earliest_ms: i64,
    pub latest_ms: i64,
}

impl Window {
    pub fn is_precise(self) -> bool {
        self.latest_ms - self.earliest_ms <= MAX_UNCERTAINTY_MS
    }
}

/// What a read found in the buffer.
pub enum Found {
    Nothing,
    /// Less than was asked for.
    Rest,
    /// There may be more.
    Part,
}

#[derive(Clone)]
pub struct Backlog {
    /// When the input of the last read arrived.
    pub arrival: Window,
    empty_at_ms: i64,
    refilled_at_ms: i64,
}

impl Backlog {
    pub fn empty_at(uptime_ms: i64) -> Self {
        let arrival = Window { earliest_ms: uptime_ms, latest_ms: uptime_ms };
        Self { arrival, empty_at_ms: uptime_ms, refilled_at_ms: uptime_ms }
    }

    /// Records a read. The process may have stalled at any point between its two uptimes.
    pub fn record(&mut self, began_ms: i64, ended_ms: i64, found: Found) {
        if ended_ms - self.arrival.latest_ms > MAX_UNCERTAINTY_MS {
            self.refilled_at_ms = ended_ms + REFILL_MS;
        }
        self.arrival = Window { earliest_ms: self.empty_at_ms, latest_ms: ended_ms };
        match found {
            Found::Nothing => self.empty_at_ms = began_ms,
            Found::Rest if began_ms >= self.refilled_at_ms => self.empty_at_ms = began_ms,
            Found::Rest | Found::Part => {}
        }
    }

    pub fn is_catching_up(&self) -> bool {
        self.arrival.latest_ms - self.empty_at_ms > MAX_UNCERTAINTY_MS
    }
}

#[cfg(test)]
mod tests {
    use super::{Found::*, *};

    /// Returns whether each read's input has a usable time.
    fn precise<const N: usize>(reads: [(i64, i64, Found); N]) -> [bool; N] {
        let mut backlog = Backlog::empty_at(0);
        reads.map(|(began_ms, ended_ms, found)| {
            backlog.record(began_ms, ended_ms, found);
            backlog.arrival.is_precise()
        })
    }

    #[test]
    fn all_that_waited_through_a_stall_is_imprecise_until_the_line_is_quiet() {
        for began_ms in [250, 30_000] {
            let reads = [
                (0, 250, Nothing),
                (began_ms, 30_000, Part),
                (30_000, 30_001, Rest),
                (30_001, 30_002, Rest),
                (30_002, 30_022, Nothing),
                (30_022, 30_030, Rest),
            ];
            assert_eq!(precise(reads), [true, false, false, false, false, true]);
        }
    }

    #[test]
    fn a_line_that_is_never_quiet_catches_up_too() {
        let reads = [(0, 9000, Rest), (9000, 9100, Rest), (9100, 9110, Rest), (9110, 9120, Rest)];
        assert_eq!(precise(reads), [false, false, false, true]);
    }
}
