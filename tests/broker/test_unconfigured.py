"""The image as built: GRUB's choice of slot, and a broker with no site."""

import socket

import pytest

from emulator import Card, GuestError, Server
from emulator.card import KERNEL_A
from testbed import run

STATE = 4
FIRST_COPY, SECOND_COPY = 1 << 20, 2 << 20


def set_boot_order(disk, order, copy, trial=""):
    block = f"# GRUB Environment Block\nBOOT_ORDER={order}\nBOOT_TRY={trial}\n".encode().ljust(
        1024, b"#"
    )
    disk.overwrite(disk.partition(STATE)[0] + copy, block)


@pytest.fixture
def disk(image, tmp_path):
    """The VHD, which is the raw image with a footer."""
    run("cp", "--sparse=always", image.with_suffix(".vhd"), tmp_path / "disk.vhd")
    yield Card(tmp_path / "disk.vhd")
    (tmp_path / "disk.vhd").unlink()


def boot_messages(disk, until="booting slot"):
    with Server(disk.path, disk.path.with_suffix(".log")) as server:
        return [line.split("pqiot: ")[1] for line in server.console(until) if "pqiot: " in line]


def test_the_first_intact_copy_of_the_state_counts_and_a_slot_with_no_kernel_is_skipped(disk):
    set_boot_order(disk, "B A", SECOND_COPY)
    assert boot_messages(disk) == ["booting slot A"]
    disk.overwrite(disk.partition(STATE)[0] + FIRST_COPY, b"torn")
    assert boot_messages(disk) == ["booting slot B"]
    set_boot_order(disk, "B B", SECOND_COPY)
    disk.overwrite(disk.partition(KERNEL_A)[0], bytes(1 << 20))
    assert boot_messages(disk, "booting slot B") == [
        "both copies of the boot state are damaged",
        "booting slot A",
        "slot A does not boot",
        "booting slot B",
    ]


def test_a_trial_without_a_kernel_restarts_the_machine_until_its_tries_are_used_up(disk):
    set_boot_order(disk, "B", FIRST_COPY, trial="A")
    disk.overwrite(disk.partition(KERNEL_A)[0], bytes(1 << 20))
    with pytest.raises(GuestError, match="stopped before"):
        boot_messages(disk, "booting slot B")
    assert boot_messages(disk) == ["booting slot B"]


@pytest.mark.long
def test_on_nvme_it_lets_nobody_in_says_why_and_obeys_the_power_button(disk):
    with Server(disk.path, disk.path.with_suffix(".log"), controller="nvme") as server:
        messages = server.messages()
        assert messages[-1] == "ready: slot A, system running, failed units: none"
        assert any(
            "lets nobody in, because it has no site's keys" in message for message in messages
        )
        assert any("pqiot site write" in message for message in messages)
        for port in server.ports.values():
            # QEMU accepts for the guest, and closes when the guest refuses.
            with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
                assert connection.recv(1) == b""
        server.press_power_button()
        assert server.console("reboot: Power down")
