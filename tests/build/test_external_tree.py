"""What br2-external/external.mk keeps out of a build, under a mock of Buildroot's Makefile."""

import pytest

from support import TOP
from testbed import run

MAKEFILE = f"""
BUILD_DIR = $(CURDIR)/build
BR2_VERSION_EPOCH = release
export SOURCE_DATE_EPOCH ?= commit
BR2_EXTERNAL_PQIOT_PATH = {TOP}/br2-external
include $(BR2_EXTERNAL_PQIOT_PATH)/external.mk
date: ; echo $$SOURCE_DATE_EPOCH
repository: ; git -C $(FOLDER) rev-parse
"""


@pytest.fixture
def make(tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    return ["make", "--silent", "--no-print-directory", "-C", tmp_path]


def test_the_date_is_the_users_or_else_that_of_buildroots_release(make):
    assert run("env", "-u", "SOURCE_DATE_EPOCH", *make, "date").stdout == "release\n"
    assert run("env", "SOURCE_DATE_EPOCH=5", *make, "date").stdout == "5\n"


def test_a_package_does_not_take_the_checkouts_commit_for_its_own(make, tmp_path):
    run("git", "init", tmp_path)
    (tmp_path / "build/avrdude").mkdir(parents=True)
    run(*make, "repository", "FOLDER=.")
    refusal = run(*make, "repository", "FOLDER=build/avrdude", status=2).stderr
    assert "not a git repository" in refusal
