"""The Pi 4's card, from its U-Boot on. That is as far as QEMU has the board."""

from emulator import Card, RaspberryPi4
from images import assert_slots_are_equal
from support import Results

SETTINGS = b'[[benchmark.runs]]\nprofile = "quick"\nalgorithms = ["ML-KEM-768"]\n'


def test_it_boots_fills_slot_b_and_benchmarks_itself(image, tmp_path):
    card = Card.flash(image, tmp_path / "card.img")
    card.write("pqiot.toml", SETTINGS)
    with RaspberryPi4(card, tmp_path / "console.log") as guest:
        messages = guest.messages()
    assert messages[-1] == "ready: slot A, system running, failed units: none"
    assert "the hardware watchdog stays off in the emulator" in messages
    assert_slots_are_equal(card)

    card.copy_out("results/0001-quick", tmp_path / "results")
    results = Results(tmp_path / "results")
    assert results.run["machine"]["board"] == "Raspberry Pi 4 Model B"
    assert results.run["conditions"]["emulated"] and results.run["failures"] == []
    assert results.column("suite") == {"cpu", "memory", "handshake"}
    card.path.unlink()
