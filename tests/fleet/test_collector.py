"""From a gateway's queue into the collector's database, and out again."""

import json
import shutil
import signal
import socket
import sqlite3
import time
import urllib.error
from contextlib import closing

import pytest
from selenium.webdriver.common.by import By

from formats.released import SAMPLES
from support import bench
from testbed import (
    NODES,
    Site,
    days_from_now,
    fetch,
    mosquitto_client,
    problem_messages,
    run,
    wait_for,
)

MARKUP = '=HYPERLINK("x")<script>document.title = "run"</script>'
PRESSURE = {"name": "pressure", "unit": "Pa", "value": 98765}


def database(site):
    return closing(sqlite3.connect(site.dir / "data/collector.sqlite", autocommit=True, timeout=60))


def test_killing_either_end_in_a_stream_loses_nothing_and_doubles_nothing(site):
    site.serve()
    gateway = site.gateway("roof").start()
    with gateway.stream(per_second=500):
        for _ in range(2):
            gateway.wait_for_confirmations()
            site.server.stop(signal.SIGKILL)
            site.serve()
            gateway.wait_for_confirmations()
            gateway.program.stop(signal.SIGKILL)
            gateway.start()
    gateway.drain()
    gateway.assert_stored_once(site.stored())


def test_a_puback_releases_nothing_and_subscribers_are_served_meanwhile(site):
    site.do("add-subscriber", "admin")
    site.serve()
    client = mosquitto_client("mosquitto_sub", site.port, site.export("admin"))
    listen = [*client, "-F", "%t", "-t", "pqiot/#"]
    admin = site.program("admin", *listen).start()
    site.server.process.send_signal(signal.SIGSTOP)  # the collector, and not its Mosquitto
    gateway = site.gateway("roof").start()
    wait_for(admin.lines)
    gateway.enqueue(20)
    wait_for(lambda: admin.lines().count("pqiot/roof/shed/reading") == 20)
    status = gateway.status(problem_messages)
    assert "no collector answers" in problem_messages(status)[0]
    assert "collector = false" not in str(status)

    gateway.program.stop()
    gateway.start().enqueue(1)
    wait_for(lambda: admin.lines().count("pqiot/roof/shed/reading") > 20)
    assert (admin.lines().count("pqiot/roof/shed/reading"), gateway.waiting()) == (21, 21)
    site.server.process.send_signal(signal.SIGCONT)
    gateway.drain()
    gateway.assert_stored_once(site.stored())
    gateway.status(lambda status: not problem_messages(status))


def test_what_cannot_be_stored_is_not_confirmed(site):
    site.serve()
    gateway = site.gateway("roof").start()
    with database(site) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON readings BEGIN SELECT raise(FAIL, 'full'); END"
        )
        gateway.enqueue(5)
        wait_for(lambda: "cannot store readings" in site.server.output())
        assert gateway.waiting() == 5
        db.execute("DROP TRIGGER full")
    gateway.drain()
    gateway.assert_stored_once(site.stored())


def test_a_reading_that_the_collector_refuses_is_set_aside_with_its_reason(site):
    site.serve()
    with database(site) as db:
        db.executemany("INSERT INTO value_names VALUES ('roof', ?, 0)", zip(map(str, range(256))))
    gateway = site.gateway("roof").start()
    gateway.stop()
    gateway.enqueue(3000)
    with gateway.queue() as db, db:
        db.execute("INSERT INTO reading_values VALUES (1201, ?)", [json.dumps([PRESSURE])])
    gateway.start().drain()
    with gateway.queue() as db:
        [(position, reason)] = db.execute("SELECT * FROM set_aside")
    assert position == 1201 and "256 names of values" in reason
    assert "256 names of values" in site.server.output()
    del gateway.ids[1200]
    gateway.assert_stored_once(site.stored())


def test_a_lost_database_gets_all_that_the_gateway_holds_and_a_restored_one_only_its_gap(site):
    site.serve()
    gateway, file = site.gateway("roof"), site.dir / "data/collector.sqlite"

    def replace_database(copy, count):
        site.server.stop()
        for part in file.parent.glob("collector.sqlite*"):
            part.unlink()
        if copy:
            shutil.copy(copy, file)
        site.serve()
        wait_for(lambda: len(site.stored()) == count and site.stored("--benchmarks"), backoff=True)

    gateway.start().enqueue(2500)
    gateway.drain()
    gateway.stop(), site.server.stop()
    copy = shutil.copy(file, site.folder / "copy.sqlite")
    # A reading that came again would mend this row.
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute("INSERT INTO reading_values VALUES (1, 1, 2000, 'damaged')")
    results = shutil.copytree(SAMPLES / "results-1", gateway.folder / "results/0001")
    (results / "report.html").touch()
    site.serve()
    gateway.start().enqueue(500)
    gateway.drain()
    wait_for(lambda: site.stored("--benchmarks"))

    replace_database(copy, 2999)
    assert {row["id"] for row in site.stored()} == set(gateway.ids) - {gateway.ids[2000]}
    assert "row 2001 of the table readings" in run("pqiot", "export", site.dir).stderr
    replace_database(None, 3000)
    gateway.assert_stored_once(site.stored())


