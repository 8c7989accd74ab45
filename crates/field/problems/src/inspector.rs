//! Checks the computer that a gateway or a collector runs on. It is cheap enough to run each second.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use pqiot_device::{broker_data, keys::Device};

use crate::{code::Code, disk, expiry::End, problem::Problem, sensors, system::SystemReport};

/// A weak supply dips for moments, so the problem lasts this long after the last dip.
const UNDERVOLTAGE_HOLD: Duration = Duration::from_secs(3600);
/// A Pi slows itself down from 80 °C. The problem ends at the lower temperature.
const HOT_CELSIUS: f64 = 75.0;
const COOL_CELSIUS: f64 = 70.0;

#[derive(Clone, Default)]
pub struct Inspector {
    /// The service's SQLite file, whose disk is checked too.
    database: PathBuf,
    /// The files with its certificates and its revocation list.
    certificates: Vec<PathBuf>,
    /// Mosquitto's data folder, if it is on this computer.
    broker_data: Option<PathBuf>,
    /// The file with an image's [`SystemReport`].
    system: Option<PathBuf>,
    /// The folder of a gateway's keys, if no [`SystemReport`] checks them.
    keys: Option<PathBuf>,
    /// The times of modification of those keys, when they were last found valid.
    valid_keys: Vec<Option<SystemTime>>,
    /// Where sysfs is, if the board's sensors count.
    sys: Option<PathBuf>,
    logs: bool,
    /// Each file's end, and the time of modification for which that holds.
    ends: HashMap<PathBuf, (Option<SystemTime>, Option<End>)>,
    last_undervoltage: Option<Instant>,
    is_hot: bool,
    /// What the last inspection has found.
    found: Vec<Problem>,
}

impl Inspector {
    pub fn new(database: PathBuf, certificates: Vec<PathBuf>) -> Self {
        Self { database, certificates, ..Self::default() }
    }

    pub fn with_broker_data(self, broker_data: Option<PathBuf>) -> Self {
        Self { broker_data, ..self }
    }

    pub fn with_system_report(self, system: Option<PathBuf>) -> Self {
        Self { system, ..self }
    }

    pub fn with_keys(self, keys: Option<PathBuf>) -> Self {
        Self { keys, ..self }
    }

    /// Has it log each problem as it begins.
    pub fn with_log(self) -> Self {
        Self { logs: true, ..self }
    }

    pub fn with_sensors(self, sys: PathBuf) -> Self {
        Self { sys: Some(sys), ..self }
    }

    /// Returns root's report, with its own problems added. `now` is in seconds since 1970.
    pub fn inspect(&mut self, now: i64) -> SystemReport {
        let mut found = Vec::from_iter(disk::check(&disk::folder_of(&self.database)));
        let damage = pqiot_database::notices(&self.database).into_iter();
        let damage = damage.chain(self.broker_data.as_deref().and_then(broker_data::damage_report));
        found.extend(damage.map(|notice| Problem::new(Code::DataDamaged, notice)));
        found.extend(self.expiries(now));
        found.extend(self.check_keys());
        found.extend(self.board());
        for new in found.iter().filter(|problem| self.logs && !self.found.contains(problem)) {
            log::warn!("{}", new.message);
        }
        self.found.clone_from(&found);

        let mut report = self.system.as_deref().map(SystemReport::read).unwrap_or_default();
        report.problems.extend(found);
        report
    }

    fn expiries(&mut self, now: i64) -> Vec<Problem> {
        let check = |file: &PathBuf| {
            let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
            let known = self.ends.entry(file.clone()).or_default();
            if known.0 != modified {
                *known = (modified, End::of(file));
            }
            known.1?.check(file, now)
        };
        self.certificates.iter().filter_map(check).collect()
    }

    fn check_keys(&mut self) -> Option<Problem> {
        let dir = self.keys.as_ref()?;
        let modified = |name| dir.join(name).metadata().ok()?.modified().ok();
        let times = Vec::from_iter(Device::Gateway.file_names().into_iter().map(modified));
        let problem = (times != self.valid_keys).then(|| invalid_keys(Device::Gateway, dir))?;
        self.valid_keys = if problem.is_none() { times } else { Vec::new() };
        problem
    }

