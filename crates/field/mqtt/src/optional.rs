//! A subscription that readings do not need, and so must never cost them their connection.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::session::Session;

const FIRST_DELAY: Duration = Duration::from_secs(30);
const MAX_DELAY: Duration = Duration::from_secs(86_400);

/// Some brokers refuse a subscription by disconnecting, which looks like any failure of the link.
/// So after a disconnection it is tried again, but ever more rarely.
#[derive(Debug)]
pub struct OptionalSubscription {
    filter: String,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// True while the present session has not tried it.
    is_due: bool,
    /// When it last cost the connection, and how long it then waits.
    pause: Option<(Instant, Duration)>,
}

impl OptionalSubscription {
    pub fn new(filter: String) -> Self {
        Self { filter, state: Mutex::default() }
    }

    /// Subscribes in a new session, unless that must wait.
    pub fn start(&self, session: &Session) -> Result<()> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).is_due = true;
        self.catch_up(session)
    }

    /// Subscribes if that had to wait, and need not any longer.
    pub fn catch_up(&self, session: &Session) -> Result<()> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !state.is_due || state.pause.is_some_and(|(since, delay)| since.elapsed() < delay) {
            return Ok(());
        }
        let subscribed = session.subscribe(&self.filter);
        let delay = state.pause.map_or(FIRST_DELAY, |(_, delay)| MAX_DELAY.min(4 * delay));
        let pause = session.check().is_err().then(|| (Instant::now(), delay));
        *state = State { is_due: false, pause };
        subscribed
    }
}
