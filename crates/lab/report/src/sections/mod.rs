//! The report's sections, in the order in which they appear.

mod algorithms;
mod certificates;
mod conclusions;
mod conditions;
mod connections;
mod cost_against_size;
mod cpu;
mod energy;
mod guideline;
mod handshake;
mod link;
mod memory;
mod power;
mod published;

use anyhow::Result;

use crate::{data::Data, page::Section};

/// What the run did not measure is left out.
pub fn all(data: &Data) -> Result<Vec<Section>> {
    let mut sections = vec![
        guideline::section(data),
        conclusions::section(data),
        cpu::section(data)?,
        cost_against_size::section(data)?,
        memory::section(data)?,
        link::section(data)?,
        handshake::section(data),
        certificates::section(data),
        handshake::as_published(data),
        power::section(data),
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
