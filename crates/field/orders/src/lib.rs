//! Carries signed orders and requests through the broker, and their answers back (see
//! docs/field/push.md). [`push`] and [`ask`] are the admin's end, and [`Mailbox`] the device's.

mod admin;
pub mod ask;
mod mailbox;
pub mod push;

pub use mailbox::Mailbox;
