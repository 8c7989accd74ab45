//! Settings as people type them: each mistake is refused with its cause and the lines to write.

use pqiot_config::parse::parse;
use proptest::{prelude::*, test_runner::RngSeed};

const BASE64: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";
const BROKER: &str = "[broker]\nhost = 'b'";
const WIFI: &str = "[wifi]\ncountry = 'DE'";

/// Returns the messages for a text that must be refused, each after its line's number.
fn errors(text: &str) -> String {
    let errors = parse(text).err().unwrap_or_else(|| panic!("this is accepted:\n{text}"));
    Vec::from_iter(errors.iter().map(|error| format!("{}: {}", error.line, error.message)))
        .join("\n")
}

/// Checks each row of what was typed under `above`, a part of its error, and the lines to write.
fn assert_corrected(above: &str, rows: &[(&str, &str, &str)]) {
    let expand = |text: &str| {
        let text = text.replace("KEY", "ssh-ed25519 HEADTAIL").replace("PUBLIC_", "PUBLIC KEY");
        text.replace("HEAD", &BASE64[..30]).replace("TAIL", &BASE64[30..])
    };
    for (typed, cause, right) in rows {
        for line_end in ["\n", "\r\n"] {
            let text = format!("{above}\n{}\n", expand(typed)).replace('\n', line_end);
            let message = errors(&text);
            assert_eq!(parse(&text).unwrap_err().len(), 1, "{typed}\n{message}");
            let (why, lines) = message.split_once("; write:").unwrap_or((&message, ""));
            assert_eq!(lines.trim().replace("\n    ", "\n"), expand(right), "{typed}\n{message}");
            assert!(why.contains(cause) && !message.contains("hunter"), "{typed}\n{message}");
            assert!(parse(&format!("{above}\n{lines}")).is_ok(), "{typed}\n{message}");
        }
    }
}

