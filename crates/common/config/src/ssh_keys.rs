//! Checks `[ssh] authorized_keys`, and recovers the public keys from a value that is refused.

use std::ops::Range;

use toml_edit::{Item, Value};

use crate::{
    quoting::{BACKSLASH, QUOTES},
    values::Checked,
};

/// How the lines of a pasted key file start.
const FIRST_WORDS: [&str; 6] = ["ssh-", "ecdsa-", "sk-", "---- BEGIN", "-----BEGIN", "PuTTY-"];
/// How the options of sshd's authorized_keys start.
const OPTIONS: [&str; 11] = [
    "cert-authority",
    "command=",
    "environment=",
    "expiry-time=",
    "from=",
    "no-",
    "permit",
    "principals=",
    "restrict",
    "tunnel=",
    "verify-required",
];
/// A 16384-bit RSA key that is wrapped at 64 columns has 44 lines.
const MAX_PIECES: usize = 64;

/// Accepts a list of keys, or one text with a key on each line.
pub fn check(item: &Item) -> Checked<Vec<String>> {
    let texts: Option<Vec<_>> = match item.as_array() {
        Some(list) => list.iter().map(|entry| entry.as_str()).collect(),
        None => item.as_str().map(|text| vec![text]),
    };
    let texts = texts.ok_or("must be a list of keys, such as [\"ssh-ed25519 AAAA...\"]")?;
    let lines =
        texts.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty());
    let checked = lines.enumerate().map(|(index, line)| match is_public_key(line) && !has_second_key(line) {
        true => Ok(line.to_owned()),
        false => Err(format!(
            "entry {} is not a whole SSH public key; copy the one line of a .pub file, such as id_ed25519.pub",
            index + 1
        )),
    });
    checked.collect()
}

/// Returns true for `TYPE BASE64 [COMMENT]`.
fn is_public_key(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let (Some(kind), Some(base64)) = (words.next(), words.next()) else { return false };
    type_of(base64).is_some_and(|inner| inner == kind) && !line.contains(char::is_control)
}

/// Returns true if the comment of a key holds another key, which sshd would ignore.
fn has_second_key(line: &str) -> bool {
    line.split(is_separator).filter(|word| type_of(word).is_some()).count() > 1
}

/// Returns the keys without any that stands in another's comment, or None if there is no such key.
pub fn without_second_keys(keys: &Value) -> Option<Value> {
    let texts = match keys.as_array() {
        Some(list) => list.iter().map(Value::as_str).collect::<Option<_>>()?,
        None => vec![keys.as_str()?],
    };
    let lines = texts.iter().flat_map(|text| text.lines());
    let first_key = |line: &str| match has_second_key(line) {
        true => Vec::from_iter(line.split_whitespace().take(2)).join(" "),
        false => line.to_owned(),
    };
    lines.clone().any(has_second_key).then(|| lines.map(first_key).collect())
}

