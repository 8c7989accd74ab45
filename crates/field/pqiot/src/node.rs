//! `pqiot node`

use std::{env, fs, path::PathBuf};

use anyhow::{ensure, Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use pqiot_cli::{print, print_json, readable, table};
use pqiot_config::{radio::INTERVALS_S, Radio};
use pqiot_device::{
    nodes::{Node, Nodes},
    GatewayPaths,
};
use pqiot_gateway::usb::{self, Board, Bootloader};
use pqiot_os::{refuse_unless, BadInput};
use pqiot_radio::{link::Role, ADDRESSES};
use serde_json::{json, Value};

use crate::{arguments::name, folder::Folder};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    folder: Folder,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write the firmware to a board on USB. A node keeps its key
    Flash(Flash),
    /// Give the node on USB a name, the [radio] settings and a new key
    Provision(Provision),
    /// List the nodes that have a key
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Forget a node's key, so that its frames are refused
    Remove { name: String },
}

#[derive(clap::Args)]
struct Flash {
    /// Write the bridge's firmware, and not the node's
    #[arg(long)]
    bridge: bool,
    /// The board's serial port [default: the only one that fits]
    #[arg(long, value_name = "DEVICE")]
    port: Option<PathBuf>,
    /// The board's bootloader [default: try both]
    #[arg(long, value_parser = PossibleValuesParser::new(["optiboot", "old"])
        .map(|word| if word == "old" { Bootloader::Old } else { Bootloader::Optiboot }))]
    bootloader: Option<Bootloader>,
    /// The firmware [default: the one installed with pqiot]
    #[arg(long, value_name = "FILE", value_parser = readable)]
    hex: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Provision {
    /// Its name in topics
    #[arg(value_parser = name)]
    name: String,
    #[command(flatten)]
    board: Provisioning,
    /// Take the name from the node that has it, whose key then no longer works
    #[arg(long)]
    replace: bool,
}

#[derive(clap::Args)]
pub struct Provisioning {
    /// The board's serial port [default: the only one that fits]
    #[arg(long, value_name = "DEVICE")]
    port: Option<PathBuf>,
    /// Seconds between its readings [default: [radio] interval]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16)
        .range(i64::from(*INTERVALS_S.start())..=i64::from(*INTERVALS_S.end())))]
    interval: Option<u16>,
    /// Its radio address [default: the one it had, or the lowest free one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8)
        .range(i64::from(*ADDRESSES.start())..=i64::from(*ADDRESSES.end())))]
    address: Option<u8>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { command, folder }: Arguments) -> Result<()> {
    let paths = folder.paths()?;
    match command {
        Command::Flash(arguments) => flash(&paths, arguments),
        Command::Provision(Provision { name, board, replace }) => {
            provision(&paths, paths.read_settings()?.radio, name, board, replace)
        }
        Command::List { json } => list(&Nodes::read(&folder.existing()?.nodes_file())?, json),
        Command::Remove { name } => {
            let mut keys = folder.existing()?.edit_keys()?;
            let unknown = || BadInput(format!("there is no node {name:?}; see `pqiot node list`"));
            keys.nodes.remove(&name).with_context(unknown)?;
            keys.save()
        }
    }
}

fn flash(paths: &GatewayPaths, Flash { bridge, port, bootloader, hex }: Flash) -> Result<()> {
    let role = if bridge { Role::Bridge } else { Role::Node };
    let hex = hex.map_or_else(|| installed_firmware(role), Ok)?;
    let text = fs::read(&hex).with_context(|| format!("cannot read {}", hex.display()))?;
    let is_complete = text.starts_with(b":") && text.trim_ascii_end().ends_with(b":00000001FF");
    ensure!(is_complete, BadInput(format!("{} is not a whole Intel HEX file", hex.display())));

    let _ports_lock = paths.lock_ports()?;
    eprintln!("Writing {}, which takes up to half a minute.", hex.display());
    let board = usb::flash(role, &hex, port, bootloader)?;
    warn_if_no_radio(&board);
    print(format_args!("{} is now a {role}.", board.port.display()))
}

fn installed_firmware(role: Role) -> Result<PathBuf> {
    let prefix = env::current_exe()?.ancestors().nth(2).context("pqiot is in no bin/")?.to_owned();
    Ok(prefix.join(format!("share/pqiot/firmware/{role}.hex")))
}

pub fn provision(
    paths: &GatewayPaths,
    mut radio: Radio,
    name: String,
    Provisioning { port, interval, address, json }: Provisioning,
    replace: bool,
) -> Result<()> {
    radio.interval = interval.unwrap_or(radio.interval);
    let mut keys = paths.edit_keys()?;
    refuse_unless!(replace || keys.nodes.get(&name).is_none(), "{}", name_is_taken(&name));
    let address = address.or(keys.nodes.address_for(&name));
    let address = address.context("every address is taken; remove a node first")?;

    let node = Node::with_new_key(address)?;
    let entry = describe(&name, &node);
    let board = usb::provision(&mut keys, &name, node, &radio, port)?;
    drop(keys);
    warn_if_no_radio(&board);
    if json {
        return print_json(&entry);
    }
    print(format_args!(
        "{name} is node {address} of network {}: {} MHz, {} dBm, a reading every {} s.\nIts key is in {}.",
        radio.network,
        f64::from(radio.khz()) / 1000.0,
        radio.power,
        radio.interval,
        paths.nodes_file().display()
    ))
}

pub fn name_is_taken(name: &str) -> String {
    format!("there is a node {name} already; choose another name, or add --replace, and that node's key no longer works")
}

fn warn_if_no_radio(board: &Board) {
    if !board.has_radio {
        eprintln!("warning: {}: {}", board.port.display(), usb::NO_RADIO);
    }
}

fn describe(name: &str, node: &Node) -> Value {
    json!({"name": name, "address": node.address, "key_id": key_id(node)})
}

fn key_id(node: &Node) -> String {
    format!("{:016x}", node.key_id())
}

fn list(nodes: &Nodes, json: bool) -> Result<()> {
    if json {
        return print_json(&Vec::from_iter(nodes.iter().map(|(name, node)| describe(name, node))));
    }
    let rows =
        nodes.iter().map(|(name, node)| [name.to_owned(), node.address.to_string(), key_id(node)]);
    print(table([["name", "address", "key id"].map(str::to_owned)].into_iter().chain(rows)))
}
