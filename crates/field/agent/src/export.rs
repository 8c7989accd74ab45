//! Copies each run to the card's FAT partition, once, where any computer can read it.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use anyhow::{ensure, Context, Result};
use log::info;
use pqiot_device::Layout;
use pqiot_runs::{CAPTURE, FILES, REPORT};

/// Kept free, so that the owner can always save pqiot.toml.
const RESERVE: u64 = 16 << 20;

pub fn export(layout: &Layout) -> Result<()> {
    for (_, name) in layout.runs()? {
        let (run, mark) = (layout.results.join(&name), layout.exported.join(&name));
        if run.join(REPORT).exists() && !mark.exists() {
            let disk = rustix::fs::statvfs(&layout.card)?;
            let free_bytes = (disk.f_bavail * disk.f_frsize).saturating_sub(RESERVE);
            let copy = copy_run(&run, &layout.card.join("results"), &name, free_bytes)
                .with_context(|| format!("cannot copy {name} to the card's boot partition"))?;
            File::create(mark)?.sync_all()?;
            info!("copied the results to the card: results/{copy}");
        }
    }
    Ok(())
}

/// Returns the name that the copy got.
fn copy_run(run: &Path, results: &Path, name: &str, free_bytes: u64) -> Result<String> {
    // Only what a run consists of, and no links: nothing else can reach the card this way.
    let size = |file: &str| {
        run.join(file)
            .symlink_metadata()
            .ok()
            .filter(|metadata| metadata.is_file())
            .map(|metadata| metadata.len())
    };
    let mut files: Vec<_> = FILES.into_iter().filter(|file| size(file).is_some()).collect();
    let fits =
        |files: &[&str]| files.iter().filter_map(|file| size(file)).sum::<u64>() <= free_bytes;
    let whole = fits(&files);
    files.retain(|&file| whole || file != CAPTURE);
    ensure!(fits(&files), "it is full; move older results off it");

    // A power cut leaves this folder, and never half a run under a run's name.
    let partial = results.join("partial");
    if partial.exists() {
        fs::remove_dir_all(&partial)?;
    }
    fs::create_dir_all(&partial)?;
    // Without its folder on the card, a power cut would leave the copied files as lost clusters.
    rustix::fs::syncfs(File::open(&partial)?)?;
    for file in files {
        let mut copy = File::create(partial.join(file))?;
        io::copy(&mut File::open(run.join(file))?, &mut copy)?;
        copy.sync_all()?;
    }
    if !whole {
        fs::write(
            partial.join("capture-left-out.txt"),
            "The capture did not fit here. It is on the gateway's web page.\r\n",
        )?;
    }

    // Numbers start again if the data partition is replaced.
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|n| format!("{name}-{n}")));
    let free = names.find(|name| !results.join(name).exists()).expect("some name is free");
    fs::rename(&partial, results.join(&free))?;
    rustix::fs::syncfs(File::open(results)?)?;
    Ok(free)
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;

    use super::*;

    fn add_run(layout: &Layout, report: &str) -> std::path::PathBuf {
        let run = layout.results.join("0001-quick");
        fs::create_dir_all(&run).unwrap();
        fs::write(run.join(REPORT), report).unwrap();
        fs::write(run.join(CAPTURE), [0; 1000]).unwrap();
        run
    }

    fn listing(dir: &Path) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(dir)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    #[test]
    fn a_run_is_copied_once_and_never_over_another() {
        let (_root, layout) = scratch();
        let results = layout.card.join("results");
        let run = add_run(&layout, "first");
        fs::write(run.join("stray.key"), "secret").unwrap();
        std::os::unix::fs::symlink("stray.key", run.join("samples.csv")).unwrap();
        fs::create_dir_all(results.join("partial/left-by-a-power-cut")).unwrap();
        export(&layout).and(export(&layout)).unwrap();
        assert_eq!(listing(&results), ["0001-quick"]);
        assert_eq!(listing(&results.join("0001-quick")), [CAPTURE, REPORT]);

        fs::remove_file(layout.exported.join("0001-quick")).unwrap();
        add_run(&layout, "second");
        export(&layout).unwrap();
        let report = |name| fs::read_to_string(results.join(name).join(REPORT)).unwrap();
        assert_eq!([report("0001-quick"), report("0001-quick-2")], ["first", "second"]);
    }

    #[test]
    fn a_tight_card_loses_the_capture_first_and_says_so() {
        let (_root, layout) = scratch();
        let run = add_run(&layout, "report");
        copy_run(&run, &layout.card, "tight", 500).unwrap();
        assert_eq!(listing(&layout.card.join("tight")), ["capture-left-out.txt", REPORT]);
        assert!(copy_run(&run, &layout.card, "full", 3).unwrap_err().to_string().contains("full"));
    }
}
