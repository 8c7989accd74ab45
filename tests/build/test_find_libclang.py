"""The check that stops a Buildroot build at once if bindgen would fail in it."""

import pytest

from support import TOP
from testbed import run

FIND = TOP / "scripts/find_libclang.py"
STAND_IN = """
struct string { const char *data; unsigned flags; };
struct string clang_getClangVersion(void) { return (struct string){"Debian clang version %d.1.0"}; }
void *clang_createIndex(void) { return ""; }
void *clang_parseTranslationUnit(void) { return ""; }
unsigned clang_getNumDiagnostics(void) { return %d; }
"""


def install(folder, version, errors=0):
    library = folder / f"libclang-{version}.so.1"
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", library, input=STAND_IN % (version, errors))
    return library


def test_the_sdks_libclang_will_do():
    assert "libclang-19" in run(FIND).stdout


def test_a_usable_one_is_taken_beside_a_newer_one(tmp_path):
    usable, _ = install(tmp_path, 20), install(tmp_path, 22)
    assert run(FIND, env={"LIBCLANG_PATH": tmp_path}).stdout == f"{usable}\n"


@pytest.mark.parametrize(
    "version, errors, cause", [(22, 0, "is version 22"), (19, 1, "lacks clang's own headers")]
)
def test_one_that_bindgen_cannot_use_is_named_with_the_cause(tmp_path, version, errors, cause):
    library = install(tmp_path, version, errors)
    said = run(FIND, env={"LIBCLANG_PATH": library}, status=1).stderr
    assert f"{library} {cause}" in said and "apt-get install" in said


def test_with_none_it_says_what_to_install(tmp_path):
    (tmp_path / "libclang.so").write_text("no library")
    said = run(FIND, env={"LIBCLANG_PATH": tmp_path}, status=1).stderr
    assert "cannot be loaded" in said and "apt-get install" in said
