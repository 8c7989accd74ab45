//! Reads massif's output.

use std::{fs, path::Path};

use anyhow::{ensure, Context, Result};

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Snapshot {
    /// Bytes allocated and freed so far.
    pub time: u64,
    /// Heap, the allocator's overhead, and stacks: ms_print's total.
    pub bytes: u64,
    pub is_peak: bool,
}

/// Reads a file's snapshots. Fails if it has none.
pub fn read(path: &Path) -> Result<Vec<Snapshot>> {
    let parsed = fs::read(path)
        .map_err(Into::into)
        .and_then(|bytes| parse(&String::from_utf8_lossy(&bytes)));
    parsed.context("cannot read massif's output")
}

fn parse(text: &str) -> Result<Vec<Snapshot>> {
    let mut snapshots: Vec<Snapshot> = Vec::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match (key, snapshots.last_mut()) {
            ("snapshot", _) => snapshots.push(Snapshot::default()),
            ("time", Some(last)) => last.time = value.parse()?,
            ("mem_heap_B" | "mem_heap_extra_B" | "mem_stacks_B", Some(last)) => {
                last.bytes += value.parse::<u64>()?
            }
            ("heap_tree", Some(last)) => last.is_peak = value == "peak",
            _ => {}
        }
    }
    ensure!(!snapshots.is_empty(), "it holds no snapshot");
    Ok(snapshots)
}
