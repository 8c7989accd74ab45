"""The QEMU machines that boot the gateway's card."""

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


class RaspberryPi(Machine):
    """QEMU's raspi3b or raspi3ap. Lacking the Pi's firmware, it starts at the card's U-Boot.

    It gets no USB devices, and so no network: on a busy computer its USB controller (dwc2) can
    lose the hub that they are on."""

    def __init__(self, card: Card, log: Path, model: str = "raspi3b") -> None:
        super().__init__(log, {}, {})
        self._start("qemu-system-aarch64", _u_boot_options(card, model))


class RaspberryPi4(Machine):
    """QEMU's raspi4b, which has no Ethernet and no USB. The card is on the controller that a real
    Pi 4 has for Wi-Fi, where U-Boot does not look. So it starts at slot A's kernel."""

    def __init__(self, card: Card, log: Path) -> None:
        super().__init__(log, {}, {})
        tree = card.path.with_suffix(".dtb")
        tree.write_bytes(card.read_ext4(KERNEL_A, "bcm2711-rpi-4-b.dtb"))
        slot = card.read_ext4(KERNEL_A, "slot.env").decode().removeprefix("kernel_args=").split()
        options = _kernel_options(card, ["root=PARTUUID=70716974-02", "rauc.slot=A", *slot])
        self._start("qemu-system-aarch64", [*options, *_pi_options(card, "raspi4b", tree)])


class Virt(Machine):
    """QEMU's virt machine with a Pi 3's processor. The card is its virtio disk.

    The card's U-Boot first runs on raspi3b, until the boot script has chosen a slot and counted a
    trial. That slot's kernel then starts on virt, with the script's command line.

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
        arguments = [
            word for word in self._run_boot_script(card) if not word.startswith("console=")
        ]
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

    def _run_boot_script(self, card: Card) -> list[str]:
        """Returns the kernel's command line."""
        self._start("qemu-system-aarch64", _u_boot_options(card, "raspi3b"))
        try:
            return self.console(BOOTARGS)[-1].partition(BOOTARGS)[2].split()
        finally:
            self.cut_power()

    def plug_modem(self, tap: Tap) -> None:
        """Plugs in a USB device that has both CDC Ethernet and RNDIS, as a phone may."""
        self._monitor_command(f"netdev_add {tap.netdev}")
        self._monitor_command(f"device_add usb-net,netdev={tap.name},mac={tap.mac}")

    @staticmethod
    def device(board: Path) -> str:
        """Returns the path in the guest of one of `boards`."""
        return f"/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_{board.name}-if00-port0"


def _u_boot_options(card: Card, model: str) -> list[str]:
    u_boot, tree = (card.path.with_suffix(suffix) for suffix in (".u-boot", ".dtb"))
    u_boot.write_bytes(card.read("u-boot.bin"))
    tree.write_bytes(card.read("bcm2837-rpi-3-b-plus.dtb"))
    return ["-kernel", str(u_boot), *_pi_options(card, model, tree)]


def _pi_options(card: Card, model: str, tree: Path) -> list[str]:
    # Four emulated cores on one thread are faster than four threads on a small computer.
    options = ["-machine", model, "-accel", "tcg,thread=single"]
    options += ["-dtb", str(tree)]
    options += ["-drive", f"if=sd,format=raw,cache=unsafe,file={escaped(card.path)}"]
    return [*options, "-serial", "null"]  # the first serial port belongs to Bluetooth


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
