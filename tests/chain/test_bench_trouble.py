"""Bad input, failing algorithms and interruptions."""

import os
import shutil
import signal
import subprocess

import pytest

from support import FROM_PROVIDER, KEMS, Results, bench, started
from testbed import run, wait_for


def child(process, pattern):
    return int(run("pgrep", "--oldest", "--parent", process.pid, "--full", pattern).stdout)


@pytest.mark.parametrize(
    "options, named",
    [
        ("--algorithms Kyber521", "the nearest name is Kyber512"),
        ("--algorithms X25519,lightsabre", "the nearest name is LightSaber"),
        ("--suite cpus", "cpu, memory, handshake"),
        ("--profile fast", "quick, paper, full"),
        ("--iterations 0", "1..="),
        ("--pki Kyber512/ECDSA", "Kyber512 cannot sign"),
        ("--pki ECDSA", "CA/SERVER"),
        ("--pki ECDSA/SLH-DSA-SHA2-128f", "only the CA"),
        ("--algorithms Round5", "left NIST's process"),
        ("--link lora", "ethernet, wifi, lte-m, nb-iot, ble"),
        ("--link ble,loss=101%", "loss must be"),
        ("--link ble --broker localhost:1", "cannot be used with"),
        ("--link ble --suite cpu", "for the handshake suite"),
        ("--suite cpu --scenario resumed", "has the scenario resumed"),
        ("--scenario kem-aead --algorithms Ed25519", "measure KEMs"),
        ("--scenario energy", "--power-sensor"),
        ("--power-sensor /", "cannot read /power1_input"),
        ("--resume", "cannot resume"),
        ("--suite handshake --algorithms Classic-McEliece-348864", "fit TLS"),
        ("--broker localhost", "HOST:PORT"),
        ("--broker localhost:1 --ca-file missing.crt", "No such file"),
        ("--suite handshake --algorithms ML-DSA-65", "--pki"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, options, named):
    done = run("pqiot", "bench", "--out", tmp_path / "out", *options.split(), status=2)
    assert named in done.stderr
    assert not (tmp_path / "out").exists()


def test_no_run_overwrites_another(quick):
    before = {file: file.read_bytes() for file in quick.folder.iterdir()}
    assert "never overwritten" in run("pqiot", "bench", "--out", quick.folder, status=2).stderr
    assert before == {file: file.read_bytes() for file in quick.folder.iterdir()}


def test_a_missing_program_is_named_before_anything_runs(tmp_path):
    done = run(
        shutil.which("pqiot"), "bench", "--out", tmp_path / "out", env={"PATH": tmp_path}, status=1
    )
    assert "apt-get install valgrind tshark" in done.stderr
    assert not (tmp_path / "out").exists()


def test_without_the_provider_only_its_groups_fail(tmp_path):
    options = "--suite handshake --iterations 1".split()
    results = bench(tmp_path, *options, env={"OPENSSL_MODULES": tmp_path}, status=1)
    assert results.run["outcome"] == "failed"
    assert {failure["algorithm"] for failure in results.run["failures"]} == set(FROM_PROVIDER)
    assert results.column("algorithm") == set(KEMS) - set(FROM_PROVIDER)
    assert "cannot load the OpenSSL provider" in results.stderr
    assert "cannot load the OpenSSL provider" in results.report()


def test_a_crash_costs_only_its_own_rows(tmp_path):
    options = "--suite cpu --algorithms Kyber512,LightSaber --iterations 20000"
    with started(tmp_path, options, until="LightSaber") as process:
        os.kill(child(process, "internal-worker"), signal.SIGILL)
        assert process.wait() == 1
    results = Results(tmp_path)
    [failure] = results.run["failures"]
    assert failure["algorithm"] == "Kyber512" and "SIGILL" in failure["reason"]
    assert {
        (row["algorithm"], row["n"])
        for row in results.table("summary.csv")
        if row["metric"] == "time"
    } == {("LightSaber", "20000")}
    assert "SIGILL" in results.report()


def test_the_memory_suite_continues_after_valgrind_dies(tmp_path):
    with started(tmp_path, "--suite memory", until="Kyber512") as process:
        os.kill(child(process, "massif"), signal.SIGKILL)
        assert process.wait() == 1
    results = Results(tmp_path)
    assert len(results.run["failures"]) == 1
    assert len(results.rows(operation="keygen")) == 14


def test_the_others_continue_after_the_broker_dies(tmp_path):
    options = "--suite handshake --algorithms X25519,P-256,Kyber512 --iterations 12"
    with started(tmp_path, options, until="P-256") as process:
        os.kill(child(process, "mosquitto"), signal.SIGKILL)
        process.wait()
    results = Results(tmp_path)
    assert len(results.run["failures"]) <= 1, "only a connection under way can be lost"
    assert len(results.values(scenario="default", metric="time")) >= 24


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_its_connections(tmp_path, signal_number):
    with started(tmp_path, "--suite handshake --algorithms X25519", until="mqtt_time") as process:
        process.send_signal(signal_number)
        assert process.wait() == 130
    results = Results(tmp_path)
    assert (results.run["outcome"], results.run["failures"]) == ("interrupted", [])
    assert len(results.values(metric="bytes")) == len(results.values(metric="tls_time")) > 0
    assert "was interrupted" in results.report()


def test_nohup_is_honoured(tmp_path):
    options = "--suite cpu --algorithms P-256 --iterations 3000"
    with started(tmp_path, options, until="P-256", under=["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 0


def test_a_competing_process_on_the_core_is_reported(tmp_path):
    """A signature outlasts a time slice. Shorter operations may all run between two preemptions."""
    core = str(max(os.sched_getaffinity(0)))
    with subprocess.Popen(
        ["taskset", "-c", core, "timeout", "60", "sha256sum", "/dev/zero"]
    ) as competitor:
        try:
            results = bench(
                tmp_path, *"--suite cpu --algorithms SLH-DSA-SHA2-128f --iterations 20".split()
            )
        finally:
            competitor.terminate()
    assert results.run["conditions"]["preempted_percent"] > 5
    assert "The machine was busy" in results.stderr
    wall, used = (results.values(metric=name) for name in ("time", "cpu_time"))
    assert all(0 < own <= whole for own, whole in zip(used, wall, strict=True))
    assert sum(used) < 0.95 * sum(wall)


def test_a_competing_process_is_reported_with_only_the_handshake_suite(tmp_path):
    on_one_core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    options = "--suite handshake --scenario default --algorithms X25519 --iterations 40".split()
    with subprocess.Popen([*on_one_core, "timeout", "120", "sha256sum", "/dev/zero"]) as competitor:
        try:
            done = run(*on_one_core, "pqiot", "bench", "--out", tmp_path, *options)
        finally:
            competitor.terminate()
    assert Results(tmp_path).run["conditions"]["handshake_preempted_percent"] > 5
    assert "No core was free during the handshake suite" in done.stderr


def test_a_killed_run_can_still_be_reported(tmp_path):
    with started(tmp_path, "--suite cpu --iterations 100000", until="P-256") as process:
        worker = child(process, "internal-worker")
    wait_for(lambda: "internal-worker" not in run("ps", "-o", "args", worker, status=None).stdout)
    with (tmp_path / "samples.csv").open("a") as file:
        file.write("cpu,P-256,openssl-native,default,keygen,time,ns,99,1")  # cut in the number
    run("pqiot", "report", tmp_path)
    results = Results(tmp_path)
    assert min(float(row["min"]) for row in results.table("summary.csv")) > 1
    assert "ended without warning" in results.report()


def test_a_kernel_without_netem_is_named_before_anything_runs(tmp_path):
    """A mock tc prints what the real one does on such a kernel. tests/boot has real netem."""
    (tmp_path / "tc").write_text(
        "#!/bin/sh\necho 'Error: Specified qdisc kind is unknown.' >&2\nexit 2\n"
    )
    (tmp_path / "tc").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    stderr = run(
        "pqiot", "bench", "--out", tmp_path / "out", "--link", "ble", env=path, status=1
    ).stderr
    assert "needs netem" in stderr and "modprobe sch_netem" in stderr
    assert not (tmp_path / "out").exists()
