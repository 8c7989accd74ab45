//! The form in which a device keeps its last good settings.
//!
//! After a rollback, the release in the other slot reads that copy. Release 0.1.0 refuses a whole
//! file for a key that it does not know, and would come up with no Wi-Fi, broker or SSH. So the
//! keys that are newer are stored in comments. In the other direction, 0.1.0 stores a few mistakes
//! that this release refuses, so they are mended when the copy is read.
//!
//! That release also copies the comments onto the card's boot partition. So the passwords among the
//! newer keys are in a file of their own. Each line there has a network's name, a tab and its password.

use std::{fs, path::Path};

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::{
    edit::section,
    file::{self, SettingsFile},
    passwords::{self, Place, MOVED},
    ssh_keys, Settings,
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

/// Returns the writes that store a valid pqiot.toml in `folder`, in their order: each has a file's
/// name and its content, or None to remove it. Whichever of them a power cut comes after, the
/// settings in the folder have all their passwords.
pub fn writes(folder: &Path, text: &str) -> Result<[(&'static str, Option<String>); 3]> {
    let (settings, mut lines) =
        (SettingsFile::from_bytes(Path::new(file::FILE), text.as_bytes())?.settings, Vec::new());
    let text = passwords::change(text, |place, password| {
        lines.push(line_start(&settings, place)? + password);
        Some(MOVED.to_owned())
    })?;
    let mut with_earlier = password_lines(folder);
    with_earlier.retain(|line| !lines.contains(line));
    with_earlier.splice(0..0, lines.clone());
    let content = |lines: Vec<String>| (!lines.is_empty()).then(|| lines.join("\n"));
    Ok([
        (PASSWORDS_FILE, content(with_earlier)),
        (file::FILE, Some(text_to_store(&text)?)),
        (PASSWORDS_FILE, content(lines)),
    ])
}

fn password_lines(folder: &Path) -> Vec<String> {
    let text = fs::read_to_string(folder.join(PASSWORDS_FILE)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// Returns None if the password in that place is not one for [`PASSWORDS_FILE`].
fn line_start(settings: &Settings, place: Place) -> Option<String> {
    let Place::Wifi(index @ 1..) = place else { return None };
    Some(format!("{}\t", settings.wifi.as_ref()?.networks().get(index)?.ssid))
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

/// Reads what [`writes`] returned, or what release 0.1.0 stored. The text in the result is a valid
/// pqiot.toml. Returns None if there is no such file.
pub fn find(path: &Path) -> Result<Option<SettingsFile>> {
    let parse = |text: String| {
        let bare = SettingsFile::parse(path, restore(&text).unwrap_or(text))?;
        let mut lines = path.parent().map(password_lines).unwrap_or_default();
        let whole = passwords::change(&bare.text, |place, _| {
            // Two networks may have one name, so each line is used once.
            let start = line_start(&bare.settings, place)?;
            let index = lines.iter().position(|line| line.starts_with(&start))?;
            Some(lines.remove(index).split_off(start.len()))
        });
        SettingsFile::parse(path, whole.unwrap_or(bare.text))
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

    /// Returns what the folder holds after each write.
    fn store(folder: &Path, text: &str) -> [Option<SettingsFile>; 3] {
        writes(folder, text).unwrap().map(|(name, content)| {
            fs::write(folder.join(name), content.unwrap_or_default()).unwrap();
            find(&folder.join(file::FILE)).unwrap()
        })
    }

    fn restored(text: &str) -> SettingsFile {
        let [.., last] = store(tempfile::tempdir().unwrap().path(), text);
        last.unwrap()
    }

    #[test]
    fn a_power_cut_leaves_each_network_its_own_password() {
        let text_with = |names: &str| {
            let entries = names
                .chars()
                .map(|name| format!("{{ ssid = '{name}', password = 'password of {name}' }},"));
            format!(
                "wifi = {{ ssid = 'first', country = 'DE', fallback = [{}] }}",
                String::from_iter(entries)
            )
        };
        for names in ["cba", "b", "", "dab", "bba"] {
            let (folder, [old, new]) =
                (tempfile::tempdir().unwrap(), ["abc", names].map(text_with));
            store(folder.path(), &old);
            let found = store(folder.path(), &new).map(|file| file.unwrap().settings);
            assert_eq!(found, [&old, &new, &new].map(|text| parse(text).unwrap()));
            assert_eq!(password_lines(folder.path()).len(), names.len());
        }
    }

    #[test]
    fn no_password_stands_in_a_comment() {
        let text = "[wifi]\nssid = 'a'\ncountry = 'DE'\nfallback = [{ ssid = 'b', password = ' hunter2 ' }, \
                    { ssid = 'open' }, { ssid = 'b', password = 'hunter2 #' }]";
        let [_, (_, settings), _] = writes(tempfile::tempdir().unwrap().path(), text).unwrap();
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
