//! A run's folder: written so that a crash loses nothing measured, and read back with care.

use std::{
    fs::{self, File, Permissions},
    io::{ErrorKind, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{bail, ensure, Context, Result};
use serde::{de::DeserializeOwned, Deserialize, Serialize};

use crate::{CurvePoint, Outcome, Run, Sample, FORMAT_VERSION};

pub const RUN: &str = "run.json";
pub const SAMPLES: &str = "samples.csv";
pub const SUMMARY: &str = "summary.csv";
pub const CURVES: &str = "memory-curves.csv";
pub const REPORT: &str = "report.html";
pub const CAPTURE: &str = "handshake.pcapng";
pub const FILES: [&str; 6] = [REPORT, SUMMARY, SAMPLES, CURVES, RUN, CAPTURE];

const LARGEST_FILE: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("{} already holds a run's {}, which is never overwritten; name another folder", .0.display(), .1)]
pub struct Taken(PathBuf, &'static str);

/// Writes a run as it happens.
pub struct Recorder {
    pub run: Run,
    dir: PathBuf,
    samples: File,
    curves: File,
}

impl Recorder {
    pub fn create(dir: &Path, run: Run) -> Result<Self> {
        fs::create_dir_all(dir)
            .with_context(|| format!("cannot make the folder {}", dir.display()))?;
        if let Some(name) = FILES.into_iter().find(|name| dir.join(name).exists()) {
            bail!(Taken(dir.to_owned(), name));
        }
        // Creating the file is what claims the folder, should two runs start at once.
        let claim = |name, header: &str| match File::create_new(dir.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(Taken(dir.to_owned(), name).into())
            }
            file => file
                .and_then(|mut file| file.write_all(header.as_bytes()).map(|()| file))
                .with_context(|| format!("cannot write in {}", dir.display())),
        };
        let recorder = Self {
            samples: claim(SAMPLES, Sample::HEADER)?,
            curves: claim(CURVES, CurvePoint::HEADER)?,
            dir: dir.to_owned(),
            run,
        };
        recorder.save()?;
        Ok(recorder)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn add_samples(&mut self, samples: &[Sample]) -> Result<()> {
        append(&self.samples, samples).with_context(|| cannot_write(&self.dir.join(SAMPLES)))
    }

    pub fn add_curve(&mut self, points: &[CurvePoint]) -> Result<()> {
        append(&self.curves, points).with_context(|| cannot_write(&self.dir.join(CURVES)))
    }

    /// Brings the disk up to date with the rows so far and with `run`.
    pub fn save(&self) -> Result<()> {
        self.samples.sync_data()?;
        self.curves.sync_data()?;
        self.run.save(&self.dir)
    }
}

fn append(mut file: &File, rows: &[impl Serialize]) -> Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    rows.iter().try_for_each(|row| csv.serialize(row))?;
    Ok(file.write_all(&csv.into_inner()?)?)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// After a power cut, the file is either the old one or the new one.
pub fn replace_file(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let path = std::path::absolute(path)?;
        let dir = path.parent().context("it is not a file")?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(File::open(dir)?.sync_all()?)
    };
    write().with_context(|| cannot_write(path))
}

/// A run, read back.
#[derive(Debug)]
pub struct Results {
    pub run: Run,
    pub samples: Vec<Sample>,
    pub curves: Vec<CurvePoint>,
}

impl Results {
    pub fn load(dir: &Path) -> Result<Self> {
        let run = Run::load(dir)?;
        let cut_short = matches!(run.outcome, Outcome::Running | Outcome::Interrupted);
        let curves = dir.join(CURVES);
        Ok(Self {
            samples: read_rows(&dir.join(SAMPLES), cut_short, |sample: &Sample| {
                let unit = sample.metric.unit();
                ensure!(sample.unit == unit, "the unit is {:?}, not {unit}", sample.unit);
                ensure!(
                    sample.value.is_finite() && sample.value >= 0.0,
                    "{} is not a measurement",
                    sample.value
                );
                Ok(())
            })?,
            curves: match curves.exists() {
                true => read_rows(&curves, cut_short, |_| Ok(()))?,
                false => Vec::new(),
            },
            run,
        })
    }

    pub fn write_summary(&self, dir: &Path) -> Result<()> {
        replace_file(&dir.join(SUMMARY), &self.summary_csv()?, 0o644)
    }
}

impl Run {
    pub fn save(&self, dir: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        replace_file(&dir.join(RUN), json.as_bytes(), 0o644)
    }

    pub fn load(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let path = dir.join(RUN);
        let json = read(&path)?;
        let damaged = || format!("{} is damaged", path.display());
        let Versioned { format_version } = serde_json::from_slice(&json).with_context(damaged)?;
        ensure!(
            format_version == FORMAT_VERSION,
            "{} has format version {format_version}, and this pqiot reads {FORMAT_VERSION}; use a newer pqiot",
            path.display()
        );
        serde_json::from_slice(&json).with_context(damaged)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= LARGEST_FILE, "it is larger than 1 GiB");
        let mut bytes = Vec::new();
        file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A run that was `cut_short` may end in half a line, whose number would be wrong.
fn read_rows<T: DeserializeOwned>(
    path: &Path,
    cut_short: bool,
    check: impl Fn(&T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut bytes = read(path)?;
    if cut_short {
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
    }
    let mut csv = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(&bytes[..]);
    let rows = csv.deserialize().enumerate().map(|(index, row)| {
        let checked = row.map_err(Into::into).and_then(|row| check(&row).map(|()| row));
        checked.with_context(|| {
            format!("{}, row {}, is not as pqiot wrote it", path.display(), index + 2)
        })
    });
    rows.collect()
}
