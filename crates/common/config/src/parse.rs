//! From text to settings. All mistakes are reported at once, since each try costs the owner a
//! trip with the card.

use toml_edit::{ImDocument, Item, TableLike};

use super::{values, Broker, Radio, Secret, Settings, Wifi};
use crate::radio::{INTERVALS_S, NETWORKS, POWERS_DBM};

/// Never quotes the line, which may hold a password.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub line: usize,
    pub what: String,
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

pub fn parse(text: &str) -> Result<Settings, Vec<Mistake>> {
    parse_as(text, true)
}

/// A file that is not `whole` is laid over another, which may name the broker.
pub fn parse_as(text: &str, whole: bool) -> Result<Settings, Vec<Mistake>> {
    let document = ImDocument::parse(text).map_err(|error| vec![syntax_mistake(text, &error)])?;
    let mut reader =
        Reader { text, root: document.as_table(), known: Vec::new(), mistakes: Vec::new() };
    let mut settings = Settings::default();

    reader.get("", "version", values::version);
    if let Some(name) = reader.get("gateway", "name", values::name) {
        settings.gateway.name = name;
    }
    if let Some(queue) = reader.get("gateway", "queue", values::within(10..=100_000_000)) {
        settings.gateway.queue = queue;
    }

    settings.broker = broker(&mut reader, whole);

    let ssid = reader.get("wifi", "ssid", values::ssid);
    let password = reader.get("wifi", "password", values::password);
    let country = reader.get("wifi", "country", values::country);
    reader.needs(
        "wifi",
        "ssid",
        "country",
        "such as country = \"MX\": the law sets the radio's channels by it",
    );
    reader.needs("wifi", "password", "ssid", "the network's name");
    settings.wifi = ssid.zip(country).map(|(ssid, country)| Wifi { ssid, password, country });

    if let Some(enabled) = reader.get("benchmark", "enabled", values::switch) {
        settings.benchmark.enabled = enabled;
    }
    if let Some(profile) = reader.get("benchmark", "profile", values::word) {
        settings.benchmark.profile = profile;
    }
    if let Some(keys) = reader.get("ssh", "authorized_keys", values::authorized_keys) {
        settings.ssh.authorized_keys = keys;
    }
    if let Some(enabled) = reader.get("web", "enabled", values::switch) {
        settings.web.enabled = enabled;
    }
    // A gateway with a broker is no longer a testbed, and its readings are its owner's.
    settings.web.readings =
        reader.get("web", "readings", values::switch).unwrap_or(settings.broker.is_none());
    settings.radio = radio(&mut reader, settings.radio);
    if let Some(discovery) = reader.get("home_assistant", "discovery", values::switch) {
        settings.home_assistant.discovery = discovery;
    }
    settings.home_assistant.topics_by_gateway =
        reader.get("home_assistant", "topics_by_gateway", values::switch).unwrap_or_default();

    settings.server.extra_groups =
        reader.get("server", "extra_groups", values::groups).unwrap_or_default();
    settings.collector.retention_days =
        reader.get("collector", "retention_days", values::within(1..=36_500));
    if let Some(page) = reader.get("collector", "page", values::socket) {
        settings.collector.page = page;
    }

    reader.refuse_the_rest();
    reader.mistakes.sort_by_key(|mistake| mistake.line);
    match reader.mistakes.is_empty() {
        true => Ok(settings),
        false => Err(reader.mistakes),
    }
}

fn broker(reader: &mut Reader, whole: bool) -> Option<Broker> {
    let host = reader.get("broker", "host", values::host);
    let port = reader.get("broker", "port", values::within(1..=u16::MAX)).unwrap_or(8883);
    let collector = reader.get("broker", "collector", values::switch).unwrap_or(true);
    let group = reader.get("broker", "group", values::group);
    let extra_signatures =
        reader.get("broker", "extra_signatures", values::signatures).unwrap_or_default();
    let implementation = reader.get("broker", "implementation", values::word).unwrap_or_default();
    let username = reader.get("broker", "username", values::login);
    let password = reader.get("broker", "password", values::login).map(Secret);
    let benchmark_port = reader.get("broker", "benchmark_port", values::within(1024..=u16::MAX));
    if benchmark_port.is_some_and(|it| [port, 8883].contains(&it)) {
        reader.refuse("broker", "benchmark_port", "must be a port of its own, such as 8884");
    }
    if whole {
        for key in [
            "collector",
            "group",
            "extra_signatures",
            "implementation",
            "username",
            "password",
            "benchmark_port",
        ] {
            reader.needs("broker", key, "host", "the broker's name");
        }
    }
    Some(Broker {
        host: host?,
        port,
        collector,
        group,
        extra_signatures,
        implementation,
        username,
        password,
        benchmark_port,
    })
}

