"""The full profile with every algorithm, once."""

import pytest

from support import bench, pqiot_json


@pytest.mark.long
def test_every_algorithm_is_in_every_suite(tmp_path):
    results = bench(tmp_path, *"--profile full --iterations 1".split(), timeout=6 * 3600)
    catalogue = pqiot_json("algorithms")
    for suite in ("cpu", "memory"):
        assert results.column("algorithm", suite=suite) == {entry["name"] for entry in catalogue}
    groups = {entry["name"] for entry in catalogue if entry.get("tls_group")}
    for scenario in ("default", "as-published", "resumed", "transfer"):
        assert results.column("algorithm", scenario=scenario, metric="bytes") == groups
