//! Reads `firstrun.sh` as text. It is never run.
//!
//! From Imager 1.7.3 it has each setting twice: as arguments of `imager_custom`, and as the commands
//! that earlier versions wrote alone. The arguments count, since only they are always quoted.

use anyhow::{Context, Result};

use super::customisation::Customisation;

const HELPER: &str = "/usr/lib/raspberrypi-sys-mods/imager_custom ";

pub fn read(text: &str, given: &mut Customisation) -> Result<()> {
    let mut calls = text.lines().filter_map(|line| line.trim().strip_prefix(HELPER)).peekable();
    if calls.peek().is_none() {
        text.lines().for_each(|line| read_command(line, given));
    }
    for call in calls {
        let words = shlex::split(call).context("firstrun.sh has a quote that is never closed")?;
        match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["set_hostname", name] => given.host_name = Some(name.to_string()),
            ["set_timezone", zone] => given.time_zone = Some(zone.to_string()),
            ["enable_ssh"] => given.wants_ssh_password = true,
            ["enable_ssh", "-k", keys @ ..] => {
                given.ssh_keys.extend(keys.iter().map(|key| key.to_string()))
            }
            ["set_wlan", .., ssid, psk, country] => {
                (given.ssid, given.psk) = (Some(ssid.to_string()), Some(psk.to_string()));
                given.country = Some(country.to_string());
            }
            _ => {}
        }
    }
    Ok(())
}

fn read_command(line: &str, given: &mut Customisation) {
    let between =
        |start: &str, end: &str| Some(line.split_once(start)?.1.rsplit_once(end)?.0.to_owned());
    if let Some(ssid) = between("\tssid=\"", "\"") {
        given.ssid = Some(ssid);
    } else if let Some(psk) = line.strip_prefix("\tpsk=") {
        given.psk = Some(psk.to_owned());
    } else if let Some(country) = line.strip_prefix("country=") {
        given.country = Some(country.to_owned());
    } else if let Some(name) = between("echo ", " >/etc/hostname") {
        given.host_name = Some(name);
    } else if let Some(zone) = between("echo \"", "\" >/etc/timezone") {
        given.time_zone = Some(zone);
    } else if let Some(key) = between("<(echo \"", "\") ") {
        given.ssh_keys.push(key);
    } else if line == "systemctl enable ssh" {
        given.wants_ssh_password = given.ssh_keys.is_empty();
    }
}
