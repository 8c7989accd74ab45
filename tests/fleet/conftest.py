import pytest

from emulator import Field
from testbed import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "a site") as site:
        yield site


@pytest.fixture
def field(tmp_path):
    with Field(tmp_path / "ports") as field:
        yield field
