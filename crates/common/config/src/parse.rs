//! Parses the text of pqiot.toml. All errors are reported at once, since each attempt costs the
//! owner a trip with the card.

use toml_edit::ImDocument;

use crate::{
    diagnostic::{syntax_error, LineError},
    reader::Reader,
    schema::{definitions, Settings},
    values,
};

pub fn parse(text: &str) -> Result<Settings, Vec<LineError>> {
    read(text, false)
}

/// Parses a file that will be laid over another, from which it may inherit the broker's host.
pub fn parse_overlay(text: &str) -> Result<Settings, Vec<LineError>> {
    read(text, true)
}

fn read(text: &str, is_overlay: bool) -> Result<Settings, Vec<LineError>> {
    let document = ImDocument::parse(text).map_err(|error| vec![syntax_error(text, &error)])?;
    let definitions = definitions();
    let mut reader = Reader::new(text, document.as_table(), &definitions, is_overlay);
    reader.get("", "version", values::version);
    let settings = Settings::read(&mut reader);
    reader.finish().map(|()| settings)
}
