"""`pqiot bench --resume`"""

import json
import shutil
import signal

import pytest

from support import Results, bench, started, tshark
from testbed import run

OPTIONS = "--algorithms LightSaber,X25519 --iterations 8 --scenario default,transfer"


def assert_all_iterations(results, count):
    assert (results.run["outcome"], results.run["failures"]) == ("complete", [])
    iterations = {}
    for row in results.samples:
        iterations.setdefault(tuple(row.values())[:6], []).append(int(row["iteration"]))
    for (suite, *_, metric), found in iterations.items():
        assert metric == "cycles" or found == list(range(1 if suite == "memory" else count))
    assert "has been edited" not in results.report()


@pytest.mark.parametrize(
    "signal_number, until",
    [(signal.SIGINT, "transfer"), (signal.SIGKILL, "transfer"), (signal.SIGKILL, "peak_memory")],
)
def test_it_keeps_complete_rows_and_measures_the_rest(tmp_path, signal_number, until):
    with started(tmp_path, OPTIONS, until=until) as process:
        process.send_signal(signal_number)
        process.wait()
    before = Results(tmp_path)
    with (tmp_path / "samples.csv").open("a") as file:
        file.write("handshake,X25519,openssl-na" * (signal_number == signal.SIGKILL))

    results = bench(tmp_path, "--resume")
    assert_all_iterations(results, 8)
    assert results.rows(suite="cpu") == before.rows(suite="cpu") != []
    kept = before.rows(metric="bytes")
    assert results.rows(metric="bytes")[: len(kept)] == kept
    assert len(results.rows(metric="bytes")) == 2 * 2 * 8 and len(results.run["connections"]) == 4
    assert len(tshark(tmp_path / "handshake.pcapng", "tls.handshake.type == 2", "tcp.stream")) > 32
    assert "was resumed at" in results.report() and " left\n" in results.stderr


def test_failures_are_retried_and_a_running_one_is_left_alone(tmp_path):
    options = (
        "--suite handshake --scenario default --algorithms LightSaber,X25519 --iterations 2".split()
    )
    before = bench(tmp_path / "a", *options, env={"OPENSSL_MODULES": tmp_path}, status=1)
    results = bench(tmp_path / "a", *options, "--resume")
    assert_all_iterations(results, 2)
    assert results.rows(algorithm="X25519") == before.samples and results.rows(
        algorithm="LightSaber"
    )

    with started(
        tmp_path / "b", "--suite cpu --algorithms P-256 --iterations 100000", until="P-256"
    ):
        assert (
            "still going"
            in run("pqiot", "bench", "--out", tmp_path / "b", "--resume", status=2).stderr
        )


def test_a_complete_run_gains_nothing(quick, tmp_path):
    results = bench(shutil.copytree(quick.folder, tmp_path / "copy"), "--resume")
    assert (results.samples, results.run["notes"]) == (quick.samples, quick.run["notes"])


@pytest.mark.parametrize(
    "part, name, options, named",
    [
        ("machine", "kernel", "", "its machine.kernel was"),
        ("versions", "openssl", "", "its versions.openssl was"),
        ("conditions", "governor", "--profile quick --portable", "settings.portable was false"),
    ],
)
def test_other_conditions_are_refused_and_nothing_changes(
    quick, tmp_path, part, name, options, named
):
    copy = Results(shutil.copytree(quick.folder, tmp_path / "copy"))
    copy.run[part][name] = "other"
    (copy.folder / "run.json").write_text(json.dumps(copy.run))
    before = {file: file.read_bytes() for file in copy.folder.iterdir()}
    assert (
        named
        in run(
            "pqiot", "bench", "--out", copy.folder, "--resume", *options.split(), status=2
        ).stderr
    )
    assert before == {file: file.read_bytes() for file in copy.folder.iterdir()}
