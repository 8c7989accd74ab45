"""The delivery simulation finds bugs that are planted in a copy of the state machine.

It runs as in CI. `-rP` shows which of its tests find each bug."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import TOP
from testbed import run

pytestmark = pytest.mark.long

# Each has a file in crates/field/delivery/src, some right code, and the wrong code in its place.
BUGS = {
    "a PUBACK releases a reading": (
        "sender/events.rs",
        "_ => !self.collector.sends_marks && !entry.suits_any_collector,",
        "_ => true,",
    ),
    "an ack releases the readings before it too": (
        "sender/state.rs",
        "progress.done.max(window.settled(Lane::Main))",
        "progress.done.max(window.cursor(Lane::Main))",
    ),
    "readings are released while the collector is away": (
        "sender/state.rs",
        "if !self.serves_subscribers_only || self.collector.presence == Presence::NotExpected {",
        "if true {",
    ),
    "a database restored from earlier in a run passes as whole": (
        "checkpoints.rs",
        " && last.commits >= mark.commits",
        "",
    ),
    "a checkpoint is taken ahead of the backfill": (
        "sender/ledger.rs",
        "if backfilled < through { backfilled.min(done) } else { done }",
        "done",
    ),
    "a late reading stays covered by earlier checkpoints": (
        "sender/ledger.rs",
        "self.progress.checkpoints.retract(position);",
        "",
    ),
    "a new run is trusted without its history": (
        "sender/ledger.rs",
        "(self.mark, self.verified_from) = (mark, None);",
        "self.mark = mark;",
    ),
    "what was in flight is forgotten with the connection": (
        "sender/events.rs",
        "flights.iter().for_each(|flight| self.lose(flight));",
        "",
    ),
    "readings that are set aside are never tried again": (
        "sender/retries.rs",
        "true => Some(now + self.backoff.next()),",
        "true => None,",
    ),
    "the window has no limit": (
        "sender/window.rs",
        "Self::Main | Self::Backfill => 1000,",
        "Self::Main | Self::Backfill => usize::MAX,",
    ),
    "the collector does not count its commits": (
        "history.rs",
        "commits.saturating_add(1)",
        "commits.max(1)",
    ),
}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("crates", "modules"):
        shutil.copytree(TOP / name, copy / name, copy_function=shutil.copy)
    for name in ("Cargo.toml", "Cargo.lock"):
        shutil.copy(TOP / name, copy)
    assert simulate(copy).returncode == 0
    return copy


def simulate(checkout):
    command = "cargo test --offline -p pqiot-delivery --test simulation -- --skip slow_"
    env = dict(
        CARGO_TARGET_DIR=Path(os.environ["CARGO_TARGET_DIR"]) / "planted",
        CARGO_PROFILE_DEV_OPT_LEVEL=1,
        CARGO_PROFILE_DEV_DEBUG=0,
    )
    return run(*command.split(), cwd=checkout, env=env, status=None)


@pytest.mark.parametrize("bug", BUGS)
def test_the_simulation_finds(checkout, bug):
    name, right, wrong = BUGS[bug]
    file = checkout / "crates/field/delivery/src" / name
    source = file.read_text()
    assert source.count(right) == 1
    file.write_text(source.replace(right, wrong))
    done = simulate(checkout)
    file.write_text(source)
    finders = re.findall(r"^test (\S+) \.\.\. FAILED", done.stdout, re.MULTILINE)
    assert finders, done.stdout + done.stderr
    print(f"{bug}: {', '.join(finders)}")
