//! The report's sections, under the questions that they answer.

mod algorithms;
mod certificates;
mod charts;
mod conclusions;
mod conditions;
mod connections;
mod cost_against_size;
mod cpu;
pub mod energy;
mod guideline;
mod handshake;
mod link;
mod m4;
mod memory;
mod power;
mod published;
mod repeats;
mod scatter;
mod schoeffel;
mod sweeps;
mod tables;
mod trade_offs;

use anyhow::Result;

use crate::{
    data::Data,
    m4::M4,
    page::{Ids, Question, Section},
};

/// Returns every section, in the page's order.
pub fn all(data: &Data) -> Result<Vec<Section>> {
    Ok(questions(data)?.into_iter().flat_map(|question| question.sections).collect())
}

/// What the run did not measure is left out.
pub fn questions(data: &Data) -> Result<Vec<Question>> {
    let question = |id, title, sections| Question { id, title, sections };
    let mut questions = vec![
        question("choice", "How do the key exchanges rank?", vec![guideline::section(data)]),
        question(
            "balance",
            "What do fewer bytes or more security cost?",
            vec![trade_offs::section(data)],
        ),
        question(
            "speed",
            "How fast is each operation?",
            vec![cpu::section(data), cost_against_size::section(data)],
        ),
        question("footprint", "How much memory does each need?", vec![memory::section(data)]),
        question(
            "connection",
            "What does a connection cost?",
            vec![handshake::section(data), link::section(data)],
        ),
        question(
            "authentication",
            "What do the certificates cost?",
            vec![certificates::section(data)],
        ),
        question(
            "experiments",
            "What changes with the link, the load and the PKI?",
            sweeps::sections(data),
        ),
        question("microcontroller", "What does it cost a Cortex-M4?", vec![m4::section(data)?]),
        question("repeatability", "Do the figures repeat?", vec![repeats::section(data)]),
        question(
            "battery",
            "How much energy does it take?",
            vec![power::section(data), energy::section(data)],
        ),
        question(
            "studies",
            "Does this run agree with the published studies?",
            vec![
                conclusions::section(data),
                published::section(data)?,
                handshake::as_published(data),
                schoeffel::section(data),
            ],
        ),
        question("background", "What are these algorithms?", vec![algorithms::section(data)]),
        question("method", "How was this run made?", vec![conditions::section(data)]),
    ];
    if M4::is_alone_in(data) {
        questions
            .retain(|question| ["microcontroller", "background", "method"].contains(&question.id));
    }
    let mut ids = Ids::default();
    questions.retain_mut(|question| {
        question.sections.retain_mut(|section| {
            section.finish(&mut ids);
            if !data.ranks_times() && ![energy::ID, m4::ID].contains(&section.id) {
                section.remark("From an emulated run, whose times say nothing about a real board.");
            }
            !section.blocks.is_empty()
        });
        !question.sections.is_empty()
    });
    Ok(questions)
}