    fn board(&mut self) -> Vec<Problem> {
        let Some(sys) = &self.sys else { return Vec::new() };
        if sensors::has_undervoltage(sys) == Some(true) {
            self.last_undervoltage = Some(Instant::now());
        }
        let limit = if self.is_hot { COOL_CELSIUS } else { HOT_CELSIUS };
        self.is_hot = sensors::celsius(sys).is_some_and(|celsius| celsius >= limit);
        let was_low = self.last_undervoltage.is_some_and(|then| then.elapsed() < UNDERVOLTAGE_HOLD);
        let low = was_low.then(|| {
            Problem::new(
                Code::Undervoltage,
                "the supply's voltage has been too low within the last hour",
            )
        });
        let hot = self.is_hot.then(|| {
            Problem::new(
                Code::Overheating,
                format_args!("the processor has reached {HOT_CELSIUS} °C"),
            )
        });
        low.into_iter().chain(hot).collect()
    }
}

pub fn invalid_keys(device: Device, dir: &Path) -> Option<Problem> {
    let error = device.read(dir).and_then(|files| device.check(&files)).err()?;
    Some(Problem::new(Code::KeysInvalid, format_args!("{error:#}")))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pqiot_os::time::DAY;
    use pqiot_pki::{Purpose, Request, Validity};

    use super::*;

    fn codes(inspector: &mut Inspector, now: i64) -> Vec<Code> {
        inspector.inspect(now).problems.iter().map(|problem| problem.code).collect()
    }

    #[test]
    fn a_dip_of_the_supply_is_remembered_and_heat_ends_only_well_below_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        let set = |name: &str, text: &str| {
            let file = dir.path().join("class").join(name);
            fs::create_dir_all(file.parent().unwrap())
                .and_then(|()| fs::write(file, text))
                .unwrap();
        };
        let mut inspector =
            Inspector::new(dir.path().join("db"), Vec::new()).with_sensors(dir.path().into());
        assert_eq!(codes(&mut inspector, 0), []);
        set("hwmon/hwmon1/name", "rpi_volt\n");
        set("thermal/thermal_zone0/type", "cpu-thermal\n");
        for (alarm, millidegrees, expected) in [
            ("0", "72500", &[][..]),
            ("1", "76000", &[Code::Undervoltage, Code::Overheating]),
            ("0", "72500", &[Code::Undervoltage, Code::Overheating]),
            ("0", "60000", &[Code::Undervoltage]),
        ] {
            set("hwmon/hwmon1/in0_lcrit_alarm", alarm);
            set("thermal/thermal_zone0/temp", millidegrees);
            assert_eq!(codes(&mut inspector, 0), expected);
        }
    }

    #[test]
    fn a_certificate_and_a_revocation_list_are_problems_from_90_days_before_their_end() {
        let dir = tempfile::tempdir().unwrap();
        let request = Request {
            algorithm: pqiot_catalogue::find("ML-DSA-65").unwrap(),
            name: "CA",
            member: None,
            purpose: Purpose::Authority(0),
            validity: Validity { from: 0, until: 100 * DAY },
        };
        let ca = request.self_sign().unwrap();
        ca.write(dir.path(), "ca").unwrap();
        fs::write(dir.path().join("crl.pem"), ca.revocation_list(&Default::default()).unwrap())
            .unwrap();
        let files = ["ca.crt", "crl.pem", "absent.crt"].map(|name| dir.path().join(name));
        let mut inspector = Inspector::new(dir.path().join("db"), files.into());
        assert_eq!(codes(&mut inspector, 9 * DAY), []);
        let list = Code::RevocationListExpiring;
        assert_eq!(codes(&mut inspector, 11 * DAY), [Code::CertificateExpiring, list]);
        assert_eq!(codes(&mut inspector, 100 * DAY), [Code::CertificateExpired, list]);
    }
}
