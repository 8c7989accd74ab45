"""The post-build check, on a small root with one fault at a time."""

import shutil

import pytest

from support import TOP
from testbed import run

GOOD = {
    "needs.txt": "tool\nelf (not BusyBox)\n/usr/lib/**/module.so\n",
    "linux.fragment": "CONFIG_PACKET=y\n",
    "root/boot/config": "CONFIG_PACKET=m\n",
    "root/etc/passwd": "worker:x:801:801::/:/bin/false\n",
    "root/etc/group": "worker:x:801:\n",
    "root/etc/shadow": "root:*:::::::\n",
    "root/etc/job.conf": "",
    "root/usr/bin/busybox": "",
    "root/usr/lib/arch/module.so": "",
    "root/usr/lib/libc.so.6": "",
    "root/usr/libexec/pqiot/job": "#!/usr/bin/busybox\n# needs: tool\n",
    "root/usr/lib/systemd/system/pqiot-job.service": (
        "User=worker\nExecStart=+/usr/libexec/pqiot/job -c /etc/job.conf\n"
    ),
}


@pytest.fixture
def check(tmp_path):
    def call(changes, status):
        for name, text in (GOOD | changes).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is not None:
                (tmp_path / name).write_text(text)
        # An absolute link, whose target this computer has too.
        (tmp_path / "root/usr/bin/tool").symlink_to("/usr/bin/busybox")
        shutil.copy("/usr/bin/true", tmp_path / "root/usr/bin/elf")
        options = "root --needs needs.txt --kernel linux.fragment".split()
        return run(TOP / "board/common/check_root.py", *options, cwd=tmp_path, status=status).stderr

    return call


def test_a_whole_root_passes(check):
    assert check({}, 0) == ""


@pytest.mark.parametrize(
    "name, text, named",
    [
        ("usr/bin/busybox", None, "pqiot/job needs tool"),
        ("usr/lib/arch/module.so", None, "needs.txt needs /usr/lib/**/module.so"),
        ("usr/lib/libc.so.6", None, "/usr/bin/elf needs the library libc.so.6"),
        ("usr/libexec/pqiot/job", None, "pqiot-job.service needs /usr/libexec/pqiot/job"),
        ("usr/libexec/pqiot/job", "#!/usr/bin/busybox\n", "no '# needs:' line"),
        ("etc/job.conf", None, "pqiot-job.service needs /etc/job.conf"),
        ("etc/passwd", "", "needs the user worker"),
        ("boot/config", "# CONFIG_PACKET is not set\n", "kernel option CONFIG_PACKET"),
        ("etc/shadow", "root::::::::\n", "root can log in"),
        ("etc/key", "-----BEGIN PRIVATE KEY-----\n" + "A" * 64, "/etc/key holds a private key"),
        ("usr/bin/perl", "", "perl does not belong"),
    ],
)
def test_each_fault_fails_the_build(check, name, text, named):
    assert named in check({f"root/{name}": text}, 1)


def test_an_applet_does_not_pass_for_the_real_program(check):
    assert "needs the real tool" in check({"needs.txt": "tool (not BusyBox)\n"}, 1)
