//! What goes into a `Sender`, and what comes out.

use std::time::Duration;

use pqiot_protocol::{Ack, Batch, Probe, Reading};

use crate::{checkpoints::Checkpoints, Position};

/// Identifies a published message. Later messages have higher tickets.
pub type Ticket = u64;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// False when `[broker] collector = false`: a PUBACK then releases a reading.
    pub has_collector: bool,
    /// How long readings wait for each other on a metered link.
    pub batch_interval: Option<Duration>,
}

/// The part of a sender's state that outlives it. Losing the newest changes only causes duplicates.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    /// The readings up to here wait no longer.
    pub done: Position,
    /// The readings up to here have reached the broker, and so its subscribers.
    pub published: Position,
    pub checkpoints: Checkpoints,
}

#[derive(Debug)]
pub enum Event {
    /// The connection is up, and subscribed to the acks.
    Connected,
    /// The connection was lost, or could not be made.
    Disconnected,
    /// The queue may have new readings.
    Queued,
    /// The status has changed in more than its counters.
    StatusChanged,
    /// The service is about to stop. Nothing new is sent, and the last ack is asked for.
    Stopping,
    /// The answer to [`Action::Load`], in the queue's order. No other event may come in between.
    Loaded(Vec<Loaded>),
    /// Outcomes must be reported in the order in which the broker gave them.
    Published(Ticket, Outcome),
    Acknowledged(Ack),
}

#[derive(Debug)]
pub struct Loaded {
    pub position: Position,
    /// The error says why the row is no valid reading.
    pub reading: Result<Reading, String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Accepted,
    /// The PUBACK has an error. Paho does not say which, so it may be a rule or a quota.
    Refused,
    /// It was not sent, since it exceeds the broker's largest packet.
    TooLarge,
}

#[derive(Debug)]
pub enum Action {
    /// Answer with [`Event::Connected`] or [`Event::Disconnected`].
    Connect,
    /// The broker has stopped answering. Answer with [`Event::Disconnected`].
    Disconnect,
    Load(Selection),
    /// Publish it at QoS 1.
    Publish(Ticket, Outgoing),
    /// Store all of it in one transaction.
    Save(Changes),
    /// The collector lacks some of what it has confirmed, or is new to this gateway. The readings
    /// in `after + 1..=through` will be sent again; whatever else it was sent should be, too.
    ReportGap {
        after: Position,
        through: Position,
    },
    /// The collector's time at the moment when the sender's time was zero.
    SetClock {
        zero_unix_ms: i64,
    },
}

#[derive(Debug, Clone)]
pub enum Selection {
    /// The first `limit` readings in `after + 1..=through`.
    Range { after: Position, through: Position, limit: usize },
    /// Those of these that the queue still has.
    Positions(Vec<Position>),
    /// The first `limit` readings beyond `after` that are set aside.
    SetAside { after: Position, limit: usize },
}

#[derive(Debug)]
pub enum Outgoing {
    Status(Option<Probe>),
    Reading { reading: Reading, is_backfill: bool },
    Batch(Batch),
}

#[derive(Debug, Default)]
pub struct Changes {
    pub progress: Progress,
    /// Readings that no longer hold up the others, each with the reason. They are tried again.
    pub set_aside: Vec<(Position, String)>,
    /// Readings that were set aside, and have now been delivered.
    pub recovered: Vec<Position>,
}

impl Changes {
    /// Returns the changes that have the effect of both, with `set_aside` stored before `recovered`.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.recovered
            .retain(|position| later.set_aside.iter().all(|(again, _)| again != position));
        self.set_aside.extend(later.set_aside);
        self.recovered.extend(later.recovered);
        Self { progress: later.progress, ..self }
    }
}

/// What is going wrong at present, for the status.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trouble {
    pub collector_is_silent: bool,
    /// A node whose readings the broker keeps refusing, and how.
    pub refusal: Option<(String, &'static str)>,
    /// Why readings go one by one, although the link is metered.
    pub unbatched: Option<&'static str>,
}
