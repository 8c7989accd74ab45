"""The checks on the crates find faults. scripts/check runs them on the real crates."""

import pytest

from crate_checks import cycles, layers, licences
from support import TOP


def crate(folder, *dependencies):
    return {
        "name": folder.split("/")[1],
        "manifest_path": TOP / "crates" / folder / "Cargo.toml",
        "dependencies": [
            {"name": name.split("/")[1], "path": TOP / "crates" / name}
            if "/" in name
            else {"name": name}
            for name in dependencies
        ],
    }


@pytest.mark.parametrize(
    ("folder", "dependency", "is_allowed"),
    [
        ("lab/bench", "field/mqtt", True),
        ("field/mqtt", "common/os", True),
        ("field/gateway", "lab/results", False),
        ("common/config", "field/radio", False),
        ("common/pages", "lab/report", False),
        ("lab/algorithms", "oqs-sys", False),
    ],
)
def test_the_dependency_rule(folder, dependency, is_allowed):
    assert (list(layers.violations([crate(folder, dependency)])) == []) == is_allowed


@pytest.mark.parametrize(
    ("expression", "is_allowed"),
    [
        ("MIT/Apache-2.0", True),
        ("GPL-3.0-only OR MIT", True),
        ("(MIT OR Apache-2.0) AND Unicode-3.0", True),
        ("(MIT OR Apache-2.0) AND GPL-3.0-only", False),
        ("MPL-2.0", False),
        (None, False),
    ],
)
def test_licences(expression, is_allowed):
    package = {"name": "some-crate", "version": "1.0.0", "license": expression}
    assert (list(licences.violations([package])) == []) == is_allowed


@pytest.mark.parametrize(
    ("second", "has_cycle"),
    [
        ("pub struct Second;", False),
        ("use crate::{first::{self, First}, other};", True),
        ("fn make() -> super::First {}", True),
        ("// See crate::First.\n#[cfg(test)]\nmod tests {\n    use crate::First;\n}", False),
    ],
)
def test_a_cycle_is_found_through_re_exports(tmp_path, second, has_cycle):
    (tmp_path / "lib.rs").write_text("mod first;\nmod second;\npub use first::First;\n")
    (tmp_path / "first.rs").write_text("use crate::second::Second;\npub struct First;")
    (tmp_path / "second.rs").write_text(second)
    assert bool(list(cycles.violations(tmp_path))) == has_cycle
