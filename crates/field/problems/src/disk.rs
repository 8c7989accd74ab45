//! Whether a disk has room.

use std::path::{Path, PathBuf};

use rustix::fs::{statvfs, StatVfsMountFlags};

use crate::{code::Code, problem::Problem};

const MIB: u64 = 1 << 20;
/// A disk is filling when less than a tenth of it is free, unless that is more than this. It is
/// below the 1 GiB that the queue of a gateway with no broker leaves free.
const AMPLE_BYTES: u64 = 900 * MIB;
/// SQLite needs this much for a transaction's log.
const MIN_BYTES: u64 = MIB / 4;

pub fn folder_of(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_default();
    file.parent().map(PathBuf::from).unwrap_or_default()
}

/// Returns the bytes that are free for any user.
pub fn free_bytes(dir: &Path) -> Option<u64> {
    statvfs(dir).ok().map(|disk| disk.f_bavail * disk.f_frsize)
}

pub fn check(dir: &Path) -> Option<Problem> {
    let shown = dir.display();
    match statvfs(dir) {
        Err(error) => {
            Some(Problem::new(Code::StorageError, format_args!("cannot use {shown}: {error}")))
        }
        Ok(disk) if disk.f_flag.contains(StatVfsMountFlags::RDONLY) => {
            Some(Problem::new(Code::StorageError, format_args!("{shown} cannot be written")))
        }
        Ok(disk) => by_room(dir, disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize),
    }
}

fn by_room(dir: &Path, free_bytes: u64, all_bytes: u64) -> Option<Problem> {
    let (shown, wanted_bytes) = (dir.display(), AMPLE_BYTES.min(all_bytes / 10));
    if free_bytes < MIN_BYTES {
        return Some(Problem::new(Code::DiskFull, format_args!("the disk of {shown} is full")));
    }
    let mebibytes = wanted_bytes.div_ceil(MIB);
    (free_bytes < wanted_bytes).then(|| {
        Problem::new(
            Code::DiskFilling,
            format_args!("the disk of {shown} has less than {mebibytes} MiB free"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_disk_needs_a_tenth_free_and_a_large_one_less() {
        let code = |free, all| {
            by_room("/data".as_ref(), free * MIB, all * MIB).map(|problem| problem.code)
        };
        assert_eq!([code(60, 500), code(1000, 64_000)], [None, None]);
        assert_eq!([code(40, 500), code(800, 64_000)], [Some(Code::DiskFilling); 2]);
        assert_eq!(code(0, 500), Some(Code::DiskFull));
    }
}
