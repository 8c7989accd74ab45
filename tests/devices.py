"""A gateway or a broker in QEMU, which a test can boot many times and manage as its admin would."""

import json
import os

from emulator import PEER, Card, RaspberryPi, Server, Virt, free_port
from emulator.card import ROOT_B
from testbed import fetch

DHCP_PORTS = {68, 546}
WITH_CARD = "/usr/libexec/pqiot/with-card"


def card_for(image, site, name):
    """Returns a copy of the image, after `pqiot site write` for that device."""
    card = Card.flash(image, site.folder / f"{name}.img")
    site.do("write", name, card.path)
    return card


class Device:
    """`name` is its name in `site`. It can download the files in `downloads` over HTTP."""

    def __init__(self, card, site, login, name):
        self.card, self.site, self.login, self.name = card, site, login, name
        self.machine, self.boots = None, 0
        self.broker_address = f"127.0.0.1:{site.port}"
        self.downloads, port = site.folder / f"{name}-downloads", free_port()
        self.downloads.mkdir()
        server = ["python3", "-m", "http.server", "--bind", "127.0.0.1", port]
        site.program(self.downloads.name, *server, cwd=self.downloads).start()
        self.services = {8000: port}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut_power()
        self.card.path.unlink()

    def make_machine(self, log, **options):
        raise NotImplementedError

    def power_on(self, **options):
        """Cuts the power first, if the device is running."""
        self.cut_power()
        self.boots, self.has_logged_in = self.boots + 1, False
        self.machine = self.make_machine(
            self.site.folder / f"{self.name}-{self.boots}.log", **options
        )

    def cut_power(self):
        if self.machine:
            self.machine.cut_power()

    def boot(self, slot="A", **options):
        """Powers on, and checks that `slot` comes up with no failed unit."""
        self.power_on(**options)
        self.messages = self.machine.messages()
        if self.messages[-1] != f"ready: slot {slot}, system running, failed units: none":
            raise self.machine.error(f"slot {slot} did not come up without a failed unit")

    def wait_for_console(self, text, **options):
        """Returns the first line of this boot that contains `text`."""
        return self.machine.console(text, **options)[-1]

    def wait_for_shutdown(self):
        self.machine.wait_for_exit()

    def wait_until(self, condition, awaited, pause=0.5, **options):
        return self.machine.wait_until(condition, awaited, pause=pause, **options)

    def run(self, command, **options):
        """Runs a shell command over SSH. The options are those of `Login.run`."""
        if not self.has_logged_in:
            self.login.wait_for(self.machine)
            self.has_logged_in = True
        return self.login.run(self.machine, command, **options)

    def ssh(self, command, **options):
        """Like `run`, but returns only the standard output."""
        return self.run(command, **options).stdout

    def with_card(self, command, **options):
        """Like `ssh`, with the FAT partition mounted on /card."""
        return self.ssh(f"{WITH_CARD} sh -c '{command}'", **options)

    def copy_to_card(self, folder, then="true"):
        """Copies a folder onto the FAT partition with tar and SSH, and then runs a command."""
        self.unpack(folder, f"{WITH_CARD} tar -xoC /card && {then}")

    def unpack(self, folder, command):
        """Gives a command on the device a tar archive of the folder."""
        ssh = self.login.command(self.machine, command)
        pipeline = ["sh", "-c", 'tar -cC "$0/.." "${0##*/}" | "$@"', folder, *ssh]
        done = self.machine.supervise(pipeline, f"the copy of {folder.name}")
        assert done.returncode == 0, done.stderr

    def pqiot(self, arguments, **options):
        return json.loads(self.ssh(f"pqiot {arguments} --json", **options))

    def listening_ports(self):
        """Returns the TCP addresses and the UDP ports."""
        tcp, udp = (
            {line.split()[3] for line in self.ssh(f"netstat -ln{kind}").splitlines()[2:]}
            for kind in "tu"
        )
        return tcp, {int(address.rsplit(":", 1)[1]) for address in udp}

    def unit_property(self, unit, name):
        return self.ssh(f"systemctl show --value -p {name} pqiot-{unit}").strip()

    def assert_restarted_after_hanging(self, *units):
        assert {self.unit_property(unit, "NRestarts") for unit in units} == {"0"}
        self.ssh("kill -STOP " + " ".join(self.unit_property(unit, "MainPID") for unit in units))
        for unit in units:
            self.wait_until(
                lambda unit=unit: self.unit_property(unit, "NRestarts") == "1",
                f"the watchdog to restart pqiot-{unit}",
                stall_timeout=400,
                pause=5,
            )
            assert "Watchdog timeout" in self.ssh(f"journalctl -u pqiot-{unit}")

    def assert_broker_survives_a_damaged_file(self, is_reported=lambda: True):
        file = "/data/broker/mosquitto.db"
        self.ssh("systemctl restart pqiot-broker")
        assert "cannot check" not in self.ssh("journalctl -u pqiot-broker")
        assert "Mosquitto" not in self.findings("storage")
        self.ssh(
            f"systemctl stop pqiot-broker && echo garbage >{file} && chown pqiot-broker {file}"
        )
        self.ssh("systemctl start pqiot-broker")
        self.wait_until(
            lambda: any(address.endswith(":8883") for address in self.listening_ports()[0]),
            "Mosquitto to listen",
        )
        assert "warning: Mosquitto's file was damaged" in self.findings("storage")
        self.wait_until(is_reported, "the report of the damage")
        self.ssh(f"rm {file}.damaged")

    def findings(self, name):
        """Returns what `pqiot doctor` finds in the checks of that name."""
        checks = [check for check in self.pqiot("doctor", status=None) if check["name"] == name]
        return "\n".join(f"{check['verdict']}: {check['finding']}" for check in checks)

    def slots(self):
        """Returns the running slot, the state of A and of B, and the last update's outcome."""
        status = self.pqiot("update status")
        outcome = (status["last_update"] or {}).get("fate")
        return (status["running"], *(slot["state"] for slot in status["slots"]), outcome)

    def url(self, name):
        return f"http://{PEER}:8000/{name}"

    def publish_bundle(self, bundle, name):
        """Signs the bundle into `downloads`, and returns the signed file."""
        self.site.do("sign", bundle, "--out", self.downloads / name)
        return self.downloads / name

    def push(self, *arguments, status=0, **options):
        """Runs `pqiot site push`, and returns the receipt's outcome and detail."""
        command = ["pqiot", "site", "push", self.site.dir, self.name, "--json"]
        command += ["--broker", self.broker_address, *arguments]
        done = self.machine.supervise(command, "the receipt of an order", **options)
        assert done.stdout and status in (None, done.returncode), done.stdout + done.stderr
        [receipt] = json.loads(done.stdout)
        return receipt["outcome"], receipt["detail"]

    def ask(self, request, *arguments):
        """Runs `pqiot site doctor`, `log` or `restart`, and returns its output."""
        command = ["pqiot", "site", request, self.site.dir, self.name, "--wait", 300, *arguments]
        command += ["--broker", self.broker_address]
        done = self.machine.supervise(command, f"its answer to `site {request}`")
        assert done.stdout, done.stderr
        return done.stdout

    def problems(self):
        """Returns the codes that `pqiot fleet` has for it."""
        command = ["pqiot", "fleet", self.site.dir, "--json"]
        command += ["--broker", self.broker_address]
        fleet = json.loads(self.machine.supervise(command, "the fleet's report").stdout)
        devices = {each["name"]: each for each in fleet["gateways"]} | {"broker": fleet["broker"]}
        return {problem["code"] for problem in devices[self.name]["problems"]}

    def order_update(self, name, *options):
        bundle = ["--update", self.url(name), "--bundle", self.downloads / name]
        self.push(*bundle, "--wait", 0, *options)

    def final_receipt(self):
        """Waits until the last order has an outcome, and returns it with its detail."""

        def poll():
            receipt = self.push("--check", status=None)
            return receipt[0] not in ("waiting", "updating") and receipt

        return self.wait_until(poll, "the outcome of the last order")

    def cut_power_during_update(self, command):
        """Cuts it while RAUC writes slot B. The slot is zeroed first, to show when that begins."""
        start = self.card.partition(ROOT_B)[0]

        def is_written():
            with self.card.path.open("rb") as file:
                return any(os.pread(file.fileno(), 4096, start + (8 << 20)))

        self.ssh("dd if=/dev/zero of=/dev/pqiot/root_b bs=1M count=16 conv=fsync")
        assert not is_written()
        self.ssh(f"{command} >/dev/kmsg 2>&1 </dev/null &")
        self.wait_until(is_written, "RAUC to write slot B", pause=0.05)
        self.cut_power()


