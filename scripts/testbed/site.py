"""A site made by `pqiot site`, with its broker and gateways on this computer."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Optional

from emulator import free_port

from .clients import parse_csv
from .gateway import Gateway
from .process import Programs, run


class Site(Programs):
    """The site's own folder is `dir`. Logs, gateways and exported files are beside it."""

    def __init__(
        self,
        folder: Path,
        *options: object,
        host: str = "127.0.0.1",
        port: Optional[int] = None,
        env: Optional[Mapping[str, object]] = None,
        band: Optional[int] = 915,
    ) -> None:
        """Runs `pqiot site init` with `options`."""
        super().__init__(folder)
        self.dir = folder / "site"
        self.port, self.page = port or free_port(), f"127.0.0.1:{free_port()}"
        self.do("init", "--host", host, "--port", self.port, *options, env=env)
        if band:
            self.set("radio", f"band = {band}")

    def do(
        self, command: str, *arguments: object, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Runs `pqiot site COMMAND` on this site. `options` are those of `run`."""
        return run("pqiot", "site", command, self.dir, *arguments, **options)

    def set(self, section: str, lines: str) -> None:
        """Adds `lines` to a section of the site's pqiot.toml."""
        file = self.dir / "pqiot.toml"
        text, heading = file.read_text(), f"[{section}]\n"
        if heading not in text:
            text += heading
        file.write_text(text.replace(heading, f"{heading}{lines}\n"))

    def listed(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Returns the rows of `pqiot site list`, by name and role."""
        rows = json.loads(self.do("list", "--json").stdout)
        return {(row["name"], row["role"]): row for row in rows}

    def serve(self, address: str = "127.0.0.1", **env: object) -> None:
        """Starts `pqiot site serve` as `self.server`, and waits until its collector is ready."""
        where = ["--listen", f"{address}:{self.port}", "--page", self.page]
        self.server = self.program(
            f"serve-{len(self.programs)}", "pqiot", "site", "serve", self.dir, *where
        )
        self.server.start(**env).wait_for_output("collecting from")

    def mosquitto_pid(self) -> int:
        """Returns the process id of the Mosquitto that `self.server` runs."""
        return int(run("pgrep", "--parent", self.server.process.pid, "mosquitto").stdout)

    def export(self, name: str, **options: Any) -> Path:
        """Returns a new folder with a member's ca.crt, client.crt and client.key."""
        self.do("export", name, "--out", self.folder / f"{name}-files", **options)
        return self.folder / f"{name}-files"

    def gateway(self, name: str, bridge: object = "/no/bridge") -> Gateway:
        """Adds the gateway if it is new, and writes it into a folder. `bridge` is a serial port."""
        settings = self.dir / "gateways" / name / "pqiot.toml"
        if not settings.exists():
            self.do("add-gateway", name)
        # Without a port, the gateway would probe this computer's serial devices.
        if f'port = "{bridge}"' not in settings.read_text():
            settings.write_text(settings.read_text() + f'port = "{bridge}"\n')
        self.do("write", name, self.folder / name)
        return Gateway(self, self.folder / name)

    def m4_node(self, name: str, interval: int = 1) -> Path:
        """Adds the M4 node if it is new, and returns a file with its identity."""
        settings = self.dir / "m4-nodes" / name / "pqiot.toml"
        if not settings.exists():
            self.do("add-m4-node", name)
        settings.write_text(f"[m4]\ninterval = {interval}\n")
        self.do("write", name, self.folder / f"{name}.hex")
        return self.folder / f"{name}.hex"

    def stored(self, *options: object) -> list[dict[str, str]]:
        """Returns the rows of `pqiot export` for the collector's database."""
        return parse_csv(run("pqiot", "export", self.dir, *options).stdout)
