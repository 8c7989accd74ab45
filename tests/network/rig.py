"""A router with a gateway on one side and a broker on the other. This computer is the router, in
the network namespace that scripts/test-network has made."""

import json
import re
from pathlib import Path

from devices import Device
from emulator import Server, Tap, Virt
from testbed import run

LAN, WAN, USB = Tap("lan", 1), Tap("wan", 2), Tap("usb", 3)
# The router is number 1 in each network, and the guest gets number 2 from DHCP.
IPV4 = {LAN: "192.0.2", WAN: "198.51.100", USB: "192.168.42"}
IPV6 = {LAN: "2001:db8:1::", WAN: "2001:db8:2::"}
BROKER_NAME, BROKER_IPV4 = "broker.test", f"{IPV4[WAN]}.2"
AZURE = "7783-7084-3265-9085-8269-3286-77"
# Google Cloud's MTU and /32 address, and the option that names Azure's WireServer.
AS_IN_A_CLOUD = [
    "--dhcp-option=option:mtu,1460",
    "--dhcp-option=option:netmask,255.255.255.255",
    f"--dhcp-option=121,{IPV4[WAN]}.1/32,0.0.0.0,0.0.0.0/0,{IPV4[WAN]}.1",
    f"--dhcp-option-force=245,{IPV4[WAN]}.1",
]
# After a change, the gateway may wait for a minute or more before it tries its broker again.
RECONNECT_TIMEOUT = 300


class Router:
    def __init__(self, programs):
        links = json.loads(run("ip", "-json", "link", "show", "up").stdout)
        assert len(links) == 1, "these tests need a network of their own: run make test-network"
        self.programs, self.servers = programs, {}
        for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
            Path("/proc/sys/net", setting).write_text("1")
        for tap, network in IPV4.items():
            run("ip", "tuntap", "add", tap.name, "mode", "tap")
            run("ip", "address", "add", f"{network}.1/24", "dev", tap.name)
            if tap in IPV6:
                run("ip", "address", "add", f"{IPV6[tap]}1/64", "dev", tap.name, "nodad")
            run("ip", "link", "set", tap.name, "up")

    def serve(self, tap, *options, dhcp=True, ipv6=False):
        """Restarts DHCP and DNS on one link. The broker's name has both kinds of address."""
        if tap in self.servers:
            self.servers[tap].stop()
        addresses = f"{BROKER_IPV4},{WAN.address_in(f'{IPV6[WAN]}/64')}"
        command = "dnsmasq --no-daemon --conf-file= --no-resolv --no-hosts --leasefile-ro".split()
        command += [
            "--bind-dynamic",
            f"--interface={tap.name}",
            "--except-interface=lo",
            "--no-ping",
        ]
        command += [f"--host-record={BROKER_NAME},{addresses}", "--local=/#/", *options]
        command += [f"--dhcp-range={IPV4[tap]}.2,{IPV4[tap]}.2"] * dhcp
        if ipv6:
            command += [
                f"--dhcp-range={IPV6[tap]},ra-only",
                f"--dhcp-option=option6:dns-server,[{IPV6[tap]}1]",
            ]
        name = f"dnsmasq-{len(self.programs.programs)}"
        self.servers[tap] = self.programs.program(name, *command).start()

    def drop_packets_above(self, size):
        """No ICMP message tells the sender."""
        rule = f"type filter hook forward priority 0; meta length > {size} counter drop;"
        run("nft", f"flush ruleset; table inet router {{ chain path {{ {rule} }}; }}")

    def dropped(self):
        return int(run("nft", "list", "ruleset").stdout.split("packets ")[1].split()[0])


class Gateway(Device):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.broker_address = f"{BROKER_IPV4}:443"
        self._file = self.site.dir / "gateways" / self.name / "pqiot.toml"
        self._own_settings = self._file.read_text()

    def make_machine(self, log):
        return Virt(self.card, log, [22], tap=LAN)

    def set(self, lines):
        """Adds to its file in the site, in place of what was added before."""
        self._file.write_text(f"{lines}\n{self._own_settings}")

    def configure(self, lines):
        """Like `set`, and applies the settings from its card."""
        self.set(lines)
        self.site.do("write", self.name, self.site.folder / "update")
        restart = "systemctl restart pqiot-settings && networkctl reload"
        self.copy_to_card(self.site.folder / "update", then=restart)

    def replug(self):
        self.ssh("ip address flush dev eth0 scope global && networkctl reconfigure eth0")

    def wait_for(self, condition):
        self.wait_until(
            lambda: self.run(condition, status=None).returncode == 0,
            f"`{condition}`",
            pause=1,
            stall_timeout=RECONNECT_TIMEOUT,
        )

    def restart_with_no_session(self):
        """Its next handshake is a full one, since Mosquitto forgets the sessions."""
        self.ssh("systemctl stop pqiot-gateway")
        self.broker.ssh("systemctl restart pqiot-broker")
        self.ssh("systemctl start pqiot-gateway")

    def reconnect(self):
        """Has it connect again, and returns the address from which it reaches the broker."""
        self.restart_with_no_session()
        self.wait_for("test -e /run/pqiot-gateway/connected")
        log = self.broker.ssh("journalctl -u pqiot-broker")
        return re.findall(r"New client connected from (\S+):\d+ as pqiot-gateway", log)[-1]


class Broker(Device):
    def make_machine(self, log):
        return Server(self.card.path, log, controller="nvme", tap=WAN, asset_tag=AZURE)
