//! The files have the forms that each version of Imager gives them.

use std::fs;

use pqiot_config::{Settings, Template, FILE};
use pqiot_device::{
    keys::Device,
    layout::{scratch, ERRORS_FILE},
    Layout,
};

use crate::{settings::choose, wifi::pre_shared_key};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";
const PSK: &str = "f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e";
const SSID: &str = r#"Zoë's "a\b": $(x)"#;

type Files<'a> = &'a [(&'a str, &'a str)];

fn boot(layout: &Layout, files: Files) -> (Settings, String) {
    for (name, text) in files {
        fs::write(layout.card.join(name), text.replace("@KEY", KEY).replace("@PSK", PSK)).unwrap();
    }
    let (settings, saved) = choose(layout, Device::Gateway);
    saved.unwrap();
    (settings, fs::read_to_string(layout.card.join(ERRORS_FILE)).unwrap_or_default())
}

fn flashed() -> (tempfile::TempDir, Layout) {
    let (root, layout) = scratch();
    fs::write(layout.card.join(FILE), Template::Card.render(&[])).unwrap();
    (root, layout)
}

fn on_card(layout: &Layout) -> Vec<String> {
    let names = fs::read_dir(&layout.card).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).collect()
}

const USER_DATA_1: &str = r#"#cloud-config
hostname: mast
users:
- name: ann
  passwd: $5$salt$hash
  ssh_authorized_keys:
    - @KEY CORP\ann: "x"
    - @KEY b
  sudo: ALL=(ALL) NOPASSWD:ALL

timezone: Europe/Oslo
runcmd:
- sed -i 's/^\s*REGDOMAIN=\S*/REGDOMAIN=NO/' /etc/default/crda || true
"#;
const NETWORK_1: &str = r#"version: 2
wifis:
  wlan0:
    access-points:
      "Zoë's "a\b": $(x)":
        password: "@PSK"
        hidden: true
"#;
const USER_DATA_2: &str = r#"#cloud-config
hostname: mast
timezone: Europe/Oslo
user:
  name: ann
  ssh_authorized_keys:
    - "@KEY CORP\ann: "x""
@KEY b
ssh_pwauth: false
runcmd:
    - [ rfkill, unblock, wifi ]
"#;
const NETWORK_2: &str = r#"network:
  wifis:
    wlan0:
      regulatory-domain: "NO"
      access-points:
        "Zo\xc3\xab's \"a\\b\": $(x)":
          hidden: true
          password: "@PSK"
"#;
const SCRIPT: &str = r#"#!/bin/bash
if [ -f /usr/lib/raspberrypi-sys-mods/imager_custom ]; then
   /usr/lib/raspberrypi-sys-mods/imager_custom set_hostname mast
else
   echo other >/etc/hostname
fi
   /usr/lib/raspberrypi-sys-mods/imager_custom enable_ssh -k '@KEY CORP\ann: "x"' '@KEY b'
   /usr/lib/raspberrypi-sys-mods/imager_custom set_wlan  -h 'Zoë'"'"'s "a\b": $(x)' '@PSK' 'NO'
   /usr/lib/raspberrypi-sys-mods/imager_custom set_timezone 'Europe/Oslo'
"#;
const OLD_SCRIPT: &str = "#!/bin/bash\necho mast >/etc/hostname\n\
    install -m 600 <(echo \"@KEY CORP\\ann: \"x\"\") \"$HOME/.ssh/authorized_keys\"\n\
    install -m 600 <(echo \"@KEY b\") \"$HOME/.ssh/authorized_keys\"\nsystemctl enable ssh\n\
    country=NO\nnetwork={\n\tssid=\"Zoë's \"a\\b\": $(x)\"\n\tpsk=@PSK\n}\necho \"Europe/Oslo\" >/etc/timezone\n";

