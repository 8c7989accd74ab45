//! What the uplink is given to work with.

use std::path::PathBuf;

use log::{log, Level};
use pqiot_config::HomeAssistant;
use pqiot_delivery::Options;
use pqiot_mqtt::Endpoint;

use crate::{
    client_id::ClientId, latest::Latest, orders::Orders, problems::Problems, reporter::Reporter,
    shutdown::Shutdown, status::Broker,
};

pub struct Uplink {
    pub gateway: String,
    pub client_id: ClientId,
    pub broker: Endpoint,
    /// Keeps the TLS session ticket while the service is stopped.
    pub ticket_file: PathBuf,
    pub options: Options,
    pub home_assistant: HomeAssistant,
    pub orders: Orders,
    pub reporter: Reporter,
    pub state: Latest<Broker>,
    pub problems: Problems,
    pub shutdown: Shutdown,
}

impl Uplink {
    pub(super) fn set_state(&self, group: Option<String>, problem: Option<String>) {
        let level = if problem.is_some() { Level::Warn } else { Level::Info };
        let state = Broker { address: self.broker.address.to_string(), group, problem };
        if self.state.set(&state) {
            log!(level, "broker: {state}");
        }
    }
}
