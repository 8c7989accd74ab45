"""Missing host programs are installed, or named with the command that installs them."""

import shutil

import pytest

from support import TOP
from testbed import run


@pytest.fixture
def need(tmp_path):
    """Calls `need` where the only apt-get and sudo are those that the test provides."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("date", "dirname", "env", "mkdir", "tail"):
        (folder / name).symlink_to(shutil.which(name))

    def call(status, **programs):
        for name, body in programs.items():
            file = folder / name.replace("_", "-")
            file.write_text(f"#!/bin/sh\n{body}\n")
            file.chmod(0o755)
        script = ". lib/common.sh; . lib/host.sh; need date:coreutils bwrap:bubblewrap /no/file:pkg"
        env = {"PATH": folder, "PQIOT_CACHE": tmp_path}
        return run("/bin/bash", "-c", script, cwd=TOP / "scripts", env=env, status=status).stderr

    return call


def test_root_gets_them_installed(need, tmp_path):
    need(0, id="echo 0", apt_get=f'echo "$@" >> {tmp_path}/asked')
    assert (
        (tmp_path / "asked")
        .read_text()
        .endswith("install -y --no-install-recommends bubblewrap pkg\n")
    )


def test_a_user_whom_sudo_would_ask_gets_the_command(need):
    assert "sudo apt-get install bubblewrap pkg" in need(
        1, id="echo 1000", sudo="exit 1", apt_get="exit 9"
    )


def test_another_distribution_gets_the_names(need):
    assert "lacks: bubblewrap pkg" in need(1, id="echo 0")


@pytest.mark.parametrize(
    "keys, source", [("(13/trixie)", "keyring"), ("(11/bullseye)", "debian-12")]
)
def test_a_keyring_without_debian_13_is_used_to_get_debian_12s(tmp_path, keys, source):
    keyring, mmdebstrap = tmp_path / "keyring", tmp_path / "mmdebstrap"
    keyring.write_text(f"Debian Archive Automatic Signing Key {keys}")
    mmdebstrap.write_text(
        f'#!/bin/sh\ncase $* in *"--keyring={keyring} "*" bookworm "*) ;; *) false ;; esac\n'
    )
    mmdebstrap.chmod(0o755)
    script = "PATH=$PQIOT_CACHE:$PATH; . lib/common.sh; . lib/host.sh; debian_13_keyring"
    env = {"PQIOT_CACHE": tmp_path, "PQIOT_DEBIAN_KEYRING": keyring}
    assert run("bash", "-ec", script, cwd=TOP / "scripts", env=env).stdout.startswith(
        f"{tmp_path}/{source}"
    )
