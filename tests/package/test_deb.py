"""The packages, away from the SDK."""

import json
import os

from support import TOP, Results
from testbed import run


def package(architecture):
    [file] = (TOP / "output/deb").glob(f"pqiot_*_{architecture}.deb")
    return file


def test_the_benchmark_runs_in_a_clean_debian_13(tmp_path, pytestconfig):
    clean = pytestconfig.getoption("--clean-root")
    assert clean, "pass --clean-root=$(scripts/deb-root)"
    root = tmp_path / "root"
    run("cp", "-a", clean, root)
    run("cp", package("amd64"), root / "pqiot.deb")
    inside = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
    inside += "--ro-bind /sys /sys --chdir / --clearenv --setenv PATH /usr/sbin:/usr/bin".split()
    as_root = "--unshare-user --uid 0 --gid 0".split() if os.geteuid() else []

    run(*inside, *as_root, "dpkg", "--install", "pqiot.deb")
    run(*inside, *"pqiot bench --profile quick --out /results".split())
    Results(root / "results").assert_complete()
    run("rm", "-rf", root)


def test_the_arm64_package_takes_neon_on_a_cortex_a53(tmp_path):
    run("dpkg-deb", "--extract", package("arm64"), tmp_path)
    for module in (
        "pqiot.so",
        "pqiot-liboqs.so",
        "pqiot-tickets.so",
        "pqiot-members.so",
        "heartbeat.so",
    ):
        assert list(tmp_path.glob(f"usr/lib/**/{module}")), module
    for name in ("node.hex", "bridge.hex"):
        run("cmp", tmp_path / "usr/share/pqiot/firmware" / name, TOP / "output/firmware" / name)
    listing = run(
        "qemu-aarch64", "-cpu", "cortex-a53", tmp_path / "usr/bin/pqiot-lab", "algorithms", "--json"
    )
    paths = {entry["name"]: entry["implementations"] for entry in json.loads(listing.stdout)}
    assert paths["Kyber512"] == ["liboqs-neon"]
    assert paths["ML-DSA-65"] == ["openssl-native", "liboqs-portable", "awslc-neon"]
    assert paths["LightSaber"] == ["pqclean-neon"]
    assert paths["ML-KEM-768"] == ["openssl-native", "liboqs-neon"]
