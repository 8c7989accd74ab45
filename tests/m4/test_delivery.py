"""The node's firmware in QEMU, through a gateway to a site's broker and collector."""

import json
import signal
import time
from datetime import datetime

import pytest

from m4.rig import Rig, assert_no_gaps, codes, member, positions, wait_for_readings
from testbed import Site, days_from_now, fetch, mosquitto_client, run, wait_for
from testbed.m4 import FIRMWARE


@pytest.fixture
def rig(site):
    site.serve()
    with Rig(site) as rig:
        wait_for_readings(site, 1)
        yield rig


def published_status(site):
    if not (site.folder / "ann-files").exists():
        site.do("add-subscriber", "ann")
    client = mosquitto_client("mosquitto_sub", site.port, site.export("ann"))
    return json.loads(run(*client, "-C", 1, "-t", "pqiot/barn/status").stdout)


def test_a_reading_reaches_the_collector_and_the_gateway_cannot_read_it(site):
    began = time.time()
    site.serve()
    with Rig(site) as rig:
        rows = wait_for_readings(site, 3)
        assert_no_gaps(rows)
        for row in rows:
            assert (row["gateway"], row["node"], row["temperature_c"]) == ("barn", "barn", "20.0")
            assert row["emulated"] == "true"
            assert began - 2 < datetime.fromisoformat(row["time"]).timestamp() < time.time() + 2

        # The ClientHello's supported_groups has only X25519MLKEM768.
        assert bytes.fromhex("000a 0004 0002 11ec") in rig.cable.from_node
        for secret in b"temperature", b"pqiot/barn", b"pqiot site CA":
            assert secret not in rig.cable.from_node + rig.cable.to_node

        entry = member(site)
        assert (entry["kind"], entry["state"]) == ("m4-node", "online")
        assert entry["release"].endswith("+emulated")
        assert codes(entry) == {"m4-node-emulated"}
        assert "M4 node" in fetch(f"http://{site.page}/")
        # A gateway with only M4 nodes misses no bridge.
        status = rig.gateway.status(
            lambda status: "barn is connected" in str(status.get("m4_ports"))
        )
        assert "bridge-missing" not in {each["code"] for each in status["problem_details"]}
        assert "barn is connected, with a full handshake" in rig.gateway.pqiot("status").stdout

        memory = published_status(site)["memory"]
        assert 70_000 < memory["stack_peak"] < 0.9 * memory["stack_size"]
        assert 20_000 < memory["heap_peak"] < 0.7 * memory["heap_size"]

        rig.node.program.stop()
        rig.unplug()
        wait_for(lambda: codes(member(site)) == {"m4-node-offline"}, backoff=True)


def test_a_cut_link_loses_nothing_and_the_session_is_resumed(rig):
    rig.cable.is_cut = True
    wait_for(lambda: b"has lost the broker: no answer came in time" in rig.cable.from_node)
    rig.cable.is_cut = False
    rig.wait_for_log("barn is connected, with a resumed session")
    assert_no_gaps(wait_for_readings(rig.site, 25))
    assert published_status(rig.site)["resumed"]

    rig.unplug()
    rig.wait_for_log("cannot open")
    rig.plug_in()
    rig.wait_for_log("barn is connected, with a resumed session", 2)
    rig.cable.noise = 0.0005
    assert_no_gaps(rig.wait_for_more_readings(10))
    assert b"TLS has failed" not in rig.cable.from_node


def test_readings_outlast_a_reset_and_an_absent_broker(rig):
    rig.site.server.stop()
    rig.wait_for_log("the gateway cannot reach 127.0.0.1")
    stored = len(rig.site.stored())
    # The node tries again after 1, 2 and 4 s, and takes a reading each second meanwhile.
    wait_for(lambda: rig.cable.from_node.count(b"cannot connect") >= 2)
    rig.node.reset()
    rig.site.serve()
    rows = wait_for(lambda: (2, 1) in positions(rows := rig.site.stored()) and rows, backoff=True)
    assert_no_gaps(rows)
    assert len([epoch for epoch, _ in positions(rows) if epoch == 1]) >= stored + 2


def test_an_old_identity_of_the_smaller_signature_resumes_its_first_session(tmp_path):
    last_month = days_from_now(-30)
    with Site(tmp_path, "--pki", "ML-DSA-65/ML-DSA-44", host="localhost", env=last_month) as site:
        site.do("add-m4-node", "barn", env=last_month)
        site.do("write", "barn", tmp_path / "barn.hex", env=last_month)
        site.serve()
        with Rig(site, tmp_path / "barn.hex") as rig:
            [row, *_] = wait_for_readings(site, 1)
            assert datetime.fromisoformat(row["time"]).timestamp() > time.time() - 3600
            rig.unplug()
            rig.plug_in()
            rig.wait_for_log("barn is connected, with a resumed session")


def test_a_stack_overflow_faults_and_is_reported(site):
    """The first word of the flash is the stack's top. Here it leaves too little for a signature."""
    cramped = site.folder / "cramped.bin"
    run("arm-none-eabi-objcopy", "-O", "binary", FIRMWARE / "m4-node-emulated.elf", cramped)
    with cramped.open("r+b") as flash:
        flash.write((0x2000_0000 + 48 * 1024).to_bytes(4, "little"))
    site.serve()
    with Rig(site, firmware=cramped) as rig:
        rig.wait_for_log("it has restarted after a stack overflow")
        assert member(site)["state"] == "never-seen"


@pytest.mark.long
def test_the_gateway_notices_a_silent_node_and_its_return(rig):
    rig.node.program.process.send_signal(signal.SIGSTOP)
    rig.wait_for_log("the node has fallen silent")
    rig.node.program.process.send_signal(signal.SIGCONT)
    rig.wait_for_log("the node is back")
    assert_no_gaps(rig.wait_for_more_readings())


@pytest.mark.long
def test_many_connections_do_not_exhaust_the_heap(rig):
    for count in range(1, 31):
        rig.unplug()
        rig.plug_in()
        rig.wait_for_log("connected, with a resumed session", count)
        rig.wait_for_more_readings(1)
        rig.site.server.stop()
        rig.site.serve()
        rig.wait_for_log("connected, with a full handshake", count + 1)
        rows = rig.wait_for_more_readings(1)
    assert_no_gaps(rows)
    assert {epoch for epoch, _ in positions(rows)} == {1}
