//! The form in which a device keeps its last good settings.
//!
//! After a rollback, the release in the other slot reads that copy. Release 0.1.0 refuses a whole
//! file for a key that it does not know, and would come up with no Wi-Fi, broker or SSH. So the
//! keys that are newer are stored in comments. In the other direction, 0.1.0 stores a few mistakes
//! that this release refuses, so they are mended when the copy is read.
//!
//! That release also copies the comments onto the card's boot partition. So the passwords among the
//! newer keys are in a file of their own, a line for each.

use std::{fs, path::Path};

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::{
    edit::section,
    file::{self, SettingsFile},
    passwords::{self, Place, MOVED},
    ssh_keys,
};

/// The file with the passwords of `[wifi] fallback`, beside the settings.
pub const PASSWORDS_FILE: &str = "fallback-passwords";
/// Release 0.1.0 takes a line that starts with this for a comment.
pub const PREFIX: &str = "#| ";
/// Every setting that release 0.1.0 does not know, with its section.
const NEWER_KEYS: &[(&str, &str)] = &[
    ("benchmark", "runs"),
    ("broker", "batch_seconds"),
    ("broker", "client_id"),
    ("gateway", "m4_ports"),
    ("gateway", "timezone"),
    ("radio", "mode"),
    ("wifi", "fallback"),
];
/// Every section that it does not know.
const NEWER_SECTIONS: &[&str] = &["m4", "network"];
/// The settings that release 0.1.0 accepts and ignores without another: section, key, other key.
const IGNORED_ALONE: &[(&str, &str, &str)] =
    &[("broker", "port", "host"), ("home_assistant", "topics_by_gateway", "discovery")];