def test_readings_are_deleted_after_their_retention_and_not_before(site):
    site.set("collector", "retention_days = 30")
    site.serve()
    gateway = site.gateway("roof").start()
    gateway.enqueue(4)
    gateway.drain()
    site.server.stop()
    with database(site) as db:
        db.execute("UPDATE readings SET received_ms = received_ms - (32.5 - id) * 86400000")
    site.serve()
    wait_for(lambda: len(site.stored()) < 4)
    assert [row["id"] for row in site.stored()] == gateway.ids[2:]


@pytest.mark.parametrize("is_only_copy, expected", [(False, 1), (True, 10)])
def test_a_backfill_leaves_out_what_is_past_retention_unless_it_is_the_only_copy(
    site, is_only_copy, expected
):
    site.set("collector", "retention_days = 30")
    gateway = site.gateway("roof")
    (gateway.folder / "nodes.toml").write_text(NODES)
    [node] = json.loads(gateway.pqiot("node", "list", "--json").stdout)
    key_id = int.from_bytes(bytes.fromhex(node["key_id"]), signed=True)
    gateway.start().stop()
    gateway.enqueue(10)
    with gateway.queue() as db, db:
        db.execute("UPDATE senders SET key_id = ?, newest = 10", [key_id])
        db.execute("UPDATE readings SET time_ms = time_ms - 90 * 86400000 WHERE id < 10")
        db.execute("UPDATE queue SET done = 10, published = 10")
        db.execute("INSERT INTO local_readings SELECT NULL WHERE ?", [is_only_copy])
    site.serve()
    gateway.start()
    wait_for(site.stored)
    assert len(site.stored()) == expected


def test_a_clock_that_is_far_ahead_deletes_nothing_and_is_given_to_no_gateway(site):
    site.set("collector", "retention_days = 30")
    site.serve()
    gateway = site.gateway("roof").start()
    gateway.enqueue(3000)
    gateway.drain()
    gateway.stop()
    keys = site.export("roof")

    def answer():
        """Returns the answer to a probe. Retention has taken a step before it."""
        probe = json.dumps({"online": True, "probe": {"id": 1, "next_s": 60}})
        ask = [*mosquitto_client("mosquitto_rr", site.port, keys), "-m", probe, "-W", 60]
        ack = run(*ask, "-t", "pqiot/roof/status", "-e", "pqiot/roof/ack").stdout
        return json.loads(ack)["answer"]

    for days in (400, 400, 0):
        site.server.stop()
        site.serve(**days_from_now(days))
        assert ("time_ms" in answer()) == (days == 0)
    gateway.assert_stored_once(site.stored())


def test_a_newer_or_foreign_database_is_refused_and_left_as_it_is(site):
    site.serve()
    site.server.stop()
    file = site.dir / "data/collector.sqlite"
    for pragma, cause in (
        ("user_version = 2", "has version 2"),
        ("application_id = 1", "not a collector's"),
    ):
        with database(site) as db:
            db.execute(f"PRAGMA {pragma}")
        before = file.read_bytes()
        assert cause in run("pqiot", "export", site.dir, status=2).stderr
        assert cause in site.do("serve", "--listen", f"127.0.0.1:{site.port}", status=1).stderr
        assert file.read_bytes() == before


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A site with "roof" online and "cellar" offline. The name of roof's run holds markup."""
    with Site(tmp_path_factory.mktemp("fleet")) as site:
        site.serve()
        roof, cellar = site.gateway("roof"), site.gateway("cellar").start()
        options = "--suite cpu,handshake --algorithms ML-KEM-768,Kyber512 --iterations 3".split()
        site.results = bench(site.folder / "run", *options)
        shutil.copytree(site.folder / "run", roof.folder / "results" / MARKUP.replace("/", ""))
        roof.start().enqueue(30)
        cellar.enqueue(2)
        wait_for(lambda: site.stored("--benchmarks"))
        wait_for(lambda: len(site.stored()) == 32)
        cellar.program.stop(signal.SIGKILL)
        site.roof = roof
        yield site


def test_a_run_is_stored_once_with_its_statistics_and_its_text_is_escaped_for_spreadsheets(fleet):
    with closing(sqlite3.connect(fleet.roof.folder / "queue.sqlite", autocommit=True)) as db:
        wait_for(lambda: db.execute("SELECT * FROM delivered").fetchall())
        fleet.roof.program.stop()
        db.execute("DELETE FROM delivered")
        fleet.roof.start()
        wait_for(lambda: db.execute("SELECT * FROM delivered").fetchall())
    rows, summary = fleet.stored("--benchmarks"), fleet.results.table("summary.csv")
    for row, original in zip(rows, summary, strict=True):
        assert (row["algorithm"], row["metric"]) == (original["algorithm"], original["metric"])
        assert float(row["median"]) == pytest.approx(float(original["median"]), rel=1e-12)
        assert row["run"].startswith("'=HYPERLINK")


