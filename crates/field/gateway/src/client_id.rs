//! The id under which a gateway connects.

use pqiot_config::Settings;
use pqiot_mqtt::{Endpoint, Identity};

/// The id is constant, so that a new connection replaces a dead one. Other members of the site
/// cannot guess it, since connecting under it would disconnect this gateway.
pub fn client_id(settings: &Settings, broker: &Endpoint) -> String {
    let has_collector = settings.broker.as_ref().is_some_and(|broker| broker.collector);
    let identity = broker.identity.as_ref().filter(|_| has_collector);
    let tag = identity.and_then(Identity::secret_tag).map(|tag| format!(":{tag:016x}"));
    format!("pqiot-gateway-{}{}", settings.gateway.name, tag.unwrap_or_default())
}
