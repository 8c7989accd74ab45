//! Streams readings as CSV, so that a download of any size takes little memory.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
    pin::Pin,
    task::{Context, Poll},
    thread,
    time::Duration,
};

use anyhow::Result;
use hyper::body::{Bytes, Frame, SizeHint};
use pqiot_os::BadInput;
use pqiot_protocol::is_name;
use tokio::{
    runtime::Handle,
    sync::{mpsc, OwnedSemaphorePermit},
    time::timeout,
};

use super::query::Query;
use crate::{
    export::{check_name, utc_time_ms, Export, Format},
    store::Filter,
};

const CHUNK_BYTES: usize = 64 << 10;
/// A download ends if its client takes no chunk for this long.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Body {
    Whole(Option<Bytes>),
    /// None comes last. Without it the connection is broken off, so that the client does not take
    /// a part for the whole.
    Chunks(mpsc::Receiver<Option<Bytes>>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take().map(|bytes| Ok(Frame::data(bytes)))),
            Self::Chunks(chunks) => chunks.poll_recv(context).map(|chunk| match chunk {
                Some(Some(bytes)) => Some(Ok(Frame::data(bytes))),
                Some(None) => None,
                None => Some(Err(io::Error::other("the export has failed"))),
            }),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Chunks(_) => SizeHint::default(),
        }
    }
}

pub struct Download {
    export: Export,
    filter: Filter,
}

impl Download {
    /// The query may have `gateway`, `node`, `since` and `until`, as `pqiot export` does.
    pub fn open(database: &Path, query: &str) -> Result<Self> {
        let (query, export) = (Query::parse(query), Export::open(database)?);
        let known = ["gateway", "node", "since", "until"].map(str::to_owned).into();
        query.keys().try_for_each(|key| check_name("parameter", Some(key), &known))?;
        let time = |key| {
            query
                .text(key)
                .map(utc_time_ms)
                .transpose()
                .map_err(|error| BadInput(format!("{key}: {error}")))
        };
        let (gateway, node) = (query.text("gateway"), query.text("node"));
        check_name("gateway", gateway, &export.gateway_names()?)?;
        check_name("node", node, &export.node_names(gateway)?)?;
        let [gateway, node] = [gateway, node].map(|name| name.map(str::to_owned));
        let filter = Filter { gateway, node, since_ms: time("since")?, until_ms: time("until")? };
        filter.check_period().map(|()| Self { export, filter })
    }

    /// Returns a name that is safe in a header.
    pub fn file_name(&self) -> String {
        let names = [&self.filter.gateway, &self.filter.node]
            .into_iter()
            .flatten()
            .filter(|name| is_name(name));
        format!("{}readings.csv", String::from_iter(names.map(|name| format!("{name}-"))))
    }

    /// Writes on a thread of its own, which holds `permit` until it ends.
    pub fn start(self, permit: OwnedSemaphorePermit) -> Body {
        let (sender, receiver) = mpsc::channel(2);
        let mut chunks = Chunks { sender, runtime: Handle::current() };
        thread::spawn(move || {
            let written = self.export.readings(
                &self.filter,
                Format::Csv,
                BufWriter::with_capacity(CHUNK_BYTES, &mut chunks),
            );
            drop(permit);
            // If this is not sent, the client sees that the download has failed.
            let _ = written.map(|()| chunks.send(None));
        });
        Body::Chunks(receiver)
    }
}

struct Chunks {
    sender: mpsc::Sender<Option<Bytes>>,
    runtime: Handle,
}

impl Chunks {
    fn send(&self, chunk: Option<Bytes>) -> io::Result<()> {
        let sent = self
            .runtime
            .block_on(async { timeout(STALL_TIMEOUT, self.sender.send(chunk)).await })?;
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(Some(Bytes::copy_from_slice(bytes))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
