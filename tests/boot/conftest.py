"""The tests share four boots of one card, in the order of the files' names.

1. On virt, with no network: `first_boot`.
2. On virt, from slot B: `gateway`, which later joins a site as `member`.
3. On virt, after an update has been rolled back (test_update.py).
4. On raspi3b, from U-Boot on, as the trial of a good update (test_update.py).
"""

import time
from types import SimpleNamespace

import pytest

from boot.slots import set_boot_order
from devices import GatewayDevice
from emulator import PEER, Card, Field, Login, Virt, free_port
from field.simulation import provision
from support import TOP, Results
from testbed import Site

SETTINGS = """\
[gateway]
name = "roof-1"
[wifi]
ssid = "Café del Niño"
password = "correct horse"
country = "MX"
[radio]
band = 915
[benchmark]
profile = "quick"
[web]
readings = true
[ssh]
authorized_keys = ["{key}"]
"""
FROM_IMAGER = (
    b"#cloud-config\nhostname: other\ntimezone: Asia/Kolkata\nusers:\n- passwd: $5$a$hash\n"
)


@pytest.fixture(scope="session")
def first_boot(image, tmp_path_factory):
    """A card after one boot with no network. Its only setting is the quick profile."""
    folder = tmp_path_factory.mktemp("first-boot")
    card = Card.flash(image, folder / "card.img")
    card.write("pqiot.toml", b'[benchmark]\nprofile = "quick"\n')
    with Virt(card, folder / "console.log") as guest:
        messages = guest.messages()
    assert card.names("results") == ["0001-quick"], messages
    card.copy_out("results/0001-quick", folder / "results")
    yield SimpleNamespace(
        card=card, messages=messages, log=guest.log, results=Results(folder / "results")
    )
    card.path.unlink()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A site whose broker the gateway can reach, once it has joined."""
    with Site(tmp_path_factory.mktemp("site"), "--host", "127.0.0.1", host=PEER) as site:
        site.benchmark_port = free_port()
        yield site


@pytest.fixture(scope="session")
def gateway(first_boot, site, tmp_path_factory):
    """The same card, with a bridge, a blank Nano and the key of a node provisioned elsewhere."""
    folder = tmp_path_factory.mktemp("second-boot")
    login = Login(folder / "key")
    card = Card.flash(first_boot.card.path, folder / "card.img")
    set_boot_order(card, "B A")
    text = SETTINGS.format(key=login.public_key)
    card.write("pqiot.toml", (TOP / "board/rpi/pqiot.toml").read_bytes())
    card.write("pqiot.toml.txt", text.replace("\n", "\r\n").encode("utf-8-sig"))
    card.write("user-data", FROM_IMAGER)

    with Field(folder / "ports") as field:
        field.add_node("shed")
        provision(field, "shed", folder, "--interval", 5)
        card.write("nodes.toml", (folder / "nodes.toml").read_bytes())
        field.do(
            "climate shed -7.5 88", "power shed off", "board blank nano-old", "power blank off"
        )
        field.add_bridge()
        with GatewayDevice(card, site, login, "hilltop", field, ["bridge", "blank"]) as gateway:
            gateway.services[site.benchmark_port] = site.benchmark_port
            gateway.power_on()
            gateway.messages = gateway.machine.messages()
            yield gateway


@pytest.fixture(scope="session")
def member(gateway, site):
    """The gateway after its folder was copied onto the card, with its clock 100 days slow."""
    site.set("broker", f"benchmark_port = {site.benchmark_port}")
    site.set("benchmark", 'profile = "quick"\nenabled = false')
    site.set("ssh", f'authorized_keys = ["{gateway.login.public_key}"]')
    site.set("wifi", 'ssid = "Barn"\npassword = "battery staple"\ncountry = "DE"')
    site.set("broker", 'password = "which it ignores"')
    site.do("add-gateway", "hilltop")
    site.do("write", "hilltop", site.folder / "For the hilltop")
    site.serve()

    gateway.with_card("rm /card/pqiot.toml.txt")
    gateway.copy_to_card(site.folder / "For the hilltop")
    gateway.ssh(f"systemctl stop pqiot-gateway && date -s @{int(time.time()) - 100 * 86400}")
    gateway.ssh("systemctl restart pqiot-settings && systemctl start pqiot-gateway")
    return gateway
