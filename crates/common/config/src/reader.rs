//! Takes values out of a TOML document, and collects the errors with their lines.

use toml_edit::{Item, TableLike};

use crate::{
    correction::{self, Correction},
    definition::Definition,
    diagnostic::{LineError, Refusal},
};

/// Keys that people know from other systems: the section, the key, and what to do here.
const FOREIGN_KEYS: &[(&str, &str, &str)] = &[
    ("network", "gateway", "write: router"),
    ("network", "ip", "write: address"),
    ("network", "nameservers", "write: dns"),
    ("network", "netmask", "end `address` with the prefix length, such as /24 for 255.255.255.0"),
    ("network", "ntp", "write: time_servers"),
    ("wifi", "hidden", "remove it, since a hidden network is found without it"),
    ("wifi", "ssid2", "further networks go into `fallback`"),
];

/// What a check fails with: one reason for the whole value, or one for each bad part.
pub trait Refusals {
    fn into_list(self) -> Vec<Refusal>;
}

impl Refusals for String {
    fn into_list(self) -> Vec<Refusal> {
        vec![Refusal { offset: None, why: self }]
    }
}

impl Refusals for Vec<Refusal> {
    fn into_list(self) -> Vec<Refusal> {
        self
    }
}

/// An error in a document whose syntax is valid.
pub struct Finding {
    pub error: LineError,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The key or its value is wrong.
    Refused,
    /// The value is wrong, and the message says what to write in its place.
    Corrected,
    /// The line is right, but another key is missing.
    Incomplete,
}

pub struct Reader<'a> {
    text: &'a str,
    root: &'a dyn TableLike,
    definitions: &'a [Definition],
    is_overlay: bool,
    /// The sections and keys that have been asked for. The top level is the section "".
    known: Vec<(&'static str, &'static str)>,
    findings: Vec<Finding>,
}

impl<'a> Reader<'a> {
    pub fn new(
        text: &'a str,
        root: &'a dyn TableLike,
        definitions: &'a [Definition],
        is_overlay: bool,
    ) -> Self {
        Self { text, root, definitions, is_overlay, known: Vec::new(), findings: Vec::new() }
    }

    /// Returns None if the key is absent, or if `check` refuses its value, which is recorded.
    pub fn get<T, E: Refusals>(
        &mut self,
        section: &'static str,
        key: &'static str,
        check: impl Fn(&Item) -> Result<T, E>,
    ) -> Option<T> {
        self.known.push((section, key));
        let item = self.section(section)?.get(key)?;
        let refusals = match check(item) {
            Ok(value) => return Some(value),
            Err(refusals) => refusals.into_list(),
        };
        let typed = item.span().and_then(|span| self.text.get(span)).unwrap_or_default();
        let correction = correction::find(key, item, typed, |guess| check(guess).is_ok());
        for refusal in refusals {
            match &correction {
                Some(correction) => self.correct(section, key, &refusal.why, correction),
                None => self.record(section, key, refusal, Kind::Refused),
            }
        }
        None
    }

    /// Records an error that ends with the lines to write.
    fn correct(&mut self, section: &str, key: &str, rule: &str, correction: &Correction) {
        let mut why = correction.cause.as_deref().unwrap_or(rule).to_owned();
        let Some(table) = self.section(section) else { return };
        for (other, _) in &correction.settings {
            if *other != key && table.contains_key(other) {
                why += &format!("; remove the `{other}` that is set already");
            }
        }
        let before_key = &self.text[..self.offset(section, key).unwrap_or(0)];
        let dotted = format!("{section}.");
        let prefix = if before_key.ends_with(&dotted) { &*dotted } else { "" };
        let lines =
            correction.settings.iter().map(|(key, value)| format!("{prefix}{key} = {value}"));
        why += &correction::advice(&Vec::from_iter(lines));
        self.record(section, key, Refusal { offset: None, why }, Kind::Corrected);
    }

