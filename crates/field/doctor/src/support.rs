//! The support bundle. It is made of named parts, and no file of keys is among them.

use pqiot_config::{stored, FILE};
use pqiot_os::process::{command, output_of};

use crate::{check::Check, target::Target};

const IMAGE_COMMANDS: [&str; 9] = [
    "cat /etc/os-release /proc/cmdline /proc/uptime /proc/meminfo",
    "pqiot update status",
    "df",
    "journalctl --no-pager --dmesg --lines=+800",
    "networkctl status --all --no-pager",
    "systemctl list-units --all --no-pager pqiot-*",
    "journalctl --no-pager --lines=2000",
    "tail -n 200 /data/warnings.log",
    "ls -lR /identity",
];

impl Target {
    pub fn support_bundle(&self, checks: &[Check]) -> String {
        let or_error = |text: Result<String, &anyhow::Error>| {
            text.unwrap_or_else(|error| format!("{error:#}"))
        };
        let status = self
            .status
            .as_ref()
            .map(|status| serde_json::to_string_pretty(status).unwrap_or_default());
        // An image's services get the settings without the Wi-Fi and the network.
        let stored = self
            .image
            .as_ref()
            .and_then(|layout| stored::find(&layout.identity.join(FILE)).ok()?);
        let settings = stored.as_ref().map_or(self.settings.as_ref(), |file| Ok(&file.settings));
        let mut parts = vec![
            ("pqiot", env!("CARGO_PKG_VERSION").to_owned()),
            ("checks", Vec::from_iter(checks.iter().map(Check::to_string)).join("\n")),
            // The settings' `Display` masks the passwords.
            ("settings", or_error(settings.map(ToString::to_string))),
            ("status", or_error(status)),
        ];
        for line in IMAGE_COMMANDS.into_iter().filter(|_| self.image.is_some()) {
            let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
            let output = output_of(command(program).args(arguments.split_whitespace()));
            parts.push((line, output.unwrap_or_else(|error| format!("{error:#}"))));
        }
        let shown =
            parts.iter().map(|(title, text)| format!("==== {title}\n{}\n", text.trim_end()));
        Vec::from_iter(shown).join("\n")
    }
}
