"""The broker's image as built, in its three formats."""

import struct

import pytest

from emulator import Card
from emulator.server import FORMATS
from images import assert_described, assert_no_secrets
from testbed import Site, run

MIB = 1 << 20


def assert_azure_accepts(vhd):
    """A fixed VHD of whole MiB, by the footer in Microsoft's specification."""
    with vhd.open("rb") as file:
        size = file.seek(-512, 2)
        footer = file.read()
    cookie, original, current, kind, checksum = struct.unpack_from(">8s32xQQ4xII", footer)
    assert (cookie, kind, original, current, size % MIB) == (b"conectix", 2, size, size, 0)
    assert checksum == ~(sum(footer) - sum(footer[64:68])) & 0xFFFFFFFF


def test_the_three_formats_are_one_disk(image):
    checked = run("sha256sum", "--check", f"{image.name}.sha256", cwd=image.parent).stdout
    assert checked.count(": OK") == 6
    for suffix in (".qcow2", ".vhd"):
        run(
            "qemu-img",
            "compare",
            "-f",
            "raw",
            "-F",
            FORMATS[suffix],
            image,
            image.with_suffix(suffix),
        )
    assert_azure_accepts(image.with_suffix(".vhd"))


def test_the_layout_is_the_one_that_disks_in_use_have(image):
    partitions = [Card(image).partition(number) for number in range(1, 9)]
    assert [(start / MIB, size / MIB) for start, size in partitions] == [
        (4, 256),
        (260, 512),
        (772, 512),
        (1284, 4),
        (1288, 64),
        (1352, 64),
        (1416, 32),
        (1448, 64),
    ]
    assert Card(image).names() == ["EFI", "pqiot.toml"]


def test_it_holds_no_key_and_no_password(image, tmp_path):
    assert_no_secrets(image, tmp_path)


def test_it_comes_with_its_sbom_and_its_licences(image):
    assert_described(image)


@pytest.mark.parametrize("suffix", [".qcow2", ".vhd"])
def test_the_site_tool_writes_into_it_and_keeps_its_format(image, tmp_path, suffix):
    site, disk, raw = Site(tmp_path), tmp_path / f"disk{suffix}", tmp_path / "raw"
    run("cp", "--sparse=always", image.with_suffix(suffix), disk)
    site.do("add-gateway", "roof")
    assert "is a broker's" in site.do("write", "roof", disk, status=2).stderr
    site.do("write", "broker", disk)
    if suffix == ".vhd":
        assert_azure_accepts(disk)
    run("qemu-img", "convert", "-f", FORMATS[suffix], disk, raw)
    assert Card(raw).read("server/ca.crt") == (site.dir / "ca.crt").read_bytes()
    disk.unlink(), raw.unlink()
