//! Parses b-tree pages, freelist pages and records. Any input is safe, and damage gives None.
//!
//! The format is that of <https://www.sqlite.org/fileformat2.html>, sections 1.5, 1.6 and 2.1.

use rusqlite::types::ValueRef;

/// The database's header comes before the first page's own.
const FILE_HEADER: usize = 100;

/// A page of a b-tree.
pub struct Node<'a> {
    page: &'a [u8],
    /// True in the tree of a table with rowids, and false in one of the index format.
    pub has_rowids: bool,
    /// The rightmost child. A leaf has none.
    pub last_child: Option<u32>,
    cell_offsets: Vec<usize>,
}

pub struct Cell<'a> {
    /// The subtree with the keys up to this cell's.
    pub child: Option<u32>,
    pub rowid: Option<i64>,
    pub payload: Option<Payload<'a>>,
}

pub struct Payload<'a> {
    pub length: usize,
    /// The part that is on the cell's own page.
    pub local: &'a [u8],
    /// The first page with the rest.
    pub overflow: Option<u32>,
}

impl<'a> Node<'a> {
    pub fn parse(number: u32, page: &'a [u8]) -> Option<Self> {
        let header = if number == 1 { FILE_HEADER } else { 0 };
        let (has_rowids, is_leaf) = match page.get(header)? {
            2 => (false, false),
            5 => (true, false),
            10 => (false, true),
            13 => (true, true),
            _ => return None,
        };
        let last_child = if is_leaf { None } else { Some(be32(page, header + 8)?) };
        let pointers = header + if is_leaf { 8 } else { 12 };
        let content = pointers + 2 * be16(page, header + 3)?;
        if content > page.len() {
            return None;
        }
        let offsets = (pointers..content).step_by(2).map(|at| be16(page, at));
        // A pointer of zero was wiped by itself. One beyond the page shows that this is no node.
        let cell_offsets = offsets
            .map(|offset| offset.filter(|&at| at == 0 || (content..page.len()).contains(&at)));
        Some(Self {
            page,
            has_rowids,
            last_child,
            cell_offsets: cell_offsets.collect::<Option<_>>()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.cell_offsets.is_empty() && self.last_child.is_none()
    }

    pub fn cells(&self) -> impl Iterator<Item = Option<Cell<'a>>> + '_ {
        self.cell_offsets.iter().map(|&offset| self.cell(offset))
    }

    pub fn children(&self) -> Vec<u32> {
        let Some(last) = self.last_child else { return Vec::new() };
        self.cells().filter_map(|cell| cell?.child).chain([last]).collect()
    }

    fn cell(&self, offset: usize) -> Option<Cell<'a>> {
        let mut rest = self.page.get(offset..).filter(|_| offset > 0)?;
        let is_leaf = self.last_child.is_none();
        let child = if is_leaf { None } else { Some(be32(take(&mut rest, 4)?, 0)?) };
        if self.has_rowids && !is_leaf {
            return Some(Cell { child, rowid: Some(varint(&mut rest)?), payload: None });
        }
        let length = usize::try_from(u32::try_from(varint(&mut rest)?).ok()?).ok()?;
        let rowid = if self.has_rowids { Some(varint(&mut rest)?) } else { None };
        let local = take(&mut rest, self.local_length(length))?;
        let overflow = if local.len() < length { Some(be32(rest, 0)?) } else { None };
        Some(Cell { child, rowid, payload: Some(Payload { length, local, overflow }) })
    }

    fn local_length(&self, length: usize) -> usize {
        let size = self.page.len();
        let most = if self.has_rowids { size - 35 } else { (size - 12) * 64 / 255 - 23 };
        if length <= most {
            return length;
        }
        let least = (size - 12) * 32 / 255 - 23;
        Some(least + (length - least) % (size - 4)).filter(|&local| local <= most).unwrap_or(least)
    }
}

/// Returns the free pages that a trunk page of the freelist names, if this has the form of one.
pub fn free_pages(page: &[u8], page_count: u32) -> Option<Vec<u32>> {
    // No file is long enough for the number of the next trunk to fill its first byte.
    let count = be32(page, 4).filter(|_| page[0] == 0)? as usize;
    let numbers = (0..count).map(|index| be32(page, 8 + 4 * index));
    // A file that was cut short has lost some of them.
    let is_plausible = |number: &u32| (2..=page_count.max(1 << 24)).contains(number);
    numbers.map(|number| number.filter(is_plausible)).collect()
}

pub fn record(payload: &[u8]) -> Option<Vec<ValueRef>> {
    let mut rest = payload;
    let header_length = usize::try_from(varint(&mut rest)?).ok()?;
    let mut types = payload.get(payload.len() - rest.len()..header_length)?;
    let mut body = &payload[header_length..];
    let mut values = Vec::with_capacity(types.len() + 1);
    while !types.is_empty() {
        values.push(match usize::try_from(varint(&mut types)?).ok()? {
            0 => ValueRef::Null,
            length @ 1..=4 => ValueRef::Integer(integer(take(&mut body, length)?)),
            5 => ValueRef::Integer(integer(take(&mut body, 6)?)),
            6 => ValueRef::Integer(integer(take(&mut body, 8)?)),
            7 => ValueRef::Real(f64::from_be_bytes(*take(&mut body, 8)?.first_chunk()?)),
            8 => ValueRef::Integer(0),
            9 => ValueRef::Integer(1),
            10 | 11 => return None,
            code if code % 2 == 0 => ValueRef::Blob(take(&mut body, (code - 12) / 2)?),
            code => ValueRef::Text(take(&mut body, (code - 13) / 2)?),
        });
    }
    body.is_empty().then_some(values)
}

fn integer(bytes: &[u8]) -> i64 {
    let sign = if bytes[0] < 0x80 { 0 } else { -1 };
    bytes.iter().fold(sign, |value, &byte| (value << 8) | i64::from(byte))
}

fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = take(bytes, 1)?[0];
        value = (value << 7) | i64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some((value << 8) | i64::from(take(bytes, 1)?[0]))
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Option<&'a [u8]> {
    let (taken, rest) = bytes.split_at_checked(length)?;
    *bytes = rest;
    Some(taken)
}

pub fn be16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

pub fn be32(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}
