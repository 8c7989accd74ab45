//! Gives systemd-networkd the settings of `[network]`, as a drop-in for each of the images' files.

use std::fs;

use anyhow::Result;
use pqiot_config::{Interface, Network};
use pqiot_device::Layout;

use crate::file::set_file;

/// Each file in /usr/lib/systemd/network, the interface that it is for, and its routes' metric.
const LINKS: [(&str, Option<Interface>, u32); 3] = [
    ("40-pqiot-modem", None, 700),
    ("50-pqiot-ethernet", Some(Interface::Ethernet), 100),
    ("50-pqiot-wifi", Some(Interface::Wifi), 600),
];

pub fn configure(layout: &Layout, network: &Network) -> Result<()> {
    for (name, interface, metric) in LINKS {
        let folder = layout.root.join(format!("run/systemd/network/{name}.network.d"));
        let mut text = for_every_link(network, interface.is_none());
        if interface == Some(network.interface.unwrap_or(Interface::Ethernet)) {
            text += &static_addresses(network, metric);
        }
        fs::create_dir_all(&folder)?;
        set_file(&folder.join("settings.conf"), (!text.is_empty()).then_some(&text), 0o644)?;
    }
    Ok(())
}

/// A modem keeps its network's servers too, since those in the settings may be on the cable's.
fn for_every_link(Network { dns, time_servers, mtu, .. }: &Network, is_modem: bool) -> String {
    let mut text = lines("DNS", dns) + &lines("NTP", time_servers);
    if !dns.is_empty() && !is_modem {
        text += "[DHCPv4]\nUseDNS=no\n[DHCPv6]\nUseDNS=no\n[IPv6AcceptRA]\nUseDNS=no\n";
    }
    if !time_servers.is_empty() && !is_modem {
        text += "[DHCPv4]\nUseNTP=no\n[DHCPv6]\nUseNTP=no\n";
    }
    if let Some(mtu) = mtu {
        text +=
            &format!("[Link]\nMTUBytes={mtu}\n[DHCPv4]\nUseMTU=no\n[IPv6AcceptRA]\nUseMTU=no\n");
    }
    text
}

fn static_addresses(Network { address, router, dns, .. }: &Network, metric: u32) -> String {
    let mut text = lines("Address", address);
    if address.iter().any(|net| net.addr().is_ipv4()) {
        text += "DHCP=ipv6\nLinkLocalAddressing=ipv6\n";
    }
    if dns.is_empty() {
        text += &lines("DNS", router);
    }
    let routes =
        router.iter().map(|router| format!("[Route]\nGateway={router}\nMetric={metric}\n"));
    text + &String::from_iter(routes)
}

/// Returns a `[Network]` section that gives `key` each value, or nothing if there is none.
fn lines(key: &str, values: &[impl std::fmt::Display]) -> String {
    let heading = values.first().map(|_| "[Network]\n".to_owned());
    heading.into_iter().chain(values.iter().map(|value| format!("{key}={value}\n"))).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn drop_ins(layout: &Layout, text: &str) -> [String; 3] {
        configure(layout, &pqiot_config::parse::parse(text).unwrap().network).unwrap();
        LINKS.map(|(name, ..)| {
            let path = format!("run/systemd/network/{name}.network.d/settings.conf");
            fs::read_to_string(layout.root.join(path)).unwrap_or_default()
        })
    }

    #[test]
    fn a_static_address_is_for_one_interface_and_servers_are_for_all() {
        let (_root, layout) = pqiot_device::layout::scratch();
        let address = "[network]\naddress = '10.0.0.2/8'\nrouter = '10.0.0.1'\n";
        let [modem, ethernet, wifi] = drop_ins(&layout, address);
        assert_eq!(modem + &wifi, "");
        assert!(ethernet.contains("\nDNS=10.0.0.1\n") && ethernet.contains("\nDHCP=ipv6\n"));

        let all = drop_ins(
            &layout,
            &format!(
                "{address}interface = 'wifi'\ndns = '10.0.0.3'\n[wifi]\nssid = 'a'\ncountry = 'DE'"
            ),
        );
        assert_eq!(all.each_ref().map(|text| text.contains("Address=")), [false, false, true]);
        assert_eq!(all.each_ref().map(|text| text.contains("UseDNS=no")), [false, true, true]);
        assert_eq!(all.map(|text| text.matches("\nDNS=").count()), [1; 3]);
        assert_eq!(drop_ins(&layout, ""), [""; 3]);
    }

    #[test]
    fn the_links_are_those_of_the_images() {
        let folder = Path::new("../../../overlay/common/usr/lib/systemd/network");
        for (name, _, metric) in LINKS {
            let text = fs::read_to_string(folder.join(format!("{name}.network"))).unwrap();
            assert_eq!(text.matches(&format!("RouteMetric={metric}\n")).count(), 2, "{name}");
        }
    }
}
