"""The gateway reaches its broker, on port 443, over each kind of network."""

from network.mocks import time_server
from network.rig import BROKER_IPV4, IPV4, IPV6, LAN, RECONNECT_TIMEOUT, USB

STATIC = f'network.address = "{IPV4[LAN]}.77/24"\nnetwork.router = "{IPV4[LAN]}.1"'


def test_dhcp(gateway):
    assert gateway.reconnect() == f"{IPV4[LAN]}.2"


def test_a_static_address_asks_its_router_for_names(gateway, router):
    router.serve(LAN, dhcp=False)
    gateway.configure(STATIC)
    gateway.wait_for_console(f"status: address {IPV4[LAN]}.77 (eth0);")
    assert gateway.reconnect() == f"{IPV4[LAN]}.77"


def test_its_own_dns_and_time_servers_replace_those_of_dhcp(gateway, router):
    nobody, own = f"{IPV4[LAN]}.99", f"{IPV4[LAN]}.1"
    options = [f"--dhcp-option=option:{kind}-server,{nobody}" for kind in ("dns", "ntp")]
    router.serve(LAN, *options, f"--host-record=time.test,{own}")
    with time_server(own):
        gateway.configure(f'network.dns = "{own}"\nnetwork.time_servers = "time.test"')
        gateway.replug()
        gateway.wait_for("test -e /run/systemd/timesync/synchronized")
    assert nobody not in gateway.ssh("cat /etc/resolv.conf /run/systemd/netif/state")
    assert gateway.reconnect() == f"{IPV4[LAN]}.2"


def test_only_ipv6_although_the_broker_has_an_ipv4_address_too(gateway, router):
    router.serve(LAN, dhcp=False, ipv6=True)
    gateway.replug()
    gateway.wait_for(f"grep {IPV6[LAN]}1 /etc/resolv.conf && ip -6 route | grep default")
    assert gateway.reconnect() == LAN.address_in(f"{IPV6[LAN]}/64")
    assert gateway.findings("network").startswith("ok: there is a route from 2001:db8:1:")
    assert '"network"' in gateway.ask("doctor", "--json")


def test_a_small_mtu_with_no_icmp_needs_no_setting(gateway, router):
    router.drop_packets_above(1280)
    assert gateway.reconnect()
    assert router.dropped() > 0


def test_a_small_mtu_before_a_broker_that_does_not_probe_is_named_and_can_be_set(
    gateway, broker, router
):
    router.drop_packets_above(1280)
    broker.ssh("sysctl -w net.ipv4.tcp_mtu_probing=0")
    try:
        gateway.restart_with_no_session()
        gateway.wait_for("pqiot status | grep -F '[network] mtu = 1280'")
        gateway.configure("network.mtu = 1280")
        gateway.wait_for("grep 1280 /sys/class/net/eth0/mtu && ip route | grep default")
        assert gateway.reconnect()
    finally:
        broker.ssh("sysctl -w net.ipv4.tcp_mtu_probing=1")


def test_an_order_that_cuts_it_off_is_undone(gateway):
    gateway.reconnect()
    gateway.set(STATIC.replace('.1"', '.99"'))
    outcome, detail = gateway.push("--wait", 900, status=None, stall_timeout=2 * RECONNECT_TIMEOUT)
    assert outcome == "undone" and "did not reach the broker" in detail
    gateway.set(STATIC)
    assert gateway.push()[0] == "applied"
    assert f"src {IPV4[LAN]}.77 " in gateway.ssh(f"ip route get {BROKER_IPV4}")


def test_a_usb_modem_is_the_uplink_while_the_cable_is_not(gateway, router):
    router.serve(USB)
    gateway.machine.plug_modem(USB)
    has_route = f"ip route | grep 'default via {IPV4[USB]}.1 '"
    gateway.wait_for(has_route)
    assert gateway.reconnect() == f"{IPV4[LAN]}.2"

    gateway.configure(f'network.address = "{IPV4[LAN]}.77/24"')
    for configuration, driver in ((1, "cdc_ether"), (2, "rndis_host")):
        gateway.ssh(f"echo {configuration} >/sys/bus/usb/devices/1-1/bConfigurationValue")
        gateway.wait_for(f"ls -l /sys/class/net/*/device/driver | grep {driver} && {has_route}")
        assert gateway.reconnect() == f"{IPV4[USB]}.2"
    gateway.ssh("echo 0 >/sys/bus/usb/devices/1-1/bConfigurationValue")
