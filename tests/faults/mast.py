"""A site's gateway in QEMU, with simulated nodes, and its broker on this computer."""

from contextlib import contextmanager

from devices import Device
from emulator import PEER, Field, Guest, Login
from field.simulation import acknowledged, epoch_and_sequence
from support import wait_for
from testbed import Site, days_from_now


class Mast(Device):
    def make_machine(self, log, **how):
        services = self.services | {self.site.port: self.site.port}
        return Guest(self.card, log, [22], [self.field.ports / "bridge"], services, **how)

    def acknowledged(self):
        return acknowledged(self.field, "bridge")

    def takes_readings(self, count=3):
        goal = len(self.acknowledged()) + count
        wait_for(lambda: len(self.acknowledged()) >= goal, 600)

    def carries_on(self):
        """It takes new readings, and all that it has ever acknowledged reach the collector."""
        self.takes_readings()
        owed = self.acknowledged()
        wait_for(lambda: owed <= self.collected(), 300, pause=1)

    def collected(self):
        return {
            (int(it["node"].removeprefix("node-")), *epoch_and_sequence(it))
            for it in self.site.stored()
        }

    def set(self, lines):
        """Its own settings in the site's folder, in place of any that were set this way."""
        (self.site.dir / "gateways/mast/pqiot.toml").write_text(f"{lines}\n{self.own_settings}")


@contextmanager
def mast(image, folder):
    """Written, and not yet booted. Its certificates were made yesterday."""
    login, yesterday = Login(folder / "key"), days_from_now(-1)
    options = ["--ssh-key", folder / "key.pub", "--host", "127.0.0.1"]
    with Site(folder, *options, host=PEER, env=yesterday) as site, Field(folder / "ports") as field:
        site.set("benchmark", "enabled = false")
        site.do("add-gateway", "mast", env=yesterday)
        for name in (f"node-{number + 1}" for number in range(3)):
            site.do("add-node", "mast", name, "--port", field.add_node(name), "--interval", 5)
        field.add_bridge()
        with Mast(image, site, login, "mast") as it:
            it.field, it.own_settings = field, (site.dir / "gateways/mast/pqiot.toml").read_text()
            yield it
