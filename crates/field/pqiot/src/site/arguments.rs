//! The arguments of `pqiot site`.

use std::{fs, net::SocketAddr, path::PathBuf};

use anyhow::{ensure, Context, Result};
use pqiot_catalogue::Algorithm;
use pqiot_config::radio::Band;

use super::{nodes::NodeCommand, request::Remote};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a site: its CA, the broker's identity and a key for signing
    Init {
        /// A new folder. It holds the CA's key, so keep it private and back it up
        dir: PathBuf,
        /// The broker's DNS name or IP address. Repeat it for more; gateways use the first
        #[arg(long, value_name = "NAME", required = true)]
        host: Vec<String>,
        /// The port that gateways connect to
        #[arg(long, default_value_t = 8883, value_parser = clap::value_parser!(u16).range(1..))]
        port: u16,
        /// The algorithm of the certificates
        #[arg(long, value_name = "ALG", default_value = "ML-DSA-65", value_parser = pqiot_pki::signature)]
        signature: &'static Algorithm,
        /// An algorithm for each party, in place of --signature. Without a client's, the clients get the server's
        #[arg(long, value_name = "CA/SERVER[/CLIENT]", conflicts_with = "signature")]
        pki: Option<pqiot_pki::Pki>,
        /// The radios' band: 433, 868 (Europe) or 915 (the Americas). Nodes cannot be added without one
        #[arg(long, value_name = "MHZ", value_parser = band)]
        band: Option<Band>,
        /// A .pub file, for root's SSH login on every device
        #[arg(long, value_name = "FILE", value_parser = public_key)]
        ssh_key: Vec<String>,
    },
    /// Add gateways, each with its own certificate, host name and radio network
    AddGateway(Issue),
    /// Add Cortex-M4 nodes, each with its own certificate for TLS to the broker
    AddM4Node(Issue),
    /// Add subscribers, which can read every topic and write none
    AddSubscriber(Issue),
    #[command(flatten)]
    Node(NodeCommand),
    /// Give members new keys and certificates. Their earlier ones stay valid
    Renew {
        #[command(flatten)]
        issue: Issue,
        /// Another name for the broker's certificate
        #[arg(long, value_name = "NAME")]
        host: Vec<String>,
    },
    /// Revoke members' certificates
    Revoke {
        /// The site's folder
        dir: PathBuf,
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Only those that `renew` has replaced
        #[arg(long)]
        old: bool,
        /// Needed for the broker, which then gets new keys, and loses its key for orders
        #[arg(long, conflicts_with = "old")]
        stolen: bool,
    },
    /// List the site's certificates, with their expiry dates
    List {
        /// The site's folder
        dir: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Put a device's settings and keys into an image, onto a card or into a folder
    Write {
        /// The site's folder
        dir: PathBuf,
        /// A gateway's or an M4 node's name, or "broker"
        name: String,
        /// An image file (raw, qcow2, VHD), a mounted boot partition, or a folder. For an M4 node, a new .hex file
        target: PathBuf,
        /// Write a band, mode, channel or network that the gateway's nodes were not given
        #[arg(long)]
        allow_radio_change: bool,
    },
    /// Sign an update bundle with the site's signing key
    Sign(super::sign::Sign),
    /// Send devices their settings, certificates, revocations and updates through the broker
    Push(super::push::Push),
    /// Get a device's `pqiot doctor` report through the broker
    Doctor {
        #[command(flatten)]
        device: Remote,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Get the end of a device's log through the broker
    Log {
        #[command(flatten)]
        device: Remote,
        /// How many lines, up to 256 KiB
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=10_000))]
        lines: u32,
        /// The log of warnings, which goes back to earlier boots
        #[arg(long)]
        warnings: bool,
    },
    /// Restart a device through the broker
    Restart(Remote),
    /// Write a member's ca.crt, client.crt and client.key, for any MQTT client
    Export {
        /// The site's folder
        dir: PathBuf,
        name: String,
        /// The folder for them
        #[arg(long)]
        out: PathBuf,
    },
    /// Run the site's broker and collector on this computer
    Serve {
        /// The site's folder
        dir: PathBuf,
        /// Where the broker listens, such as 0.0.0.0:8883
        #[arg(long, value_name = "ADDRESS:PORT", value_parser = socket)]
        listen: SocketAddr,
        /// Where the fleet page listens [default: [collector] page]
        #[arg(long, value_name = "ADDRESS:PORT")]
        page: Option<SocketAddr>,
    },
}

#[derive(clap::Args)]
pub struct Issue {
    /// The site's folder
    pub dir: PathBuf,
    #[arg(value_name = "NAME", required = true)]
    pub names: Vec<String>,
    /// The certificates' lifetime, at most the CA's [default: 730 for a subscriber, else 3650]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub days: Option<u32>,
}

fn band(text: &str) -> Result<Band> {
    text.parse().ok().and_then(Band::from_mhz).context("expected 433, 868 or 915")
}

fn public_key(path: &str) -> Result<String> {
    let text = fs::read_to_string(path)?;
    ensure!(!text.contains("PRIVATE KEY"), "that is a private key; name its .pub file");
    Ok(text.trim().to_owned())
}

fn socket(text: &str) -> Result<SocketAddr> {
    let address = text.replace("localhost:", "127.0.0.1:").parse::<SocketAddr>().ok();
    address
        .filter(|address| address.port() > 0)
        .ok_or(anyhow::anyhow!("expected an IP address and a port, such as 0.0.0.0:8883"))
}