/// Returns the name and the content of each file to store for a valid pqiot.toml, in the order in
/// which to write them. A file with no content is to be removed.
pub fn files_to_store(text: &str) -> Result<[(&'static str, Option<String>); 2]> {
    let mut lines = None;
    let text = passwords::change(text, |place, password| {
        is_fallback(place).then(|| {
            *lines.get_or_insert_with(String::new) += &format!("{password}\n");
            MOVED.to_owned()
        })
    })?;
    Ok([(PASSWORDS_FILE, lines), (file::FILE, Some(text_to_store(&text)?))])
}

fn is_fallback(place: Place) -> bool {
    matches!(place, Place::Wifi(1..))
}

fn text_to_store(text: &str) -> Result<String> {
    let (plain, _) = split(text);
    let (mut document, mut hidden) = (plain.parse()?, DocumentMut::new());
    if !move_newer_keys(&mut document, &mut hidden) {
        return Ok(plain);
    }
    let comments =
        String::from_iter(hidden.to_string().lines().flat_map(|line| [PREFIX, line, "\n"]));
    Ok(comments + &document.to_string())
}

/// Reads what [`files_to_store`] returned, or what release 0.1.0 stored. The text in the result is a
/// valid pqiot.toml. Returns None if there is no such file.
pub fn find(path: &Path) -> Result<Option<SettingsFile>> {
    let parse = |text: String| {
        let text = restore(&text).unwrap_or(text);
        let kept = fs::read_to_string(path.with_file_name(PASSWORDS_FILE)).unwrap_or_default();
        let mut lines = kept.lines().map(str::to_owned);
        let whole =
            passwords::change(&text, |place, _| is_fallback(place).then(|| lines.next())?);
        SettingsFile::parse(path, whole.unwrap_or(text))
    };
    Ok(path.exists().then(|| file::read(path, parse)).transpose()?)
}

/// Returns None if the text is to be read as it is.
fn restore(text: &str) -> Option<String> {
    let (plain, hidden) = split(text);
    let mut document = plain.parse().ok()?;
    // In a file that 0.1.0 stored, a line with the prefix is a comment of the owner's.
    let has_newer_keys = move_newer_keys(&mut hidden.parse().unwrap_or_default(), &mut document);
    let is_mended = mend(&mut document);
    (has_newer_keys || is_mended).then(|| document.to_string())
}

/// Removes the mistakes that release 0.1.0 accepts. Returns true if there were any.
fn mend(document: &mut DocumentMut) -> bool {
    let (root, mut is_mended) = (document.as_table_mut(), false);
    for (name, key, other) in IGNORED_ALONE {
        let table = root.get_mut(name).and_then(Item::as_table_like_mut);
        let alone = table.filter(|table| !table.contains_key(other));
        is_mended |= alone.and_then(|table| table.remove(key)).is_some();
    }
    let trimmed = |port: &Value| {
        port.as_str().filter(|path| path.trim() != *path).map(|path| path.trim().into())
    };
    is_mended |= replace(root, "radio", "port", trimmed);
    is_mended | replace(root, "ssh", "authorized_keys", ssh_keys::without_second_keys)
}

/// Returns true if `change` gave the setting another value. Its comment stays.
fn replace(
    root: &mut Table,
    name: &str,
    key: &str,
    change: impl Fn(&Value) -> Option<Value>,
) -> bool {
    let table = root.get_mut(name).and_then(Item::as_table_like_mut);
    let Some(value) = table.and_then(|table| table.get_mut(key)?.as_value_mut()) else {
        return false;
    };
    let Some(mut other) = change(value) else { return false };
    *other.decor_mut() = value.decor().clone();
    *value = other;
    true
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
    for name in NEWER_SECTIONS {
        let Some(mut item) = from.remove(name) else { continue };
        item.as_table_mut().into_iter().for_each(put_last);
        to.insert(name, item);
        has_moved_any = true;
    }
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
    use super::*;
    use crate::{edit, parse::parse};

    fn restored(text: &str) -> SettingsFile {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files_to_store(text).unwrap() {
            content.inspect(|content| fs::write(folder.path().join(name), content).unwrap());
        }
        find(&folder.path().join(file::FILE)).unwrap().unwrap()
    }

    #[test]
    fn no_password_stands_in_a_comment() {
        let text = "[wifi]\nssid = 'a'\ncountry = 'DE'\nfallback = [{ ssid = 'b', password = ' hunter2 ' }, \
                    { ssid = 'open' }, { ssid = 'c', password = 'hunter2 #' }]";
        let [_, (_, settings)] = files_to_store(text).unwrap();
        assert!(!settings.unwrap().contains("hunter2"));
        assert_eq!(restored(text).settings, parse(text).unwrap());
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
    fn a_mistake_that_the_first_release_stored_is_mended_but_refused_elsewhere() {
        let key =
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";
        for (text, meaning) in [
            ("[broker]\r\nport = 8884 # ours", ""),
            ("broker = { port = 8884 }", ""),
            (
                &format!("ssh.authorized_keys = '{key} a, {key} b'"),
                &format!("ssh.authorized_keys = '{key}'"),
            ),
            ("#| not TOML\nbroker.port = 8884", ""),
            ("home_assistant.topics_by_gateway = true", ""),
            ("radio.port = '/dev/ttyUSB0 '", "radio.port = '/dev/ttyUSB0'"),
        ] {
            let [text, meaning] = [text, meaning].map(|rest| format!("gateway.name = 'a'\n{rest}"));
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, &text).unwrap();
            let found = find(file.path()).unwrap().unwrap();
            assert_eq!(Ok(found.settings), parse(&meaning));
            assert_eq!(parse(&found.text), parse(&meaning));
            assert!(SettingsFile::read(file.path()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_damaged_copy_is_refused_without_showing_its_password() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "[wifi]\npassword = 'hunter2").unwrap();
        assert!(!format!("{:#}", find(file.path()).unwrap_err()).contains("hunter2"));
    }

    #[test]
    fn a_file_without_runs_is_stored_as_it_is() {
        let text = "[benchmark]\r\nprofile = 'quick' # ours\r\n";
        assert_eq!([text_to_store(text).unwrap(), restored(text).text], [text; 2]);
    }
}
