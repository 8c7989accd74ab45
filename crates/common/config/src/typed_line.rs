//! Reads one line that is not valid TOML as its writer meant it.

use toml_edit::Value;

use crate::{
    correction::shown,
    quoting::{placeholder, to_toml, QUOTES},
    run_reader,
    schema::definitions,
};

const COMMENT: &str = "a comment starts with #, and not with // or ;";
const CURLY: &str = "the editor made the quotes curly, and they must be straight";
const UNQUOTED: &str = "text must be in \"quotes\", and a number has no unit";
/// The keys whose text can hold anything, including what looks like a comment or a list.
const FREE_TEXT: [&str; 4] = ["ssid", "password", "username", "client_id"];
/// The most places in a line that are tried as the end of its value.
const MAX_ENDS: usize = 20;

/// What is wrong with a line, and what it stands for.
pub struct Reading {
    pub cause: &'static str,
    /// The line in valid TOML. It may hold a password.
    pub valid: String,
    /// The line as an error may show it.
    pub shown: Option<String>,
}

/// A line that starts with the key of a setting.
pub struct Setting<'a> {
    /// The key in lower case, with its section if the line has that before a dot.
    pub path: String,
    pub value: &'a str,
    has_equals_sign: bool,
}

impl<'a> Setting<'a> {
    /// Takes `key = value`, `key: value` and `key value`. Returns None if the key is unknown.
    pub fn split(line: &'a str) -> Option<Self> {
        let line = line.trim();
        let ends = [line.find(['=', ':']), line.find(char::is_whitespace)];
        ends.into_iter().flatten().find_map(|end| {
            let (path, rest) = (normalized(&line[..end]), line[end..].trim_start());
            let (section, key) = path.rsplit_once('.').unwrap_or(("", &path));
            let is_known = is_key(key) && (section.is_empty() || is_section(section));
            let separator = ["==", ":=", "=", ":"].into_iter().find(|mark| rest.starts_with(mark));
            let value = rest[separator.map_or(0, str::len)..].trim_start();
            let has_equals_sign = separator == Some("=") && line[..end].trim_end() == path;
            is_known.then_some(Self { path, value, has_equals_sign })
        })
    }

    pub fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

/// Returns the section that a line is meant to open, such as "wifi" for `[WiFi` or `wifi:`.
pub fn heading(line: &str) -> Option<String> {
    let name = normalized(cut_comment(line.trim()).trim_matches(['[', ']', ':']));
    is_section(&name).then_some(name)
}

/// Fails with the cause if the line's meaning is unclear, or with None if that is unknown too.
pub fn read(line: &str) -> Result<Reading, Option<&'static str>> {
    if line.trim_start().starts_with("//") || line.trim_start().starts_with(';') {
        return Ok(Reading { cause: COMMENT, valid: String::new(), shown: None });
    }
    if line.trim_start().starts_with("```") {
        let cause = "the backticks came with text from a web page, so remove this line";
        return Ok(Reading { cause, valid: String::new(), shown: None });
    }
    if let Some(name) = heading(line) {
        let cause = "a section starts with its name in brackets, with at most a # comment after it";
        return Ok(Reading { cause, valid: format!("[{name}]"), shown: Some(format!("[{name}]")) });
    }
    let forms = "a line is a [section], a key = value, or a comment that starts with #";
    let setting = Setting::split(line).ok_or((!line.contains('=')).then_some(forms))?;
    let (path, key) = (&setting.path, setting.key());
    if setting.value.is_empty() || (setting.value.starts_with('#') && key != "password") {
        return Err(Some("the value is missing; put it on this line, or remove the line"));
    }
    if has_second_setting(setting.value) {
        return Err(Some("each setting needs a line of its own"));
    }
    let Guess { cause, value, is_certain } = guess(key, setting.value).ok_or(None)?;
    let cause = match cause {
        _ if !setting.has_equals_sign => "a setting is written key = value",
        Some(cause) => cause,
        None if line.contains('\u{a0}') => "the line has a non-breaking space",
        None => return Err(None),
    };
    let shown = match is_certain || key == "password" {
        true => shown(key, &value),
        false => placeholder(&value, "YOUR TEXT"),
    };
    let valid = format!("{path} = {}", to_toml(&value));
    Ok(Reading { cause, valid, shown: Some(format!("{path} = {shown}")) })
}

struct Guess {
    /// None if the value is valid TOML.
    cause: Option<&'static str>,
    value: Value,
    /// False if it is unclear where the text ends.
    is_certain: bool,
}