#[test]
fn every_form_gives_the_same_settings_and_leaves_no_secret_on_the_card() {
    let without_country = USER_DATA_1.split("runcmd").next().unwrap();
    let forms: [Files; 5] = [
        &[("user-data", USER_DATA_1), ("network-config", NETWORK_1)],
        &[
            ("user-data", without_country),
            ("network-config", NETWORK_1),
            ("cmdline.txt", " cfg80211.ieee80211_regdom=NO"),
        ],
        &[
            ("user-data", USER_DATA_2),
            ("network-config", NETWORK_2),
            ("meta-data", "instance-id: x"),
        ],
        &[("firstrun.sh", SCRIPT), ("cmdline.txt", " systemd.run=/boot/firstrun.sh")],
        &[("firstrun.sh", OLD_SCRIPT)],
    ];
    for files in forms {
        let (_root, layout) = flashed();
        let (settings, errors) = boot(&layout, files);
        assert_eq!(errors, "");
        let (gateway, wifi) = (&settings.gateway, settings.wifi.as_ref().unwrap());
        assert_eq!((&*gateway.name, gateway.timezone), ("mast", Some("Europe/Oslo")));
        assert_eq!(
            [&*wifi.ssid, wifi.password.as_ref().unwrap().reveal(), &wifi.country],
            [SSID, PSK, "NO"]
        );
        assert_eq!(
            settings.ssh.authorized_keys,
            [format!("{KEY} CORP\\ann: \"x\""), format!("{KEY} b")]
        );

        let text = fs::read_to_string(layout.card.join(FILE)).unwrap();
        assert!(!text.contains(PSK) && text.contains("# band = 868"), "{text}");
        assert_eq!(on_card(&layout), [FILE]);
        assert_eq!(boot(&layout, &[]).0, settings);
    }
}

#[test]
fn an_open_network_gets_no_password() {
    let hashed = format!("password: \"{}\"", pre_shared_key(SSID, "").unwrap());
    for line in [&*hashed, "password: \"\"", "auth:\n key-management: none"] {
        let (_root, layout) = flashed();
        let network = NETWORK_2.replace("password: \"@PSK\"", line);
        assert_eq!(boot(&layout, &[("network-config", &network)]).0.wifi.unwrap().password, None);
    }
}

#[test]
fn what_pqiot_toml_sets_stays() {
    let (_root, layout) = flashed();
    let own = "gateway.name = 'own'\nwifi = { ssid = 'open', country = 'DE' }";
    let files = [(FILE, own), ("user-data", USER_DATA_2), ("network-config", NETWORK_2)];
    let (settings, errors) = boot(&layout, &files);
    assert_eq!((&*settings.gateway.name, &*errors), ("own", ""));
    assert_eq!(settings.wifi.unwrap().password, None);
    assert_eq!(settings.ssh.authorized_keys.len(), 2);
}

#[test]
fn a_setting_that_is_refused_costs_no_other_and_waits_for_its_correction() {
    let (_root, layout) = flashed();
    let network = NETWORK_2.replace("regulatory-domain: \"NO\"", "");
    let (settings, errors) =
        boot(&layout, &[("user-data", USER_DATA_2), ("network-config", &network)]);
    assert!(
        errors.contains("Imager's [wifi] ssid needs `country`") && !errors.contains(PSK),
        "{errors}"
    );
    assert_eq!((&*settings.gateway.name, settings.wifi), ("mast", None));
    assert!(!layout.card.join("user-data").exists());

    let text = fs::read_to_string(layout.card.join(FILE)).unwrap().replace("# country", "country");
    assert_eq!(boot(&layout, &[(FILE, &text)]).0.wifi.unwrap().ssid, SSID);
    assert_eq!(on_card(&layout), [FILE]);
}

#[test]
fn a_mistake_in_pqiot_toml_loses_nothing_of_imagers() {
    let (_root, layout) = flashed();
    let (_, errors) = boot(&layout, &[(FILE, "name = 1"), ("user-data", USER_DATA_2)]);
    assert!(errors.contains("stay on the card"), "{errors}");
    assert_eq!(boot(&layout, &[(FILE, "")]).0.gateway.name, "mast");
}

#[test]
fn ssh_with_a_password_is_explained() {
    let (_root, layout) = flashed();
    let (settings, errors) = boot(&layout, &[("user-data", "#cloud-config\nssh_pwauth: true\n")]);
    assert!(
        errors.contains("takes only keys") && settings.ssh.authorized_keys.is_empty(),
        "{errors}"
    );
}

#[test]
fn an_update_does_not_bring_files_into_effect_that_lay_on_the_card() {
    let (_root, layout) = flashed();
    pqiot_update::History::default().write(&layout).unwrap();
    assert_eq!(boot(&layout, &[("user-data", USER_DATA_2)]).0, Settings::default());
}
