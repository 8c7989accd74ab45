import sys

from . import cycles, layers, licences, metadata

members = metadata.members()
problems = list(layers.violations(members))
for package in members:
    problems += cycles.violations(metadata.folder(package) / "src")
targets = [f"--filter-platform={machine}-unknown-linux-gnu" for machine in ("x86_64", "aarch64")]
for workspace in metadata.WORKSPACES:
    problems += licences.violations(metadata.packages(workspace, *targets))
sys.exit("\n".join(f"error: {problem}" for problem in problems) or 0)
