"""What NEON saves, in instructions on an emulated Cortex-A53 that has a Pi's features."""

from collections.abc import Iterator

from emulator.pi_processor import Count, count

from .figures import TARGET, Row

HEADINGS = ["keygen, encaps and decaps", "with NEON", "in plain C", "ratio", "vector share of each"]
PROGRAM = TARGET / "aarch64-unknown-linux-gnu/release/pqiot-perf"
ROUNDS = 5
KEMS = {
    "ML-KEM-512": "liboqs",
    "ML-KEM-768": "liboqs",
    "ML-KEM-1024": "liboqs",
    "X25519MLKEM768": "liboqs",
    "Kyber512": "liboqs",
    "LightSaber": "pqclean",
}


def one_round(name: str, library: str, portable: bool) -> Count:
    """Counts one round's instructions, without the program's start and its first round."""
    few, many = (count([PROGRAM, n, "direct", name, library], portable) for n in (1, 1 + ROUNDS))
    return Count(*((more - less) // ROUNDS for less, more in zip(few, many)))


def rows() -> Iterator[Row]:
    for name, library in KEMS.items():
        neon, plain = (one_round(name, library, portable) for portable in (False, True))
        shares = ", ".join(f"{side.vector / side.all:.0%}" for side in (neon, plain))
        yield [name, f"{neon.all:,}", f"{plain.all:,}", f"{neon.all / plain.all:.2f}", shares]
