"""NAME.local, when something else on the network answers to it for a while."""

from network.mocks import MdnsNeighbour
from network.rig import IPV4, LAN


def test_the_name_comes_back_after_a_conflict(gateway):
    neighbour = MdnsNeighbour(f"{IPV4[LAN]}.1", "mast")
    assert gateway.wait_until(neighbour.look_up, "an answer to its name") == f"{IPV4[LAN]}.2"

    def has_given_way():
        neighbour.claim()
        return gateway.machine.log.read_bytes().count(b"claiming mast.local again") > before

    before = gateway.machine.log.read_bytes().count(b"claiming mast.local again")
    # It takes a conflict to heart only while it probes for its name, as it does when it starts.
    gateway.ssh("systemctl --no-block restart systemd-resolved")
    gateway.wait_until(has_given_way, "a conflict", pause=0.1)
    assert "Hostname conflict" in gateway.ssh("journalctl -u systemd-resolved")
    assert (
        gateway.wait_until(neighbour.look_up, "its name to come back", pause=3) == f"{IPV4[LAN]}.2"
    )
