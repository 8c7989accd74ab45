//! Writes a run as it happens, so that a crash loses nothing measured.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{bail, Context, Result};
use pqiot_os::{cannot_write, replace_file};
use pqiot_runs::{Outcome, RowChecksum, Run, Written, CAPTURE, CURVES, FILES, REPORT, SAMPLES};
use rustix::fs::{flock, FlockOperation};

use crate::{table::Row, CurvePoint, Results, Sample};

#[derive(Debug, thiserror::Error)]
pub enum FolderInUse {
    #[error("{} already holds a run's {}, which is never overwritten; name another folder, or go on with that run by --resume", .0.display(), .1)]
    HasRun(PathBuf, &'static str),
    #[error("the run in {} is still going", .0.display())]
    Locked(PathBuf),
}

/// An exclusive lock that keeps other runs from writing in a folder.
pub struct FolderLock {
    dir: PathBuf,
    _file: File,
}

impl FolderLock {
    pub fn acquire(dir: &Path) -> Result<Self> {
        let lock = File::open(dir).with_context(|| format!("cannot open {}", dir.display()))?;
        match flock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Err(rustix::io::Errno::WOULDBLOCK) => bail!(FolderInUse::Locked(dir.to_owned())),
            // Some network file systems have no such lock; creating samples.csv still claims the folder.
            _ => Ok(Self { dir: dir.to_owned(), _file: lock }),
        }
    }
}

pub struct Recorder {
    pub run: Run,
    lock: FolderLock,
    samples: File,
    curves: File,
    written: Written,
}

impl Recorder {
    pub fn create(dir: &Path, run: Run) -> Result<Self> {
        fs::create_dir_all(dir)
            .with_context(|| format!("cannot make the folder {}", dir.display()))?;
        if let Some(name) = FILES.into_iter().find(|name| dir.join(name).exists()) {
            bail!(FolderInUse::HasRun(dir.to_owned(), name));
        }
        let create = |name, header: &str| match File::create_new(dir.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(FolderInUse::HasRun(dir.to_owned(), name).into())
            }
            file => file
                .and_then(|mut file| file.write_all(header.as_bytes()).map(|()| file))
                .with_context(|| format!("cannot write in {}", dir.display())),
        };
        let mut recorder = Self {
            lock: FolderLock::acquire(dir)?,
            samples: create(SAMPLES, &header::<Sample>(has_repeats(&run)))?,
            curves: create(CURVES, CurvePoint::HEADER)?,
            written: Written::default(),
            run,
        };
        recorder.save()?;
        Ok(recorder)
    }

    /// Continues after the rows in `kept`, which replace those in the folder.
    pub fn reopen(lock: FolderLock, kept: &Results) -> Result<Self> {
        let capture_bytes = kept.run.written.unwrap_or_default().capture_bytes;
        let mut written = Written { capture_bytes, ..Written::default() };
        let (dir, run) = (&lock.dir, Run { written: Some(written), ..kept.run.clone() });
        // run.json is saved first, so that the files never disagree with their checksum.
        run.save(dir)?;
        // A gateway uploads a run that has ended and has a report, so the old report must go.
        match fs::remove_file(dir.join(REPORT)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed.with_context(|| cannot_write(&dir.join(REPORT)))?,
        }
        let samples =
            rewrite(&dir.join(SAMPLES), &kept.samples, has_repeats(&run), &mut written.samples)?;
        let curves = rewrite(&dir.join(CURVES), &kept.curves, false, &mut written.curves)?;
        let mut recorder = Self { run, lock, samples, curves, written };
        recorder.save().map(|()| recorder)
    }

    /// Marks as interrupted a run that ended without warning, and returns it.
    pub fn close_abandoned(dir: &Path) -> Result<Results> {
        let lock = FolderLock::acquire(dir)?;
        let recorded = Results::load_as_recorded(dir)?;
        if recorded.run.outcome == Outcome::Running {
            let mut recorder = Self::reopen(lock, &recorded)?;
            recorder.run.outcome = Outcome::Interrupted;
            recorder.save()?;
        }
        drop(recorded);
        Results::load(dir)
    }

    pub fn dir(&self) -> &Path {
        &self.lock.dir
    }

    pub fn add_samples(&mut self, samples: &[Sample]) -> Result<()> {
        let text = csv_of(samples, has_repeats(&self.run), &mut self.written.samples)?;
        self.samples.write_all(&text).with_context(|| cannot_write(&self.dir().join(SAMPLES)))
    }

    pub fn add_curve(&mut self, points: &[CurvePoint]) -> Result<()> {
        let text = csv_of(points, false, &mut self.written.curves)?;
        self.curves.write_all(&text).with_context(|| cannot_write(&self.dir().join(CURVES)))
    }

    /// Opens the capture for appending, truncated to the last `keep_capture`. Also returns its length.
    pub fn open_capture(&self) -> Result<(File, u64)> {
        let (path, length) = (self.dir().join(CAPTURE), self.written.capture_bytes);
        let file = File::options().create(true).append(true).open(&path);
        let file = file.and_then(|file| {
            let length = length.min(file.metadata()?.len());
            file.set_len(length).map(|()| (file, length))
        });
        file.with_context(|| cannot_write(&path))
    }

    pub fn keep_capture(&mut self) -> Result<()> {
        let file = File::open(self.dir().join(CAPTURE))?;
        file.sync_all()?;
        self.written.capture_bytes = file.metadata()?.len();
        Ok(())
    }

    /// Brings the disk up to date with the rows so far and with `run`.
    pub fn save(&mut self) -> Result<()> {
        self.samples.sync_data()?;
        self.curves.sync_data()?;
        self.run.written = Some(self.written);
        self.run.save(self.dir())
    }
}

fn has_repeats(run: &Run) -> bool {
    run.settings.repeats > 1
}

fn header<T: Row>(with_repeat: bool) -> String {
    T::HEADER.replace('\n', if with_repeat { ",repeat\n" } else { "\n" })
}

fn csv_of<T: Row>(rows: &[T], with_repeat: bool, checksum: &mut RowChecksum) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    for row in rows {
        match with_repeat {
            true => csv.serialize((row, row.repeat()))?,
            false => csv.serialize(row)?,
        }
        checksum.add(row.digest());
    }
    Ok(csv.into_inner()?)
}

fn rewrite<T: Row>(
    path: &Path,
    rows: &[T],
    with_repeat: bool,
    checksum: &mut RowChecksum,
) -> Result<File> {
    replace_file(
        path,
        &[header::<T>(with_repeat).as_bytes(), &csv_of(rows, with_repeat, checksum)?].concat(),
        0o644,
    )?;
    File::options().append(true).open(path).with_context(|| cannot_write(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_a_released_run_changes_none_of_its_values() {
        let released =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/formats/samples/results-1");
        let dir = tempfile::tempdir().unwrap();
        for name in [SAMPLES, CURVES] {
            fs::copy(released.join(name), dir.path().join(name)).unwrap();
        }
        let whole = Results::load(&released).unwrap();
        Run { outcome: Outcome::Running, ..whole.run }.save(dir.path()).unwrap();

        let closed = Recorder::close_abandoned(dir.path()).unwrap();
        assert_eq!(closed.run.outcome, Outcome::Interrupted);
        assert_eq!((closed.samples, closed.curves), (whole.samples, whole.curves));
        for name in [SAMPLES, CURVES] {
            assert_eq!(
                fs::read(dir.path().join(name)).unwrap(),
                fs::read(released.join(name)).unwrap()
            );
        }
    }
}
