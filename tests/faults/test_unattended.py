"""No clock, no broker, and a service that hangs. Like a Pi, the guest has no real-time clock."""

import time
from datetime import datetime

import pytest

DAY = 86400


def clock(gateway):
    return int(gateway.ssh("date +%s"))


def assert_goes_by_the_collectors_time(gateway):
    status = gateway.status(lambda status: status["clock_is_set"])
    assert status["clock_source"] == "collector"
    taken = max(node["newest"]["time"] for node in status["nodes"] if node["newest"])
    assert datetime.fromisoformat(taken).timestamp() == pytest.approx(time.time(), abs=600)
    assert "dated by the site's collector" in gateway.findings("clock")


def test_it_starts_in_1970_with_no_time_server_and_takes_the_collectors_time(gateway):
    assert "setting system clock" not in gateway.ssh("dmesg")
    assert "moved the clock on to when its certificates were made" in gateway.first_messages
    gateway.assert_delivers_readings()
    assert_goes_by_the_collectors_time(gateway)


def test_a_clock_a_week_slow_is_refused_by_tls_and_corrected_by_the_floor(gateway):
    slow = int(time.time()) - 7 * DAY
    gateway.ssh(f"date -s @{slow} && touch /identity/clock && systemctl restart pqiot-gateway")
    gateway.wait_for_console("is not yet valid")
    assert "before its certificates were made" in gateway.findings("clock")
    gateway.boot()
    gateway.assert_delivers_readings()
    assert clock(gateway) == pytest.approx(time.time() - 2 * DAY, abs=3600)


def test_the_time_that_it_has_reached_is_the_next_boots_floor(gateway):
    gateway.site.server.stop()
    gateway.ssh(f"date -s @{int(time.time())} && systemctl reboot", status=None)
    gateway.wait_for_shutdown()
    gateway.boot()
    assert clock(gateway) == pytest.approx(time.time(), abs=1800)


def test_a_clock_that_is_raised_to_its_floor_under_the_running_gateway_is_not_set(gateway):
    floor = clock(gateway) + 20
    gateway.ssh(f"touch -d @{floor} /identity/clock && systemctl restart pqiot-settings")
    assert clock(gateway) >= floor
    time.sleep(15)  # a user's time would count after 10 s
    assert not gateway.pqiot("status")["clock_is_set"]
    assert "the clock is not set" in gateway.findings("clock")


def test_with_its_broker_unreachable_from_the_boot_on_it_keeps_the_readings(gateway):
    gateway.wait_for_readings(10)
    assert gateway.findings("broker").startswith("failed")
    assert gateway.pqiot("status")["queue"]["waiting"] >= 10
    gateway.site.serve()
    gateway.assert_delivers_readings()
    assert_goes_by_the_collectors_time(gateway)


def test_a_hung_gateway_and_a_hung_mosquitto_are_restarted_by_the_watchdog(gateway):
    gateway.assert_restarted_after_hanging("gateway", "broker")
    gateway.assert_delivers_readings()
