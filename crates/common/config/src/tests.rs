use std::fs;

use expect_test::expect_file;
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{
    parse::{parse, parse_overlay},
    schema::definitions,
    *,
};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me@laptop";
const WIFI: &str =
    "[wifi]\nssid = \"Café del Niño\"\npassword = 'a\\b \"hunter2\"'\ncountry = \"mx\"\n";
const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../..");

fn find(files: &[(&str, &[u8])]) -> Result<Settings, String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    let found = SettingsFile::find(&dir.path().join("pqiot.toml"));
    found.map(|file| file.unwrap().settings).map_err(|error| error.without_folder().to_string())
}

#[test]
fn nothing_set_and_the_template_mean_the_defaults() {
    assert_eq!(parse(""), Ok(Settings::default()));
    for template in [Template::Card, Template::BrokerCard, Template::Site] {
        assert_eq!(parse(&template.render(&[])), Ok(Settings::default()));
    }
}

#[test]
fn the_templates_examples_are_valid_but_for_the_shortened_key() {
    for template in [Template::Card, Template::Site] {
        let text = template.render(&[]);
        let examples = text.lines().map(|line| match line.strip_prefix("# ") {
            Some(example) if example.contains(" = ") && !example.contains("AAAA...") => example,
            _ => line,
        });
        let settings = parse(&examples.collect::<Vec<_>>().join("\n")).unwrap();
        assert!(settings.wifi.is_some() && settings.broker.is_some());
    }
}

/// To rewrite them: `scripts/sdk env UPDATE_EXPECT=1 cargo test -p pqiot-config`.
#[test]
fn the_committed_templates_match_the_schema() {
    expect_file![format!("{TOP}/board/rpi/pqiot.toml")].assert_eq(&Template::Card.render(&[]));
    expect_file![format!("{TOP}/board/broker/card/pqiot.toml")]
        .assert_eq(&Template::BrokerCard.render(&[]));
}