    /// Records an error for each key of `section` that is set without the key that it needs.
    pub fn check_needs(&mut self, section: &str) {
        let Some(table) = self.section(section) else { return };
        for definition in self.definitions.iter().filter(|entry| entry.section == section) {
            let Some(needs) = definition.needs else { continue };
            let is_met = table.contains_key(needs.key) || (self.is_overlay && needs.inheritable);
            if table.contains_key(definition.key) && !is_met {
                let why = format!("needs `{}` beside it, {}", needs.key, needs.hint);
                let refusal = Refusal { offset: None, why };
                self.record(section, definition.key, refusal, Kind::Incomplete);
            }
        }
    }

    /// Refuses every key that was not asked for, and returns all errors.
    pub fn finish(mut self) -> Vec<Finding> {
        for (name, item) in self.root.iter() {
            self.check_top_level(name, item);
        }
        self.findings
    }

    fn check_top_level(&mut self, name: &str, item: &Item) {
        let sections = self.definitions.iter().map(|definition| definition.section);
        match (item.as_table_like(), sections.clone().any(|section| section == name)) {
            (Some(table), true) => {
                table.iter().for_each(|(key, _)| self.refuse_if_unknown(name, key))
            }
            (None, true) if item.is_value() && !self.homes(name).is_empty() => {
                self.refuse_if_unknown("", name)
            }
            (None, true) => self.refuse("", name, &format!("must be a section, written [{name}]")),
            (Some(_), false) => {
                let nearest =
                    sections.min_by_key(|section| distance(name, section)).unwrap_or_default();
                self.refuse("", name, &format!("is not a section; the nearest is [{nearest}]"));
            }
            (None, false) => self.refuse_if_unknown("", name),
        }
    }

    fn refuse_if_unknown(&mut self, section: &str, key: &str) {
        if let Some((.., advice)) =
            FOREIGN_KEYS.iter().find(|known| (known.0, known.1) == (section, key))
        {
            return self.refuse(section, key, &format!("is not a setting; {advice}"));
        }
        let nearest =
            self.known.iter().min_by_key(|known| (distance(key, known.1), known.0 != section));
        let Some(&(home, name)) = nearest.filter(|&&nearest| nearest != (section, key)) else {
            return;
        };
        if name == key {
            let place = match home {
                "" => "above the first section".to_owned(),
                _ => format!("under {}", self.homes(key).join(" or ")),
            };
            self.refuse(section, key, &format!("is in the wrong place; move it {place}"));
        } else if distance(key, name) > 2 && self.known.contains(&(section, "password")) {
            // The key is not shown, because it may be a password that has slipped onto its own line.
            let keys = self.known.iter().filter(|known| known.0 == section).map(|known| known.1);
            let keys = Vec::from_iter(keys).join(", ");
            let why = format!("[{section}] has no such setting; it has: {keys}");
            let error = Refusal { offset: self.offset(section, key), why }.in_text(self.text);
            self.findings.push(Finding { error, kind: Kind::Refused });
        } else {
            let why = format!("is not a setting; the nearest is {}", label(home, name));
            self.refuse(section, key, &why);
        }
    }

    /// Returns the heading of each section that has this key.
    fn homes(&self, key: &str) -> Vec<String> {
        let homes = self.known.iter().filter(|known| known.1 == key);
        homes.map(|known| format!("[{}]", known.0)).collect()
    }

    pub fn refuse(&mut self, section: &str, key: &str, why: &str) {
        self.record(section, key, Refusal { offset: None, why: why.to_owned() }, Kind::Refused);
    }

    fn record(&mut self, section: &str, key: &str, Refusal { offset, why }: Refusal, kind: Kind) {
        let offset = offset.or_else(|| self.offset(section, key));
        let why = format!("{} {why}", label(section, &key.escape_debug().to_string()));
        self.findings.push(Finding { error: Refusal { offset, why }.in_text(self.text), kind });
    }

    fn offset(&self, section: &str, key: &str) -> Option<usize> {
        Some(self.section(section)?.key(key)?.span()?.start)
    }

    fn section(&self, name: &str) -> Option<&'a dyn TableLike> {
        match name {
            "" => Some(self.root),
            _ => self.root.get(name)?.as_table_like(),
        }
    }
}

fn distance(given: &str, known: &str) -> usize {
    strsim::damerau_levenshtein(&given.to_lowercase(), known)
}

fn label(section: &str, key: &str) -> String {
    match section {
        "" => key.to_owned(),
        _ => format!("[{section}] {key}"),
    }
}
