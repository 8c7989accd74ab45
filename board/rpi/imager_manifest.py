#!/usr/bin/env python3
"""Writes the manifest beside a card's image, without which Raspberry Pi Imager 2 offers no OS
customisation. Imager takes only an absolute URL: PQIOT_IMAGE_URL is that of the folder in which the
image will be, if it is not to stay where it is."""

import argparse
import json
import os
import time
from pathlib import Path


def manifest(image: Path, models: Path) -> dict[str, object]:
    rows = [line.split(maxsplit=3) for line in models.read_text().splitlines() if line[0] != "#"]
    compressed = Path(f"{image}.xz")
    folder = os.environ.get("PQIOT_IMAGE_URL") or image.resolve().parent.as_uri()
    lines = Path(f"{image}.sha256").read_text().splitlines()
    checksums = {name: checksum for checksum, name in map(str.split, lines)}
    date = time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))
    entry = {
        "name": "pqiot gateway",
        "description": "Benchmarks post-quantum algorithms, and carries sensor readings",
        "icon": "",
        "url": f"{folder.rstrip('/')}/{compressed.name}",
        "image_download_size": compressed.stat().st_size,
        "extract_size": image.stat().st_size,
        "extract_sha256": checksums[image.name],
        "release_date": time.strftime("%Y-%m-%d", date),
        "devices": sorted({tag for _, tag, _, _ in rows}),
        # Every version of Imager has this format.
        "init_format": "cloudinit",
    }
    devices = [{"name": name, "description": name, "tags": [tag]} for _, tag, _, name in rows]
    return {"imager": {"devices": devices}, "os_list": [entry]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("models", type=Path)
    arguments = parser.parse_args()
    text = json.dumps(manifest(arguments.image, arguments.models), indent=2)
    arguments.image.with_suffix(".rpi-imager-manifest").write_text(text + "\n")


if __name__ == "__main__":
    main()
