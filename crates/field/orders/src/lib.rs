//! Carries signed orders through the broker, and their receipts back (see docs/field/push.md).
//! [`push`] is the admin's end, and [`Mailbox`] the device's.

mod mailbox;
pub mod push;

pub use mailbox::Mailbox;
