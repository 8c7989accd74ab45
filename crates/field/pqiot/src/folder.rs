//! `--dir`, which the gateway's commands share.

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use pqiot_config::Settings;
use pqiot_device::GatewayPaths;
use pqiot_mqtt::Endpoint;
use pqiot_os::BadInput;

#[derive(clap::Args)]
pub struct Folder {
    /// The folder with the gateway's pqiot.toml, keys and queue [default: the image's own places,
    /// or else ~/.local/state/pqiot]
    #[arg(long, value_name = "DIR", global = true)]
    dir: Option<PathBuf>,
}

impl Folder {
    pub fn is_the_images(&self) -> bool {
        self.dir.is_none() && pqiot_os::image_build().is_some()
    }

    pub fn paths(&self) -> Result<GatewayPaths> {
        if self.is_the_images() {
            return Ok(GatewayPaths::of_image("/".as_ref()));
        }
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let state =
            variable("XDG_STATE_HOME").or(variable("HOME").map(|home| home.join(".local/state")));
        let dir = self.dir.clone().or(state.map(|state| state.join("pqiot")));
        let dir =
            dir.context(BadInput("there is no home folder; name one with --dir".to_owned()))?;
        Ok(GatewayPaths::in_folder(&std::path::absolute(dir)?))
    }
}

pub fn broker(paths: &GatewayPaths, settings: &Settings) -> Result<Endpoint> {
    paths.broker(settings)?.with_context(|| {
        BadInput(format!("there is no broker; set [broker] host in {}", paths.settings.display()))
    })
}