/// To rewrite it: `scripts/sdk env UPDATE_EXPECT=1 cargo test -p pqiot-config`.
#[test]
fn the_table_in_the_docs_matches_the_schema() {
    const BEGIN: &str = "<!-- BEGIN settings table -->\n";
    const END: &str = "<!-- END settings table -->\n";
    let path = format!("{TOP}/docs/reference/settings.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, after) = (page.split_once(BEGIN).unwrap().0, page.split_once(END).unwrap().1);
    expect_file![path].assert_eq(&format!("{before}{BEGIN}{}{END}{after}", markdown_table()));
}

#[test]
fn a_template_sets_the_values_that_it_is_given() {
    let values = [("gateway", "name", "roof".into()), ("radio", "network", 7.into())];
    let settings = parse(&Template::SiteGateway.render(&values)).unwrap();
    assert_eq!((&*settings.gateway.name, settings.radio.network), ("roof", 7));
}

#[test]
fn every_setting_documents_what_leaving_it_out_means() {
    for definition in definitions() {
        assert!(definition.default.is_some() != definition.unset.is_some(), "{}", definition.key);
    }
}

#[test]
fn an_overlay_inherits_the_brokers_host_but_not_the_wifi_network() {
    assert!(parse("broker.collector = false").is_err());
    assert!(parse_overlay("broker = { collector = false, port = 8884 }").is_ok());
    assert!(parse_overlay("wifi.password = 'hunter2 x'").is_err());
}

#[test]
fn files_as_editors_save_them() {
    let crlf = WIFI.replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [crlf.clone().into_bytes(), format!("\u{feff}{crlf}").into_bytes(), utf16] {
        for name in ["pqiot.toml", "pqiot.toml.txt"] {
            let wifi = find(&[(name, &bytes)]).unwrap().wifi.unwrap();
            assert_eq!((&*wifi.ssid, &*wifi.country), ("Café del Niño", "MX"));
            assert_eq!(wifi.password.unwrap().reveal(), "a\\b \"hunter2\"");
        }
    }
}

#[test]
fn a_txt_file_overrides_the_template_and_a_conflict_is_an_error() {
    let both = |plain: &str, txt: &str| {
        find(&[("pqiot.toml", plain.as_bytes()), ("pqiot.toml.txt", txt.as_bytes())])
    };
    let template = &*Template::Card.render(&[]);
    for (plain, txt) in [(template, WIFI), (WIFI, template), (WIFI, WIFI)] {
        assert!(both(plain, txt).unwrap().wifi.is_some());
    }
    assert!(both(WIFI, "gateway.name = 'x'").unwrap_err().contains("delete one of the two"));
}

#[test]
fn each_error_is_named_with_its_line() {
    let cut_key = format!("[ssh]\nauthorized_keys = ['{KEY}', '{}']", &KEY[..72]);
    let cases: &[(&[u8], &str)] = &[
        (b"\n[wifi]\nssid = 'x'", "line 3: [wifi] ssid needs `country`"),
        (b"[wifi]\ncountry = 'UK'", "line 2: [wifi] country must be a two-letter"),
        (b"[wifi]\npassword = 12345678", "line 2: [wifi] password must be text"),
        (b"[wifi]\nssid = home", "line 2: this is not valid TOML"),
        (b"[wifi]\nssid = \"a\\nb\"", "line 2: [wifi] ssid has a backslash"),
        ("[wifi]\nssid = “home”".as_bytes(), "quotes curly"),
        (b"[wifi]\nssid = 'Caf\xe9'", "line 2: this is not UTF-8"),
        (b"[wifi]\nSSID = 'x'", "line 2: [wifi] SSID is not a setting; the nearest is [wifi] ssid"),
        (b"ssid = 'x'", "line 1: ssid is in the wrong place; move it under [wifi]"),
        (b"\n[wi-fi]", "line 2: wi-fi is not a section; the nearest is [wifi]"),
        (b"[[wifi]]", "line 1: wifi must be a section"),
        (b"[gateway]\nname = 'roof 1'", "line 2: [gateway] name is the host name"),
        (b"[broker]\nport = 70000", "line 2: [broker] port must be a number"),
        (b"[broker]\nhost = 'mqtts://x'", "line 2: [broker] host must be"),
        (
            b"[benchmark]\nprofile = 'fast'",
            "line 2: [benchmark] profile must be one of: quick, paper, full",
        ),
        (b"[radio]\nband = '868 MHz'", "line 2: [radio] band must be 433, 868 or 915"),
        (
            b"[radio]\nchannel = 3\nband = 868",
            "line 2: [radio] channel in band 868 must be a number from 0 to 2",
        ),
        (b"[radio]\npower = 21", "line 2: [radio] power must be a number from -2 to 20"),
        (b"[radio]\nnetwork = 255", "line 2: [radio] network must be a number from 1 to 254"),
        (b"[radio]\ninterval = 2", "line 2: [radio] interval must be a number from 5"),
        (b"[radio]\nport = 'COM3'", "line 2: [radio] port must be a serial port's whole path"),
        (b"[broker]\npassword = 'x'", "line 2: [broker] password needs `host`"),
        (
            b"[broker]\nbenchmark_port = 8883",
            "line 2: [broker] benchmark_port must be a port of its own",
        ),
        (b"[broker]\ngroup = 'ML-DSA-65'", "line 2: [broker] group must name a key exchange"),
        (b"[server]\nextra_groups = ['x2551']", "the nearest name is X25519"),
        (
            b"[collector]\npage = '8080'",
            "line 2: [collector] page must be an IP address and a port",
        ),
        (b"version = 2", "line 1: version must be 1"),
        (cut_key.as_bytes(), "line 2: [ssh] authorized_keys entry 2 is not a whole"),
        (&[b'#'; 70_000], "larger than 64 KiB"),
    ];
    for (bytes, expected) in cases {
        let error = find(&[("pqiot.toml", bytes)]).unwrap_err();
        assert!(error.contains(expected), "{error}");
        assert!(!error.contains("12345678"), "{error}");
    }
}

#[test]
fn all_errors_come_at_once() {
    let errors = parse("[web]\nenabled = 'no'\n[gateway]\nname = ''\nnmae = 1").unwrap_err();
    assert_eq!(Vec::from_iter(errors.iter().map(|error| error.line)), [2, 4, 5]);
}

#[test]
fn keys_come_as_a_list_or_as_lines() {
    for value in [format!("['{KEY}', '{KEY}']"), format!("'''\r\n{KEY}\r\n{KEY}\r\n'''")] {
        let settings = parse(&format!("ssh.authorized_keys = {value}")).unwrap();
        assert_eq!(settings.ssh.authorized_keys, [KEY, KEY]);
    }
}

#[test]
fn the_web_page_shows_readings_only_if_told_to() {
    let shows = |text: &str| parse(text).unwrap().web.readings;
    assert!(shows("web.readings = true") && shows("broker.host = 'b'\nweb.readings = true"));
    assert!(!shows("") && !shows("broker.host = 'b'"));
}

#[test]
fn the_gateways_settings_survive_printing() {
    let settings = parse(
        "gateway.queue = 10\nbroker.host = 'b'\nhome_assistant.discovery = true\n[radio]\n\
         band = 433\nchannel = 1\nnetwork = 9\npower = -2\ninterval = 5\nport = '/dev/a\"b'",
    );
    assert_eq!(parse(&settings.as_ref().unwrap().to_string()), settings);
    assert_eq!(settings.unwrap().radio.band, Some(radio::Band::Mhz433));
}

#[test]
fn a_sites_settings_survive_printing() {
    let settings = parse(
        "server.extra_groups = ['x25519']\ncollector = { retention_days = 9, page = '[::]:80' }\n\
         [broker]\nhost = 'b'\ncollector = false\ngroup = 'mlkem1024'\nusername = 'a\"'\nbenchmark_port = 8884",
    );
    assert_eq!(parse(&settings.as_ref().unwrap().to_string()), settings);
    assert_eq!(settings.unwrap().broker.unwrap().group, Some("ML-KEM-1024"));
}

#[test]
fn no_form_of_output_shows_the_password() {
    let settings = parse(&format!("{WIFI}[broker]\nhost = 'b'\npassword = 'hunter2'")).unwrap();
    assert!(!format!("{settings} {settings:?}").contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_network_name_survives_printing(ssid in "\\PC{1,8}") {
        let wifi = Wifi { ssid, password: None, country: "DE".to_owned(), fallback: Vec::new() };
        let settings = Settings { wifi: Some(wifi), ..Settings::default() };
        prop_assert_eq!(parse(&settings.to_string()), Ok(settings));
    }

    #[test]
    fn a_damaged_file_is_accepted_or_refused_within_its_lines(at in 0..WIFI.chars().count(), stray in any::<char>()) {
        let text: String = WIFI.chars().enumerate().map(|(i, c)| if i == at { stray } else { c }).collect();
        for error in parse(&text).err().unwrap_or_default() {
            prop_assert!((1..=text.split('\n').count()).contains(&error.line));
        }
    }
}

#[test]
fn a_time_zone_is_found_however_it_is_spelt_or_the_nearest_is_named() {
    let zone = |name: &str| {
        parse(&format!("gateway.timezone = '{name}'")).map(|settings| settings.gateway.timezone)
    };
    assert_eq!(zone("america/mexico city"), Ok(Some("America/Mexico_City")));
    for (name, advice) in [
        ("Europe/Pariss", "Europe/Paris"),
        ("Helsinki", "Europe/Helsinki"),
        ("../../etc/passwd", "Mexico_City"),
    ] {
        assert!(zone(name).unwrap_err()[0].message.contains(advice), "{name}");
    }
}
