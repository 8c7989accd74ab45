"""What the full profile adds, and measured energy."""

import csv

import pytest

from support import TOP, bench, tshark

PARTS = ["key_exchange_bytes", "certificate_bytes", "signature_bytes", "other_bytes"]


def test_it_has_the_pkis_of_schoeffel_2022_and_their_counterparts(full):
    lines = (TOP / "crates/lab/energy/published/pkis.csv").read_text().splitlines()
    published = csv.DictReader(line for line in lines if not line.startswith("#"))
    eight = {"{server}/{server}/{client}".format(**row) for row in published}
    wanted = eight | {pki.replace("Dilithium2", "ML-DSA-44") for pki in eight}
    assert len(wanted) == 13
    for method in ("default", "resumed", "transfer"):
        measured = {
            connection["scenario"]: connection["pki"] for connection in full.run["connections"]
        }
        assert all(measured[f"{method}:{pki}"] == pki for pki in wanted)


def test_the_parts_add_up_and_have_the_algorithms_sizes(full, catalogue):
    for connection in full.run["connections"]:
        if connection["scenario"] == "as-published":
            continue
        which = dict(algorithm=connection["algorithm"], scenario=connection["scenario"])
        parts = [full.values(metric=metric, **which) for metric in PARTS]
        assert [sum(row) for row in zip(*parts)] == full.values(metric="bytes", **which) != []
        kem = catalogue[connection["algorithm"]]
        assert set(parts[0]) == {kem["public_key_bytes"] + kem["ciphertext_bytes"]}
        if connection["scenario"].startswith("resumed"):
            assert parts[1] == parts[2] == [0, 0, 0]

    signature, key = (
        catalogue["Dilithium2"][f"{part}_bytes"] for part in ("signature", "public_key")
    )
    which = dict(scenario="default:Dilithium2/Dilithium2/Dilithium2")
    assert full.median(metric="signature_bytes", **which) == 2 * (signature + 8)
    assert 0 < full.median(metric="certificate_bytes", **which) - 4 * (signature + key) < 4 * 400


def test_the_capture_shows_which_sessions_were_resumed(full):
    hellos = "tls.handshake.type == 2 && tls.handshake.extension.type == 41"
    resumed = [row for row in full.rows(metric="bytes") if row["scenario"].startswith("resumed")]
    assert len(tshark(full.folder / "handshake.pcapng", hellos, "tcp.stream")) == len(resumed) > 0


def test_a_transfer_includes_its_message(full):
    which = dict(algorithm="P-256", scenario="transfer")
    parts = [
        full.values(metric=f"{part}_time", **which) for part in ("tcp", "tls", "mqtt", "publish")
    ]
    assert full.values(metric="time", **which) == [sum(row) for row in zip(*parts)]
    assert full.median(metric="bytes", **which) > full.median(
        metric="bytes", algorithm="P-256", scenario="default"
    )


def test_every_kem_encrypts_and_one_too_large_for_tls_is_explained(full):
    kems = {entry["name"] for entry in full.run["algorithms"] if entry["kind"] == "kem"}
    for operation in ("encrypt", "decrypt"):
        assert full.column("algorithm", scenario="kem-aead", operation=operation) == kems
    assert kems - full.column("algorithm", suite="handshake") == {"Classic-McEliece-348864f"}
    assert any("do not fit a TLS key share: Classic-McEliece" in note for note in full.run["notes"])
    assert (
        full.median(algorithm="Classic-McEliece-348864f", operation="keygen", suite="memory")
        > 261_120
    )


def test_any_mix_can_be_compared(tmp_path):
    pkis = [
        "SLH-DSA-SHA2-128f/Ed25519/RSA-2048",
        "RSA-2048/SPHINCS+-SHA2-128f-simple/Falcon-padded-512",
        "Dilithium5/ML-DSA-87",
    ]
    options = "--scenario default --suite handshake --algorithms BabyBear --iterations 1".split()
    results = bench(tmp_path, *options, *(word for pki in pkis for word in ("--pki", pki)))
    measured = {
        connection["scenario"]: connection["pki"] for connection in results.run["connections"]
    }
    assert measured == {"default": pkis[0]} | {f"default:{pki}": pki for pki in pkis}


def test_a_sensors_power_times_the_time_is_the_energy(tmp_path):
    (tmp_path / "power1_input").write_text("2500000\n")
    options = "--suite cpu --algorithms LightSaber --iterations 1 --power-sensor".split()
    results = bench(tmp_path / "out", *options, tmp_path)
    assert results.run["conditions"]["idle_milliwatts"] == 2500
    times = results.values(scenario="energy", metric="time")
    assert len(times) == 3
    assert results.values(metric="energy") == pytest.approx([2.5 * ns for ns in times], abs=1)
    assert "Energy (measured)" in results.report()
