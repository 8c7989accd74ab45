//! Every kind of problem. A code never changes its meaning, since users' alerts name it.

use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Readings are not getting through, or the device is at risk.
    Failed,
    Warning,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    GatewayOffline,
    GatewaySilent,
    GatewayNeverSeen,
    ServiceStopped,
    ServiceFailed,
    SettingsInvalid,
    BridgeMissing,
    BridgeFaulty,
    BandUnset,
    DutyCycle,
    NodeOverdue,
    NodeFault,
    NodeBatteryLow,
    NodeLinkWeak,
    NodePowerUndone,
    M4NodeOffline,
    M4NodeNeverSeen,
    M4NodeRestarted,
    M4NodeQueueFull,
    M4NodeEmulated,
    ClockUnset,
    KeysInvalid,
    CertificateExpired,
    CertificateExpiring,
    RevocationListExpiring,
    RevocationIgnored,
    BrokerUnreachable,
    BrokerRefuses,
    CollectorSilent,
    CollectorCannotStore,
    BatchesUnused,
    QueueFull,
    QueueGrowing,
    ReadingsSetAside,
    ReadingsIncomplete,
    DiskFull,
    DiskFilling,
    StorageError,
    DataDamaged,
    BackupFailed,
    OrderWaiting,
    OrderFailed,
    UpdateRolledBack,
    Undervoltage,
    Overheating,
    /// Also stands for a code of a later release.
    #[serde(other)]
    Other,
}

