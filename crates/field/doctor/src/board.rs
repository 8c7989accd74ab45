//! The device itself: its services, storage, slots, supply and temperature.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pqiot_collector::backup::DailyBackups;
use pqiot_database as database;
use pqiot_device::{broker_data, Layout};
use pqiot_os::process::{command, output_of};
use pqiot_update::{Outcome, Status};

use crate::{
    finding::{failed, ok, unknown, warning, Finding},
    target::Target,
};

const FREE_SPACE_REMEDY: &str =
    "Delete old runs in /data/results, or on a broker set [collector] retention_days.";
const HEAT_REMEDY: &str = "Shade it, and give it a heat sink and some air.";
/// The note that /usr/libexec/pqiot/repair-data leaves after a repair.
const REPAIR_NOTE: &str = "was-damaged.txt";

pub fn services() -> Finding {
    let listed = output_of(command("systemctl").args([
        "list-units",
        "--state=failed,auto-restart",
        "--plain",
        "--no-legend",
    ]));
    match listed.map(|units| {
        Vec::from_iter(units.lines().filter_map(|line| line.split(' ').next())).join(", ")
    }) {
        Ok(names) if names.is_empty() => ok("none has failed"),
        Ok(names) => failed(format!("failed: {names}"), "`journalctl -u NAME` says why."),
        Err(error) => unknown(format!("{error:#}")),
    }
}

impl Target {
    pub(super) fn storage(&self) -> Vec<Finding> {
        let Some(layout) = &self.image else {
            return [free_space(&self.home.data)]
                .into_iter()
                .chain(damaged_databases(&self.home.data))
                .collect();
        };
        let mut all = vec![free_space(&layout.data), free_space(&layout.identity)];
        all.extend(
            [&self.home.data, &layout.data.join("collector")]
                .into_iter()
                .flat_map(|dir| damaged_databases(dir)),
        );
        let damage = broker_data::damage_report(&layout.broker);
        all.extend(damage.map(|report| warning(report, "Replace the card if it happens again.")));
        let note = layout.data.join(REPAIR_NOTE);
        let remedy = format!(
            "Replace the card if that happens again. Delete {} to end this warning.",
            note.display()
        );
        all.extend(fs::read_to_string(&note).ok().map(|text| warning(text.trim(), &remedy)));
        all
    }
}

fn free_space(dir: &Path) -> Finding {
    let shown = dir.display();
    match rustix::fs::statvfs(dir) {
        Err(error) => failed(format!("{shown}: {error}"), "Check that it is there, and mounted."),
        Ok(disk) if disk.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) => failed(
            format!("{shown} cannot be written"),
            "Restart, which repairs it. If that does not help, replace the card.",
        ),
        Ok(disk) if disk.f_bavail == 0 => failed(format!("{shown} is full"), FREE_SPACE_REMEDY),
        Ok(disk) if disk.f_bavail < disk.f_blocks / 20 => warning(
            format!("{shown} has only {} MiB free", (disk.f_bavail * disk.f_frsize) >> 20),
            FREE_SPACE_REMEDY,
        ),
        Ok(disk) => ok(format!("{shown} has {} MiB free", (disk.f_bavail * disk.f_frsize) >> 20)),
    }
}

fn damaged_databases(dir: &Path) -> impl Iterator<Item = Finding> + '_ {
    let names = [pqiot_gateway::QUEUE, pqiot_collector::FILE].into_iter();
    let notices = names.flat_map(|name| database::notices(&dir.join(name)));
    notices.map(|notice| warning(notice.message, notice.remedy))
}

pub fn backups(layout: &Layout) -> Finding {
    let backups = DailyBackups(layout.backups.clone());
    match (backups.failure(), backups.newest()) {
        (Some(cause), _) => failed(
            format!("the daily backup has failed: {cause}"),
            "Remove the cause, and run `systemctl start pqiot-backup`.",
        ),
        (None, Some(newest)) => ok(format!("the newest is {}", newest.display())),
        (None, None) => ok("there is none yet; the first is made an hour after the start"),
    }
}

pub fn updates(layout: &Layout) -> Finding {
    match Status::read(layout) {
        Err(error) => unknown(format!("{error:#}")),
        Ok(status) if !status.takes_updates => warning(
            "it has no signing certificate, and takes no update",
            "`pqiot site write` gives it one.",
        ),
        Ok(status)
            if status
                .last_update
                .as_ref()
                .is_some_and(|update| update.outcome == Outcome::RolledBack) =>
        {
            warning(
                status.sentence(),
                "Unless you reverted it, try that bundle on a spare device, and watch the console.",
            )
        }
        Ok(status) => ok(format!("slot {} runs. {}", status.running, status.sentence())),
    }
}

/// The number in `file`, of the first device of `class` whose `attribute` starts with `kind`.
fn sensor(sys: &Path, class: &str, (attribute, kind): (&str, &str), file: &str) -> Option<f64> {
    let matches = |dir: &PathBuf| {
        fs::read_to_string(dir.join(attribute)).is_ok_and(|text| text.starts_with(kind))
    };
    let dir = fs::read_dir(sys.join("class").join(class))
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .find(matches)?;
    fs::read_to_string(dir.join(file)).ok()?.trim().parse().ok()
}

pub fn supply(sys: &Path) -> Finding {
    // The alarm lasts two seconds, and the kernel's log remembers it.
    let was_low =
        || output_of(&mut command("dmesg")).is_ok_and(|log| log.contains("Undervoltage detected"));
    let remedy = "Use a supply of 5.1 V and 2.5 A or more, and a short, thick cable.";
    match sensor(sys, "hwmon", ("name", "rpi_volt"), "in0_lcrit_alarm") {
        None => unknown("this kernel or board has no undervoltage sensor"),
        Some(1.0..) => failed("the voltage is too low", remedy),
        Some(_) if was_low() => warning("the voltage has been too low since it started", remedy),
        Some(_) => ok("no undervoltage"),
    }
}

pub fn temperature(sys: &Path) -> Finding {
    match sensor(sys, "thermal", ("type", "cpu"), "temp").map(|millidegrees| millidegrees / 1000.0)
    {
        None => unknown("there is no sensor"),
        Some(celsius @ 80.0..) => {
            failed(format!("{celsius:.0} °C, and it is throttled"), HEAT_REMEDY)
        }
        Some(celsius @ 70.0..) => warning(format!("{celsius:.0} °C"), HEAT_REMEDY),
        Some(celsius) => ok(format!("{celsius:.0} °C")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Verdict::*;

    #[test]
    fn sensors_are_evaluated_and_absent_ones_are_unknown() {
        let sys = tempfile::tempdir().unwrap();
        let verdicts = || [supply(sys.path()).0, temperature(sys.path()).0];
        assert_eq!(verdicts(), [Unknown, Unknown]);
        for (path, text) in [
            ("class/hwmon/hwmon1/name", "rpi_volt\n"),
            ("class/hwmon/hwmon1/in0_lcrit_alarm", "1\n"),
            ("class/thermal/thermal_zone0/type", "cpu-thermal\n"),
            ("class/thermal/thermal_zone0/temp", "72500\n"),
        ] {
            fs::create_dir_all(sys.path().join(path).parent().unwrap()).unwrap();
            fs::write(sys.path().join(path), text).unwrap();
        }
        assert_eq!(verdicts(), [Failed, Warning]);
    }
}
