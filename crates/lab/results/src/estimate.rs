//! A measured figure with its uncertainty, and the one rule that says when two figures tie.

use std::ops::Add;

use serde::Serialize;

use crate::{interval::Interval, sample::Metric};

/// Times differ by this share from one process to the next, with the layout of code and memory.
const TIME_MARGIN: f64 = 0.05;
/// Interrupts and rejection sampling move a count of instructions by this share, even between medians.
const INSTRUCTION_MARGIN: f64 = 0.01;
/// The two ends of a connection race to close it, which adds or saves this many packets.
const CLOSING_PACKETS: f64 = 2.0;
/// The Ethernet, IP and TCP headers of one such packet.
const EMPTY_PACKET_BYTES: f64 = 66.0;
/// Vector code aligns its stack, so a peak depends this much on where the stack began.
const STACK_ALIGNMENT_BYTES: f64 = 64.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// The 95% interval, which includes the spread between repeats. One time alone has none.
    pub interval: Option<Interval>,
    /// The largest difference that the method itself can cause, however many samples there are.
    #[serde(skip)]
    margin: f64,
    /// Whether it is an emulator's time, which says nothing about any processor.
    #[serde(skip)]
    is_emulated: bool,
}

impl Estimate {
    /// `in_emulator` says that the run was emulated, which leaves sizes and counts valid.
    pub fn new(metric: Metric, value: f64, interval: Option<Interval>, in_emulator: bool) -> Self {
        if metric.depends_on_speed() {
            return Self { value, interval, margin: value * TIME_MARGIN, is_emulated: in_emulator };
        }
        if metric == Metric::Instructions {
            return Self {
                value,
                interval,
                margin: value * INSTRUCTION_MARGIN,
                is_emulated: false,
            };
        }
        let margin = match metric {
            Metric::Packets => CLOSING_PACKETS,
            Metric::Bytes | Metric::OtherBytes => CLOSING_PACKETS * EMPTY_PACKET_BYTES,
            Metric::PeakMemory => STACK_ALIGNMENT_BYTES,
            _ => 0.0,
        };
        Self { interval: interval.or(Some(Interval::point(value))), margin, ..Self::exact(value) }
    }

    /// Returns a figure that has no noise, such as the size of a key.
    pub fn exact(value: f64) -> Self {
        Self { value, interval: Some(Interval::point(value)), margin: 0.0, is_emulated: false }
    }

    /// Returns false for an emulator's time, and for a time that was taken only once.
    pub fn is_rankable(self) -> bool {
        !self.is_emulated && self.interval.is_some()
    }

    pub fn margin(self) -> f64 {
        self.margin
    }

    /// Returns true if the intervals do not overlap, and the method cannot explain the difference.
    pub fn clearly_less_than(self, other: Self) -> bool {
        let are_apart = self.interval.zip(other.interval).is_some_and(|(a, b)| a.high < b.low);
        self.is_rankable() && other.is_rankable() && are_apart && self.is_beyond_margin_of(other)
    }

    pub(crate) fn is_beyond_margin_of(self, other: Self) -> bool {
        (other.value - self.value).abs() > self.margin.min(other.margin)
    }

    /// Returns true if neither is clearly less. A figure that is not rankable ties with any other.
    pub fn ties_with(self, other: Self) -> bool {
        !self.clearly_less_than(other) && !other.clearly_less_than(self)
    }

    /// Returns true if it is the least of `all` or ties for that, and so leads at least one other.
    pub fn is_best_of(self, all: &[Self]) -> bool {
        let is_beaten = |figure: Self| all.iter().any(|other| other.clearly_less_than(figure));
        self.is_rankable() && !is_beaten(self) && all.iter().any(|&other| is_beaten(other))
    }

    /// Returns it multiplied by a positive `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        let scale = |Interval { low, high }| Interval { low: low * factor, high: high * factor };
        let interval = self.interval.map(scale);
        Self { value: self.value * factor, interval, margin: self.margin * factor, ..self }
    }

    /// Returns it with an interval that reaches `amount` lower, for a known bias of up to that much.
    pub fn overstated_by(self, amount: f64) -> Self {
        let lower = |Interval { low, high }| Interval { low: (low - amount).max(0.0), high };
        Self { interval: self.interval.map(lower), ..self }
    }

    /// Returns what it would be if the part that costs `old` cost `new`.
    pub fn replacing(self, old: Self, new: Self) -> Self {
        let sum = self + new;
        let subtract = |(sum, old): (Interval, Interval)| Interval {
            low: (sum.low - old.high).max(0.0),
            high: (sum.high - old.low).max(0.0),
        };
        Self {
            value: (sum.value - old.value).max(0.0),
            interval: sum.interval.zip(old.interval).map(subtract),
            margin: self.margin.max(new.margin),
            ..sum
        }
    }
}

/// The ends of the intervals are added, since what slows one operation slows the next too.
impl Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let add =
            |(a, b): (Interval, Interval)| Interval { low: a.low + b.low, high: a.high + b.high };
        Self {
            value: self.value + other.value,
            interval: self.interval.zip(other.interval).map(add),
            margin: self.margin + other.margin,
            is_emulated: self.is_emulated || other.is_emulated,
        }
    }
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::exact(0.0), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(low: f64, value: f64, high: f64) -> Estimate {
        Estimate::new(Metric::Time, value, Some(Interval { low, high }), false)
    }

    #[test]
    fn times_tie_if_their_intervals_overlap_or_they_are_within_five_percent() {
        let first = time(99.0, 100.0, 101.0);
        assert!(first.clearly_less_than(time(105.0, 106.0, 107.0)));
        assert!(first.ties_with(time(103.0, 104.0, 105.0)));
        assert!(first.ties_with(time(100.0, 150.0, 200.0)));
    }

    #[test]
    fn counts_tie_within_the_race_to_close() {
        let count = |metric, value| Estimate::new(metric, value, None, true);
        for (metric, tied, more) in [
            (Metric::Bytes, 132.0, 133.0),
            (Metric::Packets, 2.0, 3.0),
            (Metric::KeyExchangeBytes, 0.0, 1.0),
        ] {
            assert!(count(metric, 20.0).ties_with(count(metric, 20.0 + tied)));
            assert!(count(metric, 20.0).clearly_less_than(count(metric, 20.0 + more)));
        }
    }

    #[test]
    fn an_emulators_time_and_a_single_time_are_never_ranked() {
        let slow = time(900.0, 900.0, 900.0);
        let emulated = Estimate::new(Metric::Time, 1.0, Some(Interval::point(1.0)), true);
        for fast in [emulated, emulated + emulated, Estimate::new(Metric::Time, 1.0, None, false)] {
            assert!(fast.ties_with(slow) && !fast.is_best_of(&[fast, slow]));
        }
    }

    #[test]
    fn all_that_tie_for_the_least_are_best_unless_everything_ties() {
        let all = [time(9.0, 10.0, 12.0), time(10.0, 11.0, 12.0), time(20.0, 21.0, 22.0)];
        assert_eq!(all.map(|figure| figure.is_best_of(&all)), [true, true, false]);
        assert!(!all[0].is_best_of(&all[..2]));
    }
}
