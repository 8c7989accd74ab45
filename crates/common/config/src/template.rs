//! The pqiot.toml files that people start from.

use toml_edit::Value;

use crate::{definition::Definition, schema::definitions, values::VERSION};

#[derive(Debug, Clone, Copy)]
pub enum Template {
    /// board/rpi/pqiot.toml, on the gateway's card.
    Card,
    /// board/broker/card/pqiot.toml, on the broker's.
    BrokerCard,
    /// The file that `pqiot site init` writes.
    Site,
    /// The file that `pqiot site add-gateway` writes for each gateway.
    SiteGateway,
}

impl Template {
    /// Returns the file's text. Each of `values` (section, key, value) is set in it, and the other
    /// settings of this template are commented-out examples.
    pub fn render(self, values: &[(&str, &str, Value)]) -> String {
        let mut definitions = definitions();
        let first = self.first_sections();
        definitions.sort_by_key(|definition| {
            first.iter().position(|&name| name == definition.section).unwrap_or(first.len())
        });
        let mut text = format!("{}version = {VERSION}\n", as_comment(self.heading()));
        for section in definitions.chunk_by(|a, b| a.section == b.section) {
            let lines: String =
                section.iter().filter_map(|entry| self.lines(entry, values)).collect();
            if !lines.is_empty() {
                text += &format!("\n[{}]\n{lines}", section[0].section);
            }
        }
        text
    }

    /// Returns one setting's lines, or None if this template leaves it out.
    fn lines(self, definition: &Definition, values: &[(&str, &str, Value)]) -> Option<String> {
        let (key, comment) = (definition.key, self.comment(definition));
        let given = values.iter().find(|value| (value.0, value.1) == (definition.section, key));
        Some(match given {
            Some((.., value)) => format!("{}{key} = {value}\n", as_comment(comment.unwrap_or(""))),
            None => format!("{}# {key} = {}\n", as_comment(comment?), definition.example?),
        })
    }

    fn comment(self, definition: &Definition) -> Option<&'static str> {
        match self {
            Self::Card => definition.card,
            Self::BrokerCard => None,
            Self::Site => definition.site,
            Self::SiteGateway => definition.site_gateway,
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Card => {
                "pqiot's settings. All are optional, and are read at each boot.\n\
                 To use one, remove the \"#\" at the start of its line.\n\
                 If there is a mistake, pqiot-errors.txt appears beside this file and names the line."
            }
            Self::BrokerCard => {
                "The broker's settings, read at each boot. `pqiot site write DIR broker IMAGE` adds the site's,\n\
                 and its keys."
            }
            Self::Site => {
                "The settings of every device of this site. `pqiot site write` takes them to a device.\n\
                 A gateway's own, in gateways/NAME/pqiot.toml, override these."
            }
            Self::SiteGateway => "This gateway's own settings. They override the site's.",
        }
    }

    /// Returns the sections that its reader needs first. The rest follow in the schema's order.
    fn first_sections(self) -> &'static [&'static str] {
        match self {
            Self::Card => &["gateway", "wifi", "network", "radio", "benchmark", "ssh", "web"],
            Self::Site => &["broker", "ssh", "wifi", "radio"],
            Self::BrokerCard | Self::SiteGateway => &[],
        }
    }
}

fn as_comment(text: &str) -> String {
    text.lines().flat_map(|line| ["# ", line, "\n"]).collect()
}
