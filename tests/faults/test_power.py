"""Power cuts at chosen moments. test_update.py has the one in an update."""

import time

import pytest

from emulator.card import BOOT
from faults.remote_gateway import remote_gateway
from testbed import run


@pytest.mark.parametrize(
    "words, seconds",
    [("grew the data partition", 0), ("off the card", 0), ("this gateway is", 1)],
)
def test_in_the_first_boot(image, tmp_path, words, seconds):
    with remote_gateway(image, tmp_path) as gateway:
        gateway.site.serve()
        gateway.power_on()
        gateway.wait_for_console(words)
        time.sleep(seconds)
        gateway.boot()
        gateway.assert_delivers_readings()
        assert int(gateway.ssh("df -m /data").split()[8]) > 2400
        assert b"PRIVATE KEY" not in gateway.card.read_partition(BOOT)


def test_in_the_export_of_results(gateway, tmp_path):
    bench = "pqiot bench --suite cpu --algorithms X25519 --iterations 3"
    # A capture that takes long enough to be interrupted.
    capture = "yes cut here | head -c 120000000 >/data/results/0001-x/handshake.pcapng"
    gateway.ssh(f"{bench} --out /data/results/0001-x && {capture} && sync")
    gateway.ssh("systemctl start --no-block pqiot-export")
    gateway.wait_until(
        lambda: b"cut here\n" in gateway.card.read_partition(BOOT, 64 << 20),
        "the export",
        pause=0.01,
    )
    gateway.cut_power()
    assert gateway.card.names("results") == ["partial"]

    gateway.boot()
    assert gateway.card.names("results") == ["0001-x"]
    assert len(gateway.card.read("results/0001-x/handshake.pcapng")) == 120_000_000
    (tmp_path / "boot").write_bytes(gateway.card.read_partition(BOOT))
    run("fsck.fat", "-n", tmp_path / "boot")
    gateway.assert_delivers_readings()
