//! What the gateway's services do during a run on its image, where readings come first.

use std::path::{Path, PathBuf};

use pqiot_runs::GatewayLoad;
use serde_json::Value;

use crate::machine::read;

const STATUS: &str = "run/pqiot-gateway/status.json";
const CGROUPS: &str = "sys/fs/cgroup/system.slice";
const UNITS: [&str; 2] = ["pqiot-gateway.service", "pqiot-broker.service"];

pub struct GatewayMeter {
    root: PathBuf,
    readings: Counter,
    cpu_microseconds: [Counter; 2],
}

/// The last value of a count that starts again with its service.
#[derive(Default)]
struct Counter(u64);

impl Counter {
    /// Returns the increase since the last call. `now` is None while the service is not running.
    fn advance(&mut self, now: Option<u64>) -> u64 {
        let now = now.unwrap_or(0);
        now.checked_sub(std::mem::replace(&mut self.0, now)).unwrap_or(now)
    }
}

impl GatewayMeter {
    pub fn start(root: &Path) -> Self {
        let mut meter = Self {
            root: root.to_owned(),
            readings: Counter::default(),
            cpu_microseconds: Default::default(),
        };
        meter.add_to(&mut None);
        meter
    }

    /// Adds what has happened since the last call. `total` stays None while no gateway runs.
    pub fn add_to(&mut self, total: &mut Option<GatewayLoad>) {
        let (stored, used) = (self.stored(), UNITS.map(|unit| self.used_microseconds(unit)));
        let readings = self.readings.advance(stored);
        let counters = self.cpu_microseconds.iter_mut().zip(used);
        let microseconds: u64 = counters.map(|(counter, used)| counter.advance(used)).sum();
        if stored.or(used[0]).is_some() {
            let total = total.get_or_insert_with(GatewayLoad::default);
            total.readings += readings;
            total.cpu_seconds = ((total.cpu_seconds * 1e6).round() + microseconds as f64) / 1e6;
        }
    }

    fn stored(&self) -> Option<u64> {
        let status: Value = serde_json::from_str(&read(self.root.join(STATUS))?).ok()?;
        status["frames"]["stored"].as_u64()
    }

    fn used_microseconds(&self, unit: &str) -> Option<u64> {
        let statistics = read(self.root.join(CGROUPS).join(unit).join("cpu.stat"))?;
        statistics.lines().find_map(|line| line.strip_prefix("usage_usec ")?.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn show(root: &Path, stored: u64, microseconds: u64) {
        let status = (root.join(STATUS), format!(r#"{{"frames":{{"stored":{stored}}}}}"#));
        let statistics = UNITS.map(|unit| {
            let path = root.join(CGROUPS).join(unit).join("cpu.stat");
            (path, format!("usage_usec {microseconds}\nuser_usec 1\n"))
        });
        for (path, text) in statistics.into_iter().chain([status]) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    #[test]
    fn only_the_work_during_the_run_counts_and_a_restart_does_not_undo_it() {
        let (root, mut total) = (tempfile::tempdir().unwrap(), None);
        GatewayMeter::start(root.path()).add_to(&mut total);
        assert_eq!(total, None);

        show(root.path(), 100, 9_000_000);
        let mut meter = GatewayMeter::start(root.path());
        for (stored, microseconds) in [(110, 9_500_000), (2, 250_000)] {
            show(root.path(), stored, microseconds);
            meter.add_to(&mut total);
        }
        assert_eq!(total, Some(GatewayLoad { readings: 12, cpu_seconds: 1.5 }));
    }
}
