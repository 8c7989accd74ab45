"""The first boot of a fresh card, with no network."""

import re

from emulator.card import BOOT, CARD_BYTES, DATA, IDENTITY
from images import assert_slots_are_equal
from testbed import run


def test_no_unit_fails(first_boot):
    assert first_boot.messages[-1] == "ready: slot A, system running, failed units: none"
    assert "FAILED" not in first_boot.log.read_text(errors="replace"), (
        "a unit failed and was restarted"
    )


def test_the_result_on_the_boot_partition_is_complete(first_boot):
    first_boot.results.assert_complete()


def test_the_result_says_that_it_was_emulated(first_boot):
    results = first_boot.results
    assert results.run["machine"]["board"] == "linux,dummy-virt"
    assert results.run["conditions"]["emulated"]
    assert "/" not in results.run["build"]["c_flags"] + results.run["build"]["rust_flags"]
    assert results.rows(metric="cycles") == []
    assert "This run was emulated" in results.report()


def test_the_gateway_ran_during_the_benchmark_and_the_result_says_so(first_boot):
    load = first_boot.results.run["conditions"]["gateway"]
    assert load["readings"] == 0 and load["cpu_seconds"] > 0
    assert "stored 0 sensor readings" in first_boot.results.report()


def test_the_vector_code_ran(first_boot):
    assert {"liboqs-neon", "pqclean-neon"} <= first_boot.results.column("implementation")


def test_the_console_shows_progress(first_boot):
    for stage, suite in enumerate(("cpu", "memory", "handshake"), 1):
        done = f"benchmark: stage {stage} of 3, {suite} suite, 100%, "
        assert any(line.startswith(done) and line.endswith(" left") for line in first_boot.messages)


def test_the_data_partition_and_its_file_system_fill_the_card(first_boot):
    start, size = first_boot.card.partition(DATA)
    assert start + size == CARD_BYTES
    header = run("debugfs", "-c", "-R", "stats -h", first_boot.card.ext4(DATA)).stdout
    assert int(re.search(r"Block count: +(\d+)", header)[1]) * 4096 == size


def test_it_filled_slot_b(first_boot):
    assert "copied slot A to slot B, as its fallback" in first_boot.messages
    assert_slots_are_equal(first_boot.card)


def test_it_made_its_own_keys(first_boot):
    pem = first_boot.card.read_ext4(IDENTITY, "local/server.crt").decode()
    assert "Signature Algorithm: ML-DSA-65" in run("openssl", "x509", "-text", input=pem).stdout


def test_the_power_cut_left_the_boot_partition_clean(first_boot, tmp_path):
    start, size = first_boot.card.partition(BOOT)
    where = f"skip={start}B count={size}B bs=4M conv=sparse".split()
    run("dd", f"if={first_boot.card.path}", f"of={tmp_path}/boot", *where)
    assert "Dirty bit" not in run("fsck.fat", "-n", tmp_path / "boot").stdout
