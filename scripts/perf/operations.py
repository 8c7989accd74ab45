"""Single operations: the provider against OpenSSL, and the cpu suite against a bare loop."""

from collections.abc import Iterator
from functools import partial
from math import inf
from pathlib import Path

from . import suite
from .figures import Row, interleaved, probe, row

KEM = ["keygen", "encaps", "decaps"]
MICROSECONDS = ("µs", 1e3)


def rows(folder: Path) -> Iterator[Row]:
    for name, operations in (("ML-KEM-768", KEM), ("ML-DSA-65", ["keygen", "sign", "verify"])):
        ours, peer = (
            partial(probe, 300, "evp", name, library) for library in ("liboqs", "openssl")
        )
        for operation, pairs in zip(operations, interleaved(ours, peer)):
            what = f"{name} {operation} through the provider, against OpenSSL's own"
            yield row(what, pairs, MICROSECONDS, (2, inf), inverted=True)

    options = "--suite cpu --algorithms ML-KEM-768 --iterations 1000"
    in_the_suite = partial(suite.medians, folder, options, "liboqs", KEM)
    bare = partial(probe, 300, "bare", "ML-KEM-768")
    for operation, pairs in zip(KEM, interleaved(in_the_suite, bare)):
        what = f"the cpu suite's ML-KEM-768 {operation}, against a bare loop"
        yield row(what, pairs, MICROSECONDS, (0.97, 1.03))
