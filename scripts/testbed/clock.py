"""Environments in which a program sees another wall clock, through libfaketime."""

from pathlib import Path

LIBFAKETIME = Path("/usr/lib/x86_64-linux-gnu/faketime/libfaketimeMT.so.1")


def faked_clock(**settings: str) -> dict[str, str]:
    """Returns the environment for libfaketime's `settings`. The monotonic clock stays real."""
    library = LIBFAKETIME.resolve(strict=True)  # the loader would only warn of a missing one
    return dict(LD_PRELOAD=str(library), FAKETIME_DONT_FAKE_MONOTONIC="1", **settings)


def days_from_now(days: int) -> dict[str, str]:
    """Returns the environment of a program whose clock is that many days ahead."""
    return faked_clock(FAKETIME=f"{days:+}d")
