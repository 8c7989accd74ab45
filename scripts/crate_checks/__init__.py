"""Checks on the Rust crates that the compiler does not make. Run as `python3 -m crate_checks`."""
