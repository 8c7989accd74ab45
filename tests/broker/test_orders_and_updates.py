"""Orders and updates, on the configured broker. Each test continues from the one before."""

import pytest

import bundles
from testbed import Site, parse_csv, pqiot_options, wait_for


@pytest.fixture(scope="module")
def assert_still_collects(broker, image):
    """Checks that the broker still has its keys, settings and readings, and accepts more."""
    broker.publish_bundle(image.with_suffix(".raucb"), "good.raucb")
    gateway = broker.site.gateway("cellar").start()

    def check():
        gateway.enqueue(5)
        broker.wait_for_delivery(gateway)
        gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export")))

    check()
    return check


def test_a_pushed_revocation_ends_an_open_connection(broker):
    broker.site.do("add-subscriber", "leaver")
    options = pqiot_options(broker.port, broker.site.export("leaver"))
    leaver = broker.site.program("leaver", "pqiot", "subscribe", *options).start()
    broker.wait_until(lambda: "Subscribed" in leaver.stderr(), "the subscription")
    broker.site.do("revoke", "leaver")
    assert broker.push() == ("applied", "it runs with the new settings and keys")
    broker.wait_until(lambda: "is revoked" in leaver.stderr(), "the refusal")
    leaver.stop()


def test_a_bad_bundle_is_refused_with_nothing_changed(broker, tmp_path):
    unsigned = bundles.small(tmp_path / "broker", "broker")
    signed = broker.publish_bundle(unsigned, "small.raucb")
    Site(tmp_path / "other").do("sign", unsigned, "--out", tmp_path / "foreign")
    for_a_pi = broker.publish_bundle(bundles.small(tmp_path / "pi", "rpi3"), "pi.raucb")
    cases = bundles.damaged(signed) | {
        "unsigned": (unsigned.read_bytes(), "not signed by this site"),
        "foreign": ((tmp_path / "foreign").read_bytes(), "not signed by this site"),
        "board": (for_a_pi.read_bytes(), "it is for pqiot-rpi3"),
    }

    def disk():
        return [broker.card.read_partition(number, 4 << 20) for number in (2, 3, 4, 5, 6)]

    before = disk()
    for name, (content, cause) in cases.items():
        (broker.downloads / name).write_bytes(content)
        output = broker.ssh(f"pqiot update install {broker.url(name)} 2>&1", status=2)
        assert cause in output and "nothing was changed" in output, name
    assert "404" in broker.ssh(f"pqiot update install {broker.url('absent')} 2>&1", status=1)
    assert disk() == before and broker.slots() == ("A", "good", "good", None)


def test_a_power_cut_in_an_update_and_a_stream_loses_nothing_and_duplicates_nothing(
    broker, assert_still_collects
):
    gateway = broker.site.gateway("stream").start()
    with gateway.stream(20):
        broker.wait_until(lambda: gateway.confirmed() >= 100, "it to confirm 100 readings")
        broker.cut_power_during_update(f"pqiot update install {broker.url('good.raucb')}")
        confirmed = gateway.confirmed()
        wait_for(lambda: len(gateway.ids) > confirmed + 50)
    broker.boot("A")
    broker.wait_for_delivery(gateway)
    gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export")))
    gateway.program.stop()
    assert broker.slots() == ("A", "good", "bad", None)
    assert "no way back" in broker.ssh("pqiot update revert 2>&1", status=2)
    assert_still_collects()


def test_an_ordered_update_is_kept_once_it_is_healthy(broker, assert_still_collects):
    broker.order_update("good.raucb")
    broker.wait_for_shutdown()
    broker.boot("B")
    assert "slot B is healthy, and is kept" in broker.messages
    assert broker.slots() == ("B", "good", "good", "confirmed")
    assert broker.final_receipt()[0] == "applied"
    assert_still_collects()


def test_an_update_whose_service_fails_is_rolled_back(
    broker, assert_still_collects, image, tmp_path
):
    broker.publish_bundle(
        bundles.broken(image, tmp_path / "broken", "pqiot-collector"), "broken.raucb"
    )
    broker.order_update("broken.raucb")
    broker.wait_for_shutdown()
    broker.power_on()
    assert "pqiot-collector.service keeps stopping" in broker.wait_for_console(
        "slot A has failed its trial"
    )
    broker.wait_for_shutdown()
    broker.boot("B")
    assert broker.slots() == ("B", "bad", "good", "rolled-back")
    assert broker.final_receipt()[0] == "undone"
    assert "was rolled back" in broker.findings("updates")
    broker.wait_until(lambda: broker.problems() == {"update-rolled-back"}, "the fleet's warning")
    assert "slot A has failed its trial" in broker.ask("log", "--warnings", "--lines", 5000)
    assert_still_collects()


@pytest.mark.long
def test_the_admin_restarts_it_through_the_broker(broker):
    assert broker.ask("restart") == "broker restarts.\n"
    broker.wait_for_shutdown()
    broker.boot("B")
    assert "the admin asks for a restart" not in broker.ask("log", "--lines", 5000)
