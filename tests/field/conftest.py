import pytest

from emulator import Field
from field.rig import Site, provision


@pytest.fixture
def field(tmp_path):
    with Field(tmp_path / "ports") as field:
        yield field


@pytest.fixture
def new_site(field, tmp_path):
    """Makes a gateway with a bridge of its own, and a broker. Neither has been started."""
    sites = []

    def make(name="roof", settings="", **how):
        base = f'gateway.name = "{name}"\nradio.port = "{field.add_bridge(f"{name}-bridge")}"\n'
        sites.append(Site(tmp_path / name, base + settings, **how))
        sites[-1].base = base
        return sites[-1]

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def running(field, new_site):
    """Starts a whole chain with the node "shed", and stops time before its first reading."""

    def start(settings="", interval=10, **env):
        site = new_site(settings=settings)
        site.start_broker()
        site.subscriber = site.subscribe()
        field.add_node("shed")
        provision(field, "shed", site.folder, "--interval", interval)
        field.do("power shed off")
        site.gateway.start(**env)
        site.wait_for_bridge()
        field.do("speed 0", "power shed on")
        return site

    return start
