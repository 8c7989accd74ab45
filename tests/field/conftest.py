import pytest

from emulator import Field
from field.simulation import provision
from testbed import StandaloneGateway


@pytest.fixture
def field(tmp_path):
    with Field(tmp_path / "ports") as field:
        yield field


@pytest.fixture
def new_gateway(field, tmp_path):
    """Makes a gateway with its own bridge and broker, and starts neither."""
    gateways = []

    def make(name="roof", settings="", **options):
        base = f'gateway.name = "{name}"\nradio.port = "{field.add_bridge(f"{name}-bridge")}"\n'
        gateways.append(StandaloneGateway(tmp_path / name, base + settings, **options))
        return gateways[-1]

    yield make
    for gateway in gateways:
        gateway.programs.close()


@pytest.fixture
def running(field, new_gateway):
    """Starts a whole chain with the node "shed", and stops time before its first reading."""

    def start(settings="", interval=10, **env):
        gateway = new_gateway(settings=settings)
        gateway.broker.start()
        gateway.subscriber = gateway.subscribe()
        field.add_node("shed")
        provision(field, "shed", gateway.folder, "--interval", interval)
        field.do("power shed off")
        gateway.start(**env)
        gateway.wait_for_bridge()
        field.do("speed 0", "power shed on")
        return gateway

    return start
