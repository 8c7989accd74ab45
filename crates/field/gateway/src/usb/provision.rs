//! Gives a node its settings and a new key.

use std::{path::PathBuf, time::Duration};

use anyhow::{bail, ensure, Context, Result};
use pqiot_config::Radio;
use pqiot_device::{nodes::Node, Keys};
use pqiot_radio::link::{Provisioned, Reply, Request, Role};

use super::{
    board::{only_board_for, tuning, Board},
    port::Port,
};

/// Writes a new `node` to the board, and saves it in `keys` once the board has confirmed.
pub fn provision(
    keys: &mut Keys,
    name: &str,
    node: Node,
    radio: &Radio,
    port: Option<PathBuf>,
) -> Result<Board> {
    let path = port.map_or_else(|| only_board_for(Role::Node), Ok)?;
    let shown = path.display();
    // A board must not be left with a key that could not be kept.
    keys.save()?;
    keys.nodes.insert(name, node.clone())?;

    let mut port = Port::open_when_free(&path)?;
    let identity = port
        .identify()?
        .with_context(|| format!("{shown} does not answer; run `pqiot node flash` first"))?;
    ensure!(identity.role == Role::Node, "{shown} is the bridge, which needs no provisioning");
    port.send(&Request::Provision {
        tuning: tuning(radio),
        network: radio.network,
        address: node.address,
        interval_s: radio.interval,
        key: &node.key,
    })?;
    let outcome = |reply| if let Reply::Provisioned(result) = reply { Some(result) } else { None };
    match port.wait_for(Duration::from_secs(5), outcome)? {
        Some(Provisioned::Done) => {}
        Some(Provisioned::EepromFailed) => {
            bail!("the EEPROM of {shown} does not keep what is written; use another board")
        }
        Some(refusal) => bail!("{shown} refused its settings ({refusal:?})"),
        None => bail!("{shown} did not confirm, and may be without a key; provision it again"),
    }
    keys.save().context("the node has a key that could not be kept; provision it again")?;
    Ok(Board::new(&path, identity))
}
