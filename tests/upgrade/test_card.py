"""A card of the last release takes this release's bundle. That card boots only on raspi3b, where
there is no network, so each boot runs a script from its boot partition."""

import json

import pytest

from boot.slots import add_unit_to_slot
from compat.conftest import install, site  # noqa: F401
from emulator import Card, RaspberryPi
from emulator.card import KERNEL_A, KERNEL_B

UNIT = b"""[Unit]
After=pqiot-gateway.service pqiot-export.service
[Service]
ExecStart=/usr/libexec/pqiot/with-card sh -e /card/step.sh
StandardOutput=kmsg
SyslogLevel=notice
"""
STORE = """
systemctl stop pqiot-gateway
rm /data/gateway/queue.sqlite*
cp /card/queue.sqlite* /data/gateway/
chown pqiot-gateway: /data/gateway/*
systemctl start pqiot-gateway
pqiot bench --suite cpu --algorithms X25519 --iterations 3 --out /data/results/0001-old
"""
RECORD = """
until pqiot status --json >/card/status.json 2>/dev/null; do sleep 3; done
pqiot update status --json >/card/update.json
hostname >/card/kept.txt
sha256sum /identity/gateway/broker/* /identity/local/* /data/results/0001-old/*.csv >>/card/kept.txt
cat /run/pqiot/wpa_supplicant.conf | grep -e psk= -e '.ssid=' | grep -v scan >>/card/kept.txt
"""
INSTALL = "pqiot update install /card/new.raucb"
CONFIRMED = "until pqiot update status | grep -q 'is confirmed'; do sleep 5; done"


@pytest.fixture
def card(site, install, image, pytestconfig):  # noqa: F811
    """The released program has set it up, and queued 50 readings for it."""
    card = Card.flash(pytestconfig.getoption("--released-image"), site.folder / "card.img")
    site.set("benchmark", "enabled = false")
    site.set("wifi", 'ssid = "Barn"\npassword = "battery staple"\ncountry = "DE"')
    gateway = site.gateway("roof").start()
    gateway.enqueue(50)
    gateway.program.stop()
    site.do("write", "roof", card.path)
    for file in (site.folder / "roof").glob("queue.sqlite*"):
        card.write(file.name, file.read_bytes())
    install("new")
    site.do("sign", image.with_suffix(".raucb"), "--out", site.folder / "new.raucb")
    card.write("new.raucb", (site.folder / "new.raucb").read_bytes())
    yield card
    card.path.unlink()


def boot(card, name, script):
    """Returns the running slot and the update's outcome, and what the device has kept."""
    card.write("step.sh", script.encode())
    with RaspberryPi(card, card.path.with_name(f"{name}.log")) as guest:
        guest.stall_timeout = 600
        guest.wait_for_exit()
    update, status = (json.loads(card.read(f"{name}.json")) for name in ("update", "status"))
    outcome = (update["last_update"] or {}).get("fate")
    return (update["running"], outcome), (status["queue"]["waiting"], card.read("kept.txt"))


def test_it_takes_the_bundle_keeps_its_data_and_can_go_back_during_the_trial(card):
    add_unit_to_slot(card, KERNEL_A, UNIT)
    state, data = boot(card, "released", STORE + RECORD + INSTALL)
    assert state == ("A", None) and data[0] == 50 and b"psk=" in data[1]

    # Without its health check, the trial lasts until it is given up.
    add_unit_to_slot(card, KERNEL_B, UNIT, "systemd.mask=pqiot-health.service")
    assert boot(card, "trial", RECORD + "pqiot update revert") == (("B", "pending"), data)
    assert boot(card, "back", RECORD + INSTALL) == (("A", "rolled-back"), data)

    add_unit_to_slot(card, KERNEL_B, UNIT)
    assert boot(card, "kept", CONFIRMED + RECORD + "reboot") == (("B", "confirmed"), data)
