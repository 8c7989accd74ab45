"""Checks that apply to every freshly built image."""

import hashlib
import json
import re
import tarfile

from emulator import Card
from emulator.card import BOOT, DATA, IDENTITY, KERNEL_A, KERNEL_B, ROOT_A, ROOT_B
from testbed import run

# Each pattern starts with plain text, which Python finds many times faster than an alternation.
SECRETS = [
    rb"PRIVATE KEY-----\r?\n[A-Za-z0-9+/]{40}",
    rb"\x0bssh-ed25519\0\0\0\x40",  # Dropbear's
    rb"\np(assword|sk) ?= ?[\"'][^\n%$]",
    rb":\$[1256y]a?\$[./A-Za-z0-9$]{20}",
]


def has_secret(data):
    return any(re.search(pattern, data) for pattern in SECRETS)


def assert_no_secrets(image, folder):
    card, root = Card(image), folder / "root"
    assert not any(card.read_partition(slot_b).strip(b"\0") for slot_b in (ROOT_B, KERNEL_B))
    run("unsquashfs", "-no-xattrs", "-offset", card.partition(ROOT_A)[0], "-dest", root, image)
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    assert len(files) > 500
    # GnuTLS carries published keys for its self-test.
    found = [
        path for path in files if has_secret(path.read_bytes()) and "libgnutls" not in path.name
    ]
    found += [path for path in files if path.name == "authorized_keys" or path.suffix == ".key"]
    found += [
        partition
        for partition in (BOOT, KERNEL_A, IDENTITY, DATA)
        if has_secret(card.read_partition(partition))
    ]
    assert found == []
    hashes = {line.split(":")[1][:1] for line in (root / "etc/shadow").read_text().splitlines()}
    assert hashes <= {"*", "!"}
    run("rm", "-rf", root)


def assert_described(image):
    path = image.with_suffix(".cdx.json")
    assert path.exists(), "the image has no SBOM: after a Buildroot build, run make sbom"
    sbom = json.loads(path.read_text())
    with image.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    assert sbom["bomFormat"] == "CycloneDX"
    assert sbom["metadata"]["component"]["hashes"][0]["content"] == digest
    names = {component["name"] for component in sbom["components"]}
    assert {"mosquitto", "rauc", "systemd", "oqs-sys", "rusqlite", "pqcrypto-newhope"} <= names
    assert names & {"glibc", "libc6"} and "proptest" not in names
    with tarfile.open(image.with_suffix(".licences.tar.xz")) as archive:
        licences = "\n".join(archive.getnames())
    assert all(f"/{name}" in licences for name in ("pqiot", "mosquitto", "rusqlite-", "liboqs/"))


def assert_slots_are_equal(card):
    for a, b in ((ROOT_A, ROOT_B), (KERNEL_A, KERNEL_B)):
        is_equal = card.read_partition(a) == card.read_partition(b)
        assert is_equal, f"partitions {a} and {b} differ"
