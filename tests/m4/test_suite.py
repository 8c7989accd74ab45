"""`pqiot bench --m4`, with the firmware in QEMU."""

import csv
import re
import signal

import pytest

from support import Results, bench, pqiot_json, started
from testbed import run
from testbed.m4 import FIRMWARE

EMULATED = FIRMWARE / "m4-bench-emulated.elf"
SITE = "ML-DSA-65/ML-DSA-65/ML-DSA-65"
MIXED = "Falcon-512/Falcon-512/ML-DSA-44"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each algorithm of the firmware also meets another implementation, in Mosquitto."""
    return bench(tmp_path_factory.mktemp("m4") / "run", "--m4", EMULATED, "--iterations", 1)


def test_every_algorithm_and_pki_is_measured(results):
    assert (results.run["outcome"], results.run["settings"]["suites"]) == ("complete", ["m4"])
    assert results.column("metric", operation="sign") == {
        "instructions",
        "stack_bytes",
        "heap_bytes",
        "flash_bytes",
    }
    assert len(results.column("algorithm", operation="keygen")) == 8
    assert len(results.column("algorithm", operation="connect")) == 4
    assert len(results.column("scenario", operation="resume")) == 8
    assert results.run["conditions"]["m4"]["emulated"]


def test_the_figures_agree_with_the_algorithms_sizes(results):
    def value(metric, operation, algorithm="X25519MLKEM768", pki=SITE):
        scenario = f"default:{pki}" if operation in ("connect", "resume") else "default"
        return results.median(
            metric=metric, operation=operation, algorithm=algorithm, scenario=scenario
        )

    assert value("heap_bytes", "keygen", "ML-KEM-768") == 1184 + 2400
    # The matrix alone has 6 by 5 polynomials of 1 KiB.
    assert (
        30 * 1024
        < value("stack_bytes", "verify", "ML-DSA-65")
        < value("stack_bytes", "sign", "ML-DSA-65")
    )
    assert value("stack_bytes", "sign", "ML-DSA-65") < value("stack_bytes", "connect")
    flashes = [value("flash_bytes", "keygen", name) for name in ("ML-KEM-768", "ML-DSA-65")]
    assert sum(flashes) == value("flash_bytes", "connect")
    assert max(flashes) < value("flash_bytes", "keygen", "Falcon-512") / 3

    shares, party = 1216 + 1120, 1952 + 2 * 3309
    assert 0 < value("tls_bytes", "connect") - shares - 2 * party < 2000
    assert 0 < value("tls_bytes", "resume") - shares < 1000
    assert value("tls_bytes", "connect") < value("link_bytes", "connect")
    assert value("tls_bytes", "connect", pki=MIXED) < value("tls_bytes", "connect") / 1.9
    verifications = 2 * value("instructions", "verify", "ML-DSA-65")
    assert value("instructions", "connect") > value("instructions", "resume") + verifications


def test_the_report_calls_them_instructions_and_shows_the_studies(results, tmp_path):
    report = results.report()
    assert "instructions, counted in QEMU, and not cycles" in results.stderr
    assert re.search(
        r"X25519MLKEM768 and \S+ takes a Cortex-M4 [\d.]+ million instructions", report
    )
    assert "What to use" not in report

    run("pqiot", "report", results.folder, "--export", tmp_path)
    assert (
        "instructions, which are fewer than a real one's cycles"
        in (tmp_path / "methods.md").read_text()
    )

    def row(table, *words):
        with next(tmp_path.rglob(f"m4-{table}.csv")).open() as file:
            return next(row for row in csv.reader(file) if all(word in row for word in words))

    ours = results.median(metric="instructions", operation="decaps", algorithm="ML-KEM-768")
    assert {str(ours), "707827"} <= set(row("work", "ML-KEM-768", "decaps"))
    # Their Table A2 has 17.857 ms to verify and 137.29 ms to sign.
    assert round(155.147 * 64_000) in [
        round(float(cell)) for cell in row("schoeffel", MIXED) if re.fullmatch(r"[\d.]+", cell)
    ]


def test_two_runs_are_compared_and_give_no_advice(results):
    ratios = pqiot_json("compare", results.folder, results.folder)["ratios"]
    assert {each["ratio"] for each in ratios if each["metric"] == "instructions"} == {1}
    assert (
        "encaps on the M4: stack bytes"
        in run("pqiot", "compare", results.folder, results.folder).stdout
    )
    assert "only the m4 suite" in run("pqiot", "advise", results.folder, status=None).stderr


def test_it_joins_another_suite_and_resumes(tmp_path):
    options = f"--suite cpu --m4 {EMULATED} --algorithms ML-KEM-512 --pki {MIXED} --iterations 6"
    with started(tmp_path, options, until=",resume,") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    run("pqiot", "bench", "--out", tmp_path, "--resume")
    results = Results(tmp_path)
    assert results.column("suite") == {"cpu", "m4"}
    for operation in "decaps", "connect", "resume":
        iterations = results.rows(suite="m4", operation=operation, metric="instructions")
        assert [int(row["iteration"]) for row in iterations] == list(range(6))
    assert "What to use" in results.report()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--suite", "m4"], "the m4 suite needs --m4"),
        (["--m4", "no.elf"], "`make firmware-m4` builds"),
        (["--m4", EMULATED, "--algorithms", "HQC-128"], "and none is chosen"),
        (["--m4", EMULATED, "--pki", "ML-DSA-44/ML-DSA-44"], "it needs CA/SERVER/CLIENT"),
        (["--m4", FIRMWARE / "m4-bench.elf"], "is not m4-bench-emulated.elf"),
        (["--m4", FIRMWARE / "m4-node-emulated.elf"], "is not m4-bench-emulated.elf"),
    ],
)
def test_what_it_cannot_measure_is_refused(tmp_path, options, message):
    assert message in run("pqiot", "bench", "--out", tmp_path / "run", *options, status=2).stderr
    assert not (tmp_path / "run").exists()
