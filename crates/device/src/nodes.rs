//! Takes in the keys of nodes that were provisioned on another computer.

use std::{
    fs::{self, File},
    io::Write,
};

use anyhow::{Context, Result};
use pqiot_site::nodes::Nodes;

use crate::Layout;

const FILE: &str = "nodes.toml";

/// All of them or none. Each replaces the node of its name, and the others stay.
pub fn take_from_card(layout: &Layout) -> Result<()> {
    let path = layout.card.join(FILE);
    if !path.exists() {
        return Ok(());
    }
    let given = Nodes::read(&path).map_err(|error| error.without_folder())?;
    let mut keys = layout.gateway.edit_keys().context(FILE)?;
    // First, so that two nodes can swap addresses.
    for (name, _) in given.iter() {
        keys.nodes.remove(name);
    }
    for (name, node) in given.iter() {
        keys.nodes.insert(name, node.clone()).context(FILE)?;
    }
    keys.save().context(FILE)?;

    // Any computer can read that partition, and can undelete from it.
    let wipe = || {
        let mut file = File::options().write(true).open(&path)?;
        file.write_all(&vec![0; file.metadata()?.len() as usize])?;
        file.sync_all().and(fs::remove_file(&path))
    };
    wipe().with_context(|| format!("{FILE} was taken in, but cannot be removed"))?;
    println!("took the keys of {} nodes off the card", given.iter().count());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::scratch;

    #[test]
    fn keys_are_merged_and_leave_the_card_unless_they_clash() {
        let (_root, layout) = scratch();
        let offer = |nodes: &[(&str, u8, u8)]| {
            let entries = nodes.iter().map(|(name, address, key)| {
                format!("nodes.{name} = {{ address = {address}, key = '{key:032}' }}\r\n")
            });
            fs::write(
                layout.card.join(FILE),
                format!("version = 1\r\n{}", String::from_iter(entries)),
            )
            .unwrap();
            take_from_card(&layout).map_err(|error| format!("{error:#}"))
        };
        let kept = || {
            let nodes = Nodes::read(&layout.gateway.nodes_file()).unwrap();
            Vec::from_iter(
                nodes
                    .iter()
                    .map(|(name, node)| format!("{name}{}{}", node.address, node.key.0[15])),
            )
        };
        offer(&[("a", 1, 1), ("b", 2, 2), ("c", 3, 3)]).unwrap();
        offer(&[("a", 2, 4), ("b", 1, 5)]).unwrap();
        assert!(!layout.card.join(FILE).exists());

        assert_eq!(
            offer(&[("d", 4, 6), ("e", 3, 7)]),
            Err("nodes.toml: e has the address of c, 3".into())
        );
        assert!(layout.card.join(FILE).exists());
        assert_eq!(kept(), ["a24", "b15", "c33"]);
    }
}
