"""The tests share one boot of each image. Each starts from an ordinary network with IPv4."""

from pathlib import Path

import pytest

from devices import card_for
from emulator import Login
from network.mocks import wire_server
from network.rig import (
    AS_IN_A_CLOUD,
    BROKER_IPV4,
    BROKER_NAME,
    IPV4,
    LAN,
    WAN,
    Broker,
    Gateway,
    Router,
)
from testbed import Site, days_from_now


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    login, options = Login(folder / "key"), ["--ssh-key", folder / "key.pub", "--host", BROKER_IPV4]
    with Site(folder, *options, host=BROKER_NAME, port=443, env=days_from_now(-1)) as site:
        site.login = login
        site.set("benchmark", "enabled = false")
        site.do("add-gateway", "mast")
        yield site


@pytest.fixture(scope="session")
def router(site):
    router = Router(site)
    router.serve(LAN)
    router.serve(WAN, *AS_IN_A_CLOUD, ipv6=True)
    return router


@pytest.fixture(scope="session")
def devices(site, router, image, pytestconfig):
    broker_image = Path(pytestconfig.getoption("--broker-image"))
    with (
        wire_server(f"{IPV4[WAN]}.1") as azure_requests,
        Broker(card_for(broker_image, site, "broker"), site, site.login, "broker") as broker,
        Gateway(card_for(image, site, "mast"), site, site.login, "mast") as gateway,
    ):
        broker.azure_requests, gateway.broker = azure_requests, broker
        broker.power_on()
        gateway.boot()
        broker.wait_for_console("collecting from")
        yield gateway, broker


@pytest.fixture
def broker(devices):
    return devices[1]


@pytest.fixture
def gateway(devices, router):
    gateway = devices[0]
    gateway.wait_for(f"ip route get {BROKER_IPV4} | grep 'src {IPV4[LAN]}.2 '")
    yield gateway
    router.drop_packets_above(1500)
    router.serve(LAN)
    gateway.configure("")
    gateway.replug()
