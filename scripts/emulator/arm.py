"""The QEMU machines that boot the gateway's card."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Optional

from .card import KERNEL_A, KERNEL_B, Card
from .machine import Machine, escaped, free_port
from .tap import Tap

# board/rpi/boot.cmd prints the kernel's command line after this.
BOOTARGS = "bootargs: "
VIRT_KERNEL_ARGS = [
    "console=ttyAMA0",
    # A Pi has no real-time clock, so the kernel must not find virt's.
    "initcall_blacklist=pl031_driver_init",
    # KASLR brings page table isolation, with which QEMU flushes its TLB at each system call.
    *["nokaslr", "mitigations=off"],
    # Debian's kernel has security modules and self-checks that the image does not rely on.
    *["lsm=capability", "audit=0", "init_on_alloc=0", "cryptomgr.notests"],
    # networkd would load the Wi-Fi stack, for which virt has no use.
    "modprobe.blacklist=cfg80211",
]
# A Pi's first UART belongs to Bluetooth.
SKIP_FIRST_UART = ["-serial", "null"]


class RaspberryPi(Machine):
    """QEMU's raspi3b or raspi3ap. Lacking the Pi's firmware, it starts at the card's U-Boot.

    It gets no USB devices, and so no network: on a busy computer its USB controller (dwc2) can
    lose the hub that they are on."""

    def __init__(self, card: Card, log: Path, model: str = "raspi3b") -> None:
        super().__init__(log, {}, {})
        self._start("qemu-system-aarch64", _u_boot_options(card, model))


class _TwoStageMachine(Machine):
    """A machine that cannot go from U-Boot into Linux, and so starts each by itself."""

    def _run_boot_script(self, u_boot_options: Sequence[str]) -> list[str]:
        """Runs U-Boot until the boot script has chosen a slot and counted a trial. Returns the
        kernel's command line, without its consoles."""
        self._start("qemu-system-aarch64", u_boot_options)
        try:
            words = self.console(BOOTARGS)[-1].partition(BOOTARGS)[2].split()
        finally:
            self.cut_power()
        return [word for word in words if not word.startswith("console=")]


class RaspberryPi4(_TwoStageMachine):
    """QEMU's raspi4b, which has no Ethernet, USB or thermometer. It takes them out of the device
    tree that it is given, but not out of the one that U-Boot loads. So it starts twice."""

    def __init__(self, card: Card, log: Path) -> None:
        super().__init__(log, {}, {})
        tree = _extract(card, "bcm2711-rpi-4-b.dtb")
        # The card's supplies are switched by the Pi's firmware.
        supplies = ["/emmc2bus/mmc@7e340000", "vmmc-supply", "vqmmc-supply"]
        subprocess.run(["fdtput", "--delete", tree, *supplies], check=True)
        # Left alone, QEMU puts the card on Wi-Fi's controller. This path finds EMMC2.
        board = _pi_options(card, "raspi4b", tree, "if=none,id=card")
        board += ["-device", "sd-card,drive=card,bus=/generic-sdhci/sd-bus"]
        u_boot = ["-kernel", _extract(card, "u-boot.bin"), *SKIP_FIRST_UART]
        # The mini UART takes Linux's baud rate for an interrupt mask, and then never stops
        # interrupting. So Linux's console is on the first UART.
        arguments = [*self._run_boot_script([*board, *u_boot]), "console=ttyAMA0"]
        self._start("qemu-system-aarch64", [*board, *_kernel_options(card, arguments)])


class Virt(_TwoStageMachine):
    """QEMU's virt machine with a Pi 3's processor. The card is its virtio disk.

    The card's U-Boot first runs on raspi3b. The kernel of the slot that it chooses then starts on
    virt, with the boot script's command line.

    With `ports` it has a network adapter, and otherwise none. Each of `boards` is a serial port of
    this computer, which becomes a USB serial adapter. `stick` is the image of a USB stick.
    """

    def __init__(
        self,
        card: Card,
        log: Path,
        ports: Sequence[int] = (),
        boards: Sequence[Path] = (),
        services: Mapping[int, int] = {},
        stick: Optional[Path] = None,
        tap: Optional[Tap] = None,
    ) -> None:
        super().__init__(log, {port: free_port() for port in ports}, services, tap)
        # One core needs no locking in QEMU, and a performance monitor slows every exception.
        options = ["-machine", "virt", "-cpu", "cortex-a53,pmu=off", "-accel", "tcg"]
        options += ["-smp", "1", "-m", "1024"]
        arguments = self._run_boot_script(_u_boot_options(card, "raspi3b"))
        options += _kernel_options(card, [*arguments, *VIRT_KERNEL_ARGS])
        options += ["-drive", f"if=none,id=card,format=raw,cache=unsafe,file={escaped(card.path)}"]
        options += ["-device", "virtio-blk-pci,drive=card"]
        if ports:
            options += self._network_options()
        if boards or stick or tap:
            options += ["-device", "qemu-xhci"]
        for board in boards:
            name = board.name
            options += ["-chardev", f"serial,id={name},path={escaped(board)}"]
            options += ["-device", f"usb-serial,chardev={name},serial={name},always-plugged=on"]
        if stick:
            options += ["-blockdev", f"driver=file,node-name=stick,filename={escaped(stick)}"]
            options += ["-device", "usb-storage,drive=stick"]
        self._start("qemu-system-aarch64", options)

    def plug_modem(self, tap: Tap) -> None:
        """Plugs in a USB device that has both CDC Ethernet and RNDIS, as a phone may."""
        self._monitor_command(f"netdev_add {tap.netdev}")
        self._monitor_command(f"device_add usb-net,netdev={tap.name},mac={tap.mac}")

    @staticmethod
    def device(board: Path) -> str:
        """Returns the path in the guest of one of `boards`."""
        return f"/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_{board.name}-if00-port0"


def _extract(card: Card, name: str) -> str:
    """Returns the path of a copy of a file on the boot partition."""
    copy = card.path.with_suffix(f".{name}")
    copy.write_bytes(card.read(name))
    return str(copy)


def _u_boot_options(card: Card, model: str) -> list[str]:
    board = _pi_options(card, model, _extract(card, "bcm2837-rpi-3-b-plus.dtb"), "if=sd")
    return [*board, "-kernel", _extract(card, "u-boot.bin"), *SKIP_FIRST_UART]


def _pi_options(card: Card, model: str, tree: str, interface: str) -> list[str]:
    # Four emulated cores on one thread are faster than four threads on a small computer.
    options = ["-machine", model, "-accel", "tcg,thread=single", "-dtb", tree]
    return [*options, "-drive", f"{interface},format=raw,cache=unsafe,file={escaped(card.path)}"]


def _kernel_options(card: Card, arguments: Sequence[str]) -> list[str]:
    partition = KERNEL_A if "rauc.slot=A" in arguments else KERNEL_B
    options = ["-append", " ".join(arguments)]
    for option, name in (("-kernel", "Image.gz"), ("-initrd", "initrd")):
        # Buildroot's kernel needs no initrd, and its slots have none.
        if content := card.read_ext4(partition, name):
            copy = card.path.with_suffix(f".{name}")
            copy.write_bytes(content)
            options += [option, str(copy)]
    return options
