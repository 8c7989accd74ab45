"""A site's gateway with one M4 node on a cable."""

import json
from contextlib import ExitStack

from testbed import run, wait_for
from testbed.m4 import Cable, QemuNode


def gateway_for(site, port):
    """Starts the gateway `roof`, which serves an M4 node on `port`."""
    if "m4_ports" not in (site.dir / "pqiot.toml").read_text():
        site.set("gateway", f'm4_ports = ["{port}"]')
    return site.gateway("roof").start()


def member(site, name="barn"):
    """Returns the node's entry in `pqiot fleet --json`."""
    report = json.loads(run("pqiot", "fleet", site.dir, "--json", status=None).stdout)
    return next(each for each in report["gateways"] if each["name"] == name)


def codes(entry):
    return {problem["code"] for problem in entry["problems"]}


def wait_for_readings(site, count):
    """Returns the collector's readings, once it has that many."""
    return wait_for(lambda: len(rows := site.stored()) >= count and rows, backoff=True)


def positions(rows):
    """Returns the epoch and the sequence of each reading, in order."""
    return sorted(tuple(map(int, row["id"].split("-")[1:])) for row in rows)


def assert_no_gaps(rows):
    found = positions(rows)
    assert found[0] == (1, 0)
    for (epoch, sequence), following in zip(found, found[1:]):
        assert following in [(epoch, sequence + 1), (epoch + 1, 0)], found


class Rig(ExitStack):
    def __init__(self, site, identity=None, firmware=None):
        super().__init__()
        self.site, self.port = site, site.folder / "port"
        self.node = QemuNode(site, identity or site.m4_node("barn"), firmware)
        self.plug_in()
        self.gateway = gateway_for(site, self.port)

    def plug_in(self):
        self.cable = self.enter_context(Cable(self.node.port, self.port))

    def unplug(self):
        self.close()

    def wait_for_log(self, text, count=1):
        """Waits until the gateway has logged `text` that many times."""
        self.gateway.program.wait_for_output(text, count)

    def wait_for_more_readings(self, count=3):
        return wait_for_readings(self.site, len(self.site.stored()) + count)
