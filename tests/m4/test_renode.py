"""The nRF52840's own builds, in Renode, with our models of its sensor and its flash controller."""

from pathlib import Path

import pytest

from m4.rig import assert_no_gaps, codes, gateway_for, member, wait_for_readings
from support import bench
from testbed import Programs
from testbed.m4 import FIRMWARE, renode

pytestmark = pytest.mark.long


@pytest.fixture
def prefix(pytestconfig):
    return Path(pytestconfig.getoption("--renode"))


def test_a_reading_reaches_the_collector(site, prefix):
    port = site.folder / "port"
    site.serve()
    renode(site, prefix, FIRMWARE / "m4-node.hex", port, site.m4_node("barn"))
    gateway_for(site, port)
    rows = wait_for_readings(site, 5)
    assert_no_gaps(rows)
    assert {(row["temperature_c"], row.get("emulated")) for row in rows} == {("23.25", None)}
    entry = member(site)
    assert (entry["state"], codes(entry), "+" in entry["release"]) == ("online", set(), False)


def test_the_suite_reads_the_cycle_counter(tmp_path, prefix):
    with Programs(tmp_path) as programs:
        renode(programs, prefix, FIRMWARE / "m4-bench.hex", tmp_path / "port")
        options = ["--algorithms", "ML-KEM-768", "--pki", "ML-DSA-44/ML-DSA-44/ML-DSA-44"]
        results = bench(tmp_path / "run", "--m4", tmp_path / "port", "--iterations", 2, *options)
    assert "instructions" not in results.column("metric")
    assert 500_000 < results.median(metric="cycles", operation="encaps") < 2_000_000
    assert len(results.values(metric="cycles", operation="resume")) == 2
    assert "These are cycles, read from the counter of the nRF52840" in results.report()
