"""The image as built."""

import hashlib
import json
from pathlib import Path

from emulator import Card
from emulator.card import DATA, IDENTITY
from images import assert_described, assert_no_secrets
from testbed import run

MIB = 1 << 20


def test_checksums_and_block_map_match_the_compressed_image(image, tmp_path):
    checked = run("sha256sum", "--check", f"{image.name}.sha256", cwd=image.parent).stdout
    assert checked.count(": OK") == 4
    flashed = tmp_path / "flashed"
    run("bmaptool", "copy", "--bmap", f"{image}.bmap", f"{image}.xz", flashed)
    run("cmp", image, flashed)
    flashed.unlink()


def test_imagers_manifest_describes_the_compressed_image(image):
    manifest = json.loads(image.with_suffix(".rpi-imager-manifest").read_text())
    [entry] = manifest["os_list"]
    assert entry["url"].endswith(f"/{image.name}.xz") and entry["init_format"] == "cloudinit"
    with image.open("rb") as file:
        assert entry["extract_sha256"] == hashlib.file_digest(file, "sha256").hexdigest()
    assert entry["extract_size"] == image.stat().st_size
    assert entry["image_download_size"] == Path(f"{image}.xz").stat().st_size
    assert all(device["tags"] == entry["devices"] for device in manifest["imager"]["devices"])


def test_the_layout_is_the_one_that_cards_in_the_field_have(image):
    partitions = [Card(image).partition(number) for number in (1, 2, 3, 5, 6, 7, 8)]
    in_mib = [(start / MIB, size / MIB) for start, size in partitions]
    assert in_mib == [
        (4, 256),
        (260, 512),
        (772, 512),
        (1288, 64),
        (1356, 64),
        (1424, 32),
        (1460, 64),
    ]


def test_it_holds_no_key_and_no_password(image, tmp_path):
    assert_no_secrets(image, tmp_path)


def test_it_comes_with_its_sbom_and_its_licences(image):
    assert_described(image)


def test_it_holds_no_identity_and_no_data(image):
    for number in (IDENTITY, DATA):
        listing = run("debugfs", "-R", "ls -p", Card(image).ext4(number))
        assert {line.split("/")[5] for line in listing.stdout.split()} == {".", "..", "lost+found"}
