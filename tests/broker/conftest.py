from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def image(pytestconfig):
    return Path(pytestconfig.getoption("--broker-image")).resolve(strict=True)
