"""Orders and updates, on a gateway that the desk reaches only through the broker."""

import pytest

import bundles
from support import run
from testbed import mosquitto_client


@pytest.fixture(scope="module", autouse=True)
def things_to_keep(mast):
    mast.ssh("mkdir /data/results/mine && echo kept >/data/results/mine/x && sync")


def installing(mast, bundle):
    """The command. QEMU's USB is too slow for a whole bundle, so that goes onto the card."""
    signed = mast.offer(bundle, f"{mast.boots}.raucb")
    mast.card.write("update.raucb", signed.read_bytes())
    return "/usr/libexec/pqiot/with-card pqiot update install /card/update.raucb"


def assert_all_is_kept(mast):
    assert mast.ssh("hostname && cat /data/results/mine/x").split() == ["mast", "kept"]
    assert "enabled = false" in mast.ssh("cat /run/pqiot/gateway.toml")
    mast.carries_on()


def test_settings_and_a_renewed_certificate_arrive(mast):
    mast.site.set("radio", "power = 7")
    mast.site.do("renew", "mast")
    assert mast.push() == ("applied", "the new settings and keys are in effect")
    assert "power = 7" in mast.ssh("cat /run/pqiot/gateway.toml")
    mast.site.do("revoke", "mast", "--old")
    assert mast.push() == ("applied", "nothing needed changing")
    mast.carries_on()


def test_an_old_or_altered_order_changes_nothing(mast):
    """As a broker in a stranger's hands would deliver them."""
    mast.site.do("add-subscriber", "nosy")
    listen = [*mosquitto_client("mosquitto_sub", mast.site.port, mast.site.export("nosy")), "-C", 1]
    old = run(*listen, "-F", "%x", "-t", "pqiot/mast/settings").stdout.strip()
    assert mast.push()[0] == "applied"
    altered = old[:400] + ("0" if old[400] != "0" else "1") + old[401:]
    for order, refusal in ((old, "it is older than the last one"), (altered, "it is not signed")):
        deliver = "cd /run/pqiot-gateway && xxd -r -p >new && mv new order"
        mast.ssh(deliver, input=order)
        mast.says(f"an order is refused: {refusal}")


def test_a_change_that_cuts_it_off_is_undone(mast):
    mast.set(f'broker = {{ host = "10.0.2.100", port = {mast.site.port + 1} }}')
    outcome, detail = mast.push(status=1)
    assert outcome == "undone" and "did not reach the broker" in detail
    mast.set("")
    mast.carries_on()


def test_a_power_cut_in_an_update_leaves_the_old_slot(mast, image):
    mast.cut_an_update_short(installing(mast, image.with_suffix(".raucb")))
    mast.boot("A")
    assert mast.slots() == ("A", "good", "bad", None)
    assert_all_is_kept(mast)


def test_an_update_is_kept_with_no_uplink_and_after_a_cut_in_its_trial(mast, image):
    mast.site.server.stop()
    assert "tries slot B" in mast.ssh(installing(mast, image.with_suffix(".raucb")), status=None)
    mast.goes_down()
    mast.power_on()
    mast.says("booting slot B")
    mast.boot("B")
    assert "slot B is healthy, and is kept" in mast.messages
    assert mast.slots() == ("B", "good", "good", "confirmed")
    mast.site.serve()
    assert_all_is_kept(mast)


def test_revert_goes_back(mast):
    mast.ssh("pqiot update revert", status=None)
    mast.goes_down()
    mast.boot("A")
    assert mast.slots() == ("A", "good", "good", "rolled-back")
    assert_all_is_kept(mast)


def test_an_update_whose_gateway_fails_is_rolled_back(mast, image, tmp_path):
    broken = bundles.broken(image, tmp_path / "broken", "pqiot-gateway")
    mast.ssh(installing(mast, broken), status=None)
    mast.goes_down()
    mast.power_on()
    assert "pqiot-gateway.service keeps stopping" in mast.says("slot B has failed its trial")
    mast.goes_down()
    mast.boot("A")
    assert mast.slots() == ("A", "good", "bad", "rolled-back")
    assert_all_is_kept(mast)


def fail_both_tries(mast):
    for _ in range(2):
        mast.power_on()
        mast.says("slot B does not boot")
        mast.machine.process.wait(60)


def test_an_ordered_update_that_has_no_kernel_is_undone(mast, tmp_path):
    mast.offer(bundles.small(tmp_path, "rpi3"), "small.raucb")
    mast.order_update("small.raucb")
    mast.goes_down()
    fail_both_tries(mast)
    mast.boot("A")
    assert mast.outcome()[0] == "undone"


def test_a_stick_is_installed_once(mast, tmp_path):
    stick, signed = tmp_path / "stick", mast.offer(bundles.small(tmp_path, "rpi3"), "stick.raucb")
    run("mkfs.fat", "-C", stick, 64 << 10)
    run("mcopy", "-i", stick, signed, "::Update.raucb")
    mast.power_on(stick=stick)
    mast.says("the next boot tries slot B")
    mast.goes_down()
    fail_both_tries(mast)
    mast.boot("A", stick=stick)
    mast.says("has been installed before")
    assert_all_is_kept(mast)