#[test]
fn a_host_with_more_than_its_name_is_split_into_settings() {
    const HOST: &str = r#"host = "a.org""#;
    const BOTH: &str = "host = \"a.org\"\nport = 8884";
    assert_corrected(
        "[broker]",
        &[
            ("host = 'mqtts://a.org:8884'", "nothing else", BOTH),
            ("host = mqtts://a.org:8884/", "nothing else", BOTH),
            ("host: a.org:8884", "nothing else", BOTH),
            ("host = 'TCP://a.org:8884'", "nothing else", BOTH),
            ("host = 'mqtt://a.org:1883'", "only MQTT over TLS", HOST),
            ("host = 'wss://a.org:8084/mqtt'", "only MQTT over TLS", HOST),
            ("host = 'a.org '", "a space", HOST),
            ("host = '\u{a0}a.org\u{200b}'", "a space", HOST),
            ("host = 'a.org/'", "nothing else", HOST),
            ("host = 'a.org.'", "nothing else", HOST),
            ("host = 10.0.0.1", "quotes", r#"host = "10.0.0.1""#),
            ("host = '[fd00::1]'", "nothing else", r#"host = "fd00::1""#),
            ("host = [fd00::1]:8884", "nothing else", "host = \"fd00::1\"\nport = 8884"),
            ("host = 'ann@a.org'", "nothing else", "host = \"a.org\"\nusername = \"ann\""),
            (
                "host = ssl://ann:hunter@/2@a.org",
                "nothing else",
                "host = \"a.org\"\nusername = \"ann\"\npassword = \"YOUR PASSWORD\"",
            ),
            ("host = 'a.org:8884'\nport = 8883", "remove the `port`", BOTH),
        ],
    );
    assert_corrected("", &[("broker.host = 'a:1'", "", "broker.host = \"a\"\nbroker.port = 1")]);
}

#[test]
fn a_value_in_another_spelling_is_given_in_the_right_one() {
    assert_corrected(
        "",
        &[
            ("version = '1'", "must be 1", "version = 1"),
            ("gateway.name = ' roof'", "a space", r#"gateway.name = "roof""#),
            ("gateway.name = roof 1", "hyphens", r#"gateway.name = "roof-1""#),
            ("gateway.name = 'roof.local'", "hyphens", r#"gateway.name = "roof""#),
            ("gateway.name = 42", "text", r#"gateway.name = "42""#),
            ("gateway.queue = 4,500,000", "number", "gateway.queue = 4500000"),
            ("wifi.country = 'de '", "a space", r#"wifi.country = "de""#),
            ("wifi.country = Germany", "two-letter", r#"wifi.country = "DE""#),
            ("wifi.country = 'USA'", "two-letter", r#"wifi.country = "US""#),
            ("wifi.country = 'MX.'", "two-letter", r#"wifi.country = "MX""#),
            ("wifi.country = 'UK'", "two-letter", r#"wifi.country = "GB""#),
            ("benchmark.profile = 'quick '", "a space", r#"benchmark.profile = "quick""#),
            ("collector.page = ' [::]:80'", "a space", r#"collector.page = "[::]:80""#),
            (
                "collector.page = 'http://localhost:80/'",
                "port",
                r#"collector.page = "127.0.0.1:80""#,
            ),
            ("collector.retention_days = '2 weeks'", "number", "collector.retention_days = 14"),
            ("server.extra_groups = 'X25519'", "list", r#"server.extra_groups = ["X25519"]"#),
            ("server.extra_groups = [X25519]", "list", r#"server.extra_groups = ["X25519"]"#),
            ("server.extra_groups = ['X25519'", "list", r#"server.extra_groups = ["X25519"]"#),
            ("web.enabled = True", "true or false", "web.enabled = true"),
            ("web.enabled = yes", "true or false", "web.enabled = true"),
            ("web.enabled = 'off'", "true or false", "web.enabled = false"),
            ("web.enabled = 0", "true or false", "web.enabled = false"),
        ],
    );
    assert_corrected(
        "[radio]",
        &[
            ("band = 868MHz", "433, 868 or 915", "band = 868"),
            ("band = 868.0", "433, 868 or 915", "band = 868"),
            ("power = '−2 dBm'", "number", "power = -2"),
            ("network = 07", "number", "network = 7"),
            ("interval = 1,5 min # slow", "number", "interval = 90"),
            ("port = '/dev/ttyUSB0 '", "a space", r#"port = "/dev/ttyUSB0""#),
            ("port = ttyUSB0", "whole path", r#"port = "/dev/ttyUSB0""#),
        ],
    );
    assert_corrected(
        BROKER,
        &[
            ("port = \"8884\"", "without quotes", "port = 8884"),
            ("client_id = 'plant 7 '", "a space", r#"client_id = "plant 7""#),
            (r#"username = "CORP\nancy""#, "single quotes", r"username = 'CORP\nancy'"),
            (r#"username = "CORP\ann""#, "single quotes", r"username = 'CORP\ann'"),
        ],
    );
}

#[test]
fn a_line_in_another_syntax_is_given_in_toml() {
    const HOME: &str = r#"ssid = "home""#;
    assert_corrected(
        WIFI,
        &[
            ("ssid = home", "quotes", HOME),
            ("ssid: home", "key = value", HOME),
            ("SSID \"home\"", "key = value", HOME),
            ("ssid = \"home", "closing quote", HOME),
            ("ssid = home\"", "opening quote", HOME),
            ("ssid = \"home'", "both ends", HOME),
            ("ssid = „home“ # ours", "curly", HOME),
            ("ssid =\u{a0}\"home\"", "non-breaking", HOME),
            ("ssid = 'home' // ours", "starts with #", HOME),
            ("ssid = 'home' ; ours", "starts with #", HOME),
            ("ssid = 'home';", "semicolon", HOME),
            ("ssid = 'Ann's home'", "apostrophe", r#"ssid = "Ann's home""#),
            ("ssid = Guest #2", "quotes", r#"ssid = "YOUR TEXT""#),
            ("[home assistant]", "brackets", "[home_assistant]"),
            ("[radio", "brackets", "[radio]"),
            ("radio:", "brackets", "[radio]"),
        ],
    );
    assert_corrected(
        "[[benchmark.runs]]",
        &[("profile = quick", "quotes", r#"profile = "quick""#)],
    );
}

#[test]
fn a_password_is_given_its_quotes_and_is_not_shown() {
    const SINGLE: &str = "password = 'YOUR PASSWORD'";
    const DOUBLE: &str = r#"password = "YOUR PASSWORD""#;
    for above in [BROKER, &format!("{WIFI}\nssid = 'a'")] {
        assert_corrected(
            above,
            &[
                (r#"password = "my"hunter"2""#, "single quotes", SINGLE),
                (r#"password = "hunter\x2""#, "single quotes", SINGLE),
                (r#"password = "hunter\t2""#, "single quotes", SINGLE),
                (r#"password = "hunter22\""#, "single quotes", SINGLE),
                (r#"password = "hunter's\2""#, "three single", "password = '''YOUR PASSWORD'''"),
                ("password = 'hunter's 2'", "apostrophe", DOUBLE),
                ("password = hunter22", "quotes", DOUBLE),
                ("password = #hunter22", "quotes", DOUBLE),
                ("password = 12345678", "quotes", DOUBLE),
                ("password: \"hunter22", "key = value", DOUBLE),
            ],
        );
    }
}

#[test]
fn an_ssh_key_is_given_on_one_line_in_the_right_quotes() {
    const PLAIN: &str = r#"authorized_keys = ["KEY me"]"#;
    for user in ["user", "Ann", "bob", "tom", "nancy", "rita", "fred"] {
        let typed = format!(r#"authorized_keys = ["KEY CORP\{user}@PC"]"#);
        let right = format!(r"authorized_keys = ['KEY CORP\{user}@PC']");
        assert_corrected("[ssh]", &[(&typed, "single quotes", &right)]);
    }
    let rfc_4716 =
        "---- BEGIN SSH2 PUBLIC_ ----\nComment: \"me\"\nHEAD\nTAIL\n---- END SSH2 PUBLIC_ ----";
    assert_corrected(
        "[ssh]",
        &[
            ("authorized_keys = [\"ssh-ed25519 HEAD\nTAIL me\"]", "line end", PLAIN),
            ("authorized_keys = '''\nssh-ed25519 HEAD\nTAIL me\n'''", "line end", PLAIN),
            ("authorized_keys = ['ssh-ed25519 HEAD TAIL me']", "a space", PLAIN),
            ("authorized_keys = ['HEADTAIL me']", "its type", PLAIN),
            ("authorized_keys = KEY me", "quotes", PLAIN),
            ("authorized_keys = [“KEY me”]", "straight quotes", PLAIN),
            ("authorized_keys = ['KEY me'\n\n[web]", "list", PLAIN),
            ("KEY me", "list", PLAIN),
            (
                "authorized_keys = ['KEY a, KEY b']",
                "two keys",
                r#"authorized_keys = ["KEY a", "KEY b"]"#,
            ),
            ("authorized_keys = ['KEY Ann's']", "quotes", r#"authorized_keys = ["KEY Ann's"]"#),
            (
                "authorized_keys = [\n'KEY a'\n# 'KEY old',\n'KEY b'\n]",
                "list",
                r#"authorized_keys = ["KEY a", "KEY b"]"#,
            ),
            (rfc_4716, "PuTTY", r#"authorized_keys = ["KEY"]"#),
            (
                &format!("authorized_keys = '''\n{rfc_4716}'''"),
                "PuTTY",
                r#"authorized_keys = ["KEY"]"#,
            ),
        ],
    );
}

#[test]
fn a_mistake_with_no_certain_correction_is_named_and_shows_no_secret() {
    let key = format!("ssh-ed25519 {BASE64}");
    let private = format!(
        "-----BEGIN OPENSSH {0} KEY-----\nhunter2\n-----END OPENSSH {0} KEY-----",
        "PRIVATE"
    );
    for (text, expected) in [
        ("[broker]\nport = 8884", "2: [broker] port needs `host`"),
        ("[home_assistant]\ntopics_by_gateway = true", "needs `discovery`"),
        ("[wifi]\n[web]\n[wifi]", "3: [wifi] starts on line 1 already"),
        ("[wifi]\npassword = 'hunter22'\npassword = 'hunter23'", "3: password is set on line 2"),
        ("[wifi]\nhunter2 = 1\nhunter2 = 1", "3: this line gives a name that is taken"),
        ("[wifi]\nhunter2 = 1", "2: [wifi] has no such setting; it has: ssid, password"),
        ("[wifi]\npassword = { hunter = 1, hunter = 2 }", "2: "),
        ("[wifi]\npassword =\nhunter2", "2: this is not valid TOML: the value is missing"),
        ("[wifi]\nssid = home password = hunter22", "a line of its own"),
        ("[wifi]\n// password = 'hunter22'", "2: this is not valid TOML: a comment starts with #"),
        ("[wifi]\rpassword = 'hunter22'\r", "LF or CRLF"),
        ("wifi = { password = hunter22 }", "1: this is not valid TOML"),
        ("[broker]\nhost = a.org?password=a@hunter2", "must be a host name"),
        ("[radio]\nssid = 'a'", "2: [radio] ssid is in the wrong place; move it under [wifi]"),
        ("[web]\npassword = hunter22", "move it under [broker] or [wifi]"),
        ("```toml\n[web]\n```", "3: this is not valid TOML: the backticks"),
        ("[wifi]\nhunter2", "2: this is not valid TOML: a line is a [section], a key = value"),
        ("collector = false", "move it under [broker]"),
        ("[web]\nversion = 1", "move it above the first section"),
        ("[radio]\ninterval = '1.500'", "must be a number"),
        ("[radio]\npower = 10 mW", "must be a number"),
        (&format!("[ssh]\nauthorized_keys = ['{key}', 'id_rsa.pub']"), "entry 2 is not a whole"),
        (&format!("[web]\n{key}"), "move it under [ssh]"),
        (&format!("[ssh]\nauthorized_keys = ['{key}']\n{key}"), "put all keys in one list"),
        (&format!("[ssh]\nauthorized_keys = ['from=\"a\" {key}']"), "has options"),
        (&format!("[ssh]\nauthorized_keys = ['{key}', '{}]", &key[..40]), "whole SSH public keys"),
        (&format!("[ssh]\nauthorized_keys = '''{private}'''"), "private key"),
        (&format!("[ssh]\nauthorized_keys = [\"{private}\"]"), "private key"),
        ("[ssh]\nPuTTY-User-Key-File-3: ssh-ed25519\nhunter2", "private key"),
        ("[benchmark]\nruns = [\n{ repeats = x },\n]", "the value starts on line 2"),
    ] {
        let message = errors(text);
        assert!(message.contains(expected), "{text}\n{message}");
        assert!(!message.contains("hunter") && !message.contains("write:"), "{text}\n{message}");
    }
}

#[test]
fn errors_of_syntax_and_of_values_come_at_once() {
    let errors = parse("; ours\n[wifi]\nssid: home\n[radio]\nband = 900\n[web]\nenabled = On");
    assert_eq!(Vec::from_iter(errors.unwrap_err().iter().map(|error| error.line)), [1, 3, 3, 5, 7]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_error_shows_a_piece_of_a_password(
        separator in "( = |=|: | )",
        password in "(ZQ|ZQ|1|é|[\"'“”\\\\ #;/=:,.@{}\\[\\]]){1,14}",
    ) {
        let text = format!("[broker]\nhost = 'b'\npassword{separator}{password}\nport = 1\n");
        for error in parse(&text).err().unwrap_or_default() {
            prop_assert!(!error.message.contains("ZQ"), "{}", error.message);
        }
    }

    #[test]
    fn any_jumble_is_accepted_or_refused_within_its_lines(
        text in "(\\[ssh\\]\n|authorized_keys = |ssid|host = |ssh-rsa |AAAA|\"\"\"|é|[\"'“\\\\ #;/=:,\n\r\\[\\]]){1,16}",
    ) {
        for error in parse(&text).err().unwrap_or_default() {
            prop_assert!((1..=text.split('\n').count()).contains(&error.line));
        }
    }
}
