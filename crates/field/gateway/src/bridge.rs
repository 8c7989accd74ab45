//! Finds the bridge, keeps it tuned, and answers the frames that it passes on.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{bail, ensure, Result};
use pqiot_radio::link::{Noise, Reply, Request, Role};

use crate::{
    intake,
    service::Shared,
    status::Bridge,
    store::Store,
    usb::{self, Port},
};

const SEARCH_EVERY: Duration = Duration::from_millis(500);
const ASK_EVERY: Duration = Duration::from_secs(2);
/// Then the port is opened anew, which resets the board.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const STRANGERS_REST: Duration = Duration::from_secs(60);

pub fn run(shared: &Shared, mut store: Store) {
    let mut search = Search::default();
    while !shared.is_stopping() {
        let problem = if shared.home.keys_are_being_edited() {
            // That may turn any board into a bridge.
            search = Search::default();
            "paused while `pqiot node` uses the ports".to_owned()
        } else {
            match search.find(shared).and_then(|port| serve(shared, &mut store, port)) {
                Ok(()) => continue,
                Err(error) => format!("{error:#}"),
            }
        };
        show(shared, Bridge { port: None, problem: Some(problem) });
        shared.rest(SEARCH_EVERY);
    }
}

fn show(shared: &Shared, bridge: Bridge) {
    let mut live = shared.live();
    if live.bridge != bridge {
        println!("bridge: {bridge}");
        live.bridge = bridge;
    }
}

fn must_let_go(shared: &Shared) -> bool {
    shared.is_stopping() || shared.home.keys_are_being_edited()
}

/// Opening a port resets its board, so one that is not the bridge is left alone: a node until it
/// is plugged in again, and any other for a while.
#[derive(Default)]
struct Search {
    passed_over: HashMap<Plugged, (Option<Instant>, String)>,
}

/// A device file, from its making to its removal.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Plugged(PathBuf, [i64; 3]);

impl Plugged {
    fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(path.to_owned(), [file.ino() as i64, file.ctime(), file.ctime_nsec()]))
    }
}

impl Search {
    fn find(&mut self, shared: &Shared) -> Result<Port> {
        let named = &shared.settings.radio.port;
        let paths = named.clone().map_or_else(usb::boards, |path| Ok(vec![path]))?;
        let present = Vec::from_iter(paths.iter().filter_map(|path| Plugged::at(path)));
        self.passed_over.retain(|plugged, (until, _)| {
            present.contains(plugged) && until.is_none_or(|until| Instant::now() < until)
        });

        let mut reasons = Vec::new();
        for plugged in present.into_iter().take_while(|_| !must_let_go(shared)) {
            if !self.passed_over.contains_key(&plugged) {
                let after = |rest| Some(Instant::now() + rest);
                let rest = if named.is_some() { ASK_EVERY } else { STRANGERS_REST };
                let path = plugged.0.display();
                let verdict = match Port::open(&plugged.0).and_then(|mut it| Ok((it.identify()?, it))) {
                    Ok((Some(it), port)) if it.role == Role::Bridge => return Ok(port),
                    Ok((Some(_), _)) => (None, format!("{path} is a node")),
                    Ok((None, _)) => (after(rest), format!("{path} does not answer; if it is the bridge, run `pqiot node flash --bridge`")),
                    Err(error) => (after(ASK_EVERY), format!("{error:#}")),
                };
                self.passed_over.insert(plugged.clone(), verdict);
            }
            reasons.push(self.passed_over[&plugged].1.clone());
        }
        match named {
            _ if !reasons.is_empty() => bail!("not found: {}", reasons.join("; ")),
            Some(path) => bail!("not found: there is no {}", path.display()),
            None => bail!("not found: no Arduino is plugged in"),
        }
    }
}

/// Until it must let go, or the bridge is lost.
fn serve(shared: &Shared, store: &mut Store, mut port: Port) -> Result<()> {
    let tune = Request::Tune(usb::tuning(&shared.settings.radio));
    let (mut is_tuned, mut ask_at, mut heard_at) = (false, Instant::now(), Instant::now());
    // `pqiot node` may have changed them a moment ago.
    shared.reload_nodes();
    while !must_let_go(shared) {
        if Instant::now() >= ask_at {
            port.send(if is_tuned { &Request::Identify } else { &tune })?;
            ask_at = Instant::now() + ASK_EVERY;
        }
        match port.receive(Duration::from_millis(250))? {
            Some(Ok(Reply::Received { rssi_dbm, frame })) => {
                if let Some(acknowledgement) = intake::take(shared, store, &frame, rssi_dbm) {
                    port.send(&Request::Transmit(&acknowledgement))?;
                }
                heard_at = Instant::now();
            }
            Some(Ok(Reply::Identity(it))) => {
                if std::mem::replace(&mut is_tuned, it.is_set_up) && !is_tuned {
                    ask_at = Instant::now();
                }
                heard_at = Instant::now();
                let problem = match (it.has_radio, is_tuned) {
                    (false, _) => Some(usb::NO_RADIO.to_owned()),
                    (true, false) => Some("being tuned".to_owned()),
                    (true, true) => None,
                };
                show(shared, Bridge { port: Some(port.path.clone()), problem });
            }
            Some(Ok(Reply::Provisioned(_)) | Err(Noise)) => shared.live().frames.line_noise += 1,
            None => {}
        }
        ensure!(heard_at.elapsed() < LONGEST_SILENCE, "{} has fallen silent", port.path.display());
    }
    Ok(())
}