/// Returns a key's type, which is its first length-prefixed field, if all its fields are complete.
fn type_of(base64: &str) -> Option<String> {
    let blob = openssl::base64::decode_block(base64).ok()?;
    let (mut fields, mut rest) = (Vec::new(), &blob[..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let (field, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        fields.push(field);
        rest = after;
    }
    (rest.is_empty() && fields.len() > 1).then(|| String::from_utf8(fields[0].to_vec()).ok())?
}

/// Returns true for the first line of a key file, public or private.
pub fn starts_a_key(line: &str) -> bool {
    FIRST_WORDS.iter().any(|word| line.trim_start().trim_start_matches(QUOTES).starts_with(word))
}

/// Returns what is wrong with the text that was typed for the keys, which completes
/// "authorized_keys …", and the list to write if there is one. Returns None if a key is damaged.
pub fn recover(typed: &str) -> Option<(&'static str, Option<Value>)> {
    if typed.contains("PRIVATE KEY") || typed.contains("PuTTY-User-Key-File") {
        let cause = "holds a private key, which must stay on your computer; remove it, and copy the \
                     one line of its .pub file, or what PuTTYgen shows as the public key for pasting";
        return Some((cause, None));
    }
    let text = Vec::from_iter(typed.lines().map(without_comment)).join("\n");
    let blobs = find_blobs(&text)?;
    let (mut keys, mut gaps, mut done) = (Vec::new(), Vec::new(), 0);
    for (index, Blob { kind, base64, span }) in blobs.iter().enumerate() {
        // Dropping an option would give the key more rights than its owner meant.
        let mut words_before = text[done..span.start].split(is_separator);
        if words_before.any(|word| OPTIONS.iter().any(|option| word.starts_with(option))) {
            let cause = "has options before a key, which pqiot does not support; a key must start \
                         with its type, such as ssh-ed25519, and then has all of root's rights";
            return Some((cause, None));
        }
        let end = blobs.get(index + 1).map_or(text.len(), |next| next.span.start);
        let comment = comment(&text[span.end..end]);
        gaps.push(&text[done..span.start]);
        done = span.end + comment.len();
        keys.push(
            format!("{kind} {base64} {}", comment.trim().replace("\\\\", "\\")).trim().to_owned(),
        );
    }
    let is_rfc_4716 = text.contains("BEGIN SSH2 PUBLIC KEY");
    gaps.push(&text[done..]);
    let loses_an_entry = !is_rfc_4716 && gaps.into_iter().any(|gap| has_entry(gap, &blobs));
    if keys.is_empty() || loses_an_entry || !keys.iter().all(|key| is_public_key(key)) {
        return None;
    }
    let cause = if is_rfc_4716 {
        "has a key in PuTTY's format (RFC 4716), and needs OpenSSH's"
    } else if blobs.iter().any(|blob| blob.span.len() > blob.base64.len()) {
        "has a key that is broken by a line end or a space"
    } else if text.contains('"') && keys.iter().any(|key| key.contains('\\')) {
        BACKSLASH
    } else if text.split(QUOTES).flat_map(str::lines).any(has_second_key) {
        "has two keys in one entry, and only the first would count"
    } else {
        "must be a list, with each key in straight quotes and on one line, from its type on"
    };
    Some((cause, Some(Value::from_iter(keys))))
}

/// The base64 part of a key.
struct Blob {
    kind: String,
    base64: String,
    span: Range<usize>,
}

/// Finds each key's base64, and joins its pieces. Returns None if one is incomplete.
fn find_blobs(text: &str) -> Option<Vec<Blob>> {
    let words = Vec::from_iter(text.split(is_separator).filter(|word| !word.is_empty()));
    let offset = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
    let (mut blobs, mut rest) = (Vec::new(), &words[..]);
    // Each starts with the length of its type, whose first three bytes are zero.
    while let Some(first) = rest.iter().position(|word| word.starts_with("AAAA")) {
        rest = &rest[first..];
        let (count, base64, kind) = (1..=rest.len().min(MAX_PIECES)).rev().find_map(|count| {
            let base64 = rest[..count].concat();
            let is_base64 =
                base64.bytes().all(|c| c.is_ascii_alphanumeric() || b"+/=".contains(&c));
            is_base64.then(|| type_of(&base64))?.map(|kind| (count, base64, kind))
        })?;
        let span = offset(rest[0])..offset(rest[count - 1]) + rest[count - 1].len();
        blobs.push(Blob { kind, base64, span });
        rest = &rest[count..];
    }
    Some(blobs)
}

/// Returns true if the text between two keys has an entry that is no key, such as a file's name.
/// What comes before its first quote is the rest of a comment.
fn has_entry(gap: &str, blobs: &[Blob]) -> bool {
    let mut words = gap.split_once(QUOTES).unwrap_or_default().1.split(is_separator);
    words.any(|word| !word.is_empty() && blobs.iter().all(|blob| blob.kind != word))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || "[],\\".contains(c)
}

/// Returns the key's comment, from the text between its base64 and the next key's.
fn comment(after: &str) -> &str {
    let ends_it = |&(at, c): &(usize, char)| {
        let rest = &after[at + c.len_utf8()..];
        let is_apostrophe = matches!(c, '\'' | '’') && rest.starts_with(char::is_alphanumeric);
        let is_before_next_key =
            c == ' ' && FIRST_WORDS[..3].iter().any(|word| rest.starts_with(word));
        "\n],".contains(c) || (QUOTES.contains(&c) && !is_apostrophe) || is_before_next_key
    };
    &after[..after.char_indices().find(ends_it).map_or(after.len(), |(at, _)| at)]
}

/// Removes a TOML comment, so that a key which was commented out does not come back.
fn without_comment(line: &str) -> &str {
    // A line of base64 can start with two slashes too, but no key starts inside it.
    let is_start = |&(at, _): &(usize, char)| {
        let rest = &line[at..];
        let is_mark =
            rest.starts_with(['#', ';']) || (rest.starts_with("//") && rest.contains(" AAAA"));
        is_mark && line[..at].chars().next_back().is_none_or(is_separator)
    };
    &line[..line.char_indices().find(is_start).map_or(line.len(), |(at, _)| at)]
}