def test_export_filters_and_never_overwrites(fleet, tmp_path):
    rows = fleet.stored("--gateway", "roof")
    assert (rows[5]["temperature_c"], rows[5]["clock"], len(rows)) == ("-0.5", "gateway", 30)
    between = ["--since", rows[10]["time"], "--until", rows[13]["time"]]
    assert fleet.stored("--gateway", "roof", "--node", "shed", *between) == rows[10:13]
    assert fleet.stored("--since", "2100-01-01") == []
    lines = run("pqiot", "export", fleet.dir, "--json", "--gateway", "cellar").stdout.splitlines()
    assert [json.loads(line)["temperature_c"] for line in lines] == [0, -0.1]

    run("pqiot", "export", fleet.dir, "--out", tmp_path / "a.csv")
    assert (
        "exists" in run("pqiot", "export", fleet.dir, "--out", tmp_path / "a.csv", status=2).stderr
    )
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 33
    assert (
        "2027-01-31" in run("pqiot", "export", fleet.dir, "--since", "yesterday", status=2).stderr
    )


def test_the_fleet_page_in_a_browser(fleet, browser):
    wait_for(lambda: "offline" in fetch(f"http://{fleet.page}/"))
    browser.get(f"http://{fleet.page}/")
    rows = [row.text.split() for row in browser.find_elements(By.CSS_SELECTOR, "tbody tr")]
    assert [row[:2] for row in rows] == [["cellar", "offline"], ["roof", "online"]]
    assert all("ago" in row for row in rows)
    browser.find_element(By.LINK_TEXT, "roof").click()
    text = browser.find_element(By.TAG_NAME, "body").text
    assert "-2.9 °C" in text and "Kyber512" in text and "research" in text
    assert "<script>" in text and not browser.find_elements(By.TAG_NAME, "script")
    assert len(browser.find_elements(By.CSS_SELECTOR, "figure svg polyline")) > 2


def test_any_value_is_stored_exported_and_shown(site, browser):
    site.do("add-gateway", "roof")
    site.serve()
    packs = [
        [
            {"bt": time.time() - 60 * (5 - number), "n": "id", "vs": f"a-1-{number}"},
            {"n": "pressure", "u": "Pa", "v": 98765 + number**2},
            {"n": "current", "u": "A", "v": 0.001 * (number + 1)},
            {"n": "note", "vs": MARKUP},
        ]
        for number in range(5)
    ]
    publish = mosquitto_client("mosquitto_pub", site.port, site.export("roof"))
    run(*publish, "-t", "pqiot/roof/mast/reading", "-l", input="\n".join(map(json.dumps, packs)))
    first = wait_for(lambda: len(rows := site.stored()) == 5 and rows)[0]
    assert list(first.items())[-3:] == [
        ("current_A", "0.001"),
        ("note", f"'{MARKUP}"),
        ("pressure_Pa", "98765.0"),
    ]
    assert first["fault"] == first["supply_v"] == ""

    browser.get(f"http://{site.page}/gateway/roof")
    assert "pressure_Pa 98781" in browser.find_element(By.CSS_SELECTOR, "tbody tr").text
    captions = [caption.text for caption in browser.find_elements(By.TAG_NAME, "figcaption")]
    assert captions == ["mast\npressure", "mast\ncurrent"]
    assert not browser.find_elements(By.TAG_NAME, "script")


def test_the_page_refuses_unknown_paths_foreign_hosts_and_bad_requests(fleet):
    for path, headers, code in [
        ("gateway/nobody", {}, 404),
        ("../site.json", {}, 404),
        ("", {"Host": "elsewhere.example"}, 403),
    ]:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            fetch(f"http://{fleet.page}/{path}", **headers)
        assert refusal.value.code == code
    for request, code in [
        (b"POST / HTTP/1.1\r\n\r\n", 405),
        (b"GET /".ljust(16 << 10, b"a"), 431),
        (b"\0", 400),
    ]:
        with socket.create_connection(("127.0.0.1", fleet.page.split(":")[1])) as connection:
            connection.sendall(request)
            assert connection.recv(12) == f"HTTP/1.1 {code}".encode()


def test_a_reading_from_a_gateway_with_no_clock_is_dated_by_the_collector(site):
    site.do("add-gateway", "roof")
    site.serve()
    rest = '{"n":"fault","vs":"checksum"},{"n":"supply","v":5},'
    rest += '{"n":"rssi_dbm","v":-70},{"n":"clock","vs":"unset"}'
    publish = [
        *mosquitto_client("mosquitto_pub", site.port, site.export("roof")),
        "-t",
        "pqiot/roof/shed/reading",
    ]
    for first in ("21.5", '"bt":-86400,"n":"id","vs":"a-1-0"', '"n":"id","vs":"a-1-1"'):
        run(*publish, "-m", f"[{{{first}}},{rest}]")
    dated, undated = wait_for(lambda: len(rows := site.stored()) == 2 and rows)
    assert (dated["clock"], dated["fault"], dated["time"][10:]) == (
        "collector",
        "checksum",
        dated["received"][10:],
    )
    assert dated["time"] < dated["received"] and (undated["time"], undated["clock"]) == ("", "")
    assert "not SenML" in site.server.output()
