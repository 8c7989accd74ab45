//! Reads a database's pages without SQLite, each in its newest committed version.
//!
//! The format is that of <https://www.sqlite.org/fileformat2.html>, sections 1 and 4.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::Result;

use super::format::{be16, be32, Node};
use crate::files::{with_suffix, LOG};

const MAGIC: &[u8] = b"SQLite format 3\0";
const DEFAULT_PAGE_SIZE: usize = 4096;
/// Its lowest bit is set if the checksums are of big-endian words.
const LOG_MAGIC: u32 = 0x377f_0682;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

pub struct Pages {
    file: File,
    log: Option<Log>,
    pub size: usize,
    /// The highest number of a page that is there. The first is 1.
    pub count: u32,
}

struct Log {
    file: File,
    page_size: usize,
    /// Where the content of each page's newest committed frame begins.
    offsets: HashMap<u32, u64>,
}

impl Pages {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let log = match File::open(with_suffix(path, LOG[0])) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Log::read(opened?)?,
        };
        let header = read_at(&file, 0, 18)?.filter(|header| header.starts_with(MAGIC));
        let size = (log.as_ref().map(|log| log.page_size))
            .or(header.and_then(|header| page_size(be16(&header, 16)? as u32)))
            .map_or_else(|| guess_page_size(&file), Ok)?;
        let in_file = u32::try_from(file.metadata()?.len() / size as u64)?;
        let in_log = log.iter().flat_map(|log| log.offsets.keys().copied());
        let count = in_log.fold(in_file, u32::max);
        Ok(Self { file, log, size, count })
    }

    /// Returns None if there is no such page, or the disk cannot read it.
    pub fn read(&self, number: u32) -> Result<Option<Vec<u8>>> {
        let logged = self.log.as_ref().and_then(|log| Some((log, *log.offsets.get(&number)?)));
        Ok(match (logged, number.checked_sub(1)) {
            (Some((log, offset)), _) => read_at(&log.file, offset, self.size)?,
            (_, Some(index)) => {
                read_at(&self.file, u64::from(index) * self.size as u64, self.size)?
            }
            (None, None) => None,
        })
    }

    /// Returns the header's `user_version` and `application_id`, if it is intact.
    pub fn identity(&self) -> Result<Option<(u32, u32)>> {
        Ok(self.header()?.and_then(|header| be32(&header, 60).zip(be32(&header, 68))))
    }

    /// Returns the header's count of free pages, if it is intact.
    pub fn free_count(&self) -> Result<Option<u32>> {
        Ok(self.header()?.and_then(|header| be32(&header, 36)))
    }

    fn header(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.read(1)?.filter(|page| page.starts_with(MAGIC)))
    }
}

impl Log {
    /// Like SQLite, it ignores everything from the first frame with a wrong checksum on.
    fn read(file: File) -> Result<Option<Self>> {
        let Some(header) = read_at(&file, 0, LOG_HEADER)? else { return Ok(None) };
        let magic = be32(&header, 0).filter(|magic| magic & !1 == LOG_MAGIC);
        let Some((magic, page_size)) = magic.zip(be32(&header, 8).and_then(page_size)) else {
            return Ok(None);
        };
        let mut checksum = Checksum { is_big_endian: magic & 1 == 1, sums: (0, 0) };
        checksum.add(&header[..24]);
        if !checksum.is(&header[24..]) {
            return Ok(None);
        }

        let (mut offsets, mut uncommitted) = (HashMap::new(), HashMap::new());
        let mut offset = LOG_HEADER as u64;
        while let Some(frame) = read_at(&file, offset, FRAME_HEADER + page_size)? {
            checksum.add(&frame[..8]);
            checksum.add(&frame[FRAME_HEADER..]);
            let has_the_salts = frame[8..16] == header[16..24];
            if !has_the_salts || !checksum.is(&frame[16..]) {
                break;
            }
            uncommitted.extend(be32(&frame, 0).map(|page| (page, offset + FRAME_HEADER as u64)));
            let is_commit = be32(&frame, 4) != Some(0);
            if is_commit {
                offsets.extend(uncommitted.drain());
            }
            offset += frame.len() as u64;
        }
        Ok(Some(Self { file, page_size, offsets }))
    }
}

struct Checksum {
    is_big_endian: bool,
    sums: (u32, u32),
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        let decode = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let (first, second) = &mut self.sums;
        for pair in bytes.chunks_exact(8) {
            let word = |at: usize| decode([pair[at], pair[at + 1], pair[at + 2], pair[at + 3]]);
            *first = first.wrapping_add(word(0)).wrapping_add(*second);
            *second = second.wrapping_add(word(4)).wrapping_add(*first);
        }
    }

    fn is(&self, stored: &[u8]) -> bool {
        be32(stored, 0).zip(be32(stored, 4)) == Some(self.sums)
    }
}

/// Returns None beyond the file's end, and for a bad sector.
fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = vec![0; length];
    match file.read_exact_at(&mut bytes, offset) {
        Ok(()) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
        Err(error) if error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Returns the size at which the start of the file has the most readable cells.
fn guess_page_size(file: &File) -> Result<usize> {
    const BLOCK: usize = 4096;
    let mut start = Vec::new();
    for offset in (0..1 << 20).step_by(BLOCK) {
        start.extend(read_at(file, offset, BLOCK)?.unwrap_or(vec![0; BLOCK]));
    }
    let cells = |size: usize| -> usize {
        let nodes =
            (1..).zip(start.chunks(size)).filter_map(|(number, page)| Node::parse(number, page));
        nodes.map(|node| node.cells().flatten().count()).sum()
    };
    let sizes = (9..=16).map(|bits| 1 << bits);
    Ok(sizes
        .max_by_key(|&size| (cells(size), size == DEFAULT_PAGE_SIZE))
        .unwrap_or(DEFAULT_PAGE_SIZE))
}

fn page_size(stored: u32) -> Option<usize> {
    let size = if stored == 1 { 65_536 } else { stored as usize };
    (size.is_power_of_two() && (512..=65_536).contains(&size)).then_some(size)
}