fn radio(reader: &mut Reader, default: Radio) -> Radio {
    let band = reader.get("radio", "band", values::band).unwrap_or(default.band);
    let channels = 0..=band.channels_khz().len() as u8 - 1;
    let channel = |item: &Item| {
        values::within(channels)(item).map_err(|why| format!("in band {} {why}", u16::from(band)))
    };
    Radio {
        band,
        channel: reader.get("radio", "channel", channel).unwrap_or(default.channel),
        network: reader
            .get("radio", "network", values::within(NETWORKS))
            .unwrap_or(default.network),
        power: reader.get("radio", "power", values::within(POWERS_DBM)).unwrap_or(default.power),
        interval: reader
            .get("radio", "interval", values::within(INTERVALS_S))
            .unwrap_or(default.interval),
        port: reader.get("radio", "port", values::device),
    }
}

pub fn syntax_mistake(text: &str, error: &toml_edit::TomlError) -> Mistake {
    let offset = error.span().map_or(0, |span| span.start);
    let line = line_at(text, offset);
    let content = text.lines().nth(line - 1).unwrap_or_default();
    let message = error.message().trim().replace('\n', "; ");
    let hint = if text.starts_with("{\\rtf") {
        "; this is rich text, so save it as plain text"
    } else if content.contains(['“', '”', '‘', '’', '„']) {
        "; the editor made the quotes curly, and they must be straight: \""
    } else if content.contains('\u{a0}') {
        "; the line has a non-breaking space, so type it again"
    } else if message.contains("escape") {
        "; to keep a backslash as it is, use 'single quotes'"
    } else if content.contains('\r') {
        "; save the file with LF or CRLF line ends"
    } else if content.contains('=') && !content.contains(['"', '\'']) {
        "; text must be in \"quotes\""
    } else {
        ""
    };
    Mistake { line, what: format!("this is not valid TOML ({message}){hint}") }
}

struct Reader<'a> {
    text: &'a str,
    root: &'a dyn TableLike,
    /// The sections and keys that have been asked for. The top level is the section "".
    known: Vec<(&'static str, &'static str)>,
    mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    fn section(&self, name: &str) -> Option<&'a dyn TableLike> {
        match name {
            "" => Some(self.root),
            _ => self.root.get(name)?.as_table_like(),
        }
    }

    fn get<T>(
        &mut self,
        section: &'static str,
        key: &'static str,
        check: impl FnOnce(&Item) -> values::Checked<T>,
    ) -> Option<T> {
        self.known.push((section, key));
        let checked = check(self.section(section)?.get(key)?);
        checked.map_err(|why| self.refuse(section, key, &why)).ok()
    }

    fn needs(&mut self, section: &str, key: &str, other: &str, hint: &str) {
        if self.section(section).is_some_and(|it| it.contains_key(key) && !it.contains_key(other)) {
            self.refuse(section, key, &format!("needs `{other}` beside it, {hint}"));
        }
    }

    fn refuse(&mut self, section: &str, key: &str, why: &str) {
        let span = self.section(section).and_then(|table| table.key(key)?.span());
        self.mistakes.push(Mistake {
            line: line_at(self.text, span.map_or(0, |span| span.start)),
            what: format!("{} {why}", label(section, &key.escape_debug().to_string())),
        });
    }

    fn refuse_the_rest(&mut self) {
        for (name, item) in self.root.iter() {
            let is_section =
                !name.is_empty() && self.known.iter().any(|(section, _)| *section == name);
            match (item.as_table_like(), is_section) {
                (Some(table), true) => {
                    table.iter().for_each(|(key, _)| self.refuse_if_unknown(name, key))
                }
                (None, true) => {
                    self.refuse("", name, &format!("must be a section, written [{name}]"))
                }
                (Some(_), false) => {
                    let sections =
                        self.known.iter().map(|(section, _)| *section).filter(|it| !it.is_empty());
                    let nearest =
                        sections.min_by_key(|section| distance(name, section)).unwrap_or_default();
                    self.refuse("", name, &format!("is not a section; the nearest is [{nearest}]"));
                }
                (None, false) => self.refuse_if_unknown("", name),
            }
        }
    }

    fn refuse_if_unknown(&mut self, section: &str, key: &str) {
        let nearest =
            self.known.iter().min_by_key(|known| (distance(key, known.1), known.0 != section));
        if let Some(&(home, name)) = nearest.filter(|&&nearest| nearest != (section, key)) {
            self.refuse(
                section,
                key,
                &format!("is not a setting; the nearest is {}", label(home, name)),
            );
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
