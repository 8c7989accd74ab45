"""A broker that moves, and a link that goes silent. The gateway runs on this computer."""

import socket
import threading

import pytest

from emulator import free_port
from testbed import Site, wait_for


def test_the_brokers_name_gets_another_address(tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.1 broker.test\n")
    with Site(tmp_path, host="broker.test") as site:
        site.serve()
        gateway = site.gateway("roof")
        its_own_hosts = ["bwrap", "--dev-bind", "/", "/", "--bind", str(hosts), "/etc/hosts"]
        gateway.program.command[:0] = [*its_own_hosts, "--die-with-parent"]
        gateway.start().enqueue(3)
        gateway.drain()

        site.server.stop()
        hosts.write_text("127.0.0.2 broker.test\n")
        site.serve("127.0.0.2")
        gateway.enqueue(3)
        gateway.drain()
        gateway.assert_stored_once(site.stored())


class Nat:
    """A relay that can forget its connections, and tells neither end."""

    def __init__(self, to):
        self.listener, self.to = socket.create_server(("127.0.0.1", free_port())), to
        self.known, self.forgotten = [], []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            ends = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.to))
            self.known += ends
            for direction in (ends, ends[::-1]):
                threading.Thread(target=self.relay, args=direction, daemon=True).start()

    def relay(self, source, sink):
        while data := source.recv(65536):
            if source not in self.forgotten:
                sink.sendall(data)

    def forget(self):
        self.forgotten = list(self.known)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("readings", [0, 50])
def test_a_link_goes_silent_without_closing(tmp_path, readings):
    with Site(tmp_path) as site:
        site.serve()
        nat, gateway = Nat(site.port), site.gateway("roof")
        settings = gateway.folder / "pqiot.toml"
        port = str(nat.listener.getsockname()[1])
        settings.write_text(settings.read_text().replace(f"port = {site.port}", f"port = {port}"))
        gateway.start().enqueue(3)
        gateway.drain()

        nat.forget()
        gateway.enqueue(readings)
        wait_for(lambda: len(nat.known) > len(nat.forgotten), 180)
        gateway.enqueue(3)
        gateway.drain()
        gateway.assert_stored_once(site.stored())
