"""A data partition that is full or damaged."""

import random

from emulator.card import DATA


def test_readings_have_a_reserve_when_all_else_has_filled_it(gateway):
    # It reaches a little into the reserve, so that a few freed blocks make no room for the others.
    size = "$(df -k /data | awk 'NR == 2 { print $4 + 8192 }')k"
    gateway.ssh(f"fallocate -l {size} /data/results/filler")
    gateway.ssh("sync")
    assert "failed: the disk of /data/gateway is full" in gateway.findings("storage")
    gateway.power_on()
    # The benchmark's service cannot write its index page.
    assert gateway.wait_for_console("ready: ").endswith("failed units: pqiot-benchmark.service")
    gateway.assert_delivers_readings()


def test_with_no_byte_left_delivered_readings_give_way_and_nothing_is_lost(gateway):
    def fill(name):
        take = f"while fallocate -l $len /data/rest-{name}-$((n += 1)); do :; done"
        gateway.ssh(f"for len in 16M 1M 4k; do {take}; done")

    gateway.wait_for_readings(60)
    fill("running")
    gateway.assert_delivers_readings()
    gateway.ssh("systemctl stop pqiot-gateway")
    fill("stopped")
    gateway.ssh("systemctl start pqiot-gateway")
    gateway.wait_for_readings()
    fill("again")
    gateway.wait_for_readings(100)  # more than the queue's last page has room for
    gateway.ssh("rm /data/results/filler /data/rest-* && systemctl start pqiot-benchmark")
    gateway.assert_delivers_readings()
    assert gateway.status(lambda status: status["problems"] == [])["queue"]["dropped"] == 0


def empty_the_queue(gateway):
    """Turns the bridge's radio off, and waits until the collector has every reading."""
    gateway.field.do("radio bridge off")
    gateway.wait_until_all_is_collected()


def damage(gateway, offset, data):
    empty_the_queue(gateway)
    gateway.ssh("systemctl reboot", status=None)
    gateway.wait_for_shutdown()
    gateway.card.overwrite(gateway.card.partition(DATA)[0] + offset, data)
    gateway.field.do("radio bridge on", "reset bridge")
    gateway.boot()
    gateway.assert_delivers_readings()


def test_a_queue_of_zeros_is_set_aside(gateway):
    empty_the_queue(gateway)
    zero = "for file in /data/gateway/queue*; do head -c 65536 /dev/zero >$file; done"
    gateway.ssh(f"systemctl stop pqiot-gateway && {zero} && systemctl start pqiot-gateway")
    gateway.field.do("radio bridge on", "reset bridge")
    gateway.assert_delivers_readings()
    assert "was set aside as /data/gateway/queue.sqlite.damaged-1" in gateway.findings("storage")


def test_a_damaged_partition_is_repaired_and_keeps_its_files(gateway):
    gateway.ssh("echo kept >/data/results/mine")
    damage(gateway, 4096, random.Random(1).randbytes(4096))  # the group descriptors
    assert "has been repaired" in gateway.findings("storage")
    assert gateway.ssh("cat /data/results/mine") == "kept\n"


def test_a_partition_whose_first_64_mib_are_destroyed_is_usable_again_and_the_keys_stay(gateway):
    damage(gateway, 0, random.Random(2).randbytes(64 << 20))
    assert "data partition was" in gateway.findings("storage")
    assert (
        gateway.ssh("hostname") == "hilltop\n" and int(gateway.ssh("df -m /data").split()[8]) > 2400
    )
