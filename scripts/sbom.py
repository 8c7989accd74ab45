#!/usr/bin/env python3
"""Writes an image's CycloneDX SBOM as STEM.cdx.json, and its licences as STEM.licences.tar.xz."""

import argparse
import csv
import hashlib
import io
import json
import re
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomllib

TOP = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"^(licen[cs]e|copying|copyright|notice|unlicense)", re.IGNORECASE)
# A component, and its licence files by their names in the archive.
Part = tuple[dict[str, Any], dict[str, Path]]


def component(kind: str, name: str, version: str, purl: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "bom-ref": purl, "name": name, "version": version, "purl": purl, **more}


def sha256(digest: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": digest}]


def debian(manifest: Path, root: Path) -> Iterator[Part]:
    """Yields every package that was unpacked, though the image keeps only part of most."""
    for line in manifest.read_text().splitlines():
        name, version, architecture, digest = line.split("\t")
        purl = f"pkg:deb/debian/{quote(name)}@{quote(version)}?arch={architecture}&distro=trixie"
        # Some packages have only a link to a sibling's folder.
        notice = root / "usr/share/doc" / name / "copyright"
        files = {f"debian/{name}": notice} if notice.is_file() else {}
        yield component("library", name, version, purl, hashes=sha256(digest)), files


def buildroot(legal_info: Path) -> Iterator[Part]:
    with (legal_info / "manifest.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            name, version = row["PACKAGE"], row["VERSION"]
            purl = f"pkg:generic/{quote(name)}@{quote(version, safe='')}"
            licences = [{"license": {"name": row["LICENSE"]}}]
            folder = legal_info / "licenses" / f"{name}-{version}"
            files = {
                f"buildroot/{name}/{path.relative_to(folder)}": path
                for path in folder.rglob("*")
                if path.is_file()
            }
            yield component("library", name, version, purl, licenses=licences), files


def toolchain_libraries(output: Path) -> Iterator[Part]:
    """Yields what the image takes from its external toolchain, which legal-info does not name."""
    (features,) = output.glob("host/*/sysroot/usr/include/features.h")
    glibc = ".".join(re.findall(r"#define\s+__GLIBC(?:_MINOR)?__\s+(\d+)", features.read_text()))
    (gcc,) = re.findall(r'TOOLCHAIN_GCC_AT_LEAST="(.+)"', (output / ".config").read_text())
    for name, version, licence in [
        ("glibc", glibc, "LGPL-2.1-or-later"),
        ("gcc-runtime", gcc, "GPL-3.0-or-later WITH GCC-exception-3.1"),
    ]:
        purl, licences = f"pkg:generic/{name}@{version}", [{"expression": licence}]
        yield component("library", name, version, purl, licenses=licences), {}


def crates(workspace: Path, target: str) -> Iterator[Part]:
    """Yields the crates that are linked in, and not those that only build or test."""
    command = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}"]
    metadata = json.loads(subprocess.check_output(command, cwd=workspace))
    packages = {package["id"]: package for package in metadata["packages"]}
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    lock = tomllib.loads((workspace / "Cargo.lock").read_text())["package"]
    digests = {(entry["name"], entry["version"]): entry.get("checksum") for entry in lock}

    linked, waiting = set(), list(metadata["workspace_members"])
    while waiting:
        package = packages[waiting.pop()]
        if package["id"] in linked or package["targets"][0]["kind"] == ["proc-macro"]:
            continue
        linked.add(package["id"])
        for dependency in nodes[package["id"]]["deps"]:
            if any(kind["kind"] is None for kind in dependency["dep_kinds"]):
                waiting.append(dependency["pkg"])

    for package in (packages[key] for key in linked if packages[key]["source"]):
        name, version = package["name"], package["version"]
        folder = Path(package["manifest_path"]).parent
        # Every subfolder is searched, for the C libraries that some crates carry.
        found = (
            path for path in folder.rglob("*") if LICENCE_FILE.match(path.name) and path.is_file()
        )
        files = {f"crates/{name}-{version}/{path.relative_to(folder)}": path for path in found}
        more: dict[str, Any] = {"hashes": sha256(digests[name, version])}
        if package["license"]:
            more["licenses"] = [{"expression": re.sub(r" */ *", " OR ", package["license"])}]
        yield (
            component("library", name, version, f"pkg:cargo/{name}@{quote(version)}", **more),
            files,
        )


def write_licences(path: Path, files: dict[str, Path]) -> None:
    with tarfile.open(path, "w:xz") as archive:
        for name, file in sorted(files.items()):
            entry, content = tarfile.TarInfo(f"licences/{name}"), file.read_bytes()
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--target", required=True, help="Rust's name for its processor")
    base = parser.add_mutually_exclusive_group(required=True)
    base.add_argument("--debian", type=Path, help="the quick base's folder")
    base.add_argument("--buildroot", type=Path, help="the folder that `make legal-info` fills")
    arguments = parser.parse_args()

    files = {"pqiot": TOP / "LICENSE"}
    if arguments.debian:
        root = arguments.debian / "root"
        parts = list(debian(arguments.debian / "packages.tsv", root))
        common = (root / "usr/share/common-licenses").iterdir()
        files |= {f"debian/common-licenses/{path.name}": path for path in common}
    else:
        parts = [*buildroot(arguments.buildroot), *toolchain_libraries(arguments.buildroot.parent)]
    for workspace in (TOP, TOP / "modules", TOP / "modules/sike"):
        parts += crates(workspace, arguments.target)
    for _, more in parts:
        files |= more

    version = tomllib.loads((TOP / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    with arguments.image.open("rb") as image:
        digest = hashlib.file_digest(image, "sha256").hexdigest()
    purl, mit = f"pkg:generic/pqiot@{version}", [{"license": {"id": "MIT"}}]
    whole = component(
        "firmware",
        f"pqiot {arguments.image.name}",
        version,
        f"{purl}?file_name={arguments.image.name}",
        hashes=sha256(digest),
        licenses=mit,
    )
    unique = {part["bom-ref"]: part for part, _ in parts}
    sbom = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": whole},
        "components": [unique[reference] for reference in sorted(unique)],
    }
    arguments.image.with_suffix(".cdx.json").write_text(json.dumps(sbom, indent=1) + "\n")
    write_licences(arguments.image.with_suffix(".licences.tar.xz"), files)


if __name__ == "__main__":
    main()
