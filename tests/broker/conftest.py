from pathlib import Path

import pytest

from devices import Device
from emulator import Login, Server, free_port
from fleet.admission import site_with_bad_certificates


class Broker(Device):
    def make_machine(self, log):
        return Server(self.card.path, log, self.ports, services=self.services)

    def boot(self, slot="A"):
        super().boot(slot)
        self.says("collecting from")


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
    with site, Broker(image, site, login, "broker") as broker:
        broker.files, broker.ports = files, ports
        broker.port, broker.benchmark_port = ports[8883], ports[8884]
        broker.boot()
        yield broker
