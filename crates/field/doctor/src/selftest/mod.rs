//! `pqiot selftest`: the checklist of docs/getting-started/first-boot.md, for what only a real board
//! can show.

mod benchmark;
mod hardware;
mod systemd;

use pqiot_device::Layout;
use pqiot_os::process::{command, output_of};
use pqiot_update::{State, Status};

use self::systemd::property;
use crate::check::{Check, Verdict};

pub fn selftest(layout: &Layout) -> Vec<Check> {
    let mut checks = hardware::checks(layout, &pqiot_os::interfaces::addresses());
    checks.extend([wpa3(), watchdog(layout), slots(layout)]);
    checks.extend(benchmark::checks(layout));
    checks
}

fn wpa3() -> Check {
    let (verdict, finding) = match output_of(command("iw").arg("phy")) {
        Ok(radios) if radios.contains("SAE") => (Verdict::Ok, "the radio can join a WPA3 network"),
        Ok(radios) if !radios.is_empty() => {
            (Verdict::Unknown, "the radio has no WPA3, and joins a mixed network with WPA2")
        }
        _ => (Verdict::Unknown, "there is no radio"),
    };
    Check::new("wpa3", verdict, finding)
}

fn watchdog(layout: &Layout) -> Check {
    let timeout = property(&[], "RuntimeWatchdogUSec");
    let (verdict, finding) = match (layout.root.join("dev/watchdog0").exists(), &*timeout) {
        (false, _) => (Verdict::Failed, "there is none (driver: bcm2835_wdt)".to_owned()),
        (true, "0" | "") => {
            (Verdict::Failed, "it is off; see `journalctl -u pqiot-watchdog`".to_owned())
        }
        (true, _) => (Verdict::Ok, format!("it is on, with a timeout of {timeout}")),
    };
    Check::new("watchdog", verdict, finding)
}

fn slots(layout: &Layout) -> Check {
    let (verdict, finding) = match Status::read(layout) {
        Ok(Status { slots: [a, b], .. }) => {
            let has_fallback = a.state != State::Bad && b.state != State::Bad;
            let verdict = if has_fallback { Verdict::Ok } else { Verdict::Warning };
            (verdict, format!("A is {}, and B is {}", a.state, b.state))
        }
        Err(error) => (Verdict::Failed, format!("{error:#}")),
    };
    Check::new("slots", verdict, finding)
}
