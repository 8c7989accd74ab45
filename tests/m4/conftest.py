import pytest

from testbed import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "a site") as site:
        yield site