fn guess(key: &str, typed: &str) -> Option<Guess> {
    let certain = |cause, value| Some(Guess { cause, value, is_certain: true });
    let ends = typed.char_indices().map(|(at, _)| at).chain([typed.len()]);
    let ends = Vec::from_iter(ends.filter(|&at| can_end_at(typed, at)).take(MAX_ENDS));
    if let Some((value, end)) =
        ends.iter().find_map(|&end| Some((typed[..end].trim().parse().ok()?, end)))
    {
        let cause = match &typed[end..] {
            ";" | "," => Some("a line has no comma or semicolon at its end"),
            rest => rest.starts_with(['/', ';']).then_some(COMMENT),
        };
        return certain(cause, value);
    }
    let is_free_text = FREE_TEXT.contains(&key);
    if typed.starts_with(['[', '{']) && !is_free_text && !["host", "page"].contains(&key) {
        let entries = cut_comment(typed).trim_matches(['[', ']']).split([',', ' ']);
        let entries =
            entries.map(|entry| entry.trim_matches(QUOTES)).filter(|entry| !entry.is_empty());
        let list = Value::from_iter(entries);
        let cause =
            "a list is in brackets, with each text in straight quotes and commas between them";
        return certain(Some(cause), list).filter(|_| key != "runs" && !typed.contains('{'));
    }
    let mut values = ends.iter().map(|&end| typed[..end].trim_end());
    if let Some((cause, text)) = values.find_map(unquote) {
        return certain(Some(cause), text.into());
    }
    let bare = cut_comment(typed);
    let (cause, text) = match (bare.strip_prefix(QUOTES), bare.strip_suffix(['"', '”'])) {
        (Some(text), _) => ("the closing quote is missing, or something follows it", text),
        (None, Some(text)) if !text.contains(QUOTES) => ("the opening quote is missing", text),
        _ => (UNQUOTED, bare),
    };
    let is_certain = !is_free_text || (bare == typed && !text.contains(['"', '”']));
    Some(Guess { cause: Some(cause), value: text.into(), is_certain })
}

/// Returns what is wrong with a text that has a quote at each end, and what is between them.
fn unquote(typed: &str) -> Option<(&'static str, &str)> {
    let text = typed.strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    let cause = match (typed.chars().next()?, typed.chars().next_back()?) {
        ('"', '"') if text.contains('\'') => {
            "text with an apostrophe and a backslash or a double quote needs three single quotes"
        }
        ('"', '"') if text.contains('"') => "text with a double quote in it needs single quotes",
        ('"', '"') if text.contains('\\') => "text with a backslash in it needs single quotes",
        ('\'', '\'') if text.contains('\'') => "an apostrophe ends a text that is in single quotes",
        ('"' | '\'' | '`' | '´', '"' | '\'' | '`' | '´') => {
            "text needs the same straight quote at both ends"
        }
        _ => CURLY,
    };
    Some((cause, text))
}

/// Returns true if what follows `at` is nothing, a comment in any style, or a last `;` or `,`.
fn can_end_at(typed: &str, at: usize) -> bool {
    let (before, rest) = typed.split_at(at);
    let is_apart = || {
        before.ends_with(char::is_whitespace)
            || (before.ends_with(['"', '\'', ']']) && !rest.contains(['"', '\'']))
    };
    ["", ";", ","].contains(&rest)
        || ((rest.starts_with(['#', ';']) || rest.starts_with("//")) && is_apart())
}

fn cut_comment(typed: &str) -> &str {
    let end = typed.char_indices().map(|(at, _)| at).find(|&at| can_end_at(typed, at));
    typed[..end.unwrap_or(typed.len())].trim_end()
}

/// Returns true if another key and its `=` follow the value, outside any list or comment.
fn has_second_setting(typed: &str) -> bool {
    let before_equals_signs = cut_comment(typed).rsplit('=').skip(1);
    let mut last_words =
        before_equals_signs.filter_map(|part| part.trim_end().rsplit_once([' ', ',', ';']));
    !typed.contains('{') && last_words.any(|(_, word)| is_key(word))
}

fn normalized(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

fn is_key(name: &str) -> bool {
    name == "version"
        || run_reader::KEYS.contains(&name)
        || definitions().iter().any(|definition| definition.key == name)
}

fn is_section(name: &str) -> bool {
    definitions().iter().any(|definition| definition.section == name)
}
