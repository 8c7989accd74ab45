//! wpa_supplicant's configuration. Names and keys go in as hexadecimal, so that no character in
//! them can mean anything.

use anyhow::Result;
use openssl::{hash::MessageDigest, pkcs5::pbkdf2_hmac};
use pqiot_config::{Wifi, WifiNetwork};

/// `pmf` protects management frames, as WPA3 demands, on a radio that can. Set for each network
/// instead, it would keep a radio that cannot from joining. `sae_pwe` allows both of WPA3's variants.
pub fn wpa_supplicant_conf(wifi: &Wifi) -> Result<String> {
    let (mut text, networks) =
        (format!("country={}\npmf=1\nsae_pwe=2\n", wifi.country), wifi.networks());
    for (index, network) in networks.iter().enumerate() {
        // `scan_ssid` asks for the network by name, which finds a hidden one too.
        text += &format!(
            "network={{\n\tssid={}\n\tscan_ssid=1\n\tpriority={}\n\t{}\n}}\n",
            hex::encode(&network.ssid),
            networks.len() - index,
            security(network)?
        );
    }
    Ok(text)
}

/// wpa_supplicant takes WPA3 (SAE) if the network and the radio both have it.
fn security(WifiNetwork { ssid, password }: &WifiNetwork) -> Result<String> {
    Ok(match password.as_ref().map(|secret| secret.reveal()) {
        None => "key_mgmt=NONE".to_owned(),
        Some(raw_key) if raw_key.len() == 64 => format!("key_mgmt=WPA-PSK\n\tpsk={raw_key}"),
        Some(password) => {
            let (key, password) = (pre_shared_key(ssid, password)?, hex::encode(password));
            format!("key_mgmt=SAE WPA-PSK\n\tpsk={key}\n\tsae_password={password}")
        }
    })
}

/// Returns WPA2's key in hexadecimal.
pub fn pre_shared_key(ssid: &str, password: &str) -> Result<String> {
    let mut key = [0; 32];
    pbkdf2_hmac(password.as_bytes(), ssid.as_bytes(), 4096, MessageDigest::sha1(), &mut key)?;
    Ok(hex::encode(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_network_gets_the_standards_key_and_its_rank() {
        // The test vector of IEEE 802.11i, annex H.4.
        let key = "f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e";
        let text = format!(
            "[wifi]\nssid = 'IEEE'\npassword = 'password'\ncountry = 'us'\n\
             fallback = [{{ ssid = '\"' }}, {{ ssid = 'x', password = '{key}' }}]"
        );
        let wifi = pqiot_config::parse::parse(&text).unwrap().wifi.unwrap();
        assert_eq!(
            wpa_supplicant_conf(&wifi).unwrap().replace(['\n', '\t'], " ").replace("  ", " "),
            format!(
                "country=US pmf=1 sae_pwe=2 \
                 network={{ ssid=49454545 scan_ssid=1 priority=3 key_mgmt=SAE WPA-PSK psk={key} sae_password=70617373776f7264 }} \
                 network={{ ssid=22 scan_ssid=1 priority=2 key_mgmt=NONE }} \
                 network={{ ssid=78 scan_ssid=1 priority=1 key_mgmt=WPA-PSK psk={key} }} "
            )
        );
    }
}