impl Code {
    /// Returns the check of `pqiot doctor` that shows it.
    pub fn check(self) -> &'static str {
        self.definition().0
    }

    pub fn severity(self) -> Severity {
        self.definition().1
    }

    /// Returns what to do about it. No remedy may cost a reading or a key.
    pub fn remedy(self) -> &'static str {
        self.definition().2
    }

    fn definition(self) -> (&'static str, Severity, &'static str) {
        use Severity::{Failed, Warning};
        const RENEW: &str = "On the admin's computer, run `pqiot site renew`, and then `pqiot site push`, `write` or `export`. Last, revoke the old one with `pqiot site revoke --old`.";
        const MAKE_ROOM: &str = "Enlarge the disk, or move benchmark results or backups to another. Gateways keep what a collector cannot store.";
        const SEE_ABOVE: &str =
            "Remove the cause that is named. Readings wait in the queue meanwhile.";
        match self {
            Self::GatewayOffline => ("broker", Failed, "Check its power and its network. On the gateway, `pqiot doctor` says why it cannot connect. If it is gone for good, revoke it."),
            Self::GatewaySilent => ("broker", Failed, "Check its power and its network, or try `pqiot site restart`."),
            Self::GatewayNeverSeen => ("broker", Warning, "Set up its card with `pqiot site write`, and boot it. If it runs, `pqiot doctor` on it says why it cannot connect."),
            Self::ServiceStopped => ("broker", Failed, "Start it. Its log says why it stopped."),
            Self::ServiceFailed => ("services", Failed, "`journalctl -u NAME` on the device, or `pqiot site log`, says why."),
            Self::SettingsInvalid => ("settings", Failed, "Correct that, and restart. `pqiot config check` tries a pqiot.toml."),
            Self::BridgeMissing => ("radio", Failed, "Check its USB cable and `[radio] port`, or run `pqiot node flash --bridge`."),
            Self::BridgeFaulty => ("radio", Failed, "Check the wiring and the supply of the bridge's radio."),
            Self::BandUnset => ("radio", Failed, "Under `[radio]` in pqiot.toml, set `band` to 433, 868 (Europe) or 915 (the Americas), as your radios and your country's rules require."),
            Self::DutyCycle => ("radio", Warning, "Give the nodes a longer interval, or move some to a second gateway."),
            Self::NodeOverdue => ("radio", Warning, "Check its power and its antenna, and that it has the bridge's band, mode, channel and network."),
            Self::NodeFault => ("radio", Warning, "Check its sensor and the sensor's wiring."),
            Self::NodeBatteryLow => ("radio", Warning, "Replace it. If the voltage in its readings is right for this battery, lower the node's `--battery-low`."),
            Self::NodeLinkWeak => ("radio", Warning, "Raise its power or its antenna, or move it to a nearer gateway."),
            Self::NodePowerUndone => ("radio", Warning, "Set the power that it has gone back to, or one between the two. It tries again every six hours."),
            Self::M4NodeOffline => ("broker", Failed, "Check its power, its cable and its gateway. There, `pqiot status` and the log say why it cannot connect. If it is gone for good, revoke it."),
            Self::M4NodeNeverSeen => ("broker", Warning, "Flash m4-node.hex and the file that `pqiot site write` makes, and plug it into a gateway. There, `pqiot status` says why it cannot connect."),
            Self::M4NodeRestarted => ("services", Warning, "Its readings are kept. Report that message as a bug, with the firmware's release."),
            Self::M4NodeQueueFull => ("storage", Warning, "Keep its outages shorter, or give it a longer `[m4] interval`."),
            Self::M4NodeEmulated => ("services", Warning, "Its readings are made up, and its keys are no safer than the emulator's seed. Revoke it when the trial is over."),
            Self::ClockUnset => ("clock", Warning, "Let it reach a time server (UDP port 123) or its collector, or set it with `date -s`."),
            Self::KeysInvalid => ("certificates", Failed, "Correct that file, or move it away and give it again, as `pqiot site write` does."),
            Self::CertificateExpired => ("certificates", Failed, RENEW),
            Self::CertificateExpiring => ("certificates", Warning, RENEW),
            Self::RevocationListExpiring => ("certificates", Warning, "Get a new list from its CA. A site's lasts as long as its CA, so that takes a new site."),
            Self::RevocationIgnored => ("certificates", Failed, "Give the broker the list with `pqiot site push DIR broker`. If it has that, the gateway's certificate is newer than this folder: restore a later backup, and revoke it again."),
            Self::BrokerUnreachable => ("broker", Failed, SEE_ABOVE),
            Self::BrokerRefuses => ("broker", Warning, "Correct the broker's access rules or limits. Readings wait in the queue meanwhile."),
            Self::CollectorSilent => ("broker", Failed, "Check that the collector runs and has room: `pqiot fleet` says. Readings wait in the queue meanwhile."),
            Self::CollectorCannotStore => ("broker", Failed, "Remove that cause on the collector's computer. Readings wait on the gateways meanwhile."),
            Self::BatchesUnused => ("broker", Warning, "Remove the cause that is named. Readings arrive all the same, and take more data."),
            Self::QueueFull => ("storage", Failed, "Save the readings with `pqiot export`, and mend their delivery or raise `[gateway] queue`."),
            Self::QueueGrowing => ("storage", Warning, "Mend the broker's or the collector's problem. If they have none, the link is too slow: try `[broker] batch_seconds`."),
            Self::ReadingsSetAside => ("storage", Warning, "Remove the cause that is named. They are tried again from time to time."),
            Self::ReadingsIncomplete => ("storage", Warning, "Update the broker, and they are sent again."),
            Self::DiskFull => ("storage", Failed, MAKE_ROOM),
            Self::DiskFilling => ("storage", Warning, MAKE_ROOM),
            Self::StorageError => ("storage", Failed, "Check that the disk has room. If it has, restart the device, which repairs its file systems."),
            Self::DataDamaged => ("storage", Warning, "Replace the card or the disk if that happens again."),
            Self::BackupFailed => ("backups", Failed, "Remove the cause, and run `systemctl start pqiot-backup`."),
            Self::OrderWaiting => ("updates", Warning, "A device takes its order when it connects. If it is online, see `pqiot site push --check`, or push again. Only the images take orders."),
            Self::OrderFailed => ("updates", Warning, "`pqiot site push --check` says why. Correct that, and push again."),
            Self::UpdateRolledBack => ("updates", Warning, "Try that bundle on a spare device. The next update or order ends this warning."),
            Self::Undervoltage => ("supply", Failed, "Use a supply of 5.1 V and 2.5 A or more, and a short, thick cable."),
            Self::Overheating => ("temperature", Warning, "Shade it, and give it a heat sink and some air."),
            Self::Other => ("services", Warning, "Its log has more: `pqiot site log`."),
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_manual_lists_every_code_with_its_severity() {
        let manual = include_str!("../../../../docs/field/problems.md");
        for code in Code::iter() {
            assert!(manual.contains(&format!("| `{code}` | {} |", code.severity())), "{code}");
        }
    }

    #[test]
    fn a_code_of_a_later_release_is_other() {
        assert_eq!(serde_json::from_str::<Code>("\"on-fire\"").unwrap(), Code::Other);
    }
}
