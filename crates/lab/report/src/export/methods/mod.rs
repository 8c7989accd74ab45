//! methods.md: how a run measured, and its limitations, in the words of a paper.
//!
//! Each sentence is plain text, and is written only if it holds for the run.

mod connections;
mod limitations;
mod m4;
mod operations;
mod setup;
mod statistics;
mod words;

use super::markdown;
use crate::{data::Data, page::Section};

pub fn document(data: &Data, sections: &[Section]) -> String {
    let methods = [
        setup::sentences(data),
        operations::sentences(data),
        connections::sentences(data),
        m4::sentences(data),
        statistics::sentences(data),
    ];
    let paragraphs =
        [("Methods", methods.concat()), ("Limitations", limitations::sentences(data, sections))];
    let paragraphs = paragraphs.into_iter().filter(|(_, sentences)| !sentences.is_empty());
    let paragraphs = paragraphs.map(|(title, sentences)| {
        format!("# {title}\n\n{}\n", markdown::escape(&sentences.join(" ")))
    });
    Vec::from_iter(paragraphs).join("\n")
}
