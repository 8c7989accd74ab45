//! MQTT over TLS 1.3 with a chosen group, through unpatched Paho C.
//!
//! Paho has no setting for groups, so the policy is applied from inside OpenSSL (`hook`).

mod diagnosis;
mod endpoint;
mod head_start;
mod hook;
pub mod options;
mod probe;
mod session;
mod ticket;
mod trace;
mod traffic;

pub use endpoint::{Account, Endpoint, Identity, TIMEOUT};
pub use hook::{Handshake, TlsOptions};
pub use session::{Login, Message, Session};
pub use ticket::{Ticket, TicketCache};
pub use traffic::Traffic;
