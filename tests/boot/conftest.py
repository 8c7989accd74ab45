from pathlib import Path
from types import SimpleNamespace

import pytest

from emulator import Card, Guest
from support import Results


@pytest.fixture(scope="session")
def image(pytestconfig):
    return Path(pytestconfig.getoption("--image")).resolve(strict=True)


@pytest.fixture(scope="session")
def first_boot(image, tmp_path_factory):
    """A card after one boot with no network. All that is set is the short profile."""
    folder = tmp_path_factory.mktemp("first-boot")
    card = Card.flash(image, folder / "card.img")
    card.write("pqiot.toml", b'[benchmark]\nprofile = "quick"\n')
    with Guest(card, folder / "console.log") as guest:
        messages = list(guest.messages())
    assert card.names("results") == ["0001-quick"], messages
    card.copy_out("results/0001-quick", folder / "results")
    yield SimpleNamespace(
        card=card, messages=messages, log=guest.log, results=Results(folder / "results")
    )
    card.path.unlink()
