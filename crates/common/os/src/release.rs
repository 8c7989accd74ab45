//! /etc/os-release.

use std::{fs, path::Path};

/// Returns the value of `key` in the os-release file of the system at `root`.
pub fn os_release(root: &Path, key: &str) -> Option<String> {
    let text = fs::read_to_string(root.join("etc/os-release")).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim().trim_matches('"').to_owned())
}

/// Returns the build id of the pqiot image that this runs on, or None on any other system.
pub fn image_build() -> Option<String> {
    os_release("/".as_ref(), "PQIOT_BUILD")
}

/// Returns the release of the system at `root`, as board/common/make-bundle.sh names it. On a
/// system that is no pqiot image, it is this program's version.
pub fn release(root: &Path) -> String {
    let parts = os_release(root, "VERSION_ID").zip(os_release(root, "PQIOT_BUILD"));
    parts.map_or(env!("CARGO_PKG_VERSION").to_owned(), |(version, build)| {
        format!("{version}+{build}")
    })
}
