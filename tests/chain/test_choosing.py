"""`pqiot compare` and `pqiot advise`."""

import csv
import json
import shutil

import numpy
import pytest
import tomllib
from scipy import stats
from selenium.webdriver.common.by import By

from support import Results, bench, pqiot_json
from testbed import run

QUANTITY = ("suite", "scenario", "operation", "metric")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    options = "--profile quick --suite cpu --portable --algorithms".split()
    return bench(
        tmp_path_factory.mktemp("plain"), *options, "Kyber512,LightSaber,ML-KEM-768,X25519"
    )


def test_ratios_and_tests_agree_with_scipy(quick, plain):
    comparison = pqiot_json("compare", quick.folder, plain.folder)
    medians = {}
    for pair in comparison["ratios"]:
        which = {name: pair[name] for name in (*QUANTITY, "algorithm")}
        a, b = (
            results.values(implementation=pair[side]["implementation"], **which)
            for results, side in ((quick, "a"), (plain, "b"))
        )
        welch = stats.ttest_ind(numpy.log(b), numpy.log(a), equal_var=False).confidence_interval()
        assert pair["ratio"] == pytest.approx(stats.gmean(b) / stats.gmean(a), rel=1e-9)
        assert [pair["ci95_low"], pair["ci95_high"]] == pytest.approx(numpy.exp(welch), rel=1e-6)
        if (pair["algorithm"], pair["a"]["implementation"][:6]) != ("ML-KEM-768", "liboqs"):
            medians.setdefault(tuple(pair[column] for column in QUANTITY), []).append(
                [numpy.median(b), numpy.median(a)]
            )

    assert len(comparison["tests"]) == len(medians) >= 3
    for test in comparison["tests"]:
        pairs = numpy.array(medians[tuple(test[column] for column in QUANTITY)])
        assert test["algorithms"] == len(pairs) == 4
        for kind, values in (("raw", pairs), ("log", numpy.log(pairs))):
            expected = stats.ttest_rel(*values.T)
            assert [test[kind]["t"], test[kind]["p"]] == pytest.approx(list(expected), rel=1e-6)


def test_it_warns_of_what_differs_and_not_of_a_run_against_itself(quick, plain):
    stderr = run("pqiot", "compare", quick.folder, plain.folder).stderr
    assert "--portable: false in A, and true in B" in stderr and "the suites" in stderr
    assert "A has these with no counterpart: NTRU-HPS-2048-509" in stderr
    same = pqiot_json("compare", quick.folder, quick.folder)
    assert not any("differ" in warning or "counterpart" in warning for warning in same["warnings"])
    assert {pair["ratio"] for pair in same["ratios"]} == {1}
    assert {(test["raw"], test["log"]) for test in same["tests"]} == {(None, None)}


def test_the_page_plots_both_runs_and_overwrites_nothing(quick, plain, browser, tmp_path):
    command = ["pqiot", "compare", quick.folder, plain.folder, "--out", tmp_path / "both.html"]
    run(*command)
    assert "exists" in run(*command, status=2).stderr
    browser.get((tmp_path / "both.html").as_uri())
    figure = browser.find_element(By.TAG_NAME, "figure")
    assert figure.text.startswith("keygen: time, µs") and "1,000" in figure.text
    assert len(figure.find_elements(By.TAG_NAME, "circle")) == 8
    assert "Paired t-test over 4 algorithms" in browser.find_element(By.ID, "ratios").text


def test_runs_with_nothing_in_common_are_refused(plain, tmp_path):
    other = bench(tmp_path / "other", *"--suite cpu --algorithms P-256 --iterations 2".split())
    assert "no algorithm" in run("pqiot", "compare", plain.folder, other.folder, status=2).stderr
    assert "run.json" in run("pqiot", "compare", plain.folder, tmp_path, status=2).stderr


# CPU time, traffic, memory and latency. The classical one would win at everything.
COSTS = {
    "X25519": (1, 1, 1, 1),
    "Kyber512": (100, 4000, 9000, 2e6),
    "LightSaber": (150, 3000, 5000, 3e6),
    "ML-KEM-512": (104, 4000, 12000, 4e6),
    "ML-KEM-768": (200, 5000, 15000, 5e6),
    "ML-KEM-1024": (300, 6000, 20000, 6e6),
}


