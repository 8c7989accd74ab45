"""What `cargo metadata` says about a workspace."""

import json
import subprocess
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
# The Cargo workspaces whose output is installed.
WORKSPACES = [TOP, TOP / "modules", TOP / "modules/sike"]

Package = dict[str, Any]


def packages(workspace: Path, *options: str) -> list[Package]:
    command = ["cargo", "metadata", "--locked", "--format-version=1", *options]
    found: list[Package] = json.loads(subprocess.check_output(command, cwd=workspace))["packages"]
    return found


def members() -> list[Package]:
    """The crates in crates/."""
    return packages(TOP, "--no-deps")


def folder(package: Package) -> Path:
    return Path(package["manifest_path"]).parent
