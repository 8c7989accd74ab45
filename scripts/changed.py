"""Reads the names of changed files, and prints the checks for them, one `KIND ENTRY` on each line.
scripts/test-changed runs them."""

import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch

from crate_checks import metadata

Check = tuple[str, str]

EVERY_SUITE = "chain build formats field fleet m4"
# The tests in tests/ that bear on each part. A file takes the first pattern that it matches.
TESTS = {
    "crates/field/agent/*": "fleet/test_orders.py formats",
    "crates/field/broker/*": "fleet/test_serve.py",
    "crates/field/card/*": "fleet/test_write.py",
    "crates/field/collector/src/web/*": "fleet/test_page.py",
    "crates/field/collector/templates/*": "fleet/test_page.py",
    "crates/field/collector/*": "fleet/test_collector.py formats/test_collector.py",
    "crates/field/database/*": "fleet/test_maintenance.py",
    "crates/field/delivery/*": "fleet/test_batches.py fleet/test_difficult_brokers.py",
    "crates/field/device/*": "fleet/test_key_files.py fleet/test_write.py formats/test_settings.py",
    "crates/field/doctor/*": "fleet/test_maintenance.py fleet/test_problems.py",
    "crates/field/fleet/*": "fleet/test_page.py fleet/test_problems.py",
    "crates/field/gateway/src/m4_ports.rs": "m4/test_delivery.py",
    "crates/field/gateway/*": "field/test_gateway.py formats/test_queue.py",
    "crates/field/m4/*": "m4 fleet/test_m4_members.py",
    "crates/field/relay/*": "m4",
    "crates/field/mqtt/*": "fleet/test_failures.py fleet/test_resumption.py",
    "crates/field/orders/*": "fleet/test_orders.py fleet/test_signed.py",
    "crates/field/pqiot/*": "chain/test_commands.py field/test_display.py fleet/test_site_tool.py",
    "crates/field/problems/*": "fleet/test_problems.py",
    "crates/field/protocol/*": "formats/test_collector.py formats/test_queue.py",
    "crates/field/radio/*": "formats/test_radio.py field/test_usb.py field/test_air.py",
    "crates/field/signing/*": "fleet/test_signed.py formats/test_orders.py",
    "crates/field/site/src/m4.rs": "m4/test_refusals.py fleet/test_m4_members.py",
    "crates/field/site/*": "fleet/test_site_safety.py fleet/test_site_tool.py formats",
    "crates/field/update/*": "fleet/test_trial.py formats/test_updates.py",
    "crates/lab/*m4*": "m4/test_suite.py",
    "crates/lab/*": "chain formats/test_results.py",
    "crates/plugins/members/*": "fleet/test_members.py fleet/test_serve.py",
    "crates/plugins/*": "chain fleet/test_library.py fleet/test_resumption.py",
    "crates/common/*": EVERY_SUITE,
    "Cargo.*": EVERY_SUITE,
    "modules/*": "chain",
    "examples/*": "chain/test_module_build.py chain/test_bench_modules.py",
    "m4-firmware/*": "m4",
    "monitoring/*": "fleet/test_problems.py",
    "node-firmware/*": "field formats/test_radio.py fleet/test_nodes.py",
    "*.md": "build/test_docs.py chain/test_commands.py",
    "scripts/testbed/*": EVERY_SUITE,
    "board/*": "build",
    "configs/*": "build",
    "package/*": "build",
    "scripts/*": "build",
    "Makefile": "build",
}
# The parts of scripts/check.
RUST_CHECKS = {
    "crates": ["crates/*", "Cargo.*", "modules/interface/*", "board/*/pqiot.toml", "*/settings.md"],
    "modules": ["modules/*"],
    "conformance": ["crates/field/radio/*", "node-firmware/*"],
    "m4": ["m4-firmware/*", "crates/field/m4/*", "crates/lab/m4-jobs/*"],
}
# What shows only in an image, a package or the cluster.
ONLY_IN_FULL = [
    *(f"{folder}/*" for folder in ("board", "cluster", "configs", "overlay", "package")),
    *(f"tests/{suite}/*" for suite in "boot broker cluster compat faults long".split()),
    *(f"tests/{suite}/*" for suite in "network package pi4 upgrade".split()),
    "scripts/emulator/*",
]


def matches(file: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(file, pattern) for pattern in patterns)


def tests_for(file: str) -> list[str]:
    top, _, name = file.partition("/")
    if top != "tests":
        return next(
            (tests for pattern, tests in TESTS.items() if fnmatch(file, pattern)), ""
        ).split()
    suite = name.partition("/")[0]
    if suite in EVERY_SUITE.split():
        return [name if fnmatch(name, "*/test_*.py") and (metadata.TOP / file).exists() else suite]
    return [] if "/" in name else EVERY_SUITE.split()


def affected_crates(files: list[str], members: list[metadata.Package]) -> set[str]:
    """Returns the crates that have one of the files, and those that depend on them."""
    paths = [metadata.TOP / file for file in files if matches(file, RUST_CHECKS["crates"])]
    owners = [
        {crate["name"] for crate in members if path.is_relative_to(metadata.folder(crate))}
        for path in paths
    ]
    if not all(owners):  # such as Cargo.lock
        return {crate["name"] for crate in members}
    affected: set[str] = set()
    found = set().union(*owners)
    while found:
        affected |= found
        found = {
            crate["name"]
            for crate in members
            if any(dependency["name"] in found for dependency in crate["dependencies"])
        } - affected
    return affected


def plan(files: list[str], members: list[metadata.Package]) -> Iterator[Check]:
    if not all(file.endswith((".rs", ".md")) for file in files):
        yield "lint", "all"
    for part, patterns in RUST_CHECKS.items():
        if any(matches(file, patterns) for file in files):
            yield "check", part
    yield from (("crate", name) for name in sorted(affected_crates(files, members)))
    tests = {test for file in files for test in tests_for(file)}
    for test in sorted(tests):
        # pytest would run a file twice if its folder were named too.
        if "/" not in test or test.partition("/")[0] not in tests:
            yield "pytest", f"tests/{test}"
    yield from (("unchecked", file) for file in files if matches(file, ONLY_IN_FULL))


if __name__ == "__main__":
    for check in plan(sys.stdin.read().splitlines(), metadata.members()):
        print(*check)