@pytest.fixture
def known(quick, tmp_path):
    """A run with those costs in place of the measured ones."""
    folder = shutil.copytree(quick.folder, tmp_path / "known")
    with (folder / "samples.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(quick.samples[0]))
        writer.writeheader()
        for row in (row for row in quick.samples if row["algorithm"] in COSTS):
            index = {"cpu": 0, "memory": 2}.get(row["suite"], 1 if row["metric"] == "bytes" else 3)
            writer.writerow(row | {"value": COSTS[row["algorithm"]][index]})
    return Results(folder)


@pytest.mark.parametrize(
    "options, choice, reason",
    [
        ("", "Kyber512", "ranks first"),
        ("--standardised", "ML-KEM-512", "Of the 3"),
        ("--priority cpu", "ML-KEM-512", "within 5% of the least CPU time"),
        ("--priority bytes", "LightSaber", "has the least traffic"),
        ("--priority latency", "Kyber512", "latency 2.000 ms"),
        ("--priority level", "ML-KEM-1024", "highest level"),
        ("--priority level --max-latency-ms 5", "ML-KEM-768", "highest level"),
        ("--max-memory 5000", "LightSaber", "the only one"),
        ("--min-level 2 --priority memory", "ML-KEM-768", "least memory"),
    ],
)
def test_the_advice_follows_the_limits_and_its_lines_are_settings(known, options, choice, reason):
    advice = pqiot_json("advise", known.folder, *options.split())
    assert advice["algorithm"] == choice and reason in advice["reason"]
    assert any("not standardised" in warning for warning in advice["warnings"]) == (
        "ML-" not in choice
    )
    file = known.folder / "pqiot.toml"
    file.write_text(advice["settings"].replace("[broker]", '[broker]\nhost = "b"'))
    settings = tomllib.loads(run("pqiot", "config", "check", file).stdout)
    assert settings["broker"]["group"] == choice
    assert settings["server"]["extra_groups"] == [choice] * ("ML-" not in choice)


@pytest.mark.parametrize(
    "options, limit",
    [
        (
            "--max-bytes 2999",
            "in this run has traffic within 2,999 bytes; the least is LightSaber's",
        ),
        ("--min-level 3 --max-memory 9000", "meets the other limits has memory within 9,000 bytes"),
    ],
)
def test_it_names_the_limit_that_nothing_meets(known, options, limit):
    assert limit in run("pqiot", "advise", known.folder, *options.split(), status=1).stderr


def test_it_advises_nothing_broken_or_unmeasured(known, plain):
    next(entry for entry in known.run["algorithms"] if entry["name"] == "Kyber512")["status"] = (
        "broken"
    )
    (known.folder / "run.json").write_text(json.dumps(known.run))
    advice = pqiot_json("advise", known.folder, "--priority", "latency")
    assert advice["algorithm"] == "LightSaber"
    assert advice["alternatives"] == ["ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"]
    stderr = run("pqiot", "advise", plain.folder, "--max-memory", 9000, status=2).stderr
    assert "did not measure memory" in stderr


def test_a_broken_or_flawed_one_is_not_advised_even_with_the_fewest_bytes(full):
    sizes = dict(scenario="default", metric="bytes")
    assert full.median(algorithm="SIKE-p434", **sizes) < full.median(algorithm="Kyber512", **sizes)
    advice = pqiot_json("advise", full.folder, "--priority", "bytes")
    assert {advice["algorithm"], *advice["alternatives"]} == {"Kyber512", "sntrup653", "ML-KEM-512"}


@pytest.mark.parametrize(
    "options, pki",
    [
        ("", "Falcon-512/Falcon-512/Falcon-512"),
        ("--standardised", "ML-DSA-44/ML-DSA-44/ML-DSA-44"),
        ("--max-bytes 9000", None),
    ],
)
def test_certificates_are_advised_where_a_run_compared_them(full, quick, options, pki):
    assert pqiot_json("advise", full.folder, *options.split())["certificates"]["pki"] == pki
    assert (f"--pki {pki}" in run("pqiot", "advise", full.folder, *options.split()).stdout) == bool(
        pki
    )
    assert pqiot_json("advise", quick.folder)["certificates"] is None
