//! The commands of `pqiot site` for nodes. Each changes only the site's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pqiot_cli::{print, readable};
use pqiot_config::Radio;
use pqiot_device::{nodes::Nodes, GatewayPaths, Network, NO_BAND};
use pqiot_os::refuse_unless;
use pqiot_site::Site;

use crate::{
    arguments::name,
    node::{self, ProvisionOptions, SettingOptions},
};

#[derive(clap::Subcommand)]
pub enum NodeCommand {
    /// Provision the node on USB for a gateway, and keep its key in the site
    #[command(name = "add-node")]
    Add {
        /// The site's folder
        dir: PathBuf,
        gateway: String,
        /// The node's name in topics
        #[arg(value_parser = name, required_unless_present = "from")]
        name: Option<String>,
        /// Import a nodes.toml, of nodes that were provisioned elsewhere
        #[arg(long, value_name = "FILE", value_parser = readable,
            conflicts_with_all = ["name", "port", "address", "json", "SensorOptions", "SettingOptions"])]
        from: Option<PathBuf>,
        #[command(flatten)]
        board: ProvisionOptions,
        /// Take a name from the node that has it, whose key then no longer works
        #[arg(long)]
        replace: bool,
    },
    /// Change a node's interval, power or battery threshold, without fetching it
    #[command(name = "set-node")]
    Set {
        #[command(flatten)]
        node: NodeOfSite,
        #[command(flatten)]
        settings: SettingOptions,
    },
    /// Give a node another name. Its history stays
    #[command(name = "rename-node")]
    Rename {
        #[command(flatten)]
        node: NodeOfSite,
        #[arg(value_parser = name)]
        new_name: String,
    },
    /// Have another gateway on the same channel take a node's readings. Its history stays
    #[command(name = "move-node")]
    Move {
        #[command(flatten)]
        node: NodeOfSite,
        new_gateway: String,
    },
    /// Have its gateway refuse a node, and forget its key. Its history stays
    #[command(name = "remove-node")]
    Remove(NodeOfSite),
}

#[derive(clap::Args)]
pub struct NodeOfSite {
    /// The site's folder
    dir: PathBuf,
    gateway: String,
    /// The node
    name: String,
}

impl NodeOfSite {
    /// A radio node may have the same name as an M4 node.
    fn refuse_m4_node(&self) -> Result<()> {
        let (site, name) = (Site::open(&self.dir)?, &self.name);
        let is_on_radio = site.nodes(&self.gateway).is_ok_and(|nodes| nodes.find(name).is_ok());
        refuse_unless!(
            is_on_radio || !site.is_m4_node(name).unwrap_or(false),
            "{name} is an M4 node, which belongs to no gateway. Set `[m4] interval` and write it again, or revoke it"
        );
        Ok(())
    }
}

pub fn run(command: NodeCommand) -> Result<()> {
    if let NodeCommand::Set { node, .. }
    | NodeCommand::Rename { node, .. }
    | NodeCommand::Move { node, .. }
    | NodeCommand::Remove(node) = &command
    {
        node.refuse_m4_node()?;
    }
    let (dir, gateways) = match command {
        NodeCommand::Add { dir, gateway, name, from, board, replace } => {
            let (paths, radio) = open(&dir, &gateway)?;
            match name {
                Some(name) => {
                    node::provision(&paths, &radio, &name, board, replace)?;
                    Site::open(&dir)?.record_provisioning(&gateway, &name, &radio)?;
                }
                None => import(
                    &paths,
                    &radio,
                    &gateway,
                    &from.context("clap requires one of the two")?,
                    replace,
                )?,
            }
            (dir, gateway)
        }
        NodeCommand::Set { node: NodeOfSite { dir, gateway, name }, settings } => {
            let (paths, radio) = open(&dir, &gateway)?;
            node::set(&paths, &radio, &name, &settings)?;
            (dir, gateway)
        }
        NodeCommand::Rename { node: NodeOfSite { dir, gateway, name }, new_name } => {
            node::rename(&open(&dir, &gateway)?.0, &name, &new_name)?;
            (dir, gateway)
        }
        NodeCommand::Move { node: NodeOfSite { dir, gateway, name }, new_gateway } => {
            Site::open(&dir)?.move_node(&gateway, &name, &new_gateway)?;
            print(format_args!("{name} is now a node of {new_gateway}."))?;
            (dir, format!("{gateway} {new_gateway}"))
        }
        NodeCommand::Remove(NodeOfSite { dir, gateway, name }) => {
            node::remove(&open(&dir, &gateway)?.0, &name)?;
            print(format_args!("{name} is removed."))?;
            (dir, gateway)
        }
    };
    eprintln!(
        "That takes effect with `pqiot site push {} {gateways}`, or with `write`.",
        dir.display()
    );
    Ok(())
}

fn open(dir: &Path, gateway: &str) -> Result<(GatewayPaths, Radio)> {
    let site = Site::open(dir)?;
    Ok((
        GatewayPaths::in_folder(&site.gateway_dir(gateway)?),
        site.gateway_settings(gateway)?.settings.radio,
    ))
}

fn import(
    paths: &GatewayPaths,
    radio: &Radio,
    gateway: &str,
    file: &Path,
    replace: bool,
) -> Result<()> {
    let (given, mut keys) = (Nodes::read(file)?, paths.edit_keys()?);
    for (name, node) in given.iter().filter(|_| !replace) {
        refuse_unless!(
            keys.nodes.get(name).is_none_or(|known| known.key == node.key),
            "no node was imported: {}",
            node::name_is_taken(name)
        );
    }
    keys.nodes.merge(&given).context("no node was imported")?;
    keys.save()?;
    let network = Network::of(radio, &keys.nodes);
    drop(keys);
    print(format_args!("Nodes imported: {}.", given.iter().count()))?;
    match network {
        Some(network) => eprintln!(
            "{gateway} listens to network {} on {network}. If those nodes were given others, set them in gateways/{gateway}/pqiot.toml.",
            network.number
        ),
        None => eprintln!("warning: {gateway}: {NO_BAND}"),
    }
    Ok(())
}
