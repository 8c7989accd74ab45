"""`pqiot bench --link`, with the guest's own netem."""

import base64
import json

import pytest

from support import TOP, Results, conclusions
from testbed import run

HANDSHAKES = "pqiot bench --suite handshake --scenario default"
FALCON, DILITHIUM = ("/".join([name] * 3) for name in ("Falcon-512", "Dilithium2"))


def bench(gateway, folder, options):
    gateway.ssh(f"{HANDSHAKES} --out /tmp/run {options}", stall_timeout=900)  # it logs nothing
    for name in ("run.json", "samples.csv", "summary.csv", "report.html"):
        (folder / name).write_text(gateway.ssh(f"cat /tmp/run/{name}"))
    gateway.ssh("rm -r /tmp/run")
    return Results(folder)


@pytest.mark.long
def test_on_ble_time_follows_bytes_and_falcon_beats_dilithium(gateway, tmp_path):
    pkis = f"--pki ECDSA/ECDSA --pki {FALCON} --pki {DILITHIUM}"
    results = bench(gateway, tmp_path, f"--link ble --algorithms Kyber512 --iterations 3 {pkis}")
    probe = results.run["conditions"]["link"]
    assert probe["seeded"] and probe["loss_percent"] == 0
    assert probe["bits_per_second"] == pytest.approx(25_400, rel=0.2)
    for series in results.run["connections"]:
        assert series["round_trip_ns"] > 40e6 and series["failed"] == 0
        # Whatever the emulator's speed, the certificates cannot outrun the link.
        which = dict(scenario=series["scenario"])
        sent = results.median(metric="certificate_bytes", **which)
        assert results.median(metric="time", **which) > sent * 8 / 25_400 * 1e9

    falcon, dilithium = (
        results.median(metric="time", scenario=f"default:{pki}") for pki in (FALCON, DILITHIUM)
    )
    assert falcon < dilithium
    # The report draws no conclusion from an emulator's times.
    found = conclusions(results.report())
    assert found["time follows bytes"][0] == found["PKI of Falcon-512"][0] == "Not tested", found
    assert "RFC 7668" in results.report()


def test_a_lossy_link_with_a_small_mtu_is_measured_to_the_end(gateway, tmp_path):
    link = "--link delay=5ms,loss=5%,mtu=576,seed=3"
    results = bench(gateway, tmp_path, f"{link} --algorithms ML-KEM-512 --iterations 10")
    assert 1 < results.run["conditions"]["link"]["loss_percent"] < 10
    [connections] = results.run["connections"]
    assert len(results.values(metric="time")) + connections["failed"] == 10
    assert all(
        size <= 590 * count
        for size, count in zip(results.values(metric="bytes"), results.values(metric="packets"))
    )


def test_a_users_module_is_swept_against_ml_kem_and_exported(gateway, tmp_path):
    module = tmp_path / "toy.so"
    build = "pqiot module build --name Toy-KEM --target aarch64".split()
    run(*build, TOP / "examples/toy-kem", "--out", module)
    encoded = base64.encodebytes(module.read_bytes()).decode()
    gateway.ssh("openssl base64 -d > /data/toy.so", input=encoded)
    chosen = "--module /data/toy.so --algorithms Toy-KEM,ML-KEM-768 --iterations 2"
    results = bench(gateway, tmp_path, f"{chosen} --link lte-m --sweep rate=100kbit,1mbit")
    gateway.ssh("rm /data/toy.so")

    for algorithm in ("Toy-KEM", "ML-KEM-768"):
        slow = dict(algorithm=algorithm, scenario="default:rate=100kbit")
        sent = results.median(metric="key_exchange_bytes", **slow)
        assert results.median(metric="time", **slow) > sent * 8 / 100_000 * 1e9 + 6 * 60e6
    probes = results.run["conditions"]["swept_links"]
    assert probes["rate=100kbit"]["bits_per_second"] == pytest.approx(100_000, rel=0.2)
    run("pqiot", "report", tmp_path, "--export", tmp_path / "paper")
    for name in ("sweep-rate-time.svg", "sweep-rate.tex", "sweep-rate.csv", "methods.md"):
        assert "Toy-KEM" in (tmp_path / "paper" / name).read_text()


def test_the_boot_service_can_sweep_a_link_in_its_sandbox_while_readings_are_stored(gateway):
    settings = "/run/pqiot/gateway.toml"
    listed = (
        '[[benchmark.runs]]\nname = "delay"\nsuites = ["handshake"]\nscenarios = ["default"]\n'
        'algorithms = ["X25519"]\niterations = 2\nsweep.delay = ["5ms", "20ms"]\n'
    )
    gateway.ssh(f"cp {settings} /tmp/settings && cat >> {settings}", input=listed)
    gateway.status(lambda status: status["bridge"]["port"] and not status["bridge"]["problem"])
    gateway.field.do("power shed on")
    try:
        gateway.ssh("systemctl start pqiot-benchmark", stall_timeout=900)
        assert "delay=20ms" in gateway.get("0002-delay/summary.csv")
        conditions = json.loads(gateway.get("0002-delay/run.json"))["conditions"]
        assert conditions["gateway"]["readings"] > 0
    finally:
        gateway.field.do("power shed off")
        gateway.ssh(f"cat /tmp/settings > {settings} && rm -rf /data/results/0002-delay")
