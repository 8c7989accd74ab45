//! The device itself: its services, storage, slots, supply and temperature.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pqiot_database as database;
use pqiot_device::Layout;
use pqiot_os::process::{command, output_of};
use pqiot_update::{Fate, Status};

use super::{failed, ok, unknown, warning, Finding, Patient};

const MAKE_ROOM: &str =
    "Delete old runs in /data/results, or on a broker set [collector] retention_days.";
const COOL_IT: &str = "Shade it, and give it a heat sink and some air.";
/// /usr/libexec/pqiot/repair-data leaves it.
const REPAIR_NOTE: &str = "was-damaged.txt";

pub fn services() -> Finding {
    let listed = output_of(command("systemctl").args([
        "list-units",
        "--state=failed,auto-restart",
        "--plain",
        "--no-legend",
    ]));
    match listed
        .map(|it| Vec::from_iter(it.lines().filter_map(|line| line.split(' ').next())).join(", "))
    {
        Ok(names) if names.is_empty() => ok("none has failed"),
        Ok(names) => failed(format!("failed: {names}"), "`journalctl -u NAME` says why."),
        Err(error) => unknown(format!("{error:#}")),
    }
}

impl Patient {
    pub(super) fn storage(&self) -> Vec<Finding> {
        let Some(layout) = &self.image else {
            return [room(&self.home.data)]
                .into_iter()
                .chain(damaged_databases(&self.home.data))
                .collect();
        };
        let mut all = vec![room(&layout.data), room(&layout.identity)];
        all.extend(
            [&self.home.data, &layout.data.join("collector")]
                .into_iter()
                .flat_map(|it| damaged_databases(it)),
        );
        let note = layout.data.join(REPAIR_NOTE);
        let remedy = format!(
            "Replace the card if that happens again. Delete {} to end this warning.",
            note.display()
        );
        all.extend(fs::read_to_string(&note).ok().map(|text| warning(text.trim(), &remedy)));
        all
    }
}

fn room(dir: &Path) -> Finding {
    let shown = dir.display();
    match rustix::fs::statvfs(dir) {
        Err(error) => failed(format!("{shown}: {error}"), "Check that it is there, and mounted."),
        Ok(it) if it.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) => failed(
            format!("{shown} cannot be written"),
            "Restart, which repairs it. If that does not help, replace the card.",
        ),
        Ok(it) if it.f_bavail == 0 => failed(format!("{shown} is full"), MAKE_ROOM),
        Ok(it) if it.f_bavail < it.f_blocks / 20 => warning(
            format!("{shown} has only {} MiB free", (it.f_bavail * it.f_frsize) >> 20),
            MAKE_ROOM,
        ),
        Ok(it) => ok(format!("{shown} has {} MiB free", (it.f_bavail * it.f_frsize) >> 20)),
    }
}

fn damaged_databases(dir: &Path) -> impl Iterator<Item = Finding> {
    let remedy =
        "`sqlite3 FILE .recover` may save readings from it. Delete it to end this warning.";
    database::set_aside_in(dir).into_iter().map(move |it| {
        warning(format!("a damaged database was set aside as {}", it.display()), remedy)
    })
}

pub fn updates(layout: &Layout) -> Finding {
    match Status::read(layout) {
        Err(error) => unknown(format!("{error:#}")),
        Ok(it) if !it.takes_updates => warning(
            "it has no signing certificate, and takes no update",
            "`pqiot site write` gives it one.",
        ),
        Ok(it) if it.last_update.as_ref().is_some_and(|it| it.fate == Fate::RolledBack) => warning(
            it.sentence(),
            "Unless you reverted it, try that bundle on a desk, and watch the console.",
        ),
        Ok(it) => ok(format!("slot {} runs. {}", it.running, it.sentence())),
    }
}

/// The number in `file`, of the first device of `class` whose `attribute` starts with `kind`.
fn sensor(sys: &Path, class: &str, (attribute, kind): (&str, &str), file: &str) -> Option<f64> {
    let is_it = |dir: &PathBuf| {
        fs::read_to_string(dir.join(attribute)).is_ok_and(|it| it.starts_with(kind))
    };
    let dir = fs::read_dir(sys.join("class").join(class))
        .ok()?
        .flatten()
        .map(|it| it.path())
        .find(is_it)?;
    fs::read_to_string(dir.join(file)).ok()?.trim().parse().ok()
}

pub fn supply(sys: &Path) -> Finding {
    // The alarm lasts two seconds, and the kernel's log remembers it.
    let was_low =
        || output_of(&mut command("dmesg")).is_ok_and(|it| it.contains("Undervoltage detected"));
    let remedy = "Use a supply of 5.1 V and 2.5 A or more, and a short, thick cable.";
    match sensor(sys, "hwmon", ("name", "rpi_volt"), "in0_lcrit_alarm") {
        None => unknown("this kernel or board has no undervoltage sensor"),
        Some(1.0..) => failed("the voltage is too low", remedy),
        Some(_) if was_low() => warning("the voltage has been too low since it started", remedy),
        Some(_) => ok("no undervoltage"),
    }
}

pub fn temperature(sys: &Path) -> Finding {
    match sensor(sys, "thermal", ("type", "cpu"), "temp").map(|it| it / 1000.0) {
        None => unknown("there is no sensor"),
        Some(celsius @ 80.0..) => failed(format!("{celsius:.0} °C, and it is throttled"), COOL_IT),
        Some(celsius @ 70.0..) => warning(format!("{celsius:.0} °C"), COOL_IT),
        Some(celsius) => ok(format!("{celsius:.0} °C")),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Verdict::*, *};

    #[test]
    fn sensors_are_judged_and_absent_ones_are_not_called_well() {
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
