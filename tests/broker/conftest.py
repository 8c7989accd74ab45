from pathlib import Path

import pytest

from devices import BrokerDevice, card_for
from emulator import Login, free_port
from fleet.admission import site_with_bad_certificates


@pytest.fixture(scope="session")
def image(pytestconfig):
    return Path(pytestconfig.getoption("--broker-image")).resolve(strict=True)


@pytest.fixture(scope="session")
def broker(image, tmp_path_factory):
    """The image after `pqiot site write`."""
    folder = tmp_path_factory.mktemp("broker")
    login, ports = Login(folder / "key"), {port: free_port() for port in (22, 8883, 8884)}
    site, files = site_with_bad_certificates(
        folder, "--ssh-key", folder / "key.pub", port=ports[8883]
    )
    site.set("broker", "benchmark_port = 8884")
    with site, BrokerDevice(card_for(image, site, "broker"), site, login, ports) as broker:
        broker.files = files
        broker.boot()
        yield broker
