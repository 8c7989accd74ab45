//! `--dir`, which the gateway's commands share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_config::Settings;
use pqiot_device::GatewayPaths;
use pqiot_mqtt::Endpoint;
use pqiot_os::{refuse_unless, state_folder, BadInput};
use pqiot_site::Site;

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
        let dir = self.dir.clone().or(state_folder().map(|state| state.join("pqiot")));
        let dir =
            dir.context(BadInput("there is no home folder; name one with --dir".to_owned()))?;
        Ok(GatewayPaths::in_folder(&std::path::absolute(dir)?))
    }

    /// Is for a command that only reads, and would take a misspelt folder for an empty gateway.
    pub fn existing(&self) -> Result<GatewayPaths> {
        if let Some(dir) = &self.dir {
            let shown = dir.display();
            refuse_unless!(dir.is_dir(), "there is no folder {shown}");
            refuse_unless!(
                !Site::is_at(dir),
                "{shown} is a site's folder, and no gateway's; try `pqiot fleet {shown}`"
            );
        }
        self.paths()
    }
}

pub fn broker(paths: &GatewayPaths, settings: &Settings) -> Result<Endpoint> {
    paths.broker(settings)?.with_context(|| {
        BadInput(format!("there is no broker; set [broker] host in {}", paths.settings.display()))
    })
}
