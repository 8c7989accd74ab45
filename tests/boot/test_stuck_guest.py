"""A wait for a guest ends with its console's last lines. Shell scripts stand in for the guests."""

import os
import socket
import subprocess
from contextlib import contextmanager

import pytest

from emulator import GuestError, Login, Machine
from emulator.machine import STALL_TIMEOUT
from emulator.progress import ProgressMonitor

READY = "echo '[9.0] pqiot[9]: ready: slot A'"
# Short, so that these tests are quick. A healthy guest below pauses for a twentieth of it.
TIMEOUT = 2


@contextmanager
def guest(folder, script, ports=None):
    machine = Machine(folder / "console.log", ports or {}, {})
    machine.stall_timeout = TIMEOUT
    with machine.log.open("ab") as log:
        machine.process = subprocess.Popen(["sh", "-c", script], stdout=log)
    try:
        yield machine
    finally:
        machine.process.kill()
        machine.process.wait()


def test_the_real_limit_is_under_two_minutes():
    assert STALL_TIMEOUT < 120


def test_a_silent_guest_fails_with_the_end_of_its_console(tmp_path):
    script = r"seq -f 'line %g' 100; printf '\033[31munfinished'; exec sleep 600"
    with guest(tmp_path, script) as machine, pytest.raises(GuestError, match="is stuck") as error:
        machine.messages()
    assert str(error.value).endswith("line 100\n    unfinished")
    assert "line 1\n" not in str(error.value) and str(machine.log) in str(error.value)


@pytest.mark.parametrize(
    "line", ["[$n.0] BUG: soft lockup, stuck for ${n}s", "[$n.0] pqiot[$n]: cannot connect"]
)
def test_a_guest_that_only_repeats_itself_is_stuck(tmp_path, line):
    script = f'n=0; while sleep 0.1; do n=$((n + 1)); echo "{line}"; done'
    with guest(tmp_path, script) as machine, pytest.raises(GuestError, match="is stuck"):
        machine.console("never")


def test_a_guest_that_has_stopped_fails_without_a_timeout(tmp_path):
    with guest(tmp_path, "echo Kernel panic") as machine:
        machine.stall_timeout = 600
        with pytest.raises(GuestError, match="(?s)stopped before.*Kernel panic"):
            machine.messages()


def test_an_ssh_server_that_never_answers_is_a_stuck_guest(tmp_path):
    """QEMU accepts a connection even if its guest is frozen."""
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        guest(tmp_path, "echo last line; exec sleep 600", {22: server.getsockname()[1]}) as machine,
        pytest.raises(GuestError, match="(?s)is stuck.*last line"),
    ):
        Login(tmp_path / "key").wait_for(machine)


@pytest.mark.parametrize("step", ['echo "[1.0] pqiot[1]: $n%"', "head -c 4M /dev/zero >/dev/null"])
def test_a_guest_that_logs_or_uses_its_disk_may_take_longer_than_the_limit(tmp_path, step):
    with guest(tmp_path, f"for n in $(seq 30); do sleep 0.1; {step}; done; {READY}") as machine:
        assert machine.messages()[-1] == "ready: slot A"


def test_time_spent_waiting_for_a_core_does_not_count(tmp_path):
    core = min(os.sched_getaffinity(0))
    spin = f"taskset -c {core} sh -c 'while :; do :; done'"
    with (
        guest(tmp_path, f"exec {spin}"),
        guest(tmp_path, f"exec {spin}"),
        guest(tmp_path, f"exec {spin}") as starved,
        guest(tmp_path, "exec sleep 600") as idle,
    ):
        busy, quiet = (ProgressMonitor(one.process.pid, one.log) for one in (starved, idle))
        idle.wait_until(lambda: quiet.seconds_without_progress() > 1, "a second to pass")
        assert busy.seconds_without_progress() < quiet.seconds_without_progress() * 0.75
