from types import SimpleNamespace

import pytest

from boot.gateway import Gateway
from boot.slots import set_boot_order
from emulator import PEER, Card, Field, Guest, Login, free_port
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
[benchmark]
profile = "quick"
[ssh]
authorized_keys = ["{key}"]
"""


@pytest.fixture(scope="session")
def first_boot(image, tmp_path_factory):
    """A card after one boot with no network. All that is set is the short profile."""
    folder = tmp_path_factory.mktemp("first-boot")
    card = Card.flash(image, folder / "card.img")
    card.write("pqiot.toml", b'[benchmark]\nprofile = "quick"\n')
    with Guest(card, folder / "console.log") as guest:
        messages = list(guest.messages())
    assert card.names("results") == ["0001-quick"], messages
    card.copy_out("results/0001-quick", folder / "results")
    yield SimpleNamespace(
        card=card, messages=messages, log=guest.log, results=Results(folder / "results")
    )
    card.path.unlink()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The gateway can reach its broker's ports, and knows nothing of it at first."""
    with Site(tmp_path_factory.mktemp("site"), host=PEER) as site:
        site.benchmark_port = free_port()
        yield site


@pytest.fixture(scope="session")
def gateway(first_boot, site, tmp_path_factory):
    """That card again, with a bridge, a blank Nano, and the key of a node set up on the desk."""
    folder = tmp_path_factory.mktemp("second-boot")
    login = Login(folder / "key")
    card = Card.flash(first_boot.card.path, folder / "card.img")
    set_boot_order(card, "B A")
    text = SETTINGS.format(key=login.public_key)
    card.write("pqiot.toml", (TOP / "board/rpi/pqiot.toml").read_bytes())
    card.write("pqiot.toml.txt", text.replace("\n", "\r\n").encode("utf-8-sig"))

    with Field(folder / "ports") as field:
        field.add_node("shed")
        provision(field, "shed", folder, "--interval", 5)
        card.write("nodes.toml", (folder / "nodes.toml").read_bytes())
        field.do(
            "climate shed -7.5 88", "power shed off", "board blank nano-old", "power blank off"
        )
        boards = [field.add_bridge(), field.ports / "blank"]
        services = {port: port for port in (site.port, site.benchmark_port)}
        with Guest(card, folder / "console.log", [22, 80], boards, services) as guest:
            yield Gateway(guest, card, login, field)
    card.path.unlink()
