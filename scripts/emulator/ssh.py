"""Root's SSH login on a guest."""

import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Optional

from .machine import Machine

OPTIONS = [
    *["BatchMode=yes", "IdentitiesOnly=yes", "LogLevel=ERROR"],
    *["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"],
    # These notice a frozen guest even during a command that is allowed a long silence.
    *["ConnectTimeout=100", "ServerAliveInterval=10", "ServerAliveCountMax=10"],
    # A key exchange is slow in an emulator, so commands share a connection. It ends with the guest.
    *["ControlMaster=auto", "ControlPersist=yes"],
]


class Login:
    """Makes a new key. Its public half belongs in the card's pqiot.toml."""

    def __init__(self, key: Path) -> None:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.key = key
        self.public_key = key.with_suffix(".pub").read_text().strip()
        # The control socket is not beside the key, because a socket's path must be short.
        self._sockets = tempfile.mkdtemp(prefix="pqiot-ssh-", dir="/tmp")
        weakref.finalize(self, shutil.rmtree, self._sockets, ignore_errors=True)

    def command(self, guest: Machine, remote: str, *more_flags: str) -> list[str]:
        """Returns the ssh command line that runs `remote` on the guest."""
        return ["ssh", *more_flags, *self.flags(guest), f"root@{guest.address}", remote]

    def flags(self, guest: Machine) -> list[str]:
        """Returns the flags that ssh and scp both need."""
        where = [f"Port={guest.ports[22]}", f"ControlPath={self._sockets}/{guest.process.pid}"]
        return ["-F", "none", "-i", str(self.key), *(f"-o{option}" for option in OPTIONS + where)]

    def run(
        self,
        guest: Machine,
        remote: str,
        status: Optional[int] = 0,
        input: str = "",
        stall_timeout: Optional[float] = None,
    ) -> "subprocess.CompletedProcess[str]":
        """Runs `remote` on the guest and checks its exit status. `status=None` accepts any."""
        done = guest.supervise(self.command(guest, remote), f"`{remote}`", input, stall_timeout)
        if status not in (None, done.returncode):
            problem = f"`{remote}` exited with {done.returncode}, not {status}, on the guest:"
            raise guest.error(f"{problem}\n{done.stdout}{done.stderr}")
        return done

    def wait_for(self, guest: Machine, condition: str = "true") -> None:
        """Waits until the guest accepts the login, and the shell command `condition` succeeds."""
        guest.wait_until(
            lambda: self.run(guest, condition, status=None).returncode == 0,
            f"`{condition}` to succeed over SSH",
            pause=1,
        )
