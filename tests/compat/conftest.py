import os
from pathlib import Path

import pytest

from testbed import Site


@pytest.fixture
def install(pytestconfig, monkeypatch):
    """`install("released")` and `install("new")` choose the pqiot that is started from then on.

    Programs that are running stay as they are."""
    option = pytestconfig.getoption("--released")
    assert option, "these tests need the released program: run make test-released"
    released = Path(option)
    (released / "bin/pqiot").resolve(strict=True)  # or PATH would silently lead to the new one
    environments = {
        "new": {name: os.environ[name] for name in ("PATH", "OPENSSL_MODULES")},
        "released": {
            "PATH": f"{released / 'bin'}:{os.environ['PATH']}",
            "OPENSSL_MODULES": str(released / "lib/ossl-modules"),
        },
    }

    def install(release):
        for name, value in environments[release].items():
            monkeypatch.setenv(name, value)

    return install


@pytest.fixture
def site(install, tmp_path):
    """A site that the released program has made."""
    install("released")
    with Site(tmp_path / "site") as site:
        yield site
