//! dm-verity's hash tree, with the parameters that RAUC uses.
//!
//! The kernel checks a block only as it is read, and by then RAUC has begun to overwrite the
//! other slot. So the whole of a bundle is checked here first.

use std::io::Read;

use anyhow::{ensure, Result};
use openssl::sha::Sha256;

pub const BLOCK: usize = 4096;

/// Checks `input`, which holds `blocks` blocks of data and then their tree, top level first.
pub fn check(
    mut input: impl Read,
    blocks: u64,
    salt: &[u8],
    root: &[u8],
    tree_bytes: u64,
) -> Result<()> {
    let digest = |block: &[u8]| {
        let mut hash = Sha256::new();
        hash.update(salt);
        hash.update(block);
        hash.finish()
    };
    let (mut level, mut tree, mut block) = (Vec::new(), Vec::new(), [0; BLOCK]);
    for _ in 0..blocks {
        input.read_exact(&mut block)?;
        level.extend(digest(&block));
    }
    while level.len() > root.len() {
        level.resize(level.len().next_multiple_of(BLOCK), 0);
        let above = level.chunks(BLOCK).flat_map(digest).collect();
        tree.splice(..0, std::mem::replace(&mut level, above));
    }
    let mut stored = Vec::new();
    input.take(tree_bytes).read_to_end(&mut stored)?;
    ensure!(
        level == root && stored == tree,
        "its content is not what its manifest says: it has been altered or damaged"
    );
    Ok(())
}
