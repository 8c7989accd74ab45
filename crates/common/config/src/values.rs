//! What each setting accepts. An error completes the sentence "[section] key …".

use std::{fmt::Display, net::SocketAddr, ops::RangeInclusive, path::PathBuf};

use pqiot_os::Address;
use strum::VariantNames;
use toml_edit::Item;

use crate::{radio::Band, secret::Secret};

/// The version of the file format.
pub const VERSION: i64 = 1;

pub type Checked<T> = Result<T, String>;

fn require(condition: bool, message: &str) -> Checked<()> {
    condition.then_some(()).ok_or_else(|| message.to_owned())
}

pub fn text(item: &Item) -> Checked<&str> {
    let text = item.as_str().ok_or("must be text, in \"quotes\"")?;
    require(
        !text.contains(char::is_control),
        "holds a control character; to keep a backslash as it is, use 'single quotes'",
    )?;
    Ok(text)
}

pub fn version(item: &Item) -> Checked<()> {
    require(item.as_integer() == Some(VERSION), "must be 1, the only version that this pqiot reads")
}

pub fn boolean(item: &Item) -> Checked<bool> {
    Ok(item.as_bool().ok_or("must be true or false, without quotes")?)
}

pub fn name(item: &Item) -> Checked<String> {
    let name = text(item)?;
    require(is_host_name(name), &format!("is the host name too, so it {HOST_NAME_RULE}"))?;
    Ok(name.to_owned())
}

pub const HOST_NAME_RULE: &str = "must be 1 to 63 letters (a to z), digits and inner hyphens";

pub fn is_host_name(name: &str) -> bool {
    Address::is_host(name) && !name.contains(['.', '_', ':']) && !name.ends_with('-')
}

pub fn host(item: &Item) -> Checked<String> {
    let host = text(item)?;
    require(
        Address::is_host(host),
        "must be a host name or an IP address, with no mqtts:// and no port",
    )?;
    Ok(host.to_owned())
}

/// Accepts a user name or a password for a broker.
pub fn login(item: &Item) -> Checked<String> {
    let text = text(item)?;
    require((1..=1024).contains(&text.len()), "must be 1 to 1024 bytes long")?;
    Ok(text.to_owned())
}

pub fn client_id(item: &Item) -> Checked<String> {
    let id = login(item)?;
    require(!id.contains(char::is_control), "must have no control character")?;
    Ok(id)
}

pub fn broker_password(item: &Item) -> Checked<Secret> {
    login(item).map(Secret)
}

/// Accepts an unprivileged port that is neither `first` nor the broker image's own.
pub fn second_port(first: u16) -> impl FnOnce(&Item) -> Checked<u16> {
    move |item| {
        let port = within(1024..=u16::MAX)(item)?;
        require(![first, 8883].contains(&port), "must be a port of its own, such as 8884")?;
        Ok(port)
    }
}

pub fn batch_seconds(has_collector: bool) -> impl FnOnce(&Item) -> Checked<u32> {
    move |item| {
        require(
            has_collector,
            "needs a collector to unpack the batches, and `collector` is false",
        )?;
        within(10..=3600)(item)
    }
}

pub fn socket(item: &Item) -> Checked<SocketAddr> {
    Ok(text(item)?.parse().or(Err("must be an IP address and a port, such as \"0.0.0.0:8080\""))?)
}

pub fn group(item: &Item) -> Checked<&'static str> {
    let algorithm = algorithm(item)?;
    algorithm
        .field_group()
        .map_err(|why| format!("must name a key exchange for the field: {why}"))?;
    Ok(algorithm.name)
}

pub fn groups(item: &Item) -> Checked<Vec<&'static str>> {
    let list = item.as_array().ok_or("must be a list, such as [\"X25519\"]")?;
    list.iter().map(|entry| group(&Item::Value(entry.clone()))).collect()
}

pub fn signatures(item: &Item) -> Checked<Vec<&'static str>> {
    let list = item.as_array().ok_or("must be a list, such as [\"Falcon-512\"]")?;
    let signature = |entry: &toml_edit::Value| {
        let algorithm = algorithm(&Item::Value(entry.clone()))?;
        require(!algorithm.is_kem(), "must name signatures, and no key exchange")?;
        Ok(algorithm.name)
    };
    list.iter().map(signature).collect()
}

