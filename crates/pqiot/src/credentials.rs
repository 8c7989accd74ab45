//! The options that go with `--broker`.

use std::path::PathBuf;

use pqiot_mqtt::{Address, Endpoint, Identity};

use crate::readable;

#[derive(clap::Args)]
pub struct Credentials {
    /// The CA of that broker [default: the system's authorities]
    #[arg(long, value_name = "FILE", requires = "broker", value_parser = readable)]
    ca_file: Option<PathBuf>,
    /// A client certificate for that broker
    #[arg(long, value_name = "FILE", requires_all = ["broker", "key"], value_parser = readable)]
    cert: Option<PathBuf>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE", requires = "cert", value_parser = readable)]
    key: Option<PathBuf>,
}

impl Credentials {
    pub fn for_broker(&self, address: Address) -> Endpoint {
        let files = self.cert.clone().zip(self.key.clone());
        let identity = files.map(|(certificate, key)| Identity { certificate, key });
        Endpoint { address, ca_file: self.ca_file.clone(), identity }
    }
}
