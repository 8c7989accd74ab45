#!/usr/bin/env python3
"""Prints the path of a libclang with which bindgen can make oqs-sys's bindings, or says why there
is none. Left alone, bindgen takes the newest, and may fail only once liboqs has been compiled.

LIBCLANG_PATH names the file or the folder to try, in place of the usual folders."""

import ctypes
import glob
import os
import re
import subprocess
import sys
from pathlib import Path

# With 22, bindgen 0.71 makes a struct without its fields.
VERSIONS = range(9, 22)
FOLDERS = ["/usr/lib*", "/usr/lib/x86_64-linux-gnu", "/usr/lib*/llvm*/lib*", "/usr/lib/llvm/*/lib*"]
ADVICE = [
    f"Install one of version {VERSIONS[0]} to {VERSIONS[-1]}, or name it in LIBCLANG_PATH.",
    "On Debian or Ubuntu: sudo apt-get install libclang-dev, or libclang-19-dev",
]


class CXString(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("flags", ctypes.c_uint)]


class CXUnsavedFile(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("content", ctypes.c_char_p), ("length", ctypes.c_ulong)]


def fault_of(library: str) -> str:
    """Returns why bindgen cannot use it, or nothing."""
    try:
        clang = ctypes.CDLL(library)
    except OSError as error:
        return f"cannot be loaded ({error})"
    clang.clang_getClangVersion.restype = CXString
    version = int(re.findall(rb"version (\d+)", clang.clang_getClangVersion().data)[0])
    if version not in VERSIONS:
        return f"is version {version}"
    clang.clang_createIndex.restype = clang.clang_parseTranslationUnit.restype = ctypes.c_void_p
    source = b"#include <stdbool.h>\n#include <stddef.h>\n"
    file = CXUnsavedFile(b"probe.c", source, len(source))
    index = ctypes.c_void_p(clang.clang_createIndex(0, 0))
    unit = clang.clang_parseTranslationUnit(index, file.name, None, 0, ctypes.byref(file), 1, 0)
    if not unit or clang.clang_getNumDiagnostics(ctypes.c_void_p(unit)):
        return "lacks clang's own headers, such as stddef.h"
    return ""


def candidates() -> list[str]:
    given = os.environ.get("LIBCLANG_PATH")
    if given and Path(given).is_file():
        return [given]
    folders = [glob.escape(given)] if given else FOLDERS
    found = (path for folder in folders for path in glob.glob(f"{folder}/libclang*.so*"))
    is_wanted = re.compile(r"libclang(-[\d.]+)?\.so[\d.]*").fullmatch
    return sorted({os.path.realpath(path) for path in found if is_wanted(Path(path).name)})[::-1]


def main() -> int:
    if sys.argv[1:]:
        print(fault_of(sys.argv[1]), end="")
        return 0
    faults = []
    for library in candidates():
        # Two versions of LLVM cannot be loaded into one process.
        probe = subprocess.run([sys.executable, __file__, library], capture_output=True, text=True)
        if probe.returncode == 0 and not probe.stdout:
            print(library)
            return 0
        faults.append(f"{library} {probe.stdout or 'is no working libclang'}")
    lines = ["error: this computer has no libclang that bindgen can use", *faults, *ADVICE]
    print("\n  ".join(lines), file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
