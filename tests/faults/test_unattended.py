"""No clock, no broker, and a service that hangs. Like a Pi, the guest has no real-time clock."""

import time

import pytest

DAY = 86400


def clock(gateway):
    return int(gateway.ssh("date +%s"))


def test_it_starts_in_1970_with_no_time_server_and_connects(gateway):
    assert "setting system clock" not in gateway.ssh("dmesg")
    assert "moved the clock on to when its certificates were made" in gateway.first_messages
    gateway.assert_delivers_readings()
    assert not gateway.pqiot("status")["clock_is_set"]
    assert "no time server has set it" in gateway.findings("clock")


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


def test_with_its_broker_unreachable_from_the_boot_on_it_keeps_the_readings(gateway):
    gateway.wait_for_readings(10)
    assert gateway.findings("broker").startswith("failed")
    assert gateway.pqiot("status")["queue"]["waiting"] >= 10
    gateway.site.serve()
    gateway.assert_delivers_readings()


def test_a_hung_gateway_and_a_hung_mosquitto_are_restarted_by_the_watchdog(gateway):
    gateway.assert_restarted_after_hanging("gateway", "broker")
    gateway.assert_delivers_readings()
