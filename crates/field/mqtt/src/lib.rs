//! MQTT over TLS 1.3 with a chosen group, through unpatched Paho C.
//!
//! Paho has no setting for groups, so a TLS policy is applied from inside OpenSSL. `connect` says
//! how a connection is tied to its policy, and why it cannot succeed without it.

mod connect;
mod diagnosis;
mod endpoint;
mod handshake;
mod hook;
mod limits;
mod optional;
pub mod options;
mod outbox;
mod policy;
mod probe;
mod session;
mod tag;
mod ticket;
mod trace;
mod traffic;

pub use connect::{connect_with_policy, PahoTls};
pub use diagnosis::{is_login_failure, misnamed_files};
pub use endpoint::{Account, Endpoint, Identity, TIMEOUT};
pub use handshake::Handshake;
pub use limits::Limits;
pub use optional::OptionalSubscription;
pub use outbox::{Answer, Outbox};
pub use policy::TlsOptions;
pub use session::{Login, Message, Session, SessionCache};
pub use ticket::{Ticket, TicketCache};
pub use traffic::Traffic;
