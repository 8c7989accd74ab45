"""What each board's defconfig and folder make of the files that they share."""

import re

import pytest

from bundles import small_root
from support import TOP
from testbed import run

DEFCONFIGS = {
    path.name.split("_")[0]: path.read_text() for path in sorted((TOP / "configs").iterdir())
}
PIS = {
    "rpi3": (
        [f"bcm2837-rpi-{name}.dtb" for name in "3-b-plus 3-b 3-a-plus zero-2-w".split()],
        {"bootcode.bin", "start.elf", "fixup.dat"},
    ),
    "rpi4": (["bcm2711-rpi-4-b.dtb"], {"start4.elf", "fixup4.dat"}),
}
TREE = """/dts-v1/;
/ {
    aliases { };
    soc { i2c1: header { }; };
    bus { emmc2: card { }; };
};"""


def files_of(text):
    return [TOP / name for name in re.findall(r'PQIOT_PATH\)/\.\./([^ "]+)', text)]


@pytest.mark.parametrize("board", DEFCONFIGS)
def test_the_check_demands_what_the_defconfig_builds(board, tmp_path):
    files = files_of(DEFCONFIGS[board])
    assert [file for file in files if not file.exists()] == []
    for name in ("boot/config", "etc/passwd", "etc/group", "etc/shadow"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (check,) = (file for file in files if file.name == "check.sh")
    said = run(check, tmp_path, status=1).stderr
    fragments = "".join(file.read_text() for file in files if file.name == "linux.fragment")
    options = re.findall(r"^CONFIG_\w+", fragments, re.MULTILINE)
    assert re.findall(r"kernel option (\w+)", said) == options
    assert "needs dropbearkey" in said
    assert "BR2_REPRODUCIBLE=y" in DEFCONFIGS[board]
    assert ("needs tshark" in said) == (board in PIS)


def test_the_pis_defconfigs_differ_only_in_the_hardware():
    pi3, pi4 = (set(DEFCONFIGS[pi].replace(pi, "BOARD").splitlines()) for pi in PIS)
    assert {line.partition("=")[0] for line in pi3 ^ pi4} == {
        "BR2_cortex_a72",
        "BR2_LINUX_KERNEL_INTREE_DTS_NAME",
        "BR2_PACKAGE_HOST_DTC",
        "BR2_PACKAGE_RPI_FIRMWARE_BOOTCODE_BIN",
        "BR2_PACKAGE_RPI_FIRMWARE_VARIANT_PI",
        "BR2_PACKAGE_RPI_FIRMWARE_VARIANT_PI4",
    }


def partitions_of(board, folder):
    """Runs post-image.sh with a genimage that only keeps the folders of files that it is given."""
    trees, firmware = PIS[board]
    (folder / "rpi-firmware").mkdir()
    for name in ("Image.gz", "u-boot.bin", *(f"rpi-firmware/{file}" for file in firmware)):
        (folder / name).touch()
    for tree in trees:
        run("dtc", "--symbols", "--out", folder / tree, input=TREE)
    genimage = folder / "genimage"
    genimage.write_text("#!/bin/sh\ncp -r card kernel .. && echo card >sdcard.img\n")
    genimage.chmod(0o755)
    small_root(folder, board)
    script = TOP / "board" / board / "post-image.sh"
    run("sh", "-c", 'PATH=$1:$PATH "$0" "$1"', script, folder)
    return folder / "card", folder / "kernel"


@pytest.mark.parametrize("board", PIS)
def test_a_pis_card_has_its_own_firmware_and_device_trees(board, tmp_path):
    trees, firmware = PIS[board]
    card, kernel = partitions_of(board, tmp_path)
    shared = {"boot.scr", "config.txt", "pqiot.toml", "u-boot.bin", "uboot.env"}
    assert {path.name for path in card.iterdir()} == shared | firmware | {*trees}
    assert {path.name for path in kernel.iterdir()} == {"Image.gz", "slot.env", *trees}
    assert re.findall(r"broadcom/([\w-]+)", DEFCONFIGS[board]) == [tree[:-4] for tree in trees]
    named = re.findall(r"^device_tree=(.*)", (card / "config.txt").read_text(), re.MULTILINE)
    assert named == [trees[0], *trees]
    assert f" in {' '.join(trees)};".encode() in (card / "boot.scr").read_bytes()


def test_the_pi_4s_card_and_i2c_header_are_numbered_as_the_pi_3s(tmp_path):
    for partition in partitions_of("rpi4", tmp_path):
        tree = partition / PIS["rpi4"][0][0]
        named = run("fdtget", tree, "/aliases", "mmc0", "/aliases", "i2c1").stdout
        assert named.split() == ["/bus/card", "/soc/header"]
