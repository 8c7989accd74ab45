//! Finds the errors in a pqiot.toml that is not valid TOML.
//!
//! A TOML parser stops at the first error. So each faulty line is replaced with what it stands for,
//! until the text parses. The settings' checks then say whether those lines are the ones to write.

use toml_edit::{ImDocument, TomlError};

use crate::{
    correction::advice,
    diagnostic::{line_at, syntax_error, LineError},
    quoting::to_toml,
    reader::{Finding, Kind},
    ssh_keys,
    typed_line::{self, Setting},
};

/// Each repair parses the text again, so a file that is no pqiot.toml at all must end early.
const MAX_REPAIRS: usize = 50;
/// The most lines that are tried as the start of a value that has several.
const MAX_STARTS: usize = 40;

/// A text in valid TOML, with the same line numbers as the original.
pub struct Repaired {
    lines: Vec<String>,
    repairs: Vec<Repair>,
    /// False if the text ends early, at a line that could not be repaired.
    is_whole: bool,
}

struct Repair {
    error: LineError,
    /// The line to write, if the setting's check accepts it.
    shown: Option<String>,
}

pub fn repair(text: &str) -> Repaired {
    let lines = text.split('\n').map(str::to_owned).collect();
    let mut repaired = Repaired { lines, repairs: Vec::new(), is_whole: true };
    while repaired.is_whole {
        let text = repaired.lines.join("\n");
        let Err(error) = ImDocument::parse(&text) else { break };
        repaired.repair_next(&text, &error);
    }
    repaired
}

impl Repaired {
    /// Returns the syntax errors, and those that `check` finds in the repaired text.
    pub fn errors(
        self,
        check: impl FnOnce(&ImDocument<&str>) -> Vec<Finding>,
    ) -> Option<Vec<LineError>> {
        let text = self.lines.join("\n") + "\n";
        let mut findings = check(&ImDocument::parse(&*text).ok()?);
        // A missing key may be in the part that was not read.
        findings.retain(|finding| self.is_whole || finding.kind != Kind::Incomplete);
        let mut errors = Vec::new();
        for Repair { mut error, shown } in self.repairs {
            let line = error.line;
            let has =
                |kind| findings.iter().any(|found| (found.error.line, found.kind) == (line, kind));
            if !has(Kind::Corrected) {
                error.message += &advice(shown.filter(|_| !has(Kind::Refused)).as_slice());
                errors.push(error);
            }
        }
        errors.extend(findings.into_iter().map(|finding| finding.error));
        (!errors.is_empty()).then_some(errors)
    }

    /// Repairs the statement that `error` is in, or else ends the text before it.
    fn repair_next(&mut self, text: &str, error: &TomlError) {
        let at = line_at(text, error.span().map_or(0, |span| span.start)) - 1;
        let start = self.statement_start(at);
        let is_repeat = self.repairs.last().is_some_and(|last| last.error.line > start);
        // These two messages of the parser quote a key, which may be a piece of a password.
        let is_conflict =
            ["duplicate key", "dotted key"].iter().any(|words| error.message().contains(words));
        let is_unreadable =
            text.starts_with("{\\rtf") || self.lines[start].trim_end().contains('\r');
        let outcome = if is_conflict {
            Err(Some(self.given_twice(start)))
        } else if is_repeat || is_unreadable || self.repairs.len() == MAX_REPAIRS {
            Err(None)
        } else {
            self.repair_statement(start, at)
        };
        let Err(message) = outcome else { return };
        let mut error = message.map_or_else(
            || syntax_error(text, error),
            |message| LineError { line: start + 1, message },
        );
        if error.line > start + 1 {
            error.message += &format!("; the value starts on line {}", start + 1);
        }
        self.repairs.retain(|repair| repair.error.line <= start);
        self.repairs.push(Repair { error, shown: None });
        self.lines.truncate(start);
        self.is_whole = false;
    }

