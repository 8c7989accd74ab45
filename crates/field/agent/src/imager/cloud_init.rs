//! Reads `user-data` and `network-config`. They look like YAML, but Imager leaves quotes and colons
//! unescaped, and means bytes by `\xHH`, so a YAML parser would refuse or misread them.

use anyhow::{Context, Result};

use super::customisation::Customisation;

pub fn read_user_data(text: &str, given: &mut Customisation) {
    // Imager 1.7 sets the country only by a command.
    given.find_country(text, "REGDOMAIN=");
    let mut is_in_keys = false;
    for line in text.lines() {
        // Imager 2.0.0 writes all but the first key of a .pub file without an indent.
        let key = line.strip_prefix("    - ").or(is_bare_key(line).then_some(line));
        if let Some(key) = key.filter(|_| is_in_keys) {
            given.ssh_keys.push(unquoted(key).to_owned());
            continue;
        }
        is_in_keys = line.trim() == "ssh_authorized_keys:" || (is_in_keys && line.is_empty());
        match line.split_once(": ") {
            Some(("hostname", name)) => given.host_name = Some(unquoted(name).to_owned()),
            Some(("timezone", zone)) => given.time_zone = Some(unquoted(zone).to_owned()),
            Some(("ssh_pwauth", "true")) => given.wants_ssh_password = true,
            _ => {}
        }
    }
}

fn is_bare_key(line: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-"].iter().any(|kind| line.starts_with(kind))
}

pub fn read_network_config(text: &str, given: &mut Customisation) -> Result<()> {
    // Imager 1 has no such heading, and escapes nothing.
    let has_escapes = text.starts_with("network:");
    given.find_country(text, "regulatory-domain: \"");
    let mut lines =
        text.lines().map(str::trim).skip_while(|&line| line != "access-points:").skip(1);
    let Some(ssid) = lines.next().and_then(|line| line.strip_suffix(':')).map(unquoted) else {
        return Ok(());
    };
    given.psk =
        lines.find_map(|line| line.strip_prefix("password: ")).map(|psk| unquoted(psk).to_owned());
    let ssid = String::from_utf8(if has_escapes { unescaped(ssid) } else { ssid.into() });
    given.ssid = Some(ssid.ok().context("the Wi-Fi network's name is not UTF-8")?);
    Ok(())
}

fn unquoted(value: &str) -> &str {
    let value = value.trim();
    value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value)
}

/// Any other backslash stands for itself, as Imager 2.0.0 means it.
fn unescaped(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, after) = match rest {
            [] => return bytes,
            [b'\\', byte @ (b'\\' | b'"'), after @ ..] => (*byte, after),
            [b'\\', b'x', high, low, after @ ..] => {
                hex::decode([*high, *low]).map_or((b'\\', &rest[1..]), |byte| (byte[0], after))
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}
