#!/usr/bin/env python3
"""Fails the build if a root lacks a program, library, user or kernel option that it needs,
or holds what no image may: a password, a private key, Python or Perl."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PROGRAM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----\r?\n[A-Za-z0-9+/]{40}")


class Root:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def name(self, file: Path) -> str:
        return f"/{file.relative_to(self.path)}"

    def follow(self, name: str) -> Path | None:
        """Follows links as the device would, and never out of the root."""
        for _ in range(10):
            file = self.path / name.lstrip("/")
            if not file.is_symlink():
                return file if file.exists() else None
            folder = self.name(file.parent.resolve())
            name = os.path.normpath(os.path.join(folder, file.readlink()))
        return None

    def has(self, name: str) -> bool:
        return self.follow(name) is not None

    def has_program(self, name: str) -> bool:
        return any(self.has(os.path.join(folder, name)) for folder in PROGRAM_FOLDERS)

    def is_applet(self, name: str) -> bool:
        """Returns true if some order of the PATH would give BusyBox for this program."""
        found = (self.follow(os.path.join(folder, name)) for folder in PROGRAM_FOLDERS)
        return any(file.name == "busybox" for file in found if file)

    def glob(self, pattern: str) -> list[Path]:
        return sorted(f for f in self.path.glob(pattern.lstrip("/")) if self.has(self.name(f)))

    def files(self) -> list[Path]:
        found = (Path(folder, name) for folder, _, names in os.walk(self.path) for name in names)
        return sorted(file for file in found if file.is_file() and not file.is_symlink())

    def table(self, name: str) -> list[list[str]]:
        return [line.split(":") for line in (self.path / "etc" / name).read_text().splitlines()]


def lines_of(file: Path) -> list[str]:
    return [line for line in file.read_text().splitlines() if line and not line.startswith("#")]


def check_needs(root: Root, needs: Path) -> Iterator[str]:
    for line in lines_of(needs):
        need = line.removesuffix(" (not BusyBox)")
        if not (root.glob(need) if need.startswith("/") else root.has_program(need)):
            yield f"{needs.name} needs {need}"
        elif need != line and root.is_applet(need):
            yield f"{needs.name} needs the real {need}, and not BusyBox's"


def check_units(root: Root) -> Iterator[str]:
    accounts = {
        "user": {row[0] for row in root.table("passwd")},
        "group": {row[0] for row in root.table("group")},
    }
    kinds = {"User": "user", "Group": "group", "SupplementaryGroups": "group"}
    for unit in root.glob("/usr/lib/systemd/system/pqiot-*.service"):
        for line in lines_of(unit):
            key, _, value = line.partition("=")
            if key in kinds:
                for name in sorted(set(value.split()) - accounts[kinds[key]]):
                    yield f"{unit.name} needs the {kinds[key]} {name}"
            if key.startswith("Exec"):
                program, *arguments = value.lstrip("+-!@:").split()
                shipped = [word for word in arguments if word.startswith(("/usr/", "/etc/"))]
                for name in [program, *shipped]:
                    if not root.has_program(name):
                        yield f"{unit.name} needs {name}"


def check_scripts(root: Root) -> Iterator[str]:
    for script in root.glob("/usr/libexec/pqiot/*"):
        text = script.read_text()
        declared = re.search(r"^# needs:(.*)$", text, re.MULTILINE)
        if declared is None:
            yield f"{root.name(script)} has no '# needs:' line to name its programs"
            continue
        interpreter = text.split()[0].removeprefix("#!")
        for program in [interpreter, *declared[1].split()]:
            if not root.has_program(program):
                yield f"{root.name(script)} needs {program}"


def check_libraries(root: Root) -> Iterator[str]:
    libraries = {file.name for file in root.glob("/usr/lib/**/*.so*")}
    for file in root.files():
        with file.open("rb") as stream:
            if stream.read(4) != b"\x7fELF":
                continue
        listing = subprocess.run(
            ["readelf", "--dynamic", "--wide", file],
            env={"PATH": os.environ["PATH"], "LC_ALL": "C"},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for library in re.findall(r"\(NEEDED\).*\[(.+)\]", listing):
            if library not in libraries:
                yield f"{root.name(file)} needs the library {library}"


def check_kernel(root: Root, fragment: Path) -> Iterator[str]:
    present = {line.partition("=")[0] for line in lines_of(root.path / "boot/config")}
    for line in lines_of(fragment):
        option = line.partition("=")[0]
        if option not in present:
            yield f"{fragment.name} needs the kernel option {option}"


def check_forbidden(root: Root) -> Iterator[str]:
    for row in root.table("shadow"):
        if not row[1].startswith(("*", "!")):
            yield f"the user {row[0]} can log in without a key"
    for file in root.files():
        if PRIVATE_KEY.search(file.read_bytes()) and not file.name.startswith("libgnutls"):
            # GnuTLS carries published keys for its self-test.
            yield f"{root.name(file)} holds a private key"
    for interpreter in ("perl", "python", "python3"):
        if root.has_program(interpreter):
            yield f"{interpreter} does not belong on the device"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--needs", type=Path, required=True, action="append")
    parser.add_argument("--kernel", type=Path, required=True, action="append")
    arguments = parser.parse_args()
    root = Root(arguments.root)
    problems = [
        *(problem for needs in arguments.needs for problem in check_needs(root, needs)),
        *check_units(root),
        *check_scripts(root),
        *check_libraries(root),
        *(problem for fragment in arguments.kernel for problem in check_kernel(root, fragment)),
        *check_forbidden(root),
    ]
    for problem in problems:
        print(f"error: image check: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
