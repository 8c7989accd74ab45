//! The line that tells someone at the console, where nobody can log in, the address and the state.

use std::{collections::BTreeSet, time::Duration};

use log::info;
use pqiot_device::Layout;
use pqiot_os::interfaces;

const INTERVAL: Duration = Duration::from_secs(10);

pub fn status_line(layout: &Layout) -> String {
    let addresses = interfaces::addresses().into_iter();
    let addresses = addresses.map(|(interface, address)| format!("{address} ({interface})"));
    let problems = pqiot_doctor::reported_problems(layout);
    let codes = BTreeSet::from_iter(problems.iter().map(|problem| problem.code.to_string()));
    format!("status: address {}; problems: {}", list_or_none(addresses), list_or_none(codes))
}

fn list_or_none(words: impl IntoIterator<Item = String>) -> String {
    Some(Vec::from_iter(words).join(", ")).filter(|list| !list.is_empty()).unwrap_or("none".into())
}

/// Shows the line whenever it has changed.
#[derive(Default)]
pub struct Console {
    checked: Duration,
    shown: String,
}

impl Console {
    pub fn step(&mut self, layout: &Layout, now: Duration) {
        if now - self.checked < INTERVAL {
            return;
        }
        let line = status_line(layout);
        if line != self.shown {
            info!("{line}");
        }
        (self.checked, self.shown) = (now, line);
    }
}
