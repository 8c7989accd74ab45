//! `pqiot export` for a gateway's queue.

use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::Result;
use log::warn;
use pqiot_collector::{
    export::{check_name, other_columns, Format, ReadingWriter},
    Filter,
};
use pqiot_database::{is_damage, Readable};
use pqiot_device::{keys::Device, nodes::Nodes, GatewayPaths, Layout};
use pqiot_gateway::{QueueContents, QueueReader, Rows, QUEUE};
use pqiot_protocol::{Reading, Time};

const MAX_LISTED_ROWS: u64 = 20;

/// Returns the queue that the command's FILE|DIR names, unless that is a collector's.
pub fn queue_at(place: Option<&Path>) -> Option<PathBuf> {
    match place {
        None => this_image().map(|home| home.data.join(QUEUE)),
        Some(dir) if dir.is_dir() => Some(dir.join(QUEUE))
            .filter(|queue| queue.exists() && !dir.join(pqiot_collector::FILE).exists()),
        Some(file) => {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (name.starts_with(QUEUE) || QueueReader::is_queue(file)).then(|| file.to_owned())
        }
    }
}

/// Returns the gateway's places, if this runs on a gateway's image.
fn this_image() -> Option<GatewayPaths> {
    let layout = pqiot_os::image_build().map(|_| Layout::under("/".as_ref()))?;
    matches!(layout.device(), Ok(Device::Gateway)).then_some(layout.gateway)
}

pub struct QueueExport {
    reader: QueueReader,
    pub readable: Readable,
    gateway: String,
    nodes_file: PathBuf,
}

impl QueueExport {
    /// The queue does not know its gateway's name, so that comes from the settings.
    pub fn open(queue: &Path) -> Result<Self> {
        let beside = GatewayPaths::in_folder(&queue.with_file_name("."));
        let home = this_image().filter(|_| !beside.settings.exists()).unwrap_or(beside);
        let settings = home.read_settings()?;
        // The check for damage must not open a file that the reader refuses to.
        match QueueReader::open(queue, &home, &settings) {
            Err(error) if !is_damage(&error) => return Err(error),
            _ => {}
        }
        if !home.settings.exists() {
            let (file, name) = (home.settings.display(), &settings.gateway.name);
            warn!("there is no {file}, so the gateway is taken to be called {name}");
        }
        let readable = Readable::of(queue, &QueueContents { nodes_file: home.nodes_file() })?;
        let reader = QueueReader::open(&readable.path(), &home, &settings)?;
        Ok(Self { reader, readable, gateway: settings.gateway.name, nodes_file: home.nodes_file() })
    }

    pub fn check_names(&self, filter: &Filter) -> Result<()> {
        check_name("gateway", filter.gateway.as_deref(), &[self.gateway.clone()].into())?;
        let provisioned = Nodes::read(&self.nodes_file).unwrap_or_default();
        let mut names = BTreeSet::from_iter(provisioned.iter().map(|(name, _)| name.to_owned()));
        if filter.node.as_ref().is_some_and(|node| !names.contains(node)) {
            self.reader.each_row(Rows::All, self.reader.newest()?, |_, row| {
                names.extend(row.map(|reading| reading.node));
                Ok(())
            })?;
        }
        check_name("node", filter.node.as_deref(), &names)
    }

    /// Writes the readings that are stored when it begins. Impossible rows are left out, and logged.
    pub fn readings(&self, filter: &Filter, format: Format, out: impl Write) -> Result<()> {
        let newest = self.reader.newest()?;
        let mut others = BTreeSet::new();
        self.reader.each_row(Rows::WithOtherValues, newest, |_, row| {
            for reading in row.iter().filter(|reading| matches(filter, reading, time_ms(reading))) {
                others.extend(other_columns(&reading.values));
            }
            Ok(())
        })?;

        let mut writer = ReadingWriter::start(others, format, out)?;
        // A reading with no time is filtered by that of the one before it.
        let (mut last_time_ms, mut impossible) = (0, 0);
        self.reader.each_row(Rows::All, newest, |position, row| {
            match row {
                Ok(reading) => {
                    last_time_ms = time_ms(&reading).unwrap_or(last_time_ms);
                    if matches(filter, &reading, Some(last_time_ms)) {
                        writer.add(&reading, None)?;
                    }
                }
                Err(reason) => {
                    impossible += 1;
                    if impossible <= MAX_LISTED_ROWS {
                        warn!("row {position} of the queue is left out: {reason}");
                    }
                }
            }
            Ok(())
        })?;
        if impossible > MAX_LISTED_ROWS {
            warn!("{impossible} impossible rows are left out in all");
        }
        writer.finish()
    }
}

fn time_ms(reading: &Reading) -> Option<i64> {
    match reading.time {
        Time::At { unix_ms } => Some(unix_ms),
        Time::Ago { .. } | Time::Unknown => None,
    }
}

fn matches(filter: &Filter, reading: &Reading, time_ms: Option<i64>) -> bool {
    let Filter { gateway, node, since_ms, until_ms } = filter;
    let period = since_ms.unwrap_or(i64::MIN)..until_ms.unwrap_or(i64::MAX);
    gateway.as_ref().is_none_or(|name| *name == reading.gateway)
        && node.as_ref().is_none_or(|name| *name == reading.node)
        && time_ms.is_none_or(|time_ms| period.contains(&time_ms))
}
