"""`make perf`: each figure beside its peer (see docs/lab/performance.md)."""
