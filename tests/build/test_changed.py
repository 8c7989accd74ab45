"""What `make test-changed` chooses to run."""

import pytest

import changed
from crate_checks import metadata
from support import TOP


@pytest.fixture(scope="module")
def plan():
    members = metadata.members()

    def entries(*files):
        by_kind = {}
        for kind, entry in changed.plan(list(files), members):
            by_kind.setdefault(kind, []).append(entry)
        return by_kind

    return entries


def test_a_field_crate_gets_its_own_checks_and_those_of_its_users(plan):
    assert plan("crates/field/gateway/src/lib.rs") == {
        "check": ["crates"],
        "crate": ["pqiot", "pqiot-agent", "pqiot-doctor", "pqiot-gateway", "pqiot-update"],
        "pytest": ["tests/field/test_gateway.py", "tests/formats/test_queue.py"],
    }


def test_the_lock_file_affects_every_crate(plan):
    assert len(plan("Cargo.lock")["crate"]) == len(list(TOP.glob("crates/*/*")))


def test_a_test_is_run_once(plan):
    assert plan("tests/chain/test_bench.py", "modules/link.rs")["pytest"] == ["tests/chain"]


def test_what_needs_an_image_is_named(plan):
    file = "overlay/common/etc/fstab"
    assert plan(file) == {"lint": ["all"], "unchecked": [file]}


def test_every_crate_has_tests_that_exist():
    for manifest in TOP.glob("crates/*/*/Cargo.toml"):
        assert changed.tests_for(str(manifest.relative_to(TOP))), manifest
    for name in " ".join(changed.TESTS.values()).split():
        assert (TOP / "tests" / name).exists()
