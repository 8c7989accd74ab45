//! The delivery protocol (see docs/field/delivery.md), as two state machines: a gateway's
//! [`Sender`] and the collector's [`Acknowledger`].
//!
//! Neither does any I/O or reads a clock. Events go in, actions come out, and each call is told the
//! time as a `Duration` since any fixed moment. The services connect them to Paho and SQLite, and
//! `tests/simulation` to models that fail in every way.

mod acknowledger;
mod backoff;
mod checkpoints;
mod history;
mod sender;

pub use acknowledger::{Acknowledger, Receipt};
pub use checkpoints::{Checkpoint, Checkpoints};
pub use history::History;
pub use sender::{
    Action, Changes, Event, Loaded, Options, Outcome, Outgoing, Progress, Selection, Sender,
    Ticket, Trouble,
};

/// A reading's place in a gateway's queue. The first is 1, and there may be gaps.
pub type Position = i64;
