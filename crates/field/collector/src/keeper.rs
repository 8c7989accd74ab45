//! The database, with the clock and the retention that belong to it.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use pqiot_database::is_damage;
use pqiot_delivery::Receipt;
use pqiot_os::unix_ms;
use serde_json::Value;

use crate::{
    clock::Clock,
    inbox::Turn,
    ingest::{self, Outcome},
    retention::Retention,
    store::Store,
    warnings::Warnings,
};

/// A crash forgets this much running time, so that readings are kept that much longer.
const SAVE_INTERVAL: Duration = Duration::from_secs(600);
/// A status may be stored where no reading can, so it ends a failure only after this long.
const RECOVERY_TIME: Duration = Duration::from_secs(30);

pub struct Keeper {
    store: Store,
    pub clock: Clock,
    retention: Option<Retention>,
    opened: Instant,
    save_at: Duration,
    last_leapt_ms: i64,
    /// When a round last failed, and why.
    failure: Option<(Instant, String)>,
}

impl Keeper {
    pub fn new(store: Store, retention_days: Option<u32>) -> Result<Self> {
        let system_ms = unix_ms(SystemTime::now());
        Ok(Self {
            clock: Clock::new(store.load_times(system_ms)?, Duration::ZERO, system_ms),
            store,
            retention: retention_days.map(Retention::new),
            opened: Instant::now(),
            save_at: SAVE_INTERVAL,
            last_leapt_ms: 0,
            failure: None,
        })
    }

    /// Reads the clocks, and returns the monotonic time.
    pub fn now(&mut self) -> Duration {
        let now = self.opened.elapsed();
        self.clock.observe(now, unix_ms(SystemTime::now()));
        now
    }

    /// Returns None if nothing was stored. Fails only if the database is damaged.
    pub fn store(
        &mut self,
        turns: Vec<Turn>,
        run: u32,
        warnings: &mut Warnings,
    ) -> Result<Option<Vec<Outcome>>> {
        self.now();
        let retention_ms = self.retention.as_ref().map(|retention| retention.period_ms);
        let stored =
            ingest::store_round(&mut self.store, turns, run, &mut self.clock, retention_ms);
        match &stored {
            Ok(outcomes) => {
                let has_stored = |outcome: &Outcome| {
                    outcome.receipt.as_ref().is_some_and(Receipt::confirms_anything)
                };
                self.failure.take_if(|(then, _)| {
                    then.elapsed() > RECOVERY_TIME || outcomes.iter().any(has_stored)
                });
            }
            Err(error) => self.failure = Some((Instant::now(), error.to_string())),
        }
        warn_unless_damage(stored, "cannot store readings, so the gateways keep theirs", warnings)
    }

    /// Returns why it cannot store readings.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_ref().map(|(_, cause)| &**cause)
    }

    /// Returns the gateway's stored status, if that can be read.
    pub fn status(&self, gateway: &str) -> Option<Value> {
        self.store.status(gateway).ok()
    }

    /// Does a little of what is due. Fails only if the database is damaged.
    pub fn maintain(&mut self, warnings: &mut Warnings) -> Result<()> {
        let now = self.now();
        if let Some(retention) = &mut self.retention {
            let stepped = retention.step(now, &self.clock, &mut self.store);
            warn_unless_damage(stepped, "cannot delete old readings", warnings)?;
        }
        // After a crash, a leap that was not saved would pass for a downtime.
        let leapt_ms = self.clock.times().leapt_ms;
        if std::mem::replace(&mut self.last_leapt_ms, leapt_ms) < leapt_ms || now >= self.save_at {
            self.save_at = now + SAVE_INTERVAL;
            self.save(warnings)?;
        }
        Ok(())
    }

    /// Returns when `maintain` next has work.
    pub fn wake_at(&self) -> Duration {
        self.retention.as_ref().map_or(self.save_at, Retention::wake_at)
    }

    /// Fails only if the database is damaged.
    pub fn save(&mut self, warnings: &mut Warnings) -> Result<()> {
        let saved = self.store.save_times(self.clock.times());
        warn_unless_damage(saved, "cannot save the time", warnings).map(drop)
    }
}

fn warn_unless_damage<T>(
    result: Result<T>,
    what: &'static str,
    warnings: &mut Warnings,
) -> Result<Option<T>> {
    match result {
        Err(error) if !is_damage(&error) => {
            warnings.warn(what, "", format_args!("{what}: {error:#}"));
            Ok(None)
        }
        other => other.map(Some),
    }
}
