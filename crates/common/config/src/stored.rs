//! The form in which a device keeps its last good settings.
//!
//! After a rollback, the release in the other slot reads that copy. Release 0.1.0 refuses a whole
//! file for a key that it does not know, and would come up with no Wi-Fi, broker or SSH. So the
//! keys that are newer are stored in comments.

use std::path::Path;

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Table};

use crate::{edit::section, file::SettingsFile};

const PREFIX: &str = "#| ";
/// Every setting that release 0.1.0 does not know, with its section.
const NEWER_KEYS: &[(&str, &str)] =
    &[("benchmark", "runs"), ("broker", "batch_seconds"), ("broker", "client_id")];

/// Returns the text to store for a valid pqiot.toml.
pub fn text_to_store(text: &str) -> Result<String> {
    let (plain, _) = split(text);
    let (mut document, mut hidden) = (plain.parse()?, DocumentMut::new());
    if !move_newer_keys(&mut document, &mut hidden) {
        return Ok(plain);
    }
    let comments =
        String::from_iter(hidden.to_string().lines().flat_map(|line| [PREFIX, line, "\n"]));
    Ok(comments + &document.to_string())
}

/// Reads what [`text_to_store`] returned. Returns None if there is no such file.
pub fn find(path: &Path) -> Result<Option<SettingsFile>> {
    let Some(stored) = SettingsFile::find(path)? else { return Ok(None) };
    let (plain, hidden) = split(&stored.text);
    let mut document = plain.parse()?;
    if !move_newer_keys(&mut hidden.parse()?, &mut document) {
        return Ok(Some(stored));
    }
    Ok(Some(SettingsFile::from_bytes(path, document.to_string().as_bytes())?))
}

/// Returns the text without the lines that start with [`PREFIX`], and what those lines hold.
fn split(text: &str) -> (String, String) {
    let lines = text.split_inclusive('\n');
    let hidden = lines.clone().filter_map(|line| line.strip_prefix(PREFIX)).collect();
    (lines.filter(|line| !line.starts_with(PREFIX)).collect(), hidden)
}

/// Returns true if there were any. Keys from a still later release stay where they are.
fn move_newer_keys(from: &mut DocumentMut, to: &mut DocumentMut) -> bool {
    let mut has_moved_any = false;
    for (name, key) in NEWER_KEYS {
        let table = from.as_table_mut().get_mut(name).and_then(Item::as_table_like_mut);
        let Some(mut item) = table.and_then(|table| table.remove(key)) else { continue };
        item.as_array_of_tables_mut()
            .into_iter()
            .flat_map(|list| list.iter_mut())
            .for_each(put_last);
        section(to, name).insert(key, item);
        has_moved_any = true;
    }
    has_moved_any
}

/// A table remembers its place in the document that it came from.
fn put_last(table: &mut Table) {
    table.set_position(usize::MAX);
    table.iter_mut().filter_map(|(_, item)| item.as_table_mut()).for_each(put_last);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{edit, parse::parse};

    fn restored(text: &str) -> SettingsFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text_to_store(text).unwrap()).unwrap();
        find(file.path()).unwrap().unwrap()
    }

    #[test]
    fn the_runs_are_no_key_of_the_stored_file_and_come_back() {
        for text in [
            "gateway.name = 'roof'\nbenchmark = { enabled = false, runs = [{ repeats = 2 }] }",
            "gateway.name = 'roof'\nbenchmark.runs = [\n  {}, # plain\n  { repeats = 2 },\n]",
            "[[benchmark.runs]]\r\n[gateway]\r\nname = 'roof'\r\n[[benchmark.runs]]\r\n\
             [benchmark.runs.sweep]\r\ndepth = [1, 2]\r\n[benchmark]\r\nprofile = 'quick'\r\n# end",
        ] {
            let stored = text_to_store(text).unwrap();
            assert!(!edit::is_set(&stored, "benchmark", "runs"), "{stored}");
            assert_eq!(parse(&stored).unwrap().gateway.name, "roof");
            assert_eq!(restored(text).settings, parse(text).unwrap());
        }
    }

    #[test]
    fn a_newer_key_of_any_section_is_hidden_and_comes_back() {
        let text = "broker = { host = 'a', batch_seconds = 300 }\n[[benchmark.runs]]\nrepeats = 2";
        assert_eq!(parse(&text_to_store(text).unwrap()), parse("broker.host = 'a'"));
        assert_eq!(restored(text).settings, parse(text).unwrap());
    }

    #[test]
    fn the_owners_comments_and_the_sites_mark_survive() {
        assert!(restored("# mine\n[[benchmark.runs]]\nrepeats = 2 # two").text.contains("# mine"));
        let pushed = edit::renew("", "[[benchmark.runs]]\nrepeats = 2").unwrap();
        let dropped = edit::renew(&restored(&pushed).text, "").unwrap();
        assert_eq!(parse(&dropped).unwrap().benchmark.runs, []);
    }

    #[test]
    fn a_file_without_runs_is_stored_as_it_is() {
        let text = "[benchmark]\r\nprofile = 'quick' # ours\r\n";
        assert_eq!([text_to_store(text).unwrap(), restored(text).text], [text; 2]);
    }
}
