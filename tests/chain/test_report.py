"""report.html, in a real browser."""

import csv
import json
import re
import shutil

import pytest
from selenium.webdriver.common.by import By

from support import KEMS, Results, conclusions
from testbed import run


@pytest.fixture
def copy(quick, tmp_path):
    return Results(shutil.copytree(quick.folder, tmp_path / "copy"))


def remake(results):
    (results.folder / "run.json").write_text(json.dumps(results.run))
    run("pqiot", "report", results.folder)


def show(browser, results, width=1200):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get((results.folder / "report.html").as_uri())


def texts(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]


def rows(browser, section):
    """The first table of a section, by algorithm."""
    table = browser.find_element(By.CSS_SELECTOR, f"#{section} tbody")
    found = table.find_elements(By.TAG_NAME, "tr")
    return {texts(row, "b")[0]: texts(row, "td") for row in found}


def test_it_has_every_table_and_plot_of_septien_hernandez_2022(browser, quick):
    show(browser, quick)
    expected = [
        "Tables 1 and 2",
        *(f"Table {n}" for n in range(3, 15)),
        *(f"Figure {n}" for n in range(4, 10)),
    ]
    tags = texts(browser, "summary .paper")
    assert sorted(tag for tag in tags if tag.startswith(("Table", "Figure"))) == sorted(expected)
    assert len(texts(browser, "#cpu svg")) == len(texts(browser, "#memory svg")) == 15
    assert rows(browser, "paper")["Kyber512"][1] == "51.3695"


def test_the_full_profile_adds_those_of_schoeffel_2022_and_zakrajsek_2020(browser, full):
    show(browser, full)
    schoeffel = ["Tables 1 to 3", "Table A1", "Table A2", *(f"Figure {n}" for n in range(7, 13))]
    assert {f"Schöffel, {tag}" for tag in schoeffel} <= set(texts(browser, "summary .paper"))
    assert "Encrypting 59 bytes as KEM plus AEAD" in texts(browser, "#sizes h3")[-1]
    assert len(texts(browser, "#sizes svg")) == 6
    assert len(texts(browser, "#certificates .bars")[0].split("with Kyber512")) == 16

    guideline = rows(browser, "guideline")
    for name, why in (
        ("SIKE-p434", "Never"),
        ("HQC-128", "measurement only"),
        ("Classic-McEliece-348864f", "Not with TLS"),
    ):
        assert guideline[name][0] == "–" and why in guideline[name][3]


def test_tables_and_bars_are_sorted_and_filtered(browser, full):
    show(browser, full)
    total = browser.find_elements(By.CSS_SELECTOR, "#cpu thead button")[4]
    for falling in (False, True):
        browser.execute_script("arguments[0].click()", total)
        shown = texts(browser.find_element(By.CSS_SELECTOR, "#cpu tbody"), "td:last-child")
        assert len(shown) == 8
        assert shown == sorted(
            shown, key=lambda text: float(text.replace(",", "")), reverse=falling
        )

    browser.find_element(By.NAME, "order").click()
    bars = browser.find_element(By.CSS_SELECTOR, "#certificates .bars")
    lengths = [float(text) for text in texts(bars, ".stack span")]
    assert lengths == sorted(lengths)

    browser.find_element(By.NAME, "words").send_keys("KYBER512 research, classical kem")
    assert {text for text in texts(browser, "#cpu tbody b") if text} == {"Kyber512"}
    assert {text for text in texts(browser, "#algorithms tbody b") if text} == {"Kyber512", "P-256"}
    assert all(texts(browser, "#conclusions tbody b")), "they are about no one algorithm"


