//! Carries readings from the bridge to the broker, and sets boards up (see docs/field/gateway.md).
//!
//! `service` runs three threads that meet in the `store`: `bridge` feeds the `intake`, `uplink`
//! publishes and hears the `collector`, and `observer` writes the `status` and the `page`.

mod bridge;
mod clock;
mod collector;
mod discovery;
mod intake;
mod observer;
mod page;
mod service;
pub mod status;
mod store;
mod uplink;
pub mod usb;

pub use service::run;
