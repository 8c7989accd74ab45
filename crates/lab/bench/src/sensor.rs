//! A power monitor on the board's supply, such as an INA219 or INA226.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    str::FromStr,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{anyhow, Context, Result};

use crate::machine::read;

const INTERVAL: Duration = Duration::from_millis(10);
/// The chips average over their last conversions, so the first readings belong to what came before.
const SETTLING_READINGS: usize = 4;
const MIN_READINGS: usize = 6;
const CHIPS: [&str; 6] = ["ina219", "ina220", "ina226", "ina230", "ina231", "ina260"];

#[derive(Debug, Clone)]
pub struct Sensor {
    folder: PathBuf,
    file: &'static str,
    milliwatts_each: f64,
}

impl FromStr for Sensor {
    type Err = anyhow::Error;

    /// Parses the folder of a hwmon device, or of an IIO one, as Debian's kernel has it.
    fn from_str(folder: &str) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let scale = read(folder.join("in_power2_scale")).and_then(|text| text.parse().ok());
        let (file, milliwatts_each) =
            scale.map_or(("power1_input", 0.001), |scale| ("in_power2_raw", scale));
        let sensor = Self { folder, file, milliwatts_each };
        sensor.milliwatts().map_err(|error| {
            anyhow!("{error:#}; expected a power sensor's folder, such as /sys/class/hwmon/hwmon2")
        })?;
        Ok(sensor)
    }
}

impl fmt::Display for Sensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.folder.display().fmt(f)
    }
}

impl Sensor {
    pub(crate) fn all_in(sys: &Path) -> Vec<Self> {
        let classes = ["class/hwmon", "bus/iio/devices"].map(|class| fs::read_dir(sys.join(class)));
        let folders = classes.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let chips = folders
            .filter(|folder| read(folder.join("name")).is_some_and(|name| CHIPS.contains(&&*name)));
        chips.filter_map(|folder| folder.to_str()?.parse().ok()).collect()
    }

    fn milliwatts(&self) -> Result<f64> {
        let path = self.folder.join(self.file);
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let value = text.trim().parse::<f64>().ok().map(|raw| raw * self.milliwatts_each);
        value.filter(|power| power.is_finite() && *power >= 0.0).with_context(|| {
            format!("{} holds {:?}, which is no power", path.display(), text.trim())
        })
    }

    /// Runs `work`, and also returns the mean milliwatts meanwhile, unless it was too short to measure.
    pub(crate) fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Option<f64>)> {
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let tick = || done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
                let readings = std::iter::from_fn(|| tick().then(|| self.milliwatts()));
                readings.skip(SETTLING_READINGS).collect::<Result<Vec<_>>>()
            });
            let outcome = work();
            drop(working);
            let readings = watcher.join().expect("reading does not panic")?;
            let mean = readings.iter().sum::<f64>() / readings.len() as f64;
            Ok((outcome?, (readings.len() >= MIN_READINGS).then_some(mean)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_drivers_are_found_and_other_chips_are_not() {
        let sys = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("class/hwmon/hwmon0/name", "amdgpu\n"),
            ("class/hwmon/hwmon0/power1_input", "9000000\n"),
            ("class/hwmon/hwmon1/name", "ina219\n"),
            ("class/hwmon/hwmon1/power1_input", "2500000\n"),
            ("bus/iio/devices/iio:device0/name", "ina226\n"),
            ("bus/iio/devices/iio:device0/in_power2_raw", "200\n"),
            ("bus/iio/devices/iio:device0/in_power2_scale", "6.250000000\n"),
        ] {
            fs::create_dir_all(sys.path().join(path).parent().unwrap()).unwrap();
            fs::write(sys.path().join(path), text).unwrap();
        }
        let found =
            Sensor::all_in(sys.path()).into_iter().map(|sensor| sensor.milliwatts().unwrap());
        assert_eq!(Vec::from_iter(found), [2500.0, 1250.0]);
    }
}
