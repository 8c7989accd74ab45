"""The image after `pqiot site write`, with a gateway on this computer."""

import subprocess
from functools import partial

import pytest

from devices import DHCP_PORTS
from emulator import free_port
from emulator.card import BOOT, CARD_BYTES, DATA
from fleet.admission import WithBenchmarkListener
from images import assert_slots_are_equal
from support import tshark
from testbed import fetch, parse_csv, pqiot_options

SERVERS = ("broker", "benchmark-listener", "collector")


class TestImage(WithBenchmarkListener):
    pass


def test_it_boots_read_only_on_a_grown_disk_and_no_unit_fails(broker):
    assert broker.messages[-1] == "ready: slot A, system running, failed units: none"
    assert "FAILED" not in broker.machine.log.read_text(errors="replace")
    broker.ssh("touch /etc/x", status=1)
    assert CARD_BYTES - sum(broker.card.partition(DATA)) <= 1 << 20
    assert int(broker.ssh("df -m /data").split()[8]) > 2400


def test_it_filled_slot_b_and_is_not_on_azure(broker):
    assert_slots_are_equal(broker.card)
    assert broker.unit_property("azure", "ConditionResult") == "no"


def test_its_keys_have_left_the_boot_partition_without_a_trace(broker):
    assert broker.card.names() == ["EFI", "pqiot.toml"]
    assert b"PRIVATE KEY" not in broker.card.read_partition(BOOT)


def test_only_the_documented_ports_listen_each_under_its_own_user(broker):
    tcp, udp = broker.listening_ports()
    ports = [*broker.ports, broker.site.port]
    everywhere = {f"{address}:{port}" for address in ("0.0.0.0", "::") for port in ports}
    assert tcp == everywhere | {"127.0.0.1:8080"}
    assert udp <= DHCP_PORTS
    for unit, user in (("broker", 803), ("benchmark-listener", 801), ("collector", 805)):
        state = broker.ssh(f"cat /proc/{broker.unit_property(unit, 'MainPID')}/status")
        assert f"Uid:\t{user}\t" in state and "Seccomp:\t2" in state


def test_it_collects_a_gateways_readings_under_the_hybrid_group(broker):
    gateway = broker.site.gateway("roof").start()
    gateway.enqueue(50)
    broker.wait_for_delivery(gateway)
    gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export")))

    capture = broker.machine.capture
    chosen = "tls.handshake.type == 2 && tcp.srcport == 8883"
    groups = tshark(capture, chosen, "tls.handshake.extensions_key_share_group", status=None)
    assert groups and all(group == [str(0x11EC)] for group in groups)
    gateway.program.stop()

    broker.ssh("systemctl is-active pqiot-backup.timer && systemctl start pqiot-backup")
    assert "the newest is /data/backups/00001-" in broker.findings("backups")
    gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export /data/backups/00001-*")))
    assert "Added 0 readings" in broker.ssh("pqiot restore /data/backups/00001-*")


def test_the_fleet_page_is_reached_through_ssh(broker):
    port = free_port()
    command = broker.login.command(
        broker.machine, "echo up; cat", f"-L127.0.0.1:{port}:127.0.0.1:8080"
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tunnel:
        tunnel.stdout.readline()
        assert "<svg" in fetch(f"http://127.0.0.1:{port}/gateway/roof")


def test_each_server_feeds_its_watchdog(broker):
    def is_fed_since_its_start(unit):
        began = int(broker.unit_property(unit, "ActiveEnterTimestampMonotonic"))
        return int(broker.unit_property(unit, "WatchdogTimestampMonotonic")) > began + 5_000_000

    for unit in SERVERS:
        # A server may feed it only once a minute.
        is_fed = partial(is_fed_since_its_start, unit)
        broker.wait_until(is_fed, f"pqiot-{unit} to feed its watchdog", stall_timeout=120, pause=2)
        assert broker.unit_property(unit, "NRestarts") == "0"


@pytest.mark.long
def test_hung_servers_are_restarted_by_the_watchdog(broker):
    broker.assert_restarted_after_hanging(*SERVERS)
    broker.wait_until(lambda: broker.findings("broker").startswith("ok"), "Mosquitto", pause=5)


def test_mosquitto_sets_its_damaged_file_aside_and_starts(broker):
    broker.assert_broker_survives_a_damaged_file()


def test_a_revocation_reaches_it_over_ssh_as_the_manual_says(broker):
    options = pqiot_options(broker.port, broker.files.west)
    west = broker.site.program("west", "pqiot", "subscribe", *options).start()
    broker.wait_until(lambda: "Subscribed" in west.stderr(), "the subscription")
    broker.site.do("revoke", "west")
    broker.site.do("write", "broker", broker.site.folder / "update")
    broker.copy_to_card(broker.site.folder / "update", then="systemctl restart pqiot-settings")
    broker.wait_until(lambda: "is revoked" in west.stderr(), "the refusal")
    assert broker.with_card("ls /card").split() == ["EFI", "pqiot.toml"]
