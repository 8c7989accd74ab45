//! Keeps a connection to the broker, and runs the delivery protocol over it.

use alloc::{format, string::String};

use m4_board::{clock::uptime_ms, memory, serial, IS_EMULATED, RELEASE};
use m4_client::{wall_clock, Config, Connection, Error, Event, Login, Transport};
use m4_delivery::{Ack, Memory, Round, Sender, Status, OFFLINE};

use crate::recorder::{now, Recorder, FLASH_FAILED};

/// The delay before the next connection doubles between these two.
const MIN_DELAY_MS: u64 = 1000;
const MAX_DELAY_MS: u64 = 30_000;

pub struct Uplink {
    name: &'static str,
    config: Config,
    /// The sender exists once the broker has accepted the connection.
    session: Option<(Connection, Option<Sender>)>,
    connect_at_ms: u64,
    delay_ms: u64,
}

impl Uplink {
    /// A fault may recur with each connection. So after one, the node first measures for a while.
    pub fn new(name: &'static str, config: Config, after_fault: bool) -> Self {
        let connect_at_ms = if after_fault { MAX_DELAY_MS } else { 0 };
        Self { name, config, session: None, connect_at_ms, delay_ms: MIN_DELAY_MS }
    }

    pub fn poll(&mut self, recorder: &mut Recorder, transport: &mut impl Transport) {
        if let Err(error) = self.try_poll(recorder, transport) {
            let was_connected = matches!(self.session.take(), Some((_, Some(_))));
            transport.close();
            let state = if was_connected { "has lost the broker" } else { "cannot connect" };
            serial::log(&format!("{} {state}: {error}", self.name));
            self.connect_at_ms = uptime_ms() + self.delay_ms;
            self.delay_ms = MAX_DELAY_MS.min(2 * self.delay_ms);
        }
    }

    fn try_poll(
        &mut self,
        recorder: &mut Recorder,
        transport: &mut impl Transport,
    ) -> Result<(), Error> {
        let name = self.name;
        let (connection, sender) = match &mut self.session {
            Some(session) => session,
            None if uptime_ms() < self.connect_at_ms => return Ok(()),
            none => {
                let status = topic(name, "status");
                let login = Login { client_id: name, will: Some((&status, OFFLINE)) };
                none.insert((Connection::open(&self.config, &login, transport)?, None))
            }
        };
        loop {
            match (connection.poll(transport)?, &mut *sender) {
                (Some(Event::Connected), _) => {
                    let how = if connection.is_resumed() {
                        "a resumed session"
                    } else {
                        "a full handshake"
                    };
                    serial::log(&format!("{name} is connected, with {how}"));
                    connection.subscribe(&topic(name, "ack"));
                    *sender = Some(Sender::new(getrandom::u32().expect("the generator is seeded")));
                }
                (Some(Event::Message(payload)), Some(sender)) => {
                    let Some(ack) = Ack::from_json(&payload) else { continue };
                    self.delay_ms = MIN_DELAY_MS;
                    sender.time_in(&ack).into_iter().for_each(wall_clock::set);
                    sender.handle_ack(uptime_ms(), ack, &mut recorder.queue).expect(FLASH_FAILED);
                }
                (None, Some(sender)) => {
                    let round = sender.poll(uptime_ms(), &mut recorder.queue).expect(FLASH_FAILED);
                    let Some(round) = round else { return Ok(()) };
                    publish(connection, name, round, recorder, sender.refusal());
                }
                (_, None) => return Ok(()),
            }
        }
    }
}

fn topic(name: &str, leaf: &str) -> String {
    format!("pqiot/{name}/{leaf}")
}

fn publish(
    connection: &mut Connection,
    name: &str,
    Round { readings, probe }: Round,
    recorder: &Recorder,
    refusal: Option<&str>,
) {
    let (now, queue) = (now(), &recorder.queue);
    let reading_topic = topic(name, &format!("{name}/reading"));
    for reading in &readings {
        connection.publish(
            &reading_topic,
            &reading.to_senml(name, queue.epoch(), now, IS_EMULATED),
            false,
        );
    }
    let (peaks, sizes) = (memory::peaks(), memory::sizes());
    let status = Status {
        release: RELEASE,
        board: m4_board::NAME,
        uptime_s: now.uptime_ms / 1000,
        has_clock: now.boot_ms.is_some(),
        is_resumed: connection.is_resumed(),
        // The collector gets this round's readings before it gets the status.
        waiting: queue.waiting().saturating_sub(readings.len() as u32),
        dropped: queue.dropped(),
        memory: Memory {
            stack_peak: peaks.stack,
            stack_size: sizes.stack,
            heap_peak: peaks.heap,
            heap_size: sizes.heap,
        },
        problems: recorder.problems(refusal),
        probe,
    };
    connection.publish(&topic(name, "status"), &status.to_json(), true);
}
