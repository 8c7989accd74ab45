"""The fleet page, in a browser."""

import json
import socket
import sqlite3
import time
from contextlib import ExitStack, closing
from urllib.error import HTTPError

import pytest
from selenium.webdriver.common.by import By

from browsing import texts
from testbed import Site, fetch, parse_csv, wait_for

GATEWAYS, HOUR_MS = 1000, 3_600_000
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Every tenth of its made-up gateways is offline. roof has 30 days of readings, with a gap."""
    with Site(tmp_path_factory.mktemp("page")) as site:
        site.serve()
        roof, now_ms = site.gateway("roof").start(), int(1000 * time.time())
        roof.program.stop()
        roof.enqueue(30 * 24)
        with roof.queue() as db, db:
            hours_ago = "(719 - sequence) + (sequence < 660) * 24"
            db.execute(f"UPDATE readings SET time_ms = {now_ms} - ({hours_ago}) * {HOUR_MS}")
        roof.start().drain()

        def status(n):
            details = [{"code": "overheating"}] * (n == 7)
            online = {"online": n % 10 > 0, "release": f"0.{n % 3}", "queue": {"waiting": n}}
            return json.dumps(
                online | {"problems": [MARKUP] * (n == 7), "problem_details": details}
            )

        with closing(sqlite3.connect(site.dir / "data/collector.sqlite", timeout=60)) as db, db:
            rows = [(f"g{n:04}", now_ms + HOUR_MS, status(n)) for n in range(1, GATEWAYS)]
            db.executemany("INSERT INTO gateways VALUES (?, ?, ?)", rows)
        yield site


def visit(browser, site, path="", width=1280):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get(f"http://{site.page}/{path}")


def follow(browser, text):
    browser.get(browser.find_element(By.PARTIAL_LINK_TEXT, text).get_attribute("href"))


def test_it_opens_with_the_problems_and_lists_every_gateway_with_its_release(site, browser):
    visit(browser, site)
    assert texts(browser, "h2") == ["Problems", "Gateways"]
    assert texts(browser, ".problem > b") == ["gateway-offline", "bridge-missing", "overheating"]
    assert MARKUP in texts(browser, ".problem li span") and not texts(browser, "img")
    assert browser.find_elements(By.CLASS_NAME, "problem")[-1].location["y"] < 800
    assert len(texts(browser, "tbody tr")) == GATEWAYS
    assert {"0.0", "0.1", "0.2"} < set(texts(browser, "tbody td:nth-child(4)"))
    follow(browser, "All 99")
    assert len(texts(browser, ".problem li")) == len(texts(browser, "tbody tr")) == 99


def test_it_searches_and_sorts(site, browser):
    visit(browser, site)
    browser.find_element(By.NAME, "q").send_keys("G012\n")
    wait_for(lambda: "q=" in browser.current_url)
    found = [f"g012{n}" for n in range(10)]
    assert sorted(texts(browser, "tbody th")) == found
    follow(browser, "waiting")
    assert texts(browser, "tbody th") == found[::-1]
    follow(browser, "waiting")
    assert texts(browser, "tbody th") == found


@pytest.mark.parametrize("path", ["", "gateway/roof", "gateway/roof/shed?period=year"])
def test_it_fits_a_phone(site, browser, path):
    visit(browser, site, path, width=360)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_plots_have_axes_and_gaps_and_their_readings_download(site, browser):
    visit(browser, site, "gateway/roof/shed")
    for period, readings, pieces in (("week", 7 * 24 - 24, 2), ("year", 720, None), ("day", 24, 1)):
        follow(browser, period)
        plot = browser.find_element(By.TAG_NAME, "figure")
        assert "temperature" in plot.text and len(plot.find_elements(By.TAG_NAME, "text")) > 6
        lines = plot.find_elements(By.TAG_NAME, "polyline")
        curves = [line for line in lines if len(line.get_dom_attribute("points").split()) > 2]
        assert pieces in (None, len(curves))
        link = browser.find_element(By.PARTIAL_LINK_TEXT, "as CSV").get_attribute("href")
        assert len(parse_csv(fetch(link))) == pytest.approx(readings, abs=2)
    assert parse_csv(fetch(f"http://{site.page}/readings.csv")) == site.stored()
    as_grafana_asks = "since=2026-01-01T00:00:00.000Z&until=2100-01-01T00:00:00.000Z"
    assert parse_csv(fetch(f"http://{site.page}/readings.csv?{as_grafana_asks}")) == site.stored()
    with pytest.raises(HTTPError, match="400"):
        fetch(f"http://{site.page}/readings.csv?gateway=rofo")


def test_idle_connections_do_not_block_it(site, browser):
    host, port = site.page.split(":")
    with ExitStack() as idle:
        for n in range(600):
            connection = idle.enter_context(socket.create_connection((host, int(port))))
            connection.sendall(b"GET / HTTP/1.1\r\n" * (n % 2))
        # An idle connection may be ended for its age, so the last one must outlast the answer.
        assert "pqiot_problems" in fetch(f"http://{site.page}/metrics")
        with pytest.raises(BlockingIOError):
            connection.recv(1, socket.MSG_DONTWAIT)
