"""Orders and updates, on a gateway that its admin reaches only through the broker."""

import pytest

import bundles
from testbed import mosquitto_client, run


@pytest.fixture(scope="module", autouse=True)
def things_to_keep(gateway):
    gateway.ssh("mkdir /data/results/mine && echo kept >/data/results/mine/x && sync")


def install_command(gateway, bundle):
    gateway.publish_bundle(bundle, f"{gateway.boots}.raucb")
    return f"pqiot update install {gateway.url(f'{gateway.boots}.raucb')}"


def assert_all_is_kept(gateway):
    assert gateway.ssh("hostname && cat /data/results/mine/x").split() == ["hilltop", "kept"]
    assert "enabled = false" in gateway.ssh("cat /run/pqiot/gateway.toml")
    gateway.assert_delivers_readings()


def test_settings_and_a_renewed_certificate_arrive(gateway):
    gateway.site.set("web", "readings = true")
    gateway.site.do("renew", "hilltop")
    assert gateway.push() == ("applied", "it runs with the new settings and keys")
    assert "readings = true" in gateway.ssh("cat /run/pqiot/gateway.toml")
    gateway.site.do("revoke", "hilltop", "--old")
    assert gateway.push()[0] == "applied"
    assert (
        gateway.ssh("cat /identity/gateway/broker/crl.pem")
        == (gateway.site.dir / "crl.pem").read_text()
    )
    assert gateway.push() == ("applied", "nothing needed changing")
    gateway.assert_delivers_readings()


def test_an_old_or_altered_order_changes_nothing(gateway):
    """They are delivered as a compromised broker would deliver them."""
    gateway.site.do("add-subscriber", "eavesdropper")
    listen = [
        *mosquitto_client("mosquitto_sub", gateway.site.port, gateway.site.export("eavesdropper")),
        "-C",
        1,
    ]
    old = run(*listen, "-F", "%x", "-t", "pqiot/hilltop/settings").stdout.strip()
    assert gateway.push()[0] == "applied"
    altered = old[:400] + ("0" if old[400] != "0" else "1") + old[401:]
    for order, refusal in ((old, "it is older than the last one"), (altered, "it is not signed")):
        deliver = "cd /run/pqiot-gateway && xxd -r -p >new && mv new order"
        gateway.ssh(deliver, input=order)
        gateway.wait_for_console(f"an order is refused: {refusal}")


def test_a_change_that_cuts_it_off_is_undone(gateway):
    gateway.set(f'broker = {{ host = "10.0.2.100", port = {gateway.site.port + 1} }}')
    outcome, detail = gateway.push(status=1, stall_timeout=400)  # it tries for three minutes
    assert outcome == "undone" and "did not reach the broker" in detail
    gateway.set("")
    gateway.assert_delivers_readings()


def test_a_power_cut_in_an_update_leaves_the_old_slot(gateway, image):
    gateway.cut_power_during_update(install_command(gateway, image.with_suffix(".raucb")))
    gateway.boot("A")
    assert gateway.slots() == ("A", "good", "bad", None)
    assert_all_is_kept(gateway)


def test_an_update_is_kept_with_no_uplink_if_it_had_none_and_after_a_cut_in_its_trial(
    gateway, image
):
    gateway.site.server.stop()
    gateway.status(lambda status: not status["broker"]["group"])
    assert "tries slot B" in gateway.ssh(
        install_command(gateway, image.with_suffix(".raucb")), status=None
    )
    gateway.wait_for_shutdown()
    gateway.power_on(on_raspberry_pi=True)
    gateway.wait_for_console("booting slot B")
    gateway.boot("B")
    assert "slot B is healthy, and is kept" in gateway.messages
    assert gateway.slots() == ("B", "good", "good", "confirmed")
    gateway.site.serve()
    assert_all_is_kept(gateway)


def test_revert_goes_back(gateway):
    gateway.ssh("pqiot update revert", status=None)
    gateway.wait_for_shutdown()
    gateway.boot("A")
    assert gateway.slots() == ("A", "good", "good", "rolled-back")
    assert_all_is_kept(gateway)


def test_an_update_whose_gateway_fails_is_rolled_back(gateway, image, tmp_path):
    broken = bundles.broken(image, tmp_path / "broken", "pqiot-gateway")
    gateway.ssh(install_command(gateway, broken), status=None)
    gateway.wait_for_shutdown()
    gateway.power_on()
    assert "pqiot-gateway.service keeps stopping" in gateway.wait_for_console(
        "slot B has failed its trial"
    )
    gateway.wait_for_shutdown()
    gateway.boot("A")
    assert gateway.slots() == ("A", "good", "bad", "rolled-back")
    assert_all_is_kept(gateway)


def test_an_update_that_an_outage_has_failed_is_tried_again_and_kept(gateway, image):
    gateway.publish_bundle(image.with_suffix(".raucb"), "outage.raucb")
    gateway.order_update("outage.raucb", "--allow-downgrade")
    gateway.wait_for_shutdown()
    gateway.site.server.stop()
    gateway.power_on()
    failure = gateway.wait_for_console("slot B has failed its trial", stall_timeout=600)
    assert "did not reach the broker" in failure
    gateway.wait_for_shutdown()

    gateway.boot("A")
    gateway.ssh("sleep 100")  # a shorter wait for the broker would be no outage
    gateway.site.serve()
    gateway.wait_for_console("and is tried again", stall_timeout=400)
    gateway.wait_for_shutdown()
    gateway.boot("B")
    assert gateway.final_receipt()[0] == "applied"
    gateway.ssh("pqiot update revert", status=None)
    gateway.wait_for_shutdown()
    gateway.boot("A")
    assert_all_is_kept(gateway)


def test_an_ordered_update_that_has_no_kernel_is_undone(gateway, tmp_path):
    gateway.publish_bundle(bundles.small(tmp_path, "rpi3"), "small.raucb")
    gateway.order_update("small.raucb")
    gateway.wait_for_shutdown()
    gateway.fail_both_trial_boots("B")
    gateway.boot("A")
    assert gateway.final_receipt()[0] == "undone"


def test_a_stick_is_installed_once(gateway, tmp_path):
    stick, signed = (
        tmp_path / "stick",
        gateway.publish_bundle(bundles.small(tmp_path, "rpi3"), "stick.raucb"),
    )
    run("mkfs.fat", "-C", stick, 64 << 10)
    run("mcopy", "-i", stick, signed, "::Update.raucb")
    gateway.power_on(stick=stick)
    gateway.wait_for_console("the next boot tries slot B")
    gateway.wait_for_shutdown()
    gateway.fail_both_trial_boots("B")
    gateway.boot("A", stick=stick)
    gateway.wait_for_console("has been installed before")
    assert_all_is_kept(gateway)