    /// Fails with the message to give, or with None if the parser's own is the best there is.
    fn repair_statement(&mut self, start: usize, at: usize) -> Result<(), Option<String>> {
        let opens_next = |line: &String| {
            Setting::split(line).is_some()
                || line.trim_start().starts_with("[[")
                || typed_line::heading(line).is_some()
        };
        let more = self.lines[start + 1..].iter().take_while(|line| !opens_next(line)).count();
        let (line, rest) = (&self.lines[start], &self.lines[start + 1..][..more]);

        let keys = match Setting::split(line) {
            Some(setting) if setting.key() == "authorized_keys" => {
                Some((setting.path, setting.value))
            }
            _ => ssh_keys::starts_a_key(line).then(|| ("authorized_keys".to_owned(), &**line)),
        };
        let (message, valid, shown) = if let Some((path, value)) = keys {
            let (message, valid) = recover_keys(&path, &format!("{value}\n{}", rest.join("\n")))?;
            self.lines[start + 1..][..more].fill(String::new());
            (message, valid.clone(), Some(valid))
        } else {
            let is_blank = |line: &String| line.trim().is_empty() || line.trim().starts_with('#');
            if at > start && !rest.iter().all(is_blank) {
                return Err(None);
            }
            let invalid = |cause| format!("this is not valid TOML: {cause}");
            let reading = typed_line::read(line).map_err(|cause| cause.map(invalid))?;
            (invalid(reading.cause), reading.valid, reading.shown)
        };
        self.lines[start] = valid;
        self.repairs.push(Repair { error: LineError { line: start + 1, message }, shown });
        Ok(())
    }

    /// Returns the index of the line that starts the statement which line `at` belongs to.
    fn statement_start(&self, at: usize) -> usize {
        let starts = (0..=at).rev().filter(|&index| index == at || self.lines[index].contains('='));
        let follows_valid_toml =
            |&index: &usize| ImDocument::parse(self.lines[..index].join("\n") + "\n").is_ok();
        starts.take(MAX_STARTS).find(follows_valid_toml).unwrap_or(0)
    }

    /// Describes a section or a key that an earlier line has too.
    fn given_twice(&self, index: usize) -> String {
        let earlier = |is_same: &dyn Fn(&str) -> bool| {
            let found = self.lines[..index].iter().rposition(|line| is_same(line));
            found.map_or("an earlier line".to_owned(), |found| format!("line {}", found + 1))
        };
        if let Some(name) = typed_line::heading(&self.lines[index]) {
            let place = earlier(&|line| typed_line::heading(line).as_ref() == Some(&name));
            let other_way = if name == "wifi" {
                ", or for a further network, write [[wifi.fallback]]"
            } else {
                ""
            };
            return format!("[{name}] starts on {place} already; move these settings there, and remove this heading{other_way}");
        }
        let Some(setting) = Setting::split(&self.lines[index]) else {
            return "this line gives a name that is taken already; keep one of the two".to_owned();
        };
        let place =
            earlier(&|line| Setting::split(line).is_some_and(|other| other.path == setting.path));
        let remedy = match setting.key() {
            "authorized_keys" => "put all keys in one list, with commas between them",
            _ => "keep one of the two",
        };
        format!("{} is set on {place} already; {remedy}", setting.path)
    }
}

/// Returns the message and the valid line for SSH keys, which may have been pasted over many lines.
fn recover_keys(path: &str, typed: &str) -> Result<(String, String), Option<String>> {
    let damaged = "must be a list of whole SSH public keys, each the one line of a .pub file in \
                   single quotes, such as ['ssh-ed25519 AAAA... me@laptop']";
    let (cause, keys) = ssh_keys::recover(typed).unwrap_or((damaged, None));
    let message = format!("[ssh] authorized_keys {cause}");
    match keys {
        Some(keys) => Ok((message, format!("{path} = {}", to_toml(&keys)))),
        None => Err(Some(message)),
    }
}
