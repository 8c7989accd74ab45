import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--image", default="output/quick/sdcard.img", help="for tests/boot")
    parser.addoption("--clean-root", help="for tests/package: what scripts/deb-root prints")
