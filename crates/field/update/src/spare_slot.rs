//! Fills the slot that an image leaves empty to be smaller, so that a new device has a fallback.

use std::{
    fs::File,
    io::{Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{ensure, Context, Result};
use log::info;
use pqiot_device::Layout;
use rustix::fs::{fadvise, Advice};

use crate::{boot::Boot, boot_state::Slot, history::History, install};

const CHUNK_BYTES: u64 = 1 << 20;

/// Copies the running slot into the other one, unless that is good, or an update has written to it.
/// The bootloader learns of the copy last, so after a power cut the next boot starts again.
pub fn fill_spare_slot(layout: &Layout) -> Result<()> {
    let _lock = install::lock(layout)?;
    let mut boot = Boot::read(layout)?;
    let (running, spare) = (boot.running, boot.running.other());
    if boot.state.order != [running] || !boot.state.tries.is_empty() || History::exists(layout) {
        return Ok(());
    }
    let (root, kernel) = (partition(layout, "root", running), partition(layout, "kernel", running));
    copy(&root, &partition(layout, "root", spare), squashfs_bytes(&root)?)
        .and_then(|()| {
            let bytes = File::open(&kernel)?.seek(SeekFrom::End(0))?;
            copy(&kernel, &partition(layout, "kernel", spare), bytes)
        })
        .with_context(|| format!("cannot copy slot {running} to slot {spare}"))?;
    boot.change(|state, spare| state.order.push(spare), spare)?;
    info!("copied slot {running} to slot {spare}, as its fallback");
    Ok(())
}

fn partition(layout: &Layout, kind: &str, slot: Slot) -> PathBuf {
    layout.root.join(format!("dev/pqiot/{kind}_{slot}").to_lowercase())
}

/// Returns the file system's size from its superblock, rounded up to a block.
fn squashfs_bytes(partition: &Path) -> Result<u64> {
    const BYTES_USED_OFFSET: u64 = 40;
    let mut field = [0; 8];
    File::open(partition)?.read_exact_at(&mut field, BYTES_USED_OFFSET)?;
    Ok(u64::from_le_bytes(field).next_multiple_of(4096))
}

/// Writes only what differs, since most of a kernel's partition is zeros. It then reads the copy
/// back from the card, which may be one that loses what it is given.
fn copy(from: &Path, to: &Path, bytes: u64) -> Result<()> {
    let (from, to) = (File::open(from)?, File::options().read(true).write(true).open(to)?);
    for_each_difference(&from, &to, bytes, |offset, chunk| Ok(to.write_all_at(chunk, offset)?))?;
    to.sync_data()?;
    fadvise(&to, 0, None, Advice::DontNeed)?;
    let mut is_same = true;
    for_each_difference(&from, &to, bytes, |_, _| {
        is_same = false;
        Ok(())
    })?;
    ensure!(is_same, "the card does not keep what is written to it; replace it");
    Ok(())
}

fn for_each_difference(
    from: &File,
    to: &File,
    bytes: u64,
    mut handle: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    for offset in (0..bytes).step_by(CHUNK_BYTES as usize) {
        let read = |file: &File| {
            let mut chunk = vec![0; CHUNK_BYTES.min(bytes - offset) as usize];
            file.read_exact_at(&mut chunk, offset).map(|()| chunk)
        };
        let wanted = read(from)?;
        if wanted != read(to)? {
            handle(offset, &wanted)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::boot_state::{BootState, Slot::*, Store};

    const ROOT_BYTES: usize = (2 << 20) + 8192;

    /// Slot B has the remains of an earlier flash, as bmaptool leaves them.
    fn flashed(state: BootState) -> (tempfile::TempDir, Layout) {
        let (folder, layout) = pqiot_device::layout::scratch();
        let devices = layout.root.join("dev/pqiot");
        fs::create_dir_all(&devices).and(fs::create_dir(layout.root.join("proc"))).unwrap();
        fs::write(layout.root.join("proc/cmdline"), "ro rauc.slot=A").unwrap();
        let mut root = vec![1; 3 << 20];
        root[40..48].copy_from_slice(&(ROOT_BYTES as u64 - 100).to_le_bytes());
        for (name, content) in [
            ("root_a", root),
            ("root_b", vec![7; 3 << 20]),
            ("kernel_a", [vec![2; 1000], vec![0; 2 << 20]].concat()),
            ("kernel_b", vec![7; (2 << 20) + 1000]),
            ("disk", Vec::new()),
        ] {
            fs::write(devices.join(name), content).unwrap();
        }
        Store::in_folder(&devices).write(&state).unwrap();
        (folder, layout)
    }

    fn content(layout: &Layout, kind: &str, slot: Slot) -> Vec<u8> {
        fs::read(partition(layout, kind, slot)).unwrap()
    }

    fn order_after_boot(layout: &Layout) -> Vec<Slot> {
        let _ = fill_spare_slot(layout);
        Boot::read(layout).unwrap().state.order
    }

    #[test]
    fn a_new_card_gets_a_copy_as_its_second_choice() {
        let (_folder, layout) = flashed(BootState { order: vec![A], tries: vec![] });
        assert_eq!(order_after_boot(&layout), [A, B]);
        assert!(content(&layout, "kernel", A) == content(&layout, "kernel", B));
        assert!(
            content(&layout, "root", A)[..ROOT_BYTES] == content(&layout, "root", B)[..ROOT_BYTES]
        );
    }

    #[test]
    fn a_copy_that_fails_half_way_is_not_booted_and_is_made_again() {
        let (_folder, layout) = flashed(BootState { order: vec![A], tries: vec![] });
        let kernel = partition(&layout, "kernel", B);
        fs::rename(&kernel, layout.root.join("away")).unwrap();
        assert_eq!(order_after_boot(&layout), [A]);
        fs::rename(layout.root.join("away"), kernel).unwrap();
        assert_eq!(order_after_boot(&layout), [A, B]);
    }

    #[test]
    fn a_good_slot_or_an_update_is_never_overwritten() {
        for (order, tries, was_updated) in [
            (vec![A, B], vec![], false),
            (vec![A], vec![B, B], false),
            (vec![B], vec![], false),
            (vec![A], vec![], true),
        ] {
            let (_folder, layout) = flashed(BootState { order: order.clone(), tries });
            if was_updated {
                History::default().write(&layout).unwrap();
            }
            assert_eq!(order_after_boot(&layout), order);
            assert_eq!(content(&layout, "root", B)[0], 7);
        }
    }
}
