//! Watches clock speed, temperature and throttling while the run goes on.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use pqiot_runs::{Conditions, Machine, Range};
use rustix::thread::{sched_getaffinity, CpuSet};

use crate::machine::read;

/// The temperatures at which a Pi 3B+'s firmware drops from 1.4 to 1.2 GHz, and any Pi's
/// throttles. Mainline Linux reports neither.
const PI_3B_PLUS_LIMIT: f64 = 60.0;
const PI_LIMIT: f64 = 80.0;

pub struct Monitor {
    pub conditions: Conditions,
    sys: PathBuf,
    hot_from: Option<f64>,
    first_throttle_count: Option<f64>,
    sampled_at: Instant,
}

impl Monitor {
    /// `earlier` is what the run had seen before it was resumed.
    pub fn new(machine: &Machine, earlier: Option<Conditions>) -> Result<Self> {
        // The last CPU is chosen, because interrupts tend to go to the first.
        let allowed = sched_getaffinity(None)?;
        let pinned_cpu =
            (0..CpuSet::MAX_CPU).rfind(|&cpu| allowed.is_set(cpu)).context("no CPU is allowed")?;
        let conditions = Conditions {
            emulated: machine.emulation.is_some(),
            pinned_cpu,
            ..earlier.unwrap_or(Conditions {
                clock_synchronised: clock_synchronised(),
                ..Conditions::default()
            })
        };
        Ok(Self::watching(
            "/sys".as_ref(),
            machine.board.as_deref().unwrap_or_default(),
            conditions,
        ))
    }

    fn watching(sys: &Path, board: &str, conditions: Conditions) -> Self {
        let hot_from = match board {
            _ if board.starts_with("Raspberry Pi 3 Model B+")
                || board.starts_with("Raspberry Pi 3 Model B Plus") =>
            {
                Some(PI_3B_PLUS_LIMIT)
            }
            _ if board.starts_with("Raspberry Pi") => Some(PI_LIMIT),
            _ => None,
        };
        let mut monitor = Self {
            conditions,
            sys: sys.to_owned(),
            hot_from,
            first_throttle_count: None,
            sampled_at: Instant::now(),
        };
        monitor.sample();
        monitor
    }

    pub fn sample_if_due(&mut self) {
        if self.sampled_at.elapsed() > Duration::from_secs(1) {
            self.sample();
        }
    }

    fn sample(&mut self) {
        self.sampled_at = Instant::now();
        let cpu = self.sys.join(format!("devices/system/cpu/cpu{}", self.conditions.pinned_cpu));
        self.conditions.governor = read(cpu.join("cpufreq/scaling_governor"));
        widen(
            &mut self.conditions.frequency_mhz,
            thousandths(cpu.join("cpufreq/scaling_cur_freq")),
        );

        let zones = self
            .devices("class/thermal", "type", &["cpu", "x86_pkg_temp"])
            .into_iter()
            .map(|zone| zone.join("temp"));
        let chips = self
            .devices("class/hwmon", "name", &["coretemp", "k10temp"])
            .into_iter()
            .map(|chip| chip.join("temp1_input"));
        let temperature = zones.chain(chips).filter_map(thousandths).reduce(f64::max);
        widen(&mut self.conditions.temperature_celsius, temperature);
        if let Some((now, limit)) = temperature.zip(self.hot_from) {
            self.record_throttling(
                now >= limit,
                &format!("the chip reached {limit} °C, where its firmware lowers the clock"),
            );
        }

        for supply in self.devices("class/hwmon", "name", &["rpi_volt"]) {
            if let Some(alarm) = number(supply.join("in0_lcrit_alarm")) {
                self.record_throttling(alarm > 0.0, "the supply voltage was too low");
            }
        }
        for cooler in self.devices("class/thermal", "type", &["cpufreq", "Processor"]) {
            if let Some(state) = number(cooler.join("cur_state")) {
                self.record_throttling(
                    state > 0.0,
                    "the kernel lowered the clock to cool the processor",
                );
            }
        }
        if let Some(count) = number(cpu.join("thermal_throttle/core_throttle_count")) {
            let first = *self.first_throttle_count.get_or_insert(count);
            self.record_throttling(count > first, "the processor counted thermal throttling");
        }
    }

