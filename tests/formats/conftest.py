import shutil

import pytest

from emulator import Field
from formats.released import SAMPLES
from testbed import Site, StandaloneGateway

# The gateway for which the radio, serial line and queue samples were recorded.
SETTINGS = """\
gateway = {{ name = "roof", queue = 10 }}
radio = {{ band = 868, channel = 1, network = 2, power = 7, interval = 10, port = "{port}" }}
"""


@pytest.fixture
def field(tmp_path):
    with Field(tmp_path / "ports") as field:
        yield field


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as site:
        yield site


@pytest.fixture
def gateway(tmp_path):
    """A stopped gateway with the released nodes.toml, and its running broker.

    Its radio's port is ports/bridge, where the `field` fixture puts a bridge."""
    gateway = StandaloneGateway(tmp_path / "roof", SETTINGS.format(port=tmp_path / "ports/bridge"))
    shutil.copy(SAMPLES / "nodes-1.toml", gateway.folder / "nodes.toml")
    with gateway.programs:
        gateway.broker.start()
        yield gateway
