"""The files that `make firmware-m4` builds."""

import pytest

from testbed import run
from testbed.m4 import FIRMWARE

KIB = 1024
RAM = 0x2000_0000


def symbols(elf):
    lines = run("arm-none-eabi-nm", elf).stdout.splitlines()
    return {words[2]: int(words[0], 16) for words in map(str.split, lines) if len(words) == 3}


def test_the_node_fits_its_budget_with_the_stack_lowest(tmp_path):
    run(
        "arm-none-eabi-objcopy",
        "-I",
        "ihex",
        "-O",
        "binary",
        FIRMWARE / "m4-node.hex",
        tmp_path / "flash",
    )
    # So it has nothing where the identity and the queue lie.
    assert 100 * KIB < (tmp_path / "flash").stat().st_size <= 512 * KIB
    found = symbols(FIRMWARE / "m4-node.elf")
    assert found["_stack_end"] == RAM < found["_stack_start"] <= found["__sdata"]
    assert found["_ram_end"] <= RAM + 200 * KIB


@pytest.mark.parametrize("program", ["m4-node", "m4-bench"])
def test_only_the_emulators_build_has_the_mark_and_it_has_no_hex(program):
    real, emulated = (FIRMWARE / f"{program}{suffix}.elf" for suffix in ("", "-emulated"))
    for mark in b"+emulated", b"QEMU was given no seed":
        assert mark in emulated.read_bytes()
        assert mark not in real.read_bytes()
    assert not emulated.with_suffix(".hex").exists()
