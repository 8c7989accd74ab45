"""An x86-64 machine with UEFI, for the broker's image."""

from collections.abc import Mapping
from pathlib import Path
from typing import Optional

from .kvm import kvm_runs
from .machine import Machine, escaped, free_port
from .tap import Tap

FORMATS = {".img": "raw", ".qcow2": "qcow2", ".vhd": "vpc"}
CONTROLLERS = {"virtio": "virtio-blk-pci", "nvme": "nvme,serial=pqiot"}
PC_WITH_UEFI = [
    *["-machine", "q35", "-m", "512"],
    *["-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd"],
    *["-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd"],
]
WITH_KVM = ["-accel", "kvm", "-cpu", "Nehalem"]
# Linux isolates its page tables on an old Intel processor, and QEMU then flushes its TLB at each
# system call. AMD's name avoids that, and leaves the instruction set as it is.
WITHOUT_KVM = ["-accel", "tcg", "-cpu", "Nehalem,vendor=AuthenticAMD"]


class Server(Machine):
    """Pass the `ports` of an earlier start to keep the addresses that its clients know."""

    def __init__(
        self,
        disk: Path,
        log: Path,
        ports: Mapping[int, int] = {},
        controller: str = "virtio",
        services: Mapping[int, int] = {},
        tap: Optional[Tap] = None,
        asset_tag: str = "none",
    ) -> None:
        ports = ports or {port: free_port() for port in (22, 8883, 8884)}
        super().__init__(log, ports, services, tap)
        options = PC_WITH_UEFI + (WITH_KVM if kvm_runs(*PC_WITH_UEFI) else WITHOUT_KVM)
        drive = f"format={FORMATS[disk.suffix]},cache=unsafe,file={escaped(disk)}"
        options += ["-drive", f"if=none,id=disk,{drive}"]
        options += ["-device", f"{CONTROLLERS[controller]},drive=disk,bootindex=0"]
        options += ["-device", "virtio-rng-pci", *self._network_options()]
        options += ["-smbios", f"type=3,asset={asset_tag}"]
        self._start("qemu-system-x86_64", options)

    def press_power_button(self) -> None:
        self._monitor_command("system_powerdown")
