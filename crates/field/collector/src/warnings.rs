//! Logs what goes wrong again and again, so that no gateway can fill the log, or hide another's trouble.

use std::{
    collections::BTreeSet,
    fmt,
    time::{Duration, Instant},
};

use log::warn;

const PERIOD: Duration = Duration::from_secs(60);
const MAX_GATEWAY_WARNINGS: usize = 20;

#[derive(Default)]
pub struct Warnings {
    since: Option<Instant>,
    given: BTreeSet<(&'static str, String)>,
}

impl Warnings {
    /// Logs each `kind` once a minute for each gateway. `gateway` is empty if none is concerned.
    pub fn warn(&mut self, kind: &'static str, gateway: &str, text: fmt::Arguments) {
        if self.since.is_none_or(|since| since.elapsed() >= PERIOD) {
            *self = Self { since: Some(Instant::now()), given: BTreeSet::new() };
        }
        let has_room = gateway.is_empty() || self.given.len() < MAX_GATEWAY_WARNINGS;
        if has_room && self.given.insert((kind, gateway.to_owned())) {
            warn!("{text}");
        }
    }
}
