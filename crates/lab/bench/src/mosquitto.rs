//! Starts a Mosquitto of a suite's own.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use anyhow::Result;
use pqiot_os::process::Daemon;
use pqiot_tls::provider;

/// `dir` has its mosquitto.conf, its openssl.cnf and its keys, and gets its log.
pub fn start(mut mosquitto: Command, dir: &Path) -> Result<Daemon> {
    mosquitto.args(["-c", "mosquitto.conf"]).current_dir(dir).stdout(Stdio::null());
    mosquitto.env("OPENSSL_CONF", dir.join("openssl.cnf"));
    mosquitto.envs(provider::folder().map(|folder| ("OPENSSL_MODULES", folder)));
    Daemon::start(&mut mosquitto, dir.join("mosquitto.log"), " running")
}
