//! A member's settings: the site's pqiot.toml, with the member's own laid over it.

use anyhow::Result;
use pqiot_config::{
    edit, file,
    parse::{parse, parse_overlay},
    radio::Band,
    SettingsFile, Template, FILE,
};
use pqiot_fleet::BROKER;
use pqiot_os::{refuse_unless, BadInput};
use pqiot_pki::Pki;
use toml_edit::Value;

use crate::{index::Role, paths::SitePaths};

/// The settings that gateways cannot share: section, key, and what sharing it would do.
const ONE_DEVICES_OWN: [(&str, &str, &str); 2] = [
    ("broker", "client_id", "have the gateways disconnect each other"),
    ("network", "address", "give every gateway the same address"),
];

/// Returns the text of a new site's pqiot.toml.
pub fn for_new_site(
    host: &str,
    port: u16,
    pki: &Pki,
    band: Option<Band>,
    ssh_keys: &[String],
) -> Result<String> {
    let mut values =
        vec![("broker", "host", host.into()), ("broker", "port", i64::from(port).into())];
    let algorithms = pki.algorithms().into_iter().filter(|algorithm| algorithm.needs_provider());
    let signatures = Vec::from_iter(algorithms.map(|algorithm| algorithm.name));
    if !signatures.is_empty() {
        values.push(("broker", "extra_signatures", Value::from_iter(signatures)));
    }
    values.extend(band.map(|band| ("radio", "band", i64::from(u16::from(band)).into())));
    if !ssh_keys.is_empty() {
        values.push(("ssh", "authorized_keys", Value::from_iter(ssh_keys)));
    }
    let text = Template::Site.render(&values);
    parse(&text).map_err(|errors| BadInput(errors[0].message.clone()))?;
    Ok(text)
}

/// Returns the text of a new gateway's own pqiot.toml.
pub fn for_new_gateway(name: &str, network: u8) -> String {
    let values =
        [("gateway", "name", name.into()), ("radio", "network", i64::from(network).into())];
    Template::SiteGateway.render(&values)
}

/// Returns a gateway's settings. `hosts` are the names of the site's broker.
pub fn of_gateway(paths: &SitePaths, hosts: &[String], name: &str) -> Result<SettingsFile> {
    let is_wanted = |section: &str| !matches!(section, "server" | "collector" | "m4");
    let mut text = merge(paths, hosts, name, Role::Gateway, is_wanted)?;
    // The broker knows a gateway by the name in its certificate.
    text = edit::overlay(&text, &format!("gateway.name = '{name}'"), |_| true)?;
    if parse_merged(paths, name, &text)?.settings.home_assistant.discovery {
        text = edit::overlay(&text, "home_assistant.topics_by_gateway = true", |_| true)?;
    }
    parse_merged(paths, name, &text)
}

/// Returns the broker's settings. `hosts` are its names.
pub fn of_broker(paths: &SitePaths, hosts: &[String]) -> Result<SettingsFile> {
    let is_wanted = |section: &str| {
        matches!(section, "broker" | "network" | "ssh" | "home_assistant" | "server" | "collector")
    };
    let text = merge(paths, hosts, BROKER, Role::Broker, is_wanted)?;
    parse_merged(paths, BROKER, &edit::without(&text, "broker", "password")?)
}

/// Returns an M4 node's settings. `hosts` are the names of the site's broker.
pub fn of_m4_node(paths: &SitePaths, hosts: &[String], name: &str) -> Result<SettingsFile> {
    let is_wanted = |section: &str| matches!(section, "broker" | "m4");
    parse_merged(paths, name, &merge(paths, hosts, name, Role::M4Node, is_wanted)?)
}

/// Lays a member's own file over the site's, and keeps the sections that are wanted.
fn merge(
    paths: &SitePaths,
    hosts: &[String],
    name: &str,
    role: Role,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<String> {
    let site = SettingsFile::read(&paths.settings())?;
    for (section, key, harm) in ONE_DEVICES_OWN {
        refuse_unless!(
            role != Role::Gateway || !edit::is_set(&site.text, section, key),
            "[{section}] {key} in {} would {harm}; set it in each one's own {FILE}",
            site.path.display()
        );
    }
    // The broker is not on the gateways' networks.
    let is_inherited =
        |section: &str| is_wanted(section) && (role, section) != (Role::Broker, "network");
    let text = edit::overlay("version = 1\n", &site.text, is_inherited)?;
    let own = paths.member(name, role).join(FILE);
    if !own.exists() {
        return Ok(text);
    }
    let own = file::read(&own, |text| parse_overlay(&text).map(|_| text))?;
    edit::overlay(&edit::without_outdated(&text, &own, hosts)?, &own, is_wanted)
}

fn parse_merged(paths: &SitePaths, name: &str, text: &str) -> Result<SettingsFile> {
    let settings = parse(text).map_err(|errors| {
        BadInput(format!("with the site's settings and {name}'s together, {}", errors[0].message))
    })?;
    Ok(SettingsFile { path: paths.settings(), text: text.to_owned(), settings })
}
