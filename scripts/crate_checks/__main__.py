import sys

from . import cycles, layers, licences, metadata

members = metadata.members()
problems = list(layers.violations(members))
for package in members:
    problems += cycles.violations(metadata.folder(package) / "src")
targets = [f"--filter-platform={machine}-unknown-linux-gnu" for machine in ("x86_64", "aarch64")]
for workspace in metadata.WORKSPACES:
    problems += licences.violations(metadata.packages(workspace, *targets))
m4 = metadata.TOP / "m4-firmware"
problems += licences.violations(metadata.packages(m4, "--filter-platform=thumbv7em-none-eabihf"))
for folder in m4.glob("*/src"):
    problems += cycles.violations(folder)
sys.exit("\n".join(f"error: {problem}" for problem in problems) or 0)
