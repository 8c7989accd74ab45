"""A site's gateway in QEMU, with simulated nodes, and its broker on this computer."""

from contextlib import contextmanager

from devices import GatewayDevice, card_for
from emulator import PEER, Field, Login
from field.simulation import acknowledged, epoch_and_sequence
from testbed import Site, days_from_now

NAME = "hilltop"
# After a fault, the gateway may wait for a minute or more before it tries its broker again.
RECONNECT_TIMEOUT = 300


class RemoteGateway(GatewayDevice):
    def __init__(self, card, site, login, field):
        super().__init__(card, site, login, NAME, field)
        self._settings_file = site.dir / "gateways" / NAME / "pqiot.toml"
        self._own_settings = self._settings_file.read_text()

    def acknowledged(self):
        return acknowledged(self.field, "bridge")

    def collected(self):
        return {
            (int(row["node"].removeprefix("node-")), *epoch_and_sequence(row))
            for row in self.site.stored()
        }

    def wait_for_readings(self, count=3):
        for goal in range(len(self.acknowledged()), len(self.acknowledged()) + count):
            self.wait_until(lambda goal=goal: len(self.acknowledged()) > goal, "a reading", 0.05)

    def wait_until_all_is_collected(self):
        expected = self.acknowledged()
        self.wait_until(
            lambda: expected <= self.collected(),
            "its readings at the collector",
            stall_timeout=RECONNECT_TIMEOUT,
        )

    def assert_delivers_readings(self):
        """Checks that it takes new readings, and that every acknowledged one is collected."""
        self.wait_for_readings()
        self.wait_until_all_is_collected()

    def set(self, lines):
        """Adds to its own settings in the site's folder, in place of what was added before."""
        self._settings_file.write_text(f"{lines}\n{self._own_settings}")


@contextmanager
def remote_gateway(image, folder):
    """Yields one that has not been booted. Its certificates were made yesterday."""
    login, yesterday = Login(folder / "key"), days_from_now(-1)
    options = ["--ssh-key", folder / "key.pub", "--host", "127.0.0.1"]
    with Site(folder, *options, host=PEER, env=yesterday) as site, Field(folder / "ports") as field:
        site.set("benchmark", "enabled = false")
        site.do("add-gateway", NAME, env=yesterday)
        for name in (f"node-{number + 1}" for number in range(3)):
            site.do("add-node", NAME, name, "--port", field.add_node(name), "--interval", 5)
        field.add_bridge()
        with RemoteGateway(card_for(image, site, NAME), site, login, field) as gateway:
            yield gateway
