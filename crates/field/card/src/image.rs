//! The FAT partition in an image file: raw, a fixed VHD (which is raw with a footer), or qcow2.

use std::{
    fs::{self, File, Permissions},
    io::Read,
    os::unix::fs::{symlink, FileExt, PermissionsExt},
    path::Path,
    process::Command,
};

use anyhow::{ensure, Context, Result};
use pqiot_os::{
    process::{command, find, output_of},
    read_if_exists, refuse_unless, BadInput,
};
use tempfile::TempDir;

use crate::volume::Volume;

pub fn edit(path: &Path, change: impl FnOnce(&dyn Volume) -> Result<()>) -> Result<()> {
    ensure!(
        find("mcopy").is_some(),
        "writing into an image takes mtools; run `sudo apt-get install mtools`"
    );
    let shown = path.display();
    let file = File::options().read(true).write(true).open(path);
    let file = file.with_context(|| BadInput(format!("cannot change {shown}")))?;
    let mut magic = Vec::new();
    file.take(6).read_to_end(&mut magic)?;
    refuse_unless!(magic != b"\xfd7zXZ\0", "{shown} is compressed; unpack it first, with `xz -dk`");
    match magic.starts_with(b"QFI\xfb") {
        true => edit_qcow2(&fs::canonicalize(path)?, change),
        false => edit_raw(path, path, change),
    }
}

/// Edits a qcow2 image through a temporary raw copy in the same folder.
fn edit_qcow2(path: &Path, change: impl FnOnce(&dyn Volume) -> Result<()>) -> Result<()> {
    ensure!(
        find("qemu-img").is_some(),
        "a qcow2 image takes qemu-img; run `sudo apt-get install qemu-utils`, or write into the raw image"
    );
    let convert = |[from, to]: [&str; 2], source: &Path, copy: &Path| {
        output_of(command("qemu-img").args(["convert", "-f", from, "-O", to]).args([source, copy]))
    };
    let scratch = private_scratch(path.parent().context("it is in no folder")?)?;
    let (raw, changed) = (scratch.path().join("raw"), scratch.path().join("changed"));
    convert(["qcow2", "raw"], path, &raw)?;
    edit_raw(&raw, path, change)?;
    convert(["raw", "qcow2"], &raw, &changed)?;
    fs::set_permissions(&changed, path.metadata()?.permissions())?;
    File::open(&changed)?.sync_all()?;
    Ok(fs::rename(changed, path)?)
}

/// Edits a raw image. Errors name `original`, which is the file that the user gave.
fn edit_raw(
    path: &Path,
    original: &Path,
    change: impl FnOnce(&dyn Volume) -> Result<()>,
) -> Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let geometry = Geometry::of(&file).with_context(|| {
        BadInput(format!(
            "{} is not a whole pqiot image, raw, qcow2 or fixed VHD",
            original.display()
        ))
    })?;
    let fat = Fat { file, geometry, scratch: private_scratch(&std::env::temp_dir())? };
    // mtools gets a link with a plain name, since it gives some characters a meaning.
    symlink(fs::canonicalize(path)?, fat.scratch.path().join("image"))?;
    change(&fat)?;
    Ok(fat.file.sync_all()?)
}

fn private_scratch(within: &Path) -> Result<TempDir> {
    let made =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(within);
    made.with_context(|| format!("cannot make a folder in {}", within.display()))
}

/// The partition's layout, in bytes. Offsets count from the start of the file.
struct Geometry {
    partition: u64,
    /// Where the first cluster is, which has the number 2.
    clusters: u64,
    cluster: u64,
}

impl Geometry {
    /// Returns None unless the file is complete, and starts with a FAT32 named PQIOT.
    fn of(file: &File) -> Option<Self> {
        let partitions = bootsector::list_partitions(file, &bootsector::Options::default()).ok()?;
        let end = partitions
            .iter()
            .map(|partition| partition.first_byte.saturating_add(partition.len))
            .max()?;
        let (partition, mut header) = (partitions[0].first_byte, [0; 90]);
        file.read_exact_at(&mut header, partition).ok()?;
        let number = |at: usize, length: usize| {
            header[at..at + length].iter().rev().fold(0, |sum, &byte| (sum << 8) | u64::from(byte))
        };
        let (sector, reserved, tables) =
            (number(11, 2), number(14, 2), number(16, 1) * number(36, 4));
        let is_ours = end <= file.metadata().ok()?.len() && header[71..] == *b"PQIOT      FAT32   ";
        let clusters = partition + sector * (reserved + tables);
        is_ours.then_some(Self { partition, clusters, cluster: sector * number(13, 1) })
    }
}

struct Fat {
    file: File,
    geometry: Geometry,
    scratch: TempDir,
}

impl Fat {
    fn mtools(&self, program: &str) -> Command {
        let mut mtools = command(program);
        mtools.current_dir(self.scratch.path()).env("MTOOLS_SKIP_CHECK", "1");
        mtools.args(["-i", &format!("image@@{}", self.geometry.partition)]);
        mtools
    }
}

impl Volume for Fat {
    fn exists(&self, name: &str) -> bool {
        output_of(self.mtools("mshowfat").arg(format!("::{name}"))).is_ok()
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if !self.exists(name) {
            return Ok(None);
        }
        output_of(self.mtools("mcopy").args(["-n", &format!("::{name}"), "file"]))?;
        read_if_exists(&self.scratch.path().join("file"))
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        self.remove(name)?;
        if let Some((folder, _)) = name.split_once('/').filter(|(folder, _)| !self.exists(folder)) {
            output_of(self.mtools("mmd").arg(format!("::{folder}")))?;
        }
        fs::write(self.scratch.path().join("file"), content)?;
        output_of(self.mtools("mcopy").args(["file", &format!("::{name}")])).map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        // It prints the clusters, as in "::/name <5-7> <12>".
        let Ok(cluster_list) = output_of(self.mtools("mshowfat").arg(format!("::{name}"))) else {
            return Ok(());
        };
        output_of(self.mtools("mdel").arg(format!("::{name}")))?;
        let Geometry { clusters, cluster, .. } = self.geometry;
        for run in cluster_list
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('<')?.strip_suffix('>'))
        {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            for number in first.parse::<u64>()?.max(2)..=last.parse()? {
                self.file
                    .write_all_at(&vec![0; cluster as usize], clusters + (number - 2) * cluster)?;
            }
        }
        Ok(())
    }
}
