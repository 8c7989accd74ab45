"""A cable from a guest to a tap device, for a test that makes a network of its own."""

from dataclasses import dataclass
from ipaddress import IPv6Network


@dataclass(frozen=True)
class Tap:
    """`name` is the device on this computer. `number` makes the guest's MAC address."""

    name: str
    number: int

    @property
    def mac(self) -> str:
        return f"52:54:00:00:00:{self.number:02x}"

    def address_in(self, network: str) -> str:
        """Returns the IPv6 address that the guest makes from its MAC address."""
        return str(IPv6Network(network)[0x5054_00FF_FE00_0000 + self.number])

    @property
    def link_local(self) -> str:
        """The guest has this address whatever its settings are."""
        return f"{self.address_in('fe80::/64')}%{self.name}"

    @property
    def netdev(self) -> str:
        # With no offloads, each packet has the size that it would have on a wire.
        return f"tap,id={self.name},ifname={self.name},script=no,downscript=no,vnet_hdr=off"