    /// Records one sensor's reading. After the first, `throttled` is no longer unknown.
    fn record_throttling(&mut self, seen: bool, what: &str) {
        let signs = &mut self.conditions.throttling;
        if seen && !signs.iter().any(|sign| sign == what) {
            signs.push(what.to_owned());
        }
        self.conditions.throttled = Some(!signs.is_empty());
    }

    /// The devices of a class whose `attribute` begins with one of `kinds`.
    fn devices(&self, class: &str, attribute: &str, kinds: &[&str]) -> Vec<PathBuf> {
        let all = fs::read_dir(self.sys.join(class)).into_iter().flatten().flatten();
        let is_wanted = |path: &PathBuf| {
            read(path.join(attribute))
                .is_some_and(|kind| kinds.iter().any(|prefix| kind.starts_with(prefix)))
        };
        all.map(|entry| entry.path()).filter(is_wanted).collect()
    }
}

fn number(path: PathBuf) -> Option<f64> {
    read(path)?.parse().ok()
}

fn thousandths(path: PathBuf) -> Option<f64> {
    number(path).map(|number| number / 1000.0)
}

fn widen(range: &mut Option<Range>, value: Option<f64>) {
    if let Some(value) = value {
        let range = range.get_or_insert(Range { min: value, max: value });
        *range = Range { min: range.min.min(value), max: range.max.max(value) };
    }
}

#[allow(unsafe_code)]
fn clock_synchronised() -> bool {
    // SAFETY: all zeros is a valid timex, and one that only reads.
    let state = unsafe { libc::adjtimex(&mut std::mem::zeroed()) };
    state != -1 && state != libc::TIME_ERROR
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(sys: &Path, files: &[(&str, &str)]) {
        for (path, text) in files {
            fs::create_dir_all(sys.join(path).parent().unwrap()).unwrap();
            fs::write(sys.join(path), text).unwrap();
        }
    }

    #[test]
    fn without_sensors_nothing_is_claimed() {
        let sys = tempfile::tempdir().unwrap();
        let seen = Monitor::watching(sys.path(), "", Conditions::default()).conditions;
        assert_eq!((seen.throttled, seen.governor, seen.temperature_celsius), (None, None, None));
    }

    #[test]
    fn a_moment_of_heat_or_undervoltage_marks_a_pis_whole_run() {
        let calm = [
            ("class/thermal/thermal_zone0/type", "cpu-thermal\n"),
            ("class/thermal/thermal_zone0/temp", "48200\n"),
            ("class/hwmon/hwmon1/name", "rpi_volt\n"),
            ("class/hwmon/hwmon1/in0_lcrit_alarm", "0\n"),
            ("devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance\n"),
            ("devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "1400000\n"),
        ];
        for (trouble, named) in [((calm[1].0, "61000\n"), "60 °C"), ((calm[3].0, "1\n"), "voltage")]
        {
            let sys = tempfile::tempdir().unwrap();
            write(sys.path(), &calm);
            let mut monitor =
                Monitor::watching(sys.path(), "Raspberry Pi 3 Model B+", Conditions::default());
            assert_eq!(monitor.conditions.throttled, Some(false));
            for files in [&[trouble][..], &calm] {
                write(sys.path(), files);
                monitor.sample();
            }
            let seen = monitor.conditions;
            assert_eq!(seen.throttled, Some(true));
            assert!(matches!(&seen.throttling[..], [sign] if sign.contains(named)));
            assert_eq!(seen.frequency_mhz, Some(Range { min: 1400.0, max: 1400.0 }));
            assert_eq!(seen.temperature_celsius.unwrap().min, 48.2);
        }
    }
}
