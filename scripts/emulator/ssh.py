"""Root's SSH login on a guest."""

import subprocess
import time
from pathlib import Path

from .machine import BootError, Machine


class Login:
    """A new key. Its public half goes into the card's pqiot.toml."""

    def __init__(self, key: Path) -> None:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.key = key
        self.public_key = key.with_suffix(".pub").read_text().strip()

    def command(self, guest: Machine, remote: str, *more_flags: str) -> list[str]:
        options = "BatchMode=yes StrictHostKeyChecking=no UserKnownHostsFile=/dev/null".split()
        options += ["IdentitiesOnly=yes", "LogLevel=ERROR", "ConnectTimeout=60"]
        flags = [f"-o{option}" for option in [*options, f"Port={guest.ports[22]}"]]
        flags += more_flags
        return ["ssh", "-F", "none", "-i", str(self.key), *flags, "root@127.0.0.1", remote]

    def wait_for(self, guest: Machine, *conditions: str, seconds: float = 600) -> None:
        """Until it works and those commands succeed. QEMU's USB devices can appear late."""
        command = self.command(guest, " && ".join(["true", *conditions]))
        deadline = time.monotonic() + seconds
        while subprocess.run(command, capture_output=True).returncode:
            if time.monotonic() > deadline:
                wanted = " and ".join(["SSH", *conditions])
                raise BootError(f"waited {seconds:.0f} s in vain for {wanted}; see {guest.log}")
            time.sleep(1)