@pytest.mark.parametrize("falcons_ms, verdict", [(0, "Confirmed"), (9000, "Not confirmed")])
def test_the_verdicts_follow_the_samples(browser, full, tmp_path, falcons_ms, verdict):
    """The run's real bytes, with the times that a slow link would give them."""
    copy = Results(shutil.copytree(full.folder, tmp_path / "copy"))
    for row in copy.rows(suite="handshake", metric="time"):
        size = full.median(metric="bytes", algorithm=row["algorithm"], scenario=row["scenario"])
        row["value"] = 1e6 * (size * 0.315 + falcons_ms * row["scenario"].endswith("Falcon-512"))
    with (copy.folder / "samples.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(copy.samples[0]))
        writer.writeheader()
        writer.writerows(copy.samples)
    copy.run["settings"]["link"] = dict(
        name="ble", bits_per_second=25400, delay_ms=20, loss_percent=0, mtu=1280, seed=1, source=""
    )
    remake(copy)
    found = conclusions(copy.report())
    assert found["time follows bytes"][0] == found["PKI of Falcon-512"][0] == verdict
    if falcons_ms:
        assert "Falcon-512 lies furthest above" in found["time follows bytes"][1]
    show(browser, copy)
    assert "samples.csv are not those that the run wrote" in texts(browser, ".warning")[0]


def test_on_loopback_it_says_why_time_does_not_follow_bytes(quick):
    found = conclusions(quick.report())
    verdict, why = found["time follows bytes"]
    assert verdict == "Not confirmed" and "try --link ble" in why
    assert found["PKI of Falcon-512"][0] == "Not tested"


def test_it_shows_this_runs_figures(browser, quick):
    show(browser, quick)
    times = quick.values(suite="cpu", algorithm="LightSaber", operation="encaps", metric="time")
    shown = float(rows(browser, "cpu")["LightSaber"][1].replace(",", ""))
    assert shown == pytest.approx(sum(times) / len(times) / 1000, rel=1e-3)


@pytest.mark.parametrize("width", [320, 375, 1200])
def test_it_fits_the_screen_and_loads_nothing(browser, full, width):
    show(browser, full, width)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_the_guideline_follows_the_samples(browser, copy):
    """Given the best figures, even the largest algorithm must come first."""
    samples = copy.folder / "samples.csv"
    samples.write_text(re.sub(r"(,FrodoKEM.*,)\d+\n", r"\g<1>100\n", samples.read_text()))
    remake(copy)
    show(browser, copy)
    table = rows(browser, "guideline")
    assert set(table) == set(KEMS)
    rank, strengths, _, usage = table["FrodoKEM-640-AES"]
    assert (rank, strengths) == ("1", "Least CPU time; least traffic; least memory")
    assert "not in the field" in usage
    assert table["X25519"][0] == "–"


def test_throttling_and_emulation_are_flagged_and_text_stays_text(browser, copy):
    name = "<script>document.title=1</script>"
    copy.run["machine"] |= {"board": name, "emulation": "a sign"}
    copy.run["conditions"] |= {"emulated": True, "throttled": True, "throttling": ["too hot"]}
    copy.run["conditions"]["preempted_percent"] = 12.5
    remake(copy)
    show(browser, copy)
    emulated, throttled, busy = texts(browser, ".warning")
    assert "was emulated (a sign)" in emulated and "was throttled (too hot)" in throttled
    assert "other programs took 12.5%" in busy
    assert texts(browser, "h1") == [f"pqiot benchmark on an emulated {name}"]


def test_an_undisturbed_run_has_no_flag(browser, copy):
    copy.run["conditions"] |= {"throttled": False, "preempted_percent": 0.4}
    remake(copy)
    show(browser, copy)
    assert texts(browser, ".warning") == []


def test_it_is_made_again_exactly(copy, quick):
    for name in ("report.html", "summary.csv"):
        (copy.folder / name).unlink()
    run("pqiot", "report", copy.folder)
    assert copy.report() == quick.report()
    assert copy.table("summary.csv") == quick.table("summary.csv")


@pytest.mark.parametrize(
    "name, old, new, named",
    [
        ("run.json", '"format_version": 1', '"format_version": 2', "format version 2"),
        ("run.json", "{", "", "run.json is damaged"),
        ("samples.csv", ",ns,0,", ",ms,0,", "samples.csv, row 2"),
        ("samples.csv", ",ns,0,", ",ns,0,x", "samples.csv, row 2"),
    ],
)
def test_damage_is_named_and_the_old_report_stays(copy, quick, name, old, new, named):
    file = copy.folder / name
    file.write_text(file.read_text().replace(old, new, 1))
    assert named in run("pqiot", "report", copy.folder, status=2).stderr
    assert copy.report() == quick.report()
