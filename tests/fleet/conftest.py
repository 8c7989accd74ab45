import pytest

from fleet.rig import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "a site") as site:
        yield site
