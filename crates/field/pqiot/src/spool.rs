//! Output that never makes its writer wait, however slowly it is read.

use std::{
    collections::VecDeque,
    env,
    io::{self, Read, Seek, Write},
    panic,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread::{self, JoinHandle},
};

use anyhow::{ensure, Context, Result};
use tempfile::SpooledTempFile;

/// What waits is kept in this many parts, so that the space of each is freed once it has been read.
const MAX_SEGMENTS: usize = 16;
/// A larger segment moves to a temporary file.
const MAX_SEGMENT_BYTES_IN_MEMORY: usize = 64 << 10;

/// A thread passes on what is written to it. Meanwhile that waits in temporary files.
pub struct Spool {
    shared: Arc<(Mutex<Backlog>, Condvar)>,
    capacity_bytes: usize,
    thread: JoinHandle<io::Result<()>>,
}

#[derive(Default)]
struct Backlog {
    segments: VecDeque<Segment>,
    is_closed: bool,
}

struct Segment {
    file: SpooledTempFile,
    /// Leaves out the part of a text that a full disk has cut short.
    length: usize,
}

fn lock(backlog: &Mutex<Backlog>) -> MutexGuard<'_, Backlog> {
    backlog.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Spool {
    pub fn new(out: impl Write + Send + 'static, capacity_bytes: usize) -> Self {
        let shared = Arc::new((Mutex::default(), Condvar::new()));
        let theirs = Arc::clone(&shared);
        let thread = thread::spawn(move || pass_on(&theirs.0, &theirs.1, out));
        Self { shared, capacity_bytes, thread }
    }

    /// Takes all of `text`, or none of it.
    pub fn write(&self, text: &[u8]) -> Result<()> {
        let segments = &mut lock(&self.shared.0).segments;
        if segments.back().is_none_or(|last| last.length >= self.capacity_bytes / MAX_SEGMENTS) {
            let mebibytes = self.capacity_bytes >> 20;
            ensure!(segments.len() < MAX_SEGMENTS, "{mebibytes} MiB wait for the output's reader");
            let file = SpooledTempFile::new(MAX_SEGMENT_BYTES_IN_MEMORY);
            segments.push_back(Segment { file, length: 0 });
        }
        let last = segments.back_mut().expect("one has been added if there was none");
        last.file.write_all(text).with_context(|| {
            format!("cannot keep the output for its reader in {}", env::temp_dir().display())
        })?;
        last.length += text.len();
        self.shared.1.notify_one();
        Ok(())
    }

    /// Returns true if the output has failed. `finish` then returns the error.
    pub fn has_failed(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits until everything has been passed on.
    pub fn finish(self) -> io::Result<()> {
        lock(&self.shared.0).is_closed = true;
        self.shared.1.notify_one();
        self.thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    }
}

fn pass_on(backlog: &Mutex<Backlog>, changed: &Condvar, mut out: impl Write) -> io::Result<()> {
    loop {
        let is_idle = |backlog: &mut Backlog| backlog.segments.is_empty() && !backlog.is_closed;
        let woken = changed.wait_while(lock(backlog), is_idle);
        let next = woken.unwrap_or_else(PoisonError::into_inner).segments.pop_front();
        let Some(Segment { mut file, length }) = next else { return Ok(()) };
        file.rewind()?;
        io::copy(&mut file.take(length as u64), &mut out)?;
        out.flush()?;
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_stalled_reader_gets_all_that_was_taken_and_the_rest_is_refused() {
        const CAPACITY: usize = 4 << 20;
        let (ours, mut reader) = UnixStream::pair().unwrap();
        let spool = Spool::new(ours, CAPACITY);
        let lines = (0..2 * CAPACITY / 1000).map(|number| format!("{number:999}\n"));
        let taken =
            String::from_iter(lines.take_while(|line| spool.write(line.as_bytes()).is_ok()));
        assert!((CAPACITY..CAPACITY * 3 / 2).contains(&taken.len()), "{}", taken.len());

        let reader = thread::spawn(move || io::read_to_string(&mut reader).unwrap());
        spool.finish().unwrap();
        assert!(reader.join().unwrap() == taken);
    }
}
