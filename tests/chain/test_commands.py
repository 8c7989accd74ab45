"""`pqiot algorithms` and `pqiot config check`."""

import json

from support import CODE_POINTS, TOP
from testbed import run

WIFI = '\ufeff[wifi]\r\nssid = "Café del Niño"\r\npassword = "hunter2hunter2"\r\ncountry = "MX"\r\n'


def test_the_catalogue_has_the_documented_fields(catalogue):
    common = {
        "name",
        "kind",
        "status",
        "nist_level",
        "specification",
        "public_key_bytes",
        "secret_key_bytes",
    }
    for entry in catalogue.values():
        specific = {"kem": "ciphertext_bytes", "signature": "signature_bytes"}[entry["kind"]]
        assert common | {specific} <= set(entry)
    groups = {
        name: entry["tls_group"] for name, entry in catalogue.items() if entry["kind"] == "kem"
    }
    assert {name: groups[name]["code_point"] for name in CODE_POINTS} == CODE_POINTS
    for name, group in groups.items():
        assert (group is None) == (catalogue[name]["public_key_bytes"] > 0xFFFF)


def test_the_table_shows_each_status(catalogue):
    table = [line.split()[:3] for line in run("pqiot", "algorithms").stdout.splitlines()]
    for name, entry in catalogue.items():
        assert [name, entry["kind"], entry["status"]] in table


def test_the_manuals_catalogue_is_the_generated_one():
    generated = run("pqiot", "algorithms", "--markdown").stdout
    assert "| Round5 |" in generated
    assert (TOP / "docs/reference/catalogue.md").read_text() == generated, (
        "run: scripts/sdk pqiot algorithms --markdown >docs/reference/catalogue.md"
    )


def test_a_file_from_notepad_is_shown_with_its_secret_masked(tmp_path):
    (tmp_path / "pqiot.toml.txt").write_bytes(WIFI.encode())
    for name in ("pqiot.toml", "pqiot.toml.txt"):
        text = run("pqiot", "config", "check", tmp_path / name).stdout
        assert 'ssid = "Café del Niño"' in text and 'profile = "paper"' in text
        data = run("pqiot", "config", "check", "--json", tmp_path / name).stdout
        assert json.loads(data)["wifi"]["ssid"] == "Café del Niño"
        assert "hunter2" not in text + data


def test_a_mistake_gives_its_line_and_status_2(tmp_path):
    file = tmp_path / "pqiot.toml"
    assert "cannot be read" in run("pqiot", "config", "check", file, status=2).stderr
    file.write_bytes(WIFI.replace('country = "MX"', "").encode())
    done = run("pqiot", "config", "check", file, status=2)
    assert "line 2: [wifi] ssid needs `country`" in done.stderr and done.stdout == ""