fn algorithm(item: &Item) -> Checked<&'static pqiot_catalogue::Algorithm> {
    pqiot_catalogue::find(text(item)?).map_err(|error| format!("names an {error}"))
}

pub fn within<T>(range: RangeInclusive<T>) -> impl FnOnce(&Item) -> Checked<T>
where
    T: TryFrom<i64> + PartialOrd + Display,
{
    move |item| {
        let number = item.as_integer().and_then(|number| T::try_from(number).ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            format!("must be a number from {} to {}, without quotes", range.start(), range.end())
        })
    }
}

pub fn band(item: &Item) -> Checked<Band> {
    let band =
        Band::ALL.into_iter().find(|&band| item.as_integer() == Some(u16::from(band).into()));
    Ok(band.ok_or("must be 433, 868 or 915, without quotes or \"MHz\"")?)
}

pub fn channel(band: Band) -> impl FnOnce(&Item) -> Checked<u8> {
    let channels = 0..=band.channels_khz().len() as u8 - 1;
    move |item| within(channels)(item).map_err(|why| format!("in band {} {why}", u16::from(band)))
}

pub fn serial_port(item: &Item) -> Checked<PathBuf> {
    let path = PathBuf::from(text(item)?);
    require(path.is_absolute(), "must be a serial port's whole path, such as \"/dev/ttyUSB0\"")?;
    Ok(path)
}

pub fn ssid(item: &Item) -> Checked<String> {
    let ssid = text(item)?;
    require(
        (1..=32).contains(&ssid.len()),
        "must be 1 to 32 bytes long (an accented letter takes two)",
    )?;
    Ok(ssid.to_owned())
}

pub fn wifi_password(item: &Item) -> Checked<Secret> {
    let password = text(item)?;
    let is_raw_key = password.len() == 64 && password.bytes().all(|byte| byte.is_ascii_hexdigit());
    require(
        is_raw_key || (8..=63).contains(&password.len()),
        "must be 8 to 63 characters, or 64 hexadecimal digits; leave it out for an open network",
    )?;
    Ok(Secret(password.to_owned()))
}

pub fn country(item: &Item) -> Checked<String> {
    let code = text(item)?.to_ascii_uppercase();
    require(
        isocountry::CountryCode::for_alpha2(&code).is_ok(),
        "must be a two-letter ISO 3166 code, such as \"MX\", \"DE\" or \"GB\"",
    )?;
    Ok(code)
}

pub fn keyword<T: std::str::FromStr + VariantNames>(item: &Item) -> Checked<T> {
    let word = text(item)?.to_ascii_lowercase().parse();
    word.map_err(|_| format!("must be one of: {}", T::VARIANTS.join(", ")))
}

/// Accepts a list of keys, or one text with a key on each line.
pub fn authorized_keys(item: &Item) -> Checked<Vec<String>> {
    let texts: Option<Vec<_>> = match item.as_array() {
        Some(list) => list.iter().map(|entry| entry.as_str()).collect(),
        None => item.as_str().map(|text| vec![text]),
    };
    let texts = texts.ok_or("must be a list of keys, such as [\"ssh-ed25519 AAAA...\"]")?;
    let lines =
        texts.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty());
    let checked = lines.enumerate().map(|(index, line)| match is_public_key(line) {
        true => Ok(line.to_owned()),
        false => Err(format!(
            "entry {} is not a whole SSH public key; copy the one line of a .pub file, such as id_ed25519.pub",
            index + 1
        )),
    });
    checked.collect()
}

/// Returns true for `TYPE BASE64 [COMMENT]`, where BASE64 holds complete length-prefixed fields
/// and the first of them is TYPE.
fn is_public_key(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let (Some(kind), Some(Ok(blob))) =
        (words.next(), words.next().map(openssl::base64::decode_block))
    else {
        return false;
    };
    let (mut fields, mut rest) = (Vec::new(), &blob[..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let Some((field, after)) = after.split_at_checked(u32::from_be_bytes(*length) as usize)
        else {
            return false;
        };
        fields.push(field);
        rest = after;
    }
    rest.is_empty()
        && fields.len() > 1
        && fields[0] == kind.as_bytes()
        && !line.contains(char::is_control)
}
