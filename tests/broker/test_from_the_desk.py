"""Orders and updates, on the configured broker. Each test goes on where the last one ended."""

import pytest

import bundles
from support import wait_for
from testbed import Site, parse_csv, pqiot_options


@pytest.fixture(scope="module")
def carries_on(broker, image):
    """Asserts that it still has its keys, its settings and all readings, and takes more."""
    broker.offer(image.with_suffix(".raucb"), "good.raucb")
    gateway = broker.site.gateway("cellar").start()

    def check():
        gateway.take(5)
        gateway.drain()
        gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export")))

    check()
    return check


def test_a_pushed_revocation_ends_an_open_connection(broker):
    broker.site.do("add-subscriber", "leaver")
    options = pqiot_options(broker.port, broker.site.export("leaver"))
    leaver = broker.site.program("leaver", "pqiot", "subscribe", *options).start()
    wait_for(lambda: "Subscribed" in leaver.stderr())
    broker.site.do("revoke", "leaver")
    assert broker.push() == ("applied", "the new settings and keys are in effect")
    wait_for(lambda: "is revoked" in leaver.stderr())
    leaver.stop()


def test_a_bad_bundle_is_refused_with_nothing_changed(broker, tmp_path):
    unsigned = bundles.small(tmp_path / "broker", "broker")
    signed = broker.offer(unsigned, "small.raucb")
    Site(tmp_path / "other").do("sign", unsigned, "--out", tmp_path / "foreign")
    for_a_pi = broker.offer(bundles.small(tmp_path / "pi", "rpi3"), "pi.raucb")
    cases = bundles.damaged(signed) | {
        "unsigned": (unsigned.read_bytes(), "not signed by this site"),
        "foreign": ((tmp_path / "foreign").read_bytes(), "not signed by this site"),
        "board": (for_a_pi.read_bytes(), "it is for pqiot-rpi3"),
    }

    def disk():
        return [broker.card.read_partition(number)[: 4 << 20] for number in (2, 3, 4, 5, 6)]

    before = disk()
    for name, (content, cause) in cases.items():
        (broker.shelf / name).write_bytes(content)
        said = broker.ssh(f"pqiot update install {broker.url(name)} 2>&1", status=2)
        assert cause in said and "nothing was changed" in said, name
    assert "404" in broker.ssh(f"pqiot update install {broker.url('absent')} 2>&1", status=1)
    assert disk() == before and broker.slots() == ("A", "good", "good", None)


def test_a_power_cut_in_an_update_and_a_stream_loses_nothing_and_doubles_nothing(
    broker, carries_on
):
    gateway = broker.site.gateway("stream").start()
    with gateway.stream(20):
        gateway.wait_for_confirmations(100)
        broker.cut_an_update_short(f"pqiot update install {broker.url('good.raucb')}")
        confirmed = gateway.confirmed()
        wait_for(lambda: len(gateway.ids) > confirmed + 50)
    broker.boot("A")
    gateway.drain()
    gateway.assert_stored_once(parse_csv(broker.ssh("pqiot export")))
    gateway.program.stop()
    assert broker.slots() == ("A", "good", "bad", None)
    assert "no way back" in broker.ssh("pqiot update revert 2>&1", status=2)
    carries_on()


def test_an_ordered_update_is_kept_once_it_is_healthy(broker, carries_on):
    broker.order_update("good.raucb")
    broker.goes_down()
    broker.boot("B")
    assert "slot B is healthy, and is kept" in broker.messages
    assert broker.slots() == ("B", "good", "good", "confirmed")
    assert broker.outcome()[0] == "applied"
    carries_on()


def test_an_update_whose_service_fails_is_rolled_back(broker, carries_on, image, tmp_path):
    broker.offer(bundles.broken(image, tmp_path / "broken", "pqiot-collector"), "broken.raucb")
    broker.order_update("broken.raucb")
    broker.goes_down()
    broker.power_on()
    assert "pqiot-collector.service keeps stopping" in broker.says("slot A has failed its trial")
    broker.goes_down()
    broker.boot("B")
    assert broker.slots() == ("B", "bad", "good", "rolled-back")
    assert broker.outcome()[0] == "undone"
    assert "was rolled back" in broker.findings("updates")
    carries_on()
