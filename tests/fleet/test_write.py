"""`pqiot site write`, into a small image and into folders. tests/broker has the real images."""

import pytest
import tomllib

from emulator import Card
from support import TOP
from testbed import NODES, run


@pytest.fixture
def card(tmp_path):
    path = tmp_path / "card.img"
    run("truncate", "--size", "41M", path)
    run("sfdisk", path, input="start=2048, type=c")
    run("mkfs.fat", "-F", 32, "-s", 1, "-n", "PQIOT", "--offset", 2048, path)
    card = Card(path)
    card.write("u-boot.bin", b"")
    card.write("pqiot.toml", (TOP / "board/rpi/pqiot.toml").read_bytes())
    return card


def test_an_image_keeps_its_owners_settings_and_no_trace_of_another_gateway(site, card, tmp_path):
    wifi = '[wifi]\r\nssid = "Café"\r\npassword = "correct horse" # ask Ann\r\ncountry = "MX"\r\n'
    card.write("pqiot.toml", wifi.encode("utf-16"))
    site.do("add-gateway", "east", "west")
    (tmp_path / "nodes.toml").write_text(NODES)
    site.do("add-node", "east", "--from", tmp_path / "nodes.toml")

    site.do("write", "east", card.path)
    east_secrets = [card.read("broker/client.key").splitlines()[2], f"{7:032}".encode()]
    assert all(secret in card.path.read_bytes() for secret in east_secrets)
    site.do("write", "west", card.path)
    assert not any(secret in card.path.read_bytes() for secret in east_secrets)
    assert card.read("broker/client.key") == (site.dir / "gateways/west/client.key").read_bytes()

    text = card.read("pqiot.toml").decode()
    settings = tomllib.loads(text)
    assert (settings["gateway"]["name"], settings["radio"]["network"]) == ("west", 2)
    assert settings["wifi"]["ssid"] == "Café" and "# ask Ann" in text
    run("dd", f"if={card.path}", f"of={tmp_path}/fat", "bs=1M", "skip=1")
    run("fsck.fat", "-n", tmp_path / "fat")


def test_a_gateway_gets_the_sites_list_of_runs_unless_it_has_its_own(site, tmp_path):
    with (site.dir / "pqiot.toml").open("a") as file:
        file.write('[[benchmark.runs]]\nname = "deep" # slow\nsweep.depth = [1, 2]\n')
    site.do("add-gateway", "east", "west")
    with (site.dir / "gateways/west/pqiot.toml").open("a") as file:
        file.write("[[benchmark.runs]]\nrepeats = 2\n")

    def runs(name):
        site.do("write", name, tmp_path / name)
        settings = tomllib.loads((tmp_path / name / "pqiot.toml").read_text())
        return settings.get("benchmark", {}).get("runs")

    assert runs("east") == [{"name": "deep", "sweep": {"depth": [1, 2]}}]
    assert runs("west") == [{"repeats": 2}]
    assert runs("broker") is None


def test_the_broker_gets_no_password_and_a_gateway_its_own_settings(site, tmp_path):
    site.set("wifi", 'ssid = "barn"\npassword = "correct horse"\ncountry = "DE"')
    site.set("broker", 'password = "correct battery"')
    site.do("add-gateway", "roof")
    own = site.dir / "gateways/roof/pqiot.toml"
    own.write_text(own.read_text() + '[broker]\nhost = "::1"\npassword = "its own"\n')
    site.do("renew", "broker", "--host", "::1")
    for name in ("roof", "broker"):
        site.do("write", name, tmp_path / name)
    assert "correct" not in (tmp_path / "broker/pqiot.toml").read_text()
    settings = tomllib.loads((tmp_path / "roof/pqiot.toml").read_text())
    assert settings["broker"] == {"host": "::1", "port": site.port, "password": "its own"}
    assert settings["wifi"]["password"] == "correct horse"
    assert "is a broker's" in site.do("write", "roof", tmp_path / "broker", status=2).stderr


@pytest.mark.parametrize(
    "name, file, content, cause",
    [
        ("broker", "x", "", "is a gateway's"),
        ("roof", "pqiot.toml", "[wifi]\nssid = 5", "pqiot.toml, line 2"),
        ("roof", "pqiot.toml", "radio.network = 77", "would not be heard"),
        ("roof", "pqiot.toml", "gateway.name = 'east' # from the site", "has been booted as east"),
        ("roof", "pqiot.toml.txt", "", "rename it"),
        ("roof", "nodes.toml", NODES, "which the site lacks"),
    ],
)
def test_a_card_that_would_lose_something_is_left_alone(site, card, name, file, content, cause):
    site.do("add-gateway", "roof")
    card.write(file, content.encode())
    before = card.path.read_bytes()
    assert cause in site.do("write", name, card.path, status=2).stderr
    assert card.path.read_bytes() == before


def test_an_invalid_or_truncated_image_is_left_alone(site, card):
    site.do("add-gateway", "roof")
    whole = card.path.read_bytes()
    packed = run("sh", "-c", f"xz -0c '{card.path}' | head -c 99 | od -An -v -tx1").stdout
    for content, cause in [
        (whole[: 20 << 20], "not a whole pqiot image"),
        (whole.replace(b"PQIOT", b"OTHER"), "not a whole pqiot image"),
        (b"", "not a whole pqiot image"),
        (bytes.fromhex(packed), "xz -dk"),
    ]:
        card.path.write_bytes(content)
        assert cause in site.do("write", "roof", card.path, status=2).stderr
        assert card.path.read_bytes() == content
