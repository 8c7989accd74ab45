//! The report's sections, in the order in which they appear.

mod algorithms;
mod conditions;
mod cpu;
mod energy;
mod guideline;
mod handshake;
mod memory;
mod published;

use anyhow::Result;

use crate::{data::Data, page::Section};

/// What the run did not measure is left out.
pub fn all(data: &Data) -> Result<Vec<Section>> {
    let mut sections = vec![
        guideline::section(data),
        cpu::section(data)?,
        memory::section(data)?,
        handshake::section(data),
        handshake::as_published(data),
        energy::section(data)?,
        published::section(data)?,
        algorithms::section(data),
        conditions::section(data),
    ];
    sections.retain_mut(|section| {
        section.blocks.retain(|block| !block.is_empty());
        !section.blocks.is_empty()
    });
    Ok(sections)
}
