import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver

pytest.register_assert_rewrite(
    *"support devices images faults.remote_gateway testbed formats".split(),
    *"fleet.admission fleet.sandboxed fleet.views m4.rig network.rig".split(),
)


def pytest_addoption(parser):
    parser.addoption(
        "--image", default="output/quick/sdcard.img", help="for tests/boot and tests/faults"
    )
    parser.addoption("--broker-image", default="output/quick/broker.img", help="for tests/broker")
    parser.addoption("--cluster-root", help="for tests/cluster: scripts/test-cluster makes it")
    parser.addoption("--clean-root", help="for tests/package: what scripts/deb-root prints")
    parser.addoption("--released", help="for tests/compat: what scripts/build-released prints")
    parser.addoption("--released-image", help="for tests/upgrade: scripts/test makes it")
    parser.addoption("--access-point", help="for tests/network: scripts/test-network makes it")
    parser.addoption("--renode", help="for tests/m4: scripts/test installs it")
    parser.addoption("--seeds", default="0-49", help="for tests/faults: the power cuts, FIRST-LAST")


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Takes the place of ~/.local/state, where a site keeps a copy of its index."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def image(pytestconfig):
    """The gateway's image. tests/broker overrides this fixture."""
    return Path(pytestconfig.getoption("--image")).resolve(strict=True)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-background-networking disable-component-update".split()
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver
