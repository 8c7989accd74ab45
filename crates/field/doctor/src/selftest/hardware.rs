//! The checks that need only the kernel's files. A failure names the driver to look for in its log.

use std::{
    fs,
    net::IpAddr,
    path::{Path, PathBuf},
};

use pqiot_device::Layout;

use crate::check::{Check, Verdict};

/// Parts of the names of the boards that have no Ethernet.
const WITHOUT_ETHERNET: [&str; 2] = ["Zero", "Model A"];
/// The value of `addr_assign_type` for a MAC address that the kernel has made up.
const RANDOM_MAC: &str = "1";

type Addresses<'a> = &'a [(String, IpAddr)];

pub fn checks(layout: &Layout, addresses: Addresses) -> Vec<Check> {
    let root = &layout.root;
    let model = text(&root.join("proc/device-tree/model")).unwrap_or_default();
    let adapters =
        entries(&root.join("sys/class/net")).into_iter().filter(|net| net.join("device").exists());
    let (radios, cables): (Vec<_>, _) = adapters.partition(|net| net.join("phy80211").exists());
    let wants_wifi = layout.runtime.join("wpa_supplicant.conf").exists();

    let mut checks = vec![board(&model)];
    if cables.is_empty() && !WITHOUT_ETHERNET.iter().any(|name| model.contains(name)) {
        checks.push(missing("ethernet", "lan78xx, smsc95xx or bcmgenet"));
    }
    checks.extend(cables.iter().map(|net| adapter("ethernet", net, addresses, has_carrier(net))));
    checks.extend(radios.is_empty().then(|| missing("wifi", "brcmfmac, and its firmware")));
    checks.extend(radios.iter().map(|net| adapter("wifi", net, addresses, wants_wifi)));
    checks.extend([usb_serial(root), led(root), cpu_frequency(root)]);
    checks
}

fn board(model: &str) -> Check {
    match model.starts_with("Raspberry Pi") {
        true => Check::new("board", Verdict::Ok, model),
        false => Check::new("board", Verdict::Warning, format!("{model:?} is no Raspberry Pi")),
    }
}

fn missing(name: &str, driver: &str) -> Check {
    Check::new(name, Verdict::Failed, format!("there is none (driver: {driver})"))
}

fn has_carrier(net: &Path) -> bool {
    text(&net.join("carrier")).as_deref() == Some("1")
}

fn adapter(kind: &str, net: &Path, addresses: Addresses, should_be_up: bool) -> Check {
    let name = name_of(net);
    let driver = name_of(&fs::read_link(net.join("device/driver")).unwrap_or_default());
    // A link-local address is what is left when DHCP does not answer.
    let is_assigned = |address: &IpAddr| !matches!(address, IpAddr::V4(v4) if v4.is_link_local());
    let address = addresses.iter().find(|(owner, address)| *owner == name && is_assigned(address));
    let has_random_mac = text(&net.join("addr_assign_type")).as_deref() == Some(RANDOM_MAC);
    let (verdict, finding) = match address {
        Some((_, address)) if has_random_mac => {
            (Verdict::Warning, format!("has {address}, but a new MAC address at each boot"))
        }
        Some((_, address)) => (Verdict::Ok, format!("has {address}")),
        None if has_carrier(net) => {
            (Verdict::Failed, "is connected, but has no address".to_owned())
        }
        None if should_be_up => {
            (Verdict::Failed, "has not joined a network; check [wifi]".to_owned())
        }
        None => (Verdict::Unknown, "is not connected".to_owned()),
    };
    Check::new(kind, verdict, format!("{name} ({driver}) {finding}"))
}

fn usb_serial(root: &Path) -> Check {
    let ports = entries(&root.join("sys/class/tty")).into_iter().map(|port| name_of(&port));
    match Vec::from_iter(
        ports.filter(|name| name.starts_with("ttyUSB") || name.starts_with("ttyACM")),
    ) {
        none if none.is_empty() => {
            Check::new("usb serial", Verdict::Unknown, "no Arduino is plugged in")
        }
        ports => Check::new("usb serial", Verdict::Ok, ports.join(", ")),
    }
}

fn led(root: &Path) -> Check {
    let Some(triggers) = text(&root.join("sys/class/leds/ACT/trigger")) else {
        return missing("led", "leds-gpio");
    };
    let triggers = Vec::from_iter(triggers.split([' ', '[', ']']));
    match ["timer", "default-on"].into_iter().find(|needed| !triggers.contains(needed)) {
        Some(lacking) => Check::new("led", Verdict::Failed, format!("it has no trigger {lacking}")),
        None => Check::new("led", Verdict::Ok, "it can be steady, and flicker"),
    }
}

fn cpu_frequency(root: &Path) -> Check {
    let khz = text(&root.join("sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq"));
    match khz.and_then(|khz| khz.parse::<u32>().ok()) {
        Some(khz) => Check::new("cpu frequency", Verdict::Ok, format!("up to {} MHz", khz / 1000)),
        None => missing("cpu frequency", "raspberrypi-cpufreq and cpufreq-dt"),
    }
}

fn text(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end_matches(['\0', '\n']).to_owned())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()),
    );
    all.sort();
    all
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEALTHY: [(&str, &str); 8] = [
        ("proc/device-tree/model", "Raspberry Pi 3 Model B+\0"),
        ("sys/class/net/eth0/device", ""),
        ("sys/class/net/eth0/carrier", "1\n"),
        ("sys/class/net/wlan0/device", ""),
        ("sys/class/net/wlan0/phy80211", ""),
        ("sys/class/tty/ttyACM0", ""),
        ("sys/class/leds/ACT/trigger", "none timer heartbeat [default-on]\n"),
        ("sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq", "1400000\n"),
    ];

    /// Returns the checks that warn or fail.
    fn faults(files: &[(&str, &str)], address: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(path, content))
                .unwrap();
        }
        let all =
            checks(&Layout::under(root.path()), &[("eth0".to_owned(), address.parse().unwrap())]);
        let faults = all
            .into_iter()
            .filter(|check| matches!(check.verdict, Verdict::Warning | Verdict::Failed));
        faults.map(|check| check.name).collect()
    }

    #[test]
    fn each_fault_shows_in_its_own_check() {
        assert_eq!(faults(&HEALTHY, "fd00::2"), [""; 0]);
        assert_eq!(faults(&HEALTHY, "169.254.1.2"), ["ethernet"]);
        for (file, content, check) in [
            ("sys/class/leds/ACT/trigger", "[none] oneshot-timer default-on", "led"),
            ("sys/class/net/eth0/addr_assign_type", "1\n", "ethernet"),
            ("run/pqiot/wpa_supplicant.conf", "", "wifi"),
        ] {
            assert_eq!(faults(&[&HEALTHY[..], &[(file, content)]].concat(), "10.0.0.2"), [check]);
        }
    }

    #[test]
    fn only_a_board_that_should_have_ethernet_misses_it() {
        let model = |name| faults(&[("proc/device-tree/model", name)], "10.0.0.2");
        assert_eq!(model("Raspberry Pi 3 Model B"), ["ethernet", "wifi", "led", "cpu frequency"]);
        assert_eq!(model("Raspberry Pi Zero 2 W"), ["wifi", "led", "cpu frequency"]);
    }
}
