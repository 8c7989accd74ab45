//! The list of checks, and those of the settings and the radio.

use std::path::Path;

use pqiot_device::keys::Device;

use crate::{
    board,
    finding::{failed, ok, unknown, warning, Check, Finding},
    target::Target,
};

impl Target {
    pub fn run_checks(&self) -> Vec<Check> {
        let (sys, is_gateway) = (Path::new("/sys"), self.device == Device::Gateway);
        let mut all = vec![("settings", self.settings())];
        all.extend(self.image.as_ref().map(|_| ("services", board::services())));
        all.extend(is_gateway.then(|| ("radio", self.radio())));
        all.extend([("clock", self.clock()), ("network", self.network())]);
        all.extend(self.certificates().into_iter().map(|finding| ("certificates", finding)));
        all.push(("broker", self.broker()));
        all.extend(self.storage().into_iter().map(|finding| ("storage", finding)));
        all.extend(self.image.as_ref().map(|layout| ("updates", board::updates(layout))));
        let broker_image = self.image.as_ref().filter(|_| !is_gateway);
        all.extend(broker_image.map(|layout| ("backups", board::backups(layout))));
        if is_gateway {
            all.extend([("supply", board::supply(sys)), ("temperature", board::temperature(sys))]);
        }
        all.into_iter()
            .map(|(name, Finding(verdict, finding, remedy))| Check {
                name,
                verdict,
                finding,
                remedy,
            })
            .collect()
    }

    fn settings(&self) -> Finding {
        let errors = self.image.as_ref().and_then(|layout| {
            std::fs::read_to_string(layout.runtime.join(pqiot_device::layout::ERRORS_FILE)).ok()
        });
        match (&self.settings, errors) {
            (Err(error), _) => {
                failed(format!("{error:#}"), "Correct pqiot.toml; `pqiot config check` tries it.")
            }
            (_, Some(text)) => failed(
                text.trim_start_matches('\u{feff}').replace("\r\n", " "),
                "Correct that on the card, and restart.",
            ),
            _ => ok("in effect as written"),
        }
    }

    fn radio(&self) -> Finding {
        let Ok(status) = &self.status else { return unknown("the gateway is not running") };
        if status.bridge.port.is_none() || status.bridge.problem.is_some() {
            return failed(
                format!("the bridge is {}", status.bridge),
                "Check its USB cable and its radio's wiring, or run `pqiot node flash --bridge`.",
            );
        }
        let silent = status.nodes.iter().filter(|node| node.overdue || node.counts.received == 0);
        match Vec::from_iter(silent.map(|node| &*node.name)).join(", ") {
            _ if status.nodes.is_empty() => warning(
                "the bridge listens, and there are no nodes",
                "Add one with `pqiot node provision NAME`.",
            ),
            names if names.is_empty() => {
                ok(format!("the bridge receives from all {} nodes", status.nodes.len()))
            }
            names => warning(
                format!("no recent reading from: {names}"),
                "Check their power and antennas, and that they have the bridge's band and network.",
            ),
        }
    }
}
