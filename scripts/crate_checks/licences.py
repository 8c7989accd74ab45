"""Every crate must be usable under licences that ask for no more than a notice."""

from collections.abc import Iterator

from license_expression import Licensing  # type: ignore[import-untyped]

from .metadata import Package

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}
# These licences ask for the source of changes to a crate, and pqiot changes no crate.
WEAK_COPYLEFT = {"paho-mqtt": "EPL-2.0", "paho-mqtt-sys": "EPL-2.0", "serialport": "MPL-2.0"}


def is_allowed(expression: str, allowed: set[str]) -> bool:
    # Older crates write a slash for OR.
    licensing = Licensing()
    parsed = licensing.parse(expression.replace("/", " OR "), simple=True)
    values = {
        symbol: licensing.TRUE if str(symbol) in allowed else licensing.FALSE
        for symbol in parsed.symbols
    }
    return bool(parsed.subs(values, simplify=True) == licensing.TRUE)


def violations(packages: list[Package]) -> Iterator[str]:
    for package in packages:
        name, expression = package["name"], package["license"]
        allowed = ALLOWED | {WEAK_COPYLEFT[name]} if name in WEAK_COPYLEFT else ALLOWED
        if not expression or not is_allowed(expression, allowed):
            yield f"{name} {package['version']} has a licence that is not allowed: {expression}"
