"""A sandbox in which pqiot finds the files of an image, for the commands that need one."""

import os
import shutil
from pathlib import Path

from testbed import run

BOOT_STATE_OFFSETS = (1 << 20, 2 << 20)


class DeviceRoot:
    """`path` holds what the sandbox sees at /. Its systemctl is a mock that does nothing."""

    def __init__(self, path, board="rpi3"):
        self.path = path
        # U-Boot keeps its state on the whole card, and GRUB in a partition.
        self._boot_state = path / "dev/pqiot" / ("state" if board == "broker" else "disk")
        for folder in ("card", "data", "identity/gateway", "run/pqiot", "run/pqiot-gateway"):
            (path / folder).mkdir(parents=True)
        self.write("usr/lib/pqiot/board", f"{board}\n")
        self.write("etc/os-release", "VERSION_ID=1.0\nPQIOT_BUILD=running\n")
        # With this flag, pqiot does not try to set the clock.
        self.write("run/systemd/timesync/synchronized", "")
        self.write("mocks/systemctl", "#!/bin/sh\n").chmod(0o755)
        self.write(self._boot_state.relative_to(path), "")
        self.boot("A")

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def boot(self, slot, trial=False):
        """Sets the kernel's command line as the bootloader does."""
        self.write("cmdline", f"rauc.slot={slot}{' pqiot.trial' * trial}\n")

    def set_boot_state(self, block):
        with self._boot_state.open("r+b") as file:
            for offset in BOOT_STATE_OFFSETS:
                file.seek(offset)
                file.write(block)

    def boot_state_copies(self, size):
        content = self._boot_state.read_bytes()
        return [content[offset : offset + size] for offset in BOOT_STATE_OFFSETS]

    def pqiot(self, *arguments, **options):
        return self.run("pqiot", *arguments, **options)

    def run(self, *arguments, **options):
        return run(*self.command(*arguments), **options)

    def command(self, *arguments, sandbox=()):
        """`sandbox` has more options for bwrap."""
        installed = Path(shutil.which("pqiot")).resolve().parents[1]
        # /usr/lib is bound entry by entry, to leave room for the image's /usr/lib/pqiot.
        libraries = [entry for entry in Path("/usr/lib").iterdir() if entry.name != "pqiot"]
        shared = ["/usr/bin", "/usr/lib64", "/bin", "/lib", "/lib64", "/etc/ssl", *libraries]
        command = ["bwrap", "--die-with-parent", "--unshare-user", "--unshare-uts"]
        command += ["--uid", 0, "--gid", 0, "--cap-add", "CAP_SYS_ADMIN"]  # for sethostname
        command += ["--bind", self.path, "/", "--bind", "/proc", "/proc"]
        command += ["--ro-bind", self.path / "cmdline", "/proc/cmdline"]
        command += ["--dev-bind", "/dev/null", "/dev/null", "--ro-bind", installed, installed]
        for path in shared:
            command += ["--ro-bind-try", path, path]
        command += ["--chdir", "/", "--setenv", "PATH", f"/mocks:{os.environ['PATH']}"]
        return [*command, *sandbox, *arguments]
