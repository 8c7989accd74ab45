//! Parses the text of pqiot.toml. All errors are reported at once, since each attempt costs the
//! owner a trip with the card.

use toml_edit::ImDocument;

use crate::{
    diagnostic::{syntax_error, LineError},
    network::Interface,
    reader::{Finding, Reader},
    repair::repair,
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
    let mut errors = match ImDocument::parse(text) {
        Ok(document) => match read_document(&document, is_overlay) {
            (settings, findings) if findings.is_empty() => return Ok(settings),
            (_, findings) => findings.into_iter().map(|finding| finding.error).collect(),
        },
        // The repaired text serves only to find the errors. It is never accepted, because earlier
        // releases must be able to read whatever this one stores or sends.
        Err(error) => repair(text)
            .errors(|document| read_document(document, is_overlay).1)
            .unwrap_or_else(|| vec![syntax_error(text, &error)]),
    };
    errors.sort_by_key(|error| error.line);
    Err(errors)
}

fn read_document(document: &ImDocument<&str>, is_overlay: bool) -> (Settings, Vec<Finding>) {
    let definitions = definitions();
    let mut reader = Reader::new(document.raw(), document.as_table(), &definitions, is_overlay);
    reader.get("", "version", values::version);
    let settings = Settings::read(&mut reader);
    let has_wifi =
        is_overlay || document.get("wifi").is_some_and(|wifi| wifi.get("ssid").is_some());
    if settings.network.interface == Some(Interface::Wifi) && !has_wifi {
        reader.refuse("network", "interface", "is \"wifi\", but [wifi] names no network");
    }
    (settings, reader.finish())
}
