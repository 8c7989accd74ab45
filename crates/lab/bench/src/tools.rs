//! The other programs that the suites run.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};
use pqiot_os::process::{command, find};
use pqiot_runs::Suite;

use crate::{Plan, Target};

/// Returns each program that `plan` needs, with its Debian package.
fn needed(plan: &Plan) -> Vec<(&'static str, &'static str)> {
    let mut programs = Vec::new();
    if plan.suites.contains(&Suite::Memory) {
        programs.push(("valgrind", "valgrind"));
    }
    if plan.suites.contains(&Suite::Handshake) {
        programs.extend([
            ("tshark", "tshark"),
            ("dumpcap", "wireshark-common"),
            ("ip", "iproute2"),
        ]);
        if matches!(plan.target, Target::Local(_)) {
            programs.extend([("mosquitto", "mosquitto"), ("ethtool", "ethtool")]);
        }
        programs.extend(plan.links().next().map(|_| ("tc", "iproute2")));
    }
    if let Some(m4) = &plan.m4 {
        programs.extend((!m4.is_board()).then_some(("qemu-system-arm", "qemu-system-arm")));
        programs.extend(Some(("mosquitto", "mosquitto")).filter(|new| !programs.contains(new)));
    }
    programs
}

pub fn check(plan: &Plan) -> Result<()> {
    let missing = needed(plan).into_iter().filter(|(name, _)| find(name).is_none());
    let (names, packages): (Vec<_>, Vec<_>) = missing.unzip();
    ensure!(
        names.is_empty(),
        "cannot find {}; run `sudo apt-get install {}`, or choose other suites with --suite",
        names.join(", "),
        packages.join(" ")
    );
    Ok(())
}

pub fn versions(plan: &Plan) -> BTreeMap<String, String> {
    let version = |name| {
        let (program, flags): (_, &[_]) = match name {
            // The images have massif, and lack the default tool.
            "valgrind" => (name, &["--tool=massif", "--version"]),
            "qemu-system-arm" => (name, &["--version"]),
            "mosquitto" => (name, &["-h"]),
            // dumpcap has tshark's version, and starts far faster.
            "tshark" => ("dumpcap", &["--version"]),
            _ => return None,
        };
        let output = command(program).args(flags).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let number = text
            .split([' ', '-', '\n'])
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
        Some((name.to_owned(), number.trim_end_matches('.').to_owned()))
    };
    needed(plan).into_iter().filter_map(|(name, _)| version(name)).collect()
}
