"""The broker's image, against mocks of what Azure, AWS and Google Cloud document."""

from xml.etree import ElementTree

from network.rig import BROKER_IPV4


def test_it_tells_azure_that_it_is_ready(broker):
    broker.wait_for_console("told Azure that this machine is ready")
    paths, headers, bodies = zip(*broker.azure_requests)
    assert paths == (*["GET /machine/?comp=goalstate"] * 2, "POST /machine?comp=health")
    assert {each["x-ms-version"] for each in headers} == {"2012-11-30"}
    report, role = ElementTree.fromstring(bodies[-1]), "Container/RoleInstanceList/Role"
    fields = [
        "GoalStateIncarnation",
        "Container/ContainerId",
        f"{role}/InstanceId",
        f"{role}/Health/State",
    ]
    assert [report.findtext(field) for field in fields] == ["7", "c6d5", "b61f._broker", "Ready"]


def test_it_takes_the_mtu_and_the_routes_from_dhcp_and_shows_its_address(broker):
    broker.wait_for_console(f"status: address {BROKER_IPV4} (eth0)")
    assert broker.ssh("cat /sys/class/net/eth0/mtu") == "1460\n"
    assert f"inet {BROKER_IPV4}/32" in broker.ssh("ip address show eth0")


def test_it_outwaits_a_disk_that_pauses(broker):
    assert int(broker.ssh("cat /sys/block/nvme0n1/queue/io_timeout")) > 240_000


def test_it_has_the_clouds_network_drivers(broker):
    broker.ssh(
        "for name in ena gve; do test -d /sys/bus/pci/drivers/$name || modprobe $name || exit; done"
    )


def test_it_listens_on_443_and_still_on_8883(broker):
    assert {"0.0.0.0:443", ":::443", "0.0.0.0:8883"} <= broker.listening_ports()[0]


def test_an_order_cannot_change_its_address(broker, site):
    broker.broker_address, own = f"{BROKER_IPV4}:443", site.dir / "broker/pqiot.toml"
    own.write_text("network.address = '192.0.2.9/24'")
    outcome, detail = broker.push(status=None)
    own.unlink()
    assert outcome == "failed" and "cannot be rolled back" in detail
