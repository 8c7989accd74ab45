"""A gateway that belongs to no site, and publishes to a plain Mosquitto with no collector."""

import json
import signal
from pathlib import Path
from typing import Any

from emulator import free_port

from .clients import mosquitto_client
from .gateway import Gateway
from .process import Programs, run


class Mosquitto:
    """A broker that accepts only the TLS `groups`. Its clients' files are in `keys`."""

    def __init__(self, programs: Programs, groups: str) -> None:
        folder = programs.folder
        self.port, self.keys, self._acl = free_port(), folder / "broker", folder / "acl"
        self.keys.mkdir()
        # One certificate serves as the CA's, the broker's and the client's.
        run(
            *"openssl req -x509 -newkey ML-DSA-65 -noenc -subj /CN=test -days 3650".split(),
            *"-addext subjectAltName=IP:127.0.0.1 -keyout client.key -out client.crt".split(),
            cwd=self.keys,
        )
        (self.keys / "ca.crt").symlink_to("client.crt")
        (folder / "openssl.cnf").write_text(
            "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = policy\n"
            f"[policy]\nGroups = {groups}\n"
        )
        self._acl.write_text("pattern readwrite #\n")
        (folder / "mosquitto.conf").write_text(
            "user root\npersistence true\nmax_queued_messages 100000\nacl_file acl\n"
            f"set_tcp_nodelay true\nlistener {self.port} 127.0.0.1\ncafile broker/ca.crt\n"
            "certfile broker/client.crt\nkeyfile broker/client.key\n"
            "require_certificate true\nuse_identity_as_username true\n"
        )
        self.program = programs.program(
            "mosquitto", "mosquitto", "-c", "mosquitto.conf", cwd=folder
        )

    def start(self) -> None:
        starts = self.program.output().count(" running")
        self.program.start(OPENSSL_CONF="openssl.cnf").wait_for_output(" running", starts + 1)

    def stop(self) -> None:
        self.program.stop()

    def configure(self, lines: str) -> None:
        """Adds to mosquitto.conf, for the next start."""
        with (self.keys.parent / "mosquitto.conf").open("a") as file:
            file.write(f"{lines}\n")

    def set_acl(self, rules: str) -> None:
        """Replaces the access rules, and waits until the running broker reloads them."""
        reloads = self.program.output().count("Reloading config")
        self._acl.write_text(rules)
        self.program.process.send_signal(signal.SIGHUP)
        self.program.wait_for_output("Reloading config", reloads + 1)

    def client(self, program: str) -> list[object]:
        """Returns a command line for mosquitto_pub or mosquitto_sub, without the topic."""
        return mosquitto_client(program, self.port, self.keys)

    def retained(self, topics: str) -> dict[str, Any]:
        """Returns the retained JSON messages that match `topics`, by topic."""
        command = [*self.client("mosquitto_sub"), "-v", "--retained-only", "-W", 1, "-t", topics]
        lines = run(*command, status=None).stdout.splitlines()
        return {topic: json.loads(text) for topic, text in (line.split(" ", 1) for line in lines)}


class StandaloneGateway(Gateway):
    """A gateway in `folder` with a `broker` of its own. Neither has been started."""

    def __init__(self, folder: Path, settings: str = "", groups: str = "X25519MLKEM768") -> None:
        super().__init__(Programs(folder), folder)
        self.broker = Mosquitto(self.programs, groups)
        self.configure(settings)

    def configure(self, settings: str) -> None:
        """Writes a pqiot.toml with the broker's address and `settings`."""
        broker = f'host = "127.0.0.1", port = {self.broker.port}, collector = false'
        (self.folder / "pqiot.toml").write_text(f"broker = {{ {broker} }}\n{settings}")
