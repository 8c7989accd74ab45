//! The options that go with `--broker`.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use pqiot_catalogue::Algorithm;
use pqiot_cli::readable;
use pqiot_os::{Address, BadInput};

use crate::{Account, Endpoint, Identity};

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
        Endpoint::new(address, self.ca_file.clone(), identity)
    }
}

/// The credentials, and the other options of a long-lived connection.
#[derive(clap::Args)]
pub struct Access {
    #[command(flatten)]
    credentials: Credentials,
    /// A user name for that broker [default with a password: the certificate's common name]
    #[arg(long, value_name = "NAME", requires = "broker")]
    username: Option<String>,
    /// A file with the password on its first line
    #[arg(long, value_name = "FILE", requires = "broker", value_parser = readable)]
    password_file: Option<PathBuf>,
    /// The one group to offer that broker [default: X25519MLKEM768]
    #[arg(long, value_name = "NAME", requires = "broker", value_parser = group)]
    group: Option<&'static Algorithm>,
    /// The certificates' algorithms that OpenSSL lacks, such as Falcon-512
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "broker", value_parser = pqiot_pki::signature)]
    extra_signatures: Vec<&'static Algorithm>,
}

impl Access {
    pub fn for_broker(&self, address: Address) -> Result<Endpoint> {
        let read = |path: &PathBuf| {
            let text = fs::read_to_string(path).unwrap_or_default();
            let line = text.trim_start_matches('\u{feff}').lines().next();
            let line =
                line.filter(|line| !line.is_empty() && !line.contains('\0')).map(str::to_owned);
            line.with_context(|| {
                BadInput(format!("{} has no password, in UTF-8, on its first line", path.display()))
            })
        };
        let (username, password) =
            (self.username.clone(), self.password_file.as_ref().map(read).transpose()?);
        Ok(Endpoint {
            group: self.group,
            signatures: self.extra_signatures.clone(),
            account: Account::if_given(username, password),
            ..self.credentials.for_broker(address)
        })
    }
}

fn group(name: &str) -> Result<&'static Algorithm> {
    let algorithm = pqiot_catalogue::find(name)?;
    algorithm.field_group().map_err(anyhow::Error::msg)?;
    Ok(algorithm)
}
