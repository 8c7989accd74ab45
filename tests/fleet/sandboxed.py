"""A gateway image's own services, running in a sandbox on this computer.

All of pqiot is real. systemd, the journal and RAUC are mocks, and tests/boot has the real ones.
"""

import json
import shutil
import signal
from contextlib import suppress

from formats.device_root import DeviceRoot
from formats.released import SAMPLES
from testbed import Gateway, faked_clock, run, wait_for

INIT = """
mkdir -p /run/pqiot /run/pqiot-gateway /data/gateway
pqiot device settings
pqiot device monitor &
systemctl restart pqiot-gateway
watch() { while sleep 0.1; do [ ! -e /run/pqiot-gateway/$1 ] || timed pqiot device $1; done; }
watch order & watch request &
! grep -q pqiot.trial /proc/cmdline || timed pqiot device health || systemctl --no-block reboot
wait
"""
MOCKS = {
    "systemctl": """
unset LD_PRELOAD
echo "$*" >>/run/systemctl.log
case $* in
"stop pqiot-gateway") kill "$(cat /run/pid)"; flock /run/pid true; rm -rf /run/pqiot-gateway/* ;;
"restart pqiot-settings") pqiot device settings ;;
"restart pqiot-gateway"*)
    setsid sh -c 'exec 9>/run/pid; flock 9; echo $$ >&9; exec pqiot gateway' >>/data/log 2>&1 & ;;
show*) printf 'Id=each\\nActiveState=active\\n' ;;
list-units*) cat /failed-units 2>/dev/null || true ;;
esac""",
    "journalctl": '[ "$1" != --follow ] || exec tail -n +1 -f /run/journal; cat /run/journal',
    "rauc": "pqiot device bootloader set-state B bad && pqiot device bootloader set-primary B",
    "curl": 'while [ "$1" != --output ]; do shift; done; cp "/downloads/${4##*/}" "$2"',
    # Runs a command whose timeouts pass sooner, if there is a file with the factor.
    "timed": f"""[ ! -e /speed ] ||
    export LD_PRELOAD={faked_clock()["LD_PRELOAD"]} FAKETIME="+0 x$(cat /speed)"; exec "$@" """,
}


class SandboxedGateway(DeviceRoot):
    """Its card has been written by `site`. `bridge` is a port of the simulator's."""

    def __init__(self, site, name="roof", bridge="/no/bridge"):
        super().__init__(site.folder / f"{name}-root")
        self.site, self.name, self.settings = site, name, site.dir / f"gateways/{name}/pqiot.toml"
        site.gateway(name, bridge)
        site.do("write", name, self.path / "card")
        for mock, script in MOCKS.items():
            self.write(f"mocks/{mock}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.set_boot_state((SAMPLES / "boot-state/u-boot-flashed.bin").read_bytes())
        self._shared = ["--dev-bind", "/dev/pts", "/dev/pts", "--unshare-pid"]
        self._shared += ["--ro-bind-try", *[str(bridge).rpartition("/")[0]] * 2]
        command = self.command("sh", "-c", INIT, sandbox=self._shared)
        self.system = site.program(f"{name}-system", *command)
        self.queue = Gateway(site, self.path / "data/gateway")

    def power_on(self, slot="A", trial=False, speed=None):
        self.cut_power()
        for folder in ("run/pqiot", "run/pqiot-gateway"):
            shutil.rmtree(self.path / folder)
            (self.path / folder).mkdir()
        self.write("run/systemctl.log", "")
        self.write("run/journal", "")
        self.boot(slot, trial)
        self.set_speed(speed)
        self.system.start()
        self.status(lambda status: any(status["bridge"].values()))
        return self

    def cut_power(self):
        self.system.stop(signal.SIGKILL)
        run("flock", self.path / "run/pid", "true")

    def set_speed(self, factor):
        """Only what is sure to time out may be sped up. All else would then depend on the load."""
        (self.path / "speed").unlink(missing_ok=True)
        if factor:
            self.write("speed", str(factor))

    def read(self, name):
        return (self.path / name).read_text()

    def wait_for_systemctl(self, words):
        self.system.wait_until(lambda: words in self.read("run/systemctl.log"))

    def status(self, until=lambda _: True):
        def poll():
            with suppress(json.JSONDecodeError):
                status = json.loads(self.pqiot("status", "--json", status=None).stdout)
                return until(status) and status

        return wait_for(poll, backoff=True)

    def wait_until_connected(self):
        self.system.wait_until((self.path / "run/pqiot-gateway/connected").exists)
        return self

    def update_status(self):
        return json.loads(self.pqiot("update", "status", "--json").stdout)

    def configure(self, lines):
        """Adds to the [radio] section of its file in the site. Other sections may follow."""
        self.settings.write_text(f"{self.settings.read_text()}{lines}\n")

    def push(self, *options, status=0):
        """Returns the receipt's outcome and detail."""
        done = self.site.do("push", self.name, "--json", *options, status=status)
        [receipt] = json.loads(done.stdout)
        return receipt["outcome"], receipt["detail"]

    def sign(self, bundle, name):
        """Signs the bundle into /downloads, and returns the options that push it."""
        (self.path / "downloads").mkdir(exist_ok=True)
        self.site.do("sign", bundle, "--out", self.path / "downloads" / name)
        return ["--update", f"http://mock/{name}", "--bundle", self.path / "downloads" / name]
