"""Order 1 and receipt 1, and the files in which a device and its site keep track of them."""

import json
import shutil

import pytest
import tomllib

from formats import envelope
from formats.device_root import DeviceRoot
from formats.released import ORDER_KEY, SAMPLES, assert_includes, load_json
from testbed import mosquitto_client, run

SEQUENCE = 1798697852
RECEIPT = {
    "sequence": SEQUENCE,
    "outcome": "updating",
    "detail": "The update to 9.9+small, in slot B, has yet to prove itself.",
}


@pytest.fixture
def device(site, tmp_path):
    """A gateway of `site` whose key for orders is the samples' placeholder."""
    device = DeviceRoot(tmp_path / "root")
    site.do("add-gateway", "roof")
    site.do("write", "roof", device.path / "card")
    key = load_json("order-1/order-key.json") | {"sequence": 0}
    device.write("card/broker/order.key", json.dumps(key))
    device.pqiot("device", "settings")
    device.write("run/pqiot-gateway/connected", "")  # as its service does once it has connected
    return device


def restore(device, *names):
    for name in names:
        shutil.copy(SAMPLES / "identity-1" / name, device.path / "identity")


def deliver(site, device, **changes):
    """Puts the site's keys in place of the order's placeholders, and has the device run it."""
    order = load_json("order-1/order.json") | changes
    site.do("renew", "roof")
    site.do("write", "roof", site.folder / "roof")
    order["keys"] = {
        name: (site.folder / "roof/broker" / name).read_text() for name in order["keys"]
    }
    encrypted = envelope.encrypt(ORDER_KEY, b"order", json.dumps(order).encode())
    device.write("run/pqiot-gateway/order", envelope.sign(site, encrypted))
    device.pqiot("device", "order")
    return order


def receipt(device):
    message = (device.path / "run/pqiot/receipt").read_bytes()
    return json.loads(envelope.decrypt(ORDER_KEY, b"receipt", message))


def test_an_order_sets_the_settings_keys_and_nodes_and_fetches_its_update(site, device):
    mock = '#!/bin/sh\necho "$@" >/data/curl-arguments\nexit 22\n'
    device.write("mocks/curl", mock).chmod(0o755)
    order = deliver(site, device)

    identity = device.path / "identity"
    assert tomllib.loads((identity / "pqiot.toml").read_text()) == tomllib.loads(order["settings"])
    assert len(order["keys"]) == 4
    for name, pem in order["keys"].items():
        assert (identity / "gateway/broker" / name).read_text() == pem
    nodes = tomllib.loads((identity / "gateway/nodes.toml").read_text())
    assert nodes == tomllib.loads((SAMPLES / "nodes-1.toml").read_text())
    fetched = (device.path / "data/curl-arguments").read_text().split()
    assert "https://updates.example.org/update.raucb" in fetched
    assert_includes(receipt(device), {"sequence": SEQUENCE, "outcome": "failed"})  # by the mock


def test_an_order_skips_the_update_and_the_nodes_that_the_device_has_had(site, device):
    """The order's digest is in updates.json, and its nodes' key ids are in given-nodes.json."""
    restore(device, "updates.json", "given-nodes.json")
    device.boot("B")
    device.set_boot_state((SAMPLES / "boot-state/u-boot-confirmed.bin").read_bytes())
    deliver(site, device)
    assert_includes(receipt(device), {"sequence": SEQUENCE, "outcome": "applied"})
    assert not (device.path / "identity/gateway/nodes.toml").exists()


def test_the_last_order_gives_the_receipt_and_is_not_run_again(site, device):
    restore(device, "last-order.json", "updates.json")
    device.set_boot_state((SAMPLES / "boot-state/u-boot-trial.bin").read_bytes())
    device.pqiot("device", "settings")
    assert_includes(receipt(device), {"sequence": SEQUENCE, "outcome": "updating"})
    assert "9.9+small" in receipt(device)["detail"]

    settings = device.path / "identity/pqiot.toml"
    deliver(site, device, update=None)
    assert "Café del Niño" not in settings.read_text()
    deliver(site, device, update=None, sequence=SEQUENCE + 1)
    assert "Café del Niño" in settings.read_text()


def test_the_site_reads_a_released_receipt_with_a_released_order_key(site):
    sample = SAMPLES / "order-1/receipt.bin"
    assert json.loads(envelope.decrypt(ORDER_KEY, b"receipt", sample.read_bytes())) == RECEIPT
    site.do("add-gateway", "roof")
    shutil.copy(SAMPLES / "order-1/order-key.json", site.dir / "gateways/roof/order.key")
    site.serve()
    client = mosquitto_client("mosquitto_pub", site.port, site.export("roof"))
    run(*client, "--retain", "-t", "pqiot/roof/receipt", "-f", sample)
    rows = json.loads(site.do("push", "roof", "--check", "--json", status=1).stdout)
    assert_includes(rows, [{"name": "roof", "outcome": "updating", "detail": RECEIPT["detail"]}])


def test_the_site_still_sends_orders_in_the_released_form(site):
    """A device of the released version may be receiving them."""
    site.do("add-gateway", "roof")
    shutil.copy(SAMPLES / "order-1/order-key.json", site.dir / "gateways/roof/order.key")
    site.serve()
    site.do("push", "roof", "--wait", 0)
    client = mosquitto_client("mosquitto_sub", site.port, site.export("roof"))
    signed = run(*client, "-C", 1, "-W", 60, "-F", "%x", "-t", "pqiot/roof/settings").stdout
    encrypted = envelope.verify(site, bytes.fromhex(signed))
    order = json.loads(envelope.decrypt(ORDER_KEY, b"order", encrypted))
    released = load_json("order-1/order.json")
    assert released.keys() <= order.keys() and released["keys"].keys() <= order["keys"].keys()
    assert order["sequence"] > SEQUENCE
    assert tomllib.loads(order["settings"])["gateway"]["name"] == "roof"
