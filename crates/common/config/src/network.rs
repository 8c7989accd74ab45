//! What the settings of `[network]` accept. An error completes the sentence "[network] key …".

use std::net::IpAddr;

use ipnet::IpNet;
use pqiot_os::Address;
use serde::Serialize;
use toml_edit::Item;

use crate::values::{self, require, Checked};

/// The C library asks no more DNS servers than this.
const MAX_ENTRIES: usize = 3;

/// The kind of interface that gets a static address.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Interface {
    Ethernet,
    Wifi,
}

pub fn addresses(is_interface_unclear: bool) -> impl Fn(&Item) -> Checked<Vec<IpNet>> {
    move |item| {
        let addresses = one_or_list(item, address)?;
        require(
            addresses.is_empty() || !is_interface_unclear,
            "could be for the cable or for [wifi]; add interface = \"ethernet\" or interface = \"wifi\"",
        )?;
        Ok(addresses)
    }
}

fn address(text: &str) -> Checked<IpNet> {
    if let Ok(bare) = text.parse::<IpAddr>() {
        let usual = if bare.is_ipv4() { "/24\" for the netmask 255.255.255.0" } else { "/64\"" };
        return Err(format!("needs its prefix length, such as \"{bare}{usual}"));
    }
    let (host, length) = text.split_once('/').unwrap_or_default();
    // Unlike ipnet, the standard library refuses leading zeros, which other programs take for octal.
    let net = host.parse().ok().zip(length.parse().ok());
    let net = net.and_then(|(host, length)| IpNet::new(host, length).ok());
    let net = net.ok_or("must be an address and its prefix length, such as \"192.168.1.20/24\"")?;
    require(
        is_unicast(net.addr()) && is_host_in(&net, net.addr()) && net.prefix_len() > 0,
        "must be this device's own address, and not one that stands for a whole network",
    )?;
    Ok(net)
}

fn is_host_in(net: &IpNet, address: IpAddr) -> bool {
    let has_reserved_ends = address.is_ipv4() && net.prefix_len() < 31;
    net.contains(&address)
        && !(has_reserved_ends && [net.network(), net.broadcast()].contains(&address))
}

fn is_unicast(address: IpAddr) -> bool {
    !(address.is_unspecified() || address.is_loopback() || address.is_multicast())
}

/// `own` is empty if `address` is missing or wrong, which has its own error.
pub fn routers(own: &[IpNet]) -> impl Fn(&Item) -> Checked<Vec<IpAddr>> + '_ {
    move |item| {
        one_or_list(item, |text| {
            let router = ip_address(text)?;
            let is_link_local = matches!(router, IpAddr::V6(v6) if v6.segments()[0] == 0xfe80);
            let is_neighbour = |net: &IpNet| is_host_in(net, router) && net.addr() != router;
            require(
                own.is_empty() || is_link_local || own.iter().any(is_neighbour),
                "must be another address in the same network as `address`",
            )?;
            Ok(router)
        })
    }
}

pub fn dns_servers(item: &Item) -> Checked<Vec<IpAddr>> {
    one_or_list(item, ip_address)
}

pub fn time_servers(item: &Item) -> Checked<Vec<String>> {
    one_or_list(item, |host| {
        let is_numeric = host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        require(
            if is_numeric { host.parse::<IpAddr>().is_ok() } else { Address::is_host(host) },
            "must be a host name or an IP address, or a list of them",
        )?;
        Ok(host.to_owned())
    })
}

fn ip_address(text: &str) -> Checked<IpAddr> {
    let address = text.parse().ok().filter(|&address| is_unicast(address));
    Ok(address
        .ok_or("must be another device's IP address, such as \"192.168.1.1\", or a list of them")?)
}

fn one_or_list<T>(item: &Item, parse: impl Fn(&str) -> Checked<T>) -> Checked<Vec<T>> {
    let Some(list) = item.as_array() else { return Ok(vec![parse(values::text(item)?)?]) };
    require(list.len() <= MAX_ENTRIES, &format!("must have at most {MAX_ENTRIES} entries"))?;
    list.iter().map(|entry| parse(values::text(&Item::Value(entry.clone()))?)).collect()
}

#[cfg(test)]
mod tests {
    use crate::parse::parse;

    const WIFI: &str = "wifi = { ssid = 'barn', country = 'DE' }\n";

    #[test]
    fn one_value_is_the_same_as_a_list_of_one_and_prints_as_it_is_read() {
        let one = "[network]\naddress = '10.0.0.2/8'\nrouter = '10.0.0.1'\ndns = '::2'\ntime_servers = 'a'";
        let settings = parse(one).unwrap();
        assert_eq!(
            parse(&one.replace(" '", " ['").replace("'\n", "']\n").replace("a'", "a']")).unwrap(),
            settings
        );
        assert_eq!(parse(&settings.to_string()).unwrap(), settings);
    }

    #[test]
    fn both_families_and_a_link_local_router_are_accepted() {
        let text =
            "[network]\naddress = ['10.0.0.0/31', 'fd00::2/64']\nrouter = ['10.0.0.1', 'fe80::1']";
        assert_eq!(parse(text).unwrap().network.router.len(), 2);
        parse(&format!("{WIFI}{text}\ninterface = 'WiFi'")).unwrap();
    }

    #[test]
    fn what_would_leave_the_device_unreachable_is_refused_with_the_cause() {
        for (lines, cause) in [
            ("address = '192.168.1.20'", "such as \"192.168.1.20/24\" for the netmask"),
            ("address = '192.168.1.20/255.255.255.0'", "such as \"192.168.1.20/24\""),
            ("address = '192.168.001.020/24'", "such as \"192.168.1.20/24\""),
            ("address = '192.168.1.0/24'", "own address"),
            ("address = '192.168.1.255/24'", "own address"),
            ("address = '192.168.1.20/24'\nrouter = '192.168.0.1'", "in the same network"),
            ("address = '192.168.1.20/24'\nrouter = '192.168.1.20'", "another address"),
            ("address = '192.168.1.20/24'\nrouter = '192.168.1.255'", "another address"),
            ("address = '192.168.1.20/24'\ninterface = 'wifi'", "names no network"),
            ("netmask = '255.255.255.0'", "such as /24"),
            ("time_servers = '192.168.1.300'", "or an IP address"),
            ("router = '192.168.1.1'", "needs `address`"),
            ("gateway = '192.168.1.1'", "write: router"),
            ("dns = '1.1.1.1, 8.8.8.8'", "or a list of them"),
            ("dns = ['::2', '::3', '::4', '::5']", "at most 3"),
            ("time_servers = 'a b'", "or a list of them"),
            ("time_servers = \"a\\nDHCP=no\"", "control character"),
        ] {
            let errors = parse(&format!("[network]\n{lines}")).unwrap_err();
            assert!(errors.len() == 1 && errors[0].message.contains(cause), "{errors:?}");
        }
        let errors = parse(&format!("{WIFI}network.address = '10.0.0.2/8'")).unwrap_err();
        assert!(errors[0].message.contains("add interface ="), "{errors:?}");
    }
}
