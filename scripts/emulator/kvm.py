"""Finds out whether KVM works. In a virtual machine, /dev/kvm can open and still run nothing."""

import functools
import os
import subprocess

from .machine import DIE_WITH_PARENT

PROBE_TIMEOUT = 10
# OVMF prints this when it has started up, and looks for something to boot.
FIRMWARE_IS_UP = "BdsDxe"
# QEMU prints this, and then waits with the guest paused.
KVM_HAS_FAILED = "KVM internal error"


@functools.cache
def kvm_runs(*machine_options: str) -> bool:
    """Returns true if the UEFI firmware of that x86-64 machine starts under KVM."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    command = [
        "timeout",
        "--signal=KILL",
        str(PROBE_TIMEOUT),
        *DIE_WITH_PARENT,
        "qemu-system-x86_64",
    ]
    command += ["-nodefaults", "-display", "none", "-serial", "stdio", "-accel", "kvm"]
    with subprocess.Popen(
        [*command, *machine_options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as probe:
        assert probe.stdout
        decisive = (
            line for line in probe.stdout if FIRMWARE_IS_UP in line or KVM_HAS_FAILED in line
        )
        works = FIRMWARE_IS_UP in next(decisive, "")
        probe.terminate()
    return works