class GatewayDevice(Device):
    """Its site's broker runs on this computer. `boards` names the boards of `field` on its USB."""

    def __init__(self, card, site, login, name, field, boards=("bridge",)):
        super().__init__(card, site, login, name)
        self.field, self.boards = field, [field.ports / board for board in boards]
        self.services[site.port] = site.port

    def make_machine(self, log, on_raspberry_pi=False, **options):
        if on_raspberry_pi:
            return RaspberryPi(self.card, log)
        return Virt(self.card, log, [22, 80], self.boards, self.services, **options)

    def get(self, path):
        """Returns a page from its web server."""
        return fetch(self.page_url(path))

    def page_url(self, path):
        return f"http://127.0.0.1:{self.machine.ports[80]}/{path}"

    def status(self, until):
        """Returns the first `pqiot status --json` that satisfies `until`."""

        def poll():
            status = self.pqiot("status")
            return until(status) and status

        return self.wait_until(poll, "a change in `pqiot status`")

    def fail_both_trial_boots(self, slot):
        """Lets U-Boot use up the tries of a slot that has no kernel."""
        for _ in range(2):
            self.power_on(on_raspberry_pi=True)
            self.wait_for_console(f"slot {slot} does not boot")
            self.wait_for_shutdown()


class BrokerDevice(Device):
    """`ports` maps its ports to ports on loopback, which stay the same in every boot."""

    def __init__(self, card, site, login, ports):
        super().__init__(card, site, login, "broker")
        self.ports, self.port, self.benchmark_port = ports, ports[8883], ports[8884]

    def make_machine(self, log):
        return Server(self.card.path, log, self.ports, services=self.services)

    def boot(self, slot="A"):
        super().boot(slot)
        self.wait_for_console("collecting from")

    def wait_for_delivery(self, gateway):
        """Waits until it has confirmed all that a gateway on this computer has queued."""
        self.wait_until(lambda: gateway.waiting() <= 0, "it to confirm the readings", pause=0.1)
