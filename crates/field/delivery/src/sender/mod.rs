//! A gateway's side of the protocol.
//!
//! `state` holds the parts, `events` reacts to the broker and the collector, `timers` produces the
//! actions, and `transmit` moves readings from the queue to the broker. Each other module is one
//! part, which knows nothing of the sender.

mod batching;
mod collector;
mod events;
mod interface;
mod ledger;
mod link;
mod pace;
mod refusals;
mod retries;
mod state;
mod timers;
mod transmit;
mod window;

pub use interface::{
    Action, Changes, Event, Loaded, Options, Outcome, Outgoing, Progress, Selection, Ticket,
    Trouble,
};
pub use state::Sender;
